"""Grows a library from unlabelled recordings.

Recordings that the library knows take their emitter's name. The rest are clustered, and a cluster
that is no known emitter becomes one. A doubtful recording is `undecided`, and is never enrolled.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.fingerprint.decisions import FEW_SAMPLES
from pulseprint.identification.fingerprint.entries import MOST_EMITTERS, Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.clustering import (
    borne_out,
    by_mode,
    cluster,
    in_mode,
    likeness,
    posterior,
    prior_weights,
    together,
)
from pulseprint.identification.operations.grouping import Naming
from pulseprint.identification.operations.history import History
from pulseprint.identification.operations.verdicts import Verdict, judge, name_at_of

WRONG_LINKS = 0.3  # the most that are expected, were something to join each emitter
CLUSTERED = 64  # recordings at once, since every pair of them is compared
TEACHING = 2.0  # the log ratio at which clusters are pure enough to learn from
FEW = 8  # recordings, from which nothing is learned of how units vary
PER_MODE = 8  # recordings that settle a mode: later ones join only to follow its drift
DRIFT_S = 3600.0
REFIT_SHARE = 0.25  # of its recordings that are new when a library learns afresh
WITNESSES = 3  # modes of an emitter that are asked whether it is another
UNNAMED = "\t"  # starts a new emitter's name until it has a number


def learn(
    library: EmitterLibrary, heard: Sequence[Entry], naming: Naming
) -> tuple[EmitterLibrary, list[Verdict]]:
    """The library with what `heard` adds to it, and a verdict on each, whatever their order."""
    growth, distinct = _Growth(library, naming), {entry.id: entry for entry in heard}
    entries = sorted(distinct.values(), key=lambda entry: (np.nan_to_num(entry.time_s), entry.id))
    waiting = growth.judge(entries)
    if len(waiting) > max(len(library.entries), FEW):
        growth.bootstrap(waiting)
    for last in (False, True):
        for own in by_mode(waiting):
            while own := growth.judge(own):
                growth.place(own[:CLUSTERED])
                own = own[CLUSTERED:]
        growth.enrol(entries)
        if last or not growth.refit():
            break
    growth.judge([entry for entry in entries if not growth.verdicts[entry.id].named])
    growth.number(entries)
    return growth.history.kept(growth.library), [growth.verdicts[entry.id] for entry in heard]


class _Growth:
    """A library while it takes in one batch, with the latest verdict on each of the batch."""

    def __init__(self, library: EmitterLibrary, naming: Naming) -> None:
        self.library, self.history, self.naming = library, History.of(library), naming
        self.name_at, self.clues = name_at_of(library, naming), naming.clues
        self.verdicts: dict[str, Verdict] = {}
        self._judged: dict[str, tuple[EmitterLibrary, FloatArray]] = {}  # by whom, and log ratios
        self._taught = False
        self._flaws: dict[str, str] = {}  # why an entry could found no emitter

    def judge(self, entries: Sequence[Entry]) -> list[Entry]:
        """Returns those that may yet found an emitter, or add a mode to one."""
        stale = [e for e in entries if self._judged.get(e.id, [None])[0] is not self.library]
        for entry, verdict, row in zip(
            stale, *judge(self.library, stale, self.naming), strict=True
        ):
            self.verdicts[entry.id], self._judged[entry.id] = verdict, (self.library, row)
        owned, waiting = self._owned(), []
        for entry in self._fresh(entries):
            verdict = self.verdicts[entry.id]
            if self._too_short(entry):
                self.verdicts[entry.id] = verdict.doubted("too short for hardware alone")
            elif len(entry) and not (
                self._is_sure(entry) and in_mode(entry, owned[verdict.emitter])
            ):
                waiting.append(entry)
                if entry.id in self._flaws:
                    self.verdicts[entry.id] = verdict.doubted(self._flaws[entry.id])
        return waiting

    def bootstrap(self, entries: list[Entry]) -> None:
        """Learn how units vary from the clusters that are plain even to an untaught library."""
        groups = []
        for own in by_mode(entries):
            ratios = likeness(self.library, own[:CLUSTERED], self.clues)
            groups += [[own[at] for at in rows] for rows in cluster(ratios, TEACHING)]
        # One recording that stands alone may be no other emitter, but an outlier.
        if groups := [own for own in groups if len(own) > 1]:
            self._teach([replace(e, emitter=UNNAMED + own[0].id) for own in groups for e in own])

    def place(self, entries: list[Entry]) -> None:
        """Cluster recordings of one mode. Each cluster joins an emitter, founds one, or waits."""
        ratios = likeness(self.library, entries, self.clues)
        taught = len(self.library.entries) > FEW or self._taught
        clusters = [
            [entries[at] for at in rows] for rows in cluster(ratios, None if taught else TEACHING)
        ]
        means = np.array(
            [np.mean([self._judged[e.id][1] for e in own], axis=0) for own in clusters]
        )
        owned, names = self._owned(), self.library.names.tolist()
        unheard = np.array([not in_mode(entries[0], owned[name]) for name in names], bool)
        weights = prior_weights(self.library, entries[:1])[0]
        shares = posterior(means, borne_out(weights, means, unheard))
        joining: dict[str, list[Entry]] = {}
        new = []
        for at in np.argsort(-shares[:, :-1].max(axis=1, initial=0)):
            own, best = clusters[at], int(shares[at].argmax())
            if best < len(names) and shares[at, best] >= self._link_at():
                joining.setdefault(names[best], own)
            elif shares[at, -1] >= (0.5 if len(own) > 1 else self.name_at):
                new.append(own)
        joining |= {UNNAMED + own[0].id: own for own in self._admitted(new)}
        added = []
        for name, own in joining.items():
            for entry in own[:PER_MODE]:
                owned[name].append(_labelled(entry, name, owned[name]))
                added.append(owned[name][-1])
        if not added:
            return
        self._add(added)
        self.judge(added)
        self._doubt_the_featureless(added)
        if doubtful := {entry.id for entry in added if not self.verdicts[entry.id].named}:
            self.library = self.library.without_entries(doubtful, refit=False)
        self.judge([entry for own in joining.values() for entry in own[PER_MODE:]])

    def enrol(self, entries: Sequence[Entry]) -> None:
        """Add the named entries that teach something: a mode not yet settled, or its drift."""
        owned, chosen = self._owned(), list[Entry]()
        named = [entry for entry in self._fresh(entries) if self._is_sure(entry)]
        for entry in sorted(named, key=lambda entry: -self.verdicts[entry.id].probability):
            if not (own := owned.get(self.verdicts[entry.id].emitter)):
                continue
            alike = in_mode(entry, own)
            if alike and (len(alike) < PER_MODE or _follows_drift(entry, alike, chosen)):
                own.append(_labelled(entry, own[0].emitter, own))
                chosen.append(own[-1])
        if chosen:
            self._add(sorted(chosen, key=lambda entry: np.nan_to_num(entry.time_s)))

    def number(self, entries: Sequence[Entry]) -> None:
        """Name the new emitters in the order in which they were first heard, and note the times."""
        names: dict[str, str] = {}
        for entry in entries:
            name = self.verdicts[entry.id].emitter
            if name.startswith(UNNAMED) and name not in names and name in self.library.names:
                names[name] = self.history.issue()
        mentioned = {name for each in self.verdicts.values() for name in each.ratios}
        mentioned |= set(self.library.names.tolist())
        self._rename({name: "" for name in mentioned if name.startswith(UNNAMED)} | names)
        named = [(entry, self.verdicts[entry.id]) for entry in entries]
        self.history.hear(replace(e, emitter=said.emitter) for e, said in named if said.named)

    def _add(self, entries: list[Entry]) -> None:
        self.history.unfitted += len(entries)
        self.library = self.library.added(entries, refit=False)

    def refit(self) -> bool:
        """Learn afresh once enough is new, and merge the emitters that then prove to be one."""
        if self.history.unfitted < max(REFIT_SHARE * len(self.library.entries), 1):
            return False
        self.history.unfitted = 0
        self._teach()
        while names := dict(self._duplicates()):
            for old, new in names.items():
                if not old.startswith(UNNAMED):
                    self.history.move(old, new)
            self._rename(names)
        return True

    def _teach(self, more: Sequence[Entry] = ()) -> None:
        """Learn how units vary from the library's recordings and `more`."""
        if self.clues == "settings":  # clusters by settings would only confirm them
            return
        population = EmitterLibrary.fit(
            [*self.library.entries, *more], self.library.settings
        ).population
        self.library, self._taught = replace(self.library, population=population), True

    def _loose(self) -> list[str]:
        """The latest emitters that no person has vouched for."""
        names = self.library.names.tolist()
        new = [name for name in names if name.startswith(UNNAMED)]
        old = [name for name in self.history.discovered if name in names]
        return [*old, *new][-CLUSTERED:]

    def _testimony(self, name: str) -> tuple[list[Entry], FloatArray]:
        """A recording of each of an emitter's modes, and its log ratio for every emitter."""
        own = {entry.mode: entry for entry in self.library.entries if entry.emitter == name}
        asked = list(own.values())[:WITNESSES]
        return asked, judge(self.library, asked, self.naming)[1]

    def _duplicates(self) -> Iterator[tuple[str, str]]:
        """Discovered emitters that prove to be another, each with the name that lasts.

        In a mode that they share, an emitter's recordings must fit the other as well as their own.
        """
        owned, names, loose = self._owned(), self.library.names.tolist(), self._loose()
        touched: set[str] = set()
        for name in loose if len(names) > 1 else ():
            asked, each = self._testimony(name)
            itself, mean = each[:, names.index(name)], each.mean(axis=0, keepdims=True)
            mean[0, names.index(name)] = -np.inf
            shares = posterior(mean, prior_weights(self.library, asked[:1]))[0, :-1]
            other = names[shares.argmax()]
            shared = [bool(in_mode(entry, owned[other])) for entry in asked] & np.isfinite(itself)
            lead = itself[shared] - each[shared, shares.argmax()]
            if (
                shares.max() >= self._link_at()
                and lead.sum() <= TEACHING * len(lead)
                and not touched & {name, other}
                and not together(owned[name], owned[other]).any()
            ):
                touched |= {name, other}
                kept, gone = sorted((name, other), key=lambda n: (n in loose, n[0] == UNNAMED, n))
                yield gone, kept

    def _doubt_the_featureless(self, founders: list[Entry]) -> None:
        """A signal that the library could not know again, even from itself, founds nothing."""
        sizes, stored = Counter(e.emitter for e in self.library.entries), self._stored()
        alone = [
            stored[e.id] for e in founders if e.id in stored and sizes[stored[e.id].emitter] == 1
        ]
        decisions = self.library.decide_entries(alone, clues=self.clues)
        for row, entry in enumerate(alone):
            if decisions.refused[row] or decisions.log_likelihood[row].max() < TEACHING / 2:
                self._flaws[entry.id] = str(decisions.reason[row]).partition(";")[0]
                self.verdicts[entry.id] = self.verdicts[entry.id].doubted(self._flaws[entry.id])

    def _admitted(self, clusters: list[list[Entry]]) -> list[list[Entry]]:
        """A full library forgets discovered emitters that were heard only once, oldest first."""
        if (wanted := len(clusters) - self._room()) > 0:
            owned = self._owned()
            once = [name for name in self.history.discovered if len(owned.get(name, ())) == 1]
            self._rename(dict.fromkeys(once[:wanted], ""))
        for entry in (entry for own in clusters[self._room() :] for entry in own):
            self._flaws[entry.id] = "a new emitter, but the library is full"
            self.verdicts[entry.id] = self.verdicts[entry.id].doubted(self._flaws[entry.id])
        return clusters[: self._room()]

    def _rename(self, names: dict[str, str]) -> None:
        """An emitter that maps to "" is dropped."""
        self.verdicts = {key: verdict.renamed(names) for key, verdict in self.verdicts.items()}
        if any(name in names for name in self.library.names.tolist()):
            entries = (
                replace(e, emitter=names[e.emitter]) if e.emitter in names else e
                for e in self.library.entries
            )
            emptied = replace(self.library, entries=())
            self.library = emptied.added([entry for entry in entries if entry.emitter], refit=False)

    def _is_sure(self, entry: Entry) -> bool:
        verdict = self.verdicts[entry.id]
        return verdict.named and verdict.probability >= self._link_at()

    def _link_at(self) -> float:
        """The probability at which recordings join an emitter, since that is for good."""
        return max(self.name_at, 1 - WRONG_LINKS / max(len(self.library.names), 1))

    def _room(self) -> int:
        return MOST_EMITTERS - len(self.library.names)

    def _stored(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.library.entries}

    def _fresh(self, entries: Sequence[Entry]) -> list[Entry]:
        stored = self._stored()
        return [entry for entry in entries if entry.id not in stored]

    def _too_short(self, entry: Entry) -> bool:
        """On hardware alone, sisters' short pulses look alike, and no label says otherwise."""
        samples = entry.profiles["width_s"] * entry.profiles["rate_hz"]
        return self.clues == "hardware" and bool(np.all(samples < FEW_SAMPLES))

    def _owned(self) -> dict[str, list[Entry]]:
        owned = defaultdict(list)
        for entry in self.library.entries:
            owned[entry.emitter].append(entry)
        return owned


def _labelled(entry: Entry, emitter: str, own: Sequence[Entry]) -> Entry:
    """A new mode is named after its width, so that a full library keeps some of each."""
    alike = in_mode(entry, own)
    mode = alike[0].mode if alike else f"{entry.profiles['width_s'][0] * 1e6:.3g} µs"
    return replace(entry, emitter=emitter, mode=mode)


def _follows_drift(entry: Entry, alike: Sequence[Entry], chosen: Sequence[Entry]) -> bool:
    """One recording an hour does or, without dates, one a batch."""
    if np.isnan(entry.time_s):
        return alike[-1] not in chosen
    return not any(abs(entry.time_s - other.time_s) < DRIFT_S for other in alike)
