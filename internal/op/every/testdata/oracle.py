"""Write oracle.json: what pandas and NumPy make of seeded random tables."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def case(seed: int) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    times = random.integers(-60, 120, random.integers(1, 25))
    rows = pd.DataFrame({"t": times, "x": random.integers(-99, 99, len(times)) + 0.5})
    period, mode = int(random.integers(2, 15)), ["previous", "nearest", "linear"][seed % 3]
    tolerance = int(random.integers(0, 9)) if seed % 2 else None
    start, end = sorted(random.integers(-70, 130, 2).tolist()) if seed % 5 < 3 else (-1000, 1000)

    ordered = rows.sort_values("t", kind="stable")
    span = np.arange(max(times.min(), start), min(times.max(), end) + 1)
    ticks = pd.DataFrame({"t": span[span % period == 0]})
    before, nearest, after = (
        pd.merge_asof(ticks, ordered, on="t", direction=way, tolerance=tolerance)["x"].to_numpy()
        for way in ("backward", "nearest", "forward")
    )
    linear = np.where(np.isnan(before + after), np.nan, np.interp(ticks["t"], ordered["t"], ordered["x"]))
    values = {"previous": before, "nearest": nearest, "linear": linear}[mode]
    flags = {"every": [str(period)], "match": [mode]} | ({} if tolerance is None else {"tolerance": [str(tolerance)]})
    return {
        "csv": rows.to_csv(index=False),
        "flags": flags,
        "start": start,
        "end": end,
        "times": ticks["t"].tolist(),
        "values": [None if np.isnan(v) else round(float(v), 10) for v in values],
    }


lines = ",\n".join(json.dumps(case(seed), separators=(",", ":")) for seed in range(60))
Path(__file__).with_name("oracle.json").write_text(f"[\n{lines}\n]\n")
