"""The Kafka source and sink, against a real broker."""

import collections
import itertools
import json
import os
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from kafka_broker import PASSWORD, PATIENCE, USER, Broker, Relay
from program import PROGRAM, ROOT, ProgramTest, free_port

broker = None
topic_numbers = itertools.count()
Message = collections.namedtuple("Message", "key value partition")


def setUpModule():
    global broker
    broker = Broker(Path(unittest.enterModuleContext(tempfile.TemporaryDirectory())))
    unittest.addModuleCleanup(broker.stop)
    broker.start()


def new_name():
    return f"topic{next(topic_numbers)}"


def new_topic(partitions=1, compacted=False):
    broker.create(name := new_name(), partitions, compacted)
    return name


def send(topic, *messages, partition=None, flags=()):
    """Each is a value, or a key and a value. What is not bytes goes as JSON, and None as null."""

    def encoded(part):
        return (
            b"" if part is None else part if isinstance(part, bytes) else json.dumps(part).encode()
        )

    pairs = (each if isinstance(each, tuple) else (None, each) for each in messages)
    text = b"".join(encoded(key) + b"\x1f" + encoded(value) + b"\x1e" for key, value in pairs)
    place = [] if partition is None else ["-p", str(partition)]
    broker.kcat("-P", "-Z", "-K\x1f", "-D\x1e", "-t", topic, *place, *flags, stdin=text)


def received(topic, isolation="read_committed"):
    if isolation == "read_committed":
        broker.settle(topic)
    flags = ["-X", f"isolation.level={isolation}", "-X", "fetch.wait.max.ms=10"]
    lines = broker.kcat("-C", "-e", "-q", "-J", "-t", topic, *flags).splitlines()
    return [
        Message(each["key"], each["payload"] and json.loads(each["payload"]), each["partition"])
        for each in map(json.loads, lines)
    ]


def pairs(topic):
    return [(message.key, message.value) for message in received(topic)]


def kafka(topic, inputs=(), **config):
    config = {name.replace("_", "-"): value for name, value in config.items()}
    config = {"brokers": broker.address, "topic": topic} | config
    return {"module": "kafka", "inputs": list(inputs), "config": config}


def copy_of(source, table=None, **stages):
    """A spec whose table `t` is fed by the source, and printed unless there are other stages."""
    table = {"key": "id"} if table is None else table
    stages = stages or {"print": {"module": "stdout", "inputs": ["t"]}}
    return {"pipeline": {"feed": source} | stages, "tables": {"t": table | {"inputs": ["feed"]}}}


def changes(*lines):
    return "".join(json.dumps({"op": op, "table": "t", "doc": doc}) + "\n" for op, doc in lines)


def ids(*numbers):
    return [{"id": number} for number in numbers]


class KafkaTest(ProgramTest):
    def run_spec(self, spec, *flags, status=0):
        result = self.freshet("run", self.write("spec.json", json.dumps(spec, indent=1)), *flags)
        self.assertEqual(result.status, status, result.err)
        return result

    def docs(self, spec, *flags):
        return [line["doc"] for line in self.run_spec(spec, *flags).lines]

    def launch(self, spec, *flags):
        return self.start(*flags, spec=json.dumps(spec))

    def next_delta(self, process):
        line = self.next_line(process)
        return line["op"], line["doc"]

    def stop(self, process, status=0):
        process.terminate()
        err = process.communicate(timeout=PATIENCE)[1].decode()
        self.assertEqual(process.returncode, status, err)
        return err

    def until(self, is_so, process=None):
        deadline = time.monotonic() + PATIENCE
        while not is_so():
            if process is not None and process.poll() is not None:
                self.fail(f"the run ended: {process.stderr.read().decode()}")
            self.assertLess(time.monotonic(), deadline, "it never came to that")
            time.sleep(0.1)


