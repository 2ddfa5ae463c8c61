"""Settings of the fingerprint method and of emitter libraries."""

from pydantic import Field

from pulseprint.files.settings import Settings

RATES = (1e-4, 0.5)  # the least and the most false rejection that can be asked for, besides none


class FingerprintSettings(Settings):
    # The share of an enrolled emitter's new recordings that are called unknown.
    false_rejection: float = Field(default=0.01, ge=0, le=0.5)
    # The least probability at which a name is given.
    name_at: float = Field(default=0.9, ge=0, le=1)
    # The prior probability of an emitter that is not enrolled. At a half, a name at 0.9 needs
    # evidence of nine to one, which under one stranger in nine can have.
    stranger_prior: float = Field(default=0.5, gt=0, lt=1)
    # Pulses of one recording that are used, evenly spread. They share a channel: more add little.
    pulses_per_recording: int = Field(default=256, ge=1, le=4096)
    # Recordings of one emitter that a library keeps. The oldest of its commonest mode go first.
    recordings_per_emitter: int = Field(default=64, ge=1, le=1024)
