"""Joins the studies' rows into one table, and each curve's table over the methods."""

from pathlib import Path

from pulseprint.files.bundles import bundle, read_bundle


def run(out: Path, studies: list[Path]) -> None:
    files: dict[str, bytes] = {}
    for path in studies:
        for name, content in read_bundle(path).items():
            heading, newline, rows = content.partition(b"\n")
            if name.endswith("_rows.csv"):
                name = f"{Path(name).parent.as_posix()}.csv"
            elif not rows:
                continue
            if not files.setdefault(name, heading + newline).startswith(heading + newline):
                raise ValueError(f"{path.name} gives {name} other columns than the jobs before it")
            files[name] += rows
    with bundle(out) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
