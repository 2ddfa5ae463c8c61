"""The papers' protocols, the ceiling, our studies and their metrics."""
