"""The register: which emitters each claimed identity carries. People read and edit its file."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from pulseprint.files.atomic import locked, write_text
from pulseprint.files.reading import read_text
from pulseprint.files.settings import Settings
from pulseprint.files.yaml_files import MOST_BYTES, read_yaml, validated

VERSION = 1
YEAR_1973_S = 1e8  # later times count from 1970, and are written as dates
NEW = f"# Which emitters each ship carries. `fuse` adds to it, as you may.\nversion: {VERSION}\n"


def _seconds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    moment = datetime.fromisoformat(given)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


Time = Annotated[float, BeforeValidator(_seconds), Field(ge=-1e11, le=1e11)]


class Link(Settings):
    """That a ship carries an emitter, and between which times that was seen."""

    probability: float = Field(default=1.0, ge=0, le=1)
    first: Time | None = None
    last: Time | None = None

    def joined(self, other: "Link") -> "Link":
        """Both as one. The surer counts, so that evidence which is seen again adds nothing."""
        times = [t for t in (self.first, self.last, other.first, other.last) if t is not None]
        return Link(
            probability=max(self.probability, other.probability),
            first=min(times, default=None),
            last=max(times, default=None),
        )


def _expand(given: Any) -> Any:
    """A list of emitters, or one, is short for links that are certain."""
    if isinstance(given, dict):
        return {emitter: {} if link is None else link for emitter, link in given.items()}
    emitters = given if isinstance(given, list) else [] if given is None else [given]
    if not all(isinstance(emitter, str | int) for emitter in emitters):
        raise ValueError("needs the names of emitters")
    return {str(emitter): {} for emitter in emitters}


Ships = dict[str, dict[str, Link]]


class Register(Settings):
    """The content of the file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: int = VERSION
    ships: dict[str, Annotated[dict[str, Link], BeforeValidator(_expand)]] = Field(
        default_factory=dict
    )

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if str(given.get("version") or VERSION) != str(VERSION):
            raise ValueError(f"is not a version {VERSION} register, which this pulseprint reads")
        return {
            key: value
            for key, value in given.items()
            if value is not None or key not in cls.model_fields
        }


def load_register(path: Path) -> Ships:
    """Each ship's links; none if the file is not there yet."""
    return validated(Register, read_yaml(path), path).ships if path.exists() else {}


def revised(
    ships: Ships, links: Iterable[tuple[str, str, Link]], renamed: Mapping[str, str]
) -> Ships:
    """With `links`, each of a ship and an emitter, and with emitters under their new names."""
    result: Ships = {ship: {} for ship in ships}
    stored = [(ship, *link) for ship, own in ships.items() for link in own.items()]
    for ship, emitter, link in [*stored, *links]:
        own, name = result.setdefault(ship, {}), renamed.get(emitter, emitter)
        own[name] = own[name].joined(link) if name in own else link
    return result


def update_register(
    path: Path, links: Iterable[tuple[str, str, Link]], renamed: Mapping[str, str]
) -> None:
    """Revise the file as it now stands, keeping its comments and what others have added."""
    with locked(path):
        before = load_register(path)
        after = revised(before, links, renamed)
        if after == before and path.exists():
            return
        editor = _editor()
        text = read_text(path, MOST_BYTES) if path.exists() else ""
        document = editor.load(text) or editor.load(f"{text}\n{NEW}".lstrip())
        if not document.get("ships"):
            document["ships"] = {}
        for ship, own in after.items():
            if own != before.get(ship):
                _rewrite(document["ships"], ship, before.get(ship, {}), own)
        editor.dump(document, revision := StringIO())
        write_text(path, revision.getvalue())


def _rewrite(ships: Any, ship: str, before: dict[str, Link], after: dict[str, Link]) -> None:
    from ruamel.yaml.comments import CommentedMap

    if not isinstance(ships.get(ship), dict):
        ships[ship], before = {}, {}
    for emitter in before.keys() - after.keys():
        del ships[ship][emitter]
    for emitter, link in after.items():
        if link != before.get(emitter):
            entry = ships[ship][emitter] = ships[ship].get(emitter) or CommentedMap()
            entry.fa.set_flow_style()
            entry["probability"] = link.probability
            for key, time in (("first", link.first), ("last", link.last)):
                if time is not None:
                    moment = datetime.fromtimestamp(max(time, 0), UTC)
                    entry[key] = f"{moment:%Y-%m-%dT%H:%M:%SZ}" if time > YEAR_1973_S else time


def _editor() -> Any:
    """A YAML reader and writer that keeps comments, and takes keys as text as `read_yaml` does."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import RoundTripConstructor

    class TextKeys(RoundTripConstructor):
        def construct_mapping(self, node: Any, *more: Any, **options: Any) -> Any:
            for key, _ in node.value:
                if key.value != "<<":
                    key.tag = "tag:yaml.org,2002:str"
            return super().construct_mapping(node, *more, **options)

    editor = YAML()
    editor.Constructor, editor.width = TextKeys, 200
    return editor
