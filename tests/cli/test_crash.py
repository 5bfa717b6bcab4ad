"""SIGKILL at random moments of runs with --state.

FRESHET_KILLS is the least number of kills in all, and FRESHET_SEED the first seed. A seed fixes the
stream and the delays, but not how far the program has come by then.
"""

import itertools
import os
import random
import signal
import subprocess
import time

from durable import DONE, DurableTest
from program import PATIENCE

KILLS = int(os.environ.get("FRESHET_KILLS", "72"))
SEED = int(os.environ.get("FRESHET_SEED", "1"))
LIVES = 12  # At most, for one stream.


class CrashTest(DurableTest):
    def live_and_die(self, dice, meanwhile, *flags):
        """Whether it was killed before its end."""
        command = self.command(f"--workers={dice.choice([1, 2])}", *flags)
        with open(self.folder / "log", "w") as log:
            process = subprocess.Popen(command, cwd=self.folder, stderr=log)
        try:
            meanwhile(process)
        finally:
            process.kill()
            status = process.wait()
        ends = [-signal.SIGKILL, *([] if "--follow" in flags else DONE)]
        self.assertIn(status, ends, (self.folder / "log").read_text()[-2000:])
        self.assert_nothing_wrong_so_far()
        return status == -signal.SIGKILL

    def crash(self, share, stream, **workload):
        """`stream` takes one stream through its lives, and gives the number of kills."""
        kills = 0
        for seed in itertools.count(SEED):
            try:
                self.prepare(seed, **workload)
                self.recovery = self.seconds_to_run()
                self.assert_complete()
                kills += stream(random.Random(seed))
                self.finish()
            except AssertionError as failure:
                failure.add_note(f"FRESHET_SEED={seed}")
                raise
            if kills >= KILLS * share:
                return

    def test_while_it_works_through_a_file(self):
        def stream(dice):
            self.start_over(self.shop.stream)
            for kills in range(LIVES):
                delay = dice.uniform(0, dice.choice([self.recovery, self.whole_run * 0.7]))
                if not self.live_and_die(dice, lambda _, delay=delay: time.sleep(delay)):
                    return kills
            return LIVES

        self.crash(1 / 3, stream, pieces=500, batch=25)

    def test_while_it_follows_a_file(self):
        def work(dice, process, start, end):
            """The input grows in pieces that are cut anywhere. The kill comes among its deltas."""
            if dice.random() < 0.3:
                return time.sleep(dice.uniform(0, self.recovery))
            written = len(self.read("deltas.jsonl"))
            for cut in sorted(dice.sample(range(start, end), 8)):
                self.append(cut)
                time.sleep(dice.uniform(0, self.whole_run / 8))
            self.append(end)
            deadline = time.monotonic() + min(PATIENCE, 4 * self.whole_run)
            while len(self.read("deltas.jsonl")) <= written and time.monotonic() < deadline:
                if process.poll() is not None:
                    break
                time.sleep(0.002)
            return time.sleep(dice.uniform(0, self.whole_run / LIVES))

        def stream(dice):
            self.start_over(b"")
            cuts = [len(self.shop.stream) * life // LIVES for life in range(LIVES + 1)]
            for span in itertools.pairwise(cuts):
                self.live_and_die(dice, lambda run, span=span: work(dice, run, *span), "--follow")
            return LIVES

        self.crash(2 / 3, stream, pieces=250)
