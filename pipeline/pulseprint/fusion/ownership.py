"""Which ship each track is, by the radars that it carries; and which radars each ship carries."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from pulseprint.fusion.carriers import MISNAMED, Capture, Carrier
from pulseprint.fusion.register import Link, Ships, load_register, revised, update_register
from pulseprint.fusion.scenario import Scenario
from pulseprint.tracking.association import marginals

LYING = 0.05  # the share of claims that are false, where it is worth watching for them
LOOKALIKE = 0.01  # the share of ships with a radar that steadily passes for a known one
REFITTED = 0.05  # the chance that a known ship is heard often, and none of its known radars is
LEAST_CAPTURES = 3  # of an emitter on a track, to teach a link or to speak against a claim
LINK_AT, UNLINK_AT = 0.95, 0.05
MEMORY_S = 6 * 3600.0  # of an emitter that has fallen silent

_ID = re.compile(r"\d{7,9}|[0-9a-f]{6}")  # an MMSI or an ICAO address


@dataclass(frozen=True)
class Lesson:
    """A link that one track has taught, and may yet lose."""

    track: int
    ship: str
    link: Link


@dataclass(frozen=True)
class Finding:
    """The ship that a track's radars point to."""

    ship: str
    probability: float
    emitters: list[str]
    against_claim: float  # the probability that it is a known ship other than the one it claims


