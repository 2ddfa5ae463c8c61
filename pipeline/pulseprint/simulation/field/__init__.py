"""Radars in the field, as a narrowband receiver hears them."""
