"""Bayesian attributes, belief functions and possibility distributions."""
