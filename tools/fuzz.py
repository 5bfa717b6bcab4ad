#!/usr/bin/env python3
"""Run libFuzzer on each parser, starting from the cases and examples, and what earlier runs kept.

usage: fuzz.py PROGRAM FOLDER [SECONDS [TARGET...]]
"""

import hashlib
import json
import os
import re
import struct
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def cases() -> Iterator[dict[str, Any]]:
    for path in sorted((ROOT / "tests/cases").glob("*.jsonl")):
        yield from map(json.loads, path.read_bytes().splitlines())


def paths() -> Iterator[bytes]:
    for text in set(re.findall(r'"\$(?:[^"\\]|\\.)*"', json.dumps(list(cases())))):
        yield json.loads(text).encode()
    yield b"$..b[?match(@.c, '.') && length(@.c) > 0 || count(@.*) == value($.id)][::-1]"


def expressions() -> Iterator[bytes]:
    return (json.dumps(case["expr"]).encode() for case in cases() if "expr" in case)


def specs() -> Iterator[bytes]:
    templates = (ROOT / "examples/pipeline/templates.yaml").read_bytes()
    for path in (ROOT / "examples").glob("*/*.yaml"):
        yield path.read_bytes() + b"\0" + templates * (path.parent.name == "pipeline")
    for case in cases():
        if "ops" in case.get("view", {}):
            yield json.dumps({"tables": case["tables"], "views": {"v": case["view"]}}).encode()


def queries() -> Iterator[bytes]:
    yield (ROOT / "examples/search/albums.sql").read_bytes()
    for case in cases():
        if sql := case.get("view", {}).get("sql"):
            for name, ours in zip(case["tables"], "abc", strict=False):
                sql = re.sub(rf"\b{re.escape(name)}\b", ours, sql)
            yield sql.encode()


