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
    cluster,
    in_mode,
    kindred,
    likeness,
    posterior,
    together,
)
from pulseprint.identification.operations.grouping import Naming
from pulseprint.identification.operations.history import History
from pulseprint.identification.operations.verdicts import Verdict, judge, name_at_of

CLUSTERED = 48  # recordings at once, since every pair of them is compared
TEACHING = 2.0  # the log ratio at which clusters are pure enough to learn from
FEW = 8  # recordings, from which nothing is learned of how units vary
PER_MODE = 8  # recordings that settle a mode: later ones join only to follow its drift
DRIFT_S = 3600.0
REFIT_SHARE = 0.5  # of its recordings that are new when a library learns afresh
WITNESSES = 3  # modes of an emitter that are asked whether it is another
UNNAMED = "\t"  # starts a new emitter's name until it has a number


def learn(
    library: EmitterLibrary, heard: Sequence[Entry], naming: Naming
) -> tuple[EmitterLibrary, list[Verdict]]:
    """The library with what `heard` adds to it, and a verdict on each, whatever their order."""
    growth, distinct = _Growth(library, naming), {entry.id: entry for entry in heard}
    entries = sorted(distinct.values(), key=lambda entry: (np.nan_to_num(entry.time_s), entry.id))
    waiting = growth.judge(entries)
    while waiting:
        changed = growth.found(waiting[:CLUSTERED])
        waiting = growth.judge(waiting[CLUSTERED:]) if changed else waiting[CLUSTERED:]
    if growth.enrol(entries) or growth.library is not library:
        growth.judge([entry for entry in entries if not growth.verdicts[entry.id].named])
    growth.number(entries)
    return growth.history.kept(growth.library), [growth.verdicts[entry.id] for entry in heard]


class _Growth:
    """A library while it takes in one batch, with the latest verdict on each of the batch."""

    def __init__(self, library: EmitterLibrary, naming: Naming) -> None:
        self.library, self.history, self.naming = library, History.of(library), naming
        self.name_at, self.hardware_only = name_at_of(library, naming), naming.clues == "hardware"
        self.verdicts: dict[str, Verdict] = {}
        self._log_ratios: dict[str, FloatArray] = {}
        self._flaws: dict[str, str] = {}  # why an entry could found no emitter

    def judge(self, entries: Sequence[Entry]) -> list[Entry]:
        """Returns those that may yet found an emitter."""
        if not entries:
            return []
        verdicts, log_ratios = judge(self.library, entries, self.naming)
        for entry, verdict, row in zip(entries, verdicts, log_ratios, strict=True):
            flaw = None if verdict.named else self._flaws.get(entry.id)
            if self._too_short(entry):
                flaw = "too short for hardware alone"
            self.verdicts[entry.id] = verdict.doubted(flaw) if flaw else verdict
            self._log_ratios[entry.id] = row
        unnamed = [entry for entry in self._fresh(entries) if not self.verdicts[entry.id].named]
        return [entry for entry in unnamed if len(entry) and not self._too_short(entry)]

    def found(self, entries: list[Entry]) -> bool:
        """Make an emitter of each cluster that is a new one. Returns whether there was any."""
        before = self.library
        ratios = likeness(before, entries, self.hardware_only)
        if len(entries) > max(len(before.entries), FEW):
            pure = cluster(ratios, TEACHING)
            means = np.array([[ratios[np.ix_(a, b)].mean() for b in pure] for a in pure])
            self._teach([[entries[at] for at in rows] for rows in pure], means)
            ratios = likeness(self.library, entries, self.hardware_only)
        clusters = []
        untaught = self.library is before and len(before.entries) <= FEW
        for rows in cluster(ratios, TEACHING * untaught):
            own = [entries[at] for at in rows]
            mean = np.mean([self._log_ratios[entry.id] for entry in own], axis=0, keepdims=True)
            if posterior(self.library, mean)[0, -1] >= (0.5 if len(own) > 1 else self.name_at):
                clusters.append(own)
        if not (founders := self._founders(self._admitted(clusters))):
            return self.library is not before
        self._add(founders)
        self.judge(founders)
        self._doubt_the_featureless(founders)
        if doubtful := {entry.id for entry in founders if not self.verdicts[entry.id].named}:
            self.library = self.library.without_entries(doubtful, refit=False)
        return True

    def enrol(self, entries: Sequence[Entry]) -> bool:
        """Add the named entries that teach something: a mode not yet settled, or its drift."""
        owned, chosen = self._owned(), list[Entry]()
        named = [entry for entry in self._fresh(entries) if self.verdicts[entry.id].named]
        for entry in sorted(named, key=lambda entry: -self.verdicts[entry.id].probability):
            if not (own := owned.get(self.verdicts[entry.id].emitter)):
                continue
            alike = in_mode(entry, own)
            if len(alike) < PER_MODE or _follows_drift(entry, alike, chosen):
                own.append(_labelled(entry, own[0].emitter, own))
                chosen.append(own[-1])
        if chosen:
            self._add(sorted(chosen, key=lambda entry: np.nan_to_num(entry.time_s)))
        return bool(chosen)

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
        if self.history.unfitted < REFIT_SHARE * len(self.library.entries):
            return
        self.history.unfitted = 0
        owned, loose = self._owned(), self._loose()
        columns = np.searchsorted(self.library.names, loose)
        means = np.array([self._testimony(name)[1].mean(axis=0)[columns] for name in loose])
        means = means.reshape(len(loose), len(loose))
        self._teach([owned[name] for name in loose], np.maximum(means, means.T))
        while names := dict(self._duplicates()):
            for old, new in names.items():
                if not old.startswith(UNNAMED):
                    self.history.move(old, new)
            self._rename(names)

    def _teach(self, groups: list[list[Entry]], ratios: FloatArray) -> None:
        """Learn how units vary from the library and these groups, given their log ratios."""
        taught = {entry.id: entry for entry in self.library.entries}
        for number, group in zip(kindred(groups, ratios), groups, strict=True):
            taught |= {e.id: replace(e, emitter=f"{UNNAMED}{number}") for e in group}
        population = EmitterLibrary.fit(taught.values(), self.library.settings).population
        self.library = replace(self.library, population=population)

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
            shares = posterior(self.library, mean)[0, :-1]
            other = names[shares.argmax()]
            shared = [bool(in_mode(entry, owned[other])) for entry in asked] & np.isfinite(itself)
            lead = itself[shared] - each[shared, shares.argmax()]
            if (
                shares.max() >= self.name_at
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
        decisions = self.library.decide_entries(alone, hardware_only=self.hardware_only)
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

    @staticmethod
    def _founders(clusters: list[list[Entry]]) -> list[Entry]:
        founders = []
        for entries in clusters:
            own: list[Entry] = []
            for entry in entries:
                own.append(_labelled(entry, UNNAMED + entries[0].id, own))
            founders += own
        return founders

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
        return self.hardware_only and bool(np.all(samples < FEW_SAMPLES))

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
