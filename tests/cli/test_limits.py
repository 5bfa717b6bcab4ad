"""Input past each limit of docs/limits.md is refused in its own words, within a cap on memory and
processor time. The server's limits are in test_serve_guards."""

import json
import os
import resource
import subprocess

from program import COPY, PATIENCE, PROGRAM, ProgramTest, Result, upsert


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
    if not os.environ.get("FRESHET_SANITIZE"):  # A sanitizer maps terabytes.
        resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30))  # Mapped, not used.


def ops(*operators, inputs=("t",)):
    tables = {name: {} for name in inputs}
    return json.dumps({"tables": tables, "views": {"v": {"inputs": inputs, "ops": operators}}})


def sql(text):
    return json.dumps({"tables": {"t": {}}, "views": {"v": {"sql": text}}})


def many(count, pattern, between=", "):
    return between.join(pattern.format(n=n, next=n + 1) for n in range(count))


COUNTING = "WITH RECURSIVE r(n) AS (SELECT 1 FROM t UNION SELECT {} FROM r{}) SELECT n FROM r"
DEEP = json.loads('{"a":' * 500 + "1" + "}" * 500)
RETRACING = "$..a..a..a..a..a..a..zzz"
ALIASES = "a0: &a0 [1, 1]\n" + many(40, "a{next}: &a{next} [*a{n}, *a{n}]", "\n")