class SourceTest(KafkaTest):
    def test_the_first_step_has_all_topics_and_partitions(self):
        wide, narrow, empty = new_topic(3), new_topic(), new_topic(2)
        for partition in range(3):
            send(wide, *ids(*range(partition, 3000, 3)), partition=partition)
        send(narrow, b'{\n  "id": 3000\n}')
        spec = copy_of(kafka([wide, narrow, empty], follow=False))
        self.assertEqual(self.run_spec(spec, "--batch", "10").ids, [(1, n) for n in range(3001)])

    def test_with_no_snapshot_a_backlog_is_read_in_steps(self):
        send(topic := new_topic(), *ids(1, 2, 3))
        spec = copy_of(kafka(topic, follow=False, snapshot=False))
        steps, found = zip(*self.run_spec(spec, "--batch", "1").ids, strict=True)
        self.assertEqual((len(set(steps)), found), (3, (1, 2, 3)))

    def test_an_anti_join_waits_for_both_topics(self):
        orders, payments = new_topic(), new_topic(2)
        send(orders, *ids(1, 2, 3))
        send(payments, *ids(*range(3, 20_000)), *ids(1))
        spec = {
            "pipeline": {"a": kafka(orders), "b": kafka(payments)},
            "tables": {"o": {"key": "id", "inputs": ["a"]}, "p": {"key": "id", "inputs": ["b"]}},
            "views": {"v": {"sql": "SELECT id FROM o WHERE id NOT IN (SELECT id FROM p)"}},
        }
        process = self.launch(spec, "--batch", "1")
        self.assertEqual(self.next_delta(process), ("insert", {"id": 2}))
        send(payments, {"id": 2})
        self.assertEqual(self.next_delta(process), ("delete", {"id": 2}))

    def test_a_partition_that_is_added_is_read(self):
        send(topic := new_topic(), {"id": 1})
        process = self.launch(copy_of(kafka(topic)))
        self.assertEqual(self.next_id(process), 1)
        broker.widen(topic, 2)
        send(topic, {"id": 2}, partition=1)
        self.assertEqual(self.next_id(process), 2)
        self.assertEqual(self.stop(process), "")

    def test_aborted_and_open_transactions_are_not_read(self):
        send(topic := new_topic(), {"id": 1})
        transactional = ["-X", f"transactional.id={topic}"]

        def leave_open(number):
            command = ["kcat", "-b", broker.address, "-P", "-t", topic, *transactional]
            quiet = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}
            with subprocess.Popen(command, **quiet) as producer:
                self.addCleanup(producer.kill)
                producer.stdin.write(b'{"id": %d}\n' % number * 1000)
                seen = {"id": number}
                self.until(lambda: seen in [m.value for m in received(topic, "read_uncommitted")])
                producer.kill()

        leave_open(2)
        send(topic, {"id": 3}, flags=transactional)  # Which aborts it.
        leave_open(4)
        self.assertEqual(self.docs(copy_of(kafka(topic, follow=False))), ids(1, 3))

    def test_a_tombstone_deletes_by_a_key_in_any_common_spelling(self):
        names = [1, 2, 3, 4, "5", "six", "seven", 8]
        keys = [1, {"id": 2}, [3], {"schema": {}, "payload": {"id": 4}}, 5, b"six", "seven"]
        send(topic := new_topic(), *ids(*names), *((key, None) for key in keys))
        self.assertEqual(self.docs(copy_of(kafka(topic, follow=False))), ids(8))

    def test_a_tombstone_has_the_declared_types_of_its_key(self):
        wide = [b"1234567890123456.01", b"1234567890123456.02"]
        docs = [b'{"id": %s, "day": "2026-01-31"}' % number for number in wide]
        send(topic := new_topic(), *docs, (docs[0], None))
        table = {"key": ["id", "day"], "columns": {"id": "decimal(20,2)", "day": "date"}}
        out = self.run_spec(copy_of(kafka(topic, follow=False), table)).out
        self.assertEqual([number.decode() in out for number in wide], [False, True])

        send(topic := new_topic(), *ids("7", "8"), (7, None))
        table = {"key": "id", "columns": {"id": "text"}}
        self.assertEqual(self.docs(copy_of(kafka(topic, follow=False), table)), ids("8"))

    def test_the_key_can_be_a_field(self):
        send(topic := new_topic(), (b"a", {"n": 1}), (7, {"n": 2}), (b"a", {"n": 3}), (7, None))
        spec = copy_of(kafka(topic, follow=False, key_field="id"))
        self.assertEqual(self.docs(spec), [{"n": 3, "id": "a"}])
        send(topic, (b"\xff", {"n": 4}))
        self.assertRegex(self.run_spec(spec, status=3).err, ":4: .*the message's key is not UTF-8")

    def test_a_tombstone_that_cannot_be_applied_is_rejected(self):
        send(topic := new_topic(), {"id": 1}, ({"other": 1}, None))
        for table, cause in [({}, "only a table with a key"), (None, 'the key of table "t"')]:
            err = self.run_spec(copy_of(kafka(topic, follow=False), table), status=3).err
            self.assertRegex(err, f"{topic}/0:1: .*a tombstone: .*{cause}.*tombstones: skip")
        spec = copy_of(kafka(topic, follow=False, tombstones="skip"), {})
        self.assertEqual(self.docs(spec), ids(1))

    def test_a_bad_message_costs_only_itself(self):
        send(topic := new_topic(), {"id": 1}, b'{"id": ', {"id": 2, "pad": "x" * 99}, {"id": 3})
        spec = copy_of(kafka(topic, follow=False, max_size=50))
        spec["pipeline"]["print"]["inputs"].append("_errors")
        *errors, first, second = self.run_spec(spec, status=3).lines
        self.assertEqual([first["doc"], second["doc"]], ids(1, 3))
        self.assertEqual(
            [(e["file"], e["line"]) for e in errors], [(f"{topic}/0", n) for n in (1, 2)]
        )
        self.assertEqual(errors[0]["record"], '{"id": ')
        self.assertIn("max-size", errors[1]["message"])

    def test_an_empty_or_blank_message_is_skipped(self):
        send(topic := new_topic(), {"id": 1}, b" ")
        broker.kcat("-P", "-K|", "-t", topic, stdin=b"1|\n")
        self.assertEqual(broker.kcat("-C", "-eq", "-t", topic, "-o2", "-f%S"), b"0")
        self.assertEqual(self.docs(copy_of(kafka(topic, follow=False))), ids(1))

    def test_each_format(self):
        row = {"id": 1, "name": "Ada"}
        cells = [{"name": name, "value": value} for name, value in row.items()]
        messages = {
            "changes": {"op": "upsert", "table": "t", "doc": row},
            "debezium": {"op": "c", "after": row, "source": {"table": "t"}},
            "maxwell": {"type": "insert", "table": "t", "data": row},
            "canal": {"type": "INSERT", "table": "t", "data": [row]},
            "wal2json": {"action": "I", "table": "t", "columns": cells},
            "k8s": {"type": "ADDED", "object": row | {"kind": "T", "metadata": {"name": "a"}}},
        }
        for name, message in messages.items():
            with self.subTest(name):
                send(topic := new_topic(), message)
                (doc,) = self.docs(copy_of(kafka(topic, follow=False, format=name)))
                self.assertEqual(doc, doc | row)

    def test_csv_has_its_columns_in_the_config(self):
        send(topic := new_topic(), b"id;name", b'1;"A;\nda"', b"2;007", b"3;", (3, None), b"4")
        source = kafka(topic, follow=False, format="csv", columns=["id", "name"], delimiter=";")
        result = self.run_spec(copy_of(source, {"key": "id", "columns": {"id": "int"}}), status=3)
        expected = [{"id": 1, "name": "A;\nda"}, {"id": 2, "name": "007"}]
        self.assertEqual([line["doc"] for line in result.lines], expected)
        self.assertRegex(result.err, ":5: .*the row has 1 cell, and the setting columns has 2")

    def test_debezium_tombstones(self):
        def event(op, **rows):
            return {"op": op, "source": {"table": "t"}} | rows

        broker.create(topic := f"{new_name()}.public.t")
        one, two, three = ids(1, 2, 3)
        send(
            topic,
            (three, event("c", after=three)),
            (one, event("c", after=one | {"large": "kept"})),
            (three, None),  # Compaction has taken its delete event.
            (one, event("d", before=one)),  # A change of key.
            (one, None),
            (two, event("c", after=two | {"large": "__debezium_unavailable_value"})),
        )
        spec = copy_of(kafka(topic, follow=False, format="debezium"))
        self.assertEqual(self.docs(spec), [{"id": 2, "large": "kept"}])

    def test_a_group_is_told_the_offsets_and_stats_have_the_lag(self):
        send(topic := new_topic(), *ids(1, 2, 3))
        figures = {"module": "stdout", "inputs": ["_stats"]}
        process = self.launch(copy_of(kafka(topic, group=topic), figures=figures))
        wanted = {"stage": "feed", "out": 3, "connected": True, "lag": 0, "partitions": 1}
        self.until(lambda: wanted.items() <= self.next_line(process).items())
        self.until(lambda: broker.group_offset(topic, topic) == 3, process)
        send(topic, {"id": 4})
        self.run_spec(copy_of(kafka(topic, group=f"{topic}-once", follow=False)))
        self.assertEqual(broker.group_offset(f"{topic}-once", topic), 4)

    def test_a_missing_topic_is_an_error(self):
        err = self.run_spec(copy_of(kafka("absent")), status=1).err
        self.assertIn('stage "feed": there is no topic "absent"', err)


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


