"""The sqlite sink, read back with Python's own SQLite."""

import contextlib
import json
import random
import shutil
import signal
import sqlite3
import time
from collections import Counter

from program import PATIENCE, ProgramTest, change, upsert


def spec_of(view="{inputs: t, key: id}", table="{key: id}", config=""):
    return (
        f"tables: {{t: {table}}}\nviews:\n  v: {view}\n"
        f"pipeline: {{db: {{module: sqlite, inputs: [v], config: {{path: out.db, {config}}}}}}}\n"
    )


KEYED = spec_of()
BAG = spec_of("{inputs: t}", "{}")


def raw(doc, op="upsert"):
    return f'{{"op":"{op}","table":"t","doc":{doc}}}\n'


class SqliteTest(ProgramTest):
    def connect(self):
        return sqlite3.connect(self.folder / "out.db", isolation_level=None, timeout=PATIENCE)

    def query(self, sql):
        with contextlib.closing(self.connect()) as database:
            return database.execute(sql).fetchall()

    def columns(self):
        return [name for (name,) in self.query("SELECT name FROM pragma_table_info('v')")]

    def step(self):
        return self.query("SELECT step FROM _freshet_steps")[0][0]

    def await_step(self, step):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with contextlib.suppress(sqlite3.OperationalError, IndexError):
                if self.step() == step:
                    return
            time.sleep(0.02)
        self.fail(f"step {step} never came")

    def feed(self, process, line, step):
        process.stdin.write(line.encode())
        self.await_step(step)

    def fill(self, content, *flags, spec=KEYED):
        result = self.run_on(content, *flags, spec=spec)
        self.assertEqual(result.status, 0, result.err)

    def assert_fails(self, content, message, *flags, spec=KEYED, status=1):
        result = self.run_on(content, *flags, spec=spec)
        self.assertIn(message, result.err)
        self.assertEqual(result.status, status)


