"""Makes one artifact: `python -m pulseprint.stages.run ARTIFACT`.

Its spec, which lies beside its log, names a stage module, its arguments, and the files that the
digest was computed from. The artifact gets its name only if none of those has changed meanwhile.
"""

import gc
import json
import sys
from pathlib import Path

from pulseprint.files.atomic import atomic_path
from pulseprint.files.errors import InputError, plain_errors
from pulseprint.files.plugins import load
from pulseprint.files.signatures import signature
from pulseprint.workflow.receipts import spec_of, write_receipt

LIBRARIES = ("numpy", "scipy", "torch", "numba", "h5py", "pandas", "sklearn")


def _refuse_changes(watched: dict[str, list[int]]) -> None:
    for path, before in watched.items():
        if signature(Path(path)) != before:
            raise InputError(path, "changed while the workflow was running; run it again")


def _versions() -> dict[str, list[str]]:
    """Of the libraries that this job has used."""
    used = (sys.modules[name] for name in LIBRARIES if name in sys.modules)
    versions = {library.__name__: [str(library.__version__)] for library in used}
    return versions | {"python": [sys.version.split()[0]]}


def run(output: Path) -> None:
    spec = json.loads(spec_of(output).read_bytes())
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
        upstream = [path for paths in inputs.values() for path in paths]
        write_receipt(output, partial, upstream, _versions() | {"pulseprint": [spec["version"]]})


if __name__ == "__main__":
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    with plain_errors():
        run(Path(sys.argv[1]))
    gc.freeze()
