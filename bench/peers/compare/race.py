"""Runs the programs in turns on one view, and checks every run."""

import hashlib
import sys
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from .check import Wrong, check
from .measure import measure
from .programs import FRESHET, Command, Program
from .results import Entry, Figures
from .suites import Workload


@dataclass(frozen=True)
class Rules:
    rounds: int
    slow_rounds: int
    workers: list[int]
    time_limit: int


@dataclass
class Race:
    work: Workload
    rules: Rules
    programs: list[tuple[Program, Path]]
    freshet: Path
    right_outputs: set[bytes] = field(default_factory=set)  # By hash: folding is slow.

    def run(self) -> list[Entry]:
        work, rules = self.work, self.rules
        lanes = [
            (program, path, Entry(work.suite, work.view, program.label, n, work.change_count))
            for n in sorted({1, *rules.workers})
            for program, path in self.programs
            if n in self.worker_counts(program)
        ]
        for done in range(max(rules.rounds, rules.slow_rounds)):
            for program, path, entry in lanes:
                rounds = rules.slow_rounds if program.slow else rules.rounds
                if done < rounds and not entry.problem:
                    self.take_turn(program, path, entry)
        return [entry for _, _, entry in lanes]

    def worker_counts(self, program: Program) -> list[int]:
        if self.work.suite == "latency" or not program.threaded:
            return [1]
        if program is FRESHET and not all(other.threaded for other, _ in self.programs):
            return [1, *self.rules.workers]
        return self.rules.workers

    def take_turn(self, program: Program, path: Path, entry: Entry) -> None:
        command = program.start(self.work, entry.workers)
        if program.takes_time_limit:
            limit = f"--time-limit={self.rules.time_limit}s"
            command = replace(command, arguments=[*command.arguments, limit])
        try:
            entry.runs.append(self.run_checked(path, command))
            outcome = f"{entry.rate:,.0f} changes a second"
        except Wrong as wrong:
            entry.runs.clear()
            entry.problem = outcome = str(wrong)
        who = f"{entry.program} (workers: {entry.workers})"
        print(f"{entry.suite} {entry.view}, {who}: {outcome}", file=sys.stderr)

    def run_checked(self, path: Path, command: Command) -> Figures:
        deltas, changes = self.work.folder / "deltas.jsonl", self.work.change_count
        figures = {"changes": changes} | measure(path, command, deltas)
        if command.checks_itself:
            return figures
        with deltas.open("rb") as output:
            digest = hashlib.file_digest(output, "sha256").digest()
            output.seek(0)
            figures["delta_lines"] = sum(1 for _ in output)
        if figures["changes"] < changes:
            check(deltas, self.expected_after(int(figures["changes"])))
        elif digest not in self.right_outputs:
            check(deltas, self.work.expected)
            self.right_outputs.add(digest)
        return figures

    def expected_after(self, changes: int) -> Path:
        """The suite has no answer for a run that stopped early, so Freshet's is taken."""
        work = self.work
        prefix, answer = work.folder / "prefix.jsonl", work.folder / "answer.jsonl"
        with work.changes.open("rb") as source, prefix.open("wb") as sink:
            sink.writelines(islice(source, changes))
        snapshot = Command(["run", work.spec, prefix, "--view", work.view, "--output=snapshot"])
        measure(self.freshet, snapshot, answer)
        return answer