class LimitTest(ProgramTest):
    def refusal(self, status, *arguments):
        command = [PROGRAM, *arguments]
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "preexec_fn": cap}
        result = Result(subprocess.run(command, capture_output=True, check=False, **options))
        self.assertEqual(result.status, status, result.err[:500])
        self.assertLess(len(result.err), 2000)
        return result.err

    def test_records(self):
        nested = '{"op":"upsert","table":"t","doc":{"id":1,"a":' + "[" * 10**6 + "]" * 10**6 + "}}"
        for line, words in [
            (upsert(id=1, a="x" * (65 << 20)), "--max-record-size"),
            (nested, "--max-depth"),
            (upsert(id=10**38), "38 digits"),
        ]:
            files = self.write("spec.yaml", COPY), self.write("in.jsonl", line)
            self.assertRegex(self.refusal(3, "run", *files), f"in.jsonl:1: .*{words}")

    def test_what_a_document_grows_into(self):
        self.write("in.jsonl", upsert(id=1, a=list(range(4000)), b=list(range(4000))))
        for spec, words in [
            (ops({"@project": {"a": {"@range": [0, 10**12]}}}), "--max-expansion"),
            (ops({"@unwind": "$.a"}, {"@unwind": "$.b"}), "--max-expansion"),
            (sql(COUNTING.format("n + 1", "")), "--max-rounds"),
            (
                sql(COUNTING.format("n * 2::bigint + d", ", (VALUES (0), (1)) v(d)")),
                "--max-recursive",
            ),
        ]:
            if words == "--max-recursive" and os.environ.get("FRESHET_SANITIZE"):
                continue  # Ten million rows would take minutes there.
            self.assertIn(words, self.refusal(3, "run", self.write("spec.yaml", spec), "in.jsonl"))

    def test_what_an_expression_builds(self):
        deep = json.loads("[" * 500 + "]" * 500)
        self.write("in.jsonl", upsert(text="x" * 80_000, list=[0] * 40_000, deep=deep))
        copies = {"@map": ["$.text", "$.list"]}
        for value, words in [
            ({"@query": "$.deep..*..*..*..*"}, "--max-expansion"),
            ({"@concat": copies}, "--max-expansion"),
            ({"@map": ["$.list", "$.list"]}, "--max-expansion"),
            ({"@join": ["$.list", "$.text"]}, "--max-expansion"),
            ({"@replace": ["$.text", "x", "$.text"]}, "--max-expansion"),
            ({"@concat": ["$.text"] * 4000}, "256 MiB"),
            ({"@sql.concat_ws": {"@sql.array_prepend": ["$.text", "$.list"]}}, "256 MiB"),
        ]:
            spec = self.write("spec.yaml", ops({"@project": {"a": value}}))
            self.assertIn(words, self.refusal(3, "run", spec, "in.jsonl"))

    def test_paths_that_retrace(self):
        self.write("in.jsonl", upsert(a=DEEP, list=[0] * 4000))
        twice = "$" + "['a','a']" * 60
        for operator in [
            {"@project": {"a": RETRACING}},
            {"@project": {"a": {"@query": RETRACING}}},
            {"@project": {"a": "$[?(@..a..a..a..a..a..zzz)]"}},
            {"@project": {"a": "$" + "..[?(@" * 6 + ".zzz" + ")]" * 6}},
            {"@project": {"a": {"@query": "$[?count(@..a..a..a..a..a) < 0]"}}},
            {"@project": {"a": "$.list[?($.list[*] < $.list[*])]"}},
            {"@project": {"a": twice + ".zzz"}},
            {"@project": {"a": "$.a", twice: 1}},
            {"@project": {"@setField": [twice, 1]}},
            {"@unwind": RETRACING},
            {"@gather": [1, RETRACING]},
        ]:
            with self.subTest(operator):
                files = self.write("spec.yaml", ops(operator)), "in.jsonl"
                err = self.refusal(3, "run", *files, "--max-expansion=100000")
                self.assertRegex(err, "too many steps: .* 100000 .*--max-expansion")
        spec = self.write("spec.yaml", ops({"@project": {"a": RETRACING}}))
        self.assertIn("too many steps", self.refusal(3, "run", spec, "in.jsonl"))

    def test_the_reference_gives_up_on_the_same_paths(self):
        self.write("in.jsonl", upsert(id=1, a=DEEP))
        for view in [
            {"ops": [{"@unwind": RETRACING}]},
            {"ops": [{"@gather": [1, RETRACING]}]},
            {"key": ["id", RETRACING]},
        ]:
            spec = json.dumps({"tables": {"t": {}}, "views": {"v": {"inputs": "t"} | view}})
            files = self.write("spec.yaml", spec), "in.jsonl"
            result = self.freshet("verify", *files, "--max-expansion=100000")
            self.assertEqual(result.status, VERIFIED, result.err)

    def test_a_list_that_is_made_by_writing_to_it(self):
        def length(position):
            return ops({"@project": {f"$.a[{position}]": 1}}, {"@project": {"n": {"@len": "$.a"}}})

        result = self.run_on(upsert(id=1), "--output=snapshot", spec=length(999_999))
        self.assertEqual(result.lines, [{"n": 10**6}])
        spec = self.write("spec.yaml", length(10**6))
        self.assertIn("at most 1000000 items", self.refusal(3, "run", spec, "in.jsonl"))

    def test_a_few_large_texts_are_joined(self):
        joined = {"@concat": {"@map": ["$.text", {"@range": [0, 3]}]}}
        spec = ops({"@project": {"n": {"@sql.octet_length": joined}}})
        result = self.run_on(upsert(text="x" * 20_000_000), "--output=snapshot", spec=spec)
        self.assertEqual(result.lines, [{"n": 60_000_000}])

    def test_specs(self):
        controllers = many(256, "- {{name: c{n}}}", "\n")
        for spec, words in [
            (ALIASES, "200000 values"),
            ("tables: " + "[" * 300 + "]" * 300, "200 levels"),
            ("tables:\n" + many(10_001, "  t{n}: {{}}", "\n"), "10000"),
            (ops(*[{"@select": True}] * 1001), "1000"),
            (ops({"@select": "$" + ".a" * 201}), "200 steps"),
            (ops({"@select": "$[?(" + many(2000, "@.a", "||") + ")]"}), "2000 parts"),
            (ops({"@select": "$" + "[?(@" * 9 + ")]" * 9}), "8 deep"),
            (ops({"@join": True}, inputs=[f"t{n}" for n in range(65)]), "64"),
            (f"controllers:\n{controllers}", "255"),
            (sql("SELECT 1 /*" + " " * (1 << 20) + "*/"), "1048576 bytes"),
            (sql("SELECT " + many(10_000, "1", "+")), "400"),
            (sql("SELECT " + many(2000, "(SELECT 1)", " UNION SELECT ")), "400"),
            (sql("SELECT " + many(1665, "1 AS c{n}")), "1664"),
            (
                sql(f"SELECT {many(200, 'rank() OVER (ORDER BY c{n}) AS r{n}')} FROM t"),
                "100 windows",
            ),
            (sql("SELECT 1 AS " + "n" * 64), "63"),
        ]:
            with self.subTest(words):
                err = self.refusal(2, "check", self.write("spec.yaml", spec))
                self.assertRegex(err, rf"spec.yaml:\d+.* {words}\b")

    def test_a_comma_after_the_end_of_a_spec(self):
        err = self.refusal(2, "check", self.write("spec.json", '{"tables": {"t": {}}}\n,\n'))
        self.assertIn("spec.json:2: not valid YAML: a comma stands outside any brackets", err)

    def test_a_file_that_runs_itself(self):
        self.write("loop.sql", "\\i loop.sql\n")
        result = self.freshet("shell", stdin="\\i loop.sql\n")
        self.assertIn("more than 16 deep", result.err)
