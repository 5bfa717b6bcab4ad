#!/usr/bin/env python3
"""Run the four shop views in the hand-written floor and in freshet, as ops and as SQL.

Prints CPU time and peak memory as a Markdown table. A wrong result gives no figure.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import shop_expected

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build" / "release"


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def measure(command: Sequence[str | Path], stream: Path, deltas: Path) -> Cost:
    # GNU time, since a child of this process would start with this process's peak memory.
    deltas.unlink(missing_ok=True)
    with stream.open("rb") as source, deltas.open("wb") as sink:
        done = subprocess.run(
            ["time", "-f", "%U %S %M", *command],
            stdin=source,
            stdout=sink,
            stderr=subprocess.PIPE,
            check=True,
        )
    user, system, kibibytes = map(float, done.stderr.split())
    return Cost(user + system, kibibytes / 1024)


def fold(deltas: Path, key: str) -> dict[Any, Any]:
    rows: dict[Any, Any] = {}
    with deltas.open("rb") as lines:
        for delta in map(json.loads, lines):
            if delta["op"] == "delete":
                del rows[delta["doc"][key]]
            else:
                rows[delta["doc"][key]] = delta["doc"]
    return rows


def compare(view: str, stream: Path, tables: shop_expected.Tables, rounds: int) -> list[Cost]:
    """The median costs of the floor, the ops and the SQL, which take turns."""
    commands: list[list[str | Path]] = [
        [BUILD / "floor", "maintain", view],
        [BUILD / "freshet", "run", BENCH / "shop.yaml", "--view", view],
        [BUILD / "freshet", "run", BENCH / "shop_sql.yaml", "--view", view],
    ]
    query, key = shop_expected.VIEWS[view]
    expected = {row[key]: row for row in query(tables)}
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "floor"), Path(folder, "ops"), Path(folder, "sql")]
        runs = [
            [
                measure(command, stream, output)
                for command, output in zip(commands, outputs, strict=True)
            ]
            for _ in range(rounds)
        ]
        for output in outputs:
            if fold(output, key) != expected:
                sys.exit(f"{output.name} is wrong for {view}")
    return [
        Cost(median(cost.seconds for cost in costs), median(cost.mebibytes for cost in costs))
        for costs in zip(*runs, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path, help="what shop_stream.py wrote")
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()
    subprocess.run(
        ["cmake", "--build", BUILD, "--target", "freshet", "floor"], stdout=sys.stderr, check=True
    )
    with args.stream.open(encoding="utf-8") as lines:
        tables = shop_expected.load_tables(lines)

    print("| view | floor, s | ops, s | ratio | floor, MiB | ops, MiB | ratio | SQL to ops, time |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    times, sizes = [], []
    for view in shop_expected.VIEWS:
        floor, ours, sql = compare(view, args.stream, tables, args.rounds)
        times.append(ours.seconds / floor.seconds)
        sizes.append(ours.mebibytes / floor.mebibytes)
        print(
            f"| `{view}` | {floor.seconds:.2f} | {ours.seconds:.2f} | {times[-1]:.2f} "
            f"| {floor.mebibytes:.0f} | {ours.mebibytes:.0f} | {sizes[-1]:.2f} "
            f"| {sql.seconds / ours.seconds:.2f} |",
            flush=True,
        )
    time, size = geometric_mean(times), geometric_mean(sizes)
    print(f"| geometric mean | | | **{time:.2f}** | | | **{size:.2f}** | |")


if __name__ == "__main__":
    main()
