"""The paper's four classical baselines."""
