"""The comparison as an SVG bar chart: a band for each suite, a column for each worker count.

It has no background, and its colours are mid-tones, so one file serves light and dark pages.
"""

from collections.abc import Iterator
from html import escape
from itertools import groupby

from .programs import FRESHET
from .report import workers_text
from .results import Entry, Results

INK, OURS, THEIRS = "#768390", "#2f81f7", "#9aa4af"
MARGIN, VIEW_WIDTH, NAME_WIDTH, BAR_WIDTH, VALUE_WIDTH = 12, 110, 120, 190, 55
COLUMN_WIDTH = NAME_WIDTH + BAR_WIDTH + VALUE_WIDTH
ROW, BAR, GAP = 15, 11, 9


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def brief(rate: float) -> str:
    for size, suffix in [(1e6, "M"), (1e3, "k")]:
        if rate >= size * 0.9995:
            return f"{rate / size:.3g}{suffix}"
    return f"{rate:.3g}"


def bar(entry: Entry, x: int, y: int, longest: float) -> Iterator[str]:
    ours = entry.program == FRESHET.label
    style = f'fill="{OURS}" font-weight="600"' if ours else ""
    length = max(1, BAR_WIDTH * entry.rate / longest)
    x += NAME_WIDTH
    yield text(x - 6, y + BAR - 1, entry.program, f'text-anchor="end" {style}')
    yield (
        f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR}" rx="1" '
        f'fill="{OURS if ours else THEIRS}"/>'
    )
    note = " (stopped early)" if entry.stopped_early else ""
    yield text(x + length + 5, y + BAR - 1, brief(entry.rate) + note, style)


def svg(results: Results) -> str:
    entries = [entry for entry in results.entries if entry.runs]
    counts = sorted({entry.workers for entry in entries})
    columns = {n: MARGIN + VIEW_WIDTH + i * COLUMN_WIDTH for i, n in enumerate(counts)}
    width = 2 * MARGIN + VIEW_WIDTH + max(1, len(counts)) * COLUMN_WIDTH
    y = MARGIN + ROW
    title = "Changes a second. Longer is faster; each suite has its own scale."
    shapes = [text(MARGIN, y, title, 'font-size="13"')]
    for suite, band in groupby(entries, lambda entry: entry.suite):
        in_suite = list(band)
        longest = max(entry.rate for entry in in_suite)
        y += 2 * ROW
        name = "latency (median step)" if suite == "latency" else suite
        shapes.append(text(MARGIN, y, name, 'font-size="14" font-weight="600"'))
        for workers in sorted({entry.workers for entry in in_suite}):
            shapes.append(text(columns[workers] + NAME_WIDTH, y, workers_text(workers)))
        shapes.append(f'<path d="M{MARGIN} {y + 6}H{width - MARGIN}" stroke="{INK}" opacity=".4"/>')
        y += GAP
        for view, group in groupby(in_suite, lambda entry: entry.view):
            in_view = list(group)
            # Programs that have the most columns come first, so that each has one row in all.
            names = [entry.program for entry in in_view]
            rows = sorted(dict.fromkeys(names), key=names.count, reverse=True)
            y += GAP
            shapes.append(text(MARGIN, y + BAR - 1, view, 'font-size="12"'))
            for entry in in_view:
                top = y + ROW * rows.index(entry.program)
                shapes += bar(entry, columns[entry.workers], top, longest)
            y += ROW * len(rows)
    height = y + MARGIN
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-size="11" fill="{INK}" '
        'font-family="Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, f"<title>{title}</title>", *shapes, "</svg>\n"])
