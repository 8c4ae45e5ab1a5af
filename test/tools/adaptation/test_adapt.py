"""`dronerl adapt`, and footage as people really keep it."""

import shutil

import cv2
import numpy as np
import pytest
from bags import RECORDED, another_stacks
from scenes import settings_for, stand

from dronerl_core.common.errors import InputError
from dronerl_core.policy.policy import Policy
from dronerl_sim.tasks.monocular.expert import CHOICES
from dronerl_tools.adaptation import footage
from dronerl_tools.cli import main


def adapt(source, out, *words):
    return main(["adapt", str(source), "--out", str(out), "--steps", "2", *words])


@pytest.mark.parametrize("method", ["restyle", "dan"])
def test_five_real_photographs_give_a_model_a_report_and_a_warning(test_data, tmp_path, capsys, method):
    out = tmp_path / "<b>trail.onnx"
    assert adapt(test_data / "forest_trail_rgb", out, "--method", method, "--set", "camera.view_across=70") == 0
    page = out.with_suffix(".html").read_text()
    for text in (capsys.readouterr().out, page, out.with_suffix(".md").read_text()):
        assert "5 images are too few to trust" in text
    assert "fc8" in page and "data:image/svg" in page and "<b>" not in page
    narrow = settings_for(model=str(out)).updated({"camera.view_across": 70.0})
    assert Policy(narrow).colour_size == (64, 36)
    with pytest.raises(InputError, match="view_across is 102"):
        Policy(settings_for(model=str(out)))


def test_a_pretrained_model_is_adapted_with_no_download_and_keeps_its_credit(pretrained_model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    for index, picture in enumerate(reddish(6)):
        cv2.imwrite(str(tmp_path / f"{index}.png"), picture)
    assert adapt(tmp_path, tmp_path / "new.onnx", "--model", str(pretrained_model)) == 0
    assert Policy(settings_for(model=str(tmp_path / "new.onnx"))).colour_size == (128, 48)
    assert "mobilenetv3" in (tmp_path / "new.md").read_text()


def reddish(count):
    return [np.full((90, 160, 3), (20, 60, 100 + index), np.uint8) for index in range(count)]  # blue, green, red


def test_a_folder_is_read_in_any_letter_case_and_depth_without_its_clutter(tmp_path):
    (tmp_path / "day 2").mkdir()
    for name, picture in zip(("a.PNG", "b.jpeg", "day 2/c.TIF"), reddish(3)):
        cv2.imwrite(str(tmp_path / name), picture)
    for name in ("._a.PNG", "notes.txt"):
        (tmp_path / name).write_text("not a picture")
    np.testing.assert_allclose(footage.read_footage(tmp_path).images[:, 0, 0], [[101, 60, 20]] * 3, atol=3)


def test_a_video_is_thinned_to_five_frames_a_second_and_a_long_one_evenly(tmp_path, monkeypatch):
    video = cv2.VideoWriter(str(tmp_path / "walk.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (160, 90))
    for picture in reddish(120):
        video.write(picture)
    video.release()
    np.testing.assert_allclose(
        footage.read_footage(tmp_path / "walk.avi").images[:, 9, 9, 0], range(100, 220, 6), atol=4
    )
    monkeypatch.setattr(footage, "MOST_IMAGES", 8)
    np.testing.assert_allclose(
        footage.read_footage(tmp_path / "walk.avi").images[:, 9, 9, 0], range(100, 220, 24), atol=4
    )


def test_a_bag_gives_its_colour_and_asks_when_it_has_two(tmp_path):
    bag = another_stacks(tmp_path / "two.bag", stand((9, 0, 0.3)), cameras=("front", "rear"))
    with pytest.raises(InputError, match="--colour among /front/colour/image, /rear/colour/image"):
        footage.read_footage(bag)
    assert footage.read_footage(bag, "/front/colour/image").images.shape == (16, 48, 128, 3)  # 3 s at 5 Hz


def test_a_piloted_flight_is_labelled_with_where_the_aircraft_went(tmp_path):
    bag = another_stacks(tmp_path / "left.bag", stand((9, 0, 0.3)), velocity=(1.0, 0.4, 0.0))
    lessons = footage.piloted_dataset([bag], {"colour": "", "odometry": ""})
    assert len(lessons.inputs) >= 8
    np.testing.assert_allclose(lessons.shares @ CHOICES, 1.5 * 0.4, atol=0.05)


@pytest.mark.parametrize(
    "source, words, cause",
    [
        ("nothing", (), "does not exist"),
        ("empty", (), "no bag and no picture"),
        ("text.mp4", (), "not a bag, a picture or a video"),
        ("broken", (), "a.png is damaged"),
        ("one.png", (), "at least 4"),
        ("bag", (), "no colour images"),
        ("one.png", ("--model", "navigator"), "only a monocular model"),
        ("one.png", ("--set", "airframe.radius=1"), "only camera parameters"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, capsys, source, words, cause):
    for name in ("empty", "broken"):
        (tmp_path / name).mkdir()
    for name in ("text.mp4", "broken/a.png"):
        (tmp_path / name).write_text("text")
    cv2.imwrite(str(tmp_path / "one.png"), reddish(1)[0])
    shutil.copytree(RECORDED, tmp_path / "bag")
    assert adapt(tmp_path / source, tmp_path / "new.onnx", *words) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.glob("new.*"))


def test_someone_s_page_is_never_replaced(tmp_path, capsys):
    (tmp_path / "new.html").write_text("mine")
    assert adapt(tmp_path, tmp_path / "new.onnx") == 2
    assert "new.html exists" in capsys.readouterr().err
