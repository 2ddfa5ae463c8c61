"""From measurements to decisions: a Gaussian model of emitters, recordings and pulses."""
