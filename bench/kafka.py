"""Times the draining of a topic's backlog, against kcat. It starts a broker of its own.

usage: kafka.py FRESHET [MESSAGES]

Freshet parses each message, keeps a keyed table and maintains an aggregate. kcat only counts them.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path

from formats import orders
from timing import Runs, median_seconds

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/servers"))
from kafka_broker import Broker  # noqa: E402

PARTITIONS = 4
REPEATS = 5  # Of the same rows, which are slow to make.
SPEC = """
pipeline:
  feed: {module: kafka, config: {brokers: "%s", topic: orders, follow: false, snapshot: %s}}
tables: {orders: {key: id, inputs: [feed]}}
views: {units: {sql: "SELECT region, sum(quantity) AS n FROM orders GROUP BY region"}}
"""


def fill(broker: Broker, messages: int) -> Counter[str]:
    """Gives the view that they lead to."""
    rows = orders(messages // REPEATS)
    lines = "".join(f"{row['id']}|{json.dumps(row, separators=(',', ':'))}\n" for row in rows)
    broker.create("orders", PARTITIONS)
    broker.kcat("-P", "-t", "orders", "-K|", stdin=lines.encode() * REPEATS)
    units: Counter[str] = Counter()
    for row in {row["id"]: row for row in rows}.values():
        units[str(row["region"])] += int(row["quantity"])
    return units


def compare(program: str, broker: Broker, messages: int) -> None:
    units = fill(broker, messages)

    def freshet(snapshot: bool) -> list[str]:
        spec = broker.folder / f"{snapshot}.yaml"
        spec.write_text(SPEC % (broker.address, snapshot))
        return [program, "run", str(spec), "--output=snapshot"]

    def is_right(output: bytes) -> bool:
        if output.startswith(b"\n"):
            return len(output) == messages
        docs = (json.loads(line) for line in output.splitlines())
        return {doc["region"]: doc["n"] for doc in docs} == units

    kcat = ["kcat", "-b", broker.address, "-C", "-t", "orders", "-q", "-f\\n", f"-c{messages}"]
    # Once its queue is full, librdkafka stops fetching for up to a second.
    deep_queue = ["-Xqueued.min.messages=10000000", "-Xqueued.max.messages.kbytes=2000000"]
    commands = {
        "kcat": kcat,
        "kcat, deep queue": kcat + deep_queue,
        "freshet": freshet(snapshot=True),
        "freshet, in steps": freshet(snapshot=False),
    }
    runs: Runs = {name: (command, Path(os.devnull)) for name, command in commands.items()}
    seconds = median_seconds(runs, is_right)
    best = min(seconds["kcat"], seconds["kcat, deep queue"])
    for name, each in seconds.items():
        print(f"{name:18}{messages / each:12,.0f} messages/s{best / each:7.2f}x the better kcat")


def main() -> None:
    messages = int(sys.argv[2]) // REPEATS * REPEATS if len(sys.argv) > 2 else 1_500_000
    with Broker(quick_start=False) as broker:
        compare(sys.argv[1], broker, messages)


if __name__ == "__main__":
    main()
