"""Record three runs of a simulated arm, and turn them into a LeRobot dataset.

pip install './python[numpy]' mcap pillow
python examples/lerobot/make_dataset.py FOLDER
"""

import base64
import io
import json
import sys
from pathlib import Path
from typing import Any

import unspool
from mcap.writer import Writer
from PIL import Image

TASKS = ["Pick up the cube", "Put down the cube", "Pick up the cube"]
START = 1_700_000_000 * 10**9
JOINTS = {
    "name": {"type": "array", "items": {"type": "string"}},
    "position": {"type": "array", "items": {"type": "number"}},
}
PICTURE = {"format": {"type": "string"}, "data": {"type": "string", "contentEncoding": "base64"}}


def export(folder: Path) -> None:
    joints = ["position['shoulder'] as shoulder", "position['elbow'] as elbow"]
    episodes = unspool.lerobot.export(
        folder / "recordings",
        folder / "dataset",
        fps=10,
        features={
            "observation.state": ("/joint_states", joints),
            "action": ("/joint_commands", joints),
            "observation.images.top": "/top/image",
        },
        task=lambda recording: TASKS[int(Path(recording).stem.removeprefix("run-"))],
    )
    for episode in episodes:
        print(f"{Path(episode.recording).name}: {episode.frames} frames of {episode.task!r}")


def angles(run: int, millis: int) -> list[float]:
    return [run + millis / 1000, -millis / 2000]


def colour(run: int, millis: int) -> tuple[int, int, int]:
    return 100 * run, millis // 10, 30


def record(path: Path, run: int) -> None:
    """Write two seconds: joints at 100 Hz, commands at 50 Hz, and a camera at 20 Hz that starts late."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()

        def channel(topic: str, name: str, properties: dict[str, Any]) -> int:
            schema = json.dumps({"type": "object", "properties": properties}).encode()
            return writer.register_channel(topic, "json", writer.register_schema(name, "jsonschema", schema))

        def publish(channel: int, millis: int, **message: Any) -> None:
            time = START + run * 60 * 10**9 + millis * 10**6
            writer.add_message(channel, time, json.dumps(message).encode(), time)

        states, commands = channel("/joint_states", "Joints", JOINTS), channel("/joint_commands", "Joints", JOINTS)
        camera = channel("/top/image", "Picture", PICTURE)
        for millis in range(0, 2000, 10):
            publish(states, millis, name=["shoulder", "elbow"], position=angles(run, millis))
            if millis % 20 == 0:
                publish(commands, millis, name=["shoulder", "elbow"], position=angles(run, millis + 100))
            if millis % 50 == 0 and millis >= 150:
                jpeg = io.BytesIO()
                Image.new("RGB", (64, 48), colour(run, millis)).save(jpeg, "JPEG", quality=95)
                publish(camera, millis, format="jpeg", data=base64.b64encode(jpeg.getvalue()).decode())
        writer.finish()  # type: ignore[no-untyped-call]


def main(folder: Path) -> None:
    (folder / "recordings").mkdir(parents=True, exist_ok=True)
    for run in range(len(TASKS)):
        record(folder / "recordings" / f"run-{run}.mcap", run)
    export(folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
