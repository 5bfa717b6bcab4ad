"""freshet query, and SQL in specs."""

import json
import signal

from program import ROOT, ProgramTest, Terminal, change, upsert

ORDERS = [
    {"id": 1, "customerId": 1, "region": "north", "total": 120, "ship": {"City": "Oslo"}},
    {"id": 2, "customerId": 2, "region": "west", "total": 75},
    {"id": 3, "customerId": 1, "region": "north", "total": 60},
]
CUSTOMERS = [{"id": 1, "name": "Ada"}, {"id": 2, "name": "Bo"}]
BY_REGION = "SELECT region, sum(total) FROM orders GROUP BY 1"


def lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


class QueryTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("orders.jsonl", lines(ORDERS))
        self.write("customers.jsonl", lines(CUSTOMERS))

    def query(self, sql, *flags):
        return self.freshet(
            "query", sql, "orders=orders.jsonl", "customers=customers.jsonl", *flags
        )

    def test_order_by_is_honoured_even_by_what_is_not_shown(self):
        result = self.query("SELECT id FROM orders ORDER BY total")
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual(result.lines, [{"id": 3}, {"id": 2}, {"id": 1}])

    def test_a_terminal_gets_the_table_that_the_docs_show(self):
        terminal = Terminal(self, "query", BY_REGION, "orders=orders.jsonl")
        table = terminal.until("rows)\n")
        shown = "".join(f"    {line}\n" for line in table.splitlines())
        self.assertIn(shown, (ROOT / "docs/query-and-shell.md").read_text())

    def test_wide_characters_line_up_and_controls_never_reach_a_terminal(self):
        sql = r"SELECT * FROM (VALUES ('日本', 1), (E'a\x1b[2J\u009b\n', 22)) v (text, n)"
        self.assertEqual(
            self.query(sql, "--output", "table").out.splitlines()[2:4],
            [" 日本               |  1", r" a\u001b[2J\u009b\n | 22"],
        )
        for output in ("table", "csv", "jsonl"):
            shown = Terminal(self, "query", sql, "--output", output).until("22")
            self.assertNotRegex(shown, "[\x1b\x9b]")

    def test_csv_keeps_text_as_text(self):
        sql = """SELECT '=1+1' AS "@a", -1 AS b, '01234' AS c, '' AS d, NULL AS e, 'x,"y"' AS f"""
        self.assertEqual(
            self.query(sql, "--output", "csv").out,
            '\'@a,b,c,d,e,f\n\'=1+1,-1,"01234","",,"x,""y"""\n',
        )
        self.assertIn("\n=1+1,", self.query(sql, "--output", "csv", "--raw-csv").out)

    def test_unquoted_names_find_any_case(self):
        result = self.query(
            'SELECT CUSTOMERID, ship.city, "customerid" AS exact FROM Orders WHERE id = 1'
        )
        self.assertEqual(result.lines, [{"customerid": 1, "city": "Oslo", "exact": None}])
        self.assertIn('unknown column "customerid"; did you mean "customerId"?', result.err)

    def test_documents_settle_a_bare_name_once_but_not_in_a_view(self):
        sql = (
            "SELECT name, total FROM orders JOIN customers c ON customerid = c.id WHERE total > 99"
        )
        self.assertEqual(self.query(sql).lines, [{"name": "Ada", "total": 120}])
        watched = self.query(sql, "--watch")
        self.assertEqual(watched.status, 2)
        self.assertIn('"customerid" may come from "orders" or "c"', watched.err)
        self.assertIn("is ambiguous", self.query("SELECT id FROM orders, customers").err)
        big = "SELECT FROM orders WHERE total > 50 * length(name)"
        outer = f"SELECT name FROM customers WHERE EXISTS ({big})"
        self.assertEqual(self.query(outer).lines, [{"name": "Bo"}])

    def test_a_failing_row_is_left_out_and_reported(self):
        for tables in ("orders", "orders, customers WHERE name = 'Bo'"):
            result = self.query(f"SELECT 60 / (total - 60) AS q FROM {tables}")
            self.assertEqual((result.status, result.lines), (3, [{"q": 1}, {"q": 4}]))
            self.assertIn("division by zero", result.err)

    def test_changes_with_a_key(self):
        changes = upsert(id=1, n=1) + upsert(id=1, n=5) + upsert(id=2, n=1)
        result = self.freshet("query", "SELECT sum(n) FROM t", "--key", "t=id", stdin=changes)
        self.assertEqual(result.lines, [{"sum": 6}])

    def test_a_misspelt_table_is_not_passed_over(self):
        self.assertIn(
            '--key order=id: the query has no table "order"; did you mean "orders"?',
            self.query("TABLE orders", "--key", "order=id").err,
        )
        self.assertEqual(self.query("TABLE orders", "--key=orders=id", "--key=other=id").err, "")
        self.assertIn(
            'changes for "orders" are skipped, as the table here is spelt "ordrs"',
            self.freshet("query", "TABLE ordrs", stdin=change("upsert", "orders", id=1)).err,
        )

    def test_a_with_query_reads_the_table_of_its_own_name(self):
        changes = upsert(id=1) + change("upsert", "u", id=2)
        for union in (
            "SELECT * FROM u UNION SELECT * FROM t",
            "SELECT id FROM t UNION SELECT 2",
            "SELECT 2 id UNION SELECT id FROM public.t",
        ):
            result = self.freshet("query", f"WITH t AS ({union}) TABLE t", stdin=changes)
            self.assertEqual((result.lines, result.err), ([{"id": 1}, {"id": 2}], ""))
        emptied = upsert(id=1) + change("delete", id=1)
        for flags in ([], ["--watch"]):
            result = self.freshet("query", "WITH t AS (TABLE t) TABLE t", *flags, stdin=emptied)
            self.assertEqual((result.status, result.err), (0, ""))

    def test_a_forgotten_recursive_is_named_if_the_input_has_no_such_table(self):
        hint = "; for the WITH query to read itself, write WITH RECURSIVE"
        unfed = f'query:1: "n" here is a table of the input, which has had no change{hint}'
        sql = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) TABLE n"
        result = self.freshet("query", sql, stdin=upsert(id=1))
        self.assertEqual((result.lines, result.err), ([{"i": 1}], f"freshet: warning: {unfed}\n"))
        self.assertIn(unfed, self.freshet("query", sql, "--watch").err)
        Terminal(self, "query", sql, self.write("in.jsonl", upsert(id=1)), "--watch").until(unfed)
        Terminal(self, "query", sql).until(hint)  # Before it waits for the keyboard.
        surveyed = "WITH n(i) AS (SELECT 1 UNION SELECT id FROM n, t WHERE id = i + 1) TABLE n"
        self.assertIn(unfed, self.freshet("query", surveyed, stdin=upsert(id=2)).err)
        refused = self.freshet("query", "WITH n AS (SELECT 1, 2 UNION TABLE n) TABLE n")
        self.assertEqual(refused.status, 2)
        self.assertIn(hint, refused.err)
        self.assertIn('"n" reads itself, so write WITH RECURSIVE', self.query(sql).err)

    def test_a_list_of_ops(self):
        ops = '- "@top": {order: {desc: $.total}, limit: 1}\n- "@project": {id: $.id}'
        self.assertEqual(self.freshet("query", ops, "orders=orders.jsonl").lines, [{"id": 1}])

    def test_watch_redraws_as_the_file_grows(self):
        terminal = Terminal(self, "query", BY_REGION, "orders=orders.jsonl", "--watch")
        self.assertIn("north  | 180", terminal.until("(2 rows)"))
        with (self.folder / "orders.jsonl").open("a") as file:
            file.write(lines([{"region": "east", "total": 1}]))
        self.assertRegex(terminal.until("(3 rows)"), r"(?s)\x1b\[H region.* east   \|   1")
        terminal.process.send_signal(signal.SIGINT)
        self.assertEqual(terminal.wait(), 0)

    def test_a_view_warns_of_a_column_that_no_document_had(self):
        spec = "tables: {t: {key: id}}\nviews:\n  v:\n    sql: SELECT id, nmae, late FROM t\n"
        early = "".join(upsert(id=number, name="x") for number in range(12_000))
        result = self.run_on(early + upsert(id=0, late=1), spec=spec)
        self.assertEqual(result.status, 0)
        self.assertEqual(
            result.err,
            'freshet: warning: spec.yaml:4: no document of "t" has had this field, so it is NULL: '
            'unknown column "nmae"; did you mean "name"?\n',
        )

    def test_a_sql_file_is_a_spec_however_it_is_saved(self):
        example = ROOT / "examples/search"
        text = (example / "albums.sql").read_text()
        for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
            spec = self.write("albums.sql", saved)
            result = self.freshet("run", spec, example / "changes.jsonl", "--batch", "1")
            self.assertEqual((result.status, result.err), (0, ""))
            self.assertEqual(
                [
                    (line["step"], line["key"], [track["title"] for track in line["doc"]["tracks"]])
                    for line in result.lines[-4:]
                ],
                [
                    (8, [1], ["Thaw", "Rapids", "Delta"]),
                    (9, [1], ["Thaw", "Rapids"]),
                    (9, [2], ["Delta"]),
                    (10, [1], ["Thaw"]),
                ],
            )

    def test_what_holds_without_declared_types(self):
        documents = [
            {"id": 1, "at": "2026-01-01T10:00:00Z", "n": 0, "s": "a", "r": 1, "tags": ["x"]},
            {"id": 2, "at": "2026-01-02T00:00:00Z", "n": 2, "s": "a", "r": 2},
        ]
        self.write("t.jsonl", lines(documents))
        for sql, rows in (
            ("SELECT id FROM t WHERE at > '2026-01-01 12:00'", [[2]]),
            ("SELECT id FROM t WHERE at IN ('2026-01-02', '2027-01-01')", [[2]]),
            (
                "SELECT coalesce(tags, '[]'), tags || '{y}' FROM t",
                [[[], None], [["x"], ["x", "y"]]],
            ),
            ("SELECT to_jsonb(s) || '1' FROM t WHERE id = 1", [[["a", 1]]]),
            ("SELECT '2' IN (SELECT n FROM t), '1' > ALL (SELECT n FROM t)", [[True, False]]),
            ("SELECT 1 WHERE '2' IN (SELECT n FROM t)", [[1]]),
            ("SELECT s AS r, count(*) FROM t GROUP BY r, s", [["a", 1], ["a", 1]]),
            ("SELECT count(*), row_number() OVER () FROM generate_series(1, 3)", [[3, 1]]),
            (
                "SELECT to_jsonb(e) FROM t, unnest(tags) WITH ORDINALITY e (v, i)",
                [[{"v": "x", "i": 1}]],
            ),
            ("SELECT public.t.id FROM public.t WHERE n = 2", [[2]]),
            # None of these may report a division by zero.
            (
                "SELECT CASE WHEN n <> 0 THEN (SELECT sum(u.id / t.n) FROM t u) END FROM t",
                [[None], [1]],
            ),
            ("SELECT id FROM t WHERE n = 0 OR EXISTS (SELECT FROM t u WHERE u.n / t.n > 1)", [[1]]),
            ("SELECT (SELECT 4 / u.n FROM t u WHERE u.id = t.n) FROM t", [[None], [2]]),
        ):
            with self.subTest(sql):
                result = self.freshet("query", sql, "t=t.jsonl")
                self.assertEqual((result.status, result.err), (0, ""))
                self.assertEqual([list(line.values()) for line in result.lines], rows)

    def test_a_union_of_documents_does_not_capture_an_outer_name(self):
        self.write("old.jsonl", lines([{"id": 9}]))
        both = "SELECT * FROM orders UNION ALL SELECT * FROM old"
        sql = f"SELECT name FROM customers WHERE EXISTS (SELECT FROM ({both}) u WHERE name = 'Bo')"
        self.assertEqual(self.query(sql, "old=old.jsonl").lines, [{"name": "Bo"}])

    def test_a_table_is_not_taken_for_a_missing_column(self):
        result = self.query("SELECT count(c) FROM customers c")
        self.assertEqual(result.status, 2)
        self.assertIn("write c.* or name a column", result.err)
