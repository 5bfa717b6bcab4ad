"""The Kafka source, against a real broker."""

import json
import subprocess

from kafka_broker import PASSWORD, USER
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
from program import free_port


def setUpModule():
    start_broker()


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
        path = self.write("in.jsonl", changes(("upsert", {"id": 1})))
        source = {"module": "file", "config": {"path": path}}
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
