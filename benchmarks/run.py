"""Writes results/benchmarks.csv: `python -m benchmarks.run [MODULE...]`.

Every side runs on one thread. Rows that are not measured again, such as a GPU's, are kept.
"""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

import pandas as pd  # noqa: E402

from benchmarks.harness import measure  # noqa: E402
from pulseprint.files.tables import write_table  # noqa: E402

TABLE = Path(__file__).parents[1] / "results" / "benchmarks.csv"
MODULES = ["networks", "fingerprint", "imm", "tracker", "dempster", "simulate", "detect"]
MODULES += ["field", "gpu"]


def processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, 1 thread"


def main(modules: list[str]) -> None:
    for module in modules:
        rows = []
        for case in import_module(f"benchmarks.{module}").cases():
            seconds, peer_seconds = measure(case)
            rows.append(
                {"benchmark": case.benchmark, "size": case.size, "peer": case.peer}
                | {"seconds": seconds, "peer_seconds": peer_seconds}
                | {"speedup": peer_seconds / seconds, "hardware": case.hardware or processor()}
            )
            print(f"{case.benchmark}, {case.size}: {rows[-1]['speedup']:.3g} times", flush=True)
        if rows:
            table = pd.DataFrame(rows)
            if TABLE.exists():
                before = pd.read_csv(TABLE)
                table = pd.concat([before[~before["benchmark"].isin(table["benchmark"])], table])
            write_table(table.sort_values("benchmark", kind="stable"), TABLE, digits=4)


if __name__ == "__main__":
    main(sys.argv[1:] or MODULES)
