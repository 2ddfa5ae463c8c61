"""The emitter studies, and the trained models that they share."""

_PACKAGE = "pulseprint.experiments.emitter_studies"

POPULATIONS = ("field_a", "field_b", "field_c")

STUDIES: dict[str, str] = {
    name: f"{_PACKAGE}.studies.{name}"
    for name in (
        "field_30",
        "snr",
        "newcomers",
        "strangers",
        "pooling",
        "waveform",
        "drive",
        "channel",
        "receiver",
        "populations",
    )
}
MODELS: dict[str, str] = dict.fromkeys(POPULATIONS, f"{_PACKAGE}.relation_model")
NEEDS: dict[str, tuple[str, ...]] = dict.fromkeys(STUDIES, POPULATIONS)