def change_streams() -> Iterator[bytes]:
    """Each after the byte that picks its format."""
    row = {"id": 1, "total": "Ayc=", "at": 1767225600000, "day": 20454, "v": {"scale": 1}}
    names = ["org.apache.kafka.connect.data.Decimal", "io.debezium.time.Timestamp"]
    names += ["io.debezium.time.Date", "io.debezium.data.VariableScaleDecimal"]
    fields = [
        {"field": field, "type": "bytes", "name": name, "parameters": {"scale": "2"}}
        for field, name in zip(list(row)[1:], names, strict=True)
    ]
    debezium = {"op": "u", "before": row, "after": row, "source": {"table": "t", "txId": 1}}
    types = {"id": "int(11)", "total": "decimal(12,2)", "at": "datetime", "day": "date"}
    texts = {"id": "1", "total": "8.07", "at": "2026-01-01 10:00:00", "day": "2026-01-01"}
    columns = [{"name": name, "type": types[name], "value": texts[name]} for name in types]
    pod = {"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "a", "namespace": "n"}}
    maxwell = {"database": "d", "table": "t", "xid": 1, "commit": True, "old": {"id": 2}}
    canal = {"table": "t", "isDdl": False, "mysqlType": types, "pkNames": ["id"]}
    old_wal = {"columnnames": ["id"], "columntypes": ["integer"], "columnvalues": [1]}
    events = [
        (0, {"schema": {"fields": [{"field": "after", "fields": fields}]}, "payload": debezium}),
        (8, debezium),
        (1, maxwell | {"type": "update", "data": texts}),
        (2, canal | {"type": "UPDATE", "data": [texts], "old": [{"id": "2"}]}),
        (3, {"action": "U", "schema": "s", "table": "t", "columns": columns, "identity": columns}),
        (3, {"change": [old_wal | {"kind": "insert", "table": "t"}]}),
        (4, {"type": "MODIFIED", "object": pod}),
        (4, {"kind": "PodList", "items": [pod]}),
        (5, {"op": "upsert", "table": "t", "key": [1], "doc": texts}),
        (6, [texts, row]),
    ]
    for pick, event in events:
        yield bytes([pick]) + (json.dumps(event) + "\n").encode() * 2
    yield b"\7" + (ROOT / "examples/pipeline/stock.csv").read_bytes()


def pgoutput_events() -> Iterator[bytes]:
    cells = [b"1", b"a", b"t", b"1.5", b"8.07", b"2026-01-01 10:00:00.5+00", b"2026-01-01"]
    cells += [b"P1Y2DT3.5S", b'{"a":[0.12345678901234567890]}', b"{{1},{NULL}}", b'{"[\\"a\\"]"}']
    row = struct.pack(">H", len(cells)) + b"".join(
        b"t" + struct.pack(">I", len(cell)) + cell for cell in cells
    )
    yield b"\0N" + row + b"\xff\1O" + row + b"N\0\x0bnu\xff\2K" + row
    yield b"\3" + b"\t".join(cells) + b"\n"
    oid = bytes(4)
    columns = b"".join(b"\0c%d\0" % n + bytes(8) for n in range(len(cells)))
    relation = b"R" + oid + b"s\0t\0d" + struct.pack(">H", len(cells)) + columns
    truncate = b"T\0\0\0\1\0" + oid
    messages = [b"B" + bytes(20), relation, b"I" + oid + b"N" + row, truncate, b"C" + bytes(25)]
    yield b"".join(b"\4w" + bytes(24) + each + b"\xff" for each in messages) + b"\4k" + b"\1" * 17


def stored_records() -> Iterator[bytes]:
    return (bytes([tag, 2, 1, 97, 3, 4, 0, 0, 0, 0]) for tag in range(16))


def stored(value: Any) -> bytes:
    """As docs/state.md gives it, for counts below 128. A timedelta is the time since 1970."""
    match value:
        case None | bool():
            return bytes([(None, False, True).index(value)])
        case int():
            return bytes([3, 2 * value])
        case timedelta():
            return bytes([6, 2 * value.microseconds])
        case str():
            return bytes([9, len(value)]) + value.encode()
        case list():
            return bytes([10, len(value)]) + b"".join(map(stored, value))
    names = b"".join(bytes([len(name)]) + name.encode() for name in value)
    return bytes([11, len(names)]) + names + b"".join(map(stored, value.values()))


CLOCK = timedelta(microseconds=1)
ERROR = {"kind": 4, "stage": "v", "of_stage": False, "operator": "@project", "key": [1]}
ERROR |= {"message": "m", "file": "f", "line": 1, "record": {"id": 1}}


def parcels() -> Iterator[bytes]:
    row = {"k": 1}
    views = [["v", True, [1, row, 1], [2, row, 1]], ["w", False, [], [None, row, 2]]]
    step = [2, CLOCK, [*views, ["_errors", False, [None, ERROR, 1], [None, ERROR, 2]]]]
    records = {"to": "out", "carries": 3, "records": [[0, False, "{}", "", 0, row, True, 1]]}
    before = [{"rejected": ERROR, "step": 2}, records]
    parts: list[list[Any]] = [[before, None, {}], [[], step, {}], [before, step, {"out": step}]]
    return (stored(1) + stored(parcel) for parcel in parts)


def records_in_states() -> Iterator[bytes]:
    """Each after the bytes for its collection's kind and owner."""
    row = {"id": 1}
    run = {"id": "a", "step": 2, "views": ["v"], "clock": CLOCK, "clock source": "input"}
    records: list[tuple[int, int, Any, Any]] = [
        (0, 0, [16, "b", ""], 40),
        *((1, 0, name, value) for name, value in run.items()),
        (2, 0, "t", {"key": ["$.id"], "columns": {"$.n": [2, 0, None]}, "from": None}),
        (3, 0, "out", {"v": "v", "w": None, "_errors": "_errors"}),
        (4, 0, "out", True),
        (5, 0, ["file:a", "t"], [7, {"file": "a", "size": 7}]),
        (5, 0, ["topic", "out"], [1, None]),
        (16, 1, 2, {"id": 2}),
        (17, 2, row, 2),
        (17, 2, row, [[row, 1], [row, 2]]),
        (18, 1, 3, {"id": 3}),
        (32, 3, 1, {"k": 1}),
        (33, 4, row, 2),
        (33, 5, ERROR, 1),
        (34, 3, [1, {"k": 1}], 1),
        (35, 3, row, [CLOCK, 7]),
    ]
    for kind, owner, key, value in records:
        yield bytes([kind, owner]) + stored(key) + stored(value)
    yield from (bytes([6, 0]) + parcel for parcel in parcels())


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "jsonpath": paths,
    "expression": expressions,
    "spec": specs,
    "sql": queries,
    "cdc": change_streams,
    "pgoutput": pgoutput_events,
    "stored": stored_records,
    "parcel": parcels,
    "state": records_in_states,
}


def survives(program: str, folder: Path, seconds: str, target: str) -> bool:
    corpus = folder / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[target]():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=4096"]
    done = subprocess.run(
        [program, *flags, f"-artifact_prefix={folder}/{target}-", corpus],
        env=os.environ | {"FRESHET_FUZZ": target},
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    report = [line for line in done.stderr.splitlines() if not re.match(r"#\d+\t|\tNEW_FUNC", line)]
    print(f"{target}:", *report[-1 if done.returncode == 0 else 0 :], sep="\n", flush=True)
    return done.returncode == 0


def main() -> int:
    program, folder, *rest = sys.argv[1:]
    seconds, *targets = rest or ["300"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = pool.map(
            lambda name: survives(program, Path(folder), seconds, name), targets or SEEDS
        )
        return 0 if all(list(runs)) else 1


if __name__ == "__main__":
    sys.exit(main())
