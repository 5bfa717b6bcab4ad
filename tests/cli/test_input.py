"""Files as people have them, and bad input."""

import base64
import json
import resource

from program import BEGIN, COMMIT, COPY, ProgramTest, change, upsert

HALVES = """
tables: {t: {key: id, columns: {when: date}}}
views: {v: {inputs: t, key: id, ops: {"@project": {id: $.id, half: {"@div": [$.n, 2]}}}}}
"""


class InputTest(ProgramTest):
    def test_line_ends_marks_and_blank_lines_are_ordinary(self):
        messy = "\ufeff" + (upsert(id=1) + "\n  \n" + upsert(id=2)).replace("\n", "\r\n").rstrip()
        result = self.run_on(messy)
        self.assertEqual((result.status, result.err, result.ids), (0, "", [(1, 1), (1, 2)]))

    def test_plain_documents_as_lines_or_one_array(self):
        self.write("lines.jsonl", '{"id":1}\n{"id":2}\n')
        self.write("array.json", json.dumps([{"id": 2, "n": [1]}, {"id": 3}], indent=2))
        result = self.freshet(
            "run",
            self.write("spec.yaml", COPY),
            "t=lines.jsonl",
            "t=array.json",
            "t=-",
            "--output",
            "snapshot",
            stdin='{"id":4}',
        )
        self.assertEqual(result.lines, [{"id": 1}, {"id": 2, "n": [1]}, {"id": 3}, {"id": 4}])

    def test_all_of_a_tables_file_goes_to_it(self):
        self.write("in.jsonl", change("insert", "elsewhere", id=1))
        result = self.freshet(
            "run", self.write("spec.yaml", COPY), "t=in.jsonl", "--format", "changes"
        )
        self.assertEqual(result.ids, [(1, 1)])

    def test_digits_stay_exact(self):
        spec = 'tables: {t: {key: id, columns: {x: "decimal(30,20)"}}}\nviews: {v: {inputs: t}}'
        doc = '{"id":123456789012345678901234567890,"x":1.23456789012345678901}'
        result = self.run_on(
            f'{{"doc":{doc},"table":"t","op":"insert"}}', "--output", "snapshot", spec=spec
        )
        self.assertEqual(result.out, doc + "\n")

    def test_digits_stay_exact_in_keys_and_integers(self):
        columns = '{id: "decimal(30,2)", n: bigint}'
        docs = [f'{{"id":12345678901234567.8{i},"n":9007199254740993.0}}' for i in (8, 9)]
        lines = [f'{{"op":"upsert","table":"t","key":[{doc[6:26]}],"doc":{doc}}}\n' for doc in docs]
        for key in ("key: id, ", ""):
            spec = COPY.replace("{key: id}", f"{{{key}columns: {columns}}}")
            result = self.run_on("".join(lines), "--output", "snapshot", spec=spec)
            self.assertEqual(result.out.splitlines(), [doc.replace(".0}", "}") for doc in docs])

    def test_a_line_s_own_key_keeps_its_digits_with_nothing_declared(self):
        keys = ("12345678901234567.88", "12345678901234567.89", "12345678901234567.880")
        lines = [f'{{"op":"upsert","table":"t","key":[{key}],"doc":{{}}}}\n' for key in keys]
        spec = "tables: {t: }\nviews: {v: {inputs: t}}"
        self.assertEqual(
            self.run_on("".join(lines), "--output=snapshot", spec=spec).lines, [{}] * 2
        )

    def test_more_files_than_can_be_open_at_once(self):
        files = [self.write(f"{n}.jsonl", upsert(id=n)) for n in range(100)]
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
        self.assertEqual(len(self.freshet("run", self.write("spec.yaml", COPY), *files).lines), 100)

    def test_a_bad_line_costs_only_itself(self):
        start = b'{"op":"upsert","table":"t","doc":{"id":9,"n":1,'
        bad_lines = {
            start + b'"unread":[1,,2]}}': "not valid JSON at byte",
            start + b'"unread":"open}}': "not valid JSON",
            start + b'"unread":1e999}}': "too big",
            start + b'"unread":"\xe9"}}': "not UTF-8",
            start + b'"unread":' + b"[" * 512 + b"]" * 512 + b"}}": "--max-depth",
            start + b'"unread":"' + b"x" * 200_000 + b'"}}': "--max-record-size",
            start + b'"when":"2026-02-30"}}': "column $.when",
            b'{"op":"upsert","table":"t","doc":{"n":1}}': "the key ($.id) is missing",
            b'{"op":"upsert","table":"t"}': "expected an object",
            b'{"op":"upsret","table":"t","doc":{}}': 'did you mean "upsert"',
            b'{"op":"upsert","doc":{}}': '"table"',
            b'{"id":9}': "TABLE=FILE as an INPUT, `format: json` in a stage, or /v1/tables/NAME",
            b'{"op":"commit"}': "no begin",
            b"7": "expected an object",
        }
        for line, cause in bad_lines.items():
            with self.subTest(cause):
                content = upsert(id=1, n=2).encode() + line + b"\n" + upsert(id=2, n=2).encode()
                result = self.run_on(content, "--max-record-size", "100KiB", spec=HALVES)
                self.assertEqual((result.status, result.ids), (3, [(1, 1), (1, 2)]))
                self.assertIn("in.jsonl:2: invalid document", result.err)
                self.assertIn(cause, result.err)

    def test_a_transaction_goes_in_whole_or_not_at_all(self):
        spoiled, left_open = BEGIN + upsert(id=1) + "bad\n" + COMMIT, BEGIN + upsert(id=3)
        result = self.run_on(spoiled + upsert(id=2) + left_open, "--view", "v", "--view", "_errors")
        first, second, delta = (line["doc"] for line in result.lines)
        self.assertEqual((result.status, delta), (3, {"id": 2}))
        self.assertEqual((first["line"], first["record"]), (1, spoiled.rstrip()))
        self.assertEqual((second["line"], second["record"]), (6, left_open.rstrip()))
        self.assertIn("in.jsonl:3: invalid document: not valid JSON", result.err)

    def test_a_rejected_line_keeps_its_bytes(self):
        (line,) = self.run_on(b"caf\xe9\n", "--view", "_errors").lines
        self.assertEqual(base64.b64decode(line["doc"]["record_base64"]), b"caf\xe9")

    def test_an_unknown_table_gets_one_warning(self):
        result = self.run_on(change("upsert", "tt", id=1) * 3 + upsert(id=2))
        self.assertEqual((result.status, result.ids, result.err.count("\n")), (0, [(1, 2)], 1))
        self.assertIn('in.jsonl:1: skipping all changes for the unknown table "tt"', result.err)

    def test_a_failing_document_is_held_until_it_is_corrected(self):
        bad = upsert(id=1, n="many")
        self.assertEqual(self.run_on(bad, spec=HALVES).status, 3)
        result = self.run_on(
            bad + upsert(id=1, n=4), "--batch", "1", "--view", "_errors", spec=HALVES
        )
        held, resolved = result.lines
        self.assertEqual((result.status, held["op"], resolved["op"]), (0, "insert", "delete"))
        self.assertEqual(
            held["doc"],
            {
                "kind": "operator",
                "stage": "v",
                "operator": "@project",
                "key": [1],
                "message": '@div: expected a number, got text "many"',
                "file": "spec.yaml",
                "line": 3,
                "record": {"id": 1, "n": "many"},
            },
        )

    def test_each_failing_copy_in_a_bag_is_held(self):
        changes = upsert(n="many") * 2 + change("delete", n="many") + upsert(id=1, n=2)
        spec = HALVES.replace("{key: id, ", "{")
        result = self.run_on(changes, "--batch", "2", "--view", "_errors", spec=spec)
        self.assertEqual([line["op"] for line in result.lines], ["insert", "insert", "delete"])
        self.assertEqual(result.status, 3)

    def test_strict_stops_at_the_first_problem(self):
        for problem in ("bad\n", upsert(id=9, n="many"), change("upsert", "tt", id=1), BEGIN):
            with self.subTest(problem):
                result = self.run_on(
                    upsert(id=1, n=2) + problem + upsert(id=2, n=2),
                    "--strict",
                    "--batch",
                    "1",
                    spec=HALVES,
                )
                self.assertEqual((result.status, result.ids), (1, [(1, 1)]))

    def test_help_is_a_word_too_and_a_misspelt_command_gets_a_hint(self):
        self.assertIn("--dry-run", self.freshet("help", "run").out)
        result = self.freshet("rn")
        self.assertEqual(result.status, 2)
        self.assertIn('unknown command "rn"; did you mean "run"?', result.err)

    def test_wrong_usage_reads_nothing(self):
        for flags, status, cause in [
            (["--view", "w"], 2, 'did you mean "v"'),
            (["--batch", "0"], 2, "from 1 to"),
            (["--format", "xml"], 2, "unknown format"),
            (["tt=in.jsonl"], 2, 'did you mean "t"'),
            (["tt=postgres://me:hush@localhost/x"], 2, "me:***@localhost/x: a database is read"),
            (["tt=other://me:hush@localhost/x"], 2, "me:***@localhost/x: unknown table"),
            (["--veiw", "v"], 2, 'unknown flag "--veiw"; did you mean "--view"?'),
            (["--bacth=1"], 2, 'unknown flag "--bacth"; did you mean "--batch"?'),
            (["missing.jsonl"], 1, "missing.jsonl: No such file"),
        ]:
            with self.subTest(flags):
                result = self.run_on(upsert(id=1), *flags)
                self.assertEqual((result.status, result.out), (status, ""))
                self.assertIn(cause, result.err)
