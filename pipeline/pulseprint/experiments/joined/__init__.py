"""From raw pulses to a named ship."""
