"""The Kafka sink, against a real broker."""

import re
import shutil
import subprocess

from kafka_broker import PATIENCE, Relay
from kafka_case import (
    KafkaTest,
    broker,
    changes,
    copy_of,
    ids,
    kafka,
    new_name,
    new_topic,
    pairs,
    received,
    send,
    start_broker,
)
from program import PROGRAM, ROOT


def setUpModule():
    start_broker()


class SinkTest(KafkaTest):
    STEPS = changes(
        ("upsert", {"id": 1, "n": 1}),
        ("upsert", {"id": "<é>", "n": 2}),
        ("upsert", {"id": 1.0, "n": 3}),
        ("delete", {"id": "<é>"}),
    )
    ONE, OTHER = '{"id":1}', '{"id":"\\u003cé\\u003e"}'

    def produce(self, content, sink, table=None, status=0):
        source = {"module": "file", "config": {"path": self.write("in.jsonl", content)}}
        return self.run_spec(copy_of(source, table, out=sink), "--batch", "1", status=status)

    def test_upserts_and_tombstones_go_to_a_new_compacted_topic(self):
        self.produce(self.STEPS, kafka(topic := new_name(), ["t"]))
        expected = [
            (self.ONE, {"id": 1, "n": 1}),
            (self.OTHER, {"id": "<é>", "n": 2}),
            (self.ONE, {"id": 1, "n": 3}),
            (self.OTHER, None),
        ]
        self.assertEqual(pairs(topic), expected)
        self.assertTrue(broker.is_compacted(topic))

    def test_changes_and_debezium_are_the_lines_of_a_file(self):
        for name in ["changes", "debezium"]:
            with self.subTest(name):
                printed = {"module": "stdout", "inputs": ["t"], "config": {"format": name}}
                lines = self.produce(self.STEPS, printed).lines
                self.produce(self.STEPS, kafka(topic := new_name(), ["t"], format=name))
                expected = list(zip([self.ONE, self.OTHER] * 2, lines, strict=True))
                expected += [(self.OTHER, None)] if name == "debezium" else []
                self.assertEqual(pairs(topic), expected)
                self.assertFalse(broker.is_compacted(topic))

    def test_what_one_writes_another_reads(self):
        for name, marks in [("json", False), ("changes", True), ("debezium", False)]:
            with self.subTest(name):
                self.produce(
                    self.STEPS, kafka(topic := new_topic(3), ["t"], format=name, marks=marks)
                )
                broker.settle(topic)
                spec = copy_of(kafka(topic, follow=False, format=name))
                self.assertEqual(self.docs(spec), [{"id": 1, "n": 3}])

    def test_keys_are_spread_as_by_the_java_client(self):
        ours, theirs = new_topic(5), new_topic(5)
        self.produce(changes(*(("upsert", doc) for doc in ids(*range(30)))), kafka(ours, ["t"]))
        messages = received(ours)
        send(
            theirs, *((m.key.encode(), m.value) for m in messages), flags=["-Xpartitioner=murmur2"]
        )
        self.assertEqual(len({message.partition for message in messages}), 5)
        self.assertCountEqual(messages, received(theirs))

    def test_a_bag_keeps_its_order_and_cannot_have_tombstones(self):
        steps = changes(("insert", {"id": 1}), ("insert", {"id": 1}), ("delete", {"id": 1}))
        self.produce(steps, kafka(topic := new_topic(3), ["t"], format="changes"), {})
        found = [(m.key, m.value["op"], m.partition) for m in received(topic)]
        self.assertEqual(found, [(None, op, 0) for op in ["insert", "insert", "delete"]])
        err = self.produce(steps, kafka(topic, ["t"]), {}, status=1).err
        self.assertIn('a document leaves "t", and a tombstone needs a key', err)

    def test_a_message_that_is_refused_takes_its_step_with_it(self):
        docs = [("upsert", {"id": 1}), ("upsert", {"id": 2, "pad": "x" * 2_000_000})]
        step = '{"op":"begin"}\n' + changes(*docs) + '{"op":"commit"}\n'
        for client in [{}, {"message.max.bytes": 9_000_000}]:
            err = self.produce(
                step, kafka(topic := new_topic(), ["t"], client=client), status=1
            ).err
            self.assertIn("raise message.max.bytes", err)
            self.assertEqual(pairs(topic), [])
        sink = kafka(new_topic(compacted=True), ["t"], format="changes")
        self.assertIn("a compacted topic needs", self.produce(changes(*docs[:1]), sink, {}, 1).err)

    def test_a_commit_with_no_answer_is_repeated_only_if_it_was_lost(self):
        for commits in [True, False]:
            with self.subTest(commits=commits), Relay(broker, commits) as relay:
                sink = kafka(topic := new_topic(), ["t"], brokers=relay.address)
                self.produce(changes(("upsert", {"id": 1})), sink)
                self.assertEqual(pairs(topic), [(self.ONE, {"id": 1})])
                self.assertEqual(len(received(topic, "read_uncommitted")), 1 if commits else 2)
                self.assertTrue(relay.is_mended)

    def test_the_quick_start_as_it_is_printed(self):
        broker.create("orders")
        shutil.copytree(ROOT / "examples/kafka", self.folder / "examples/kafka")
        guide = (ROOT / "docs/kafka.md").read_text()
        commands, shown = re.search(r"(?ms)^(    export .*?)\n\n.*?^```\n(.*?)^```", guide).groups()
        script = commands.replace("localhost:9092", broker.address).replace("freshet", '"$0"')
        command = ["timeout", str(PATIENCE), "bash", "-ec", script + "\nwait $!", PROGRAM]
        self.assertEqual(subprocess.check_output(command, cwd=self.folder, text=True), shown)
        self.assertEqual(len(pairs("revenue")), 2)
