"""A standalone Flink on loopback: a job manager and task managers, each a process of its own."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kafka_broker import PATIENCE, free_ports
from server_process import ServerProcess

BUILD = Path(__file__).resolve().parents[2] / "build" / "flink"
JAR = BUILD / "freshet-flink.jar"
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
JAVA += ["--add-opens=java.base/java.util=ALL-UNNAMED"]  # As Flink's own config.yaml has it.
JAVA += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
FLINK = f"{BUILD}/lib/*"

HOSTS = "rest.address rest.bind-address jobmanager.rpc.address jobmanager.bind-host"
HOSTS += " taskmanager.host taskmanager.bind-host"
# Flink's start scripts would work these out.
MEMORY = "task.heap.size task.off-heap.size framework.heap.size framework.off-heap.size"
MEMORY += " managed.size network.min network.max jvm-metaspace.size"
MEMORY += " jvm-overhead.min jvm-overhead.max"


class Cluster:
    """Its processes have Flink's jars and not Freshet's, which only `flink run` brings."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: list[ServerProcess] = []
        self.rest_port, rpc_port = free_ports(2)
        settings: dict[str, object] = {
            **dict.fromkeys(HOSTS.split(), "127.0.0.1"),
            **{f"taskmanager.memory.{name}": "64m" for name in MEMORY.split()},
            "rest.port": self.rest_port,
            "jobmanager.rpc.port": rpc_port,
            "taskmanager.cpu.cores": 1,
            "taskmanager.numberOfTaskSlots": 2,
            "taskmanager.load-balance.mode": "SLOTS",
            "heartbeat.interval": "500ms",  # Two that cannot be delivered tell of a loss.
            "pekko.ask.timeout": "60s",
            "io.tmp.dirs": folder,
            "web.tmpdir": folder,
            "execution.checkpointing.dir": (folder / "checkpoints").as_uri(),
        }
        lines = (f"{name}: {value}\n" for name, value in settings.items())
        (folder / "config.yaml").write_text("".join(lines))

    def start(self, task_managers: int) -> None:
        self.launch("entrypoint.StandaloneSessionClusterEntrypoint")
        self.wait_until(lambda: self.get("overview"))
        for _ in range(task_managers):
            self.launch("taskexecutor.TaskManagerRunner")
        self.wait_until(lambda: self.get("overview")["taskmanagers"] == task_managers)

    def launch(self, main: str) -> None:
        command = [*JAVA, "-cp", FLINK, f"org.apache.flink.runtime.{main}"]
        command += ["--configDir", str(self.folder)]
        self.processes.append(ServerProcess(command, self.folder / "log"))

    def kill_last(self) -> None:
        self.processes.pop().kill()

    def stop(self) -> None:
        while self.processes:
            self.kill_last()

    def flink(self, *arguments: str) -> None:
        """As bin/flink."""
        subprocess.run(
            [*JAVA, "-cp", FLINK, "org.apache.flink.client.cli.CliFrontend", *arguments],
            env=os.environ | {"FLINK_CONF_DIR": str(self.folder)},
            stdout=subprocess.DEVNULL,
            timeout=PATIENCE,
            check=True,
        )

    def get(self, route: str) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.rest_port}/{route}", timeout=PATIENCE) as answer:
            return json.load(answer)

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and all(each.is_running() for each in self.processes):
            try:
                if condition():
                    return
            except OSError:
                pass  # It does not listen yet.
            time.sleep(0.2)
        raise RuntimeError(f"Flink did not get there:\n{(self.folder / 'log').read_text()[-4000:]}")
