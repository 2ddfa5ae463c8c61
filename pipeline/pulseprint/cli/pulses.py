"""`pulseprint pulses`: a row for each pulse in some recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pulseprint.cli import options
from pulseprint.cli.terminal import print_table, progress, say
from pulseprint.files import outputs

if TYPE_CHECKING:
    from pulseprint.pulses.survey import Surveyed


def command(
    recordings: options.Recordings,
    output: Annotated[Path, Option("--output", "-o", help="The table to write: CSV or .xlsx.")],
    sample_rate: options.SampleRate = None,
    center_frequency: options.CenterFrequency = None,
    channel: options.Channel = None,
    format: options.Format = "",
    inverted: options.Inverted = False,
    annotations: options.Annotations = False,
    plot: Annotated[bool, Option("--plot", help="Draw the detections beside the table.")] = False,
    workers: options.Workers = None,
) -> None:
    """Find and measure the pulses in recordings."""
    from pulseprint.files.columns import write_columns
    from pulseprint.pulses.survey import PULSE_COLUMNS, stack, survey

    entries = options.entries_of(
        recordings, sample_rate, center_frequency, channel, format, inverted
    )
    picture = options.plot_path(plot, output)
    options.check_outputs([(output, outputs.PULSES), (picture, outputs.PLOT)], recordings, entries)
    with progress("Finding pulses", 1) as advance:
        results, faults = survey(entries, annotations=annotations, advance=advance, workers=workers)
    if results:
        table = stack([result.columns() for result in results], PULSE_COLUMNS)
        write_columns(table, output)
        summaries = [_summary(result) for result in results]
        names = options.brief_names(result.entry.name for result in results)
        print_table(
            {"recording": names} | {key: [row[key] for row in summaries] for key in summaries[0]}
        )
        say(f"Wrote {len(table['path']):,} pulses to {output}")
        if picture:
            from pulseprint.reporting.recordings import plot_detections

            plot_detections(
                [
                    (each, [f"train {n}" for n in range(each.train.max(initial=0) + 1)])
                    for each in results
                ],
                picture,
            )
            say(f"Drew them in {picture}")
    options.report_faults(faults, len(entries))


def _summary(result: "Surveyed") -> dict[str, Any]:
    """One row of counts and medians."""
    import numpy as np

    pulses = result.pulses

    def median(values: Any, unit: float = 1) -> float:
        return float(np.median(values)) / unit if len(values) else np.nan

    return {
        "pulses": len(pulses),
        "trains": len(np.unique(result.train)),
        "width µs": median(pulses.width_s, 1e-6),
        "MHz": median(pulses.frequency_hz, 1e6),
        "band MHz": median(pulses.bandwidth_hz, 1e6),
        "SNR dB": round(median(pulses.snr_db), 1),
        "clipped": int(pulses.clipped.sum()),
    }
