"""`pulseprint identify`: which enrolled emitters, and which strangers, are in some recordings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pulseprint.cli import options
from pulseprint.cli.terminal import print_table, progress, say, warn
from pulseprint.files import outputs
from pulseprint.files.errors import InputError


def command(
    library: Annotated[Path, Argument(help="A library that `enroll` wrote.", show_default=False)],
    recordings: options.Recordings,
    output: Annotated[Path, Option("--output", "-o", help="The table to write: CSV or .xlsx.")],
    per_pulse: Annotated[Path | None, Option(help="Also write a row a pulse here.")] = None,
    annotate: Annotated[
        Path | None, Option(help="Write SigMF copies with each pulse labelled into this folder.")
    ] = None,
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
    annotations: options.Annotations = False,
    plot: Annotated[bool, Option("--plot", help="Draw the detections beside the table.")] = False,
    workers: options.Workers = None,
) -> None:
    """Name the emitters in recordings. A stranger is `unknown`."""
    from pulseprint.files.columns import write_columns
    from pulseprint.identification.fingerprint.storage import read_library
    from pulseprint.identification.operations.identify import identify, row_columns
    from pulseprint.pulses.survey import stack

    enrolled = read_library(library)
    entries = options.entries_of(
        recordings, sample_rate, center_frequency, channel, format, inverted
    )
    picture = options.plot_path(plot, output)
    named = [(output, outputs.EMITTERS), (per_pulse, outputs.NAMED_PULSES), (picture, outputs.PLOT)]
    options.check_outputs(named, [library, *recordings], entries)
    if annotate:
        from pulseprint.pulses.annotating import copy_names, write_annotated

        copies = dict(zip(entries, copy_names(entries, annotate), strict=True))
    with progress("Identifying", 1) as advance:
        results, faults = identify(
            enrolled,
            entries,
            false_rejection=false_rejection,
            annotations=annotations,
            advance=advance,
            workers=workers,
        )
    if not results:
        options.report_faults(faults, len(entries))

    rows = stack([result.rows for result in results], row_columns(enrolled))
    write_columns(rows, output)
    print_table(
        {
            "recording": options.brief_names(rows["path"]),
            "emitter": rows["emitter"],
            "probability": rows["probability"].round(3),
            "pulses": rows["pulses"],
            "PRI µs": rows["pri_low_s"] * 1e6,
            "width µs": rows["width_low_s"] * 1e6,
            "MHz": rows["frequency_low_hz"] / 1e6,
        }
    )
    say(f"Wrote {output}")
    if enrolled.validation is None:
        warn("the library has one recording an emitter: its stranger threshold is unvalidated")
    if per_pulse:
        tables = [result.pulse_columns() for result in results]
        write_columns(stack(tables, list(tables[0])), per_pulse)
        say(f"Wrote a row a pulse to {per_pulse}")
    if annotate:
        for result in results:
            each, labels = result.surveyed, result.rows["emitter"][result.surveyed.train]
            try:
                write_annotated(each.entry, each.pulses, labels, copies[each.entry])
            except InputError as error:
                faults.append(error)
        say(f"Wrote annotated copies into {annotate}")
    if picture:
        from pulseprint.reporting.recordings import plot_detections

        plot_detections([(each.surveyed, list(each.rows["emitter"])) for each in results], picture)
        say(f"Drew the detections in {picture}")
    options.report_faults(faults, len(entries))
