"""Which ship each track is, by the radars that it carries; and which radars each ship carries."""

import json
import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from pulseprint.fusion.carriers import MISNAMED, Capture, Carrier
from pulseprint.fusion.register import Link, Ships, load_register, revised, update_register
from pulseprint.fusion.scenario import Scenario
from pulseprint.tracking.association import marginals

LYING = 0.05  # the share of claims that are false, where it is worth watching for them
LOOKALIKE = 0.01  # the share of ships with a radar that steadily passes for a known one
REFITTED = 0.05  # the chance that a known ship is heard often, and none of its known radars is
UNLINKED = 0.15  # the chance that a known ship is heard with a radar that it is not known to carry
LEAST_CAPTURES = 3  # of an emitter on a track, to teach a link or to speak against a claim
LINK_AT, SUREST = 0.95, 0.999  # a link below the surest is given up if its emitter proves elsewhere
NEGLIGIBLE = 1e-3
MEMORY_S = 6 * 3600.0  # of an emitter that has fallen silent

_ID = re.compile(r"\d{7,9}|[0-9a-f]{6}")  # an MMSI or an ICAO address

Pair = tuple[int, str]  # a track and a ship


class Sight(NamedTuple):
    """An emitter that may be on a track."""

    track: int
    emitter: str
    chance: float
    nowhere: (
        float  # the chance that it is on no current track, or that several ships answer to its name
    )
    captures: float
    fluke: float  # the chance of so many of the track's captures, by misnaming alone


