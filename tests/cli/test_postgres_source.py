"""Following a PostgreSQL database."""

import json
import subprocess
import threading
from decimal import Decimal

from postgres_case import LARGE, TABLE, DatabaseTest, Deltas, Relay, environment, temporary_postgres
from program import PATIENCE, free_port, upsert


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
        self.assertIn('has no table "t"', self.log)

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
            """ALTER TABLE t DETACH PARTITION low; INSERT INTO low VALUES (3, 4);
               ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)""",
            "CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (50, 7)",
            "DROP TABLE high",
        ):
            self.sql(statement)
            self.until_equal()

    def test_retention_warns_of_the_values_that_an_update_leaves_out(self):
        self.sql("CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT now())")
        self.sql("INSERT INTO t VALUES (1)")
        self.follow(self.spec({"t": {"retain": {"by": "at", "for": "1 day"}}}))
        self.until(lambda: len(self.deltas.rows("t")), 1)
        self.assertIn("run ALTER TABLE public.t REPLICA IDENTITY FULL", self.log)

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
        command = [self.server.programs / "psql", "-XAtq", self.url]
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
        self.server.stop("fast")
        try:
            self.follow(self.spec(**{"ready-timeout-ms": 1000 * PATIENCE}))
            self.until(lambda: "connecting again" in self.log)
        finally:
            self.server.start()
        self.until_equal()
        self.server.stop("fast")
        self.addCleanup(self.server.start)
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

    def test_a_stage_that_is_gone_is_warned_of_unless_a_snapshot_replaces_its_rows(self):
        self.sql(TABLE)
        spec = self.spec({"t": {"key": "id"}})
        for name, change in (("db", "SELECT 1"), ("renamed", "DELETE FROM t WHERE id = 1")):
            self.sql(change)
            self.follow(spec.replace('"db"', f'"{name}"'), "--state", "state")
            self.until_equal()
            self.stop()
        self.assertNotIn("no longer reads", self.log)
        result = self.run_on("", "--state", "state", spec="tables: {t: {key: id}}")
        self.assertIn('table "t" no longer reads postgres:renamed, but any rows', result.err)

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
        self.assert_refused(self.spec({"tt": {}}), 'database has no table "tt"; did you mean "t"')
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
            (self.server.url("missing", "postgres:hush"), 1),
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
