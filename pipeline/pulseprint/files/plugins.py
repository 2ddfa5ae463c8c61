"""Finds a class or function by a reference such as `package.module:Name` or `file.py:Name`."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any


def load(reference: str) -> Any:
    """Import it. A file's own folder joins the path, so that it can import its neighbours."""
    location, _, name = reference.rpartition(":")
    if not location.endswith(".py"):
        return getattr(import_module(location), name)
    path = Path(location).resolve()
    sys.path.insert(0, str(path.parent))
    spec = spec_from_file_location(f"users_{path.stem}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)
