"""Reads params.yaml, with Snakemake's overrides on top."""

import re
from collections.abc import Mapping
from typing import Any

from pulseprint.files.yaml_files import read_yaml, validated
from pulseprint.workflow.settings import Params

PARAMS = "params.yaml"
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def merged(base: Any, override: Any) -> Any:
    """Nested keys merge and lists replace. Snakemake reads `1e-2` as text, so that is put right."""
    if isinstance(override, Mapping):
        below = base if isinstance(base, dict) else {}
        return below | {str(key): merged(below.get(str(key)), v) for key, v in override.items()}
    if isinstance(override, list):
        return [merged(None, item) for item in override]
    if isinstance(override, str) and _EXPONENT.fullmatch(override):
        return float(override)
    return override


def load_params(overrides: Mapping[str, Any], source: str = PARAMS) -> Params:
    return validated(Params, merged(read_yaml(PARAMS), overrides), source)
