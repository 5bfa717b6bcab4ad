"""Times a view with and without a transformer, and the ways of calling one over gRPC.

usage: plugins.py BUILD_FOLDER, after `./dev test`
"""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Runs, median_seconds

CALLS = 50_000
VIEW = """
tables: {{customers: {{key: id}}, products: {{key: id}}, orders: {{key: id}}}}
views: {{copy: {{inputs: orders, key: id, ops: [{ops}]}}}}
"""


def compare(program: Path, specs: dict[str, str], changes: Path) -> None:
    """All must print the same."""
    runs: Runs = {}
    for name, text in specs.items():
        spec = changes.with_name(f"{len(runs)}.yaml")
        spec.write_text(text)
        runs[name] = ([str(program), "run", str(spec), "--workers=1"], changes)
    outputs: set[int] = set()

    def is_same(output: bytes) -> bool:
        outputs.add(hash(output))
        return len(outputs) == 1 and output != b""

    with open(changes) as lines:
        count = sum(1 for _ in lines)
    for name, seconds in median_seconds(runs, is_same).items():
        print(f"  {name:24} {seconds:6.2f} s {count / seconds:10,.0f} changes/s")


def main(build: Path, folder: Path) -> None:
    program, changes = build / "freshet", folder / "changes.jsonl"
    subprocess.run([program, "bench", "shop", "--write", folder, "--view=paid_orders"], check=True)
    print("the shop stream, copying whole orders")
    compare(
        program,
        {
            "no transformer": VIEW.format(ops=""),
            "identity, in process": VIEW.format(ops='{"@transform": identity}'),
        },
        changes,
    )

    print(f"{CALLS:,} new orders through the C++ example of uppercase")
    with open(changes) as lines, open(folder / "few.jsonl", "w") as few:
        by_id = {
            line.split('"id":')[1].split(",")[0]: line
            for line in itertools.islice(lines, 8 * CALLS)
            if '"orders"' in line and '"delete"' not in line
        }
        few.writelines(itertools.islice(by_id.values(), CALLS))
    with subprocess.Popen(
        [build / "uppercase_server", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        grpc = f"type: grpc, address: '{server.stdout.readline().strip()}', mode:"
        entries = {
            "unary, one at a time": f"{grpc} unary, max_in_flight: 1",
            "unary, 64 in flight": f"{grpc} unary",
            "stream": f"{grpc} stream",
            "shared library": (
                f"type: library, path: {build}/plugin-dir/libexamples.so, name: uppercase"
            ),
        }
        view = VIEW.format(ops='{"@transform": p}')
        try:
            compare(
                program,
                {name: f"plugins: {{p: {{{entry}}}}}{view}" for name, entry in entries.items()},
                folder / "few.jsonl",
            )
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="freshet-plugins-") as scratch:
        main(Path(sys.argv[1]).absolute(), Path(scratch))
