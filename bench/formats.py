"""Times the input formats on the same rows, fusion, and memory behind a sink that stalls.

usage: formats.py FRESHET [ROWS]
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from timing import Runs, median_seconds

Row = dict[str, int | float | str]
ECHO = Path(__file__).resolve().parents[1] / "examples/pipeline/echo.yaml"
SPEC = """
tables: {orders: {key: id}}
views: {units: {sql: "SELECT region, sum(quantity) AS n FROM orders GROUP BY region"}}
"""
SOURCE = {
    "version": "2.7.0.Final",
    "connector": "postgresql",
    "name": "shop",
    "snapshot": "false",
    "db": "shop",
    "schema": "public",
    "table": "orders",
}


def orders(count: int) -> list[Row]:
    """Each order comes about five times."""
    draw = random.Random(1)
    return [
        {
            "id": draw.randrange(count // 5),
            "customer": f"customer{draw.randrange(50_000)}@example.com",
            "region": draw.choice(["north", "south", "east", "west"]),
            "status": draw.choice(["new", "paid", "shipped"]),
            "quantity": draw.randrange(1, 20),
            "total": draw.randrange(100, 99_999) / 100,
            "placed_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_767_225_600 + n)),
            "address": f"{draw.randrange(1, 999)} Mill Lane{draw.choice(['', '', '', ', Flat 2'])}",
        }
        for n in range(count)
    ]


def event(row: Row, n: int) -> object:
    source = SOURCE | {"ts_ms": 1_767_225_600_000 + n, "txId": n // 3, "lsn": 9_000_000 + 97 * n}
    return {"before": None, "after": row, "source": source, "op": "u", "ts_ms": source["ts_ms"]}


def write_inputs(rows: list[Row], folder: Path) -> None:
    types = {int: "int32", float: "double", str: "string"}
    fields = [{"type": types[type(v)], "optional": True, "field": k} for k, v in rows[0].items()]
    images = [{"type": "struct", "fields": fields, "field": name} for name in ("before", "after")]
    schema = {"type": "struct", "fields": images, "name": "shop.public.orders.Envelope"}
    forms: dict[str, Callable[[Row, int], object]] = {
        "changes": lambda row, _: {"op": "upsert", "table": "orders", "doc": row},
        "debezium": event,
        "debezium.schema": lambda row, n: {"schema": schema, "payload": event(row, n)},
    }
    for name, form in forms.items():
        with open(folder / name, "w") as file:
            for n, row in enumerate(rows):
                print(json.dumps(form(row, n), separators=(",", ":")), file=file)
    with open(folder / "csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def race(runs: Runs, is_right: Callable[[bytes], bool]) -> None:
    for name, seconds in median_seconds(runs, is_right).items():
        size = runs[name][1].stat().st_size / 1e6
        print(f"  {name:16} {size:6.0f} MB {seconds:6.2f} s {size / seconds:6.0f} MB/s")


def stall(command: list[str], path: Path) -> None:
    with (
        open(path) as source,
        subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE) as run,
    ):
        for second in (1, 5):
            time.sleep(second)
            status = Path(f"/proc/{run.pid}/status").read_text()
            print(
                f"  after {second} s more: {status.split('VmHWM:')[1].split()[0]} KiB at the peak"
            )
        run.kill()


def main(program: str, count: int, folder: Path) -> None:
    rows = orders(count)
    write_inputs(rows, folder)
    (folder / "spec.yaml").write_text(SPEC)
    units: Counter[object] = Counter()
    for row in {row["id"]: row for row in rows}.values():
        units[row["region"]] += int(row["quantity"])
    changes = folder / "changes"
    for workers in ("--workers=1", "--workers=2"):
        print(f"formats, {workers}")
        run = [program, "run", str(folder / "spec.yaml"), "--output=snapshot", workers]
        names = ["changes", "debezium", "debezium.schema", "csv"]
        race(
            {name: ([*run, "--format", name.partition(".")[0]], folder / name) for name in names},
            lambda out: dict(json.loads(line).values() for line in out.splitlines()) == units,
        )
        print(f"stdin, parse-lines, parse-json and stdout, {workers}")
        echo = [program, "run", str(ECHO), workers]
        race(
            {"fused": (echo, changes), "--no-fuse": ([*echo, "--no-fuse"], changes)},
            changes.read_bytes().__eq__,
        )
    print("the same stages, with nobody reading")
    stall(echo, changes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="freshet-formats-") as scratch:
        main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1_000_000, Path(scratch))
