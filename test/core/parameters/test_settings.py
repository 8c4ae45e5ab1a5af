import pytest

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings, read_parameter_file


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
        ({"flight.speed": 40}, "flight.speed must be between 0.1 and 10 m/s"),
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
