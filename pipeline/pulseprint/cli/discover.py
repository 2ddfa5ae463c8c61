"""`pulseprint discover`: unlabelled recordings into emitters with lasting names."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from pulseprint.cli import options
from pulseprint.cli import recordings as shared
from pulseprint.cli.terminal import say
from pulseprint.files import outputs


def command(
    recordings: shared.Recordings,
    library: Annotated[Path, Option(help="The emitters heard so far. It is made if missing.")],
    output: Annotated[Path, Option("--output", "-o", help="The table to write: CSV or .xlsx.")],
    name_at: shared.NameAt = None,
    clues: shared.Clues = "all",
    sample_rate: options.SampleRate = None,
    center_frequency: options.CenterFrequency = None,
    channel: options.Channel = None,
    format: options.Format = "",
    inverted: options.Inverted = False,
    band: shared.Band = None,
    every: shared.Every = None,
    annotations: options.Annotations = False,
    workers: options.Workers = None,
) -> None:
    """Group unlabelled recordings into emitters. A new one gets a name, and joins the library."""
    from pulseprint.identification.operations.discover import LibraryFile, discover
    from pulseprint.identification.operations.grouping import Naming

    naming, search = Naming(None, name_at, clues), shared.search_of(annotations, band, every)
    entries = options.entries_of(
        recordings, sample_rate, center_frequency, channel, format, inverted
    )
    named = [(output, outputs.EMITTERS), (library, outputs.EMITTER_LIBRARY)]
    shared.check_outputs(named, recordings, entries)
    kept = LibraryFile(library)
    before = set(kept.library.names.tolist())
    _, faults = shared.write_tables(
        partial(discover, kept, entries, search, naming, workers=workers),
        {output: lambda tables: tables.rows},
        entries,
    )
    if library.exists():
        names = set(kept.library.names.tolist())
        say(f"Emitters in {library}: {len(names)}, of which new: {len(names - before)}")
    options.report_faults(faults, len(entries))