class RowsTest(SqliteTest):
    def test_upserts_and_deletes(self):
        lines = [
            upsert(id=1, a="x"),
            upsert(id=2, a="y"),
            upsert(id=1, b=5),
            change("delete", id=2),
        ]
        self.fill("".join(lines), "--batch=1")
        self.assertEqual(self.columns(), ["id", "a", "b"])
        self.assertEqual(self.query("SELECT * FROM v"), [(1, None, 5)])
        self.assertEqual(self.step(), 4)
        self.assertEqual(self.query("PRAGMA journal_mode"), [("wal",)])

    def test_an_empty_view_has_its_columns_in_order(self):
        self.fill("", spec=spec_of("{sql: 'SELECT count(*) AS n, a FROM t GROUP BY a'}"))
        self.assertEqual(self.columns(), ["n", "a"])
        self.assertEqual(self.query("SELECT * FROM v"), [])

    def test_random_changes_to_every_kind_of_key(self):
        views = {
            "{sql: 'SELECT a, b, count(*) AS n FROM t GROUP BY a, b'}": "a, b, n",
            "{sql: 'SELECT a, b FROM t'}": "a, b",
            "{inputs: t, key: [$.deep.id, a]}": "id, a, b",
            "{inputs: t, key: [id, id]}": "id, a, b",
        }
        dice = random.Random(1)
        lines = []
        for _ in range(400):
            n = dice.randrange(40)
            doc = {"a": dice.choice([None, 1, 1.0, "1", 2.5]), "b": dice.choice([None, "x"])}
            op = dice.choice(["upsert", "upsert", "delete"])
            lines.append(change(op, id=n, deep={"id": n}, **doc))
        for view, columns in views.items():
            with self.subTest(view):
                self.fill("".join(lines), "--batch=7", spec=spec_of(view))
                docs = self.run_on("".join(lines), "--output=snapshot", spec=spec_of(view)).lines
                wanted = Counter(tuple(doc[name] for name in columns.split(", ")) for doc in docs)
                self.assertGreater(len(wanted), 4)
                self.assertEqual(Counter(self.query(f"SELECT {columns} FROM v")), wanted)

    def test_a_bag_keeps_its_copies(self):
        content = upsert(a=1, b=2) * 3 + upsert(a=2) + change("delete", b=2.0, a=1)
        self.fill(content, "--batch=4", spec=BAG)
        self.assertEqual(self.query("SELECT a, b FROM v ORDER BY a"), [(1, 2), (1, 2), (2, None)])

    def test_digests_stay_as_stored_tables_have_them(self):
        self.fill(upsert(a=[1, 2.5, "x", None, True]), spec=BAG)
        self.assertEqual(self.query("SELECT _key FROM v"), [("c873dec7d593fd7956694fcef55549",)])

    def test_values(self):
        cases = {
            "yes": ("true", 1),
            "least": ("-9223372036854775808", -(2**63)),
            "big": ("100000000000000000000", "100000000000000000000"),
            "real": ("0.1", 0.1),
            "price": ("12.50", 12.5),
            "round": ("12", 12.0),
            "long": ('"0.12345678901234567891"', "0.12345678901234567891"),
            "at": ('"2026-01-02 03:04:05"', "2026-01-02T03:04:05Z"),
            "digits": ('"007"', "007"),
            "empty": ('""', ""),
            "text": ('"a\\u0000é\'); --"', "a\0é'); --"),
            "nested": ('{"b":[1,null],"a":{}}', '{"b":[1,null],"a":{}}'),
        }
        types = (
            "price: 'decimal(9,2)', round: 'decimal(9,2)', long: 'decimal(38,20)', at: timestamp"
        )
        fields = ",".join(f'"{name}":{text}' for name, (text, _) in cases.items())
        spec = spec_of(table=f"{{key: id, columns: {{{types}}}}}")
        self.fill(raw(f'{{"id":1,{fields}}}'), spec=spec)
        for name, (_, wanted) in cases.items():
            self.assertEqual(repr(self.query(f"SELECT {name} FROM v")), repr([(wanted,)]), name)

    def test_a_key_is_found_in_any_spelling(self):
        spellings = [("1", "1.0"), ("1e20", str(10**20)), ('{"a":1,"b":2}', '{"b":2.0,"a":1}')]
        for first, second in spellings:
            with self.subTest(first):
                self.fill(
                    raw(f'{{"id":{first},"n":1}}') + raw(f'{{"id":{second},"n":2}}'), "--batch=1"
                )
                self.assertEqual(self.query("SELECT n FROM v"), [(2,)])

    def test_keys_that_sqlite_would_confuse(self):
        for first, second in [(1, True), ("[1]", [1]), (str(10**30), 10**30)]:
            with self.subTest(second):
                content = upsert(id=first, n=1) + upsert(id=second, n=2)
                self.assert_fails(content, "set digest-key: true", "--batch=1")
                self.assertEqual(self.query("SELECT n FROM v"), [(1,)])
                self.fill(content, spec=spec_of(config="digest-key: true"))
                self.assertEqual(self.query("SELECT n FROM v ORDER BY n"), [(1,), (2,)])

    def test_names_are_only_names(self):
        names = ['a"b', "select", "x); DROP TABLE v; --", "é ?1", "", "rowid"]
        spec = spec_of("{inputs: t}", "{}", """table: 'my "own" table'""")
        doc = json.dumps(dict.fromkeys(names, 7))
        self.fill(raw(doc) * 2 + raw(doc, "delete"), "--batch=1", spec=spec)
        with contextlib.closing(self.connect()) as database:
            rows = database.execute('SELECT * FROM "my ""own"" table"')
            self.assertEqual([column[0] for column in rows.description], ["_key", *names])
            self.assertEqual([row[1:] for row in rows], [(7,) * len(names)])

    def test_names_in_another_case_share_a_column(self):
        self.fill(upsert(id=1, name="a") + upsert(id=2, Name="b"))
        self.assertEqual(self.query("SELECT * FROM v"), [(1, "a"), (2, "b")])

    def test_a_step_that_cannot_be_rows_changes_nothing(self):
        cases = [
            (KEYED, '{"id":3,"a":1,"A":2}', 'the field "A" would share a column with "a"'),
            (BAG, '{"_key":1}', "would share a column with the row's digest"),
            (BAG, '{"_rowid_":1}', "SQLite needs the name _rowid_"),
            (KEYED, '{"id":3,"a\\u0000b":1}', "U+0000"),
            (KEYED, json.dumps({"id": 3} | {f"c{n}": n for n in range(2001)}), "too many columns"),
        ]
        for spec, doc, message in cases:
            with self.subTest(message):
                content = upsert(id=1) + upsert(id=2) + change("delete", id=1) + raw(doc)
                self.assert_fails(content, message, "--batch=2", spec=spec)
                self.assertEqual(self.query("SELECT id FROM v ORDER BY id"), [(1,), (2,)])
                self.assertEqual(self.step(), 1)


