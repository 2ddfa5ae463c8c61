"""Runs one job: `python -m pulseprint.stages.run SPEC.json`.

The spec names a stage module, its arguments, and the files that the output's digest was computed
from. The output gets its name only if none of those has changed meanwhile.
"""

import gc
import json
import sys
from pathlib import Path

from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError, plain_errors
from pulseprint.files.plugins import load
from pulseprint.files.signatures import signature


def _refuse_changes(watched: dict[str, list[int]]) -> None:
    for path, before in watched.items():
        if signature(Path(path)) != before:
            raise InputError(path, "changed while the workflow was running; run it again")


def run(spec_path: Path) -> None:
    spec = json.loads(spec_path.read_bytes())
    output = Path(spec["output"])
    inputs = {role: [Path(path) for path in paths] for role, paths in spec["inputs"].items()}
    _refuse_changes(spec["watched"])
    with atomic_path(output) as partial:
        try:
            load(f"{spec['module']}:run")(partial, **inputs, **spec["arguments"])
        except InputError as error:
            raise InputError(
                output if error.source == partial else error.source, error.cause
            ) from error
        _refuse_changes(spec["watched"])


if __name__ == "__main__":
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    with plain_errors():
        run(Path(sys.argv[1]))
    gc.freeze()
