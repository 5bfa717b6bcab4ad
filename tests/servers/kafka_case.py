"""What the tests against a real Kafka broker share."""

import collections
import itertools
import json
import time
import unittest

from kafka_broker import PATIENCE, Broker
from program import ProgramTest

broker = Broker()
topic_numbers = itertools.count()
Message = collections.namedtuple("Message", "key value partition")


def start_broker():
    """For the tests of one module."""
    unittest.enterModuleContext(broker)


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
