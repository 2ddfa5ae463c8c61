"""The ships that a class library lists, and the radars that they carry."""

from dataclasses import dataclass
from typing import Any

from pulseprint.simulation.field.emitters import Emitter, draw_emitters

CLASSES = {  # means and spreads between ships, which overlap so that neither settles the class
    "ferry": {"speed": (9.5, 2.0), "length": (70.0, 15.0)},
    "patrol": {"speed": (12.0, 2.5), "length": (45.0, 10.0)},
    "trawler": {"speed": (6.0, 1.5), "length": (35.0, 10.0)},
}
NAMES = {
    "ferry": ("Aurora", "Borealis", "Corona", "Dawn"),
    "patrol": ("Egret", "Falcon", "Gannet", "Heron"),
    "trawler": ("Ida", "Johanna", "Klara", "Lotte"),
}
UNLISTED_SHARE = 0.2


@dataclass(frozen=True)
class Ship:
    name: str
    kind: str
    radars: tuple[Emitter, ...]


@dataclass(frozen=True)
class Register:
    """Four sister ships of each class. Every second one carries two radars."""

    ships: tuple[Ship, ...]

    @classmethod
    def draw(cls, seed: int) -> "Register":
        return cls(
            tuple(
                Ship(name, kind, tuple(draw_emitters(seed, 1 + number % 2, f"{name.lower()}-")))
                for kind, names in NAMES.items()
                for number, name in enumerate(names)
            )
        )

    @property
    def radars(self) -> list[Emitter]:
        return [radar for ship in self.ships for radar in ship.radars]

    def class_library(self) -> dict[str, dict[str, Any]]:
        """The classes as a scenario describes them. Only their radars tell sisters apart."""
        return {
            kind: {
                **{name: {"normal": list(normal)} for name, normal in attributes.items()},
                "unlisted": UNLISTED_SHARE,
                "platforms": {
                    ship.name: [radar.name for radar in ship.radars]
                    for ship in self.ships
                    if ship.kind == kind
                },
            }
            for kind, attributes in CLASSES.items()
        }
