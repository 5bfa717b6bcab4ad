"""Times one process."""

import json
import resource
import subprocess
import time
from pathlib import Path

from .check import Wrong
from .programs import Command
from .results import Figures


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def last_line(text: bytes) -> str:
    return text.decode(errors="replace").strip().rpartition("\n")[2]


def own_figures(text: bytes) -> Figures:
    line = last_line(text)
    reported = json.loads(line) if line.startswith("{") else {}
    return {name: value for name, value in reported.items() if isinstance(value, int | float)}


def measure(program: Path, command: Command, output: Path) -> Figures:
    # GNU time starts it, since a child of this process would begin with this one's peak memory.
    peak = output.with_suffix(".peak")
    output.unlink(missing_ok=True)
    with command.stdin.open("rb") as source, output.open("wb") as sink:
        wall, cpu = time.perf_counter(), children_cpu_seconds()
        done = subprocess.run(
            ["time", "--format=%M", "--output", peak, program, *command.arguments],
            stdin=source,
            stdout=sink,
            stderr=subprocess.PIPE,
        )
        wall, cpu = time.perf_counter() - wall, children_cpu_seconds() - cpu
    if done.returncode != 0:
        raise Wrong(f"it ended with status {done.returncode}: {last_line(done.stderr)}")
    if command.checks_itself:
        return own_figures(output.read_bytes())
    return own_figures(done.stderr) | {
        "wall_seconds": wall,
        "cpu_seconds": cpu,
        "peak_mib": int(peak.read_text()) / 1024,
    }
