"""Runs the freshet program that the FRESHET environment variable names."""

import json
import os
import select
import socket
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path

PROGRAM = os.environ["FRESHET"]
BUILD = Path(PROGRAM).parent
ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60  # Seconds. Only a hang should reach it.

COPY = "tables: {t: {key: id}}\nviews: {v: {inputs: t, key: id}}\n"


def change(op, table="t", **doc):
    return json.dumps({"op": op, "table": table, "doc": doc}) + "\n"


def upsert(**doc):
    return change("upsert", **doc)


BEGIN, COMMIT = '{"op":"begin"}\n', '{"op":"commit"}\n'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Result:
    def __init__(self, done):
        self.status = done.returncode
        self.out = done.stdout.decode()
        self.err = done.stderr.decode()

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]

    @property
    def ids(self):
        return [(line["step"], line["doc"]["id"]) for line in self.lines]


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def freshet(self, *arguments, stdin=""):
        done = subprocess.run(
            [PROGRAM, *arguments],
            input=stdin.encode(),
            cwd=self.folder,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        return Result(done)

    def run_on(self, content, *flags, spec=COPY):
        return self.freshet(
            "run", self.write("spec.yaml", spec), self.write("in.jsonl", content), *flags
        )

    def start(self, *arguments, spec=COPY, **streams):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [PROGRAM, "run", self.write("spec.yaml", spec), *arguments]
        process = self.enterContext(
            subprocess.Popen(command, cwd=self.folder, bufsize=0, **(pipes | streams))
        )
        self.addCleanup(process.kill)
        return process

    def assert_input_waits_for_the_reader(self, process):
        os.set_blocking(process.stdin.fileno(), False)
        sent = 0
        while sent < 200_000 and select.select([], [process.stdin], [], 1)[1]:
            process.stdin.write(upsert(id=sent, pad="x" * 200).encode())  # Small, so it goes whole.
            sent += 1
        self.assertLess(sent, 50_000)
        self.assertEqual(process.communicate(timeout=PATIENCE)[0].count(b"\n"), sent)

    def next_text(self, stream):
        self.assertTrue(select.select([stream], [], [], PATIENCE)[0], "no output came")
        return stream.readline().decode()

    def next_line(self, process):
        return json.loads(self.next_text(process.stdout))

    def next_id(self, process):
        return self.next_line(process)["doc"]["id"]


class Terminal:
    """The program on a pseudo-terminal of its own, with the test's folder as its home."""

    def __init__(self, test, *arguments):
        self.screen, far_end = os.openpty()
        termios.tcsetwinsize(far_end, (24, 80))
        self.unread = ""
        self.process = test.enterContext(
            subprocess.Popen(
                [PROGRAM, *arguments],
                cwd=test.folder,
                env=os.environ | {"HOME": str(test.folder), "TERM": "xterm"},
                preexec_fn=lambda: os.login_tty(far_end),
            )
        )
        test.addCleanup(os.close, self.screen)
        test.addCleanup(self.process.kill)
        test.addCleanup(os.close, far_end)

    def until(self, text):
        """What is printed up to this text, and with it."""
        while text not in self.unread:
            assert select.select([self.screen], [], [], PATIENCE)[0], f"only {self.unread!r} came"
            self.unread += os.read(self.screen, 1 << 16).decode().replace("\r", "")
        before, _, self.unread = self.unread.partition(text)
        return before + text

    def answer(self, prompt, keys):
        """Types once the prompt is up and the line editor has taken over the terminal."""
        self.until(prompt)
        deadline = time.monotonic() + PATIENCE
        while termios.tcgetattr(self.screen)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.01)
        os.write(self.screen, keys.encode())

    def wait(self):
        return self.process.wait(PATIENCE)
