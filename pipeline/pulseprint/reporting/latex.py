"""The accuracy table for a paper, as a `tabular` that needs the package booktabs."""

from collections.abc import Sequence

from pulseprint.reporting.page import Listing

_ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "–": "--", "\n": " ", "\r": " "}
)


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_ESCAPES) for cell in cells) + r" \\"


def tabular(listing: Listing) -> str:
    """The caption goes in a comment. A rule is drawn wherever a label before the last changes."""
    columns = "l" * listing.labels + "r" * (len(listing.headings) - listing.labels)
    lines = [f"% {listing.caption}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines.append(_line(listing.headings))
    group = None
    for row in listing.rows:
        if group != (group := row[: listing.labels - 1]):
            lines.append(r"\midrule")
        lines.append(_line(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
