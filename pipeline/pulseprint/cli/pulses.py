"""`pulseprint pulses`: a row for each pulse in some recordings, or in a receiver's pipe."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pulseprint.cli import options
from pulseprint.cli import recordings as shared
from pulseprint.files import outputs


def command(
    recordings: shared.Recordings,
    output: Annotated[Path, Option("--output", "-o", help="The table to write: CSV or .xlsx.")],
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
    """Find and measure the pulses in recordings, and sort them into trains."""
    from pulseprint.pulses.dwells import each_dwell
    from pulseprint.pulses.tables import Tables, tabulate

    search = shared.search_of(annotations, band, every)
    entries = options.entries_of(
        recordings, sample_rate, center_frequency, channel, format, inverted
    )
    picture = options.plot_path(plot, output)
    shared.check_outputs([(output, outputs.PULSES), (picture, outputs.PLOT)], recordings, entries)
    work = shared.keeping_examples(tabulate, entries) if plot else tabulate
    results, faults = shared.write_tables(
        lambda advance: each_dwell(work, entries, search, advance, workers),
        {output: Tables.pulse_columns},
        entries,
    )
    shared.draw(results, picture)
    options.report_faults(faults, len(entries))
