import pytest

from pulseprint.files.errors import InputError
from pulseprint.files.settings import Settings
from pulseprint.files.yaml_files import read_yaml, validated, write_yaml

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


class Sensor(Settings):
    position: tuple[float, float] = (0, 0)
    moving: bool = False


class Scene(Settings):
    sensors: dict[str, Sensor]


@pytest.fixture
def parsed(tmp_path):
    def read(text):
        (tmp_path / "file.yaml").write_text(text, encoding="utf-8")
        return read_yaml(tmp_path / "file.yaml")

    return read


def test_names_stay_names_and_numbers_are_numbers(parsed, tmp_path):
    data = parsed("\ufeffno: 1e-2\n007: [007, no, 12:30, 2024-01-02, true, -3, ~]\n1.10: '1e3'")
    values = ["007", "no", "12:30", "2024-01-02", True, -3, None]
    assert data == {"no": 0.01, "007": values, "1.10": "1e3"}
    write_yaml(data, tmp_path / "again.yaml")
    assert read_yaml(tmp_path / "again.yaml") == data


def test_anchors_and_merges(parsed):
    assert parsed("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' appears twice"),
        ("a:\n\tb: 1", "line 2: .*not tabs"),
        ("a: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
        ("a: !!int x", "not valid YAML"),
        ("a: &a [*a]", "no finished anchor"),
        ("[1]: 2", "plain name"),
        ("- " * 100_000, "nested deeper"),
        (LAUGHS, "more values than"),
    ],
    ids=lambda value: value[:16],
)
def test_faults_are_named(parsed, text, message):
    with pytest.raises(InputError, match=f"file.yaml: .*{message}"):
        parsed(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "sensors: is missing"),
        ("sensors: {a: {postion: [1, 2]}}", "a.postion: unknown key; did you mean 'position'"),
        ("sensors: {a: {position: [1, x]}}", "a.position.1: should be a valid number.*'x'"),
        ("[1]", "should hold `key: value` pairs"),
    ],
)
def test_validation_names_the_key(parsed, text, message):
    with pytest.raises(InputError, match=f"scene.yaml: .*{message}"):
        validated(Scene, parsed(text), "scene.yaml")


def test_yes_is_true_where_a_truth_value_is_wanted(parsed):
    assert validated(Sensor, parsed("moving: yes"), "").moving is True
