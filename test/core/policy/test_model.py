import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from scenes import SLOW_NAVIGATOR

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.model import METADATA_KEY, Model, find_model

WIDTH = 6912
SPANS = {"airframe.radius": [0.2, 0.8], "camera.view_across": [60, 110], "flight.speed": [1, 2]}
GOOD = {"format_version": 1, "inputs": {"colour": WIDTH}, "rate_hz": [15, 15], "trained_for": SPANS}


def linear_model(folder, metadata=GOOD, outputs=(4,), dtype=np.float32):
    kind = TensorProto.FLOAT if dtype is np.float32 else TensorProto.DOUBLE
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["colour", f"w{n}"], [f"out{n}"]) for n in range(len(outputs))],
        "linear",
        [helper.make_tensor_value_info("colour", kind, ["batch", WIDTH])],
        [helper.make_tensor_value_info(f"out{n}", kind, None) for n in range(len(outputs))],
        [numpy_helper.from_array(np.ones((WIDTH, width), dtype), f"w{n}") for n, width in enumerate(outputs)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {METADATA_KEY: metadata if isinstance(metadata, str) else json.dumps(metadata)})
    onnx.save(model, folder / "linear.onnx")
    return folder / "linear.onnx"


def without(written, key):
    return {name: value for name, value in written.items() if name != key}


def test_a_model_made_elsewhere_runs(tmp_path):
    assert Model(linear_model(tmp_path)).run({"colour": np.ones((1, WIDTH), np.float32)}).tolist() == [[WIDTH] * 4]


@pytest.mark.parametrize(
    "metadata, cause",
    [
        ("{", "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        ([], "no format_version"),
        (without(GOOD, "rate_hz"), "lacks rate_hz"),
        ({**GOOD, "colour": 1}, "'colour', which this release does not know"),
        ({**GOOD, "rate_hz": 15}, "rate_hz is 15"),
        ({**GOOD, "inputs": None}, "its metadata says None"),
        ({**GOOD, "lessons": {"scenery": "summer"}}, "lacks parameters"),
        ({**GOOD, "trained_for": []}, "names with values"),
        *(({**GOOD, "trained_for": without(SPANS, name)}, f"trained_for lacks {name}") for name in SPANS),
        *(({**GOOD, "trained_for": {**SPANS, name: [0, 1]}}, name) for name in ("airframe.mass", "flight.model")),
        *(
            ({**GOOD, "trained_for": {**SPANS, "flight.speed": span}}, "flight.speed")
            for span in ([2], [2, 1], [0, 0], ["1", "2"], [1, float("nan")], [1, 10**400], None)
        ),
    ],
)
def test_malformed_metadata_is_named(tmp_path, metadata, cause):
    with pytest.raises(InputError, match=f"linear.onnx.*{cause}"):
        Model(linear_model(tmp_path, metadata))


@pytest.mark.parametrize(
    "shape, cause",
    [({"outputs": (8,)}, r"\[1, 8\]"), ({"outputs": (4, 4)}, "one output"), ({"dtype": np.float64}, "float32")],
)
def test_a_model_that_gives_no_command_is_refused(tmp_path, shape, cause):
    with pytest.raises(InputError, match=cause):
        Model(linear_model(tmp_path, **shape))


@pytest.mark.parametrize("name", ["~nobody-at-all/m.onnx", "m" * 5000, "."])
def test_a_name_that_is_no_file_is_refused(name):
    with pytest.raises(InputError, match="neither a file"):
        find_model(name)


def test_the_aircraft_s_true_response_can_be_declared_but_not_any_size_or_speed():
    metadata = Model(SLOW_NAVIGATOR).metadata
    sluggish = {"airframe.delay": 1.0, "airframe.lag": 2.0, "airframe.acceleration": 0.5, "airframe.yaw_rate": 0.1}
    assert metadata.mismatches(Settings.from_values(sluggish)) == []
    refused = metadata.mismatches(Settings.from_values({"airframe.radius": 2.0, "flight.speed": 10.0}))
    assert [cause.split()[0] for cause in refused] == ["airframe.radius", "flight.speed"]