@dataclass(frozen=True)
class Lesson:
    """A link that one track has taught, and may yet lose."""

    track: int  # 0 once it can no longer be lost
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
        self._doubtful: set[int] = set()  # tracks that claim a ship which is found elsewhere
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

    def renew(self, tracks: set[int]) -> None:
        """Take some tracks for new ones. What they have taught stands."""
        self.doubt(dict.fromkeys(tracks, 1.0))
        self._settle(tracks)
        self._doubtful -= tracks

    def retract(self, tracks: set[int]) -> None:
        """Drop what some tracks have taught."""
        self._lessons = {e: each for e, each in self._lessons.items() if each.track not in tracks}

    def assess(self, time: float, claims: dict[int, str], sending: set[int]) -> dict[int, Finding]:
        """What their radars say of the tracks in `claims`, which maps each to its claim or "".

        The tracks that are `sending` their claims teach links, unless their radars deny them.
        """
        for emitter in [e for e, each in self._carriers.items() if time - each.time > MEMORY_S]:
            del self._carriers[emitter]
        self._settle(
            {e.track for e in self._lessons.values() if claims.get(e.track, e.ship) != e.ship}
        )
        sights, totals = self._sights(claims)
        odds: dict[Pair, float] = defaultdict(float)
        heard: dict[Pair, list[str]] = defaultdict(list)
        strange: dict[int, float] = defaultdict(float)  # that a track has a radar of no known ship
        for each in sights:
            claim, pupil = claims[each.track], each.track if each.track in sending else None
            ship, sure = self._owner(each.emitter, claim, pupil)
            if ship:
                ratio = each.chance / (each.nowhere + each.fluke + LOOKALIKE + 1 - sure)
                # A liar would have had to pick this very ship among all.
                odds[each.track, ship] += ratio * (len(claims) / LYING if ship == claim else 1)
                if ratio > 1 and (each.captures >= LEAST_CAPTURES or ship == claim):
                    heard[each.track, ship].append(each.emitter)
            elif not claim:
                strange[each.track] = max(strange[each.track], each.chance * (1 - each.fluke))
        for track, ship in odds:
            odds[track, ship] *= 1 - strange[track] * (1 - UNLINKED)
        for track, claim in claims.items():
            if claim and heard:
                unheard = REFITTED + (1 - REFITTED) * 0.5 ** totals[track]
                odds[track, claim] += (unheard if claim in self._known else 1) / LYING
        findings = _findings(odds, heard, claims)
        for track, found in findings.items():
            # Of two ids that are each known from one visit, either may be the false one.
            new_id = claims[track] not in ("", found.ship) and claims[track] not in self._known
            if new_id and found.ship not in self._regulars:
                findings[track] = replace(found, probability=found.probability / 2)
        found_on = {each.ship: track for track, each in findings.items() if each.probability > 0.5}
        self._doubtful &= claims.keys()
        self._doubtful |= {
            track for track in sending if found_on.get(claims[track], track) != track
        }
        self.retract(self._doubtful)
        for each in sights:
            if each.track in sending and each.track not in self._doubtful:
                denied = findings[each.track].against_claim if each.track in findings else 0.0
                claim = claims[each.track]
                self._learn(
                    each, claim, denied, claim in self._known and (each.track, claim) not in heard
                )
        for emitter, lesson in list(self._lessons.items()):
            teaching = lesson.track in sending and lesson.link.probability < SUREST
            if (
                teaching
                and emitter in self._carriers
                and self._carriers[emitter].denies(lesson.track)
            ):
                del self._lessons[emitter]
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

    def _settle(self, tracks: set[int]) -> None:
        """Keep what some tracks have taught, whatever they claim or carry from now on."""
        for emitter, lesson in self._lessons.items():
            if lesson.track in tracks:
                self._lessons[emitter] = replace(lesson, track=0)

    def _index(self) -> None:
        """Each emitter's ship. One that several ships are said to carry tells nothing."""
        self._ships = revised(self._ships, [], self._renamed)
        listed = {ship: dict.fromkeys(own, Link()) for ship, own in self._listed.items()}
        self._owners, self._platforms = _by_emitter(self._ships), _by_emitter(listed)
        self._known = {ship for ship, own in (self._ships | listed).items() if own}
        self._regulars = {  # seen on several visits, or stated by the user
            ship
            for ship, own in (self._ships | listed).items()
            if any(
                e.first is None or e.last is None or e.last > e.first + MEMORY_S
                for e in own.values()
            )
        }

    def _owner(self, emitter: str, claim: str, but: int | None) -> tuple[str, float]:
        """The ship that carries an emitter, or "", by all but the lessons of the track `but`."""
        if emitter in self._owners:
            return self._owners[emitter]
        if (
            (lesson := self._lessons.get(emitter))
            and lesson.track != but
            and lesson.link.probability > 0.5
        ):
            return lesson.ship, lesson.link.probability
        ship, sure = self._platforms.get(emitter, ("", 0.0))
        # A platform's name contradicts no id, unless it is one, or ids are such names.
        return (ship, sure) if _ID.fullmatch(ship) or claim in self._listed else ("", 0.0)

    def _sights(self, tracks: Container[int]) -> tuple[list[Sight], dict[int, float]]:
        """Each emitter that may be on each of `tracks`, and the captures that each has in all."""
        found, totals = [], defaultdict[int, float](float)
        for emitter, carrier in self._carriers.items():
            candidates = {t: each for t, each in carrier.candidates.items() if t in tracks}
            nowhere = 1 - sum(each.chance[0] for each in candidates.values())
            for track, each in candidates.items():
                if each.chance[0] > NEGLIGIBLE and each.captures > 0:
                    found.append((track, emitter, each.chance[0], nowhere, each.captures))
                    totals[track] += each.chance[0] * each.captures
        counts, all_counts = np.reshape([(f[-1], totals[f[0]]) for f in found], (-1, 2)).T
        flukes = betainc(counts, np.maximum(all_counts - counts, 0) + 1, MISNAMED)  # binomial tails
        return [Sight(*each, fluke) for each, fluke in zip(found, flukes, strict=True)], totals

    def _learn(self, sight: Sight, claim: str, denied: float, refitted: bool) -> None:
        """A known ship that shows none of its radars has been `refitted`, or its id is borrowed.

        Such a link stays in doubt, and names nobody, until another visit bears it out.
        """
        probability = sight.chance * (1 - sight.fluke) * (1 - denied)
        if probability < LINK_AT or sight.captures < LEAST_CAPTURES:
            return
        lesson = self._lessons.get(sight.emitter)
        if self._owner(sight.emitter, claim, None)[0] in ("", claim):
            seen = self._carriers[sight.emitter].candidates[sight.track]
            before = self._ships.get(claim, {}).get(sight.emitter)
            if refitted and not (before and before.last and before.last < seen.first - MEMORY_S):
                probability *= REFITTED / (REFITTED + LYING)
            surest = round(min(probability, SUREST), 3)
            link = Link(probability=surest, first=round(seen.first), last=round(seen.last))
            self._lessons[sight.emitter] = (
                replace(lesson, link=link.joined(lesson.link))
                if lesson and lesson.ship == claim
                else Lesson(sight.track, claim, link)
            )


def _by_emitter(ships: Ships) -> dict[str, tuple[str, float]]:
    owners: dict[str, tuple[str, float]] = {}
    for ship, own in ships.items():
        for emitter, link in own.items():
            if link.probability > 0.5:
                owners[emitter] = ("", 0.0) if emitter in owners else (ship, link.probability)
    return owners


def _findings(
    odds: dict[Pair, float], heard: dict[Pair, list[str]], claims: dict[int, str]
) -> dict[int, Finding]:
    """Each track's likeliest ship among those it was `heard` to be. No ship is two tracks."""
    if not heard:
        return {}
    tracks, ships = (np.unique(each, return_inverse=True)[1] for each in zip(*odds, strict=True))
    chances = dict(zip(odds, marginals(tracks, ships, np.array([*odds.values()])), strict=True))
    against: dict[int, float] = defaultdict(float)
    for track, ship in heard:
        against[track] += chances[track, ship] * (claims[track] not in ("", ship))
    return {
        track: Finding(ship, chances[track, ship], sorted(heard[track, ship]), against[track])
        for track, ship in sorted(heard, key=lambda pair: chances[pair])
    }
