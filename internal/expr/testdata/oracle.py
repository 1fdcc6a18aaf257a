"""Writes oracle.json: seeded random rows, and what DuckDB and scipy make of each expression."""

import json
import random
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from scipy.spatial.transform import Rotation

# Each expression with its SQL, if that differs.
SQL = {
    "n + m * 2 - 1": "",
    "-n % m": "-n % nullif(m, 0)",
    "n / 4 + x % 1.5": "",
    "abs(n) + abs(x)": "",
    "degrees(atan2(x, n)) + radians(sqrt(abs(x)))": "",
    "n + 1 > x or not m between -1 and n": "",
    "n * 2 in (2, m, -4) and x is not null": "",
    "text like '%a_b%'": "",
    "text not ilike 'A%'": "",
    "text like '%é%'": "",
    "text ~ 'a+b'": "regexp_matches(text, 'a+b')",
    "len(text) + len(position)": "",
    "position[0]": "position[1]",
    "position[-2]": "",
    "position['b']": "position[list_position(name, 'b')]",
    "status['a'].level": "list_filter(status, lambda s: s.name = 'a')[1].level",
    "status[0].name": "status[1].name",
    "min(position)": "list_min(position)",
    "max(name)": "list_max(name)",
    "mean(position)": "list_avg(position)",
    "sum(status.level * n)": "list_sum([s.level * n for s in status])::bigint",
    "norm(position)": "sqrt(list_sum([p * p for p in position]))",
    "norm(q)": "sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w)",
    "any(position > x)": "if(position is null, null, x < any(select unnest(position)))",
    "all(status.level >= 0)": "if(status is null, null, 0 <= all(select unnest([s.level for s in status])))",
    "any(position > mean(position))": "if(position is null, null, list_avg(position) < any(select unnest(position)))",
}
rng = random.Random(1)


def maybe(value: Any) -> Any:
    return None if rng.random() < 0.15 else value


def number() -> float:
    return round(rng.uniform(-3, 3), 2)


def make_row(i: int) -> dict[str, Any]:
    w, x, y, z = [[1.0, 0.5, 1.0, -0.5], [1.0, 0.5, -1.0, 0.5]][i] if i < 2 else [number() for _ in range(4)]
    status = [maybe({"name": rng.choice("ab"), "level": maybe(rng.randint(-1, 3))}) for _ in range(rng.randrange(4))]
    return {
        "i": i,
        "n": maybe(rng.randint(-4, 4)),
        "m": maybe(rng.randint(-2, 2)),
        "x": maybe(number()),
        "text": maybe("".join(rng.choices("aAbé\n", k=rng.randrange(7)))),
        "name": maybe(rng.sample("abc", rng.randrange(4))),
        "position": maybe([maybe(number()) for _ in range(rng.randrange(4))]),
        "status": maybe(status),
        "q": {"x": x, "y": y, "z": z, "w": w},
        "wxyz": [w, x, y, z],
    }


rows = [make_row(i) for i in range(40)]
duckdb.register("t", pa.Table.from_pylist(rows))
answers = {
    text: [row[0] for row in duckdb.sql(f"select {sql or text} from t order by i").fetchall()]
    for text, sql in SQL.items()
}
angles = Rotation.from_quat([row["wxyz"] for row in rows], scalar_first=True).as_euler("xyz")
for axis, name in enumerate(["roll", "pitch", "yaw"]):
    answers[f"{name}(q)"] = answers[f"{name}(wxyz)"] = angles[:, axis].round(12).tolist()
Path(__file__).with_name("oracle.json").write_text(json.dumps({"rows": rows, "answers": answers}) + "\n")
