"""Steps, deltas and the other outputs of `freshet run`."""

from program import BEGIN, COMMIT, COPY, ProgramTest, change, upsert

TWO_VIEWS = """
tables: {t: {key: id}, other: {key: id}}
views:
  keyed: {inputs: t, key: id}
  bag: {inputs: t, ops: {"@project": {n: $.n}}}
"""


class OutputTest(ProgramTest):
    def test_delta_lines(self):
        changes = upsert(id=2, n=1) + upsert(id=1, n=1) + upsert(id=1, n=5) + change("delete", id=2)
        result = self.run_on(changes, "--batch", "2", spec=TWO_VIEWS)
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual(
            result.out.splitlines(),
            [
                '{"step":1,"view":"keyed","op":"upsert","key":[1],"doc":{"id":1,"n":1}}',
                '{"step":1,"view":"keyed","op":"upsert","key":[2],"doc":{"id":2,"n":1}}',
                '{"step":1,"view":"bag","op":"insert","doc":{"n":1}}',
                '{"step":1,"view":"bag","op":"insert","doc":{"n":1}}',
                '{"step":2,"view":"keyed","op":"delete","key":[2],"doc":{"id":2,"n":1}}',
                '{"step":2,"view":"keyed","op":"upsert","key":[1],"doc":{"id":1,"n":5}}',
                '{"step":2,"view":"bag","op":"delete","doc":{"n":1}}',
                '{"step":2,"view":"bag","op":"delete","doc":{"n":1}}',
                '{"step":2,"view":"bag","op":"insert","doc":{"n":5}}',
            ],
        )

    def test_every_accepted_change_counts_toward_a_step(self):
        changes = [
            upsert(id=1),
            upsert(id=1),
            change("upsert", "other", id=1),
            BEGIN,
            COMMIT,
            change("upsert", "unknown", id=1),
            "bad\n",
            BEGIN,
            upsert(id=2),
            upsert(id=3),
            COMMIT,
        ]
        result = self.run_on("".join(changes), "--batch", "1", "--view", "keyed", spec=TWO_VIEWS)
        self.assertEqual(result.ids, [(1, 1), (4, 2), (4, 3)])

    def test_step_one_runs_on_empty_input(self):
        spec = (
            'tables: {t: }\nviews: {n: {inputs: t, ops: {"@group": {compute: {n: {"@count": $}}}}}}'
        )
        self.assertEqual(
            self.run_on("", spec=spec).out, '{"step":1,"view":"n","op":"insert","doc":{"n":0}}\n'
        )

    def test_snapshot(self):
        changes = upsert(id=10, n=1) + upsert(id=9, n=1)
        snapshot = ("--output", "snapshot")
        self.assertEqual(self.run_on(changes, *snapshot).out, '{"id":9,"n":1}\n{"id":10,"n":1}\n')
        self.assertEqual(
            self.run_on(changes, *snapshot, "--view", "bag", spec=TWO_VIEWS).out, '{"n":1}\n' * 2
        )
        self.assertEqual(self.run_on(changes, *snapshot, spec=TWO_VIEWS).status, 2)

    def test_zset(self):
        result = self.run_on(
            upsert(id=1, n=1) + upsert(id=1, n=2), "--output", "zset", "--batch", "1"
        )
        self.assertEqual(
            result.out.splitlines()[1:],
            [
                '{"step":2,"view":"v","weight":-1,"doc":{"id":1,"n":1}}',
                '{"step":2,"view":"v","weight":1,"doc":{"id":1,"n":2}}',
            ],
        )

    def test_marked_output_is_another_runs_input(self):
        first = self.run_on(
            upsert(id=1) + upsert(id=2) + upsert(id=1, n=1) + change("delete", id=2),
            "--marks",
            "--batch",
            "2",
        )
        self.assertEqual(
            [line["op"] for line in first.lines][:4], ["begin", "upsert", "upsert", "commit"]
        )
        second = self.run_on(
            first.out, "--batch", "1", spec="tables: {v: }\nviews: {w: {inputs: v, key: id}}"
        )
        self.assertEqual(second.status, 0)
        self.assertEqual(
            second.out.replace('"w"', '"v"').splitlines(),
            [line for line in first.out.splitlines() if "doc" in line],
        )

    def test_a_shared_key_gets_a_warning(self):
        result = self.run_on(
            upsert(id=1, n=7) + upsert(id=2, n=7), spec=COPY.replace("t, key: id", "t, key: n")
        )
        self.assertEqual((result.status, result.ids), (0, [(1, 2)]))
        self.assertIn('view "v" has several documents with the key [7]', result.err)

    def test_a_seed_makes_draws_repeatable(self):
        spec = COPY.replace("t, key: id", 't, ops: {"@project": {r: {"@rnd": [0, 1000000000]}}}')
        one, again, other = (
            self.run_on(upsert(id=1), "--seed", seed, spec=spec).out for seed in "112"
        )
        self.assertEqual(one, again)
        self.assertNotEqual(one, other)
