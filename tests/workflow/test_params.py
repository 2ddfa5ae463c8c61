import re
from pathlib import Path

import pytest

from pulseprint.files.errors import InputError
from pulseprint.files.yaml_files import read_yaml
from pulseprint.identification.registry import METHODS
from pulseprint.workflow.methods import chosen_methods
from pulseprint.workflow.params import load_params
from pulseprint.workflow.plan import Plan
from pulseprint.workflow.settings import Params

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


def test_params_yaml_lists_every_setting_at_its_default():
    written = read_yaml("params.yaml")
    simulation = {"emitters": written["simulation"].pop("emitters")}
    methods = written.pop("methods")
    defaults = Params(simulation=simulation, methods={}).model_dump(
        mode="json", exclude={"methods": True, "simulation": {"emitters"}}
    )
    assert written == defaults
    for name, builtin in METHODS.items():
        assert methods[name]["settings"] == builtin.settings().model_dump(
            exclude={"window", "seed"}
        )


@pytest.mark.parametrize("preset", ["demo", "paper"])
def test_a_preset_has_a_folder_of_its_own(preset):
    params = load_params(read_yaml(f"workflow/presets/{preset}.yaml"))
    assert params.results == Path("results", preset)
    assert [method.name for method in chosen_methods(params, preset)] == list(METHODS)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("simulation.pulses_per_subst", 5, "pulses_per_subst: unknown key; did you mean"),
        ("simulation.modes.test", [3, 9], "simulation.modes: train and test overlap in steps [3]"),
        ("simulation.modes.width_s", 1.5e-6, "modes.width_s and modes.width_step_s give"),
        ("simulation.modes.frequency_hz", 3e8, "modes.frequency_hz"),
        ("simulation.pulses_per_subset", 10**6, "pulses_per_subset gives shards of"),
        ("grid.cases", ["f+b"], "grid.cases.0"),
        ("grid.snr_db", [10, 10.0], "snr_db lists a value twice"),
        ("dataset.name", "../up", "dataset.name: names a folder"),
        ("dataset.manifest", "nowhere.csv", "nowhere.csv"),
        ("methods.cnn.settings.episods", 1, "methods.cnn.settings: episods: unknown key"),
        ("methods.relation", {}, "did you mean 'relation_net'"),
        ("methods.mine.class", "none.py:Mine", "methods.mine.class: none.py: No such file"),
        ("methods.mine.class", "examples/models/spectrum.py:Spectrun", "defines no Spectrun"),
        ("methods.ceiling.class", "a.py:A", "is the name of a built-in method"),
    ],
)
def test_a_bad_setting_is_named(key, value, message):
    for part in reversed(key.split(".")):
        value = {part: value}
    with pytest.raises(InputError, match=re.escape(message)):
        Plan(load_params(value))


def test_snakemake_stops_on_a_bad_setting_with_one_line(fresh):
    fresh.set({"fusion": {"rnus": 3}})
    output = fresh.run("snakemake --cores 8 all", fails=True)
    assert "error: params.yaml: fusion.rnus: unknown key; did you mean 'runs'?" in output
    assert "Traceback" not in output
    assert not (fresh.path / "results").exists()


def test_planning_imports_nothing_heavy(fresh):
    code = (
        "import sys; from pulseprint.workflow.plan import Plan; Plan.load({}); print(*sys.modules)"
    )
    modules = fresh.run(f"python -c '{code}'").split()
    assert not {"torch", "numba", "matplotlib", "pandas", "scipy"} & set(modules)
