"""`pulseprint simulate`: labelled recordings, for trying the other commands with no data."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option


def command(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write into.")],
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
    from rich.progress import track

    from pulseprint.files.yaml_files import validated
    from pulseprint.simulation.field.data_set import write_data_set
    from pulseprint.simulation.field.settings import DataSetSettings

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
    write_data_set(output, settings, partial(track, description="Simulating", transient=True))
    print(f"To enrol: {output / 'manifest.csv'}")
    print(f"To identify: {output / 'new'}, with the answers in {output / 'truth.csv'}")
