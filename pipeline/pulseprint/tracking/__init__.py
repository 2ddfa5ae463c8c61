"""Coordinate conversion, motion models, the IMM bank and association."""
