"""YAML files: read as plain data within limits, checked against a model, and written back.

Scalars follow YAML 1.2, so `1e-2` is a number, while `no`, `007` and `12:30` are text that a model
converts where it wants a truth value or a number. Keys are always text, exactly as typed.
"""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from pulseprint.files.atomic import write_text
from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB, did_you_mean, quoted, read_text

MOST_BYTES = 32 * MIB
MOST_DEPTH = 32
MOST_VALUES = 2_000_000  # with each alias counted as all that it stands for
MOST_FAULTS_SHOWN = 5

Model = TypeVar("Model", bound=BaseModel)

_TAG = "tag:yaml.org,2002:"
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,99})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class _Dumper(yaml.CSafeDumper):
    """Quotes any text that either version of YAML would read as something else."""


for _kind, _pattern in _SCALARS.items():
    for _class in (_Loader, _Dumper):
        _class.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


def read_yaml(path: str | PathLike[str]) -> Any:
    """The plain data in a YAML file; None if it is empty."""
    text = read_text(Path(path), MOST_BYTES)
    try:
        _check_limits(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _make_keys_text(root, set())
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if re.search("[\t\xa0]", "".join(text.splitlines()[max(line - 1, 0) : line + 1])):
            cause += " (use plain spaces, not tabs or no-break spaces)"
        raise InputError(path, f"line {line + 1}: {cause}") from error
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # from `!!int x`
        raise InputError(path, f"is not valid YAML: {str(error).splitlines()[0]}") from error


def scalar(text: str) -> Any:
    """The number, truth value or null that `text` would be in a file, or else the text."""
    typed = text and text != "<<" and any(re.fullmatch(each, text) for each in _SCALARS.values())
    return yaml.load(text, _Loader) if typed else text


def write_yaml(data: Any, path: str | PathLike[str]) -> None:
    """Write plain data atomically, in order, with the innermost lists on one line."""
    text = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=96
    )
    write_text(Path(path), text)


def validated(model: type[Model], data: Any, source: str | PathLike[str]) -> Model:
    """`data` as a `model`, or an `InputError` that names `source` and each faulty key."""
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        lines = [_describe(fault, model) for fault in faults[:MOST_FAULTS_SHOWN]]
        if len(faults) > len(lines):
            lines.append(f"and {len(faults) - len(lines)} more")
        raise InputError(source, "\n  ".join(lines)) from None


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check_limits(text: str) -> None:
    """Refuse deep nesting and runaway aliases, before anything is built."""
    values = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1
            values += 1
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise _fault(f"*{event.anchor} names no finished anchor", event.start_mark)
            values += sizes[event.anchor]
        if len(open_collections) > MOST_DEPTH:
            raise _fault(f"nested deeper than the limit of {MOST_DEPTH}", event.start_mark)
        if values > MOST_VALUES:
            raise _fault(f"more values than the limit of {MOST_VALUES:,}", event.start_mark)


def _make_keys_text(node: yaml.Node, visited: set[int]) -> None:
    """Tag every key as text, and refuse one that its mapping repeats."""
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        children, seen = [value for _, value in node.value], set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault("a key must be a plain name", key.start_mark)
            if key.value in seen:
                raise _fault(f"the key {quoted(key.value)} appears twice", key.start_mark)
            seen.add(key.value)
            if key.tag != _TAG + "merge":
                key.tag = _TAG + "str"
    for child in children:
        _make_keys_text(child, visited)


def _describe(fault: Mapping[str, Any], model: type[BaseModel]) -> str:
    # Pydantic puts the name of a union's branch, such as `list[float]`, among the keys.
    keys = [str(key) for key in fault["loc"] if not re.fullmatch(r"[a-z-]+\[.*\]", str(key))]
    given = fault["input"]
    if fault["type"] == "extra_forbidden":
        cause = "unknown key" + did_you_mean(keys[-1], _keys_at(model, keys[:-1]))
    elif fault["type"] == "missing":
        cause = "is missing"
    elif fault["type"] in ("value_error", "assertion_error"):
        cause = str(fault["ctx"]["error"])
    else:
        cause = fault["msg"].removeprefix("Input ")
        if fault["type"] in ("model_type", "dict_type"):
            cause = "should hold `key: value` pairs"
        if fault["type"] == "too_short" and not given:
            cause = "is empty"
        if not isinstance(given, dict | list):
            cause += ", but is " + ("empty" if given is None else quoted(given))
    where = ".".join(key if key.isprintable() else quoted(key) for key in keys)
    return f"{where}: {cause}" if where else cause


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _keys_at(model: type[BaseModel], keys: list[str]) -> list[str]:
    """The keys that `model` allows under `keys`, among which a user's own names are skipped."""
    fields = [(field.alias or name, field) for name, field in model.model_fields.items()]
    for position, key in enumerate(keys):
        for name, field in fields:
            if name == key:
                inner = _models_in(field.annotation)
                return [each for part in inner for each in _keys_at(part, keys[position + 1 :])]
    return [name for name, _ in fields]
