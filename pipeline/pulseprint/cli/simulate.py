"""`pulseprint simulate`: labelled recordings, for trying the other commands with no data."""

from pathlib import Path
from typing import Annotated

from typer import Option

FIXED_BY_SHIPS = ("emitters", "strangers", "waveform", "transmitter", "rotating")


def command(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write into.")],
    scene: Annotated[
        bool, Option("--scene", help="Write ships, radar plots and ESM captures for `fuse`.")
    ] = False,
    harbour: Annotated[
        bool, Option("--harbour", help="Write two unlabelled days for `discover` and `fuse`.")
    ] = False,
    transmitter: Annotated[str, Option(help="solid_state or magnetron.")] = "solid_state",
    emitters: Annotated[int, Option(help="Radars to enrol.")] = 5,
    strangers: Annotated[int, Option(help="Radars heard only in the new recordings.")] = 1,
    recordings: Annotated[int, Option(help="Recordings of a radar in each enrolment mode.")] = 1,
    pulses: Annotated[int, Option(help="Pulses in each train; about 100 kB a pulse.")] = 24,
    snr_db: Annotated[float, Option(help="In-pulse signal power over noise power.")] = 20.0,
    waveform: Annotated[
        str, Option(help="lfm_up, lfm_down, nlfm, barker, frank or plain.")
    ] = "lfm_up",
    channel: Annotated[str, Option(help="open_sea, coast, harbour or airborne.")] = "open_sea",
    rotating: Annotated[
        bool, Option("--rotating", help="The radars' antennas sweep past the receiver.")
    ] = False,
    clip_db: Annotated[
        float | None, Option(help="The receiver clips at this level over its noise.")
    ] = None,
    seed: Annotated[int, Option(help="Another seed draws other radars.")] = 0,
) -> None:
    """Write SigMF recordings of simulated radars: some to enrol, and new ones to identify."""
    from pulseprint.cli.terminal import progress, say
    from pulseprint.files.errors import InputError
    from pulseprint.files.yaml_files import validated
    from pulseprint.simulation.field.data_set import write_data_set
    from pulseprint.simulation.field.settings import DataSetSettings
    from pulseprint.simulation.joined.files import write_scene
    from pulseprint.simulation.joined.harbour import write_harbour

    options = {
        "emitters": emitters,
        "strangers": strangers,
        "recordings": recordings,
        "pulses": pulses,
        "snr_db": snr_db,
        "waveform": waveform,
        "channel": channel,
        "seed": seed,
        "transmitter": transmitter,
        "rotating": rotating,
        "clip_db": clip_db,
    }
    settings = validated(DataSetSettings, options, "simulate")
    if scene and harbour:
        raise InputError("--scene", "and --harbour write different folders; give one of them")
    for chosen, what, unused in (
        (scene, "--scene, whose ships are fixed", FIXED_BY_SHIPS),
        (harbour, "--harbour, whose ships are fixed", (*FIXED_BY_SHIPS, "recordings", "pulses")),
        (transmitter == "magnetron", "a magnetron, whose pulses are plain", ("waveform",)),
    ):
        for name in unused:
            if chosen and options[name] != getattr(DataSetSettings(), name):
                raise InputError(f"--{name}", f"has no use with {what}")
    write = write_harbour if harbour else write_scene if scene else write_data_set
    with progress("Simulating", 1) as advance:
        write(output, settings, advance)
    if harbour:
        for day in (output / "monday", output / "tuesday"):
            say(f"To discover: {day / 'captures.csv'}, into {day / 'heard.csv'}")
            say(f"To fuse: {day / 'scenario.yaml'}")
    else:
        say(f"To enrol: {output / 'manifest.csv'}")
        if scene:
            say(f"To identify: {output / 'captures.csv'}, into {output / 'esm_signal.csv'}")
            say(f"To fuse: {output / 'scenario.yaml'}")
        else:
            say(f"To identify: {output / 'new'}")
    say(f"The answers: {output / 'truth.csv'}")
