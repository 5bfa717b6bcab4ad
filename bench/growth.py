"""Runs jobs at one size and at ten times it, each growing in another way, and compares the cost.

usage: growth.py FRESHET [JOB...]

Each job's output should grow no faster than its input. One that takes over 25 times the processor
time or the memory fails. What an empty run costs is taken off first.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

ROUNDS = 3
STEEPEST = 25


@dataclass
class Job:
    views: dict[str, object]
    text: str  # Of the table t.
    file: str = "t.jsonl"
    spec: dict[str, object] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    status: int = 0
    statements: str = ""  # A .sql spec, in place of the views.


def lines(docs: Iterable[object]) -> str:
    return "".join(json.dumps(doc) + "\n" for doc in docs)


def rows(count: int) -> str:
    return lines({"id": n, "group": n % 7, "next": n + 1} for n in range(count))


def sql(text: str) -> dict[str, object]:
    return {"v": {"sql": text}}


def ops(*operators: object) -> dict[str, object]:
    return {"v": {"inputs": "t", "ops": operators}}


def each(count: int, pattern: str, between: str = ",") -> str:
    return between.join(pattern.format(n=n) for n in range(count))


def chain(count: int) -> dict[str, object]:
    inputs = ["t", *(f"v{n}" for n in range(count - 1))]
    return {f"v{n}": {"sql": f"SELECT id FROM {name}"} for n, name in enumerate(inputs)}


def creations(count: int) -> str:
    return "CREATE TABLE t (id int);" + each(count, "CREATE VIEW v{n} AS SELECT id FROM t", ";\n")


def selection(count: int) -> Job:
    """With a null, the decoder has to look for other spellings of the names."""
    row: dict[str, object] = {f"c{n}": n or None for n in range(count)}
    docs = (row | {"id": n} for n in range(10_000))
    return Job(sql(f"SELECT {each(count, 'c{n}')} FROM t"), lines(docs))


def stage(module: str, *inputs: str, **config: object) -> dict[str, object]:
    return {"module": module, "inputs": inputs, "config": config}


def tables(count: int, *flags: str) -> Job:
    """One source feeds them, and one sink prints them."""
    names = [f"t{n}" for n in range(count)]
    source = stage("file", path="t.jsonl", format="json")
    fed = dict.fromkeys(names, {"key": "id", "inputs": "in", "from": "*"})
    pipeline = {"in": source, "out": stage("stdout", *names)}
    return Job({}, rows(10), spec={"tables": {"t": {}} | fed, "pipeline": pipeline}, flags=flags)


COPY: dict[str, object] = {"v": {"inputs": "t", "key": "id"}}
SINK = {"db": {"module": "sqlite", "inputs": ["v"], "config": {"path": "out.db"}}}
REACH = """WITH RECURSIVE r(id) AS (SELECT 0 UNION SELECT t.next FROM r JOIN t USING (id))
SELECT id FROM r"""
# By what grows: the smaller size, and the job for a size.
JOBS: dict[str, tuple[int, Callable[[int], Job]]] = {
    "rows": (200_000, lambda n: Job(COPY, rows(n))),
    "stored rows": (100_000, lambda n: Job(COPY, rows(n), flags=("--state=state",))),
    "rows to SQLite": (50_000, lambda n: Job(COPY, rows(n), spec={"pipeline": SINK})),
    "sorted rows": (100_000, lambda n: Job(COPY, rows(n), flags=("--output=snapshot",))),
    "CSV rows": (200_000, lambda n: Job(COPY, "id,a\n" + each(n, "{n},x{n}", "\n"), "t.csv")),
    "one JSON list": (
        200_000,
        lambda n: Job(COPY, json.dumps([{"id": i} for i in range(n)]), "t.json"),
    ),
    "one step": (200_000, lambda n: Job(COPY, rows(n), flags=(f"--batch={n}",))),
    "bad lines": (50_000, lambda n: Job(COPY, rows(1) + "{oops\n" * n, status=3)),
    "held errors": (50_000, lambda n: Job(sql("SELECT id / 0 FROM t"), rows(n), status=3)),
    "one text": (5_000_000, lambda n: Job(COPY, lines([{"id": 0, "a": "x" * n}]))),
    "one object": (
        250_000,
        lambda n: Job(COPY, lines([{"id": 0} | {f"f{i}": i for i in range(n)}])),
    ),
    "field names": (100_000, lambda n: Job(COPY, lines({"id": i, f"f{i}": 1} for i in range(n)))),
    "CSV columns": (
        10_000,
        lambda n: Job(COPY, f"id,{each(n, 'c{n}')}\n" + f"0,{each(n, '{n}')}\n" * 10, "t.csv"),
    ),
    "selected columns": (150, selection),
    "one unwound list": (
        200_000,
        lambda n: Job(ops({"@unwind": "$.a"}), lines([{"id": 0, "a": list(range(n))}])),
    ),
    "distinct values": (
        200_000,
        lambda n: Job(sql("SELECT count(DISTINCT next), max(next) FROM t"), rows(n)),
    ),
    "one window": (
        150_000,
        lambda n: Job(sql("SELECT id, lag(next) OVER (ORDER BY id) FROM t"), rows(n)),
    ),
    "an anti-join": (
        100_000,
        lambda n: Job(sql("SELECT id FROM t WHERE id NOT IN (SELECT next FROM t)"), rows(n)),
    ),
    "rounds": (100_000, lambda n: Job(sql(REACH), rows(n), flags=(f"--max-rounds={2 * n}",))),
    "views": (
        900,
        lambda n: Job({f"v{i}": {"sql": f"SELECT id + {i} FROM t"} for i in range(n)}, rows(100)),
    ),
    "stored views": (900, lambda n: Job(chain(n), rows(100), flags=("--state=state",))),
    "views in a chain": (900, lambda n: Job(chain(n), rows(100))),
    "views in a .sql spec": (900, lambda n: Job({}, rows(100), statements=creations(n))),
    "tables": (900, tables),
    "stored tables": (900, lambda n: tables(n, "--state=state")),
    "an IN list, and rows": (
        10_000,
        lambda n: Job(sql(f"SELECT id FROM t WHERE id IN ({each(n, '{n}')})"), rows(10 * n)),
    ),
    "VALUES": (
        5_000,
        lambda n: Job(sql(f"SELECT * FROM (VALUES {each(n, '({n})')}) v(n)"), rows(1)),
    ),
}


def cost(program: str, job: Job) -> tuple[float, float]:
    """The least processor seconds, and the least peak MiB."""
    costs = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            spec = {"tables": {"t": {"key": "id"}}, "views": job.views} | job.spec
            spec_file = "spec.sql" if job.statements else "spec.json"
            (folder / spec_file).write_text(job.statements or json.dumps(spec))
            (folder / job.file).write_text(job.text)
            timed = ["/usr/bin/time", "--quiet", "--format=%U %S %M", "--output=cost"]
            run = [program, "run", spec_file, f"t={job.file}", "--workers=1", *job.flags]
            done = subprocess.run([*timed, *run], cwd=folder, capture_output=True, check=False)
            if done.returncode != job.status:
                sys.exit(f"status {done.returncode}: {done.stderr[:500].decode()}")
            user, system, kibibytes = map(float, (folder / "cost").read_text().split())
            costs.append((user + system, kibibytes / 1024))
    return min(seconds for seconds, _ in costs), min(size for _, size in costs)


def main(program: str, names: list[str]) -> int:
    idle = cost(program, Job(COPY, rows(1)))
    least = (0.05, 2)  # What is smaller cannot be measured.
    print(f"{'':22} {'size':>9}  seconds, and at 10x       MiB, and at 10x")
    steep = []
    for name in names:
        size, job = JOBS[name]
        small, large = cost(program, job(size)), cost(program, job(10 * size))
        times = [(large[i] - idle[i]) / max(small[i] - idle[i], least[i]) for i in (0, 1)]
        print(
            f"{name:22} {size:9,} {small[0]:7.2f} {large[0]:6.2f} {times[0]:5.1f}x"
            f" {small[1]:7.0f} {large[1]:6.0f} {times[1]:5.1f}x",
            flush=True,
        )
        if max(times) > STEEPEST:
            steep.append(name)
    if steep:
        print("too steep:", ", ".join(steep))
    return 1 if steep else 0


if __name__ == "__main__":
    sys.exit(main(str(Path(sys.argv[1]).resolve()), sys.argv[2:] or list(JOBS)))
