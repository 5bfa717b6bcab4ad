"""The postgres source and sink, against a server of their own."""

import itertools
import json
import random
import signal
import socket
import subprocess
import sys
import threading
import time
import unittest
from collections import Counter, defaultdict
from contextlib import suppress
from decimal import Decimal

from program import PATIENCE, ROOT, ProgramTest, change, free_port, upsert

sys.path.append(str(ROOT / "tests/sql"))
from postgres_server import environment, temporary_postgres

SERVER = None
NUMBERS = itertools.count()
TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20);"
LARGE = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i)"  # It is TOASTed.


def setUpModule():
    global SERVER
    SERVER = unittest.enterModuleContext(
        temporary_postgres(
            wal_level="logical",
            statement_timeout="0",
            max_replication_slots="40",
            max_wal_senders="20",
        )
    )


def exactly(text):
    return json.loads(text, parse_float=Decimal)


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True, default=float))


class Deltas:
    """Folds the whole steps that have been written to a file."""

    def __init__(self, path):
        self.path = path
        self.read_to = 0
        self.steps = []
        self.views = defaultdict(dict)
        self.bags = defaultdict(list)

    def catch_up(self):
        text = self.path.read_bytes()[self.read_to :] if self.path.exists() else b""
        step = []
        size = 0
        for line in text[: text.rfind(b"\n") + 1].splitlines(keepends=True):
            size += len(line)
            delta = exactly(line)
            if delta["op"] == "commit":
                self.apply(step)
                self.read_to += size
                step, size = [], 0
            elif delta["op"] != "begin":
                step.append(delta)
        return self

    def apply(self, step):
        if step:
            self.steps.append(step)
        for delta in step:
            view, bag = self.views[delta["view"]], self.bags[delta["view"]]
            if "key" not in delta:
                (bag.remove if delta["op"] == "delete" else bag.append)(delta["doc"])
            elif delta["op"] == "delete":
                del view[repr(delta["key"])]
            else:
                view[repr(delta["key"])] = delta["doc"]

    def rows(self, view):
        self.catch_up()
        return in_order([*self.views[view].values(), *self.bags[view]])


class DatabaseTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.database = f"test{next(NUMBERS)}"
        SERVER.script(f"CREATE DATABASE {self.database}")
        self.url = SERVER.url(self.database)
        self.deltas = Deltas(self.folder / "out.jsonl")
        self.process = None

    def sql(self, text):
        return SERVER.script(text, self.database)

    def select(self, query):
        return in_order(exactly(self.sql(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q")))

    def spec(self, tables=None, views=None, stages=None, **config):
        """Its tables come from the database, and they and its views go to `self.deltas`."""
        tables, views = tables or {"t": {}}, views or {}
        out = {"path": "out.jsonl", "marks": True}
        pipeline = {
            "db": {"module": "postgres", "config": {"url": self.url} | config},
            "out": {"module": "file", "inputs": list(views or tables), "config": out},
        }
        return json.dumps(
            {
                "tables": {name: {"inputs": ["db"]} | table for name, table in tables.items()},
                "views": views,
                "pipeline": pipeline | (stages or {}),
            }
        )

    def follow(self, spec, *flags, **streams):
        with open(self.folder / "log", "ab") as log:
            self.process = self.start(*flags, spec=spec, stderr=log, **streams)
        return self.process

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def stop(self, status=0):
        self.process.terminate()
        self.assertEqual(self.process.wait(PATIENCE), status, self.log)
        self.process = None

    def kill(self):
        self.assertIsNone(self.process.poll(), self.log)
        self.process.kill()
        self.process.wait()
        self.process = None

    def until(self, find, expected=True):
        """It fails at once if a run has ended that was not stopped."""
        deadline = time.monotonic() + PATIENCE
        while (found := find()) != expected and time.monotonic() < deadline:
            self.assertIsNone(self.process and self.process.poll(), self.log)
            time.sleep(0.03)
        self.assertEqual(found, expected, self.log)

    def until_equal(self, view="t", query="TABLE t"):
        self.until(lambda: self.deltas.rows(view), self.select(query))

    def until_streaming(self):
        streams = f"state = 'streaming' AND datname = '{self.database}'"
        query = "SELECT count(*) FROM pg_stat_replication r JOIN pg_stat_activity USING (pid)"
        self.until(lambda: self.sql(f"{query} WHERE r.{streams}"), "1")

    def slots(self, column="slot_name"):
        query = f"SELECT {column} FROM pg_replication_slots WHERE database = current_database()"
        return self.sql(query).split()

    def assert_refused(self, spec, *phrases, status=1):
        result = self.freshet("run", self.write("spec.yaml", spec))
        self.assertEqual(result.status, status, result.err)
        for phrase in phrases:
            self.assertIn(phrase, result.err)
        return result

    def new_role(self, options=""):
        role = f"user{next(NUMBERS)}"
        self.sql(f"CREATE ROLE {role} LOGIN {options}")
        self.url = SERVER.url(self.database, role)
        return role


class Relay:
    """Stands between Freshet and the server, and cuts the link at which some bytes first pass."""

    def __init__(self, test, cuts_at):
        self.cuts_at = cuts_at
        self.has_cut = False
        self.listener = test.enterContext(socket.create_server(("127.0.0.1", 0)))
        test.addCleanup(self.listener.shutdown, socket.SHUT_RDWR)
        test.url = test.url.replace(f":{SERVER.port}/", f":{self.listener.getsockname()[1]}/")
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", SERVER.port))
                for pair in (near, far), (far, near):
                    threading.Thread(target=self.copy, args=pair, daemon=True).start()

    def copy(self, source, target):
        with source, suppress(OSError):
            tail = b""
            while chunk := source.recv(1 << 14):
                if not self.has_cut and self.cuts_at(tail + chunk):
                    self.has_cut = True
                    break
                target.sendall(chunk)
                tail = chunk[-32:]
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


class SourceTest(DatabaseTest):
    def test_a_url_is_enough_and_nothing_is_left_behind(self):
        self.sql(TABLE)
        self.follow(self.spec())
        self.until_equal()
        self.assertEqual(self.slots("temporary"), ["t"])
        self.sql("BEGIN; UPDATE t SET n = 11 WHERE id = 1; DELETE FROM t WHERE id = 2; COMMIT")
        self.until_equal()
        self.assertEqual(
            [[(delta["op"], delta["key"]) for delta in step] for step in self.deltas.steps],
            [[("upsert", [1]), ("upsert", [2])], [("delete", [2]), ("upsert", [1])]],
        )
        self.sql(
            "BEGIN; INSERT INTO t VALUES (7, 7); ROLLBACK; TRUNCATE t; INSERT INTO t VALUES (3)"
        )
        self.until_equal()
        self.stop()
        self.assertEqual(self.sql("SELECT count(*) FROM pg_publication"), "0")
        self.assertEqual(self.log, "")

    def test_the_publications_of_a_killed_run_are_swept(self):
        self.sql(TABLE)
        self.follow(self.spec())
        self.until_streaming()
        self.kill()
        self.until(self.slots, [])
        self.follow(self.spec())
        self.until_streaming()
        self.stop()
        self.assertEqual(self.sql("SELECT count(*) FROM pg_publication"), "0")

    def test_values_arrive_exact_from_the_snapshot_and_from_the_log(self):
        long, large = "0.1234567890123456789012345678", "1" + "0" * 45
        cases = [
            ("boolean", "true", True),
            ("bigint", "-9223372036854775808", -(2**63)),
            ("float8", "0.1::float8 + 0.2", Decimal("0.30000000000000004")),
            ("float8", "'NaN'", "NaN"),
            ("real", "1.1", Decimal("1.1")),
            ("numeric", long, Decimal(long)),
            ("numeric", large, large),
            ("price", "12.5", Decimal("12.50")),
            ("timestamptz", "'2026-03-01 01:02:03.45+05'", "2026-02-28T20:02:03.45Z"),
            ("timestamp", "'1969-12-31 23:59:59.999999'", "1969-12-31T23:59:59.999999Z"),
            ("timestamp", "'0044-03-15 BC'", "0044-03-15 00:00:00 BC"),
            ("timestamptz", "'-infinity'", "-infinity"),
            ("date", "'2024-02-29'", "2024-02-29"),
            ("interval", "'-1 year 2 days -03:00:00.5'", "P-1Y2DT-3H-0.5S"),
            ("jsonb", f"""'{{"a": [{long}, "\\n", 0.5]}}'""", {"a": [Decimal(long), "\n", 0.5]}),
            ("json", """'[1,\n null]'""", [1, None]),
            ("int[]", "'[0:1][1:2]={{1,2},{NULL,4}}'", [[1, 2], [None, 4]]),
            ("text[]", r"""ARRAY['NULL', NULL, '', 'a,"}\']""", ["NULL", None, "", 'a,"}\\']),
            ("price[]", "'{}'", []),
            ("price[]", "'{1}'", [1]),
            ("jsonb[]", """ARRAY['{"a": 1}'::jsonb]""", [{"a": 1}]),
            ("box[]", "'{(1,1),(0,0);(2,2),(1,1)}'", ["(1,1),(0,0)", "(2,2),(1,1)"]),
            ("uuid", f"'{'A' * 32}'", "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
            ("bytea", r"'\x00ff5c'", r"\x00ff5c"),
            ("text", r"E'\t\n\r\\N\b é😀'", "\t\n\r\\N\b é😀"),
            ("text", r"'\N'", r"\N"),
            ("text", "''", ""),
            ("text", "NULL", None),
        ]
        columns = ", ".join(f"c{i} {kind}" for i, (kind, _, _) in enumerate(cases))
        values = ", ".join(literal for _, literal, _ in cases)
        self.sql(f"""
            CREATE DOMAIN price AS numeric(8, 2);
            CREATE TABLE t (id int PRIMARY KEY, {columns});
            INSERT INTO t VALUES (1, {values});
            ALTER DATABASE {self.database} SET datestyle = 'German';
            ALTER DATABASE {self.database} SET timezone = 'Asia/Kathmandu';
            ALTER DATABASE {self.database} SET extra_float_digits = -3;
            ALTER DATABASE {self.database} SET bytea_output = escape;""")
        row = {f"c{i}": value for i, (_, _, value) in enumerate(cases)}
        self.follow(self.spec())
        self.until(lambda: len(self.deltas.rows("t")), 1)
        self.sql(f"INSERT INTO t VALUES (2, {values})")
        self.until(lambda: len(self.deltas.rows("t")), 2)
        self.assertEqual(self.deltas.rows("t"), [{"id": 1} | row, {"id": 2} | row])

    def test_large_values_outlive_updates_and_changes_of_key(self):
        self.sql(f"""
            CREATE TABLE t (id int, n int, body text, "Key" text, PRIMARY KEY ("Key", id));
            ALTER TABLE t ALTER "Key" SET STORAGE EXTERNAL;
            INSERT INTO t SELECT i, 0, {LARGE}, left({LARGE}, 2200) FROM generate_series(1, 9) i""")
        query = "SELECT id, md5(body) AS body FROM t WHERE n > 0"
        views = {"v": {"sql": query}, "all": {"sql": "SELECT * FROM t"}}
        self.follow(self.spec(views=views), "--workers", "2")
        self.until_equal("all")
        for statement in (
            "UPDATE t SET n = 1",
            "UPDATE t SET id = id + 100",
            "BEGIN; UPDATE t SET id = -id; UPDATE t SET n = 2, \"Key\" = 'k'; COMMIT",
            "UPDATE t SET body = NULL WHERE id = -101",
        ):
            self.sql(statement)
            self.until_equal("all")
            self.until_equal("v", query)

    def test_a_table_with_no_key(self):
        self.sql(f"""CREATE TABLE t (n int, body text);
                     INSERT INTO t VALUES (1, {LARGE}), (1, {LARGE}), (2, NULL)""")
        self.assert_refused(
            self.spec(), "ALTER TABLE public.t REPLICA IDENTITY FULL", "append_only"
        )

        self.follow(self.spec({"t": {"append_only": True}}))
        self.until_equal()
        self.sql("UPDATE t SET n = n; INSERT INTO t VALUES (2, NULL)")  # It can still be updated.
        self.until_equal()
        self.stop()

        self.sql("ALTER TABLE t REPLICA IDENTITY FULL")
        self.deltas.path.unlink()
        self.deltas = Deltas(self.deltas.path)
        self.follow(self.spec())
        self.until_equal()
        self.sql("""UPDATE t SET n = 3 WHERE ctid = (SELECT min(ctid) FROM t WHERE n = 1);
                    DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE n = 2)""")
        self.until_equal()

    def test_other_replica_identities(self):
        self.sql(f"""
            CREATE TABLE t (id int PRIMARY KEY, code int NOT NULL, twice int GENERATED ALWAYS
                            AS (2 * id) STORED, CONSTRAINT by_code UNIQUE (code) INCLUDE (id));
            ALTER TABLE t REPLICA IDENTITY USING INDEX by_code;
            CREATE TABLE u (id int PRIMARY KEY DEFERRABLE, body text);
            ALTER TABLE u REPLICA IDENTITY FULL;
            INSERT INTO t VALUES (1, 10), (2, 20);
            INSERT INTO u VALUES (1, {LARGE}), (2, 'small')""")
        self.follow(self.spec({"t": {}, "u": {}}))
        self.until_equal("u", "TABLE u")
        self.sql("""UPDATE t SET id = 3 WHERE id = 1; UPDATE t SET code = 30 WHERE id = 2;
                    UPDATE u SET id = 3 - id""")
        self.until_equal("u", "TABLE u")
        self.until_equal("t", "SELECT id, code FROM t")
        self.assertEqual(list(self.deltas.views["t"]), ["[10]", "[30]"])
        self.assertIn('table "t" has no twice', self.log)

    def test_names_stay_names(self):
        self.sql("""CREATE SCHEMA "a'b"; CREATE TABLE "a'b"."T"";--" ("x""y" int PRIMARY KEY);
                    INSERT INTO "a'b"."T"";--" VALUES (1)""")
        tables = {"t": {"from": "a'b.T\";--"}, "u": {"from": "a'b.T\";--", "columns": {"z": "int"}}}
        self.follow(self.spec(tables))
        self.until(lambda: self.deltas.rows("u"), [{'x"y': 1}])
        self.sql("""UPDATE "a'b"."T"";--" SET "x""y" = 2""")
        for table in tables:
            self.until(lambda table=table: self.deltas.rows(table), [{'x"y': 2}])

    def test_altered_tables_are_read_again_and_views_get_the_difference(self):
        self.sql(TABLE)
        views = {"all": {"sql": "SELECT * FROM t"}, "ids": {"sql": "SELECT id FROM t"}}
        self.follow(self.spec(views=views))
        self.until_equal("all")
        for statement in (
            "ALTER TABLE t ADD note text DEFAULT 'old'; UPDATE t SET note = 'new' WHERE id = 1",
            "ALTER TABLE t DROP n, ADD m int DEFAULT 5",  # Nothing of this is in the log.
        ):
            self.sql(statement)
            self.until_equal("all")
        ids = [delta for step in self.deltas.steps for delta in step if delta["view"] == "ids"]
        self.assertEqual([delta["doc"] for delta in ids], [{"id": 1}, {"id": 2}])
        self.sql("DROP TABLE t")
        self.assertEqual(self.process.wait(PATIENCE), 1)
        self.assertIn('unknown table "t"', self.log)

    def test_partitions(self):
        self.sql("""
            CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
            CREATE TABLE high (n int, id int NOT NULL);
            ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
            INSERT INTO t VALUES (1, 100), (2, 200), (11, 300)""")
        self.follow(self.spec())
        self.until_equal()
        for statement in (
            "UPDATE t SET id = 12 WHERE id = 2",
            "TRUNCATE t",
            "INSERT INTO t VALUES (1, 5), (11, 6)",
        ):
            self.sql(statement)
            self.until_equal()
        self.assertEqual(self.log, "")
        for statement in (
            "TRUNCATE low",
            "CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (50, 7)",
            "DROP TABLE high",
        ):
            self.sql(statement)
            self.until_equal()

    def test_a_row_that_does_not_fit(self):
        self.sql(
            "CREATE TABLE t (id int PRIMARY KEY, n text); INSERT INTO t VALUES (1, '1'), (2, 'x')"
        )
        errors = {"module": "file", "inputs": ["_errors"], "config": {"path": "errors"}}
        self.follow(self.spec({"t": {"columns": {"n": "int"}}}, stages={"errors": errors}))
        self.until(lambda: self.deltas.rows("t"), [{"id": 1, "n": 1}])
        self.sql("INSERT INTO t VALUES (3, '3'), (4, 'y'); INSERT INTO t VALUES (5, '5')")
        self.until(lambda: self.deltas.rows("t"), [{"id": 1, "n": 1}, {"id": 5, "n": 5}])
        self.stop(3)
        lines = (self.folder / "errors").read_text().splitlines()
        records = [json.loads(line)["record"].split("\n") for line in lines]
        self.assertEqual(
            [[json.loads(line).get("doc", {}).get("n") for line in each] for each in records],
            [["x"], [None, "3", "y", None]],
        )

    def test_no_view_emits_before_every_snapshot(self):
        self.sql(TABLE + "CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u VALUES (1)")
        go = threading.Event()
        Relay(self, lambda passing: b"public.u) TO STDOUT" in passing and not go.wait(PATIENCE))
        other = {"other": {"module": "postgres", "config": {"url": self.url}}}
        views = {
            "v": {"sql": "SELECT id FROM t WHERE NOT EXISTS (SELECT FROM u WHERE u.id = t.id)"}
        }
        self.follow(self.spec({"t": {}, "u": {"inputs": ["other"]}}, views, other), "--batch", "1")
        self.until_streaming()
        self.sql("INSERT INTO t VALUES (3)")
        end = self.sql("SELECT pg_current_wal_lsn()")
        received = f"SELECT bool_or(write_lsn >= '{end}') FROM pg_stat_replication"
        self.until(lambda: self.sql(received), "t")
        go.set()
        self.until(lambda: self.deltas.rows("v"), [{"id": 2}, {"id": 3}])
        self.assertEqual(len(self.deltas.steps), 1)

    def hold(self, statement):
        """Leaves a transaction open until the test ends."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        command = [SERVER.programs / "psql", "-XAtq", self.url]
        holder = self.enterContext(subprocess.Popen(command, env=environment(), **pipes))
        holder.stdin.write(f"BEGIN; {statement}; SELECT 'held';\n".encode())
        self.assertEqual(self.next_text(holder.stdout), "held\n")

    def test_a_signal_ends_the_wait_for_a_slot(self):
        self.sql(TABLE + "CREATE TABLE u (id int)")
        self.hold("INSERT INTO u VALUES (1)")
        self.follow(self.spec())
        self.until(lambda: len(self.slots()), 1)
        self.stop()
        self.assertEqual(self.deltas.rows("t"), [])

    def test_it_waits_for_a_server_that_is_away(self):
        self.sql(TABLE)
        SERVER.stop("fast")
        try:
            self.follow(self.spec(**{"ready-timeout-ms": 1000 * PATIENCE}))
            self.until(lambda: "connecting again" in self.log)
        finally:
            SERVER.start()
        self.until_equal()
        SERVER.stop("fast")
        self.addCleanup(SERVER.start)
        self.stop()

    def test_it_answers_the_server_while_a_sink_blocks(self):
        self.sql(TABLE + f"ALTER DATABASE {self.database} SET wal_sender_timeout = '3s'")
        process = self.follow(self.spec(stages={"out": {"module": "stdout", "inputs": ["t"]}}))
        self.assertEqual([self.next_id(process), self.next_id(process)], [1, 2])
        self.sql("CREATE TABLE mark (at timestamptz)")
        self.sql("INSERT INTO t SELECT generate_series(3, 5000)")
        self.assertEqual(self.next_id(process), 3)  # The rest of that step fills the pipe.
        written = self.sql("""INSERT INTO t SELECT generate_series(5001, 300000);
                              INSERT INTO mark VALUES (now()); SELECT pg_current_wal_lsn()""")
        replies = "SELECT bool_or(reply_time > at + '4s') FROM pg_stat_replication, mark"
        self.until(lambda: self.sql(replies), "t")
        self.assertEqual(self.slots(f"confirmed_flush_lsn < '{written}'::pg_lsn - 1e6"), ["t"])
        self.assertEqual(self.log, "")

    def test_the_slot_advances_while_its_tables_are_idle(self):
        self.sql(TABLE)
        stats = {"module": "file", "inputs": ["_stats"], "config": {"path": "stats"}}
        self.follow(self.spec(stages={"stats": stats}))
        self.until_equal()
        end = self.sql(
            "CREATE TABLE u AS SELECT generate_series(1, 999); SELECT pg_current_wal_lsn()"
        )
        self.until(lambda: self.slots(f"confirmed_flush_lsn >= '{end}'"), ["t"])
        wanted = {"stage": "db", "connection": "streaming", "lag_bytes": 0, "snapshots": 1}

        def is_reported():
            lines = (self.folder / "stats").read_text().split("\n")[:-1]
            return any(wanted.items() <= json.loads(line).items() for line in lines)

        self.until(is_reported)
        self.assertEqual(len(self.deltas.catch_up().steps), 1)

    def assert_a_cut_transaction_is_whole(self, *flags):
        self.sql("CREATE TABLE t (n text); ALTER TABLE t REPLICA IDENTITY FULL")
        relay = Relay(self, lambda passing: b"row 15000." in passing)
        query = "SELECT count(*) AS n FROM t"
        self.follow(self.spec(views={"v": {"sql": query}}), "--batch", "10", *flags)
        self.until_equal("v", query)
        self.sql("INSERT INTO t SELECT 'row ' || i || '.' FROM generate_series(1, 20000) i")
        self.until_equal("v", query)
        self.assertTrue(relay.has_cut)
        self.assertEqual([step[-1]["doc"]["n"] for step in self.deltas.steps], [0, 20000])
        self.stop()

    def test_a_link_that_is_lost_within_a_transaction(self):
        self.assert_a_cut_transaction_is_whole()
        self.assertIn("reading all tables again", self.log)

    def test_a_link_that_is_lost_within_a_transaction_with_state(self):
        self.assert_a_cut_transaction_is_whole("--state", "state")
        self.assertNotIn("reading all tables again", self.log)

    def test_a_link_that_is_lost_within_the_snapshot(self):
        self.sql("""CREATE TABLE t (n) AS SELECT 'row ' || generate_series(1, 20000) || '.';
                    ALTER TABLE t REPLICA IDENTITY FULL""")
        relay = Relay(self, lambda passing: b"row 15000." in passing)
        self.follow(self.spec(views={"v": {"sql": "SELECT count(*) AS n FROM t"}}))
        self.until(lambda: self.deltas.rows("v"), [{"n": 20000}])
        self.assertEqual((relay.has_cut, len(self.deltas.steps)), (True, 1))

    def test_state_resumes_from_its_slot_or_else_from_a_snapshot(self):
        self.sql(TABLE + "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (9)")

        def run_after(statement, tables=("t",)):
            """Gives the keys of the deltas, and whether it took a snapshot."""
            self.sql(statement)
            seen = len(self.deltas.steps)
            self.write("log", "")
            self.follow(self.spec({table: {} for table in tables}), "--state", "state")
            for table in tables:
                self.until_equal(table, f"TABLE {table}")
            self.stop()
            self.assertEqual(self.slots("temporary"), ["f"])
            keys = [delta["key"][0] for step in self.deltas.steps[seen:] for delta in step]
            return sorted(keys), "slot" in self.log or "again" in self.log

        def until_free():
            self.until(lambda: self.slots("active"), ["f"])
            return f"'{self.slots()[0]}'"

        self.assertEqual(run_after(""), ([1, 2], True))
        self.assertEqual(run_after("INSERT INTO t VALUES (3)"), ([3], False))
        skip = f"SELECT pg_replication_slot_advance({until_free()}, pg_current_wal_lsn())"
        self.assertEqual(run_after(f"DELETE FROM t WHERE id = 1; {skip}"), ([1], True))
        drop = f"SELECT pg_drop_replication_slot({until_free()})"
        self.assertEqual(run_after(f"DELETE FROM t WHERE id = 2; {drop}"), ([2], True))
        self.assertEqual(run_after("INSERT INTO t VALUES (4)", ("t", "u")), ([4, 9], True))

    def test_a_table_with_two_inputs_is_never_emptied(self):
        self.sql(TABLE)
        sheet = {"module": "file", "config": {"path": self.write("more.jsonl", upsert(id=3, n=30))}}
        self.follow(self.spec({"t": {"inputs": ["more", "db"]}}, stages={"more": sheet}))
        self.until_equal("t", "TABLE t UNION ALL VALUES (3, 30)")
        self.sql("ALTER TABLE t ADD m int; INSERT INTO t VALUES (4)")
        self.assertEqual(self.process.wait(PATIENCE), 1)
        self.assertIn('table "t" cannot be read again', self.log)

    def test_a_publication_of_the_users(self):
        role = self.new_role("REPLICATION")
        self.sql(f"""{TABLE} GRANT SELECT ON t TO {role}; CREATE TABLE u (id int);
                     CREATE PUBLICATION part FOR TABLE t WHERE (id > 1);
                     CREATE PUBLICATION "Bob's" FOR ALL TABLES""")
        self.assert_refused(self.spec(), "CREATE PUBLICATION freshet FOR TABLE ONLY public.t")
        self.assert_refused(self.spec(publication="part"), "with all changes of public.t")
        self.follow(self.spec(publication="Bob's"))
        self.until_equal()
        self.sql("INSERT INTO u VALUES (1); TRUNCATE u; UPDATE t SET n = 0")
        self.until_equal()
        self.stop()
        self.assertEqual(self.sql("SELECT count(*) FROM pg_publication"), "2")

    def test_each_refusal_has_its_fix(self):
        self.sql(TABLE + "CREATE VIEW w AS TABLE t; CREATE UNLOGGED TABLE u (id int PRIMARY KEY)")
        self.assert_refused(self.spec({"tt": {}}), 'unknown table "tt"; did you mean "t"')
        self.assert_refused(self.spec({"w": {}}), "public.w is not a table")
        self.assert_refused(self.spec({"u": {}}), "public.u is unlogged")
        self.assert_refused(self.spec({"t": {"key": "n"}}), "by [id]", "REPLICA IDENTITY FULL")
        direct = {"out": {"module": "stdout", "inputs": ["db"]}}
        self.assert_refused(self.spec(stages=direct), "feeds only tables", status=2)
        role = self.new_role()
        self.assert_refused(self.spec(), f'GRANT SELECT ON public.t TO "{role}"')
        self.sql(f"GRANT SELECT ON t TO {role}")
        self.assert_refused(self.spec(), f'ALTER ROLE "{role}" REPLICATION')
        self.sql(f"""ALTER ROLE {role} REPLICATION; CREATE PUBLICATION p FOR TABLE t;
                     ALTER TABLE t ENABLE ROW LEVEL SECURITY""")
        self.assert_refused(self.spec(publication="p"), f'ALTER ROLE "{role}" BYPASSRLS')
        with temporary_postgres() as plain:
            self.url = plain.url()
            self.assert_refused(self.spec(), "ALTER SYSTEM SET wal_level = logical")

    def test_a_password_is_never_printed(self):
        place = f"127.0.0.1:{free_port()}"
        for url, status in (
            (f"postgresql://u:hush@{place}/db", 1),
            (f"postgresql://{place}/db?password=hush", 1),
            (f"host=127.0.0.1 port={free_port()} password = 'a hush'", 1),
            (SERVER.url("missing", "postgres:hush"), 1),
            (f"postgresql://u:hush%zz@{place}/db", 2),
            (f"postgresql://u:a@hush@{place}/db", 2),
            (f"postgresql://u:hush/a@{place}/db", 2),
        ):
            with self.subTest(url):
                spec = self.spec(url=url, **{"ready-timeout-ms": 0})
                results = [self.assert_refused(spec, status=status)]
                for command in ["check", "--expand"], ["explain"]:
                    results.append(self.freshet(*command, "spec.yaml"))
                    self.assertEqual("***" in results[-1].out, status == 1, results[-1].err)
                self.assertNotIn("hush", "".join(each.out + each.err for each in results))


class SinkTest(DatabaseTest):
    def sink(self, view=None, source=None, **config):
        config = {"url": self.url} | config
        return json.dumps(
            {
                "tables": {"t": {"key": "id"} if source is None else source},
                "views": {"v": view or {"inputs": "t", "key": "id"}},
                "pipeline": {"db": {"module": "postgres", "inputs": ["v"], "config": config}},
            }
        )

    def fill(self, content, *flags, spec=None, status=0):
        result = self.run_on(content, "--batch", "1", *flags, spec=spec or self.sink())
        self.assertEqual(result.status, status, result.err)
        return result

    def types(self):
        return self.sql("""
            SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = 'v'::regclass AND attnum > 0 AND NOT attisdropped""")

    def rows(self):
        """With nothing while there is no table."""
        return self.select("TABLE v") if self.sql("SELECT to_regclass('v')") else None

    def test_it_makes_the_table_and_widens_its_columns(self):
        first = {
            "id": 1,
            "n": 1,
            "x": 0.1 + 0.2,
            "late": None,
            "mixed": 7,
            "list": [1, {"a": "\\"}],
        }
        second = {"id": 2.5, "n": 2, "x": 2**63 - 1, "late": True, "mixed": "7", "new": '"{,}'}
        self.fill(upsert(**first) + upsert(id=3) + upsert(**second) + change("delete", id=3))
        self.assertEqual(
            self.types(),
            "id numeric, n bigint, x numeric, late boolean, mixed jsonb, list jsonb, new text",
        )
        expected = [first | {"new": None}, second | {"list": None}]
        self.assertEqual(self.rows(), in_order(exactly(json.dumps(expected))))
        self.assertEqual(
            self.select("SELECT name, step FROM _freshet_steps"), [{"name": "v", "step": 4}]
        )

        self.fill(upsert(id=1, n="one"))
        self.assertEqual(self.rows(), [{"id": 1, "n": "one"}])

    def test_a_key_that_mixes_times_and_text_needs_a_digest(self):
        key = {"@cond": [{"@eq": ["$.id", 1]}, "$.day", "$.text"]}
        view = {"inputs": "t", "key": "k", "ops": [{"@project": {"k": key}}]}
        source = {"key": "id", "columns": {"day": "date"}}
        rows = [upsert(id=id, day="2026-01-01", text="2026-01-01") for id in (1, 2)]
        for content in "".join(rows), "".join(reversed(rows)):
            self.assertIn(
                "digest-key", self.fill(content, spec=self.sink(view, source), status=1).err
            )
            self.fill(content, spec=self.sink(view, source, **{"digest-key": True}))
            self.assertEqual(self.select("SELECT k FROM v"), [{"k": "2026-01-01"}] * 2)
            self.sql("DROP TABLE v")

    def test_keys_with_nulls_and_bags_follow_random_changes(self):
        draw = random.Random(8)
        rows, lines = {}, []
        for _ in range(150):
            row = {"id": draw.randrange(12), "a": draw.choice([None, 1, 2])}
            row["b"] = draw.choice([None, "x"])
            deletes = draw.random() < 0.3
            lines.append(change("delete" if deletes else "upsert", **row))
            rows[row["id"]] = None if deletes else (row["a"], row["b"])
        counts = Counter(filter(None, rows.values()))
        groups = in_order({"a": a, "b": b, "n": n} for (a, b), n in counts.items())
        grouped = "SELECT a, b, count(*) AS n FROM t GROUP BY a, b"
        for query, config in (grouped, {}), (grouped, {"digest-key": True}):
            self.fill("".join(lines), spec=self.sink({"sql": query}, **config))
            self.assertEqual(self.select("SELECT a, b, n FROM v"), groups)
        self.fill("".join(lines), spec=self.sink({"sql": "SELECT a, b FROM t"}))
        self.assertEqual(self.select(grouped.replace("FROM t", "FROM v")), groups)

    def test_a_large_step_and_hostile_names(self):
        name, text = 'a"); DROP TABLE x; --', "'); DROP TABLE x; --" * 20
        self.sql('CREATE SCHEMA "s\'"; CREATE TABLE x ()')
        content = "".join(upsert(id=i, **{name: text}) for i in range(15_000))
        result = self.run_on(content, "--batch", "20000", spec=self.sink(table="s'.T\""))
        self.assertEqual(result.status, 0, result.err)
        table = '"s\'"."T"""'
        self.assertEqual(self.select(f"TABLE {table} ORDER BY id LIMIT 1"), [{"id": 0, name: text}])
        self.assertEqual(self.sql(f"TABLE x; SELECT count(*) FROM {table}"), "15000")

    def test_a_table_of_the_users_keeps_its_types(self):
        self.sql("""CREATE TABLE v (id uuid PRIMARY KEY, tags text[], price numeric(6, 2),
                                    code varchar(2), seen int DEFAULT 5)""")
        key = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"
        row = {"id": key, "tags": ['"a\\', None], "price": 1.5, "code": "ab"}
        self.fill(upsert(id="b" * 32) + upsert(**row) + change("delete", id="b" * 32))
        self.assertEqual(self.rows(), [row | {"seen": 5}])
        self.assertIn("value too long", self.fill(upsert(id=key, code="abc"), status=1).err)
        self.assertEqual(self.rows(), [row | {"seen": 5}])

    def test_what_it_refuses(self):
        self.assertIn("U+0000", self.fill(upsert(id=1, text="a\0b"), status=1).err)
        self.assertIn("63 bytes", self.fill(upsert(id=1, **{"n" * 64: 1}), status=1).err)
        self.sql("CREATE TABLE v AS SELECT 1 AS id")
        self.assertIn("rows that Freshet did not write", self.fill(upsert(id=2), status=1).err)
        self.assertEqual(self.rows(), [{"id": 1}])
        self.sql("DROP TABLE v, _freshet_steps")
        self.new_role()
        self.assertIn('CREATE on schema "public"', self.fill(upsert(id=2), status=1).err)

    def test_a_later_run_takes_the_table_over(self):
        process = self.follow(self.sink())
        process.stdin.write(upsert(id=1).encode())
        self.until(self.rows, [{"id": 1}])
        self.fill(upsert(id=2))
        process.stdin.write(upsert(id=3).encode())
        self.assertEqual(process.wait(PATIENCE), 1)
        self.assertIn("taken it over", self.log)
        self.assertEqual(self.rows(), [{"id": 2}])

    def test_a_commit_that_is_never_answered_counts_once(self):
        answers = itertools.count(1)
        relay = Relay(
            self, lambda passing: passing.endswith(b"COMMIT\0Z\0\0\0\5I") and next(answers) == 3
        )
        self.fill(upsert(n=1) * 3, spec=self.sink({"inputs": "t"}, {}))
        self.assertTrue(relay.has_cut)
        self.assertEqual(self.select("SELECT n FROM v"), [{"n": 1}] * 3)

    def test_a_signal_ends_the_wait_for_the_server(self):
        process = self.follow(self.sink())
        process.stdin.write(upsert(id=1).encode())
        self.until(self.rows, [{"id": 1}])
        SERVER.stop("fast")
        self.addCleanup(SERVER.start)
        process.stdin.write(upsert(id=2).encode())
        self.until(lambda: "connecting again" in self.log)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 1)

    def test_state_goes_on_from_the_step_in_the_table(self):
        content = upsert(id=1, a=1) + upsert(id=2, b=2)
        self.fill(content, "--state", "state")
        written = self.sql("SELECT xmin FROM v WHERE id = 2")
        content += upsert(id=1)
        self.fill(content, "--state", "state")
        expected = in_order([{"id": 1, "a": None, "b": None}, {"id": 2, "a": None, "b": 2}])
        self.assertEqual(self.rows(), expected)
        self.assertEqual(self.sql("SELECT xmin FROM v WHERE id = 2"), written)
        for damage in "DROP TABLE v", "DELETE FROM v; UPDATE _freshet_steps SET step = 1":
            self.sql(damage)
            self.fill(content, "--state", "state")
            self.assertEqual(
                self.select("SELECT id, b FROM v"), [{"id": 2, "b": 2}, {"id": 1, "b": None}]
            )


class CommandTest(DatabaseTest):
    def test_a_query_reads_the_database_as_it_is(self):
        self.sql(TABLE)
        spec = self.write("spec.yaml", self.spec())
        result = self.freshet("query", "--spec", spec, "SELECT sum(n) FROM t")
        self.assertEqual((result.status, result.lines), (0, [{"sum": 30}]), result.err)

    def test_a_url_in_place_of_a_file_keeps_its_password(self):
        for command in (["run"], ["query", "TABLE t"]):
            for url in ("postgresql://me:hunter2@db/x", "postgresql://me:hunter2@db/x?a"):
                result = self.freshet(*command, url)
                self.assertIn("postgresql://me:***@db/x", result.err)
                self.assertNotIn("hunter2", result.err)

    def test_describe_lists_a_database_and_writes_a_spec_that_runs(self):
        self.sql(f"""{TABLE} CREATE SCHEMA s; CREATE TABLE s.u (at date, note text);
                     ALTER TABLE s.u REPLICA IDENTITY FULL;
                     INSERT INTO s.u VALUES ('2026-01-01', ''), ('2026-01-02', NULL)""")
        url = SERVER.url(self.database, "postgres:hush") + "?sslmode=disable"
        tables = self.freshet("describe", url, "--output", "json").lines
        self.assertEqual(
            [(each["table"], each["rows"], each["key"]) for each in tables],
            [("s.u", 2, []), ("t", 2, ["id"])],
        )
        self.assertEqual(
            [list(field.values()) for field in tables[0]["fields"]],
            [["at", "date", 0], ["note", "text", 0.5]],
        )
        text = self.freshet("describe", url).out
        self.assertIn("t: 2 rows, key id", text)
        spec = self.freshet("describe", url, "--output", "spec").out
        self.assertNotIn("hush", text + spec + str(tables))
        process = self.follow(spec, env=environment() | {"PGPASSWORD": "hush"})
        counts = {line["view"]: line["doc"]["n"] for line in map(self.next_line, [process] * 2)}
        self.assertEqual(counts, {"s_u_count": 2, "t_count": 2})

    def test_sql_finds_the_types_in_the_values(self):
        self.sql("""
            CREATE TABLE t (id int PRIMARY KEY, at timestamptz, day date, wait interval,
                            price numeric(8, 2), code text, tags text[], more jsonb)""")
        query = """
            SELECT id / 2 AS half, price * 3 AS thrice, (day + 1)::text AS next, tags[2] AS tag,
                   extract(hour FROM at + wait) AS hour, more ->> 'a' AS a
            FROM t WHERE at > '2026-01-01' AND code = '07' AND 'y' = ANY (tags)"""
        self.follow(self.spec(views={"v": {"sql": query}}))
        self.sql("""
            INSERT INTO t SELECT i, '2026-03-01 10:00+02', '2026-02-28', '3 hours', 0.1, code,
                                 '{x,y}', '{"a": 1}'
            FROM (VALUES (3, '07'), (5, '7')) v (i, code)""")
        self.assertEqual(len(self.select(query)), 1)
        self.until_equal("v", query)

    def test_the_example(self):
        example = ROOT / "examples/postgres"
        self.sql((example / "shop.sql").read_text())
        spec = (example / "revenue.yaml").read_text()
        process = self.follow(spec, env=environment() | {"DATABASE_URL": self.url})
        self.assertEqual([self.next_line(process)["doc"]["total"] for _ in "12"], [169.9, 120])
        self.sql("UPDATE customers SET region = 'west'")
        west = {"region": "west", "orders": 3, "total": Decimal("289.90")}
        self.assertEqual(self.next_line(process)["key"], ["north"])
        self.until(lambda: self.select("TABLE revenue"), [west])


class LoadTest(DatabaseTest):
    GAP = """SELECT (SELECT sum(abalance) FROM pgbench_accounts)
                  - (SELECT sum(bbalance) FROM pgbench_branches) AS gap,
                    (SELECT count(*) FROM pgbench_history) AS moves"""
    QUERIES = {
        "rich": """SELECT a.aid, a.abalance, b.bid FROM pgbench_accounts a
                   JOIN pgbench_branches b ON a.bid = b.bid WHERE a.abalance > 0""",
        "tellers": "SELECT tid, count(*) AS n, sum(delta) AS net FROM pgbench_history GROUP BY tid",
    }

    def pgbench(self, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [SERVER.programs / "pgbench", *arguments, self.url]
        process = self.enterContext(subprocess.Popen(command, env=environment(), **quiet))
        self.addCleanup(process.kill)
        return process

    def load(self):
        accounts = (
            "\\set aid random(1, 2000)\n\\set tid random(1, 10)\n\\set delta random(-99, 99)\n"
        )
        script = f"""{accounts} BEGIN;
            UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
            UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;
            UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = 1;
            INSERT INTO pgbench_history VALUES (:tid, 1, :aid, :delta, now()); END;"""
        path = self.folder / self.write("load.sql", script)
        return self.pgbench("-n", "-c", "2", "-R", "300", "-T", "300", "-f", path)

    def until_it_moves(self):
        """Until the views show all that was committed before, and more."""
        moves = int(self.sql("SELECT count(*) FROM pgbench_history"))
        self.until(lambda: any(row["moves"] > moves + 20 for row in self.deltas.rows("gap")))

    def assert_right_under_load(self, troubles, *flags):
        self.assertEqual(self.pgbench("-i", "-I", "dtGp").wait(PATIENCE), 0)
        self.sql("DELETE FROM pgbench_accounts WHERE aid > 2000")  # So that restarts are quick.
        tables = {"pgbench_accounts": {}, "pgbench_branches": {}}
        tables["pgbench_history"] = {"append_only": True}
        views = {name: {"sql": query} for name, query in self.QUERIES.items()}
        stages = {
            f"keep_{name}": {"module": "postgres", "inputs": [name], "config": {"url": self.url}}
            for name in views
        }
        out = {"path": "out.jsonl", "marks": True}
        stages["out"] = {"module": "file", "inputs": ["gap"], "config": out}
        spec = self.spec(tables, views | {"gap": {"sql": self.GAP}}, stages)
        draw = random.Random(8)
        load = self.load()
        self.follow(spec, *flags)
        for trouble in troubles:
            self.until_it_moves()
            if trouble == "kill":
                for _ in range(2):  # The second may come while it recovers.
                    time.sleep(draw.uniform(0, 0.3))
                    self.kill()
                    self.follow(spec, *flags, "--workers", str(draw.randint(1, 2)))
            elif trouble == "alter":
                self.sql("ALTER TABLE pgbench_accounts ADD more float8 DEFAULT random()")
            else:
                SERVER.stop(trouble)
                SERVER.start()
                load = self.load()
        self.until_it_moves()
        load.kill()
        sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'"
        self.until(lambda: self.sql(sessions), "0")
        self.until_equal("gap", self.GAP)
        for name, query in self.QUERIES.items():
            columns = ", ".join(self.select(query)[0])
            kept = f"SELECT {columns} FROM {name}"
            self.until(lambda kept=kept: self.select(kept), self.select(query))
        self.stop()
        steps = self.deltas.steps
        self.assertEqual({delta["doc"]["gap"] for step in steps for delta in step}, {0})
        numbers = [step[0]["step"] for step in steps]
        self.assertEqual(numbers, sorted(set(numbers)))

    def test_restarts_of_the_server(self):
        self.assert_right_under_load(["fast", "alter", "immediate"])

    def test_kills_and_restarts_with_state(self):
        troubles = ["kill", "kill", "fast", "kill", "immediate", "kill", "kill", "alter"]
        self.assert_right_under_load(troubles, "--state", "state")
        self.assertEqual(len(self.slots()), 1)
        self.assertEqual(self.log.count("reading all tables again"), 1, self.log)
