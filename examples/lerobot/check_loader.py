"""Load the example's dataset with LeRobot's own loader, and compare every frame with what was recorded.

It needs Python 3.12 and torch, so CI does not run it.

pip install './python[numpy]' mcap 'lerobot[dataset]'
python examples/lerobot/check_loader.py
"""

import importlib
import tempfile
from pathlib import Path

import make_dataset as example
import numpy as np

# The camera starts at 150 ms, so the first frame that has every topic is at 200 ms.
MILLIS = range(200, 2000, 100)


def check(root: Path) -> None:
    loader = importlib.import_module("lerobot.datasets.lerobot_dataset").LeRobotDataset
    dataset = loader("example/arm", root=root, delta_timestamps={"action": [0, 0.1]})
    expected = [(run, millis) for run in range(len(example.TASKS)) for millis in MILLIS]
    assert (len(dataset), dataset.num_episodes) == (len(expected), len(example.TASKS))
    for index, (run, millis) in enumerate(expected):
        frame = dataset[index]
        assert (frame["task"], frame["episode_index"]) == (example.TASKS[run], run)
        np.testing.assert_allclose(frame["observation.state"], example.angles(run, millis), atol=1e-6)
        actions = [example.angles(run, at + 100) for at in (millis, min(millis + 100, MILLIS[-1]))]
        np.testing.assert_allclose(frame["action"], actions, atol=1e-6)
        image = frame["observation.images.top"].numpy()
        assert image.shape == (3, 48, 64)
        np.testing.assert_allclose(image.mean(axis=(1, 2)) * 255, example.colour(run, millis), atol=3)
    mean = np.mean([example.angles(*at) for at in expected], axis=0)
    np.testing.assert_allclose(dataset.meta.stats["observation.state"]["mean"], mean, atol=1e-6)
    assert len(loader("example/arm", root=root, episodes=[1])) == len(MILLIS)
    print(f"LeRobot read {len(dataset)} frames, with the right states, actions, images and tasks")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        example.main(Path(folder))
        check(Path(folder) / "dataset")
