"""Checks the formats against other projects' sample files, which are not part of this one.

usage: public_data.py FRESHET FOLDER. The expected results are those of FOLDER/SOURCES.md.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROGRAM, FOLDER = sys.argv[1], Path(sys.argv[2])
Check = tuple[str, object, object]  # What it is, what came, and what should have.

SUMS = "SELECT name, round(sum(weight)::numeric, 3)::text AS sum FROM t GROUP BY name"
COUNT = "SELECT count(*) AS n FROM t"
FLINK = {"hammer": "2.625", "rocks": "5.100", "jacket": "0.600", "spare tire": "22.200"}
FIRST_THREE = {"scooter": "3.140", "car battery": "8.100", "12-pack drill bits": "0.800"}
read: set[Path] = set()


def query(sql: str, file: str, *flags: str, table: str = "t=", status: int = 0) -> list[Any]:
    """Each row as a list. Numbers with a fraction stay text."""
    read.add(FOLDER / file)
    command = [PROGRAM, "query", sql, f"{table}{FOLDER / file}", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"{file}: exit status {done.returncode}, not {status}\n{done.stderr}")
    return [list(json.loads(line, parse_float=str).values()) for line in done.stdout.splitlines()]


def products() -> Iterator[Check]:
    for file, rows, sums in [
        ("debezium/flink-mysql-no-schema.jsonl", 10, FLINK | FIRST_THREE),
        ("debezium/flink-postgres-identity-full.jsonl", 10, FLINK | FIRST_THREE),
        ("canal/flink-canal.jsonl", 8, FLINK | {"scooter": "5.170"}),
        ("maxwell/flink-maxwell.jsonl", 8, FLINK | {"scooter": "5.170"}),
    ]:
        flags = ("--format", file.partition("/")[0], "--key=t=id")
        yield file, (query(COUNT, file, *flags), dict(query(SUMS, file, *flags))), ([[rows]], sums)


def debezium() -> Iterator[Check]:
    flags = ("--format=debezium", "--key=t=id")
    file = "debezium/flink-postgres-identity-full.jsonl"
    yield file, query("SELECT id FROM t", file, *flags), [[n] for n in range(101, 111)]
    file = "debezium/flink-postgres-no-before-image.jsonl"
    yield file, query(COUNT, file, *flags, status=3), [[11]]
    file = "debezium/rw-mysql-with-schema.jsonl"
    names = ["Sally Thomas", "George Bailey", "Edward Walker", "Anne1 Kretchmar", "add add2"]
    found = query("SELECT id, first_name || ' ' || last_name FROM t", file, *flags)
    yield file, found, [[n, name] for n, name in enumerate(names, 1001)]
    file = "debezium/paimon-all-types-with-schema.txt"
    found = query("SELECT _big_decimal, _datetime6 FROM t", file, flags[0], "--key=t=_id")
    yield file, found, [["2222222222222222300000001111.1234567890", "2023-03-23T14:30:05.123456Z"]]


def wal2json() -> Iterator[Check]:
    for file, table, key, columns, rows in [
        ("actions.v1", "actions", "a", "a", []),
        ("actions.v2", "actions", "a", "a", []),
        ("truncate.v2", "table_truncate_1", "a", "a, b", [[1, "test1"]]),
        ("truncate.v2", "table_truncate_3", "a", "a, b", [[3, "test3"]]),
        ("delete1.v2", "table_with_pk", "b,c,d", "b", []),
        ("update1.v2", "table_with_pk", "b,c,d", "b, e, f", [[-1, "3.540", "-876.563"]]),
    ]:
        flags = ("--format=wal2json", f"--key={table}={key}")
        sql = f"SELECT {columns} FROM {table}"
        yield file, query(sql, f"wal2json/{file}.jsonl", *flags, table=""), rows


def kubernetes() -> Iterator[Check]:
    def listed(file: str) -> int:
        return len(json.loads((FOLDER / "kubernetes" / file).read_text())["items"])

    for file, rows, status in [
        ("watch-pod.jsonl", 0, 0),
        ("podlist-page1.json", 2, 0),
        ("podlist-page2.json", 2, 0),
        ("replicasetlist.json", 5, 0),
        ("servicelist.json", listed("servicelist.json"), 0),
        ("kubectl-get-pods.json", listed("kubectl-get-pods.json"), 0),
        ("watch-node-event.json", 1, 0),
        ("status-410.json", 0, 3),
    ]:
        yield file, query(COUNT, f"kubernetes/{file}", "--format=k8s", status=status), [[rows]]


def csv() -> Iterator[Check]:
    for path in sorted(FOLDER.glob("csv-spectrum/*.csv")):
        read.add(path.with_suffix(".json"))
        rows = [list(row.values()) for row in json.loads(path.with_suffix(".json").read_text())]
        found = query("SELECT * FROM t", f"csv-spectrum/{path.name}", "--all-text")
        yield path.name, sorted(found), sorted(rows)


def main() -> int:
    checks = [*products(), *debezium(), *wal2json(), *kubernetes(), *csv()]
    files = {file for folder in {path.parent for path in read} for file in folder.iterdir()}
    checks.append(("files with no check", files - read, set()))
    failures = [check for check in checks if check[1] != check[2]]
    for name, found, expected in failures:
        print(f"{name}: {found}, not {expected}")
    print(f"{len(checks) - len(failures)} of {len(checks)} checks of {len(read)} files pass")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
