"""Methods that name the emitter of a pulse."""
