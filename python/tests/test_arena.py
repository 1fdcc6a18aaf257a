"""Batches in shared memory: the rows of the plain stream, in bounded memory, for as long as they are kept."""

import itertools
import os
import random
import sys

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import unspool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is shared only on Linux")
ROWS = 100_000


@pytest.fixture(scope="module")
def plan(tmp_path_factory, unspool_binary):
    """About 100 MB, in batches of many sizes."""
    seeded, path = random.Random(16), tmp_path_factory.mktemp("arena") / "a.parquet"
    blobs = [seeded.randbytes(seeded.randrange(200)) if seeded.random() < 0.9 else None for _ in range(ROWS)]
    table = pa.table({"t": range(10**18, 10**18 + ROWS), "blob": blobs})
    with pq.ParquetWriter(path, table.schema) as writer:
        cuts = [0, *sorted(seeded.sample(range(1, ROWS), 12)), ROWS]
        for start, end in itertools.pairwise(cuts):
            writer.write_table(table[start:end])
    plan = unspool.plan(path)
    return plan | {"partitions": plan["partitions"] * 8}


@pytest.fixture(scope="module")
def plain(plan, unspool_binary, tmp_path_factory):
    """The rows from a host that, like an older one, takes no notice of the offer."""
    wrapper = tmp_path_factory.mktemp("plain") / "host"
    wrapper.write_text(f'#!/bin/sh\nunset UNSPOOL_HANDOFF_V1\nexec "{unspool_binary}" "$@"\n')
    wrapper.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNSPOOL_BINARY", str(wrapper))
        return unspool.execute(plan).read_all()


def mappings():
    return [m for m in psutil.Process().memory_maps(grouped=False) if "memfd:unspool" in m.path]


def test_a_table_is_one_mapping_and_no_descriptor(plan, plain):
    descriptors = psutil.Process().num_fds()
    table = unspool.execute(plan).read_all()
    assert table.equals(plain)
    assert (len(mappings()), psutil.Process().num_fds()) == (1, descriptors)
    del table
    assert mappings() == []


def test_a_loop_reuses_memory_and_spares_what_it_keeps(plan, plain):
    seeded, kept, row, shared = random.Random(3), {}, 0, 0
    for batch in unspool.execute(plan):
        assert pa.table(batch).equals(plain[row : row + len(batch)])
        if seeded.random() < 0.1:
            kept[row] = pa.table(batch)
        row += len(batch)
        address = batch["blob"].buffers()[2].address
        spans = [[int(end, 16) for end in m.addr.split("-")] for m in mappings()]
        shared += batch.nbytes * any(start <= address < end for start, end in spans)
    assert row == len(plain)
    assert shared > 1.5 * unspool._arena._ARENA_BYTES
    assert kept and all(table.equals(plain[row : row + len(table)]) for row, table in kept.items())


def test_a_child_keeps_what_its_parent_drops(plan, plain):
    reader, batches = unspool.execute(plan), []
    while (rows := sum(map(len, batches))) < 2 * ROWS:
        batches.append(reader.read_next_batch())
    wait, go = os.pipe()
    if (child := os.fork()) == 0:
        os.close(go)
        os.read(wait, 1)
        os._exit(not pa.Table.from_batches(batches).equals(plain[:rows]))
    try:
        batches.clear()
        assert reader.read_all().equals(plain[rows:])
    finally:
        os.close(go)
        os.close(wait)
    assert os.waitpid(child, 0)[1] == 0


def test_batches_outlive_a_killed_host(plan, plain):
    batches = []
    with pytest.raises(unspool.UnspoolError, match="signal 9"):
        for batch in unspool.execute(plan):
            batches.append(batch)
            if len(batches) == 20:
                psutil.Process().children()[0].kill()
    table = pa.Table.from_batches(batches)
    assert table.equals(plain[: len(table)])
