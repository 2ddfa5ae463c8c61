"""From recordings to an emitter library, and from a library and recordings to answers."""
