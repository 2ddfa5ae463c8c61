import multiprocessing
import os
import time
from pathlib import Path

import pytest
from PIL import Image

from pulseprint.files import outputs
from pulseprint.files.atomic import locked, replacing, write_text
from pulseprint.files.columns import write_columns
from pulseprint.files.errors import InputError
from pulseprint.files.outputs import check_outputs
from pulseprint.reporting.style import png_figure

FIRST_PULSE_COLUMNS = (
    "path,toa_s,width_s,frequency_hz,bandwidth_hz,amplitude_db,snr_db,modulation,clipped,partial,"
    "overlapped,channel,start,stop,label,train"
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def allowed(name, kind):
    try:
        check_outputs([(Path(name), kind)])
    except InputError:
        return False
    return True


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("more", ["", ",kind,time"])
def test_a_table_of_any_release_is_known(name, more):
    write_columns({column: [1] for column in (FIRST_PULSE_COLUMNS + more).split(",")}, name)
    assert allowed(name, outputs.PULSES)
    assert not allowed(name, outputs.EMITTERS) and not allowed(name, outputs.NAMED_PULSES)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("added", ["checked", "Notes", "emitter", ""])
def test_a_table_to_which_the_user_added_a_column_is_kept(name, added):
    write_columns({column: [1] for column in [*FIRST_PULSE_COLUMNS.split(","), added]}, name)
    assert not allowed(name, outputs.PULSES)


@pytest.mark.parametrize(
    ("in_class", "at_top", "replaced"),
    [("", "", True), (", platforms: {Aurora: [nav-1]}", "", False), ("", "emitters: {}", False)],
)
def test_a_learned_library_to_which_the_user_added_is_kept(in_class, at_top, replaced):
    classes = f"classes: {{tug: {{prior: 1, speed: {{}}{in_class}}}}}"
    Path("a.yaml").write_text(f"{classes}\nlearned: {{features: {{speed: {{}}}}}}\n{at_top}")
    assert allowed("a.yaml", outputs.LEARNED_CLASSES) == replaced


@pytest.mark.parametrize("content", [b"path,emitter\na.cu8,r1\n", b"\x89HDF\xff\0", b"classes: {}"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.sigmf-meta"])
def test_no_kind_claims_a_strangers_file(name, content):
    Path(name).write_bytes(content)
    kinds = [kind for kind in vars(outputs).values() if isinstance(kind, outputs.Kind)]
    assert not any(allowed(name, kind) for kind in [*kinds, *outputs.FUSED.values()])


def test_a_figure_replaces_only_a_figure():
    with png_figure(Path("ours.png"), size=(1, 1)):
        Image.new("RGB", (9, 9), "white").save("photo.png")
    assert allowed("ours.png", outputs.PLOT) and not allowed("photo.png", outputs.PLOT)


def test_what_is_no_plain_file_is_refused():
    os.mkfifo("pipe")
    Path("kept.csv").touch(0o444)
    Path("empty.csv").touch()
    assert not any(allowed(name, outputs.PULSES) for name in ("pipe", ".", "kept.csv"))
    assert allowed("empty.csv", outputs.PULSES)


def test_an_input_is_never_the_output():
    Path("a.csv").touch()
    os.link("a.csv", "b.csv")
    with pytest.raises(InputError, match="also an input"):
        check_outputs([(Path("b.csv"), outputs.PULSES)], ["a.csv"])
    with pytest.raises(InputError, match="two outputs"):
        check_outputs([(Path(name), outputs.PULSES) for name in ("c.csv", "x/../c.csv")])


def test_a_file_keeps_its_mode_and_its_link():
    real, link = Path("real"), Path("link")
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert link.is_symlink() and real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600
    real.chmod(0o444)  # as in DVC's cache
    write_text(link, "newer")
    assert (real.read_text(), link.read_text()) == ("new", "newer")


def count_up(name):
    for _ in range(10):
        with locked(Path(name)):
            count = int(Path(name).read_text())
            time.sleep(0.003)
            write_text(Path(name), str(count + 1))


def test_updates_at_once_all_count():
    Path("count").write_text("0")
    Path("link").symlink_to("count")
    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=count_up, args=[name]) for name in ("count", "link", "count")]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert Path("count").read_text() == "30"
    assert sorted(path.name for path in Path().iterdir()) == ["count", "link"]


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_folder_never_mixes_two_runs(monkeypatch, renames):
    for name in ("a", "b", "stale", "users"):
        Path(name).write_text("old")
    rename, left = Path.rename, iter(range(renames))
    monkeypatch.setattr(Path, "rename", lambda *paths: (next(left), rename(*paths)))
    try:
        with replacing(Path(), ["a", "b", "stale"]) as folder:
            for name in "ab":
                (folder / name).write_text("new")
            assert Path("a").read_text() == "old"
    except RuntimeError:  # the renames ran out
        assert renames < 2
    found = {path.name: path.read_text() for path in Path().iterdir()}
    assert found == dict.fromkeys("ab"[:renames], "new") | {"users": "old"}


def test_every_column_that_fuse_writes_is_known_as_ours():
    from pulseprint.cli.fuse import command

    rows = [f"2026-03-01T12:00:{at:02},235012345,50.7,{1 + at / 1e4}" for at in range(0, 60, 3)]
    Path("ais.csv").write_text("\n".join(["time,mmsi,lat,lon", *rows]))
    Path("scenario.yaml").write_text("sensors: {ais: {reports: ais.csv}}")
    command(Path("scenario.yaml"), Path("out"))
    for name, kind in outputs.FUSED.items():
        assert kind.wrote(Path("out", name)), name
