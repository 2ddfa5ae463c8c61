"""Targets on the move, and what radars and ESM sensors report of them."""
