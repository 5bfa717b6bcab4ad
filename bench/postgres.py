"""Times the postgres source under pgbench: commit to delta, and a backlog beside pg_recvlogical.

usage: postgres.py FRESHET [TRANSACTIONS]
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/sql"))
from postgres_server import Postgres, environment, temporary_postgres

ROUNDS = 3
RATE = 1000  # Transactions a second, while latency is measured.
LONGEST = 80  # Seconds, for any one program.
TABLES = ["pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"]
VIEW = """
SELECT (SELECT sum(abalance) FROM pgbench_accounts) AS accounts,
       (SELECT sum(tbalance) FROM pgbench_tellers) AS tellers,
       (SELECT sum(bbalance) FROM pgbench_branches) AS branches,
       (SELECT count(*) FROM pgbench_history) AS moves"""
# pgbench's own transaction, but its last statement notes the time just before the commit.
TRANSACTION = """
\\set aid random(1, 100000)
\\set tid random(1, 10)
\\set delta random(-5000, 5000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;
UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = 1;
INSERT INTO pgbench_history VALUES (:tid, 1, :aid, :delta, clock_timestamp());
END;
"""
Delta = dict[str, Any]


class Bench:
    def __init__(self, program: str, server: Postgres, folder: Path) -> None:
        self.program, self.server, self.folder = program, server, folder
        (folder / "transaction.sql").write_text(TRANSACTION)
        self.call("pgbench", "-i", "-q", server.url())
        server.script(
            "ALTER TABLE pgbench_history REPLICA IDENTITY FULL;"
            f"CREATE PUBLICATION bench FOR TABLE {', '.join(TABLES)}"
        )

    def command(self, program: str, *arguments: str) -> list[str]:
        return [str(self.server.programs / program), *arguments]

    def call(self, program: str, *arguments: str) -> None:
        command = self.command(program, *arguments)
        subprocess.run(command, env=environment(), capture_output=True, check=True, timeout=LONGEST)

    def load(self, transactions: int, *flags: str) -> None:
        script = str(self.folder / "transaction.sql")
        each = ["-c", "2", "-t", str(transactions // 2), "-M", "prepared"]
        self.call("pgbench", "-n", *each, "-f", script, *flags, self.server.url())

    @contextmanager
    def freshet(self, views: dict[str, str], *flags: str) -> Iterator[Iterator[Delta]]:
        source = {
            "module": "postgres",
            "config": {"url": self.server.url(), "publication": "bench"},
        }
        spec = {
            "pipeline": {"db": source},
            "tables": {table: {"inputs": ["db"]} for table in TABLES},
            "views": {name: {"sql": query} for name, query in views.items()},
        }
        (self.folder / "spec.json").write_text(json.dumps(spec))
        command = [self.program, "run", "spec.json", *flags]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=self.folder, stdout=pipe, stderr=pipe) as process:
            assert process.stdout
            limit = threading.Timer(LONGEST, process.kill)
            limit.start()
            try:
                yield map(json.loads, process.stdout)
            finally:
                process.terminate()
                said = process.communicate()[1].decode()
                limit.cancel()
                # A new snapshot would be timed in place of the backlog.
                if process.returncode or "again" in said:
                    sys.exit(f"freshet ended with status {process.returncode}: {said}")

    def latencies(self, transactions: int) -> list[float]:
        """From just before each commit until its row's delta is read, in milliseconds."""
        views = {"totals": VIEW, "moves": "SELECT mtime FROM pgbench_history"}
        found = []
        with self.freshet(views) as deltas:
            next(deltas)  # The snapshot is done.
            load = threading.Thread(target=self.load, args=(transactions, "-R", str(RATE)))
            load.start()
            for delta in deltas:
                if delta["view"] == "moves":
                    written = datetime.fromisoformat(delta["doc"]["mtime"]).timestamp()
                    found.append(1000 * (time.time() - written))
                if len(found) == transactions:
                    break
            load.join()
        if len(found) != transactions:
            sys.exit("some deltas never came")
        return found

    def slots(self) -> list[str]:
        """Once all are free."""
        deadline = time.monotonic() + LONGEST
        while self.server.script("SELECT 1 FROM pg_replication_slots WHERE active"):
            if time.monotonic() > deadline:
                sys.exit("a slot is still in use")
            time.sleep(0.05)
        return self.server.script("SELECT slot_name FROM pg_replication_slots").split()

    def drain(self, right: Delta) -> float:
        """With stored state, and from the program's start."""
        start = time.perf_counter()
        with self.freshet({"totals": VIEW}, "--state", "round") as deltas:
            if not any(delta["doc"] == right for delta in deltas):
                sys.exit("the result is wrong")
            return time.perf_counter() - start

    def receive(self, slot: str, end: str) -> float:
        options = ["-o", "proto_version=1", "-o", "publication_names=bench", "-f", os.devnull]
        start = time.perf_counter()
        self.call(
            "pg_recvlogical", "-d", self.server.url(), "-S", slot, "--start", "-E", end, *options
        )
        return time.perf_counter() - start

    def backlog(self, transactions: int) -> dict[str, float]:
        """Both read the same log, from copies of one slot. Gives the median seconds."""
        with self.freshet({"totals": VIEW}, "--state", "state") as deltas:
            next(deltas)
        [slot] = self.slots()
        self.server.script(f"SELECT pg_copy_logical_replication_slot('{slot}', 'start')")
        self.load(transactions)
        end = self.server.script("SELECT pg_current_wal_lsn()")
        right = json.loads(self.server.script(f"SELECT to_json(q) FROM ({VIEW}) q"))

        def rewind() -> None:
            self.slots()
            self.server.script(
                f"SELECT pg_drop_replication_slot('{slot}');"
                f"SELECT pg_copy_logical_replication_slot('start', '{slot}')"
            )

        seconds: dict[str, list[float]] = {"freshet": [], "pg_recvlogical": []}
        for _ in range(ROUNDS):
            rewind()
            shutil.copytree(self.folder / "state", self.folder / "round")
            seconds["freshet"].append(self.drain(right))
            shutil.rmtree(self.folder / "round")
            rewind()
            seconds["pg_recvlogical"].append(self.receive(slot, end))
        return {name: statistics.median(each) for name, each in seconds.items()}


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    transactions = int(sys.argv[2]) // 20 * 20 if len(sys.argv) == 3 else 100_000
    settings = {"wal_level": "logical", "statement_timeout": "0"}
    with temporary_postgres(**settings) as server, tempfile.TemporaryDirectory() as folder:
        bench = Bench(str(Path(sys.argv[1]).resolve()), server, Path(folder))
        cuts = statistics.quantiles(bench.latencies(transactions // 10), n=100)
        print(
            f"commit to delta at {RATE} a second: median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms"
        )
        seconds = bench.backlog(transactions)
        for name, each in seconds.items():
            print(
                f"{name}: {transactions} transactions in {each:.2f} s, {transactions / each:.0f}/s"
            )
        print(
            f"backlog: {seconds['pg_recvlogical'] / seconds['freshet']:.2f}x pg_recvlogical's rate"
        )


if __name__ == "__main__":
    main()
