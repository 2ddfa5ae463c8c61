"""Sizes of the joined study."""

from typing import Any

from pydantic import Field

from pulseprint.files.settings import Settings


class JoinedSettings(Settings):
    seed: int = Field(default=9001, ge=0)  # draws the reported ships and scenes: develop on another
    scenes: int = Field(default=100, ge=1)
    enrolment_recordings: int = Field(default=3, ge=2)  # of each radar in each enrolment mode
    enrolment_pulses: int = Field(default=16, ge=1)  # in each of them
    relation_net: dict[str, Any] = Field(default_factory=dict)  # overrides of its defaults
