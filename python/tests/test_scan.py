import datetime
import operator
import random
import shutil

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool
from polars.testing import assert_frame_equal
from unspool import _scan

START = 1_700_000_000 * 10**9
ROWS = 120
FLOATS = [0.1, -0.0, 0.0, 1.5, -1e-7, 1e30, float("nan"), float("inf")]
VALUES = {
    "p.x": FLOATS,
    "q[1]": FLOATS,
    "n": [-3, 0, 2, 2**53 + 1],
    'a "b".c': ["", "it's", "é", "z"],
    "ok": [True, False],
    "robot": [0, 1, 2],
}
OPERATORS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("fleet"), random.Random(1)

    def some(values):
        return [rng.choice([*values, None]) for _ in range(ROWS)]

    for robot in range(2):
        columns = {
            "timestamp": pa.array([START + 700 * row for row in range(ROWS)], pa.timestamp("ns", "UTC")),
            "p": pa.array(some([{"x": x} for x in [*FLOATS, None]])),
            "q": pa.array([[1, x] for x in some(FLOATS)], pa.list_(pa.float32(), 2)),
            **{name: some(VALUES[name]) for name in ("n", 'a "b".c', "ok")},
        }
        (folder / f"robot={robot}").mkdir()
        pq.write_table(pa.table(columns), folder / f"robot={robot}" / "run.parquet", row_group_size=8)
    return folder


@pytest.fixture
def reads(monkeypatch):
    """The keywords of each read that a query has made."""
    calls = []
    monkeypatch.setattr(_scan, "read", lambda *args, **kw: calls.append(kw) or unspool.read(*args, **kw))
    return calls


def whole(*args, **keywords):
    return pl.DataFrame(unspool.read(*args, **{"flat": True, "timestamps": "us", **keywords}).read_all())


def moment(micros):
    return datetime.datetime.fromtimestamp(START // 10**9, datetime.UTC) + datetime.timedelta(microseconds=micros)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def literal(value):
    return str(value) if isinstance(value, int) else "'" + str(value).replace("'", "''") + "'"


def condition(rng, depth):
    """A random predicate, for Polars and in SQL."""
    if depth and rng.random() < 0.7:
        (a, a_sql), (b, b_sql) = condition(rng, depth - 1), condition(rng, depth - 1)
        both = (a & b, f"({a_sql} and {b_sql})")
        return rng.choice([both, both, (a | b, f"({a_sql} or {b_sql})"), (~a, f"(not {a_sql})")])
    name = rng.choice([*VALUES, "_index", "_index"])
    x, y = (rng.choice(VALUES[name]) if name in VALUES else moment(rng.randrange(90)) for _ in range(2))
    column, sql, op = pl.col(name), quoted(name), rng.choice(list(OPERATORS))
    forms = [(getattr(operator, OPERATORS[op])(column, x), f"{sql} {op} {literal(x)}")] * 4
    forms.append((column.is_null(), f"{sql} is null"))
    forms.append((column.is_between(pl.lit(x), pl.lit(y)), f"{sql} between {literal(x)} and {literal(y)}"))
    if not isinstance(x, float):
        forms.append((column.is_in([x, y]), f"{sql} in ({literal(x)}, {literal(y)})"))
    return rng.choice(forms)


@pytest.mark.parametrize("keywords", [{}, {"timestamps": "ns"}, {"start": START + 9000, "where": "ok or n > 0"}])
def test_random_queries(fleet, keywords, reads):
    lazy, table, rng = unspool.scan(fleet, **keywords), whole(fleet, **keywords), random.Random(str(keywords))
    assert_frame_equal(lazy.collect(), table)
    for _ in range(10):
        (predicate, where), names = condition(rng, 2), rng.sample(table.columns, rng.randint(1, 3))
        before, after = rng.choice([(None, None), (None, None), (None, 5), (150, None)])
        results = []
        for frame in (lazy, table.lazy()):
            kept = frame.slice(0, before).filter(predicate) if before else frame.filter(predicate)
            results.append((kept.head(after) if after else kept).select(names).collect())
        assert_frame_equal(*results)
        columns = ", ".join(f"{quoted(name)}::text" for name in names)
        connection = duckdb.connect()
        connection.register("lazy", lazy)
        connection.register("arrow", table.to_arrow())
        connection.execute("create table whole as from arrow")
        query = f"select {columns} from %s where {where} order by all"
        assert connection.sql(query % "lazy").fetchall() == connection.sql(query % "whole").fetchall(), where
    assert sum(call.get("where") != keywords.get("where") for call in reads) >= 3


@pytest.mark.parametrize("name", ["p.x", "q[1]"])
@pytest.mark.parametrize("op", OPERATORS.values())
def test_nan_and_null_are_as_in_polars(fleet, name, op, reads):
    predicate = getattr(operator, op)(pl.col(name), 0.1)
    assert_frame_equal(unspool.scan(fleet).filter(predicate).collect(), whole(fleet).filter(predicate))
    assert "0.1" in reads[0]["where"]


def test_both_engines_reach_the_host(fleet, reads):
    lazy = unspool.scan(fleet)
    window = pl.col("_index").is_between(moment(10), moment(20), closed="left")
    lazy.filter(window, pl.col("n").is_in([2, 7])).select("p.x").collect()
    duckdb.sql(
        f"""select "p.x" from lazy where _index >= '{moment(10)}' and _index < '{moment(20)}' and n in (2, 7)"""
    ).fetchall()
    assert len(reads) == 2
    for call in reads:
        assert (call["start"], call["end"]) == (START + 10_000, START + 19_999)
        assert '"n" in (2, 7)' in call["where"]
        assert sorted(item.split()[0] for item in call["select"]) == ['"n"', '"p"."x"']
    assert lazy.head(3).collect().height == reads[-1]["limit"] == 3
    assert lazy.select(pl.len()).collect().item() == 2 * ROWS


@pytest.mark.parametrize(
    "keywords",
    [
        {"limit": 7},
        {"tail": 7},
        {"every": "1s"},
        {"fields": ["angular_velocity"]},
        {"select": "angular_velocity.x * 2 as x"},
        {"explode": "orientation_covariance"},
        {"with_": {"odom": "/odom"}},
        {"meta": ["_file", "_log_time"]},
    ],
)
def test_keywords_apply_before_the_query(drive, keywords):
    lazy, table = unspool.scan(drive, "/imu", **keywords), whole(drive, "/imu", **keywords)
    assert lazy.collect_schema() == table.schema
    predicate = (pl.col("_index") > table["_index"][3]) & (pl.col("_row") != 5)
    names = table.columns[1:4] + table.columns[4:][-1:] + [n for n in table.columns if n == "odom._index"]
    assert_frame_equal(lazy.filter(predicate).select(names).collect(), table.filter(predicate).select(names))
    assert_frame_equal(lazy.head(2).collect(), table.head(2))


def test_names_that_collide(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"timestamp": [START, START + 1], "p": [{"x": 1}, {"x": 2}], "p.x": [2, 1]}), path)
    predicate = pl.col("p.x") == 1
    assert_frame_equal(unspool.scan(path).filter(predicate).collect(), whole(path).filter(predicate))


