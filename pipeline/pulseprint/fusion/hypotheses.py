"""Everything that a track could be, and how each reported quantity bears on that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pulseprint.evidence.possibility import Trapezoid
from pulseprint.files.arrays import FloatArray
from pulseprint.files.units import heading_key
from pulseprint.fusion.attributes import Fluctuating, Labelled, Measured, attribute_of, respelled
from pulseprint.fusion.library import UNKNOWN, ClassLibrary, TargetClass
from pulseprint.fusion.reports.statements import (
    Statement,
    label_meaning,
    number_meaning,
    parse_statement,
)
from pulseprint.fusion.reports.units import SPEED_NAMES, units_of
from pulseprint.fusion.sparse import Sparse
from pulseprint.tracking.settings import general_motion

MISTAKEN = 0.1  # the share of an unlisted platform's captures that pass for a known emitter's
UNEXPECTED = 0.02  # the share that is of an unknown emitter, where a class lists what it carries
MOST_EMITTERS_COUNTED = 16
USUAL_TOP_SPEED = 300.0  # m/s, where no class states a speed
REMEMBERED_STATEMENTS = 1024
WORDS = (("low", "slow", "short", "small"), ("medium",), ("high", "fast", "long", "large"))


@dataclass(frozen=True)
class Quantity:
    """A hidden value of each target that reports tell of.

    `by_hypothesis` averages a likelihood of its values (n, values) into (n, hypotheses), and
    `prior` is the probability of each value before any report.
    """

    model: Labelled | Measured | Fluctuating
    by_hypothesis: Callable[[FloatArray], FloatArray]
    prior: FloatArray
    read: Callable[[str], Statement]


class Hypotheses:
    """An unlisted member of each class, then a target of no known class, then pools of platforms.

    Platforms of one class that carry equally many emitters are alike until one of their own is
    heard. So they share a hypothesis, their pool, and a track needs a number for a single platform
    only where it has heard something of it. `prior` is that of a whole pool.
    """

    def __init__(self, library: ClassLibrary, unknown_prior: float) -> None:
        self.library = library
        classes = list(library.classes.values())
        self.platforms = [name for each in classes for name in each.platforms]
        carried = [_carried(each) for each in classes]
        kinds = [(at, len(fit)) for at, fits in enumerate(carried) for fit in fits[1:]]
        pools = {kind: at for at, kind in enumerate(dict.fromkeys(kinds), len(classes) + 1)}
        self.pool = np.array([pools[kind] for kind in kinds], dtype=int)  # of each platform
        self.owner = np.array([*range(len(classes) + 1), *(owner for owner, _ in pools)])
        self.is_pool = np.arange(len(self.owner)) > len(classes)
        self.size = np.maximum(np.bincount(self.pool, minlength=len(self.owner)), 1)

        listed = np.array([len(each.platforms) for each in classes])
        known = library.priors * (1 - unknown_prior)
        unlisted = np.where(listed, [each.unlisted for each in classes], 1)
        each_platform = (known * (1 - unlisted) / np.maximum(listed, 1))[self.owner[self.is_pool]]
        self.prior = np.concatenate([known * unlisted, [unknown_prior], each_platform]) * self.size
        self.membership = np.eye(len(classes) + 1)[self.owner]

        class_categories = respelled([c.category or name for name, c in library.classes.items()])
        self.categories = list(dict.fromkeys(class_categories))
        self.in_category = np.array(class_categories)[:, None] == self.categories

        motions = [each.motion or general_motion() for each in classes]
        self.motions = list(dict.fromkeys(motions))  # classes that move alike share an IMM
        self.motion_of = np.array([self.motions.index(motion) for motion in motions])

        fits = [each[0] for each in carried] + [fit for each in carried for fit in each[1:]]
        self.emitters = list(dict.fromkeys([*(e for f in fits for e in f), *library.emitters]))
        self.emitters = [name for name in self.emitters if name != UNKNOWN] + [UNKNOWN]
        self._describe_captures(carried, [count for _, count in pools])

        models = {name: attribute_of(library, name) for name in library.attribute_names}
        models["class"] = Labelled([{name: 1.0} for name in library.names])
        models["category"] = Labelled([{name: 1.0} for name in class_categories])
        if isinstance(models.get("emitter_count"), Labelled | None) and (
            counts := _emitter_counts(classes)
        ):
            models["emitter_count"] = counts
        self.quantities = {name: self._quantity(name, model) for name, model in models.items()}
        self.speeds = {  # the attributes that the tracker measures, with their unit in m/s
            name: (model, SPEED_NAMES[heading_key(name)])
            for name, model in models.items()
            if heading_key(name) in SPEED_NAMES and isinstance(model, Measured)
        }

    @property
    def top_speed(self) -> float:
        """A speed in m/s that few targets of any class exceed."""
        tops = [(m.means + 3 * m.spreads).max() * unit for m, unit in self.speeds.values()]
        return float(max([*tops, 1.0])) if tops else USUAL_TOP_SPEED

    @property
    def longest_m(self) -> float | None:
        """A length that few targets of any class exceed; None if a class states none."""
        model = self.quantities["length"].model if "length" in self.quantities else None
        if not isinstance(model, Measured) or not all(self.library.distributions("length")):
            return None
        return float((model.means + 3 * model.spreads).max())

    def _describe_captures(self, carried: list[list[tuple[str, ...]]], counts: list[int]) -> None:
        """p(emitter | hypothesis): which emitter a capture of such a target is of.

        `heard` is (hypotheses, emitters), with what all of a pool's platforms carry. `own` adds
        each one's other emitters, as (emitters, platforms).
        """
        index = {name: at for at, name in enumerate(self.emitters)}
        stranger = np.full(len(index), MISTAKEN / len(index))
        stranger[-1] += 1 - MISTAKEN
        shared = np.zeros((len(carried) + 1, len(index)))
        for at, fits in enumerate(carried):
            shared[at, [index[name] for name in fits[0]]] = 1
        shared = shared[self.owner]
        count = np.append(shared[~self.is_pool].sum(axis=1), counts)[:, None]
        self.heard = (1 - UNEXPECTED) * shared / np.maximum(count, 1) + UNEXPECTED * stranger
        for at in np.flatnonzero(~self.is_pool):  # type: ignore[assignment]
            if not count[at] or len(carried[at]) > 1:  # one emitter of its own, like its sisters
                self.heard[at] = (shared[at] + stranger) / (count[at] + 1)
        # Whether an emitter is usual for a target, apart from its platform's own.
        usual = self.heard >= self.heard.max(axis=1, keepdims=True) / 2
        self.usual = np.where(self.is_pool[:, None], shared > 0, usual)

        own = [fit[len(fits[0]) :] for fits in carried for fit in fits[1:]]
        platforms = np.repeat(np.arange(len(own)), [len(fit) for fit in own])
        emitters = np.array([index[name] for fit in own for name in fit], dtype=int)
        self.own = Sparse().plus(
            emitters, platforms, (1 - UNEXPECTED) / count[self.pool[platforms], 0]
        )

    def _quantity(self, name: str, model: Labelled | Measured | Fluctuating) -> Quantity:
        if isinstance(model, Labelled):
            meaning = label_meaning(model.labels, name)
        elif isinstance(model, Measured):
            own = self.library.words.get(name, {})
            words = _usual_words(model) | {w.casefold(): Trapezoid(*c) for w, c in own.items()}
            meaning = number_meaning(model.edges, words, units_of(name))
        else:
            meaning = _numbers_only
        return Quantity(
            model,
            lambda likelihood: model.class_likelihood(likelihood)[:, self.owner],
            self.prior @ self.membership @ model.table,
            lru_cache(REMEMBERED_STATEMENTS)(partial(parse_statement, meaning=meaning)),
        )


def _carried(target: TargetClass) -> list[tuple[str, ...]]:
    """The emitters of an unlisted member of a class, and then those of each platform."""
    own = [(), *(platform.emitters for platform in target.platforms.values())]
    return [tuple(dict.fromkeys([*target.emitters, *emitters])) for emitters in own]


def _emitter_counts(classes: list[TargetClass]) -> Labelled | None:
    """The number of emitters that each class states, or else that its members carry."""
    shares: list[dict[str, float] | None] = []
    for target in classes:
        fits = _carried(target)
        counts = [str(len(fit)) for fit in fits[1:] or fits if fit]
        stated = target.attributes.get("emitter_count")
        shares.append(stated.probabilities if stated else {n: counts.count(n) for n in counts})
    labels = [str(count) for count in range(MOST_EMITTERS_COUNTED + 1)]
    return Labelled(shares, labels) if any(shares) else None


def _usual_words(model: Measured) -> dict[str, Trapezoid]:
    """ "Slow" is like the slowest class, "fast" like the fastest, and "medium" lies between."""
    reach = max(np.ptp(model.means), 4 * model.spreads.mean())
    middle = (model.means.max() + model.means.min()) / 2
    a, b, c, d = middle + reach * np.array([-0.35, -0.1, 0.1, 0.35])
    shapes = (
        Trapezoid(-np.inf, -np.inf, a, b),
        Trapezoid(a, b, c, d),
        Trapezoid(c, d, np.inf, np.inf),
    )
    return {word: shape for words, shape in zip(WORDS, shapes, strict=True) for word in words}


def _numbers_only(term: str) -> FloatArray:
    raise ValueError("it is not a number")
