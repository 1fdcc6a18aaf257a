import io
import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool
from PIL import Image


@pytest.fixture(scope="module")
def example(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    runpy.run_path(str(repository / "examples/lerobot/make_dataset.py"))["main"](folder)
    return folder


def test_info(drive):
    imu = unspool.info(drive)["topics"][0]
    assert (imu["name"], imu["rows"], imu["largest_gap_ns"]) == ("/imu", 500, 10**7)


def test_images(example):
    frames = list(unspool.images(example / "recordings/run-1.mcap", "/top/image", every="500ms"))
    assert [time - 1_700_000_060 * 10**9 for time, _ in frames] == [5 * 10**8, 10**9, 15 * 10**8]
    pixels = frames[1][1]
    assert (pixels.shape, pixels.dtype, pixels.flags.writeable) == ((48, 64, 3), np.uint8, True)
    np.testing.assert_allclose(pixels[0, 0], [100, 100, 30], atol=3)


def test_the_example(example):
    root = example / "dataset"
    rows = pq.read_table(root / "data").to_pylist()
    expected = [(run, tenth) for run in range(3) for tenth in range(2, 20)]
    for index, (row, (run, tenth)) in enumerate(zip(rows, expected, strict=True)):
        assert (row["index"], row["episode_index"], row["frame_index"]) == (index, run, tenth - 2)
        assert row["observation.state"] == pytest.approx([run + tenth / 10, -tenth / 20])
        picture = Image.open(io.BytesIO(row["observation.images.top"]["bytes"]))
        assert picture.getpixel((0, 0)) == pytest.approx((100 * run, 10 * tenth, 30), abs=3)
    assert list(pd.read_parquet(root / "meta/tasks.parquet").index) == ["Pick up the cube", "Put down the cube"]
    info = json.loads((root / "meta/info.json").read_text())
    assert (info["total_frames"], info["features"]["action"]["names"]) == (54, ["shoulder", "elbow"])
    stats = json.loads((root / "meta/stats.json").read_text())
    assert np.ravel(stats["observation.images.top"]["mean"]) * 255 == pytest.approx([100, 105, 30], abs=2)


def test_a_vector_of_several_topics(drive, tmp_path):
    state = [("/imu", "angular_velocity"), ("/odom", "pose.pose.position.x as x")]
    [episode] = unspool.lerobot.export(drive, tmp_path, fps=30, features={"s": state}, task="Drive", match="linear")
    odom = unspool.read(drive, "/odom", select="pose.pose.position.x as x").read_all()
    since = odom["_index"].to_numpy() - episode.start
    values = np.array(pq.read_table(tmp_path / "data")["s"].to_pylist())
    assert values.shape == (148, 4)
    np.testing.assert_allclose(values[:, 3], np.interp(np.arange(148) * 33_333_333, since, odom["x"]), atol=1e-5)


@pytest.mark.parametrize(
    ("feature", "keywords", "message"),
    [
        (("/joint_states", "position['wrist']"), {}, "is missing"),
        (("/joint_states", "name"), {}, "select only numbers"),
        (("/joint_states", "sqrt(position[1])"), {}, "not finite"),
        (("/joint_states", "position"), {"tolerance": "1ms", "fps": 30}, "is missing"),
        ("/top/image", {"fps": 0.5}, "whole number"),
    ],
)
def test_a_failure_leaves_nothing(example, tmp_path, feature, keywords, message):
    keywords = {"fps": 10, "features": {"x": feature}, "task": "Wave", **keywords}
    with pytest.raises(unspool.UnspoolError, match=message):
        unspool.lerobot.export(example / "recordings", tmp_path / "out", **keywords)
    assert not list(tmp_path.iterdir())


def test_a_damaged_image_does_not_shift_the_later_ones(tmp_path):
    data = [bytes([n]) * (1 if n == 3 else 4) for n in range(8)]
    same = {name: [value] * 8 for name, value in {"height": 2, "width": 2, "encoding": "mono8"}.items()}
    pq.write_table(pa.table({"time_ns": np.arange(8) * 10**8, "data": data, **same}), path := tmp_path / "t.parquet")
    features = {"state": ("t", "time_ns"), "camera": "t"}
    with pytest.raises(unspool.UnspoolError, match="at 300000000, t has a damaged"), pytest.warns(match="too few"):
        unspool.lerobot.export(path, tmp_path / "out", fps=10, features=features, task="Wave", on_damage="skip")


def test_a_recording_without_a_topic(example, drive, tmp_path):
    sources = [example / "recordings/run-0.mcap", shutil.copy(drive, tmp_path)]
    features = {"a": ("/joint_states", "position"), "b": ("/imu", "angular_velocity")}
    with pytest.raises(unspool.UnspoolError, match=r"run-0\.mcap has no rows of /imu"):
        unspool.lerobot.export(sources, tmp_path / "out", fps=10, features=features, task="Wave")


def test_a_dataset_is_not_replaced(example):
    with pytest.raises(unspool.UnspoolError, match="already exists"):
        unspool.lerobot.export(example, example / "dataset", fps=10, features={"x": "/top/image"}, task="Wave")
