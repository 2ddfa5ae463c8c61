"""Turns the `methods` section into methods that are ready to run, without importing them."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.yaml_files import validated
from pulseprint.identification.registry import CONTROLS, METHODS, Builtin, Trains
from pulseprint.workflow.digests import syntax_tree
from pulseprint.workflow.settings import MethodEntry, Params

CEILING = "ceiling"


class ChosenMethod(NamedTuple):
    """`files` are those that its settings name, such as pretrained weights."""

    name: str
    path: str
    settings: dict[str, Any]
    trains: Trains
    features: bool
    gpu: bool
    files: tuple[Path, ...] = ()


def chosen_methods(params: Params, source: str) -> list[ChosenMethod]:
    """In the order of params.yaml, with the controls last on recordings."""
    methods = []
    for name, entry in params.methods.items():
        where = f"{source}: methods.{name}"
        if entry and entry.class_:
            methods.append(_users(name, entry, entry.class_, where))
        elif entry and name not in METHODS:
            hint = did_you_mean(name, METHODS) or "; your own needs `class: file.py:Name`"
            raise InputError(where, f"is not a built-in method{hint}")
        elif entry:
            if extra := sorted(entry.model_fields_set - {"settings"}):
                raise InputError(where, f"{extra[0]} is for a class of your own")
            methods.append(_builtin(name, METHODS[name], entry.settings, params, where))
    if params.dataset.manifest:
        methods += [_builtin(name, each, {}, params, source) for name, each in CONTROLS.items()]
    return methods


def _builtin(
    name: str, builtin: Builtin, given: dict[str, Any], params: Params, where: str
) -> ChosenMethod:
    shared = {"window": params.window, "seed": params.seed}
    inherited = {key: v for key, v in shared.items() if key in builtin.settings.model_fields}
    settings = validated(builtin.settings, inherited | given, f"{where}.settings")
    path, _, trains, features, gpu = builtin
    return ChosenMethod(name, path, settings.model_dump(mode="json"), trains, features, gpu)


def _users(name: str, entry: MethodEntry, reference: str, where: str) -> ChosenMethod:
    if name in (*METHODS, *CONTROLS, CEILING):
        raise InputError(where, "is the name of a built-in method; choose another for your class")
    if not re.fullmatch(r"\w[\w+-]{0,63}", name):
        raise InputError(where, "the name goes into file names: use letters, digits, _, + or -")
    file, _, class_name = reference.rpartition(":")
    if not file.endswith(".py") or not class_name.isidentifier():
        raise InputError(f"{where}.class", f"{quoted(reference)} is not of the form file.py:Name")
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
    files = tuple(_named_files(entry.settings))
    return ChosenMethod(
        name, reference, entry.settings, entry.trains, entry.features, entry.gpu, files
    )


def _named_files(value: Any) -> Iterator[Path]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        for item in value:
            yield from _named_files(item)
    elif isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113  (takes any text)
        yield Path(value)
