import re
from pathlib import Path

import pytest

from pulseprint.files.errors import InputError
from pulseprint.files.yaml_files import read_yaml
from pulseprint.identification.registry import METHODS
from pulseprint.workflow.methods import chosen_methods
from pulseprint.workflow.params import merged, read_params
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
        given = methods[name]["settings"]
        assert given.keys() == builtin.settings.model_fields.keys() - {"window", "seed"}
        assert builtin.settings(**given) == builtin.settings()


@pytest.mark.parametrize("preset", ["demo", "paper"])
def test_a_preset_has_a_folder_of_its_own(preset):
    params = Params(**read_params(read_yaml(f"workflow/presets/{preset}.yaml")))
    assert params.results == Path("results", preset)
    assert {method.builtin for method in chosen_methods(params, preset)} == set(METHODS)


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
        ("methods.again.class", "ambiguty", "did you mean 'ambiguity'"),
        ("methods.cnn.evaluation.shot", 1, "methods.cnn.evaluation: shot: unknown key"),
        ("emitter_studies.methods", ["fingerprnt"], "did you mean 'fingerprint'"),
        ("sweep.evaluation.shot", [1, 2], "swept to evaluation.shot=1: evaluation.shot: unknown"),
        ("sweep.sed", [1, 2], "sweep.sed: is no setting"),
        ("sweep.dataset.name", ["a", "b"], "sweep.dataset.name: is no setting"),
        ("sweep.seed", [1, 1], "sweep.seed: lists a value twice"),
        ("sweep.seed", 3, "sweep.seed: should be a valid list"),
        ("sweep.seed", list(range(1001)), "has 1,001 runs"),
    ],
)
def test_a_bad_setting_is_named(key, value, message):
    for part in reversed(key.split(".")):
        value = {part: value}
    with pytest.raises(InputError, match=re.escape(message)):
        Plan(read_params(value))


def test_a_stated_learning_rate_reaches_a_network_that_is_otherwise_as_published():
    settings = {"as_published": "true", "learning_rate": "1e-4"}
    plan = Plan(read_params({"methods": {"cnn": {"settings": settings}}}))
    job = plan.jobs.by_output[Path(plan.artifacts("train", method="cnn")[0])]
    assert [job.arguments["settings"][key] for key in ("learning_rate", "input")] == [1e-4, "iq"]


def test_text_that_a_file_quotes_stays_text(tmp_path):
    (tmp_path / "more.yaml").write_text("a: {quoted: '1', rate: 1e-2}")
    config = merged({"a": {"quoted": "1", "rate": "1e-2"}}, {"a": {"flag": "false"}})
    given = read_params(config, [tmp_path / "more.yaml"])["a"]
    assert repr(given) == repr({"quoted": "1", "rate": 0.01, "flag": False})


@pytest.mark.parametrize(
    ("left_out", "kept"),
    [("fusion", {"identification", "emitter_studies"}), ("methods", {"fusion", "fusion_studies"})],
)
def test_either_half_can_be_left_out(left_out, kept):
    plan = Plan(read_params({left_out: "null"}))
    assert plan.publications.keys() == kept
    assert not any("joined" in name for name in plan.artifacts("studies"))


def test_a_sweep_shares_what_it_can_and_the_plan_finds_each_artifact():
    sweep = {"evaluation.shots": [1, 6], "simulation.emitters.1.dds.phase_bits": [11, 12]}
    plan = Plan(read_params({"sweep": sweep, "grid": {"cases": ["f"], "snr_db": [10]}}))
    (model,) = plan.artifacts("train", method="cnn", case="f", snr_db=10)
    assert plan.artifacts("train", method="cnn", **{"evaluation.shots": 1})[0] == model
    assert sum("/cnn_" in name for name in plan.artifacts("train")) == 2
    assert sum("/cnn_" in name for name in plan.artifacts("evaluate")) == 4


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