class ConnectionTest(KafkaTest):
    def secure(self, **overrides):
        client = {
            "security.protocol": "sasl_ssl",
            "ssl.ca.location": str(broker.certificate),
            "sasl.mechanism": "PLAIN",
            "sasl.username": USER,
            "sasl.password": PASSWORD,
        }
        return {"brokers": broker.secure_address, "client": client | overrides}

    def test_sasl_and_tls_pass_through_and_stay_secret(self):
        send(source := new_topic(), {"id": 1})
        # A secret is hidden wherever it turns up, here in the name of the client.
        secure = self.secure(**{"debug": "conf,security", "client.id": PASSWORD})
        out = kafka(sink := new_topic(), ["t"], **secure)
        figures = {"module": "stdout", "inputs": ["_stats"]}
        spec = copy_of(kafka(source, follow=False, **secure), out=out, figures=figures)
        result = self.run_spec(spec)
        self.assertEqual(pairs(sink), [('{"id":1}', {"id": 1})])
        self.assertIn("client.id = ***", result.err)
        self.assertNotIn(PASSWORD, result.out + result.err)

    def test_a_printed_spec_has_no_password(self):
        spec = self.write("spec.json", json.dumps(copy_of(kafka("any", **self.secure()))))
        for command in [("check", spec, "--expand"), ("explain", spec)]:
            result = self.freshet(*command)
            self.assertRegex(result.out, r"sasl\.password\W+\*\*\*")
            self.assertNotIn(PASSWORD, result.out + result.err)

    def test_a_wrong_password_or_certificate_ends_the_run(self):
        topic = new_topic()
        wrong = {"sasl.password": "not-the-password"}, {"ssl.ca.location": "probe"}
        for change, cause in zip(wrong, ["Authentication failed", "verify failed"], strict=True):
            err = self.run_spec(copy_of(kafka(topic, **self.secure(**change))), status=1).err
            self.assertRegex(err, f"{cause}.*check the properties under client")
            self.assertNotIn("not-the-password", err)

    def test_a_signal_ends_the_wait_for_a_broker(self):
        nobody = f"127.0.0.1:{free_port()}"
        source = {"module": "file", "config": {"path": self.write("in.jsonl", SinkTest.STEPS)}}
        reading = self.launch(copy_of(kafka("any", brokers=nobody)))
        self.assertRegex(self.next_text(reading.stderr), "waiting for Kafka.*Connection refused")
        writing = self.launch(copy_of(source, out=kafka("any", ["t"], brokers=nobody)))
        self.assertRegex(self.next_text(writing.stderr), "waiting for Kafka.*Connection refused")
        self.stop(reading)
        self.assertIn("stopped before Kafka had taken everything", self.stop(writing, status=1))

    def test_bad_settings_are_refused_with_their_line(self):
        sources = {
            "needs brokers": kafka("a", brokers=None),
            "needs a topic": kafka(None),
            '"a b" is no topic': kafka("a b"),
            "stands twice": kafka(["a", "a"]),
            "needs columns": kafka("a", format="csv"),
            'did you mean "follow"': kafka("a", folow=True),
            "give sasl.username": kafka("a", brokers="me:hunter2@127.0.0.1:1"),
            'No such configuration property: "linger"': kafka("a", client={"linger": 1}),
            "isolation.level cannot be set": kafka("a", client={"isolation.level": "x"}),
        }
        sinks = {
            "one topic": kafka(["a", "b"], ["t"]),
            "does not name its view": kafka("a", ["t", "_errors"]),
            "marks are for": kafka("a", ["t"], marks=True),
        }
        specs = {cause: copy_of(source) for cause, source in sources.items()}
        specs |= {cause: copy_of(kafka("a"), out=sink) for cause, sink in sinks.items()}
        for cause, spec in specs.items():
            with self.subTest(cause):
                err = self.run_spec(spec, status=2).err
                self.assertRegex(err, rf"spec.json:\d+: .*{cause}")
                self.assertNotIn("hunter2", err)


