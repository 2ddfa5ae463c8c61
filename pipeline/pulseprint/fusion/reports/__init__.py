"""Reads what sensors report: geometry, measurements, words and declarations."""
