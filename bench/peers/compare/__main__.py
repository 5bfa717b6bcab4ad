"""Run Freshet and its peers in turns, check every result, and write a table and a chart."""

import argparse
import gc
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .chart import svg
from .programs import PROGRAMS, ROOT, call
from .race import Race, Rules
from .report import markdown
from .results import Entry, Results
from .suites import VIEWS, Workload


def positive(word: str) -> int:
    if int(word) < 1:
        raise argparse.ArgumentTypeError(f"{word} is less than 1")
    return int(word)


def prebuilt(word: str) -> tuple[str, Path]:
    name, _, path = word.partition("=")
    if name not in PROGRAMS or not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"{word} is not a program's name, `=` and a file")
    return name, Path(path).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev compare", description=__doc__)
    peers = [name for name in PROGRAMS if name != "freshet"]

    def one(flag: str, default: int | None, meaning: str) -> None:
        meaning += f" (default {default})" if default else ""
        parser.add_argument(flag, type=positive, default=default, metavar="N", help=meaning)

    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(VIEWS)} (default all)")
    add("--peer", nargs="*", choices=peers, default=peers, metavar="NAME", help=", ".join(peers))
    add("--view", nargs="+", metavar="V", help="only these views")
    add("--workers", nargs="+", type=positive, default=[1, 2], metavar="N", help="(default 1 2)")
    one("--size", None, "as for `freshet bench`")
    one("--rounds", 5, "runs of each program")
    one("--slow-rounds", 1, "runs of DuckDB, Pathway and Δ-controller")
    one("--time-limit", 180, "seconds after which Δ-controller stops")
    add("--use", nargs="+", type=prebuilt, default=[], metavar="NAME=FILE", help="do not build it")
    add("--out", type=Path, default=ROOT / "build" / "compare", help="(default build/compare)")
    add("--redraw", nargs="+", type=Path, metavar="JSON", help="run nothing; take these figures")
    args = parser.parse_args()

    for suite in set(args.suites) - set(VIEWS):
        parser.error(f"{suite} is not one of {', '.join(VIEWS)}")
    offered = {suite: VIEWS[suite] for suite in args.suites or VIEWS}
    known = [view for views in offered.values() for view in views]
    for view in set(args.view or []) - set(known):
        parser.error(f"{view} is not one of {', '.join(known)}")
    args.views = {
        suite: chosen
        for suite, views in offered.items()
        if (chosen := [view for view in views if view in (args.view or known)])
    }
    return args


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def build(args: argparse.Namespace, left_out: dict[str, str]) -> dict[str, Path]:
    given, paths = dict(args.use), {}
    for name, program in PROGRAMS.items():
        if name not in ["freshet", *args.peer] or args.views.keys().isdisjoint(program.suites):
            continue
        print(f"compare: preparing {program.label}", file=sys.stderr)
        try:
            paths[name] = given.get(name) or program.build()
        except FileNotFoundError as error:
            left_out[program.label] = f"{Path(error.filename).name} was not found."
        except subprocess.CalledProcessError as error:
            left_out[program.label] = f"{Path(error.cmd[0]).name} could not build or install it."
        if "freshet" not in paths:
            sys.exit("compare: Freshet could not be built")
    return paths


def run_suite(suite: str, args: argparse.Namespace, paths: dict[str, Path]) -> Iterator[Entry]:
    rules = Rules(args.rounds, args.slow_rounds, args.workers, args.time_limit)
    programs = [(PROGRAMS[name], paths[name]) for name in paths if suite in PROGRAMS[name].suites]
    flags = [f"--view={view}" for view in args.views[suite]]
    flags += [f"--size={args.size}"] if args.size else []
    with tempfile.TemporaryDirectory(prefix="freshet-compare-") as folder:
        call(paths["freshet"], "bench", suite, "--write", folder, *flags)
        os.sync()  # Or the disk would be busy with these files during the first runs.
        for view in args.views[suite]:
            work = Workload(suite, view, Path(folder))
            yield from Race(work, rules, programs, paths["freshet"]).run()


def main() -> int:
    args = parse_arguments()
    gc.disable()  # Folding makes millions of objects and no cycles.
    args.out.mkdir(parents=True, exist_ok=True)
    if args.redraw:
        results = Results.load(args.redraw)
    else:
        results = Results(describe_machine())
        paths = build(args, results.left_out)
        for suite in args.views:
            for entry in run_suite(suite, args, paths):
                results.entries.append(entry)
                results.save(args.out / "figures.json")
    tables = markdown(results)
    (args.out / "tables.md").write_text(tables, "utf-8")
    (args.out / "chart.svg").write_text(svg(results), "utf-8")
    print(tables, end="")
    print(f"compare: the results are in {args.out}", file=sys.stderr)
    return 1 if any(entry.problem for entry in results.entries) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"compare: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
