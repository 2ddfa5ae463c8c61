"""`pulseprint enroll`: labelled recordings into an emitter library."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from pulseprint.cli import options
from pulseprint.cli import recordings as shared
from pulseprint.cli.library import Plot, show
from pulseprint.cli.terminal import progress, say, warn
from pulseprint.files import outputs
from pulseprint.files.atomic import locked
from pulseprint.files.errors import InputError


def command(
    recordings: options.Recordings,
    output: Annotated[
        Path, Option("--output", "-o", help="The library. One that exists is added to.")
    ],
    emitter: Annotated[str, Option(help="The emitter of recordings that no manifest labels.")] = "",
    sample_rate: options.SampleRate = None,
    center_frequency: options.CenterFrequency = None,
    channel: options.Channel = None,
    format: options.Format = "",
    inverted: options.Inverted = False,
    band: shared.Band = None,
    annotations: options.Annotations = False,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Enrol the rest if some recordings cannot be read.")
    ] = False,
    plot: Plot = False,
    workers: options.Workers = None,
) -> None:
    """Enrol the emitters of a manifest, and report how well they can be told apart."""
    from pulseprint.identification.fingerprint.storage import read_library, write_library
    from pulseprint.identification.operations.enroll import build_library, measure_recordings

    search = shared.search_of(annotations, band, None)
    listed = options.entries_of(
        recordings, sample_rate, center_frequency, channel, format, inverted
    )
    picture = options.plot_path(plot, output)
    options.check_outputs(
        [(output, outputs.EMITTER_LIBRARY), (picture, outputs.PLOT)], recordings, listed
    )
    entries = [
        replace(e, emitter=e.emitter or emitter.strip()) for e in listed if e.split != "test"
    ]
    if not entries:
        raise InputError(recordings[0], "has no recording outside the test split")
    with locked(output):
        existing = read_library(output) if os.path.exists(output) else None  # noqa: PTH110
        with progress("Measuring", 1) as advance:
            settings = existing.settings if existing else None
            measured, faults = measure_recordings(entries, settings, search, advance, workers)
        if not (skip_bad and measured):
            outcome = f"; {output} is unchanged" + (
                " (--skip-bad enrols the rest)" * bool(measured)
            )
            options.report_faults(faults, len(entries), outcome)
        notes = [f"{each.entry.name}: {note}" for each in measured for note in each.notes]
        for note in [*map(str, faults), *notes]:
            warn(note)

        library = build_library(measured, existing, source=recordings[0])
        write_library(library, output)
    show(library, picture)
    if empty := sum(not each.emitters for each in measured):
        say(f"Recordings that gave no pulse, as named above: {empty} of {len(measured)}")
    if left_out := len(listed) - len(entries):
        say(f"Recordings left out as the test split: {left_out}")
    say(f"{'Added to' if existing else 'Wrote'} {output}")