class OwnershipTest(SqliteTest):
    def test_a_table_with_the_rows_of_others_is_left_alone(self):
        self.fill(upsert(id=1))
        self.query("DROP TABLE v")
        self.query("CREATE TABLE V AS SELECT 9 AS id")
        self.assert_fails(upsert(id=1), 'out.db: table "v": it has rows that Freshet did not write')
        self.assertEqual(self.query("SELECT * FROM v"), [(9,)])

    def test_an_empty_table_keeps_its_definition(self):
        self.query("CREATE TABLE v (id INTEGER PRIMARY KEY, a TEXT UNIQUE, seen INT DEFAULT 7)")
        swap = upsert(id=1, a="x") + upsert(id=2, a="y") + upsert(id=1, a="y") + upsert(id=2, a="x")
        for _ in range(2):
            self.fill(swap, "--batch=2")
            self.assertEqual(self.query("SELECT * FROM v"), [(1, "y", 7), (2, "x", 7)])
        self.assert_fails(upsert(id=5, a="x") + upsert(id=6, a="x"), "UNIQUE constraint failed")
        self.assertEqual(self.query("SELECT id FROM v ORDER BY id"), [(1,), (2,)])

    def test_a_type_that_would_change_a_key_stops_the_run(self):
        for column, kept, changed in (
            ("TEXT", "2", 2),
            ("REAL", 2, 9007199254740993),
            ("INTEGER", 1, "01"),
        ):
            with self.subTest(column):
                self.query(f"CREATE TABLE v (a, ID {column})")
                stream = upsert(a=0, id=kept) + upsert(a=1, id=changed)
                self.assert_fails(stream, f"would change {json.dumps(changed)};", "--batch=1")
                self.assertEqual(self.query("SELECT * FROM v"), [(0, kept)])
                self.query("DROP TABLE v")

    def test_a_file_sink_cannot_share_the_file(self):
        self.query("CREATE TABLE mine AS SELECT 1")
        for first, second in (("file", "sqlite"), ("sqlite", "file")):
            spec = "tables: {t: {key: id}}\npipeline:\n" + "".join(
                f"  to_{module}: {{module: {module}, inputs: [t], config: {{path: out.db}}}}\n"
                for module in (first, second)
            )
            self.assert_fails(upsert(id=1), "writes this file too\n", spec=spec, status=2)
        self.assertEqual(self.query("SELECT * FROM mine"), [(1,)])

    def test_a_new_run_replaces_the_rows_and_the_unused_columns(self):
        self.fill(upsert(id=1, old=1, indexed=1), spec=BAG)
        self.query('CREATE INDEX mine ON v ("indexed")')
        self.fill(upsert(id=2, new=2))
        self.assertEqual(self.columns(), ["id", "indexed", "new"])
        self.assertEqual(self.query("SELECT * FROM v"), [(2, None, 2)])

    def test_two_stages_share_a_file_but_not_a_table(self):
        spec = (
            "tables: {t: {key: id}}\npipeline:\n"
            "  a: {module: sqlite, inputs: [t], config: {path: out.db, table: one}}\n"
            "  b: {module: sqlite, inputs: [t], config: {path: out.db, table: %s}}\n"
        )
        self.fill(upsert(id=1), spec=spec % "two")
        self.assertEqual(self.query("SELECT * FROM one, two"), [(1, 1)])
        self.assert_fails(upsert(id=1), "another stage or run has taken it over", spec=spec % "ONE")

    def test_a_file_that_cannot_be_used(self):
        self.write("out.db", "precious\n" * 100)
        self.assert_fails("", "file is not a database")
        self.assertEqual((self.folder / "out.db").read_text(), "precious\n" * 100)
        self.assert_fails("", "No such file", spec=KEYED.replace("out.db", "absent/out.db"))

    def test_bad_settings(self):
        cases = {
            KEYED.replace("path: out.db,", ""): "needs a path",
            KEYED.replace("inputs: [v], ", ""): "is a sink",
            KEYED.replace("[v]", "[v, t]"): "takes one input",
            KEYED.replace("[v]", "[_errors]"): "reads a table or a view",
            spec_of(config="tabel: x"): '"table"',
            spec_of(config="table: _Freshet_steps"): "reserved",
        }
        for spec, message in cases.items():
            with self.subTest(message):
                self.assert_fails("", message, spec=spec, status=2)
        self.assertEqual(self.freshet("check", self.write("spec.yaml", KEYED)).status, 0)
        self.assertFalse((self.folder / "out.db").exists())


