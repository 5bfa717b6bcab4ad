#!/usr/bin/env python3
"""Compare the 22 TPC-H queries with DuckDB's answers: as maintained views, and as queries."""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

from answers import Json, close, difference, parse_lines, show
from deltas import DONE, BadDelta, by_view, call, complaint, fold, transactions
from tpch_data import KEYS, Answer, Tpch, by_position

TIMEOUT = 300


def mismatch(answer: Answer, docs: list[Json], ordered: bool) -> str | None:
    """What is wrong with the documents. Any of the rows that tie at the LIMIT will do."""

    def tie(left: Json, right: Json) -> bool:
        return all(close(left[column], right[column]) for column in answer.order)

    got = [by_position(list(doc.values())) for doc in docs]
    wanted, rest = answer.rows[: answer.limit], answer.rows[answer.limit :]
    spare = [row for row in rest if tie(row, wanted[-1])]
    missing, extra = difference(wanted + spare, got, inexact=wanted[0] if wanted else ())
    if spare and len(got) == len(wanted):
        missing = [row for row in missing if not tie(row, wanted[-1])]
    if missing or extra or len(got) != len(wanted):
        shown = [show([list(row.values()) for row in rows[:2]]) for rows in (missing, extra)]
        return f"{len(got)} rows for {len(wanted)}; missing {shown[0]}, extra {shown[1]}"
    if ordered and not all(map(tie, wanted, got)):
        return "the right rows in the wrong order"
    return None


def check_views(
    program: str, folder: Path, answers: dict[int, list[Answer]]
) -> dict[str, str | None]:
    started = time.monotonic()
    files = folder / "spec.sql", folder / "changes.jsonl"
    done = call(program, "run", *files, "--batch", "1", timeout=TIMEOUT)
    print(f"all views, both steps: {time.monotonic() - started:.2f} s")
    if done.returncode != DONE:
        return {"run": complaint(done)}
    deltas = by_view(parse_lines(done.stdout))
    problems: dict[str, str | None] = {}
    for number, steps in answers.items():
        try:
            contents = fold(deltas[f"q{number}"], len(steps))
        except BadDelta as problem:
            problems[f"q{number} view"] = str(problem)
            continue
        for step, (answer, docs) in enumerate(zip(steps, contents, strict=True), start=1):
            problems[f"q{number} view, step {step}"] = mismatch(answer, docs, ordered=False)
    return problems


def check_query(
    program: str, folder: Path, text: str, answer: Answer, typed: bool
) -> tuple[str | None, float]:
    inputs = [f"{t}={folder / t}.jsonl" for t in KEYS if re.search(rf"\b{t}\b", text)]
    spec = ["--spec", str(folder / "tables.sql")] if typed else []
    started = time.monotonic()
    done = call(program, "query", text, *inputs, *spec, "--output", "jsonl", timeout=TIMEOUT)
    seconds = time.monotonic() - started
    if done.returncode != DONE:
        return complaint(done), seconds
    return mismatch(answer, parse_lines(done.stdout), ordered=True), seconds


def check_plan(program: str, folder: Path) -> str | None:
    done = call(program, "explain", folder / "spec.sql")
    if done.returncode != DONE:
        return complaint(done)
    return "\n".join(line for line in done.stdout.split("\n") if "scan join" in line) or None


def prepare(tpch: Tpch, folder: Path, numbers: list[int], seed: int) -> dict[int, list[Answer]]:
    """Write the specs and inputs. Returns each query's answers before and after the changes."""
    views = "".join(f"CREATE VIEW q{n} AS\n{tpch.queries[n]};\n" for n in numbers)
    (folder / "tables.sql").write_text(tpch.schema())
    (folder / "spec.sql").write_text(tpch.schema() + views)
    load = []
    for table in KEYS:
        rows = tpch.rows(table)
        (folder / f"{table}.jsonl").write_text("".join(show(row) + "\n" for row in rows))
        load += [{"op": "insert", "table": table, "doc": row} for row in rows]
    before = {number: tpch.answer(number) for number in numbers}
    changes = tpch.change(seed)
    (folder / "changes.jsonl").write_text(transactions([load, changes]))
    print(f"{len(load)} rows, then {len(changes)} changes")
    return {number: [before[number], tpch.answer(number)] for number in numbers}


def run(program: str, folder: Path, numbers: list[int], seed: int) -> int:
    tpch = Tpch()
    answers = prepare(tpch, folder, numbers, seed)
    problems = {"explain": check_plan(program, folder)} | check_views(program, folder, answers)
    notes = {}
    for number, (before, after) in answers.items():
        name, text = f"q{number}", tpch.queries[number]
        problems[f"{name} query"], typed = check_query(program, folder, text, before, True)
        notes[name], untyped = check_query(program, folder, text, before, False)
        failed = any(p for what, p in problems.items() if what.split()[0] in (name, "run"))
        same = mismatch(before, after.rows[: after.limit], ordered=False) is None
        print(
            f"{name:<3} {'FAIL' if failed else 'ok':<4} {before.limit:>3} rows, then "
            f"{after.limit:>3} {'(the same)' if same else '':<10}  query {typed:5.2f} s, "
            f"schemaless {untyped:5.2f} s{' (differs)' if notes[name] else ''}",
            flush=True,
        )
    for name, note in notes.items():
        if note:
            print(f"note: {name} without a schema: {note}")
    failures = [f"FAIL {what}: {problem}" for what, problem in problems.items() if problem]
    print(*failures, f"{len(problems) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the freshet program")
    parser.add_argument("--only", type=int, nargs="+", choices=range(1, 23), metavar="N")
    parser.add_argument("--seed", type=int, default=0, help="picks the round of changes")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave specs and inputs here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return run(args.program, folder, args.only or list(range(1, 23)), args.seed)


if __name__ == "__main__":
    sys.exit(main())
