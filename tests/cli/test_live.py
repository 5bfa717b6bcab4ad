"""Pipes, growing files, signals and terminals."""

import os
import pty
import select
import signal
import subprocess

from program import BEGIN, COMMIT, PATIENCE, ProgramTest, change, upsert


class LiveTest(ProgramTest):
    def test_a_pipe_gets_its_deltas_at_once(self):
        process = self.start()
        process.stdin.write((upsert(id=1) + BEGIN + upsert(id=3)).encode())
        self.assertEqual(self.next_id(process), 1)
        process.stdin.write((upsert(id=2) + COMMIT).encode())
        self.assertEqual([self.next_id(process), self.next_id(process)], [2, 3])
        process.stdin.close()
        self.assertEqual(process.wait(PATIENCE), 0)

    def test_follow_reads_each_file_as_it_grows_until_a_signal(self):
        for stop in (signal.SIGINT, signal.SIGTERM):
            half = upsert(id=3)[:20]
            process = self.start(
                self.write("a", upsert(id=1) + half), self.write("b", upsert(id=2)), "--follow"
            )
            self.assertEqual([self.next_id(process), self.next_id(process)], [1, 2])
            with (self.folder / "a").open("a") as file:
                file.write(upsert(id=3).removeprefix(half))
            self.assertEqual(self.next_id(process), 3)
            process.send_signal(stop)
            self.assertEqual((process.wait(PATIENCE), process.stderr.read()), (0, b""))

    def test_a_followed_file_that_is_rewritten_is_read_from_its_start(self):
        process = self.start(self.write("a", upsert(id=100)), "--follow")
        self.assertEqual(self.next_id(process), 100)
        self.write("a", upsert(id=2))
        self.assertEqual(self.next_id(process), 2)
        process.terminate()
        self.assertIn(b"cut short or rewritten", process.stderr.read())

    def test_a_followed_csv_file_may_be_rewritten_before_its_last_row_ends(self):
        process = self.start(self.write("a.csv", "id,n\n1,a\n2,b"), "--follow", "--batch=1")
        self.assertEqual(self.next_id(process), 1)
        self.write("a.csv", "id,n\n3,c\n")
        self.assertEqual([self.next_id(process), self.next_id(process)], [2, 3])

    def test_a_rotated_file_is_read_to_its_end_and_then_the_new_one(self):
        process = self.start(self.write("a", upsert(id=1)), "--follow")
        self.assertEqual(self.next_id(process), 1)
        with open(self.folder / "a", "a") as old:
            (self.folder / "a").rename(self.folder / "a.1")
            old.write(upsert(id=2))
        self.write("a", upsert(id=3))
        self.assertEqual([self.next_id(process), self.next_id(process)], [2, 3])

    def test_a_followed_glob_takes_new_files_and_reads_none_twice(self):
        self.write("a.log", upsert(id=1))
        process = self.start("*.log", "--follow", "--batch=1")
        self.assertEqual(self.next_id(process), 1)
        self.write("b.log", change("delete", id=1))
        self.assertEqual(self.next_id(process), 1)
        (self.folder / "a.log").rename(self.folder / "c.log")
        self.write("d.log", upsert(id=2))
        self.assertEqual(self.next_id(process), 2)

    def test_a_closed_output_ends_the_run_quietly(self):
        process = self.start()
        process.stdout.close()
        process.stdin.write(upsert(id=1).encode())
        self.assertEqual((process.wait(PATIENCE), process.stderr.read()), (0, b""))

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "wb") as full:
            process = self.start(self.write("a", upsert(id=1)), stdout=full)
        self.assertEqual(process.wait(PATIENCE), 1)
        self.assertIn(b"No space left", process.stderr.read())

    def test_a_terminal_shows_progress(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        process = self.start(stdout=subprocess.DEVNULL, stderr=terminal)
        for number in range(PATIENCE * 10):
            process.stdin.write(upsert(id=number).encode())
            if select.select([screen], [], [], 0.1)[0]:
                break
        self.assertRegex(os.read(screen, 1000), rb"\d+ changes? in \d+ steps?, \d+ changes/s")
