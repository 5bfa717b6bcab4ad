"""A seeded workload for runs with --state, and what its sinks must hold however those end."""

import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import time
from collections import Counter, defaultdict

from program import BEGIN, COMMIT, PATIENCE, PROGRAM, ProgramTest, Result, change

SPEC = """
tables: {users: {key: id}, orders: {key: id}, tags: {}}
views:
  details:
    key: id
    sql: SELECT o.id, o.total, u.region FROM orders o JOIN users u ON o.buyer = u.id
  revenue:
    sql: SELECT region, count(*) AS n, sum(total) AS total, max(total) AS most
         FROM details GROUP BY region
  labels: {sql: "SELECT tags.tag, users.region FROM tags JOIN users ON tags.buyer = users.id"}
  latest: {key: buyer, sql: "SELECT buyer, id FROM orders"}
  shares: {key: id, sql: "SELECT id, 720 / total AS share FROM orders"}
  lots: {inputs: users, key: id, ops: [{"@project": {id: $.id, lot: {"@rnd": [0, 1000000000]}}}]}
pipeline:
  deltas:
    module: file
    inputs: [details, revenue, labels, latest, shares, users]
    config: {path: disk/deltas.jsonl, marks: true}
  draws: {module: file, inputs: [lots], config: {path: disk/lots.jsonl}}
  rejects: {module: file, inputs: [_errors], config: {path: disk/rejects.jsonl}}
  a: {module: sqlite, inputs: [details], config: {path: disk/out.db}}
  b: {module: sqlite, inputs: [labels], config: {path: disk/out.db}}
  c: {module: sqlite, inputs: [latest], config: {path: disk/out.db}}
"""
COLUMNS = {"details": "id, total, region", "labels": "tag, region", "latest": "buyer, id"}
STATE = "--state=disk/state"
DONE = (0, 3)  # The stream has bad lines.


