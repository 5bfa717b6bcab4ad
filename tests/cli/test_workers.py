"""Threads change nothing but the speed."""

import random

from program import BEGIN, COMMIT, ProgramTest, change, upsert

VIEWS = """
tables: {t: {key: id}, log: {append_only: true}}
views:
  copy: {inputs: t, key: id}
  shared_key: {inputs: t, key: n}
  hot: {sql: "SELECT a.id, b.n FROM t a JOIN t b ON a.hot = b.id", key: id}
  failing: {sql: "SELECT 6 / n AS ratio, log.missing FROM log"}
  totals: {sql: "SELECT n, count(*), max(id) FROM t GROUP BY n"}
"""


def untidy_stream(lines):
    draw = random.Random(1)
    for _ in range(lines):
        doc = {"id": draw.randrange(3000), "n": draw.randrange(300), "hot": 7, "pad": "x" * 80}
        yield draw.choices(
            [upsert(**doc), change("delete", **doc), change("insert", "log", **doc)]
            + [BEGIN + upsert(**doc) + COMMIT, upsert(), '{"op":\n', change("insert", "other")],
            [600, 100, 300, 20, 1, 1, 1],
        )[0]


class WorkersTest(ProgramTest):
    def test_the_output_is_the_same_for_any_number(self):
        stream = "".join(untidy_stream(12_000))
        views = ["copy", "shared_key", "hot", "failing", "totals", "_errors"]
        for flags in ([f"--view={view}" for view in views], ["--output=zset"], ["--strict"]):
            alone, *others = (
                self.run_on(stream, *flags, "--batch=5000", f"--workers={count}", spec=VIEWS)
                for count in (1, 2, 7, 100)
            )
            self.assertIn(alone.status, (1, 3))
            for other in others:
                self.assertEqual((other.status, other.err), (alone.status, alone.err))
                self.assertTrue(other.out == alone.out, "the deltas differ")

    def test_input_waits_while_nobody_reads_the_output(self):
        self.assert_input_waits_for_the_reader(self.start("--workers=4", "--batch=1000"))

    def test_a_count_must_be_a_whole_number_from_one(self):
        result = self.run_on("", "--workers=0")
        self.assertEqual(result.status, 2)
        self.assertIn("--workers: 0 is not a whole number from 1", result.err)
