"""The runs of a sweep: the settings once for each combination of the swept values."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from pulseprint.files.errors import InputError
from pulseprint.files.yaml_files import validated
from pulseprint.workflow.params import merged
from pulseprint.workflow.settings import Params

MOST_RUNS = 1000
FIXED = ("sweep", "dataset.name")


class Run(NamedTuple):
    """`values` holds the swept keys' values as a table shows them. `source` names it in errors."""

    values: dict[str, str | float]
    params: Params
    source: str


def check_sweep(sweep: Mapping[str, Sequence[Any]], sections: Collection[str], source: str) -> None:
    """`sections` are those of params.yaml that today's tables depend on."""
    for key, values in sweep.items():
        where = f"{source}: sweep.{key}"
        if key.startswith(FIXED) or key.partition(".")[0] not in sections:
            raise InputError(where, f"is no setting of these tables; try {', '.join(sections)}")
        if not values or any(value in values[:at] for at, value in enumerate(values[:MOST_RUNS])):
            raise InputError(where, "lists a value twice" if values else "lists no value")
    if (count := math.prod(map(len, sweep.values()))) > MOST_RUNS:
        raise InputError(f"{source}: sweep", f"has {count:,} runs; the limit is {MOST_RUNS:,}")


def runs(
    data: Any, sweep: Mapping[str, Sequence[Any]], unswept: Params, source: str
) -> Iterator[Run]:
    """From the plain `data` of params.yaml. An empty sweep has no runs."""
    for values in product(*sweep.values()) if sweep else ():
        cells = {key: _shown(value) for key, value in zip(sweep, values, strict=True)}
        where = f"{source}, swept to " + ", ".join(f"{k}={v}" for k, v in cells.items())
        changed = data
        for key, value in zip(sweep, values, strict=True):
            changed = _with(changed, key.split("."), value)
        params = validated(Params, changed, where)
        if params.dataset.recorded != unswept.dataset.recorded:
            raise InputError(where, "one sweep cannot mix simulated pulses with recorded ones")
        yield Run(cells, params, where)


def _shown(value: Any) -> str | float:
    """As a table's cell."""
    return value if type(value) in (str, int, float) else json.dumps(value, ensure_ascii=False)


def _with(data: Any, path: list[str], value: Any) -> Any:
    """A copy of `data` with `value` at `path`, in which a number picks an item of a list."""
    if not path:
        return merged(data, value)
    key, *rest = path
    if isinstance(data, list) and key in map(str, range(len(data))):
        return [_with(old, rest, value) if at == int(key) else old for at, old in enumerate(data)]
    data = data if isinstance(data, dict) else {}
    return data | {key: _with(data.get(key), rest, value)}