class Shop:
    """A stream of transactions, lone changes and bad lines, and the tables that it leaves."""

    def __init__(self, seed, pieces):
        self.dice = random.Random(seed)
        self.users, self.orders, self.tags = {}, {}, Counter()
        self.stream = "".join(self.piece() for _ in range(pieces)).encode()

    def piece(self):
        roll = self.dice.random()
        if roll < 0.04:
            return '{"op":"upsert","table":"orders","doc":{"id":\n'
        if roll < 0.07:
            return BEGIN + change("upsert", "orders", id=-1, buyer=1, total=1) + "bad\n" + COMMIT
        if roll < 0.6:
            return self.change()
        size = 400 if roll > 0.97 else self.dice.randint(2, 20)  # A large one uses both workers.
        return BEGIN + "".join(self.change() for _ in range(size)) + COMMIT

    def change(self):
        roll, buyer, deletes = self.dice.random(), self.dice.randrange(25), self.dice.random() < 0.3
        if roll < 0.2:
            tag = self.dice.choice("abc")
            self.tags[tag, buyer] = max(0, self.tags[tag, buyer] + (-1 if deletes else 1))
            return change("delete" if deletes else "insert", "tags", tag=tag, buyer=buyer)
        name, table, doc = "users", self.users, {"id": buyer, "region": self.dice.choice("NESW")}
        if roll > 0.3:
            doc = {"id": self.dice.randrange(300), "buyer": buyer, "total": self.dice.randrange(90)}
            name, table, doc = (
                "orders",
                self.orders,
                doc | {"unread": self.dice.randbytes(20).hex()},
            )
        if deletes:
            table.pop(doc["id"], None)
            return change("delete", name, id=doc["id"])
        table[doc["id"]] = doc
        return change("upsert", name, **doc)

    def answers(self):
        """From scratch, for the views that do not depend on history."""
        regions = {user["id"]: user["region"] for user in self.users.values()}
        orders = self.orders.values()
        details = [
            (o["id"], o["total"], regions[o["buyer"]]) for o in orders if o["buyer"] in regions
        ]
        totals = defaultdict(list)
        for _, total, region in details:
            totals[region].append(total)
        return {
            "details": Counter(details),
            "revenue": Counter((r, len(t), sum(t), max(t)) for r, t in totals.items()),
            "labels": Counter(
                (tag, regions[buyer]) for tag, buyer in self.tags.elements() if buyer in regions
            ),
            "shares": Counter((o["id"], 720 // o["total"]) for o in orders if o["total"]),
        }


def parse(content):
    return [json.loads(line) for line in content.splitlines()]


def fold(deltas, view, last_step=None):
    """The view's rows as of a step. Each delete must find what it names."""
    keyed, bag = {}, Counter()
    for delta in deltas:
        if delta.get("view") != view or (last_step is not None and delta["step"] > last_step):
            continue
        row = tuple(delta["doc"].values())
        if "key" not in delta:
            bag[row] += 1 if delta["op"] == "insert" else -1
            assert bag[row] >= 0, delta
        elif delta["op"] == "delete":
            assert keyed.pop(tuple(delta["key"])) == row, delta
        else:
            keyed[tuple(delta["key"])] = row
    return +bag + Counter(keyed.values())


class DurableTest(ProgramTest):
    """All that the program writes is under `disk`.

    Steps end at the same changes in every run, so the files must end as those of one run with no
    fault, byte for byte.
    """

    def prepare(self, seed, pieces, batch=1):
        self.shop, self.batch = Shop(seed, pieces), batch
        self.disk = self.folder / "disk"
        self.write("spec.yaml", SPEC)
        self.start_over(self.shop.stream)
        self.assertEqual(self.run_to_end(state=False).status, 3)
        self.wanted = {"deltas.jsonl": self.read("deltas.jsonl")}
        self.deltas = parse(self.wanted["deltas.jsonl"])
        for view, rows in self.shop.answers().items():
            self.assertEqual(fold(self.deltas, view), rows, view)
        errors = [(error["message"], error["line"]) for error in parse(self.read("rejects.jsonl"))]
        self.start_over(self.shop.stream)
        self.whole_run = self.seconds_to_run()
        self.wanted["rejects.jsonl"] = self.read("rejects.jsonl")
        self.assertCountEqual(
            [(error["message"], error["line"]) for error in parse(self.wanted["rejects.jsonl"])],
            errors,
        )

    def start_over(self, stream):
        shutil.rmtree(self.disk, ignore_errors=True)
        self.disk.mkdir()
        self.write("in.jsonl", stream)
        self.drawn = b""

    def append(self, end):
        """Lets the input grow to this size."""
        with open(self.folder / "in.jsonl", "ab") as file:
            file.write(self.shop.stream[file.tell() : end])

    def command(self, *flags, state=True):
        run = [PROGRAM, "run", "spec.yaml", "in.jsonl", f"--batch={self.batch}", *flags]
        return [*run, STATE] if state else run

    def run_to_end(self, *flags, state=True, environment=None):
        done = subprocess.run(
            self.command(*flags, state=state),
            cwd=self.folder,
            env=os.environ | (environment or {}),
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        return Result(done)

    def seconds_to_run(self):
        start = time.monotonic()
        result = self.run_to_end()
        self.assertIn(result.status, DONE, result.err[-2000:])
        return time.monotonic() - start

    def read(self, name):
        return (self.disk / name).read_bytes() if (self.disk / name).exists() else b""

    def tables(self):
        """Each table's step and rows. They are read from a copy, to leave recovery to Freshet."""
        for name in ("out.db", "out.db-wal", "out.db-journal"):
            self.write(name, self.read(name))
        with contextlib.closing(sqlite3.connect(self.folder / "out.db")) as database:
            if not database.execute("SELECT 1 FROM sqlite_schema").fetchall():
                return {}
            steps = database.execute("SELECT name, step FROM _freshet_steps WHERE step").fetchall()
            return {
                name: (step, Counter(database.execute(f"SELECT {COLUMNS[name]} FROM {name}")))
                for name, step in steps
            }

    def assert_lots_stand(self):
        """Lots are random, so one that was shown before it was stored would change."""
        self.assert_same_bytes(
            "lots.jsonl", self.drawn + self.read("lots.jsonl")[len(self.drawn) :]
        )
        self.drawn = self.read("lots.jsonl")

    def assert_nothing_wrong_so_far(self):
        self.assert_lots_stand()
        for name, wanted in self.wanted.items():
            self.assert_same_bytes(name, wanted[: len(self.read(name))])
        for name, (step, rows) in self.tables().items():
            self.assertEqual(rows, fold(self.deltas, name, step), f"table {name} at step {step}")

    def assert_same_bytes(self, name, wanted):
        found = self.read(name)
        if found != wanted:
            at = max(0, len(os.path.commonprefix([found, wanted])) - 150)
            self.fail(f"{name}, from byte {at}:\n{found[at:][:400]}\nand not\n{wanted[at:][:400]}")

    def assert_complete(self):
        self.assert_lots_stand()
        for name, wanted in self.wanted.items():
            self.assert_same_bytes(name, wanted)
        rows = {name: rows for name, (_, rows) in self.tables().items()}
        self.assertEqual(rows, {name: fold(self.deltas, name) for name in COLUMNS})
        # A lot is drawn when its user changes, and at no other time.
        lots = parse(self.read("lots.jsonl"))
        users = [delta for delta in self.deltas if delta.get("view") == "users"]
        self.assertEqual(
            *([(d["step"], d["op"], d["key"]) for d in deltas] for deltas in (lots, users))
        )
        self.assertEqual(fold(lots, "lots").total(), len(self.shop.users))

    def assert_stored_orders(self, result):
        self.assertEqual(result.status, 0, result.err)
        self.assertEqual({doc["id"]: doc for doc in result.lines}, self.shop.orders)

    def query_orders(self):
        return self.freshet("query", STATE, "SELECT * FROM orders")

    def finish(self):
        """One more run, with all the input and no fault, must put everything right."""
        self.append(len(self.shop.stream))
        result = self.run_to_end()
        self.assertIn(result.status, DONE, result.err[-2000:])
        self.assert_complete()
        self.assert_stored_orders(self.query_orders())
