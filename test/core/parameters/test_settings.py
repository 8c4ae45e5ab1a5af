import pytest

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.reference import typed
from dronerl_core.parameters.settings import Settings, read_parameter_file, read_parameter_files


def test_the_defaults_are_an_m300_at_walking_pace():
    settings = Settings()
    assert (settings.airframe.radius, settings.flight.speed, settings.fence.radius, settings.flight.guard) == (
        0.72,
        1,
        50,
        True,
    )


def test_a_preset_gives_way_to_a_value():
    airframe = Settings.from_values({"airframe.name": "Small", "airframe.lag": 0.4}).airframe
    assert (airframe.radius, airframe.lag) == (0.3, 0.4)


@pytest.mark.parametrize(
    "values, message",
    [
        ({"flight.sped": 1}, "did you mean flight.speed"),
        ({"flight.speed": 40}, "flight.speed must be between 0.1 and 12 m/s"),
        ({"flight.speed": "1,5"}, "decimal point"),
        ({"flight.speed": float("nan")}, "flight.speed must be a number"),
        ({"flight.guard": 0}, "true or false"),
        ({"airframe.name": "m600"}, "one of m300, small"),
    ],
)
def test_a_bad_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        Settings.from_values(values)


@pytest.mark.parametrize(
    "text",
    [
        "flight:\n  speed: 2\n",
        "\ufeffFlight:\r\n\r\n  Speed: 2.0\r\n",
        "flight.speed: 2",
        "/**:\n  ros__parameters:\n    flight: {speed: 2}\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "p.yaml").write_bytes(text.encode())
    assert Settings.from_values(read_parameter_file(tmp_path / "p.yaml")) == Settings.from_values({"flight.speed": 2.0})


@pytest.mark.parametrize("text", ["fence: {radius: 9}\nfence: {floor: 2}", "fence: {radius: 9}\nfence.radius: 90"])
def test_a_limit_given_twice_is_not_silently_dropped(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match="twice"):
        read_parameter_file(tmp_path / "p.yaml")


def test_an_empty_file_is_not_taken_for_the_defaults(tmp_path):
    (tmp_path / "p.yaml").touch()
    with pytest.raises(InputError, match="holds no parameters"):
        read_parameter_file(tmp_path / "p.yaml")


def from_text(tmp_path, text):
    (tmp_path / "p.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return Settings.from_values(read_parameter_file(tmp_path / "p.yaml"))


@pytest.mark.parametrize(
    "name, text, value",
    [
        ("fence.radius", "025", 25),
        ("fence.radius", "089", 89),
        ("fence.radius", "1e3", 1000),
        ("fence.radius", "'80'", 80),
        ("fence.keep_out", "[010, -010, 4e0]", (10, -10, 4)),
        ("flight.guard", "No", False),
        *(("recording.directory", text, text) for text in ("2027-13-45", "2027-01-04", "no", "007", "1.10", "12:30")),
    ],
)
def test_a_value_means_what_was_typed_in_a_file_and_on_a_command_line(tmp_path, name, text, value):
    assert from_text(tmp_path, f"{name}: {text}").values()[name] == value
    assert Settings.from_values({name: typed(name, text, Settings().values()[name])}).values()[name] == value


ALIAS_BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
MALFORMED = {
    "fence.radius: 1:30": "radius must be a number",
    "fence.radius: 0x10": "radius must be a number",
    "fence.radius: yes": "radius must be a number",
    "fence.radius: .inf": "radius must be a number",
    "fence.radius: !!python/name:os.getcwd ''": "radius must be a number",
    "fence.radius:": "gives fence.radius no value",
    "fence.radius: 1" + "0" * 5000: "radius must be between 3 and 5000 m",
    "fence.keep_out: [1e999, 0, 1]": "keep_out must be between",
    "fence.keep_out: [[1, 2, 3]]": "keep_out must be a number",
    'recording.directory: "C:\\temp"': "control character",
    'recording.directory: "\\UFFFFFFFF"': "not valid YAML",
    "fence: &a\n  x: *a": "refers to itself",
    "fence: " + "[" * 100_000: "nested more than",
    "- " * 50_000: "nested more than",
    ALIAS_BOMB: "more than 20,000 values",
    "[a, b]: 1": "a name must be plain text",
    "fence:\n\tradius: 9": "line 2",
    "fence.radius: 9\n---\nfence.radius: 90": "another document",
    "# Forêt\nfence.radius: 9".encode("cp1252"): "save it as UTF-8",
    "#" * 200_001: "larger than the limit",
}


@pytest.mark.parametrize("text", MALFORMED, ids=range(len(MALFORMED)))
def test_a_malformed_file_is_refused_by_its_cause(tmp_path, text):
    with pytest.raises(InputError, match=MALFORMED[text]):
        from_text(tmp_path, text)


def test_aliases_merges_and_an_emptied_section_are_read(tmp_path):
    fence = from_text(
        tmp_path, "flight:\n  # speed: 2\nfence:\n  <<: {radius: 9, floor: &h 7}\n  radius: 20\n  ceiling: *h"
    ).fence
    assert (fence.radius, fence.floor, fence.ceiling) == (20, 7, 7)


def test_files_are_listed_with_commas_and_shipped_ones_by_name(tmp_path):
    (tmp_path / "mine.yaml").write_text("camera.max_range: 7")
    shipped = read_parameter_files("realsense.yaml")
    assert shipped and shipped == read_parameter_files("realsense")
    assert read_parameter_files(f"realsense.yaml,{tmp_path}/mine.yaml") == {**shipped, "camera.max_range": 7}