@pytest.mark.parametrize("name", ["_index", "_row", "", "*", "^x.*$"])
def test_names_with_another_meaning(tmp_path, name):
    times = pa.array([START, START + 9000], pa.timestamp("ns", "UTC"))
    pq.write_table(pa.table({"timestamp": times, name: times[::-1], "x": [1, 2]}), path := tmp_path / "a.parquet")
    lazy, table = unspool.scan(path), whole(path)
    predicate = pl.col("_index") > moment(5)
    assert lazy.filter(predicate).collect().rows() == table.filter(predicate).rows()
    assert_frame_equal(lazy.select("_row", "_index").collect(), table.select("_row", "_index"))


def test_files_that_differ_give_the_right_rows_or_an_error(tmp_path):
    for robot, columns in enumerate([{"x": [1], "y": [2]}, {"x": [3], "y": [4], "z": [5]}, {"x": [6], "y": [0.5]}]):
        (folder := tmp_path / f"robot={robot}").mkdir()
        pq.write_table(pa.table({"timestamp": [START + robot], **columns}), folder / "a.parquet")
    lazy, robot = unspool.scan(tmp_path), pl.col("robot")
    assert lazy.select("x").collect()["x"].to_list() == [1, 3, 6]
    assert lazy.filter(robot < 2).select("y").collect()["y"].to_list() == [2, 4]
    for query in lazy, lazy.select("y"), lazy.filter(robot == 1), lazy.filter(robot == 2).select("y"):
        with pytest.raises(Exception, match="partition-schema-mismatch"):
            query.collect()
    assert_frame_equal(unspool.scan(tmp_path, where="robot = 1").collect(), whole(tmp_path, where="robot = 1"))


def test_a_query_opens_only_its_own_folders(fleet, tmp_path):
    shutil.copytree(fleet, tmp_path, dirs_exist_ok=True)
    (tmp_path / "robot=1/run.parquet").write_text("PAR1")
    assert unspool.scan(tmp_path, on_damage="fail").filter(pl.col("robot") == 0).collect().height == ROWS


def test_a_changed_file_is_an_error(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"timestamp": [START], "x": [1]}), path)
    lazy = unspool.scan(path)
    pq.write_table(pa.table({"timestamp": [START], "x": ["one"]}), path)
    with pytest.raises(Exception, match="x is String in the files of this query, and was Int64"):
        lazy.collect()


@pytest.mark.parametrize("keywords", [{}, {"start": "+5s"}])
def test_folders_that_a_filter_rules_out_still_count(tmp_path, keywords):
    for robot, run in enumerate(["007", "8"]):
        (folder := tmp_path / f"robot={robot}" / f"run={run}").mkdir(parents=True)
        times = [START + (10 * robot + second) * 10**9 for second in range(10)]
        pq.write_table(pa.table({"timestamp": pa.array(times, pa.timestamp("ns"))}), folder / "a.parquet")
    predicate = pl.col("robot") == 1
    kept = unspool.scan(tmp_path, **keywords).filter(predicate).collect()
    assert_frame_equal(kept, whole(tmp_path, **keywords).filter(predicate))
    assert kept["run"].to_list() == ["8"] * 10
