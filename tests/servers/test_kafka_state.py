"""Kafka with --state: resuming, and exactly once through kills."""

import collections
import itertools
import json
import os
import random
import shutil
import signal
import time

from kafka_broker import PATIENCE, Relay
from kafka_case import (
    KafkaTest,
    broker,
    changes,
    copy_of,
    ids,
    kafka,
    new_topic,
    pairs,
    received,
    send,
    start_broker,
)


def setUpModule():
    start_broker()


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
