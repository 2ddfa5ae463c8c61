"""The workflow's report and figures, drawn from its result tables alone."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pulseprint.files.atomic import atomic_path, write_text
from pulseprint.reporting.charts import paths
from pulseprint.reporting.emitter_results import ACCURACY, emitter_section
from pulseprint.reporting.folder import read_result
from pulseprint.reporting.fusion_results import fusion_section
from pulseprint.reporting.latex import tabular
from pulseprint.reporting.page import Listing, Picture, Section, write_page
from pulseprint.reporting.scene import declaration_listings
from pulseprint.reporting.study_results import study_section
from pulseprint.reporting.sweep_results import SUMMARY, accuracy_over_seeds, sweep_section


def render(tables: Path, out: Path) -> None:
    """Write `report.html`, `<half>/figures/` and `sei/accuracy.tex` into `out`, for whichever
    tables exist.

    `tables` is laid out like `results/`. The page links to the tables as if they were in `out`.
    """
    path = tables / "provenance.json"
    provenance = json.loads(path.read_bytes()) if path.is_file() else {}
    settings = provenance.get("settings", {})
    sections = {
        "sei": [
            emitter_section(tables),
            sweep_section(tables),
            study_section(tables, "sei", "Emitter studies", settings),
        ],
        "fusion": [
            fusion_section(tables),
            _example_scene(tables),
            study_section(tables, "fusion", "Fusion studies", settings),
        ],
    }
    for half, parts in sections.items():
        for block in (block for section in parts for block in section.blocks):
            if isinstance(block, Picture):
                name = re.sub(r"[^\w+-]", "_", block.name)
                for suffix, content in (("png", block.drawing.png), ("pdf", block.drawing.pdf)):
                    with atomic_path(out / half / "figures" / f"{name}.{suffix}") as partial:
                        partial.write_bytes(content)
    for csv in (SUMMARY, ACCURACY):
        if len(rows := read_result(tables, csv)):
            write_text(out / "sei/accuracy.tex", tabular(accuracy_over_seeds(rows)))
            break
    everything = [*sections["sei"], *sections["fusion"], _provenance(provenance)]
    write_page(out / "report.html", "pulseprint results", everything)


def _example_scene(tables: Path) -> Section:
    """A figure stands for `fuse`'s map, whose script would be most of the page."""
    section = Section("An example scene")
    if len(tracks := read_result(tables, "fusion/tracks.csv")):
        caption = (
            "Each track, in the colour of its last class, with its number at its end. `fuse` draws "
            "a map that zooms and plays."
        )
        figure = Picture("Tracks", caption, "fusion/tracks.csv", "example", paths(tracks))
        csv = "fusion/declarations.csv"
        section.blocks += [figure, *declaration_listings(read_result(tables, csv), csv)]
    return section


def _provenance(provenance: dict[str, Any]) -> Section:
    section = Section("What made this")
    if outdated := provenance.get("outdated"):
        section.findings.append(
            "This page leaves out tables that other settings or code have made, until "
            f"`snakemake all` or `snakemake studies` renews them: {', '.join(outdated)}."
        )
    for title in filter(provenance.get, ("settings", "versions")):
        rows = list(_flattened(provenance[title], ""))
        section.blocks.append(
            Listing(title.capitalize(), "", "", ["Name", "Value"], rows, 2, folded=len(rows) > 20)
        )
    return section


def _flattened(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}" if name else key)
    else:
        yield name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
