"""Tables, YAML, atomic writes and input errors."""
