"""Recordings, pulse detection and measurement, and HDF5 shards."""
