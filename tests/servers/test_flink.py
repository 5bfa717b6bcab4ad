"""The jar as users run it: by itself, and through `flink run` on a cluster beside a Kafka broker.

connectors/flink has the tests of results, steps and savepoints.
"""

import collections
import json
import random
import subprocess

from flink_cluster import FLINK, JAR, JAVA, Cluster
from kafka_broker import PATIENCE
from kafka_case import kafka, new_topic, pairs, send, start_broker
from program import ROOT, ProgramTest, Result

SHOP = [str(ROOT / "examples/shop" / name) for name in ("shop.yaml", "changes.jsonl")]


def setUpModule():
    start_broker()


def content(deltas):
    last = {(delta["view"], str(delta["key"])): delta for delta in deltas}
    return {key: delta["doc"] for key, delta in last.items() if delta["op"] == "upsert"}


class LocalTest(ProgramTest):
    def run_jar(self, *arguments):
        command = [*JAVA, "-cp", f"{JAR}:{FLINK}", "freshet.flink.Main", *arguments]
        return Result(
            subprocess.run(command, cwd=self.folder, capture_output=True, timeout=PATIENCE)
        )

    def test_prints_what_one_process_does_and_names_a_bad_line(self):
        inputs = [*SHOP, self.write("more.jsonl", '{"op":"upsert","table":"orders","doc":{}}\n')]
        result = self.run_jar(*inputs)
        self.assertEqual(result.status, 3, result.err)
        self.assertIn("more.jsonl:1", result.err)
        expected = content(self.freshet("run", *inputs).lines)
        self.assertEqual(len({view for view, _ in expected}), 3)
        self.assertEqual(content(result.lines), expected)

    def test_refuses_by_name(self):
        result = self.run_jar(self.write("spec.yaml", STORED))
        self.assertEqual(result.status, 2, result.err)
        self.assertIn('spec.yaml:3: stage "keep" (sqlite) cannot be distributed', result.err)


STORED = """tables: {t: {key: id}}
pipeline:
  keep: {module: sqlite, inputs: [t], config: {path: t.db, table: t}}
"""


class ClusterTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.source, self.totals, self.counts = new_topic(3), new_topic(2), new_topic()
        self.orders = {}
        self.upserts = 0
        self.random = random.Random(1)
        self.cluster = Cluster(self.folder)
        self.addCleanup(self.cluster.stop)

    def spec(self):
        """The count of a table that only grows shows any message that is read twice."""
        return {
            "pipeline": {
                "read": kafka(self.source),
                "read_again": kafka(self.source, tombstones="skip"),
                "write_totals": kafka(self.totals, ["totals"]),
                "write_count": kafka(self.counts, ["seen"], format="changes"),
            },
            "tables": {
                "orders": {"key": "id", "inputs": ["read"]},
                "log": {"append_only": True, "inputs": ["read_again"]},
            },
            "views": {
                "totals": {"sql": "SELECT region, sum(total) AS total FROM orders GROUP BY 1"},
                "seen": {"sql": "SELECT count(*) AS n FROM log"},
            },
        }

    def send_changes(self):
        messages = []
        for key in (self.random.randrange(300) for _ in range(1000)):
            order = {"id": key, "region": self.random.randrange(200), "total": self.upserts}
            self.orders[key] = order if self.random.random() < 0.8 else None
            self.upserts += self.orders[key] is not None
            messages.append((key, self.orders[key]))
        send(self.source, *messages)

    def has_caught_up(self):
        expected = collections.Counter()
        for order in filter(None, self.orders.values()):
            expected[order["region"]] += order["total"]
        shown = {}
        for key, doc in pairs(self.totals):
            self.assertNotEqual(shown.get(key), doc, "a delta is doubled")
            shown[key] = doc
        counts = [line["doc"]["n"] for _, line in pairs(self.counts) if line["op"] != "delete"]
        self.assertEqual(counts, sorted(set(counts)))
        self.assertLessEqual(max(counts, default=0), self.upserts)
        totals = {doc["region"]: doc["total"] for doc in shown.values() if doc}
        return totals == dict(expected) and self.upserts in counts

    def test_killed_task_manager_loses_and_doubles_nothing_between_topics(self):
        spec = self.folder / self.write("spec.json", json.dumps(self.spec()))
        self.cluster.start(task_managers=2)
        self.send_changes()
        self.cluster.flink("run", "--detached", "--parallelism", "2", str(JAR), str(spec))
        self.cluster.wait_until(self.has_caught_up)

        self.send_changes()
        self.cluster.kill_last()
        self.send_changes()
        (job,) = self.cluster.get("jobs")["jobs"]
        checkpoints = f"jobs/{job['id']}/checkpoints"
        self.cluster.wait_until(lambda: self.cluster.get(checkpoints)["counts"]["restored"])
        self.cluster.wait_until(self.has_caught_up)
