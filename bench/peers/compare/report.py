"""The comparison as Markdown tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from .programs import FRESHET
from .results import Entry, Results

LEGEND = (
    "Figures are medians. Speed is Freshet's throughput over the other's, so above 1 is a win. "
    "The CPU and memory ratios are Freshet's use over the other's, so below 1 is a win."
)


class Pair(NamedTuple):
    ours: Entry
    theirs: Entry

    def ratio(self, figure: str) -> float | None:
        if figure == "speed":
            return self.ours.rate / self.theirs.rate
        # What part of the stream cost says nothing exact about all of it.
        return None if self.theirs.stopped_early else self.ours[figure] / self.theirs[figure]


def show(value: float | None) -> str:
    if value is None:
        return ""
    if value < 0.1:
        return f"{value:.2g}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(heading) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, rule, *rows])


def workers_text(count: int) -> str:
    return "1 worker" if count == 1 else f"{count} workers"


def pair_up(entries: list[Entry]) -> dict[str, list[Pair]]:
    """Freshet beside each peer with as many workers, and beside itself with one, by title."""
    ours = {(e.suite, e.view, e.workers): e for e in entries if e.program == FRESHET.label}
    pairs = defaultdict(list)
    for entry in entries:
        workers = workers_text(entry.workers)
        if entry.program != FRESHET.label:
            peer = ours.get((entry.suite, entry.view, entry.workers))
            if peer:
                pairs[f"{entry.suite} against {entry.program}, {workers}"].append(Pair(peer, entry))
        elif entry.workers > 1 and (alone := ours.get((entry.suite, entry.view, 1))):
            pairs[f"{entry.suite}, Freshet's {workers} against 1"].append(Pair(entry, alone))
    return pairs


def ratios(pairs: list[Pair], figure: str) -> list[float]:
    return [ratio for pair in pairs if (ratio := pair.ratio(figure)) is not None]


def mean_ratio(pairs: list[Pair], figure: str) -> str:
    found = ratios(pairs, figure)
    return f"**{show(geometric_mean(found))}**" if found else ""


def summary(pairings: dict[str, list[Pair]]) -> str:
    heading = ["geometric means", "views", "speed", "lowest", "CPU", "memory", "highest"]
    rows = [
        [
            title + (" (stopped early)" if any(p.theirs.stopped_early for p in pairs) else ""),
            str(len(pairs)),
            mean_ratio(pairs, "speed"),
            show(min(ratios(pairs, "speed"))),
            mean_ratio(pairs, "cpu_seconds"),
            mean_ratio(pairs, "peak_mib"),
            show(max(ratios(pairs, "peak_mib"), default=None)),
        ]
        for title, pairs in pairings.items()
    ]
    return table(heading, rows)


def details(pairs: list[Pair]) -> str:
    ours, theirs = pairs[0]
    other = "1 worker" if theirs.program == ours.program else theirs.program
    heading, means = ["view"], ["geometric mean"]
    rows = [[f"`{pair.ours.view}`"] for pair in pairs]
    for unit, figure, ratio in [
        ("wall s", "wall_seconds", "speed"),
        ("CPU s", "cpu_seconds", "cpu_seconds"),
        ("MiB", "peak_mib", "peak_mib"),
    ]:
        heading += [f"Freshet, {unit}", other, "speed" if ratio == "speed" else "ratio"]
        means += ["", "", mean_ratio(pairs, ratio)]
        for row, pair in zip(rows, pairs, strict=True):
            row += map(show, [pair.ours[figure], pair.theirs[figure], pair.ratio(ratio)])
    if all(pair.theirs.has("parse_seconds") for pair in pairs):
        heading.append(f"{other} parsing, s")
        means.append("")
        for row, pair in zip(rows, pairs, strict=True):
            row.append(show(pair.theirs["parse_seconds"]))
    notes = [
        f"{theirs.program} reached its time limit after {theirs['changes']:,.0f} of "
        f"{theirs.changes:,} changes. Its speed is its pace until then, on small tables."
        for _, theirs in pairs
        if theirs.stopped_early
    ]
    if len(rows) > 1:
        rows.append(means)
    return "\n\n".join([table(heading, rows), *notes])


def latencies(entries: list[Entry]) -> str:
    ours = next((entry["p50_us"] for entry in entries if entry.program == FRESHET.label), None)
    heading = ["program", "p50, µs", "p99, µs", "p99.9, µs", "p99 over p50", "p50 over Freshet's"]
    rows = []
    for entry in entries:
        p50, p99, p999 = entry["p50_us"], entry["p99_us"], entry["p999_us"]
        rows.append([entry.program, *map(show, [p50, p99, p999, p99 / p50, ours and p50 / ours])])
    return table(heading, rows)


def markdown(results: Results) -> str:
    right = [entry for entry in results.entries if entry.runs]
    pairings = pair_up([entry for entry in right if entry.suite != "latency"])
    sizes = {entry.suite: f"{entry.suite} {entry.changes:,}" for entry in results.entries}
    parts = [
        "# Freshet and its peers",
        f"{results.machine}. Changes: {', '.join(sizes.values())}.",
        *(f"{peer} was left out: {why}" for peer, why in results.left_out.items()),
        *(
            f"No figure for {e.program} on `{e.view}`, {workers_text(e.workers)}: {e.problem}"
            for e in results.entries
            if e.problem
        ),
    ]
    if pairings:
        parts += [LEGEND, summary(pairings)]
    for title, pairs in pairings.items():
        parts += [f"## {title}", details(pairs)]
    if timed := [entry for entry in right if entry.suite == "latency"]:
        parts += ["## latency of one change a step", latencies(timed)]
    return "\n\n".join(parts) + "\n"
