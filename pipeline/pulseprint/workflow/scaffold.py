"""Copies the workflow's own files into a new folder."""

import shutil
import subprocess
from pathlib import Path

from pulseprint.files.errors import InputError

FILES = ["Snakefile", "params.yaml", "dvc.yaml", "workflow", "profiles", "examples"]
FILES += [".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"]


def _template() -> Path:
    """A wheel carries the files inside the package. A checkout has them at its root."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def _git(folder: Path, *arguments: str) -> bool:
    if not shutil.which("git"):
        return False
    return not subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode


def create_workflow(folder: Path) -> None:
    """Nothing that is already in `folder` is overwritten. It becomes a Git repository if it can."""
    if taken := [name for name in FILES if (folder / name).exists()]:
        raise InputError(folder, f"already holds {taken[0]}; choose a new folder")
    try:
        (folder / ".dvc").mkdir(parents=True, exist_ok=True)
        for name in FILES:
            source = _template() / name
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / name)
        tracked = _git(folder, "rev-parse") and not _git(folder, "check-ignore", "dvc.yaml")
        if not tracked and not _git(folder, "init"):
            (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    except OSError as error:
        raise InputError(folder, f"cannot be written: {error.strerror or error}") from error
