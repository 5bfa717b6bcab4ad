"""Times the postgres source under pgbench: commit to delta, and a backlog beside pg_recvlogical.

usage: postgres.py FRESHET [TRANSACTIONS]
"""

import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/sql"))
from postgres_server import Postgres, environment, temporary_postgres

PEER = "pg_recvlogical"
ROUNDS = 3
RATE = 1000  # Transactions a second, while latency is measured.
LONGEST = 80  # Seconds, for any one program.
TABLES = ["pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"]
VIEW = """
SELECT sum(a) AS accounts, sum(t) AS tellers, sum(b) AS branches, sum(h) AS moves FROM (
  SELECT abalance AS a, 0 AS t, 0 AS b, 0 AS h FROM pgbench_accounts
  UNION ALL SELECT 0, tbalance, 0, 0 FROM pgbench_tellers
  UNION ALL SELECT 0, 0, bbalance, 0 FROM pgbench_branches
  UNION ALL SELECT 0, 0, 0, 1 FROM pgbench_history) balances"""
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


def seconds_until(right: Delta, deltas: Iterator[Delta], start: float) -> float:
    if not any(delta["doc"] == right for delta in deltas):
        sys.exit("the result is wrong")
    return time.perf_counter() - start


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

    def until(self, query: str) -> str:
        deadline = time.monotonic() + LONGEST
        while not (answer := self.server.script(query)):
            if time.monotonic() > deadline:
                sys.exit(f"there is still no row of: {query}")
            time.sleep(0.05)
        return answer

    def hold_back(self, stack: ExitStack) -> tuple[Iterator[Delta], int]:
        """Starts a run with no state, and suspends the server's process that feeds it."""
        deltas = stack.enter_context(self.freshet({"totals": VIEW}))
        next(deltas)
        newest = "SELECT * FROM pg_stat_replication ORDER BY backend_start DESC LIMIT 1"
        sender = int(self.until(f"SELECT pid FROM ({newest}) r WHERE state = 'streaming'"))
        os.kill(sender, signal.SIGSTOP)
        stack.callback(os.kill, sender, signal.SIGCONT)
        return deltas, sender

    def rewind(self, slot: str) -> None:
        self.until(f"SELECT 1 FROM pg_replication_slots WHERE slot_name = '{slot}' AND NOT active")
        self.server.script(
            f"SELECT pg_drop_replication_slot('{slot}');"
            f"SELECT pg_copy_logical_replication_slot('start', '{slot}')"
        )

    def restart(self, right: Delta) -> float:
        shutil.rmtree(self.folder / "round", ignore_errors=True)
        shutil.copytree(self.folder / "state", self.folder / "round")
        start = time.perf_counter()
        with self.freshet({"totals": VIEW}, "--state", "round") as deltas:
            return seconds_until(right, deltas, start)

    def receive(self, slot: str, end: str) -> float:
        options = ["-o", "proto_version=1", "-o", "publication_names=bench", "-f", os.devnull]
        start = time.perf_counter()
        self.call(PEER, "-d", self.server.url(), "-S", slot, "--start", "-E", end, *options)
        return time.perf_counter() - start

    def backlog(self, transactions: int) -> dict[str, float]:
        """All read the same stretch of the log, in turns. Gives the median seconds."""
        with self.freshet({"totals": VIEW}, "--state", "state") as deltas:
            next(deltas)
        slot = self.until("SELECT slot_name FROM pg_replication_slots WHERE NOT active")
        self.server.script(f"SELECT pg_copy_logical_replication_slot('{slot}', 'start')")
        seconds: dict[str, list[float]] = {
            PEER: [],
            "freshet": [],
            "freshet --state, restarted": [],
        }
        with ExitStack() as stack:
            held = [self.hold_back(stack) for _ in range(ROUNDS)]
            self.load(transactions)
            end = self.server.script("SELECT pg_current_wal_flush_lsn()")
            right = json.loads(self.server.script(f"SELECT to_json(q) FROM ({VIEW}) q"))
            for deltas, sender in held:
                self.rewind(slot)
                seconds[PEER].append(self.receive(slot, end))
                start = time.perf_counter()
                os.kill(sender, signal.SIGCONT)
                seconds["freshet"].append(seconds_until(right, deltas, start))
                self.rewind(slot)
                seconds["freshet --state, restarted"].append(self.restart(right))
        return {name: statistics.median(each) for name, each in seconds.items()}


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    transactions = int(sys.argv[2]) // 20 * 20 if len(sys.argv) == 3 else 30_000
    settings = {"wal_level": "logical", "statement_timeout": "0", "wal_sender_timeout": "0"}
    with temporary_postgres(**settings) as server, tempfile.TemporaryDirectory() as folder:
        bench = Bench(str(Path(sys.argv[1]).resolve()), server, Path(folder))
        cuts = statistics.quantiles(bench.latencies(transactions // 10), n=100)
        print(
            f"commit to delta at {RATE} a second: median {cuts[49]:.2f} ms, p99 {cuts[98]:.2f} ms"
        )
        seconds = bench.backlog(transactions)
        print(f"a backlog of {transactions} transactions, each of 4 changes:")
        for name, each in seconds.items():
            rate = f"{transactions / each:.0f} a second, {seconds[PEER] / each:.2f}x"
            print(f"  {name}: {each:.2f} s, {rate}")


if __name__ == "__main__":
    main()
