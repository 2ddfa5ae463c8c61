"""`pulseprint fuse`."""

from pathlib import Path
from typing import Annotated

import typer

TABLES = ("tracks", "declarations", "associations", "sensors", "alerts")
SUMMARY = ["track", "class", "probability", "category", "identity", "conflict"]


def command(
    scenario: Annotated[Path, typer.Argument(help="The classes and the sensors, in YAML.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
) -> None:
    """Track targets from radar and ESM reports, and declare what each one is."""
    from pulseprint.cli import terminal
    from pulseprint.files.atomic import replacing
    from pulseprint.files.errors import InputError
    from pulseprint.files.outputs import FUSED, check_outputs
    from pulseprint.files.tables import write_table
    from pulseprint.fusion.batch import fuse
    from pulseprint.fusion.geojson import write_geojson
    from pulseprint.fusion.results import for_writing
    from pulseprint.fusion.scenario import load_scenario
    from pulseprint.reporting.scene import write_fusion_report

    loaded = load_scenario(scenario)
    if output.exists() and not output.is_dir():
        raise InputError(output, "is a file, and a folder is needed")
    inputs = [sensor.reports for sensor in loaded.sensors.values() if sensor.reports]
    inputs += [loaded.register_path] if loaded.register_path else []
    check_outputs([(output / name, kind) for name, kind in FUSED.items()], [scenario, *inputs])

    with terminal.progress("Fusing", 1.0) as advance:
        results = fuse(loaded, source=scenario, progress=advance)
    declarations, associations = results.declarations, results.associations
    with replacing(output, FUSED) as folder:
        for name in TABLES:
            write_table(for_writing(getattr(results, name), results.dated), folder / f"{name}.csv")
        if results.to_degrees:
            write_geojson(folder / "tracks.geojson", results)
        write_fusion_report(folder / "report.html", results)
    for note in results.notes:
        terminal.warn(note, "note")
    if len(declarations):
        claimed = ["reported_id"] if any(declarations["reported_id"]) else []
        terminal.print_table(declarations[SUMMARY + claimed].round(3))
    for alert in results.alerts.itertuples():
        terminal.say(
            f"Track {alert.track} is {alert.kind} ({alert.probability:.2f}). {alert.detail}."
        )
    terminal.say(f"{len(declarations):,} tracks from {len(associations):,} reports, in {output}")
