"""The class library: what each class of target is like, and which platforms carry what."""

from os import PathLike
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field, field_validator, model_validator

from pulseprint.files.arrays import FloatArray
from pulseprint.files.reading import quoted
from pulseprint.files.settings import Settings
from pulseprint.files.yaml_files import read_yaml, validated
from pulseprint.fusion.distributions import Distribution, Number, Positive
from pulseprint.tracking.settings import Motion

VERSION = 2
MOST_CLASSES = 1000
UNKNOWN = "unknown"  # the answer for a target that fits nothing in the library
UNDECIDED = "undecided"  # the answer while nothing is probable enough


class _Named(Settings):
    """Takes a number as a name, since YAML reads `emitters: [1, 2]` as numbers."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @field_validator("emitters", mode="before", check_fields=False)
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | int) else given


class Platform(_Named):
    """A named individual of a class. A list of emitters is short for `{emitters: [...]}`."""

    emitters: tuple[str, ...] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Platform) else {"emitters": given}


class TargetClass(_Named):
    """One class. Every other key is an attribute, such as `speed`, with its distribution."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Distribution] = Field(init=False)

    prior: Positive = 1.0  # relative to the other classes
    category: str | None = None  # such as a threat category, which classes may share
    motion: Motion | None = None
    emitters: tuple[str, ...] = ()  # carried by every member
    platforms: dict[str, Platform] = Field(default_factory=dict)
    unlisted: float = Field(
        default=0.5, gt=0, lt=1
    )  # the share of members that `platforms` leaves out

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(count := given.get("emitter_count"), int | list):
            return {**given, "emitter_count": [str(n) for n in np.atleast_1d(count)]}
        return {} if given is None else given

    @property
    def attributes(self) -> dict[str, Distribution]:
        """The distributions that the class states."""
        return self.__pydantic_extra__


class ClassLibrary(Settings):
    """The classes, with optional signal-level descriptions of emitters and operators' words."""

    version: int = VERSION
    classes: dict[str, TargetClass] = Field(min_length=1, max_length=MOST_CLASSES)
    emitters: dict[str, dict[str, Distribution]] = Field(
        default_factory=dict
    )  # emitter -> signal parameter
    words: dict[str, dict[str, tuple[Number, Number, Number, Number]]] = Field(
        default_factory=dict
    )  # attribute -> word
    learned: dict[str, Any] | None = None  # the joint model that `learn-classes` fits

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        version = given.get("version", VERSION)
        if isinstance(version, int) and version > VERSION:
            raise ValueError(f"is a version {version} library; this pulseprint reads {VERSION}")
        return given if given.keys() & {"classes", "version"} else {"classes": given}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        platforms = [name for each in self.classes.values() for name in each.platforms]
        if len(set(platforms)) < len(platforms):
            raise ValueError(f"two classes list {quoted(max(platforms, key=platforms.count))}")
        for name in self.attribute_names:
            stated = [each for each in self.distributions(name) if each]
            if len({each.probabilities is None for each in stated}) > 1:
                raise ValueError(f"{quoted(name)} is a number in one class and a label in another")
        for emitter, signal in self.emitters.items():
            if any(each.probabilities for each in signal.values()):
                raise ValueError(f"emitter {quoted(emitter)} needs numeric distributions")
        for word, corners in (item for words in self.words.values() for item in words.items()):
            if sorted(corners) != list(corners):
                raise ValueError(f"the four corners of the word {quoted(word)} must not fall")
        return self

    @property
    def names(self) -> list[str]:
        """The classes' names, in the order of every array over classes."""
        return list(self.classes)

    @property
    def priors(self) -> FloatArray:
        """The classes' prior probabilities."""
        weights = np.array([each.prior for each in self.classes.values()])
        return weights / weights.sum()

    @property
    def attribute_names(self) -> list[str]:
        """The attributes that any class states."""
        return list(dict.fromkeys(n for each in self.classes.values() for n in each.attributes))

    def distributions(self, attribute: str) -> list[Distribution | None]:
        """Each class's distribution of one attribute, or None where it states none."""
        return [each.attributes.get(attribute) for each in self.classes.values()]


def load_library(path: str | PathLike[str]) -> ClassLibrary:
    """Read a class library. The file may hold the classes alone, with no `classes:` above them."""
    return validated(ClassLibrary, read_yaml(path), path)
