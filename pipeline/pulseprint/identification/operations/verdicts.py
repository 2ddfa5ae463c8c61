"""`discover`'s verdict on a recording, where a new emitter is always one of the answers."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.fingerprint.decisions import UNDECIDED
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.clustering import posterior, prior_weights, together
from pulseprint.identification.operations.grouping import Naming
from pulseprint.identification.operations.history import History

CANDIDATES = 5  # emitters whose likelihoods a verdict gives
LEAST_RATIO, MOST_RATIO = 1e-6, 1e12


@dataclass(frozen=True)
class Verdict:
    """`ratios` are the likelihoods of the likeliest emitters, over a stranger's."""

    emitter: str
    probability: float
    reason: str
    runner_up: str
    ratios: dict[str, float]

    @property
    def named(self) -> bool:
        return self.emitter != UNDECIDED

    def doubted(self, reason: str) -> "Verdict":
        return replace(self, emitter=UNDECIDED, reason=reason)

    def renamed(self, names: Mapping[str, str]) -> "Verdict":
        """Under the emitters' present names. One that maps to "" has gone."""
        ratios: dict[str, float] = defaultdict(float)
        for old, ratio in self.ratios.items():
            if name := names.get(old, old):
                ratios[name] += ratio
        emitter, runner_up = (names.get(each, each) for each in (self.emitter, self.runner_up))
        runner_up = "" if runner_up == emitter else runner_up
        return replace(self, emitter=emitter or UNDECIDED, runner_up=runner_up, ratios=dict(ratios))


def judge(
    library: EmitterLibrary, entries: Sequence[Entry], naming: Naming
) -> tuple[list[Verdict], FloatArray]:
    """A verdict on each entry, and its log ratio for each emitter. None vouches for itself.

    An emitter's only recording bears its name if it is no other emitter's.
    """
    names, name_at = library.names.tolist(), name_at_of(library, naming)
    stored = {entry.id: entry for entry in library.entries}
    decisions = library.decide_entries(
        [stored.get(entry.id, entry) for entry in entries],
        leave_out="recording",
        clues=naming.clues,
        name_at=name_at,
    )
    log_ratios, verdicts = decisions.log_likelihood, []
    weights = prior_weights(library, entries)
    shares = posterior(log_ratios, weights)[:, :-1]
    for row, entry in enumerate(entries):
        ratios = np.exp(np.minimum(log_ratios[row], np.log(MOST_RATIO)))
        reason, refused = str(decisions.reason[row]), bool(decisions.refused[row])
        own = names.index(stored[entry.id].emitter) if entry.id in stored else None
        if own is not None and np.isneginf(log_ratios[row, own]):
            shares[row, own], ratios[own] = 1 - shares[row].sum(), weights[row, -1]
            reason, refused = "heard for the first time", False
        order = [at for at in np.argsort(-shares[row])[:CANDIDATES] if ratios[at] > LEAST_RATIO]
        likeliest = [*(names[at] for at in order), "", ""]
        probability = float(shares[row].max(initial=0))
        named = bool(order) and probability >= name_at and not refused and own in (None, order[0])
        if order and own not in (None, order[0]):
            reason = "it fits another emitter better than the one that it was enrolled with"
        elif named != decisions.named[row] and np.isfinite(log_ratios[row]).all():
            reason = "" if named else reason or "a new emitter fits too"
        verdicts.append(
            Verdict(
                likeliest[0] if named else UNDECIDED,
                probability,
                reason,
                likeliest[named],
                {names[at]: float(f"{ratios[at]:.4g}") for at in order},
            )
        )
    return _one_each(entries, verdicts), log_ratios


def columns(verdicts: Sequence[Verdict], library: EmitterLibrary) -> dict[str, list[Any]]:
    """As `discover` writes them, under the names that the library's emitters have now."""
    formerly = History.of(library).formerly
    now = {old: name for name, olds in formerly.items() for old in olds}
    said = [each.renamed(now) for each in verdicts]
    return {
        "emitter": [each.emitter for each in said],
        "probability": [round(each.probability, 6) for each in said],
        "reason": [each.reason for each in said],
        "runner_up": [each.runner_up for each in said],
        "likelihoods": [_text(each.ratios) for each in said],
        "formerly": [_text(formerly.get(each.emitter)) for each in said],
    }


def _text(value: object) -> str:
    return json.dumps(value) if value else ""


def name_at_of(library: EmitterLibrary, naming: Naming) -> float:
    return library.settings.name_at if naming.name_at is None else naming.name_at


def _one_each(entries: Sequence[Entry], verdicts: list[Verdict]) -> list[Verdict]:
    """Of two transmitters in one recording, only the likelier bears a name that both fit."""
    kept = list(verdicts)
    for first, second in np.argwhere(np.triu(together(entries, entries), 1)).tolist():
        if verdicts[first].named and verdicts[first].emitter == verdicts[second].emitter:
            at = min(first, second, key=lambda row: verdicts[row].probability)
            kept[at] = verdicts[at].doubted("another emitter here fits the same name better")
    return kept
