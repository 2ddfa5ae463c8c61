"""Simulated transmitters, channels, receivers and scenes."""
