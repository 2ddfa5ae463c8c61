"""The joined study, and the trained model that it needs."""

STUDIES: dict[str, str] = {"joined": "pulseprint.experiments.joined.study"}
MODELS: dict[str, str] = {"ship_radars": "pulseprint.experiments.joined.relation_model"}
NEEDS: dict[str, tuple[str, ...]] = {"joined": ("ship_radars",)}
PARTS: dict[str, int] = {"joined": 4}
"""The jobs among which a study's scenes are shared."""
