"""Figures and HTML, drawn from tables."""
