"""The raw figures of a comparison, and their file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Self

Figures = dict[str, float]


@dataclass
class Entry:
    """All rounds of one program on one view. One that has a problem has no runs."""

    suite: str
    view: str
    program: str
    workers: int
    changes: int
    runs: list[Figures] = field(default_factory=list)
    problem: str | None = None

    def has(self, figure: str) -> bool:
        return bool(self.runs) and all(figure in run for run in self.runs)

    def __getitem__(self, figure: str) -> float:
        return median(run[figure] for run in self.runs)

    @property
    def stopped_early(self) -> bool:
        return any(run["changes"] < self.changes for run in self.runs)

    @property
    def rate(self) -> float:
        """Changes a second; in the latency suite, at the median time of a step."""
        if self.suite == "latency":
            return 1e6 / self["p50_us"]
        return median(run["changes"] / run["wall_seconds"] for run in self.runs)


@dataclass
class Results:
    machine: str
    left_out: dict[str, str] = field(default_factory=dict)  # Why a peer could not be had.
    entries: list[Entry] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n", "utf-8")

    @classmethod
    def load(cls, paths: list[Path]) -> Self:
        parts = [json.loads(path.read_bytes()) for path in paths]
        return cls(
            "; ".join(dict.fromkeys(part["machine"] for part in parts)),
            {peer: why for part in parts for peer, why in part["left_out"].items()},
            [Entry(**entry) for part in parts for entry in part["entries"]],
        )
