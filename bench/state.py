"""Times --state on the shop stream, and a restart, and weighs the directory as updates pile up.

usage: state.py FRESHET [CHANGES] [WORKERS]

The state lies in the temporary folder, so TMPDIR must be on a real disk.
"""

import contextlib
import filecmp
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROUNDS = 3
VIEWS = ["paid_orders", "order_details", "region_revenue", "category_units"]
TABLES = ["customers", "products", "orders"]
# One view reads every field of a table, and the other every row, so it keeps all of both.
KEEPERS = """
  {0}_fields: {{inputs: {0}, ops: [{{"@select": {{"@eq": [$, 0]}}}}]}}
  {0}_rows: {{sql: "SELECT count(*) FROM {0}"}}
"""
SINK = "  {}: {{module: file, inputs: {}, config: {{path: {}.jsonl}}}}\n"


class Shop:
    def __init__(self, program: str, count: int, workers: str, folder: Path) -> None:
        write = ["bench", "shop", f"--size={count}", f"--write={folder}", f"--view={VIEWS[0]}"]
        subprocess.run([program, *write], check=True)
        self.program, self.count, self.workers, self.folder = program, count, workers, folder
        self.changes, self.state = folder / "changes.jsonl", folder / "state"

    def command(self, name: str, view: str) -> list[str]:
        """Writes the view's deltas to NAME.jsonl."""
        text = (self.folder / "spec.yaml").read_text() + "".join(map(KEEPERS.format, TABLES))
        text += "pipeline:\n" + SINK.format("out", [view], name)
        if name == "whole":
            keepers = [f"{table}_{part}" for table in TABLES for part in ("fields", "rows")]
            text += SINK.format("keep", keepers, "kept")
        spec = self.folder / f"{name}.yaml"
        spec.write_text(text)
        flags = [f"--state={self.state}"] if name == "durable" else []
        return [self.program, "run", str(spec), f"--workers={self.workers}", *flags]

    def seconds(self, name: str, view: str) -> float:
        command = [*self.command(name, view), str(self.changes)]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        taken = time.perf_counter() - start
        if not filecmp.cmp(self.folder / f"{name}.jsonl", self.folder / "plain.jsonl", False):
            sys.exit(f"{view}, {name}: the result is wrong")
        return taken

    def race(self, view: str) -> None:
        times = defaultdict(list)
        for _ in range(ROUNDS):
            shutil.rmtree(self.state, ignore_errors=True)
            for name in ("plain", "whole", "durable"):
                times[name].append(self.seconds(name, view))
            times["restart"].append(self.seconds("durable", view))
        plain, whole, durable, restart = (statistics.median(each) for each in times.values())
        print(
            f"{view:15} {plain:6.2f} {whole:6.2f} {durable:8.2f} {restart:8.2f}"
            f" {whole / durable:14.0%} {restart / whole:14.2f} {restart / plain:14.2f}"
        )

    def mebibytes(self) -> float:
        size = 0
        for file in self.state.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                size += file.stat().st_size
        return size / 2**20

    def weigh(self, passes: int) -> float:
        """Each pass is the first half of the stream, with every document altered."""
        shutil.rmtree(self.state, ignore_errors=True)
        lines = self.changes.read_bytes().splitlines(keepends=True)[: self.count // 2]
        most = 0.0
        with subprocess.Popen(self.command("durable", VIEWS[1]), stdin=subprocess.PIPE) as run:
            assert run.stdin
            for number in range(passes):
                for start in range(0, len(lines), 10_000):
                    chunk = b"".join(lines[start : start + 10_000])
                    run.stdin.write(chunk.replace(b'"doc":{', b'"doc":{"pass":%d,' % number))
                    most = max(most, self.mebibytes())
        if run.returncode != 0:
            sys.exit("the run failed")
        size = self.mebibytes()
        print(f"{passes * len(lines):10,} changes: {size:6.1f} MiB, and {most:6.1f} on the way")
        return size


def main(shop: Shop) -> None:
    print(f"{shop.count:,} changes, --workers={shop.workers}, median seconds of {ROUNDS}")
    print("plain: in memory, with the fields that are read; whole: with whole documents")
    print(f"{'':15}  plain  whole  durable  restart  whole/durable  restart/whole  restart/plain")
    for view in VIEWS:
        shop.race(view)
    print(f"disk use with {VIEWS[1]}, over the same keys")
    once = shop.weigh(1)
    print(f"ten times the updates take {shop.weigh(10) / once:.2f} times the disk")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="freshet-state-") as scratch:
        size = int(sys.argv[2]) if sys.argv[2:] else 500_000
        main(Shop(sys.argv[1], size, sys.argv[3] if sys.argv[3:] else "1", Path(scratch)))
