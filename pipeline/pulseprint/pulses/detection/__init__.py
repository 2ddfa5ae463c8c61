"""Finds pulses as boxes in time and frequency, a block of samples at a time."""
