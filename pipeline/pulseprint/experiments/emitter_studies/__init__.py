"""Studies of emitter identification on the field population."""
