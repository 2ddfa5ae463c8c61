"""Pulse trains: who sent which pulse, and on what clock. Only descriptors are needed."""
