"""A real Kafka broker on loopback, in KRaft mode, and the few requests that kcat cannot make."""

import contextlib
import json
import os
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, BinaryIO

from server_process import ServerProcess

VERSION = "4.1.1"
PATIENCE = 180  # Seconds.
CLUSTER_ID = "ZnJlc2hldC10ZXN0cy0wMQ"
USER, PASSWORD = "freshet", "open-sesame-4711"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>freshet</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


def jars() -> Path:
    """Fetches them the first time."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "freshet"
    folder = cache / f"kafka-{VERSION}"
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            Path(scratch, "pom.xml").write_text(POM)
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
            command = ["mvn", "--batch-mode", "--quiet", goal, "-DoutputDirectory=jars"]
            subprocess.run(command, cwd=scratch, check=True, timeout=900)
            Path(scratch, "jars").rename(folder)
    return folder


def free_ports(count: int) -> list[int]:
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def string(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()


def array(*items: bytes) -> bytes:
    return struct.pack(">i", len(items)) + b"".join(items)


def read_frame(stream: BinaryIO) -> bytes:
    """A request or an answer, with its size."""
    if len(size := stream.read(4)) < 4:
        raise ConnectionError("the other side hung up")
    return size + stream.read(int.from_bytes(size))


class Broker:
    """It listens in plain text at `address`, with TLS and SASL at `secure_address`, and behind a
    Relay, while there is one."""

    def __init__(self, quick_start: bool = True) -> None:
        self.quick_start = quick_start
        self.process: ServerProcess | None = None

    def __enter__(self) -> "Broker":
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(self.stop)
            self.prepare()
            self.start()
            self.cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def prepare(self) -> None:
        self.port, self.relay_port, self.relayed_port, secure_port, controller_port = free_ports(5)
        self.address = f"127.0.0.1:{self.port}"
        self.secure_address = f"127.0.0.1:{secure_port}"
        self.certificate = self.folder / "certificate.pem"
        self.java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-cp", f"{jars()}/*"]
        self.java += ["-XX:TieredStopAtLevel=1"] if self.quick_start else []
        self.java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self.configure(f"127.0.0.1:{controller_port}")
        storage = ["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", "server.properties"]
        self.run(*self.java, *storage)

    def run(self, *command: str, stdin: bytes = b"") -> bytes:
        done = subprocess.run(
            command, input=stdin, cwd=self.folder, capture_output=True, timeout=PATIENCE
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
        return done.stdout

    def configure(self, controller: str) -> None:
        key = self.run(
            *"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(),
            *["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"],
            *["-keyout", "-", "-out", str(self.certificate)],
        )
        (self.folder / "keystore.pem").write_bytes(key + self.certificate.read_bytes())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        relayed = "RELAYED://127.0.0.1"
        login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},{relayed}:{self.relayed_port},CONTROLLER://{controller}",
            "advertised.listeners": f"{listeners},{relayed}:{self.relay_port}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,RELAYED:PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{login} user_{USER}="{PASSWORD}";',
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 5000,  # A restart waits this long.
            "log.dirs": "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self.folder / "server.properties").write_text("".join(lines))

    def start(self) -> None:
        command = [*self.java, "kafka.Kafka", "server.properties"]
        self.process = ServerProcess(command, self.folder / "broker.log")
        deadline = time.monotonic() + PATIENCE
        while self.process.is_running() and time.monotonic() < deadline:
            try:
                self.ask(18, 0, b"")  # ApiVersions
                return
            except OSError:
                time.sleep(0.2)
        self.stop()
        raise RuntimeError(f"the broker did not start:\n{self.process.last_words()}")

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()

    def ask(self, api: int, version: int, body: bytes) -> bytes:
        request = struct.pack(">hhi", api, version, 0) + string("tests") + body
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as link:
            link.sendall(struct.pack(">i", len(request)) + request)
            with link.makefile("rb") as answer:
                return read_frame(answer)[8:]

    def change_topic(self, api: int, version: int, topic: str, entry: bytes, end: bytes) -> None:
        answer = self.ask(
            api, version, array(string(topic) + entry) + struct.pack(">i", 60_000) + end
        )
        outcome = answer.partition(string(topic))[2]
        if not outcome.startswith(b"\0\0"):
            raise RuntimeError(f"request {api} on {topic} failed: {outcome!r}")

    def await_partitions(self, topic: str, count: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            found = json.loads(self.kcat("-L", "-J", "-t", topic))["topics"][0]["partitions"]
            if len(found) == count and all(each["leader"] == 1 for each in found):
                return
            time.sleep(0.05)
        raise TimeoutError(f"{topic} never had {count} partitions")

    def create(self, topic: str, partitions: int = 1, compacted: bool = False) -> None:
        policy = string("cleanup.policy") + string("compact" if compacted else "delete")
        entry = struct.pack(">ih", partitions, 1) + array() + array(policy)
        self.change_topic(19, 2, topic, entry, b"\0")  # CreateTopics
        self.await_partitions(topic, partitions)

    def widen(self, topic: str, partitions: int) -> None:
        self.change_topic(
            37, 0, topic, struct.pack(">ii", partitions, -1), b"\0"
        )  # CreatePartitions
        self.await_partitions(topic, partitions)

    def delete(self, topic: str) -> None:
        self.change_topic(20, 1, topic, b"", b"")  # DeleteTopics
        self.await_partitions(topic, 0)

    def drop_before(self, topic: str, offset: int, partition: int = 0) -> None:
        """As retention does."""
        entry = string(topic) + array(struct.pack(">iq", partition, offset))
        answer = self.ask(21, 0, array(entry) + struct.pack(">i", 60_000))  # DeleteRecords
        if not answer.endswith(struct.pack(">qh", offset, 0)):
            raise RuntimeError(f"the records of {topic} were not dropped: {answer!r}")

    def settle(self, topic: str) -> None:
        """Until no transaction is open in its first 8 partitions, since the broker marks a commit
        only after it has answered. It gives up before one that was abandoned would time out."""
        ends = array(
            string(topic) + array(*(struct.pack(">iq", number, -1) for number in range(8)))
        )
        every, committed = (struct.pack(">ib", -1, isolation) + ends for isolation in (0, 1))
        deadline = time.monotonic() + 45
        while self.ask(2, 2, every) != self.ask(2, 2, committed):  # ListOffsets
            if time.monotonic() > deadline:
                raise TimeoutError(f"a transaction stays open in {topic}")
            time.sleep(0.02)

    def group_offset(self, group: str, topic: str) -> int:
        """Of partition 0."""
        entry = string(topic) + array(struct.pack(">i", 0))
        answer = self.ask(9, 1, string(group) + array(entry))  # OffsetFetch
        return int.from_bytes(answer.partition(string(topic))[2][8:16], signed=True)

    def is_compacted(self, topic: str) -> bool:
        resource = b"\2" + string(topic) + array(string("cleanup.policy"))
        return string("compact") in self.ask(32, 1, array(resource) + b"\0")  # DescribeConfigs

    def kcat(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self.run("kcat", "-b", self.address, *arguments, stdin=stdin)


class Relay(socketserver.ThreadingTCPServer):
    """Stands before the broker, and hangs up on a producer's commits until another takes over.
    With `commits`, the broker gets them first, so that only its answer is lost."""

    INIT_PRODUCER_ID, END_TRANSACTION = 22, 26
    allow_reuse_address = daemon_threads = True
    is_serving = False

    def __init__(self, broker: Broker, commits: bool) -> None:
        super().__init__(("127.0.0.1", broker.relay_port), socketserver.BaseRequestHandler)
        self.address = f"127.0.0.1:{broker.relay_port}"
        self.far_port = broker.relayed_port
        self.commits = commits
        self.has_cut = threading.Event()
        self.is_mended = False
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.is_serving = True

    def server_close(self) -> None:
        if self.is_serving:
            self.shutdown()
        super().server_close()

    def finish_request(self, near: Any, _: Any) -> None:
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.far_port), PATIENCE) as far,
            near.makefile("rb") as requests,
            far.makefile("rb") as answers,
        ):
            while True:
                request = read_frame(requests)
                api = int.from_bytes(request[4:6])
                self.is_mended |= api == self.INIT_PRODUCER_ID and self.has_cut.is_set()
                cuts = api == self.END_TRANSACTION and not self.is_mended
                if self.commits or not cuts:
                    far.sendall(request)
                    answer = read_frame(answers)
                if cuts:
                    self.has_cut.set()
                    return
                near.sendall(answer)
