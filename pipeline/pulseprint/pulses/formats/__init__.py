"""A reader for each kind of recording."""
