"""`pulseprint identify`: which enrolled emitters, and which strangers, are on the air."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pulseprint.cli import options
from pulseprint.cli import recordings as shared
from pulseprint.cli.terminal import say
from pulseprint.files import outputs
from pulseprint.files.errors import InputError

if TYPE_CHECKING:
    from pulseprint.pulses.manifest import Entry
    from pulseprint.pulses.tables import Tables


def command(
    library: Annotated[Path, Argument(help="A library that `enroll` wrote.", show_default=False)],
    recordings: shared.Recordings,
    output: Annotated[Path, Option("--output", "-o", help="The table to write: CSV or .xlsx.")],
    per_pulse: Annotated[Path | None, Option(help="Also write a row a pulse here.")] = None,
    annotate: Annotated[
        Path | None, Option(help="Write SigMF copies with each pulse labelled into this folder.")
    ] = None,
    name_at: shared.NameAt = None,
    clues: shared.Clues = "all",
    false_rejection: Annotated[
        float | None,
        Option(
            help="The share of enrolled emitters to call unknown; 0 names all.", show_default="0.01"
        ),
    ] = None,
    sample_rate: options.SampleRate = None,
    center_frequency: options.CenterFrequency = None,
    channel: options.Channel = None,
    format: options.Format = "",
    inverted: options.Inverted = False,
    band: shared.Band = None,
    every: shared.Every = None,
    annotations: options.Annotations = False,
    plot: shared.Plot = False,
    workers: options.Workers = None,
) -> None:
    """Name the emitters in recordings. A stranger is `unknown`, and a doubt `undecided`."""
    from pulseprint.identification.fingerprint.storage import read_library
    from pulseprint.identification.operations.grouping import Naming
    from pulseprint.identification.operations.identify import identifier
    from pulseprint.pulses.dwells import each_dwell
    from pulseprint.pulses.pipe import is_pipe
    from pulseprint.pulses.tables import Tables

    naming, search = (
        Naming(false_rejection, name_at, clues),
        shared.search_of(annotations, band, every),
    )
    enrolled = read_library(library)
    entries = options.entries_of(
        recordings, sample_rate, center_frequency, channel, format, inverted
    )
    picture = options.plot_path(plot, output)
    named = [(output, outputs.EMITTERS), (per_pulse, outputs.NAMED_PULSES), (picture, outputs.PLOT)]
    copies = {}
    if annotate:
        from pulseprint.pulses.annotating import copy_names

        if is_pipe(entries):
            raise InputError("--annotate", "needs a file, since a pipe's samples are not kept")
        copies = dict(zip(entries, copy_names(entries, annotate), strict=True))
    shared.check_outputs(named, [library, *recordings], entries)
    work = identifier(enrolled, naming)
    work = shared.keeping_examples(work, entries) if plot else work
    results, faults = shared.write_tables(
        partial(each_dwell, work, entries, search, workers=workers),
        {output: lambda tables: tables.rows, per_pulse: Tables.pulse_columns},
        entries,
    )
    if annotate and results:
        faults += _annotate(results, copies)
        say(f"Wrote annotated copies into {annotate}")
    shared.draw(results, picture, enrolled)
    options.report_faults(faults, len(entries))


def _annotate(results: list["Tables"], copies: dict["Entry", Path]) -> list[InputError]:
    from itertools import groupby

    import numpy as np

    from pulseprint.pulses.annotating import write_annotated
    from pulseprint.pulses.descriptors import Descriptors

    faults = []
    for entry, dwells in groupby(results, lambda each: each.entry):
        own = list(dwells)
        pulses = Descriptors.concatenate([each.pulses for each in own])
        names = np.concatenate([each.rows["emitter"][each.train] for each in own])
        try:
            write_annotated(
                entry, pulses, np.where(pulses.kind == "echo", "echo", names), copies[entry]
            )
        except InputError as error:
            faults.append(error)
    return faults