class StateTest(KafkaTest):
    STATE = ("--state", "state")

    def test_a_source_goes_on_where_it_stopped(self):
        send(topic := new_topic(), *ids(1, 2))
        spec = copy_of(kafka(topic, follow=False), {})
        self.assertEqual(self.docs(spec, *self.STATE), ids(1, 2))
        self.assertEqual(self.docs(spec, *self.STATE), [])
        broker.widen(topic, 2)
        send(topic, {"id": 3}, partition=0)
        send(topic, {"id": 4}, partition=1)
        self.assertCountEqual(self.docs(spec, *self.STATE), ids(3, 4))

    def test_offsets_that_were_dropped_unread_are_an_error(self):
        spec = copy_of(kafka(topic := new_topic(), follow=False))
        self.assertEqual(self.docs(spec, *self.STATE), [])
        send(topic, *ids(0, 1, 2))
        broker.drop_before(topic, 2)
        loss = f"dropped offsets 0 to 1 of {topic}/0"
        result = self.run_spec(spec, *self.STATE, status=1)
        self.assertRegex(result.err, f"{loss}.*accept-loss")
        self.assertEqual(result.out, "")
        result = self.run_spec(copy_of(kafka(topic, follow=False, accept_loss=True)), *self.STATE)
        self.assertIn(loss, result.err)
        self.assertEqual([line["doc"] for line in result.lines], ids(2))

    def test_offsets_that_were_read_may_be_dropped(self):
        send(topic := new_topic(), *ids(0, 1), flags=["-X", f"transactional.id={topic}"])
        broker.settle(topic)
        broker.drop_before(topic, 1)
        spec = copy_of(kafka(topic, follow=False))
        self.assertEqual(self.docs(spec, *self.STATE), ids(1))
        broker.drop_before(topic, 3)  # With the mark of the commit.
        send(topic, {"id": 3})
        self.assertEqual(self.docs(spec, *self.STATE), ids(3))

    def test_a_new_table_takes_what_is_left_but_hides_no_loss(self):
        def with_table(name):
            spec["tables"][name] = {"inputs": ["feed"]}
            spec["pipeline"]["print"]["inputs"].append(name)
            return spec

        send(topic := new_topic(), *ids(0, 1))
        self.run_spec(spec := copy_of(kafka(topic, follow=False), {}), *self.STATE)
        send(topic, {"id": 2})
        broker.drop_before(topic, 1)
        lines = self.run_spec(with_table("u"), *self.STATE).lines
        found = [(line["view"], line["doc"]["id"]) for line in lines]
        self.assertCountEqual(found, [("t", 2), ("u", 1), ("u", 2)])
        send(topic, *ids(3, 4))
        broker.drop_before(topic, 4)
        self.assertIn("offsets 3 to 3", self.run_spec(with_table("w"), *self.STATE, status=1).err)

    def test_the_rows_of_a_topic_that_is_no_longer_read_stay_with_a_warning(self):
        def run(*topics):
            spec = copy_of(kafka(list(topics), follow=False))
            spec["pipeline"]["other"] = kafka(old, follow=False)
            spec["tables"]["u"] = {"inputs": ["other"]}
            return self.run_spec(spec, *self.STATE).err

        def rows():
            return self.freshet("query", *self.STATE, "SELECT id FROM t ORDER BY id").lines

        send(old := new_topic(2), {"id": 1})
        send(new := new_topic(), {"id": 2})
        self.assertEqual([run(old), run(old, new), run(new, old)], [""] * 3)
        (warning,) = run(new).splitlines()
        self.assertRegex(warning, f'table "t" no longer reads kafka:.*/{old}, .* state --drop t`')
        self.assertEqual(rows(), ids(1, 2))
        self.freshet("state", "state", "--drop", "t")
        self.assertEqual((run(new), rows()), ("", ids(2)))

    def test_a_file_in_place_of_a_topic_is_warned_of_but_not_the_reverse(self):
        send(topic := new_topic(), {"id": 1})
        file = {
            "module": "file",
            "config": {"path": self.write("in", changes(("upsert", {"id": 2})))},
        }
        self.run_spec(copy_of(file), *self.STATE)
        self.assertEqual(self.run_spec(copy_of(kafka(topic, follow=False)), *self.STATE).err, "")
        self.assertIn(f"/{topic}, but any rows", self.run_spec(copy_of(file), *self.STATE).err)

    def test_a_source_topic_that_was_made_anew_is_an_error(self):
        send(topic := new_topic(), *ids(1, 2))
        self.run_spec(spec := copy_of(kafka(topic, follow=False)), *self.STATE)
        broker.delete(topic)
        broker.create(topic)
        self.assertIn("made anew or cut short", self.run_spec(spec, *self.STATE, status=1).err)

    def test_debezium_has_the_row_as_it_was_before_a_restart(self):
        source, sink = new_topic(), new_topic()
        config = {"path": "out.jsonl", "format": "debezium"}
        file = {"module": "file", "inputs": ["t"], "config": config}
        out = kafka(sink, ["t"], format="debezium")
        rows = [{"id": 1, "n": n} for n in range(2)]
        for row in rows:
            send(source, row)
            self.run_spec(copy_of(kafka(source, follow=False), out=out, file=file), *self.STATE)
        events = [message.value for message in received(sink)]
        found = [(event["op"], event["before"], event["after"]) for event in events]
        self.assertEqual(found, [("c", None, rows[0]), ("u", *rows)])
        lines = (self.folder / "out.jsonl").read_text().splitlines()
        self.assertEqual(list(map(json.loads, lines)), events)

    def test_a_new_sink_topic_gets_the_whole_view(self):
        def run(sink, status=0, **config):
            spec = copy_of(kafka(source, follow=False), out=kafka(sink, ["t"], **config))
            return self.run_spec(spec, *self.STATE, status=status)

        send(source := new_topic(), *ids(1, 2))
        run(first := new_topic())
        self.assertIn("would now get the format changes", run(first, 1, format="changes").err)
        run(second := new_topic())
        self.assertEqual(len(whole := pairs(first)), 2)
        self.assertEqual(pairs(second), whole)
        broker.delete(second)
        run(second)
        self.assertEqual(pairs(second), whole)

    def test_a_sink_topic_that_is_deleted_is_not_left_with_a_part_of_the_view(self):
        send(source := new_topic(), {"id": 1})
        out = kafka(sink := new_topic(), ["t"], client={"transaction.timeout.ms": 3000})
        process = self.launch(copy_of(kafka(source), out=out), *self.STATE)
        self.until(lambda: received(sink), process)
        broker.delete(sink)
        send(source, {"id": 2})
        self.assertIn(b"was deleted", process.communicate(timeout=PATIENCE)[1])
        self.run_spec(copy_of(kafka(source, follow=False), out=out), *self.STATE)
        self.assertEqual([message.value for message in received(sink)], ids(1, 2))

    def test_a_sink_does_not_start_afresh_on_a_topic_that_it_has_written(self):
        send(source := new_topic(), {"id": 1})
        first, feed = new_topic(), kafka(source, follow=False)
        for topic in (first, new_topic()):
            self.run_spec(copy_of(feed, out=kafka(topic, ["t"])), *self.STATE)
        process = self.launch(copy_of(feed, out=kafka(first, ["t"])), *self.STATE)
        self.assertIn(b"write to a new topic", process.communicate(timeout=PATIENCE)[1])
        self.assertEqual([message.value for message in received(first)], ids(1))

    def test_a_kill_within_a_commit_neither_loses_nor_doubles(self):
        for commits, of in itertools.product([True, False], ["t", "feed"]):
            with self.subTest(commits=commits, of=of), Relay(broker, commits) as relay:
                send(source := new_topic(), *ids(1, 2))
                out = kafka(sink := new_topic(), [of], brokers=relay.address)
                spec = copy_of(kafka(source, follow=False), out=out)
                process = self.launch(spec, "--state", source)
                self.until(relay.has_cut.is_set, process)
                process.kill()
                process.wait()
                send(source, {"id": 3})
                self.run_spec(spec, "--state", source)
                self.assertEqual([message.value for message in received(sink)], ids(1, 2, 3))
                self.assertEqual(len(received(sink, "read_uncommitted")), 3 if commits else 5)

    def test_a_copy_of_the_state_cannot_write_too(self):
        source, sink = new_topic(), new_topic()
        spec = copy_of(kafka(source, follow=False), out=kafka(sink, ["t"]))
        self.run_spec(spec, *self.STATE)
        shutil.copytree(self.folder / "state", self.folder / "copy")
        send(source, {"id": 1})
        self.run_spec(spec, *self.STATE)
        self.assertIn("use the newer state", self.run_spec(spec, "--state", "copy", status=1).err)
        self.assertEqual(len(received(sink)), 1)

    def test_a_run_whose_transactional_id_is_taken_stops(self):
        sink = new_topic()
        out = kafka(sink, ["t"], client={"transactional.id": sink})
        send(source := new_topic(), {"id": 1})
        older = self.launch(copy_of(kafka(source), out=out))
        self.until(lambda: received(sink), older)
        self.run_spec(copy_of(kafka(source, follow=False), out=out))
        send(source, {"id": 2})
        self.assertIn(b"another run has taken over", older.communicate(timeout=PATIENCE)[1])
        self.assertEqual([message.value for message in received(sink)], ids(1, 1))


