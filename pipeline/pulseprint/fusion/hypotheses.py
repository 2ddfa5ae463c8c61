"""Everything that a track could be, and how each reported quantity bears on that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pulseprint.evidence.possibility import Trapezoid
from pulseprint.files.arrays import FloatArray
from pulseprint.files.sheets import heading_key
from pulseprint.fusion.attributes import Fluctuating, Labelled, Measured, attribute_of, respelled
from pulseprint.fusion.library import UNKNOWN, ClassLibrary, TargetClass
from pulseprint.fusion.reports.statements import (
    Statement,
    label_meaning,
    number_meaning,
    parse_statement,
)
from pulseprint.fusion.reports.units import SPEED_NAMES, units_of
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

    model: Labelled | Measured | Fluctuating | None
    by_hypothesis: Callable[[FloatArray], FloatArray]
    prior: FloatArray
    read: Callable[[str], Statement]


class Hypotheses:
    """An unlisted member of each class, then a target of no known class, then each platform."""

    def __init__(self, library: ClassLibrary, unknown_prior: float) -> None:
        self.library = library
        classes = list(library.classes.values())
        self.platforms = [name for each in classes for name in each.platforms]
        listed = np.array([len(each.platforms) for each in classes])
        platform_class = np.repeat(np.arange(len(classes)), listed)
        self.owner = np.concatenate([np.arange(len(classes) + 1), platform_class])
        known = library.priors * (1 - unknown_prior)
        unlisted = np.where(listed, [each.unlisted for each in classes], 1)
        each_platform = (known * (1 - unlisted) / np.maximum(listed, 1))[platform_class]
        self.prior = np.concatenate([known * unlisted, [unknown_prior], each_platform])
        self.membership = np.eye(len(classes) + 1)[self.owner]

        class_categories = respelled([c.category or name for name, c in library.classes.items()])
        self.categories = list(dict.fromkeys(class_categories))
        self.in_category = np.array(class_categories)[:, None] == self.categories

        motions = [each.motion or general_motion() for each in classes]
        self.motions = list(dict.fromkeys(motions))  # classes that move alike share an IMM
        self.motion_of = np.array([self.motions.index(motion) for motion in motions])

        carried = [_carried(each) for each in classes]
        fits = [fit[0] for fit in carried] + [()] + [fit for each in carried for fit in each[1:]]
        self.emitters = list(dict.fromkeys([*(e for f in fits for e in f), *library.emitters]))
        self.emitters = [name for name in self.emitters if name != UNKNOWN] + [UNKNOWN]
        self.heard = np.array([self._heard(fit, at) for at, fit in enumerate(fits)])

        models = {name: attribute_of(library, name) for name in library.attribute_names}
        models["class"] = Labelled([{name: 1.0} for name in library.names])
        models["category"] = Labelled([{name: 1.0} for name in class_categories])
        if isinstance(models.get("emitter_count"), Labelled | None) and (
            counts := _emitter_counts(classes)
        ):
            models["emitter_count"] = counts
        self.quantities = {name: self._quantity(name, model) for name, model in models.items()}
        if len(self.emitters) > 1:
            read = partial(parse_statement, meaning=self._emitter_meaning())
            self.quantities["emitter"] = Quantity(None, np.asarray, self.prior, read)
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

    def _heard(self, fit: tuple[str, ...], hypothesis: int) -> FloatArray:
        """p(emitter | hypothesis): which emitter a capture of such a target is of."""
        own = np.isin(self.emitters, fit) / max(len(fit), 1)
        stranger = np.full(len(own), MISTAKEN / len(own))
        stranger[-1] += 1 - MISTAKEN
        classes = list(self.library.classes.values())
        if not fit:
            return stranger
        if hypothesis < len(classes) and classes[hypothesis].platforms:
            return (len(fit) * own + stranger) / (len(fit) + 1)  # and one of its own, like them
        return (1 - UNEXPECTED) * own + UNEXPECTED * stranger

    def _emitter_meaning(self) -> Callable[[str], FloatArray]:
        known = label_meaning(self.emitters, "emitter")

        def meaning(term: str) -> FloatArray:
            try:
                return known(term)
            except ValueError:  # sensors know more emitters than any library assigns
                return known(UNKNOWN)

        return meaning

    def _quantity(self, name: str, model: Labelled | Measured | Fluctuating) -> Quantity:
        if isinstance(model, Labelled):
            meaning = label_meaning(model.labels, name)
        elif isinstance(model, Measured):
            own = self.library.words.get(name, {})
            words = _usual_words(model) | {w.casefold(): Trapezoid(*c) for w, c in own.items()}
            meaning = number_meaning(model.edges, words, units_of(name))
        else:
            meaning = _numbers_only
        table = np.ascontiguousarray(model.table.T)
        return Quantity(
            model,
            lambda likelihood: (likelihood @ table)[:, self.owner],
            table @ (self.prior @ self.membership),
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
