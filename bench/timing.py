"""Runs commands in turns, from a file to a file."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 5
Runs = dict[str, tuple[list[str], Path]]  # By name: a command, and its standard input.


def median_seconds(runs: Runs, is_right: Callable[[bytes], bool]) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, (command, path) in runs.items():
            with open(path) as source, tempfile.TemporaryFile() as output:
                start = time.perf_counter()
                subprocess.run(command, stdin=source, stdout=output, check=True)
                seconds[name].append(time.perf_counter() - start)
                output.seek(0)
                if not is_right(output.read()):
                    sys.exit(f"{name}: the result is wrong")
    return {name: statistics.median(each) for name, each in seconds.items()}
