"""Runs the freshet program that the FRESHET environment variable names."""

import json
import os
import select
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["FRESHET"]
ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60  # Seconds. Only a hang should reach it.

COPY = "tables: {t: {key: id}}\nviews: {v: {inputs: t, key: id}}\n"


def change(op, table="t", **doc):
    return json.dumps({"op": op, "table": table, "doc": doc}) + "\n"


def upsert(**doc):
    return change("upsert", **doc)


BEGIN, COMMIT = '{"op":"begin"}\n', '{"op":"commit"}\n'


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

    def start(self, *arguments, **streams):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [PROGRAM, "run", self.write("spec.yaml", COPY), *arguments]
        process = self.enterContext(
            subprocess.Popen(command, cwd=self.folder, bufsize=0, **(pipes | streams))
        )
        self.addCleanup(process.kill)
        return process

    def next_id(self, process):
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0], "no output came")
        return json.loads(process.stdout.readline())["doc"]["id"]