class CrashTest(KafkaTest):
    KILLS = int(os.environ.get("FRESHET_KAFKA_KILLS", 8))

    def test_nothing_is_lost_or_doubled(self):
        """The table is a bag, so it would count an event twice if it got it twice."""
        draw = random.Random(int(os.environ.get("FRESHET_SEED", 1)))
        source, log, totals, copy = (new_topic(3) for _ in range(4))
        spec = copy_of(
            kafka(source),
            {"append_only": True},
            log=kafka(log, ["t"], format="changes"),
            write=kafka(totals, ["totals"], format="debezium"),
            copy=kafka(copy, ["feed"]),
        )
        sql = "SELECT account, count(*) AS n FROM t GROUP BY account"
        spec["views"] = {"totals": {"sql": sql}}
        events = []

        def send_more():
            start = len(events)
            events.extend({"id": n, "account": n % 7} for n in range(start, start + 200))
            send(source, *((event["id"], event) for event in events[start:]))

        def launch_and_see_it_work():
            before = broker.kcat("-Q", "-t", f"{log}:0:-1")
            workers = str(draw.choice([1, 2]))
            process = self.launch(spec, "--state", "state", "--batch", "50", "--workers", workers)
            self.until(
                lambda: send_more() or broker.kcat("-Q", "-t", f"{log}:0:-1") != before, process
            )
            return process

        def has_caught_up():
            last = dict(message.value["after"].values() for message in received(totals))
            return last == collections.Counter(event["account"] for event in events)

        for kill in range(self.KILLS):
            process = launch_and_see_it_work()
            send_more()
            if kill == self.KILLS // 2:
                broker.stop()
                self.assertIn("waiting for Kafka", self.next_text(process.stderr))
                broker.start()
                send_more()
                self.until(has_caught_up, process)
                send_more()
            time.sleep(draw.uniform(0, 0.3))
            process.kill()
            self.assertEqual(process.wait(), -signal.SIGKILL, process.stderr.read())
        process = launch_and_see_it_work()
        self.until(has_caught_up, process)
        self.stop(process)

        def by_id(docs):
            return sorted(docs, key=lambda doc: doc["id"])

        self.assertEqual(by_id(message.value["doc"] for message in received(log)), events)
        self.assertEqual(by_id(message.value for message in received(copy)), events)
        shown = {}
        for key, event, _ in received(totals):
            self.assertEqual(event["before"], shown.get(key))
            shown[key] = event["after"]
