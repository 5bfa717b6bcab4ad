"""freshet shell, piped and on a terminal."""

import json

from program import ProgramTest, Terminal

SETUP = """
CREATE TABLE t (id int PRIMARY KEY, g text NOT NULL, n numeric(6,2));
INSERT INTO t VALUES (1, 'a;', 1.005), (2, 'b', NULL);
CREATE VIEW v AS
  SELECT g, sum(n) AS n FROM t GROUP BY g;  -- Filled from the rows above.
\\watch v
"""


class ShellTest(ProgramTest):
    def shell(self, script, *arguments):
        return self.freshet("shell", *arguments, "--output", "jsonl", stdin=script)

    def deltas(self, result):
        return [(line["op"], line["doc"]["g"], line["doc"]["n"]) for line in result.lines]

    def test_a_late_view_fills_itself(self):
        result = self.shell(SETUP + "SELECT * FROM v ORDER BY g DESC")
        self.assertEqual(result.status, 0)
        self.assertEqual(result.lines, [{"g": "b", "n": None}, {"g": "a;", "n": 1.01}])

    def test_each_statement_prints_its_deltas(self):
        result = self.shell(
            SETUP + "UPDATE t SET n = 2 WHERE n IS NULL; DELETE FROM t WHERE id = 1;\n"
            "\\unwatch\nDELETE FROM t;"
        )
        self.assertEqual(self.deltas(result), [("upsert", "b", 2), ("delete", "a;", 1.01)])
        self.assertTrue(result.err.endswith("UPDATE 1\nDELETE 1\nDELETE 1\n"))

    def test_a_transaction_reads_its_own_rows_and_is_one_step(self):
        result = self.shell(
            SETUP + "BEGIN; INSERT INTO t VALUES (3, 'c', 1); UPDATE t SET g = 'b' WHERE id = 3;"
            "UPDATE t SET id = 3 - id WHERE id < 3; COMMIT;"
        )
        self.assertEqual((result.status, self.deltas(result)), (0, [("upsert", "b", 1)]))

    def test_what_fails_or_is_rolled_back_changes_nothing(self):
        for script, cause in (
            ("INSERT INTO t VALUES (3, 'c'), (1, 'd');", "duplicate key: [1]"),
            ("UPDATE t SET id = 1;", "duplicate key: [1]"),
            ("INSERT INTO t (id) VALUES (3);", "NOT NULL"),
            ("UPDATE t SET n = 1 / (id - 2);", "division by zero"),
            ("UPDATE t SET n = id * 9000;", "does not fit"),
            ("BEGIN; DELETE FROM t; ROLLBACK;", "ROLLBACK"),
            ("BEGIN; DELETE FROM t; SELEC; COMMIT;", "ROLLBACK"),
            ("DELETE FROM other.t;", "schemas are not supported"),
            ("DROP TABLE t;", 'view "v" reads "t"'),
            ("DELETE FROM v;", "is a view"),
            ("VACUUM;", "stdin:7: VACUUM is not supported"),
        ):
            with self.subTest(script):
                result = self.shell(SETUP + script + "SELECT sum(id) AS ids, sum(n) AS n FROM t;")
                self.assertEqual(result.lines, [{"ids": 3, "n": 1.01}])
                self.assertIn(cause, result.err)
                self.assertEqual(result.status, 0 if script.endswith("ROLLBACK;") else 3)

    def test_a_transaction_takes_back_the_rows_of_an_append_only_table(self):
        spec = self.write(
            "spec.yaml",
            "tables: {t: {append_only: true}}\nviews:\n  most: {sql: SELECT max(n) AS n FROM t}\n"
            "  top: {sql: SELECT n FROM t ORDER BY n DESC LIMIT 1}",
        )
        start = "INSERT INTO t (n) VALUES (1);\n\\watch top\nBEGIN; INSERT INTO t (n) VALUES (9);"
        rolled_back = self.shell(start + "ROLLBACK; TABLE most; TABLE top;", spec)
        self.assertEqual(rolled_back.lines, [{"n": 1}] * 2)
        self.assertEqual(
            [(line["op"], line["doc"]) for line in self.shell(start + "COMMIT;", spec).lines],
            [("delete", {"n": 1}), ("insert", {"n": 9})],
        )

    def test_a_transaction_moves_the_clock_only_when_it_commits(self):
        table = "{key: id, columns: {at: timestamp}, retain: {by: at, for: 1 day}}"
        spec = self.write("spec.yaml", f"tables: {{t: {table}}}\nviews: {{v: {{inputs: t}}}}")
        start = (
            "INSERT INTO t (id, at) VALUES (1, '2020-01-01');\n\\watch v\n"
            "BEGIN; INSERT INTO t (id, at) VALUES (2, '2020-06-01');"
        )
        rolled_back = self.shell(start + "ROLLBACK; SELECT id FROM t;", spec, "--clock=t=at")
        self.assertEqual(rolled_back.lines, [{"id": 1}])
        committed = self.shell(start + "COMMIT;", spec, "--clock=t=at")
        self.assertEqual(
            [(line["op"], line["doc"]["id"]) for line in committed.lines],
            [("delete", 1), ("insert", 2)],
        )

    def test_of_equal_rows_with_keys_the_one_that_matched_goes(self):
        lines = (f'{{"op":"upsert","table":"t","key":[{n}],"doc":{{"v":%s}}}}\n' for n in (1, 2))
        template = "".join(lines)
        for spellings in (("1.0", "1"), ("1", "1.0")):
            self.write("in.jsonl", template % spellings)
            spec = self.write("spec.yaml", "tables: {t: }")
            script = "DELETE FROM t WHERE v / 2 = 0.5; SELECT v / 2 AS half FROM t;"
            self.assertEqual(self.shell(script, spec, "in.jsonl").lines, [{"half": 0}])

    def test_a_row_is_found_by_the_key_that_it_came_with(self):
        rows = [(5, {"id": 1, "n": 1}), (6, {"id": 1, "n": 1}), (1, {"id": 2, "n": 2})]
        lines = [{"op": "upsert", "table": "t", "key": [key], "doc": doc} for key, doc in rows]
        self.write("in.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        self.write("later.jsonl", '{"op":"delete","table":"t","key":[5]}\n')
        for table in ("{}", "{key: id}"):
            spec = self.write("spec.yaml", f"tables: {{t: {table}}}")
            for script, left in (
                ("DELETE FROM t WHERE id = 1;", [(2, 2)]),
                ("UPDATE t SET n = n + 5;", [(1, 6), (1, 6), (2, 7)]),
                ("UPDATE t SET id = 9 WHERE id = 2;", [(1, 1), (1, 1), (9, 2)]),
                ("UPDATE t SET n = 0;\n\\load later.jsonl\n", [(1, 0), (2, 0)]),
                ("BEGIN; DELETE FROM t; ROLLBACK;\n\\load later.jsonl\n", [(1, 1), (2, 2)]),
            ):
                with self.subTest(table=table, script=script):
                    result = self.shell(script + "SELECT * FROM t ORDER BY id;", spec, "in.jsonl")
                    self.assertEqual(result.status, 0, result.err)
                    self.assertEqual([(row["id"], row["n"]) for row in result.lines], left)

    def test_each_value_goes_to_its_own_column(self):
        result = self.shell(
            """CREATE TABLE k ("A" int, a text); INSERT INTO k (a) VALUES (7), ('007'); TABLE k;"""
        )
        self.assertEqual(result.lines, [{"A": None, "a": "007"}, {"A": None, "a": "7"}])

    def test_the_items_of_an_array_have_its_type(self):
        self.write("t.sql", "CREATE TABLE t (n numeric[], d date[]);")
        self.write("t.jsonl", '{"n":[1,0.12345678901234567891],"d":["2024-01-31"]}\n{"d":["x"]}\n')
        query = "SELECT n[1] / 2 AS half, n[2]::text AS long, date '2024-01-31' = ANY (d) AS has"
        result = self.freshet(
            "query", f"{query} FROM t", "t=t.jsonl", "--spec=t.sql", "--output=jsonl"
        )
        self.assertEqual(
            result.lines, [{"half": 0.5, "long": "0.12345678901234567891", "has": True}]
        )
        self.assertRegex(result.err, "t.jsonl:2.*column .*d.*expected a date")

    def test_a_key_that_is_an_array_keeps_its_digits(self):
        self.write("t.sql", "CREATE TABLE t (k numeric[] PRIMARY KEY);")
        upserts = [f'{{"op":"upsert","table":"t","doc":{{"k":[{k}]}}}}' for k in ("LONG", 2)]
        changes = "\n".join([*upserts, '{"op":"delete","table":"t","key":[[LONG]]}'])
        self.write("in.jsonl", changes.replace("LONG", "0.12345678901234567891"))
        result = self.freshet("query", "TABLE t", "in.jsonl", "--spec=t.sql", "--output=jsonl")
        self.assertEqual(result.lines, [{"k": [2]}])

    def test_undeclared_lists_are_joined_with_arrays(self):
        self.write("t.jsonl", '{"i":1,"l":[1],"doc":{"tags":["a"],"nums":[1]}}')
        for expression, value in [
            ("array_append(array_append(doc->'tags', 'x'), '7')::text[]", ["a", "x", "7"]),
            ("array_append(doc->'nums', 3)", [1, 3]),
            ("'a' = ANY (array_cat(doc->'tags', doc->'tags'))", True),
            ("(ARRAY[1] || i) @> '{1}'", True),
            ("(coalesce(l, ARRAY[1.5]))[1] / 2", 0.5),
            ("coalesce(nullif(l, l), NULL::numeric[])", None),
            (f"(ARRAY[1.5]{' || i' * 30})[31] / 2", 0.5),
        ]:
            result = self.shell(f"SELECT {expression} AS x FROM t;", "t=t.jsonl")
            self.assertEqual(result.lines, [{"x": value}], expression)

    def test_a_literal_is_read_like_the_items_of_an_undeclared_list(self):
        self.write("t.jsonl", '{"a":[null,1,3]}\n{"a":["1","3"]}\n{"a":null}\n')
        result = self.shell("SELECT array_remove(a, '3') AS a FROM t ORDER BY 1;", "t=t.jsonl")
        self.assertEqual([line["a"] for line in result.lines], [[None, 1], ["1"], None])

    def test_an_unquoted_name_sets_a_declared_field_in_any_case(self):
        table = 'CREATE TABLE k (PRIMARY KEY ("userId"));'
        result = self.shell(table + "INSERT INTO k (userid, n) VALUES (7, 1); TABLE k;")
        self.assertEqual(result.lines, [{"userId": 7, "n": 1}])
        twice = self.shell(table + 'INSERT INTO k ("userId", userid) VALUES (7, 8);')
        self.assertIn('the column "userid" is set twice', twice.err)

    def test_the_caret_is_under_the_column_that_cannot_be_set(self):
        for marked in (
            "INSERT INTO t (id, ^gg) VALUES (3, 'c');",
            "INSERT INTO t (id, ^id) VALUES (3, 4);",
            "UPDATE t SET g = 'c', ^nn = 3;",
        ):
            sql, indent = marked.replace("^", ""), " " * marked.index("^")
            self.assertIn(f"    {sql}\n    {indent}^", self.shell(SETUP + sql).err)

    def test_a_slip_in_a_name_changes_nothing(self):
        result = self.shell(
            "CREATE TABLE k (); INSERT INTO k (region) VALUES ('a');"
            "CREATE VIEW z AS SELECT *, upper(region) AS region FROM k;"
            "DELETE FROM k WHERE regon IS NULL; TABLE z;\\q\nTABLE z;"
        )
        self.assertEqual(result.lines, [{"region_2": "a", "region": "A"}])
        self.assertIn('did you mean "region"? Nothing was changed.', result.err)

    def test_a_loaded_csv_finds_the_keys_that_the_table_has(self):
        self.write("1.csv", "id,n\nA1,1\n7,1\n")
        self.write("2.csv", "id,n\n7,2\n")
        result = self.shell("\\load t=2.csv\nTABLE t ORDER BY id;", "t=1.csv", "--key=t=id")
        self.assertEqual(result.lines, [{"id": "7", "n": 2}, {"id": "A1", "n": 1}])

    def test_loading_listing_explaining_and_dropping(self):
        self.write("my people.jsonl", json.dumps({"userId": 7}) + "\n")
        self.write("more.sql", "DROP VIEW v;\nDROP TABLE t;\nUPDATE p SET userid = userid + 1")
        result = self.shell(SETUP + "\\load p=my people.jsonl\n\\i more.sql\n\\d\n\\d p\nTABLE p;")
        self.assertEqual(
            result.lines,
            [
                {"name": "p", "kind": "table", "key": "", "rows": 1},
                {"column": "userId", "type": "any"},
                {"userId": 8},
            ],
        )
        self.assertIn(" top <- ", self.shell(SETUP + "EXPLAIN SELECT id FROM t LIMIT 1;").out)

    def test_a_terminal_has_completion_history_and_interruption(self):
        spec = self.write("s.sql", "CREATE TABLE customers (id int);")
        first = Terminal(self, "shell", spec)
        first.answer("freshet> ", "SELECT 'dropped\n")
        first.answer("... ", "\x03")
        first.answer("freshet> ", "SELECT count(*) + 41 AS n\n")
        first.answer("... ", "FROM cust\t;\n")
        self.assertIn(" 41\n", first.until("(1 row)"))
        first.answer("freshet> ", "\x04")
        self.assertEqual(first.wait(), 0)

        second = Terminal(self, "shell", spec)
        second.answer("freshet> ", "\x10\n")  # Ctrl-P.
        self.assertIn(" 41\n", second.until("(1 row)"))
