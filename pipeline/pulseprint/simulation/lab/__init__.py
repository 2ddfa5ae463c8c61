"""The identification paper's transmitters, heard by a wideband receiver."""
