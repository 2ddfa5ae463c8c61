"""Reads params.yaml, with Snakemake's overrides on top."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from pulseprint.files.yaml_files import read_yaml, scalar

PARAMS = "params.yaml"


def merged(base: Any, override: Any) -> Any:
    """Nested keys merge, and lists replace."""
    if not isinstance(override, Mapping):
        return override
    below = base if isinstance(base, dict) else {}
    return below | {str(key): merged(below.get(str(key)), v) for key, v in override.items()}


def read_params(config: Mapping[str, Any], config_files: Sequence[Any] = ()) -> Any:
    """The plain data of params.yaml, under Snakemake's `config`, which holds `config_files`."""
    written: Any = reduce(merged, (read_yaml(file) or {} for file in config_files), {})
    return merged(read_yaml(PARAMS), _typed(config, written))


def _typed(value: Any, written: Any) -> Any:
    """Snakemake hands over all that is nested in `--config` as text, and a file's `1e-2` too.

    Such text is read as params.yaml would read it, unless a file has `written` it as text.
    """
    if value == written:
        return value
    if isinstance(value, Mapping):
        written = written if isinstance(written, dict) else {}
        return {str(key): _typed(each, written.get(str(key))) for key, each in value.items()}
    if isinstance(value, list):
        written = dict(enumerate(written)) if isinstance(written, list) else {}
        return [_typed(each, written.get(at)) for at, each in enumerate(value)]
    return scalar(value) if isinstance(value, str) else value
