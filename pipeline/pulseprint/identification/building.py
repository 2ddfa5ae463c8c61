"""Builds a method from a reference to its class, and its settings."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pulseprint.files.plugins import load


def seeded(kind: type, settings: Mapping[str, Any], seed: int | None) -> dict[str, Any]:
    """The settings, with `seed` if they state none and the class's constructor takes one."""
    if seed is None or "seed" in settings:
        return dict(settings)
    parameters = inspect.signature(kind).parameters
    if "seed" in parameters:
        return {**settings, "seed": seed}
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        with suppress(TypeError, ValueError):  # only a trial shows what `**settings` accepts
            kind(**settings, seed=seed)
            return {**settings, "seed": seed}
    return dict(settings)


def build(reference: str, settings: Mapping[str, Any], seed: int | None) -> Any:
    kind = load(reference)
    return kind(**seeded(kind, settings, seed))
