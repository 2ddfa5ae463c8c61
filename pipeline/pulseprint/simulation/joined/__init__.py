"""Ships that carry field radars, seen by a surveillance radar and two ESM sensors."""