class ResumeTest(SqliteTest):
    """A row that the test adds stays only for as long as the table is not refilled."""

    def setUp(self):
        super().setUp()
        self.content = ""
        self.go_on(upsert(id=1, a=1))

    def go_on(self, lines="", spec=KEYED, state="state"):
        self.content += lines
        self.fill(self.content, f"--state={state}", spec=spec)

    def mark(self):
        self.query("INSERT INTO v (id) VALUES (99)")

    def assert_ids(self, *ids):
        self.assertEqual([row[0] for row in self.query("SELECT id FROM v ORDER BY id")], [*ids])

    def test_it_goes_on_from_its_step(self):
        self.mark()
        self.go_on(upsert(id=2) + upsert(id=1, b=2))
        self.assertEqual(self.query("SELECT * FROM v WHERE id = 1"), [(1, None, 2)])
        self.assert_ids(1, 2, 99)
        self.assertEqual(self.step(), 2)

    def test_a_changed_view_costs_only_the_difference(self):
        self.go_on(upsert(id=2, a=2))
        self.mark()
        self.go_on(spec=spec_of("{key: id, sql: 'SELECT id, a FROM t WHERE a > 1'}"))
        self.assert_ids(2, 99)

    def test_a_table_that_was_dropped(self):
        self.query("DROP TABLE v")
        self.go_on()
        self.assert_ids(1)

    def test_a_table_that_is_behind(self):
        self.mark()
        old = (self.folder / "out.db").read_bytes()
        self.go_on(upsert(id=2))
        self.write("out.db", old)
        self.go_on()
        self.assert_ids(1, 2)

    def test_a_table_that_is_ahead(self):
        shutil.copytree(self.folder / "state", self.folder / "backup")
        before = self.content
        self.go_on(upsert(id=2))
        self.content = before
        self.go_on(upsert(id=3), state="backup")
        self.assert_ids(1, 3)

    def test_a_table_of_another_state(self):
        self.fill(upsert(id=7), "--state=other")
        self.go_on()
        self.assert_ids(1)

    def test_another_key(self):
        self.go_on(upsert(id=2, a=2))
        for view in ("{inputs: t, key: a}", "{inputs: t}", "{inputs: t, key: id}"):
            self.mark()
            self.go_on(spec=spec_of(view))
            self.assert_ids(1, 2)

    def test_another_nested_key(self):
        self.content += upsert(id=1, deep={"a": 1, "b": 2}) + upsert(id=2, deep={"a": 2, "b": 1})
        for part in "ab":
            self.mark()
            self.go_on(spec=spec_of(f"{{inputs: t, key: $.deep.{part}}}"))
            self.assert_ids(1, 2)

    def test_another_input(self):
        spec = KEYED.replace("[v]", "[t]").replace("out.db,", "out.db, table: v")
        self.mark()
        self.go_on(spec=spec)
        self.assert_ids(1)

    def test_the_types_of_keys_are_remembered(self):
        self.assert_fails(self.content + upsert(id=True), "digest-key", "--state=state")

    def test_mending_the_view_is_enough_after_a_bad_step(self):
        self.content += upsert(id=2, a=1, A=2)
        self.assert_fails(self.content, "would share a column", "--state=state")
        self.go_on(spec=spec_of("{key: id, sql: SELECT id FROM t}"))
        self.assertEqual(self.query("SELECT * FROM v ORDER BY id"), [(1,), (2,)])


class LockTest(SqliteTest):
    def start_behind(self, *statements):
        """Step 1 is in the table, and another connection has run these when step 2 comes."""
        process = self.start(spec=KEYED)
        self.feed(process, upsert(id=1), 1)
        other = self.enterContext(contextlib.closing(self.connect()))
        for statement in statements:
            other.execute(statement).fetchall()
        process.stdin.write(upsert(id=2).encode())
        return process, other

    def test_a_reader_keeps_its_step_and_holds_nothing_up(self):
        _, reader = self.start_behind("BEGIN", "SELECT * FROM v")
        self.await_step(2)
        self.assertEqual(reader.execute("SELECT * FROM v").fetchall(), [(1,)])

    def test_a_lock_is_waited_for(self):
        process, writer = self.start_behind("BEGIN IMMEDIATE")
        self.assertIn("is locked by another program", self.next_text(process.stderr))
        writer.execute("COMMIT")
        self.await_step(2)
        self.assertEqual(self.query("SELECT * FROM v"), [(1,), (2,)])

    def test_a_signal_ends_the_wait(self):
        process, _ = self.start_behind("BEGIN IMMEDIATE")
        self.assertIn("is locked by another program", self.next_text(process.stderr))
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(PATIENCE), 1)
        self.assertIn("database is locked", process.stderr.read().decode())
