"""Run a freshet program, and fold its deltas back into views."""

import subprocess
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

from answers import Json, freeze, show

DONE, BAD_SPEC, DONE_WITH_ERRORS = 0, 2, 3
TIMED_OUT = 124


class BadDelta(Exception):
    """A delta that does not follow from the ones before it."""


def call(*command: str | Path, timeout: float = 60) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, TIMED_OUT, "", f"no answer in {timeout} s")


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    return f"exit status {done.returncode}: {done.stderr.strip()[:600]}"


def transactions(steps: Iterable[list[Json]]) -> str:
    """Input that gives one step for each list of changes, under `--batch 1`."""
    lines = (line for step in steps for line in ({"op": "begin"}, *step, {"op": "commit"}))
    return "".join(show(line) + "\n" for line in lines)


def by_view(deltas: list[Json]) -> defaultdict[str, list[Json]]:
    views = defaultdict(list)
    for delta in deltas:
        views[delta["view"]].append(delta)
    return views


def require(holds: bool, delta: Json, problem: str) -> None:
    if not holds:
        raise BadDelta(f"{problem}: {show(delta)}")


def fold(deltas: list[Json], steps: int) -> list[list[Json]]:
    """One view's documents after each step. Checks that its deltas are consistent and minimal."""
    by_step = defaultdict(list)
    for delta in deltas:
        require(1 <= delta["step"] <= steps, delta, "a step that the input does not have")
        by_step[delta["step"]].append(delta)
    keyed: dict[Hashable, Json] = {}
    bag: defaultdict[Hashable, list[Json]] = defaultdict(list)
    contents = []
    for step in range(1, steps + 1):
        seen: dict[Hashable, str] = {}
        adding = False
        for delta in by_step[step]:
            op, doc = delta["op"], freeze(delta["doc"])
            require(op != "delete" or not adding, delta, "a delete after an addition")
            adding = op != "delete"
            if "key" in delta:
                key = freeze(delta["key"])
                require(key not in seen, delta, "a second delta for one key")
                seen[key] = op
                before = freeze(keyed.pop(key, None))
                if adding:
                    require(op == "upsert" and before != doc, delta, "a needless change")
                    keyed[key] = delta["doc"]
                else:
                    require(before == doc, delta, "a delete without the key's last document")
                continue
            require(seen.setdefault(doc, op) == op, delta, "both deleted and inserted")
            if adding:
                require(op == "insert", delta, "an upsert without a key")
                bag[doc].append(delta["doc"])
            else:
                require(bool(bag[doc]), delta, "a delete of what is not in the view")
                bag[doc].pop()
        contents.append([*keyed.values(), *(doc for copies in bag.values() for doc in copies)])
    return contents
