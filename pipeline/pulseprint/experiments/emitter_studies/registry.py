"""The emitter studies, the populations that they use, and their baselines.

A job trains one method on one population, or runs one study of one method.
"""

from typing import Any

from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings

_PACKAGE = "pulseprint.experiments.emitter_studies"

FIELD = ("field_a", "field_b", "field_c")
NEEDS: dict[str, tuple[str, ...]] = {
    "field_30": FIELD,
    "transfer": ("arrays_a", "arrays_b"),
    "tubes": ("tubes_a",),
    "magnetrons": ("magnetrons_a",),
    "snr": FIELD,
    "newcomers": FIELD,
    "strangers": FIELD,
    "pooling": FIELD,
    "waveform": FIELD,
    "drive": FIELD,
    "channel": FIELD,
    "receiver": FIELD,
    "populations": FIELD,
}
"""For each study, the populations whose trained models it is given."""

STUDIES = {name: f"{_PACKAGE}.studies.{name}" for name in NEEDS}
POPULATIONS = tuple(dict.fromkeys(name for names in NEEDS.values() for name in names))


def own_methods(settings: EmitterStudySettings) -> dict[str, tuple[str, dict[str, Any]]]:
    """The class and the settings of each method that the studies define for themselves."""
    return {
        "relation_net": (f"{_PACKAGE}.edge_net:EdgeRelationNet", settings.relation_net),
        "shrinkage_lda": (f"{_PACKAGE}.shrinkage_lda:ShrinkageLda", {}),
        "matched_filter": (f"{_PACKAGE}.matched_filter:MatchedFilter", {}),
    }
