"""Digests of settings, of users' files, and of all the code that a job can reach."""

import ast
import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pulseprint.files.atomic import write_text
from pulseprint.files.errors import InputError
from pulseprint.files.signatures import signature
from pulseprint.workflow.receipts import checksum

PACKAGE = Path(__file__).parents[1]
MEMORY = Path(".snakemake", "pulseprint-digests.json")
SETTLED_NS = 2 * 10**9  # a younger file could change again within its time stamp's resolution
_MODULE_NAME = re.compile(rf"{PACKAGE.name}(\.\w+)+")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def syntax_tree(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), str(path))
    except (SyntaxError, ValueError) as error:
        raise InputError(path, f"is not valid Python: {error}") from None


def _syntax(path: Path) -> dict[str, Any]:
    """A digest that ignores comments, docstrings and layout, and the modules that the file names.

    A string that is one of the package's modules counts as an import, which covers registries.
    """
    tree = syntax_tree(path)
    modules: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            modules.update(base + alias.name for alias in node.names)
        elif isinstance(node, ast.Constant) and _MODULE_NAME.fullmatch(str(node.value)):
            modules.add(str(node.value))
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return {"digest": digest(ast.unparse(tree)), "modules": sorted(modules)}


@cache
def _module_files(folder: Path, module: str) -> tuple[Path, ...]:
    """The files below `folder` that importing `module` runs."""
    parts = module.split(".")
    stems = [folder.joinpath(*parts[: depth + 1]) for depth in range(len(parts))]
    files = (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")))
    return tuple(filter(Path.is_file, files))


class Digests:
    """Remembers each file's digest by its signature, so that nothing unchanged is read twice."""

    def __init__(self) -> None:
        self.signatures: dict[Path, list[int]] = {}
        self._seen: dict[str, Any] = {}
        self._code: dict[str, dict[Path, str]] = {}
        self._remembered: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self._remembered = json.loads(MEMORY.read_bytes())

    def _read(self, path: Path, reader: Callable[[Path], Any]) -> Any:
        key = f"{reader.__name__} {path}"
        if key not in self._seen:
            now = self.signatures.setdefault(path, signature(path))
            before, value = self._remembered.get(key, (None, None))
            try:
                self._seen[key] = [now, value if before == now else reader(path)]
            except OSError as error:
                raise InputError(path, f"cannot be read: {error.strerror}") from None
        return self._seen[key][1]

    def files(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Users' files, by content."""
        return {path: self._read(path, checksum) for path in paths}

    def code(self, reference: str) -> dict[Path, str]:
        """A module or a user's file, all that it imports from the package or from beside it, and
        the templates of those modules. `reference` may end in `:Name`."""
        if reference not in self._code:
            location = reference.rpartition(":")[0] or reference
            own = [Path(location)] if location.endswith(".py") else []
            folders = [path.parent for path in own]
            found: dict[Path, str] = {}
            waiting = own or list(_module_files(PACKAGE.parent, location))
            while waiting:
                if (path := waiting.pop()) not in found:
                    syntax = self._read(path, _syntax)
                    found[path] = syntax["digest"]
                    waiting += _imported(path, syntax["modules"], folders)
            for folder in {path.parent for path in found if path.is_relative_to(PACKAGE)}:
                found |= self.files(filter(Path.is_file, folder.glob("templates/*")))
            self._code[reference] = found
        return self._code[reference]

    def remember(self) -> None:
        settled_before = time.time_ns() - SETTLED_NS
        settled = {k: v for k, v in self._seen.items() if v[0][-1] < settled_before}
        if not all(self._remembered.get(key) == value for key, value in settled.items()):
            with suppress(InputError):  # it only saves time
                write_text(MEMORY, json.dumps(self._remembered | settled))


def _imported(path: Path, modules: list[str], folders: list[Path]) -> Iterator[Path]:
    for module in modules:
        name = module.lstrip(".")
        if level := len(module) - len(name):
            yield from _module_files(path.parent.joinpath(*[".."] * (level - 1)).resolve(), name)
        elif name.partition(".")[0] == PACKAGE.name:
            yield from _module_files(PACKAGE.parent, name)
        elif not path.is_relative_to(PACKAGE):
            for folder in (*folders, Path()):
                yield from _module_files(folder, name)
