"""x"""

from pulseprint.simulation.scenes.fleet import Kind

SHIPS = {
    "tug": Kind((5, 3), (15, 2), 4, "civil"),
    "ferry": Kind((15, 3), (10, 2), 2, "civil"),
    "launch": Kind((30, 3), (5, 2), 0.5, "threat"),
}


def library(kinds):
    return {k: v.entry() for k, v in kinds.items()}
