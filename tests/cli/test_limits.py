"""Input past each limit of docs/limits.md is refused in its own words, within a cap on memory and
processor time. The server's limits are in test_serve_guards."""

import json
import os
import resource
import subprocess

from program import COPY, PATIENCE, PROGRAM, ProgramTest, Result, change, upsert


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
WIDE = "(SELECT 1" + " UNION ALL SELECT 1" * 30 + ")"
for _ in range(2):
    WIDE = "(" + " UNION ALL ".join([f"(SELECT * FROM {WIDE} w)"] * 30) + ")"


class LimitTest(ProgramTest):
    def refusal(self, status, *arguments):
        command = [PROGRAM, *arguments]
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "preexec_fn": cap}
        result = Result(subprocess.run(command, capture_output=True, check=False, **options))
        self.assertEqual(result.status, status, result.err[:500])
        self.assertLess(max(map(len, result.err.splitlines())), 2000)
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

    def test_the_start_of_a_long_record_is_kept(self):
        line = upsert(id=1, a="x" * 5000)
        (error,) = self.run_on(line, "--max-record-size=4KiB", "--view=_errors").lines
        self.assertEqual(error["doc"]["record"], line[:1024])

    def test_the_deepest_nesting_that_can_be_asked_for(self):
        def nested(levels):
            return upsert(id=1, a=0).replace("0", "[" * (levels - 1) + "]" * (levels - 1))

        result = self.run_on(nested(4096), "--max-depth=4096")
        self.assertEqual((result.status, result.out.count("[]")), (0, 1))
        files = "spec.yaml", self.write("in.jsonl", nested(4097))
        self.assertIn("4096 levels", self.refusal(3, "run", *files, "--max-depth=4096"))
        self.assertIn("4096", self.refusal(2, "run", *files, "--max-depth=4097"))

    def test_what_a_text_holds(self):
        self.write("in.jsonl", upsert(deep="[" * 513 + "]" * 513, digits="9" * 38 + ".9"))
        plugins = {"parse_json": {"type": "inproc", "settings": {"fields": ["deep"]}}}
        parsing = json.loads(ops({"@transform": "parse_json"})) | {"plugins": plugins}
        for spec, words in [
            (json.dumps(parsing), "512 levels"),
            (ops({"@project": {"a": {"@decimal": "$.digits"}}}), "38 digits"),
        ]:
            files = self.write("spec.yaml", spec), "in.jsonl"
            self.assertIn(words, self.refusal(3, "run", *files, "--max-depth=1000"))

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

    def test_each_way_to_put_a_text_together(self):
        self.write("in.jsonl", upsert(s="x" * (60 << 20)))
        five = "s, s, s, s, s"
        for spec in [
            ops({"@project": {"a": {"@join": [["$.s"] * 5, ""]}}}),
            sql("SELECT s || s || s || s || s AS a FROM t"),
            sql(f"SELECT concat({five}) AS a FROM t"),
            sql(f"SELECT format('%s%s%s%s%s', {five}) AS a FROM t"),
            sql(f"SELECT array_to_string(ARRAY[{five}], '') AS a FROM t"),
        ]:
            files = self.write("spec.yaml", spec), "in.jsonl"
            self.assertIn("256 MiB", self.refusal(3, "run", *files))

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
        for operator in [{"@unwind": RETRACING}, {"@gather": [1, RETRACING]}]:
            files = self.write("spec.yaml", ops(operator)), "in.jsonl"
            result = self.freshet("verify", *files, "--max-expansion=100000")
            self.assertIn("verified 1 step", result.err)

    def test_a_list_that_is_made_by_writing_to_it(self):
        def length(position):
            return ops({"@project": {f"$.a[{position}]": 1}}, {"@project": {"n": {"@len": "$.a"}}})

        result = self.run_on(upsert(id=1), "--output=snapshot", spec=length(999_999))
        self.assertEqual(result.lines, [{"n": 10**6}])
        spec = self.write("spec.yaml", length(10**6))
        self.assertIn("at most 1000000 items", self.refusal(3, "run", spec, "in.jsonl"))

    def assert_held_while_its_rows_last(self, spec, rows, words):
        """Group 1 fails with these rows, and not with one of them. Group 2 never does."""
        grown = upsert(**rows[0] | {"k": 2}) + "".join(upsert(**row) for row in rows)
        shrunk = grown + "".join(change("delete", **row) for row in rows[1:])
        flags = "--output=snapshot", "--view=v", f"--batch={len(rows) + 1}"
        files = self.write("spec.yaml", spec), self.write("in.jsonl", grown)
        self.assertIn(words, self.refusal(3, "run", *files, *flags))
        for content, status, groups in [(grown, 3, {2}), (shrunk, 0, {1, 2})]:
            result = self.run_on(content, *flags, spec=spec)
            self.assertIn(words, result.err)
            self.assertEqual((result.status, {row["k"] for row in result.lines}), (status, groups))

    def test_lists_of_rows_with_huge_weights(self):
        def joined(times):
            return "FROM t a" + many(times, " JOIN t t{n} ON t{n}.k = a.k", "")

        def grouped(call, times=5):
            return sql(f"SELECT a.k, {call} AS members {joined(times)} GROUP BY a.k")

        views = {
            "copies": {"sql": f"SELECT a.k, 1 AS n {joined(5)}"},
            "v": {"inputs": "copies", "ops": [{"@gather": ["$.k", "$.n"]}]},
        }
        for spec in [
            grouped("array_agg(a.k)"),
            grouped("jsonb_object_agg(a.k, 1)"),
            grouped("string_agg(a.k::text, '')"),
            json.dumps({"tables": {"t": {}}, "views": views}),
        ]:
            with self.subTest(spec):
                self.assert_held_while_its_rows_last(spec, [{"k": 1}] * 100, "100000000 items")

    def test_string_agg(self):
        rows = [{"k": 1, "s": str(n)} for n in range(30)]
        arguments = "s, repeat('x', 9500000)"
        for query in [
            f"SELECT k, length(string_agg({arguments})) FROM t GROUP BY k",
            f"SELECT k, length(string_agg(DISTINCT {arguments})) FROM t GROUP BY k",
            f"SELECT k, length(string_agg({arguments}) OVER (PARTITION BY k)) FROM t",
        ]:
            with self.subTest(query):
                self.assert_held_while_its_rows_last(sql(query), rows, "256 MiB")
                verified = self.freshet("verify", "spec.yaml", "in.jsonl", "--batch=31")
                self.assertIn("verified 2 steps", verified.err)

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
            (json.dumps({"tables": {"t": {"key": RETRACING}}}), "plainer path"),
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
            (sql(f"SELECT ARRAY[{many(1665, 'max(c{n})')}] FROM t"), "1664 aggregates"),
            (sql("SELECT 1" + ", (SELECT 1)" * 500), "400"),
            (sql("SELECT " + "nullif(" * 40 + "x" + ", 1)" * 40 + " FROM t"), "200000 nodes"),
            (sql(WIDE), "20000 nodes"),
        ]:
            with self.subTest(words):
                err = self.refusal(2, "check", self.write("spec.yaml", spec))
                self.assertRegex(err, rf"spec.yaml:\d+.* {words}\b")

    def test_views_that_wrap_a_document(self):
        far = "$" + ".a" * 200
        wrap = {"@project": {far: "$"}}
        mapped = "$.list"
        for _ in range(76):
            mapped = {"@map": [{far: "$$"}, mapped]}
        lists = "jsonb_build_array(" * 99 + "a" + ")" * 99
        steps = many(160, "CREATE VIEW v{next} AS SELECT " + lists + " a FROM v{n}", ";\n")
        chain = f"CREATE TABLE v0 (a jsonb);\n{steps};"
        words = "the views can wrap a document in more than 15000 levels"
        for name, spec in [
            ("spec.yaml", ops(*[wrap] * 76)),
            ("spec.yaml", ops(*[{"@project": {"@setField": [far, "$"]}}] * 76)),
            ("spec.yaml", ops({"@project": {"a": mapped}})),
            ("spec.yaml", ops({"@project": {"a": {"@eq": [mapped, 1]}}})),
            ("spec.yaml", ops({"@select": {"@eq": [mapped, 1]}})),
            ("spec.yaml", ops({"@gather": [mapped, "$.a"]})),
            ("spec.yaml", ops({"@top": {"order": {"desc": mapped}, "limit": 1}})),
            ("spec.sql", chain),
        ]:
            err = self.refusal(2, "check", self.write(name, spec))
            self.assertRegex(err, rf"{name}:\d+: with this .*{words}")
        self.assertIn(words, self.freshet("shell", stdin=chain).err)
        queries = many(160, "v{next} AS (SELECT " + lists + " a FROM v{n})")
        self.write("query.sql", f"WITH v0 AS (SELECT 1 a), {queries} TABLE v160;")
        self.assertIn(words, self.freshet("shell", stdin="\\i query.sql\n").err)

        unwrap = {"@project": far}
        rounds = 1 if os.environ.get("FRESHET_SANITIZE") else 75  # Its frames are far larger.
        spec = ops(*([wrap] * rounds + [unwrap] * rounds) * 2)
        self.assertEqual(
            self.run_on(upsert(id=1), "--output=snapshot", spec=spec).lines, [{"id": 1}]
        )

    def test_a_value_that_is_set_within_itself(self):
        def doubled(times):
            rows = "t"
            for n in range(times):
                path = f"string_to_array(repeat('0,', {2**n - 1}) || '0', ',')"
                rows = f"(SELECT jsonb_set(a, {path}, a) a FROM {rows}) s"
            return sql(f"SELECT length(a::text) AS n FROM {rows}")

        result = self.run_on(upsert(a=[0]), "--output=snapshot", spec=doubled(12))
        self.assertEqual(result.lines, [{"n": 2 * 4096 + 1}])
        spec = self.write("spec.yaml", doubled(17))
        self.assertIn("4096 levels", self.refusal(3, "run", spec, "in.jsonl"))

    def test_templates_that_double(self):
        stages = "{{a: {{template: t{n}}}, b: {{template: t{n}}}}}"
        doubling = many(20, "t{next}: {{output: a, stages: " + stages + "}}", "\n")
        self.write("t.yaml", "t0: {module: stdin}\n" + doubling)
        spec = self.write("spec.yaml", "templates: {t: t.yaml}\npipeline: {in: {template: t.t20}}")
        self.assertRegex(self.refusal(2, "check", spec), r"yaml:\d+.* 10000 stages")

    def test_ways_that_double(self):
        stage = "{{module: transform, inputs: [a{n}, b{n}], config: {{plugin: identity}}}}"
        spec = (
            "pipeline:\n"
            "  in: {module: file, config: {path: in.jsonl, format: json}}\n"
            "  a0: {module: transform, inputs: in, config: {plugin: identity}}\n"
            "  b0: {module: transform, inputs: in, config: {plugin: identity}}\n"
            + many(50, f"  a{{next}}: {stage}\n  b{{next}}: {stage}\n", "")
            + "  out: {module: stdout, inputs: [a50, b50]}\n"
        )
        self.write("in.jsonl", upsert(id=1))
        err = self.refusal(2, "run", self.write("spec.yaml", spec))
        self.assertRegex(err, r"spec.yaml:\d+.* 10000 ways")

    def test_a_long_sql_file(self):
        spec = self.write("spec.sql", "CREATE TABLE t (id int); /*" + " " * (1 << 20) + "*/")
        self.assertRegex(self.refusal(2, "check", spec), r"spec.sql:\d+.* 1048576 bytes")

    def test_a_comma_after_the_end_of_a_spec(self):
        err = self.refusal(2, "check", self.write("spec.json", '{"tables": {"t": {}}}\n,\n'))
        self.assertIn("spec.json:2: not valid YAML: a comma stands outside any brackets", err)

    def test_a_file_that_runs_itself(self):
        self.write("loop.sql", "\\i loop.sql\n")
        result = self.freshet("shell", stdin="\\i loop.sql\n")
        self.assertIn("more than 16 deep", result.err)
