"""From samples to measurements: remove the intended modulation and describe the rest."""
