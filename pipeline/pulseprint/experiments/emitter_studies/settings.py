"""Sizes of the emitter studies."""

from typing import Any, TypedDict

from pydantic import Field

from pulseprint.files.settings import Settings


class EmitterStudySettings(Settings):
    """Recordings are counted for each emitter in each mode."""

    seed: int = Field(default=0, ge=0)  # draws the reported populations: develop on another
    emitters: int = Field(default=30, ge=2)  # in each population, which has as many strangers
    pulses: int = Field(default=16, ge=2)  # in each recording, and so in each decision
    enrolment_recordings: int = Field(default=3, ge=2)
    test_recordings: int = Field(default=8, ge=1)  # for `field_30`
    sweep_recordings: int = Field(default=1, ge=1)  # for each point of the other studies
    false_rejection: float = Field(default=0.05, gt=0, lt=1)  # asked of the stranger threshold
    snrs_db: tuple[float, ...] = Field(default=(-5, 0, 5, 10, 15, 20, 25, 30), min_length=1)
    further_populations: int = Field(default=5, ge=0)  # for `populations`, without the networks
    methods: tuple[str, ...] = ("fingerprint", "relation_net", "shrinkage_lda", "matched_filter")
    relation_net: dict[str, Any] = Field(default_factory=dict)  # overrides of its defaults


MethodChoice = TypedDict("MethodChoice", {"name": str, "class": str, "settings": dict[str, Any]})
"""A method's name in the tables, a reference to its class, and the keywords that build it."""
