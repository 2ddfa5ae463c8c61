"""The `pulseprint` command."""
