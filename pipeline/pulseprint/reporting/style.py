"""The look of every matplotlib figure, and its conversion to files that never vary."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from pulseprint.files.arrays import Array
from pulseprint.files.atomic import atomic_path
from pulseprint.reporting.labels import COLOURS, INK
from pulseprint.reporting.page import Drawing

DPI = 120
PALETTE_SIZE = 256
_LOOK: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.edgecolor": "#999999",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares matplotlib a search
    "figure.dpi": DPI,
    "font.size": 8.5,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # journals refuse matplotlib's default, Type 3
    "text.color": INK,
    "text.parse_math": False,  # a user's `$x$` stays text
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw with our settings, whatever the user's matplotlibrc says."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_LOOK)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def _pixels(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    return pixels.quantize(PALETTE_SIZE, Image.Quantize.MAXCOVERAGE)


def _png(pixels: Image.Image) -> bytes:
    buffer = io.BytesIO()
    pixels.save(buffer, "PNG")
    return buffer.getvalue()


def as_png(figure: Figure) -> bytes:
    """A figure as a PNG with few colours and no metadata. Call it within `house_style`."""
    return _png(_pixels(figure))


def as_drawing(
    figure: Figure, cells: Sequence[Sequence[float]], key: Sequence[tuple[str, str, str]]
) -> Drawing:
    """`cells` gives each panel's left, top, right and bottom, in inches from the top left."""
    pdf, undated = io.BytesIO(), dict.fromkeys(["CreationDate", "Creator", "Producer"])
    figure.savefig(pdf, format="pdf", metadata=undated)
    pixels = _pixels(figure)
    boxes = np.minimum(np.multiply(cells, DPI).astype(int), pixels.size * 2).tolist()
    return Drawing(_png(pixels), pdf.getvalue(), [_png(pixels.crop(box)) for box in boxes], key)


def write_png(png: bytes, path: Path) -> None:
    """Write a figure atomically."""
    with atomic_path(path) as partial:
        partial.write_bytes(png)


@contextmanager
def png_figure(
    path: Path, rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.5)
) -> Iterator[Array]:
    """Yield a 2-D array of axes to draw on, then write the figure. `size` is in inches."""
    with house_style():
        figure = Figure(figsize=size, layout="constrained")
        yield figure.subplots(rows, columns, squeeze=False)
        write_png(as_png(figure), path)