class Ownership:
    """The register, the lessons of this run, and where each emitter is now."""

    def __init__(self, scenario: Scenario) -> None:
        self._path = scenario.register_path
        classes = scenario.classes.classes.values()
        self._listed = {name: p.emitters for c in classes for name, p in c.platforms.items()}
        self._common = {emitter for each in classes for emitter in each.emitters}
        self._ships = load_register(self._path) if self._path else {}
        self._renamed: dict[str, str] = {}
        self._lessons: dict[str, Lesson] = {}  # by emitter
        self._carriers: dict[str, Carrier] = defaultdict(Carrier)
        self._index()

    def __bool__(self) -> bool:
        return bool(self._path or self._listed)

    def hear(self, emitter: str, formerly: str, capture: Capture, born: dict[int, float]) -> None:
        """Take a capture of an emitter, whose earlier names are a JSON list, or ""."""
        names = {str(name) for name in json.loads(formerly or "[]")} - {emitter}
        if any(self._renamed.get(name) != emitter for name in names):
            self._renamed.pop(emitter, None)  # it may have taken an old name back
            self._renamed |= dict.fromkeys(names, emitter)
            self._index()
        if emitter not in self._common:
            self._carriers[self._renamed.get(emitter, emitter)].update(capture, born)

    def doubt(self, shares: dict[int, float]) -> None:
        """Start afresh on a share of what some tracks were thought to carry."""
        for carrier in self._carriers.values():
            for track in shares.keys() & carrier.candidates.keys():
                carrier.doubt(track, shares[track])

    def forget(self, live: set[int]) -> None:
        """Drop all that bearings have shown of the `live` tracks."""
        self._carriers.clear()
        self.retract(live)

    def retract(self, tracks: set[int]) -> None:
        """Drop what some tracks have taught."""
        self._lessons = {e: each for e, each in self._lessons.items() if each.track not in tracks}

    def carried(self, time: float) -> dict[int, dict[str, tuple[float, float, float]]]:
        """For each track and emitter: the chance that it is there, its captures, and their doubt.

        That doubt is the chance of so many by misnaming alone, among all of the track's captures.
        """
        for emitter in [e for e, each in self._carriers.items() if time - each.time > MEMORY_S]:
            del self._carriers[emitter]
        found: dict[int, dict[str, tuple[float, float]]] = defaultdict(dict)
        for emitter, carrier in self._carriers.items():
            for track, each in carrier.tracks().items():
                if each.chance[0] > UNLINK_AT and each.captures > 0:
                    found[track][emitter] = float(each.chance[0]), each.captures
        result = {}
        for track, own in found.items():
            total = sum(chance * count for chance, count in own.values())
            result[track] = {
                emitter: (chance, n, float(betainc(n, max(total - n, 0) + 1, MISNAMED)))
                for emitter, (chance, n) in own.items()
            }
        return result

    def assess(self, time: float, claims: dict[int, str], sending: set[int]) -> dict[int, Finding]:
        """What their radars say of the tracks in `claims`, which maps each to its claim or "".

        The tracks that are `sending` their claims teach links, unless their radars deny them.
        """
        carried = {track: own for track, own in self.carried(time).items() if track in claims}
        odds: dict[tuple[int, str], float] = defaultdict(float)
        heard: dict[tuple[int, str], list[str]] = defaultdict(list)
        for track, own in carried.items():
            for emitter, (chance, count, doubt) in own.items():
                ship, sure = self._owner(emitter, claims[track], track if track in sending else 0)
                if ship and (count >= LEAST_CAPTURES or ship == claims[track]):
                    anywhere = sum(c.chance[0] for c in self._carriers[emitter].tracks().values())
                    ratio = chance / (1 - anywhere + LOOKALIKE + 1 - sure + doubt)
                    odds[track, ship] += ratio / (LYING if ship == claims[track] else 1)
                    heard[track, ship] += [emitter] if ratio > 1 else []
        for track, claim in claims.items():
            if claim and odds:
                captures = sum(chance * n for chance, n, _ in carried.get(track, {}).values())
                unheard = REFITTED + (1 - REFITTED) * 0.5**captures if claim in self._known else 1
                odds[track, claim] += unheard / LYING
        findings = _findings(odds, heard, claims)
        for track in sending & carried.keys():
            denied = findings[track].against_claim if track in findings else 0.0
            self._learn(track, claims[track], carried[track], denied)
        for emitter, lesson in list(self._lessons.items()):
            teaching = lesson.track in sending and claims[lesson.track] == lesson.ship
            if teaching and emitter not in carried.get(lesson.track, {}):
                carrier = self._carriers.get(emitter)
                if carrier and max(c.chance.sum() for c in carrier.candidates.values()) > 0.5:
                    del self._lessons[emitter]  # it has since been found elsewhere
        return findings

    def save(self, but: set[int]) -> None:
        """Put the lessons in the register, apart from those of the tracks `but`."""
        done = {e: each for e, each in self._lessons.items() if each.track not in but}
        links = [(each.ship, emitter, each.link) for emitter, each in done.items()]
        if self._path:
            update_register(self._path, links, self._renamed)
        self._ships = load_register(self._path) if self._path else revised(self._ships, links, {})
        self._lessons = {e: each for e, each in self._lessons.items() if e not in done}
        self._index()

    def _index(self) -> None:
        """Each emitter's ship. One that several ships are said to carry tells nothing."""
        self._ships = revised(self._ships, [], self._renamed)
        listed = {ship: dict.fromkeys(own, Link()) for ship, own in self._listed.items()}
        self._owners, self._platforms = _by_emitter(self._ships), _by_emitter(listed)
        self._known = {ship for ship, own in (self._ships | listed).items() if own}

    def _owner(self, emitter: str, claim: str, but: int) -> tuple[str, float]:
        """The ship that carries an emitter, or "", by all but the lessons of the track `but`."""
        if emitter in self._owners:
            return self._owners[emitter]
        if (lesson := self._lessons.get(emitter)) and lesson.track != but:
            return lesson.ship, lesson.link.probability
        ship, sure = self._platforms.get(emitter, ("", 0.0))
        # A platform's name contradicts no id, unless it is one, or ids are such names.
        return (ship, sure) if _ID.fullmatch(ship) or claim in self._listed else ("", 0.0)

    def _learn(
        self, track: int, claim: str, own: dict[str, tuple[float, float, float]], denied: float
    ) -> None:
        for emitter, (chance, count, doubt) in own.items():
            probability = chance * (1 - doubt) * (1 - denied)
            owner, _ = self._owner(emitter, claim, track)
            if probability >= LINK_AT and count >= LEAST_CAPTURES and owner in ("", claim):
                seen = self._carriers[emitter].candidates[track]
                first, last = round(seen.first), round(seen.last)
                link = Link(probability=round(min(probability, 0.999), 3), first=first, last=last)
                if (earlier := self._lessons.get(emitter)) and earlier.ship == claim:
                    link = link.joined(earlier.link)
                elif earlier:
                    continue
                self._lessons[emitter] = Lesson(earlier.track if earlier else track, claim, link)


def _by_emitter(ships: Ships) -> dict[str, tuple[str, float]]:
    owners: dict[str, tuple[str, float]] = {}
    for ship, own in ships.items():
        for emitter, link in own.items():
            if link.probability > 0.5:
                owners[emitter] = ("", 0.0) if emitter in owners else (ship, link.probability)
    return owners


def _findings(
    odds: dict[tuple[int, str], float],
    heard: dict[tuple[int, str], list[str]],
    claims: dict[int, str],
) -> dict[int, Finding]:
    """Each track's likeliest ship among those it was `heard` to be. No ship is two tracks."""
    if not odds:
        return {}
    tracks, ships = (np.unique(each, return_inverse=True)[1] for each in zip(*odds, strict=True))
    chances = dict(zip(odds, marginals(tracks, ships, np.array([*odds.values()])), strict=True))
    against: dict[int, float] = defaultdict(float)
    for (track, ship), chance in chances.items():
        against[track] += chance * (claims[track] not in ("", ship))
    return {
        track: Finding(ship, chances[track, ship], sorted(heard[track, ship]), against[track])
        for track, ship in sorted(heard, key=lambda pair: chances[pair])
        if heard[track, ship]
    }
