"""Sizes of the studies that join both halves."""

from typing import Any

from pydantic import Field

from pulseprint.files.settings import Settings


class JoinedSettings(Settings):
    seed: int = Field(default=9001, ge=0)  # draws the reported ships and scenes: develop on another
    scenes: int = Field(default=100, ge=1)
    enrolment_recordings: int = Field(default=3, ge=2)  # of each radar in each enrolment mode
    enrolment_pulses: int = Field(default=16, ge=1)  # in each of them
    relation_net: dict[str, Any] = Field(default_factory=dict)  # overrides of its defaults


class WatchSettings(Settings):
    seed: int = Field(default=1700, ge=0)  # draws the reported ships and days: develop on another
    coasts: int = Field(default=3, ge=1)  # with simulated traffic, each with ships of its own
    ships: int = Field(default=40, ge=8, le=400)
    days: int = Field(default=3, ge=2)
