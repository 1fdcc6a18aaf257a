"""Write answers.json: what pandas, NumPy and SciPy take at seeded random times."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation, Slerp

TOLERANCE = 6
rng = np.random.default_rng(1)
times = np.sort(rng.integers(0, 400, 60))
x = rng.normal(size=len(times)).round(3)
q = Rotation.from_quat(rng.normal(size=(len(times), 4))).as_quat().round(12)
asked = np.arange(-10, 410, 3)


def matched(direction: str, tolerance: int | None = None) -> list[int]:
    other = pd.DataFrame({"t": times, "row": range(len(times))})
    joined = pd.merge_asof(pd.DataFrame({"t": asked}), other, on="t", direction=direction, tolerance=tolerance)
    return [int(row) for row in joined["row"].fillna(-1)]


def turned(t: int, before: int) -> list[float]:
    if before < 0 or t == times[before] or t > times[-1]:
        return [float(v) for v in q[before]]
    pair = slice(before, before + 2)
    return [round(float(v), 12) for v in Slerp(times[pair], Rotation.from_quat(q[pair]))(t).as_quat()]


answers = {
    "times": times.tolist(),
    "x": x.tolist(),
    "q": q.tolist(),
    "asked": asked.tolist(),
    "tolerance": TOLERANCE,
    "rows": {d: matched(d) for d in ["backward", "forward", "nearest"]},
    "rowsWithin": {d: matched(d, TOLERANCE) for d in ["backward", "forward", "nearest"]},
    "linearX": np.interp(asked, times, x).round(12).tolist(),
    "linearQ": [turned(t, before) for t, before in zip(asked, matched("backward"), strict=True)],
}
Path(__file__).with_suffix(".json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")
