"""`pulseprint simulate`: labelled recordings, for trying the other commands with no data."""

from pathlib import Path
from typing import Annotated

from typer import Option


def command(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write into.")],
    scene: Annotated[
        bool, Option("--scene", help="Write ships, radar plots and ESM captures for `fuse`.")
    ] = False,
    emitters: Annotated[int, Option(help="Radars to enrol.")] = 5,
    strangers: Annotated[int, Option(help="Radars heard only in the new recordings.")] = 1,
    recordings: Annotated[int, Option(help="Recordings of a radar in each enrolment mode.")] = 1,
    pulses: Annotated[int, Option(help="Pulses in each train; about 100 kB a pulse.")] = 24,
    snr_db: Annotated[float, Option(help="In-pulse signal power over noise power.")] = 20.0,
    waveform: Annotated[
        str, Option(help="lfm_up, lfm_down, nlfm, barker, frank or plain.")
    ] = "lfm_up",
    channel: Annotated[str, Option(help="open_sea, coast, harbour or airborne.")] = "open_sea",
    seed: Annotated[int, Option(help="Another seed draws other radars.")] = 0,
) -> None:
    """Write SigMF recordings of simulated radars: some to enrol, and new ones to identify."""
    from pulseprint.cli.terminal import progress, say
    from pulseprint.files.errors import InputError
    from pulseprint.files.yaml_files import validated
    from pulseprint.simulation.field.data_set import write_data_set
    from pulseprint.simulation.field.settings import DataSetSettings
    from pulseprint.simulation.joined.files import write_scene

    options = {
        "emitters": emitters,
        "strangers": strangers,
        "recordings": recordings,
        "pulses": pulses,
        "snr_db": snr_db,
        "waveform": waveform,
        "channel": channel,
        "seed": seed,
    }
    settings = validated(DataSetSettings, options, "simulate")
    for name in ("emitters", "strangers", "waveform"):
        if scene and options[name] != getattr(DataSetSettings(), name):
            raise InputError(f"--{name}", "has no use with --scene, whose ships are fixed")
    with progress("Simulating", 1) as advance:
        (write_scene if scene else write_data_set)(output, settings, advance)
    say(f"To enrol: {output / 'manifest.csv'}")
    if scene:
        say(f"To identify: {output / 'captures.csv'}, into {output / 'esm_signal.csv'}")
        say(f"To fuse: {output / 'scenario.yaml'}")
    else:
        say(f"To identify: {output / 'new'}")
    say(f"The answers: {output / 'truth.csv'}")
