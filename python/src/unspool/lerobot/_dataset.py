"""The files of a LeRobot v3 dataset."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ._features import Camera, Vector
from ._timeline import Run

BOOKKEEPING = {"timestamp": "float32"} | dict.fromkeys(("frame_index", "episode_index", "index", "task_index"), "int64")
_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_PER_CHUNK = 1000
# LeRobot takes a task's text from pandas' index. Without this it silently gets the row's number.
_TASK_AS_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": None}
        for name, pandas, numpy in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class Dataset:
    """A dataset being written, with a data file for each episode."""

    def __init__(self, folder: Path, fps: int, features: Mapping[str, Vector | Camera], robot_type: str | None) -> None:
        self._folder = folder
        self._fps = fps
        self._features = features
        self._robot_type = robot_type
        self._tasks: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._frames = 0

    def add_episode(self, runs: Iterable[Run], task: str) -> tuple[int, int]:
        """Write an episode, and return the time of its first frame and the number of frames."""
        chunk, file = divmod(len(self._episodes), _FILES_PER_CHUNK)
        path = self._place(_DATA_PATH.format(chunk_index=chunk, file_index=file))
        task_index = self._tasks.setdefault(task, len(self._tasks))
        start, length, writer = 0, 0, None
        with contextlib.ExitStack() as stack:
            for run in runs:
                batch = self._batch(run, length, task_index)
                if writer is None:
                    start = run.times[0].as_py()
                    writer = stack.enter_context(pq.ParquetWriter(path, batch.schema))
                writer.write_batch(batch)
                length += len(batch)
        episode = {
            "episode_index": len(self._episodes),
            "tasks": [task],
            "length": length,
            "data/chunk_index": chunk,
            "data/file_index": file,
            "dataset_from_index": self._frames,
            "dataset_to_index": self._frames + length,
            "meta/episodes/chunk_index": 0,
            "meta/episodes/file_index": 0,
        }
        for name, feature in self._features.items():
            episode |= {f"stats/{name}/{key}": value for key, value in feature.end_episode().items()}
        self._episodes.append(episode)
        self._frames += length
        return start, length

    def _batch(self, run: Run, first: int, task_index: int) -> pa.RecordBatch:
        frames = np.arange(first, first + len(run.times), dtype=np.int64)
        return pa.record_batch(
            {
                **{name: feature.column(run) for name, feature in self._features.items()},
                "timestamp": (frames / self._fps).astype(np.float32),
                "frame_index": frames,
                "episode_index": np.full_like(frames, len(self._episodes)),
                "index": self._frames + frames,
                "task_index": np.full_like(frames, task_index),
            }
        )

    def finish(self) -> None:
        """Write the folder meta."""
        pq.write_table(pa.Table.from_pylist(self._episodes), self._place("meta/episodes/chunk-000/file-000.parquet"))
        tasks = {"task_index": list(self._tasks.values()), "task": list(self._tasks)}
        table = pa.table(tasks, metadata={"pandas": json.dumps(_TASK_AS_INDEX)})
        pq.write_table(table, self._place("meta/tasks.parquet"))
        self._save("meta/stats.json", {name: feature.statistics() for name, feature in self._features.items()})
        features = {name: feature.description() for name, feature in self._features.items()}
        features |= {name: {"dtype": kind, "shape": [1], "names": None} for name, kind in BOOKKEEPING.items()}
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._robot_type,
            "fps": self._fps,
            "total_episodes": len(self._episodes),
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": _FILES_PER_CHUNK,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": _DATA_PATH,
            "video_path": None,
            "features": features,
        }
        self._save("meta/info.json", info)

    def _save(self, name: str, value: Mapping[str, Any]) -> None:
        self._place(name).write_text(json.dumps(value, indent=2) + "\n", encoding="ascii")

    def _place(self, name: str) -> Path:
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
