"""Runs with --state on a disk that fails, by way of faulty_disk.c."""

import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from durable import DONE, DurableTest
from program import COMMIT

SEED = int(os.environ.get("FRESHET_SEED", "1"))
# A run cannot go on past a fault in one of these. Others may only cost it some tidying up.
VITAL = ("*/*.log", "*/deltas.jsonl")


def kind_of(path):
    return "*/" + re.sub(r"\d+", "*", Path(path).name)


def entries_of(folder):
    """As the library notes a folder."""
    return "".join(f"{p.stat().st_ino} {p.name}{'/' * p.is_dir()}\n" for p in folder.iterdir())


def lengths_in(log):
    """Where RocksDB's records give their length. One that is too long looks like a torn end."""
    at = 0
    while at + 7 <= len(log):
        yield at + 5
        at += 7 + int.from_bytes(log[at + 4 : at + 6], "little")


class FaultTest(DurableTest):
    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve()
        self.notes = self.folder / "notes"
        source = Path(__file__).with_name("faulty_disk.c")
        compile_it = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", "faulty.so"]
        subprocess.run(compile_it, cwd=self.folder, check=True)
        self.dice = random.Random(SEED)
        self.prepare(SEED, pieces=60)
        stream = self.shop.stream
        self.start_over(stream[: stream.index(COMMIT.encode(), len(stream) // 3) + len(COMMIT)])
        self.assertIn(self.run_to_end().status, DONE)
        self.disk.rename(self.folder / "third")

    def reach(self, resumes):
        """The next run is the first, or finds the state of a third of the stream."""
        return (
            self.go_back_to(self.folder / "third") if resumes else self.start_over(self.shop.stream)
        )

    def go_back_to(self, copy):
        self.start_over(self.shop.stream)
        shutil.copytree(copy, self.disk, dirs_exist_ok=True)

    def run_with(self, fault="", files="*", call=0):
        """What is on the disk at its start counts as synced."""
        shutil.rmtree(self.notes, ignore_errors=True)
        self.notes.mkdir()
        environment = {
            "LD_PRELOAD": str(self.folder / "faulty.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "DISK_ROOT": str(self.disk),
            "DISK_NOTES": str(self.notes),
            "DISK_FAULT": fault,
            "DISK_FILES": files,
            "DISK_CALL": str(call),
        }
        with contextlib.ExitStack() as held:
            for path in [self.disk, *self.disk.rglob("*")]:
                held.callback(os.close, os.open(path, os.O_RDONLY))  # It keeps the inode's number.
                content = entries_of(path).encode() if path.is_dir() else path.read_bytes()
                (self.notes / str(path.stat().st_ino)).write_bytes(content)
            return self.run_to_end(environment=environment)

    def struck(self):
        return (self.notes / "struck").exists()

    def calls_by_kind(self, resumes, *calls):
        self.reach(resumes)
        self.assertIn(self.run_with().status, DONE)
        trace = (line.split(" ", 1) for line in (self.notes / "trace").read_text().splitlines())
        return Counter(kind_of(path) for call, path in trace if call in calls)

    def synced(self, inode):
        note = self.notes / str(inode)
        return note.read_bytes() if note.exists() else b""

    def restore(self, inode, folder):
        folder.mkdir()
        for line in self.synced(inode).decode().splitlines():
            entry, name = line.split(" ", 1)
            if name.endswith("/"):
                self.restore(entry, folder / name)
            else:
                (folder / name).write_bytes(self.synced(entry))

    def lose_all_unsynced(self):
        """Files go back to their last sync, and so do the names in each folder."""
        inode = self.disk.stat().st_ino
        shutil.rmtree(self.disk)
        self.restore(inode, self.disk)

    def lose_some_unsynced(self):
        """Each file keeps all, none or the first part of what came after its last sync."""
        for path in sorted(filter(Path.is_file, self.disk.rglob("*"))):
            old, new = self.synced(path.stat().st_ino), path.read_bytes()
            cut = self.dice.randint(len(os.path.commonprefix([old, new])), len(new))
            path.write_bytes(self.dice.choice([old, new, new[:cut] + old[cut:]]))

    def sweep(self, fault, call, cause, afterwards=lambda: None):
        """Strikes each kind of file at one of its calls. Some need not come in every run."""
        stopped_at = set()
        for resumes in (False, True):
            for files, count in sorted(self.calls_by_kind(resumes, call).items()):
                number = 1 if resumes else self.dice.randint(1, count)
                with self.subTest(resumes=resumes, files=files, call=number):
                    self.reach(resumes)
                    result = self.run_with(fault, files, number)
                    if result.status in DONE:
                        self.assertFalse(self.struck() and files in VITAL, "it went unnoticed")
                        self.assert_complete()
                    else:
                        self.assertEqual(result.status, 1, result.err[-2000:])
                        self.assertRegex(result.err.splitlines()[-1], f"disk.*({cause})")
                        self.assert_nothing_wrong_so_far()
                        stopped_at.add(files)
                    afterwards()
                    self.finish()
        self.assertLessEqual({*VITAL, "*/out.db-wal", "*/MANIFEST-*"}, stopped_at)

    def test_a_failed_write(self):
        self.sweep("write", "write", "Input/output error|I/O error")

    def test_a_failed_sync(self):
        self.sweep("sync", "sync", "Input/output error|I/O error", self.lose_all_unsynced)

    def test_a_full_disk(self):
        self.sweep("full", "write", "No space left|disk is full")

    def test_the_loss_of_unsynced_writes(self):
        cuts = 0
        for resumes in (False, True):
            for files, count in sorted(self.calls_by_kind(resumes, "write", "sync").items()):
                number = self.dice.randint(1, count)
                lose = self.dice.choice([self.lose_all_unsynced, self.lose_some_unsynced])
                with self.subTest(resumes=resumes, files=files, call=number, lose=lose.__name__):
                    self.reach(resumes)
                    result = self.run_with("power", files, number)
                    self.assertIn(result.status, [-signal.SIGKILL] if self.struck() else DONE)
                    cuts += self.struck()
                    self.assert_nothing_wrong_so_far()
                    lose()
                    self.finish()
        self.assertGreater(cuts, 10)

    def test_a_run_that_has_ended_has_synced_everything(self):
        self.reach(resumes=False)
        self.assertIn(self.run_with().status, DONE)
        self.lose_all_unsynced()
        self.assert_complete()
        self.assert_stored_orders(self.query_orders())

    def assert_refused_as_damaged(self, result):
        self.assertEqual(result.status, 1, result.err[-2000:])
        self.assertRegex(result.err.splitlines()[-1], "disk/state.*(damaged|newer)")

    def test_a_flipped_byte(self):
        # It has sorted files from one run, and the log of another that was killed near its end.
        self.reach(resumes=True)
        self.assertEqual(self.run_with("power", "*/*.sst", 1).status, -signal.SIGKILL)
        sound = self.folder / "sound"
        shutil.copytree(self.disk, sound)
        stored = self.query_orders()
        self.assertTrue(stored.lines, stored.err)
        refused = set()
        for file in sorted(filter(Path.is_file, (sound / "state").rglob("*"))):
            size = file.stat().st_size
            places = {self.dice.randrange(size), size - 1} if size else set()
            if kind_of(file) in ("*/MANIFEST-*", "*/*.log"):
                places.update(list(lengths_in(file.read_bytes()[: 32 << 10]))[-3:])
            for at in sorted(places):
                with self.subTest(file=file.name, at=at):
                    self.go_back_to(sound)
                    content = bytearray(file.read_bytes())
                    content[at] ^= 0x40
                    (self.disk / file.relative_to(sound)).write_bytes(content)
                    if self.is_refused(stored.out):
                        refused.add(kind_of(file))
        self.assertLessEqual({"*/*.log", "*/*.sst", "*/MANIFEST-*", "*/CURRENT"}, refused)

    def is_refused(self, stored):
        """Each command gives the right answer or names the damage, and the check misses none."""
        checked = self.freshet("state", "disk/state", "--check")
        queried, ran = self.query_orders(), self.run_to_end()
        if queried.status == 0:
            self.assertEqual(queried.out, stored)
        else:
            self.assert_refused_as_damaged(queried)
        if ran.status in DONE:
            self.assert_complete()
            self.assert_stored_orders(self.query_orders())
            return False
        self.assert_refused_as_damaged(ran)
        self.assert_refused_as_damaged(checked)
        self.assert_nothing_wrong_so_far()
        return True
