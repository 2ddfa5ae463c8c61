"""Identification from what the hardware left in a pulse, with probabilities and strangers."""
