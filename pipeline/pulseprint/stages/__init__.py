"""Workflow jobs: settings and paths in, one file out."""
