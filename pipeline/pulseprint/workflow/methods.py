"""Turns the `methods` section into methods that are ready to run, without importing them."""

import ast
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.yaml_files import validated
from pulseprint.identification.registry import CONTROLS, METHODS, Builtin, Trains
from pulseprint.workflow.digests import syntax_tree
from pulseprint.workflow.settings import MethodEntry, Params

CEILING = "ceiling"
MOST_NAMED_FILES = 100_000


class ChosenMethod(NamedTuple):
    """`builtin` names the built-in method, if it is one. `files` are those that a user's settings
    name, such as pretrained weights."""

    name: str
    path: str
    settings: dict[str, Any]
    evaluation: EvaluationSettings
    trains: Trains
    features: bool = False
    gpu: bool = False
    builtin: str | None = None
    files: tuple[Path, ...] = ()
    studies: bool = False

    def arguments(self, seed: int) -> dict[str, Any]:
        """What a stage builds it from. A built-in method has any seed among its settings."""
        seed_for_users = None if self.builtin else seed
        return {"method": self.path, "settings": self.settings, "method_seed": seed_for_users}


def chosen_methods(params: Params, source: str, window: int | None = None) -> list[ChosenMethod]:
    """In the order of params.yaml, with the controls last on recordings.

    `window` is the length of the data set's windows, for the built-in methods that take one.
    """
    shared = {"seed": params.seed} | ({"window": window} if window else {})
    methods = []
    for name, entry in (params.methods or {}).items():
        if entry is None:
            continue
        where, kind = f"{source}: methods.{name}", entry.class_ or name
        if kind != name and name in (*METHODS, *CONTROLS, CEILING):
            raise InputError(where, "is the name of a built-in method; choose another")
        if not re.fullmatch(r"\w[\w+-]{0,63}", name):
            raise InputError(where, "the name goes into file names: use letters, digits, _, + or -")
        overridden = params.evaluation.model_dump() | entry.evaluation
        evaluation = validated(EvaluationSettings, overridden, f"{where}.evaluation")
        if kind in METHODS:
            method = _builtin(kind, METHODS[kind], entry, shared, evaluation, where)
        elif entry.class_:
            method = _users(name, entry, entry.class_, evaluation, where)
        else:
            hint = did_you_mean(name, METHODS) or "; your own needs `class: file.py:Name`"
            raise InputError(where, f"is not a built-in method{hint}")
        methods.append(method._replace(name=name, trains=entry.trains or method.trains))
    for name, control in CONTROLS.items() if params.dataset.recorded else ():
        methods.append(_builtin(name, control, MethodEntry(), shared, params.evaluation, source))
    return methods


def _builtin(
    name: str,
    builtin: Builtin,
    entry: MethodEntry,
    shared: dict[str, Any],
    evaluation: EvaluationSettings,
    where: str,
) -> ChosenMethod:
    if extra := sorted(entry.model_fields_set & {"features", "gpu", "studies"}):
        raise InputError(where, f"{extra[0]} is for a class of your own")
    inherited = {key: v for key, v in shared.items() if key in builtin.settings.model_fields}
    settings = validated(builtin.settings, inherited | entry.settings, f"{where}.settings")
    path, _, trains, features, gpu = builtin
    plain = settings.model_dump(mode="json")
    return ChosenMethod(name, path, plain, evaluation, trains, features, gpu, builtin=name)


def _users(
    name: str, entry: MethodEntry, reference: str, evaluation: EvaluationSettings, where: str
) -> ChosenMethod:
    file, _, class_name = reference.rpartition(":")
    if not file.endswith(".py") or not class_name.isidentifier():
        cause = f"{quoted(reference)} is neither built in nor of the form file.py:Name"
        raise InputError(f"{where}.class", cause + did_you_mean(reference, METHODS))
    try:
        tree = syntax_tree(Path(file))
    except OSError as error:
        raise InputError(f"{where}.class", f"{file}: {error.strerror}") from None
    defined = {
        getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "id", "")
        for node in ast.walk(tree)
    }
    if not defined & {class_name, "*"}:
        hint = did_you_mean(class_name, defined)
        raise InputError(f"{where}.class", f"{file} defines no {class_name}{hint}")
    files = tuple(islice(_named_files(entry.settings), MOST_NAMED_FILES + 1))
    if len(files) > MOST_NAMED_FILES:
        raise InputError(f"{where}.settings", f"name a folder of over {MOST_NAMED_FILES:,} files")
    return ChosenMethod(
        name,
        reference,
        entry.settings,
        evaluation,
        "per_cell",
        entry.features,
        entry.gpu,
        files=files,
        studies=entry.studies,
    )


def _named_files(value: Any) -> Iterator[Path]:
    """Each file that the settings name, and all but the hidden ones in each folder that they do."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        for item in value:
            yield from _named_files(item)
    elif isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113  (takes any text)
        yield Path(value)
    elif isinstance(value, str) and os.path.isdir(value):  # noqa: PTH112
        yield from _files_in(Path(value), holding=[Path("results").resolve()])


def _files_in(folder: Path, holding: list[Path]) -> Iterator[Path]:
    """A folder that holds the workflow's own results, or a link back to itself, is passed over."""
    if any(path.is_relative_to(folder.resolve()) for path in holding):
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(folder, f"cannot be read: {error.strerror}") from None
    for path in (path for path in paths if not path.name.startswith((".", "__pycache__"))):
        if path.is_dir():
            yield from _files_in(path, [*holding, folder.resolve()])
        elif path.is_file():
            yield path
