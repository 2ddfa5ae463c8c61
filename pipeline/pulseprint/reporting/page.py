"""The parts of a report, and the one offline HTML page that shows them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from pulseprint.files.atomic import write_text

PIXELS_PER_CSS_PIXEL = 1.16


@dataclass(frozen=True)
class Block:
    """Something shown under a title, with a link to the CSV file that holds its data."""

    title: str
    caption: str
    csv: str  # relative to the page
    folded: bool = field(default=False, kw_only=True)  # until its title is clicked


class Drawing(NamedTuple):
    """A whole figure as `png` and as `pdf`. A page shows its `panels`, which are PNGs that can
    flow onto a narrow screen, under a `key` of each series' sign, colour and name."""

    png: bytes
    pdf: bytes
    panels: Sequence[bytes]
    key: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Picture(Block):
    """A figure, which is also written as `<name>.png` and `.pdf` in its half's `figures`."""

    name: str
    drawing: Drawing
    template = "picture.html"

    @property
    def panels(self) -> list[tuple[str, int]]:
        """Each one's address, and its width in CSS pixels, from the PNG's header."""
        return [
            (
                "data:image/png;base64," + base64.b64encode(png).decode(),
                int(int.from_bytes(png[16:20]) / PIXELS_PER_CSS_PIXEL),
            )
            for png in self.drawing.panels
        ]


@dataclass(frozen=True)
class Listing(Block):
    """A table of text, whose first `labels` columns name its rows."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    template = "listing.html"


@dataclass
class Section:
    """A part of the page, and what it adds to the `background` and findings that open the page."""

    title: str
    findings: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    background: str = ""


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write a page that needs no other file and no network."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["address"] = quote
    page = environment.get_template("page.html").render(
        title=title,
        background=[section.background for section in sections if section.background],
        findings=[finding for section in sections for finding in section.findings],
        sections=[section for section in sections if section.blocks],
    )
    write_text(path, page + "\n")
