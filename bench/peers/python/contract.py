"""What the Python peers share: their command line, their batches and their last words."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path


def parse_arguments(description: str | None, views: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suite", choices=["shop"])
    parser.add_argument("view", choices=list(views))
    parser.add_argument("changes", type=Path)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--batch", type=int, default=10_000)
    return parser.parse_args()


def batches(changes: Path, size: int) -> Iterator[list[bytes]]:
    with changes.open("rb") as lines:
        while batch := list(islice(lines, size)):
            yield batch


def report(**figures: float) -> None:
    print(json.dumps(figures), file=sys.stderr)
