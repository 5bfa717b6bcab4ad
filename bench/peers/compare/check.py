"""Folds deltas into a view, and compares it with the expected documents."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

Documents = Counter[Hashable]


class Wrong(Exception):
    """A run that gives no figure."""


def read_lines(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.JSONDecoder(parse_float=Decimal).decode, lines)


def freeze(value: Any) -> Hashable:
    """Numbers compare by value. Fields have no order, nor has the one list, which is gathered."""
    if isinstance(value, dict):
        return tuple([(name, freeze(value[name])) for name in sorted(value)])
    if isinstance(value, list):
        return frozenset(Counter(map(freeze, value)).items())
    scalar: Hashable = value
    return scalar


def key_of(delta: Any) -> Hashable:
    """None in a view with no key. The floor writes no step or key: its key is its first field."""
    if "step" not in delta:
        return freeze(next(iter(delta["doc"].values())))
    return tuple(delta["key"]) if "key" in delta else None


def fold(deltas: Path) -> Documents:
    bag: Documents = Counter()
    keyed: dict[Hashable, Any] = {}
    last_step: dict[Hashable, int] = {}
    for number, delta in enumerate(read_lines(deltas), start=1):
        key, deletes = key_of(delta), delta["op"] == "delete"
        if key is None:
            bag[freeze(delta["doc"])] += -1 if deletes else 1
            continue
        step = delta.get("step", number)
        if step <= last_step.get(key, 0):
            raise Wrong(f"delta {number} repeats a step for the key {key}")
        last_step[key] = step
        if not deletes:
            keyed[key] = delta["doc"]
        elif keyed.pop(key, None) is None:
            raise Wrong(f"delta {number} deletes the absent key {key}")
    bag.update(map(freeze, keyed.values()))
    return bag


def check(deltas: Path, expected: Path) -> None:
    try:
        surplus = fold(deltas)
    except (ValueError, LookupError, TypeError) as error:
        raise Wrong(f"its output is not deltas: {error!r}") from error
    surplus.subtract(map(freeze, read_lines(expected)))
    if any(surplus.values()):
        missing, extra = (-surplus).total(), (+surplus).total()
        raise Wrong(f"its view lacks {missing} documents and has {extra} too many")
