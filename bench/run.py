#!/usr/bin/env python3
"""Compare unspool with other readers and with its targets, and print a Markdown table.

Needs Go and `pip install -r bench/requirements.txt`. Exits with 1 if a workload fails; a missed target is only shown.
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

import cat
import connecting
import converting
import expressions
import first_look
import follow
import formats_can
import formats_dataflash
import formats_jsonl
import formats_rosbag2
import formats_ulog
import frames
import images
import own_formats
import plotting
import points
import poses
import report
import resampling
import reshaping
import robot
import scanning
import serve
import sync
import timeline
import writers
from logs import Logs
from measure import Failure
from remote import Remote
from workloads import ROOT, Bench, build

import python


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--unspool", type=Path, metavar="PATH", help="the executable (default: built from this checkout)")
    add("--release", type=Path, metavar="PATH", help="the first release's executable, for the row that needs it")
    add("--data", type=Path, metavar="DIR", default=ROOT / "bench" / "data", help="the logs (default: bench/data)")
    add("--only", type=re.compile, metavar="REGEX", default="", help="run the rows whose Work matches")
    add("--runs", type=int, metavar="N", default=5, help="paired runs per row (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def measure_all(bench: Bench, only: re.Pattern[str]) -> bool:
    workloads = [
        *bench.workloads(),
        *robot.workloads(bench),
        *writers.workloads(bench),
        *formats_jsonl.workloads(bench),
        *formats_rosbag2.workloads(bench),
        *formats_ulog.workloads(bench),
        *formats_can.workloads(bench),
        *formats_dataflash.workloads(bench),
        *own_formats.workloads(bench),
        *timeline.workloads(bench),
        *poses.workloads(bench),
        *converting.workloads(bench),
        *expressions.workloads(bench),
        *plotting.workloads(bench),
        *points.workloads(bench),
        *frames.workloads(bench),
        *images.workloads(bench),
        *first_look.workloads(bench),
        *reshaping.workloads(bench),
        *cat.workloads(bench),
        *resampling.workloads(bench),
        *Remote(bench).workloads(),
        *sync.workloads(bench),
        *follow.workloads(bench),
        *serve.workloads(bench),
        *python.workloads(bench),
        *connecting.workloads(bench),
        *scanning.workloads(bench),
    ]
    chosen = [(name, work) for name, work in workloads if only.search(name)]
    if not chosen:
        raise Failure(f"--only matches none of: {'; '.join(dict(workloads))}")
    print(report.setting(bench.unspool, bench.runs), report.HEADER, sep="\n", flush=True)
    complete = True
    for name, work in chosen:
        try:
            row = work().row(name)
        except Exception as error:  # a peer may raise anything, and the other rows are still wanted
            row, complete = report.failed_row(name, error), False
        print(row, flush=True)
    return complete


def main() -> int:
    arguments = parse_arguments()
    os.environ["UNSPOOL_CACHE_DIR"] = "off"  # No run gains from the one before it, as no peer does.
    logs = Logs(arguments.data.resolve())
    logs.ensure()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        unspool = arguments.unspool or build("./cmd/unspool", scratch / "unspool.exe")
        bench = Bench(unspool.resolve(), logs, scratch, arguments.runs, arguments.release)
        return 0 if measure_all(bench, arguments.only) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        sys.exit(f"bench: {error}")
