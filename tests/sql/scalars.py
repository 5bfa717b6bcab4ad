#!/usr/bin/env python3
"""Evaluate constant SQL expressions, one a line, in PostgreSQL and in Freshet, and compare."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial
from pathlib import Path

from answers import Json, close, freeze, is_number, parse, parse_lines, show
from deltas import BAD_SPEC, DONE, DONE_WITH_ERRORS, call, complaint
from postgres_server import Reply, temporary_postgres

TEXT_TYPES = ("text", "character varying", "character", "name")
DOUBLE_TYPES = ("double precision", "real")


def scale(number: int | Decimal) -> int:
    return max(0, -int(Decimal(number).as_tuple().exponent))


def agrees(sql_type: str, wanted: Json, got: Json) -> bool:
    if sql_type.endswith("[]") and isinstance(wanted, list) and isinstance(got, list):
        return len(wanted) == len(got) and all(map(partial(agrees, sql_type), wanted, got))
    sql_type = sql_type.removesuffix("[]")
    if sql_type in TEXT_TYPES:  # even if it looks like a time
        return bool(wanted == got)
    if sql_type in DOUBLE_TYPES:
        return close(wanted, got)
    if sql_type == "numeric" and is_number(wanted) and is_number(got):
        return bool(wanted == got) and scale(wanted) == scale(got)
    return freeze(wanted) == freeze(got)


def check(program: str, query: str, reply: Reply) -> str | None:
    """What is wrong with Freshet's answer, if anything."""
    done = call(program, "query", query, "--output", "jsonl")
    got = done.stdout.strip() if done.returncode == DONE else complaint(done)
    if reply.error:
        if done.returncode in (BAD_SPEC, DONE_WITH_ERRORS) and done.stderr.strip():
            return None
        return f"wanted an error ({reply.error}), got {got}"
    wanted = parse_lines(reply.text)
    try:
        rows = parse_lines(done.stdout)
    except ValueError:
        return f"the output is not JSON: {got}"
    if done.returncode == DONE and [list(row) for row in rows] == [["value"]] * len(wanted):
        pairs = zip(wanted, rows, strict=True)
        if all(agrees(sql_type, parse(text), row["value"]) for (sql_type, text), row in pairs):
            return None
    shown = ", ".join(f"{show(parse(text))} ({sql_type})" for sql_type, text in wanted)
    return f"wanted {shown or 'no row'}, got {got or 'no row'}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the freshet program")
    parser.add_argument("--file", type=Path, default=Path(__file__).with_suffix(".sql"))
    parser.add_argument("--only", default="", help="run expressions that contain this")
    args = parser.parse_args()
    lines = {
        number: line.strip()
        for number, line in enumerate(args.file.read_text("utf-8").split("\n"), start=1)
        if line.strip() and not line.lstrip().startswith("--") and args.only in line
    }
    queries = [f"SELECT {line} AS value" for line in lines.values()]
    typed = "json_build_array(pg_typeof(value)::text, coalesce(to_json(value)::text, 'null'))"
    with temporary_postgres() as postgres:
        replies = postgres.run([f"SELECT {typed} FROM ({query}) r" for query in queries])
    with ThreadPoolExecutor() as pool:
        problems = list(pool.map(partial(check, args.program), queries, replies))
    for (number, line), problem in zip(lines.items(), problems, strict=True):
        if problem:
            print(f"FAIL {args.file.name}:{number}: {line}\n  {problem}")
    failed, errors = sum(map(bool, problems)), sum(bool(reply.error) for reply in replies)
    print(f"{len(lines) - failed} passed, {failed} failed; {errors} are errors in PostgreSQL")
    return 1 if failed or not lines else 0


if __name__ == "__main__":
    sys.exit(main())
