"""Joins the studies' rows into one table for each half, and passes their curves through."""

from pathlib import Path

from pulseprint.files.bundles import bundle, read_bundle


def run(out: Path, studies: list[Path]) -> None:
    files: dict[str, bytes] = {}
    for path in studies:
        for name, content in read_bundle(path).items():
            if name.endswith("_rows.csv"):
                heading, newline, rows = content.partition(b"\n")
                name = f"{Path(name).parent.as_posix()}.csv"
                content = files.get(name, heading + newline) + rows
            files[name] = content
    with bundle(out) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
