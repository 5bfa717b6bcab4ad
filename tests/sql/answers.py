"""Read, print and compare answers, whichever system spelled them."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Hashable
from decimal import Decimal
from typing import Any

Json = Any

TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d*?)0*)?(?:Z|\+00:00)?")
POSTGRES_INTERVAL = re.compile(
    r"(?=.)(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mons? ?)?(?:([-+]?\d+) days? ?)?"
    r"(?:([-+]?)(\d\d+):(\d\d):(\d\d(?:\.\d+)?))?"
)
ISO_INTERVAL = re.compile(
    r"(-?)P(?=.*\d)(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?"
    r"(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d+)?)S)?)?"
)


def parse(text: str) -> Json:
    """JSON with exact numbers."""
    return json.loads(text, parse_float=Decimal)


def parse_lines(text: str) -> list[Json]:
    return [parse(line) for line in text.split("\n") if line]


def show(value: Json) -> str:
    match value:
        case Decimal():
            return str(value)
        case list():
            return "[" + ",".join(map(show, value)) + "]"
        case dict():
            return "{" + ",".join(f"{show(name)}:{show(v)}" for name, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def respell(value: Json) -> Json:
    """The value with its timestamps and intervals as Freshet prints them."""
    match value:
        case list():
            return [respell(item) for item in value]
        case dict():
            return {name: respell(item) for name, item in value.items()}
        case str() if found := TIMESTAMP.fullmatch(value):
            return found[1] + (f".{found[2]}" if found[2] else "") + "Z"
        case str() if found := POSTGRES_INTERVAL.fullmatch(value):

            def fields(sign: str, numbers: tuple[str, ...], units: str) -> str:
                pairs = zip(numbers, units, strict=True)
                return "".join(f"{Decimal(sign + n)}{u}" for n, u in pairs if n and Decimal(n))

            days = fields("", found.groups()[:3], "YMD")
            time = fields(found[4] or "", found.groups()[4:], "HMS")
            return f"P{days}T{time}" if time else f"P{days}" if days else "PT0S"
    return value


def freeze(value: Json) -> Hashable:
    """A form that is equal for equal values: 1.0 is 1, a day is 24 hours, field order is free."""
    match value:
        case bool():
            return ("boolean", value)
        case list():
            return ("list", *map(freeze, value))
        case dict():
            return frozenset((name, freeze(item)) for name, item in value.items())
        case str():
            text: str = respell(value)
            if not (found := ISO_INTERVAL.fullmatch(text)):
                return text
            sign = -1 if found[1] else 1
            y, m, d, hours, minutes, seconds = (sign * Decimal(n or 0) for n in found.groups()[1:])
            return ("interval", y * 12 + m, ((d * 24 + hours) * 60 + minutes) * 60 + seconds)
    number_or_null: Hashable = value
    return number_or_null


def is_number(value: Json) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool)


def close(left: Json, right: Json) -> bool:
    """Equal, or numbers within a relative 1e-9."""
    if is_number(left) and is_number(right):
        return math.isclose(left, right, rel_tol=1e-9)
    return freeze(left) == freeze(right)


def same_row(left: Json, right: Json, inexact: Collection[str]) -> bool:
    return left.keys() == right.keys() and all(
        close(value, right[name]) if name in inexact else freeze(value) == freeze(right[name])
        for name, value in left.items()
    )


def without(rows: list[Json], others: list[Json]) -> list[Json]:
    counts = Counter(map(freeze, others))
    left = []
    for row in rows:
        frozen = freeze(row)
        counts[frozen] -= 1
        if counts[frozen] < 0:
            left.append(row)
    return left


def difference(
    wanted: list[Json], got: list[Json], inexact: Collection[str] = ()
) -> tuple[list[Json], list[Json]]:
    """The missing and the extra rows, as bags. Columns in `inexact` need only be close."""
    missing, extra = [], without(got, wanted)
    for row in without(wanted, got):
        twin = next((i for i, other in enumerate(extra) if same_row(row, other, inexact)), None)
        if twin is None:
            missing.append(row)
        else:
            del extra[twin]
    return missing, extra
