"""The clock as an input, retention and late rows: in runs, stored state, the shell and a server."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

from program import BEGIN, COMMIT, PATIENCE, PROGRAM, ROOT, ProgramTest, change, upsert
from served import ServerTest

RECENT = "SELECT id FROM t WHERE at > now() - interval '1 hour'"
WINDOW = f'tables: {{t: {{key: id}}}}\nviews: {{v: {{key: id, sql: "{RECENT}"}}}}\n'
RETAINED = """
tables: {t: {key: id, retain: {by: at, for: 1 hour}}}
views: {v: {key: id, sql: SELECT id FROM t}}
"""
BY_LINE = ("--clock=input", "--batch=1")


def at(hour):
    return f"2026-01-01T{hour}:00Z"


def clock(hour):
    return json.dumps({"op": "clock", "time": at(hour)}) + "\n"


def row(number, hour):
    return upsert(id=number, at=at(hour))


def expiring_in(seconds):
    return (datetime.now(UTC) - timedelta(hours=1, seconds=-seconds)).isoformat()


def moves(deltas):
    """The step of each delta of the view, and its id, which is negative in a delete."""
    return [
        (each["step"], each["doc"]["id"] * (-1 if each["op"] == "delete" else 1))
        for each in deltas
        if each["view"] == "v"
    ]


def errors(result):
    return [line["doc"] for line in result.lines if line["view"] == "_errors"]


class ClockTest(ProgramTest):
    def test_clock_lines_move_rows_out_and_never_move_back(self):
        lines = clock("09:00") + row(1, "08:30") + row(2, "08:00") + clock("09:29") + clock("09:30")
        lines += clock("08:00") + row(3, "08:10") + clock("07:00")
        result = self.run_on(lines, *BY_LINE, spec=WINDOW)
        self.assertEqual((result.status, moves(result.lines)), (0, [(2, 1), (5, -1)]))
        self.assertEqual(result.err.count("never moves back"), 1)
        self.assertIn("in.jsonl:6: the clock never moves back, so it stays at", result.err)

    def test_a_clock_line_shares_the_fate_of_its_transaction(self):
        lines = row(1, "09:00") + BEGIN + clock("12:00") + "{\n" + COMMIT
        lines += BEGIN + clock("10:00") + row(2, "10:00") + COMMIT
        result = self.run_on(lines, *BY_LINE, spec=WINDOW)
        self.assertEqual((result.status, moves(result.lines)), (3, [(1, 1), (2, -1), (2, 2)]))

    def test_bad_clock_lines_are_rejected(self):
        for told, cause in [
            ("soon", "expected a timestamp"),
            (1767225600, "expected a timestamp"),
            (None, "got null or nothing"),
            ("9999-01-01", "runs from 1970 to 3000"),
        ]:
            bad = json.dumps({"op": "clock", "time": told})
            lines = clock("09:00") * 2 + bad + "\n" + row(1, "09:00")
            result = self.run_on(lines, *BY_LINE, "--view=v", "--view=_errors", spec=WINDOW)
            self.assertEqual((result.status, moves(result.lines)), (3, [(3, 1)]))
            self.assertEqual([(e["line"], e["record"]) for e in errors(result)], [(3, bad)])
            self.assertIn(cause, result.err)
        self.assertIn("needs --clock input", self.run_on(clock("09:00"), spec=WINDOW).err)

    def test_the_clock_follows_a_table_at_any_batch_size(self):
        lines = row(1, "09:00") + row(2, "09:45") + row(3, "09:10") + row(4, "10:05")
        lines += upsert(id=5, at="2926-01-01") + upsert(id=6)
        for batch in ("--batch=1", "--batch=100"):
            result = self.run_on(lines, "--clock=t=at", batch, "--output=snapshot", spec=WINDOW)
            self.assertEqual((result.status, [doc["id"] for doc in result.lines]), (3, [2, 3, 4]))
            self.assertRegex(result.err, ":5: .*more than a day in the future\n.*:6: .*timestamp")
        query = self.freshet("query", RECENT + " ORDER BY 1", "in.jsonl", "--clock=t=at")
        self.assertEqual([doc["id"] for doc in query.lines], [2, 3, 4])

    def test_flags_name_an_unquoted_column_in_any_case(self):
        sql = "SELECT rowId FROM t WHERE extract(year FROM madeAt) = extract(year FROM now())"
        self.write("t.sql", "CREATE TABLE t (rowId int, madeAt timestamp);")
        days = ["2024-12-31", "2025-01-01", "2025-02-01"]
        docs = [json.dumps({"rowId": min(n, 1), "madeAt": day}) for n, day in enumerate(days)]
        self.write("t.jsonl", "\n".join(docs))
        flags = ("--spec=t.sql", "--clock=t=madeat", "--key=t=rowid")
        result = self.freshet("query", sql, "t=t.jsonl", *flags)
        self.assertEqual((result.status, result.lines), (0, [{"rowid": 1}]))

    def test_the_wall_clock_wakes_a_live_run(self):
        for spec in (WINDOW, RETAINED):
            process = self.start(spec=spec)
            process.stdin.write(upsert(id=1, at=expiring_in(3600)).encode())
            self.assertEqual(self.next_line(process)["op"], "upsert")
            process.stdin.write(upsert(id=1, at=expiring_in(0.3)).encode())
            self.assertEqual(self.next_line(process)["op"], "delete")

    def test_the_shell_catches_up_before_a_statement(self):
        command = [PROGRAM, "shell", self.write("spec.yaml", WINDOW), "--output=jsonl"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=self.folder, bufsize=0, **pipes) as shell:
            insert = "INSERT INTO t (id, at) VALUES (1, now() - interval '3599.8 seconds');"
            shell.stdin.write(f"{insert} SELECT id FROM t;\n".encode())
            self.assertEqual(self.next_line(shell), {"id": 1})
            time.sleep(0.25)
            shell.stdin.write(b"SELECT count(*) FROM v;\n")
            self.assertEqual(self.next_line(shell), {"count": 0})

    def test_what_cannot_follow_the_clock_is_refused(self):
        for sql, words in [
            ("SELECT now() FROM t", "can only be compared with in WHERE"),
            ("SELECT id FROM t WHERE extract(hour FROM now()) = id", "not known to rise with it"),
            ("SELECT id FROM t WHERE age(now(), at) > ttl", "put the clock alone on one side"),
            ("SELECT a.id FROM t a LEFT JOIN t b ON a.at > now()", "filter the other side"),
            ("SELECT 1 FROM t a FULL JOIN t b ON b.at > now()", "not in the ON of a FULL JOIN"),
            ("SELECT 1 FROM t, hop(at, '1 hour', '1 minute')", "longer than the size"),
            ("SELECT 1 FROM t, tumble(at, '1 month')", "no months or years"),
        ]:
            result = self.run_on("", spec=WINDOW.replace(RECENT, sql))
            self.assertEqual(result.status, 2, sql)
            self.assertRegex(result.err, f"spec.yaml:2.*{words}")
        for flag, words in [("tt=at", 'unknown table "tt"'), ("event", "wall, input or TABLE")]:
            result = self.run_on("", "--clock", flag, spec=WINDOW)
            self.assertEqual(result.status, 2)
            self.assertIn(words, result.err)

    def test_the_example_gives_what_the_manual_shows(self):
        files = [ROOT / "examples/spend" / name for name in ("spend.yaml", "changes.jsonl")]
        result = self.freshet("run", *files, *BY_LINE, "--view=last_hour")
        self.assertEqual(len(result.lines), 4)
        self.assertIn(result.out, (ROOT / "docs/time.md").read_text())
        self.assertEqual(self.freshet("verify", *files, *BY_LINE).status, 0)
        self.assertIn("changes.jsonl: changes", self.freshet("describe", files[1]).out)

    def test_the_benchmark_gets_the_right_answer(self):
        command = [sys.executable, "-B", ROOT / "bench/window.py", PROGRAM, "2000", "2"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=PATIENCE)


class RetentionTest(ProgramTest):
    def test_a_bad_length_is_refused_for_its_own_cause(self):
        for length, words in [("90", "its unit"), ("-1 day", "positive"), ("9999999 days", "most")]:
            result = self.run_on("", spec=RETAINED.replace("1 hour", length))
            self.assertEqual(result.status, 2)
            self.assertRegex(result.err, f"spec.yaml:2.*{words}")

    def test_a_late_row_is_counted_and_takes_away_what_it_replaces(self):
        lines = clock("10:00") + row(1, "09:30") + row(2, "09:40") + row(3, "09:00")
        lines += BEGIN + row(4, "10:00") + row(2, "08:00") + COMMIT + clock("10:30")
        views = ["--view=v", "--view=_errors", "--view=_stats"]
        result = self.run_on(lines, *BY_LINE, *views, spec=RETAINED)
        self.assertEqual(moves(result.lines), [(2, 1), (3, 2), (5, -2), (5, 4), (6, -1)])
        self.assertEqual(
            [(e["kind"], e["stage"], e["line"], e["record"] + "\n") for e in errors(result)],
            [("late", "t", 4, row(3, "09:00")), ("late", "t", 7, row(2, "08:00"))],
        )
        stats = [line["doc"] for line in result.lines if line["view"] == "_stats"]
        self.assertEqual([each["late"] for each in stats if each["stage"] == "t"][-1], 2)
        self.assertEqual(result.status, 3)
        self.assertIn("keeps only rows after 2026-01-01T09:00:00Z", result.err)

    def test_a_strict_run_takes_nothing_of_a_transaction_with_a_late_row(self):
        lines = clock("10:00") + BEGIN + row(1, "10:00") + row(2, "08:00") + COMMIT
        strict = self.run_on(lines, *BY_LINE, "--strict", "--state=state", spec=RETAINED)
        self.assertEqual((strict.status, strict.out), (1, ""))
        again = self.run_on(lines, *BY_LINE, "--state=state", spec=RETAINED)
        self.assertEqual(moves(again.lines), [(2, 1)])

    def test_a_strict_run_stops_at_an_unknown_table_after_any_number_of_warnings(self):
        for number in range(1001):
            self.write(f"{number:04}.jsonl", clock("09:00" if number else "10:00"))
        self.write("last.jsonl", change("upsert", table="other", id=1))
        spec = self.write("spec.yaml", RETAINED)
        strict = self.freshet("run", spec, "*.jsonl", *BY_LINE, "--strict")
        self.assertEqual(strict.status, 1)
        self.assertIn('a change for the unknown table "other"', strict.err)

    def test_bad_settings_and_rows_with_no_time_are_refused(self):
        for setting, words in [
            ("1 hour", "needs a field and a length"),
            ("{by: at, fr: 1 hour}", '"for"'),
            ("{by: at, for: 1 month}", "say in days"),
            ("{by: at, for: -1 hour}", "a positive interval"),
            ("{by: '$.at[*]', for: 1 hour}", "field names only"),
        ]:
            result = self.run_on("", spec=RETAINED.replace("{by: at, for: 1 hour}", setting))
            self.assertEqual(result.status, 2)
            self.assertRegex(result.err, f"spec.yaml:2.*{words}")
        result = self.run_on(upsert(id=1, at=5) + change("delete", id=1), spec=RETAINED)
        self.assertRegex(result.err, r"in.jsonl:1: .*retained by \$.at: expected a timestamp")
        self.assertIn("1 record rejected", result.err)

    def test_the_shell_declares_it_in_sql(self):
        script = """
            CREATE TABLE t (id int, at timestamp) WITH (retain_by = 'at', retain_for = '1 hour');
            INSERT INTO t VALUES (1, now());
            INSERT INTO t VALUES (2, now()), (3, now() - interval '2 hours');
            SELECT id FROM t;"""
        result = self.freshet("shell", "--output=jsonl", stdin=script)
        self.assertEqual(result.lines, [{"id": 1}])
        self.assertIn("comes too late", result.err)

    def stored(self):
        state = self.freshet("state", "state", "--output=json").lines[0]
        return state["clock"], state["tables"][0]["rows"]

    def test_the_clock_is_stored_and_old_rows_leave_the_disk(self):
        lines = clock("09:00") + row(1, "08:30") + row(2, "09:00") + clock("09:30")
        self.run_on(lines, *BY_LINE, "--state=state", spec=RETAINED)
        self.assertEqual(self.stored(), (at("09:30"), 1))
        query = self.freshet("query", "SELECT id, now() FROM t", "--state=state")
        self.assertEqual(query.lines, [{"id": 2, "now": at("09:30")}])

        lines += row(3, "08:20")
        forgetful = self.run_on(lines, "--state=state", spec=RETAINED)
        self.assertEqual((forgetful.status, forgetful.out), (2, ""))
        self.assertIn("the last run had --clock 'input'", forgetful.err)
        resumed = self.run_on(lines, *BY_LINE, "--state=state", spec=RETAINED)
        self.assertEqual((resumed.status, resumed.out), (3, ""))

        live = self.run_on(lines, "--clock=wall", "--state=state", spec=RETAINED)
        self.assertEqual(moves(live.lines), [(6, -2)])
        self.assertEqual(self.stored()[1], 0)

    def test_a_new_retention_applies_to_stored_rows(self):
        lines = clock("10:00") + row(1, "08:00") + row(2, "09:30")
        for table in ("key: id, ", ""):
            spec = RETAINED.replace("key: id, retain", table + "retain")
            flags = (*BY_LINE, f"--state=state{len(table)}")
            longer = spec.replace("1 hour", "1 day")
            self.run_on(lines, *flags, spec=longer)
            self.assertEqual(moves(self.run_on(lines, *flags, spec=spec).lines), [(4, -1)])
            self.assertEqual(self.run_on(lines, *flags, spec=longer).out, "")

    def test_stored_rows_that_cannot_age_are_counted(self):
        lines = clock("10:00") + row(1, "09:30") + row(2, "09:30")
        self.run_on(lines, *BY_LINE, "--state=state", spec=WINDOW)
        self.assertEqual(self.run_on(lines, *BY_LINE, "--state=state", spec=RETAINED).err, "")
        mistyped = RETAINED.replace("by: at", "by: ta")
        result = self.run_on(lines, *BY_LINE, "--state=state", spec=mistyped)
        self.assertIn('2 of the stored rows of table "t", for lack of a time in $.ta', result.err)

    def test_a_replay_into_the_state_of_a_live_run_is_warned(self):
        lines = upsert(id=1, at=expiring_in(3600))
        self.run_on(lines, "--state=state", spec=RETAINED)
        result = self.run_on(lines + row(2, "09:00"), *BY_LINE, "--state=state", spec=RETAINED)
        self.assertIn("a replay of earlier times needs a new state", result.err)


class ServedTimeTest(ServerTest):
    def test_clock_lines_and_late_rows_over_http_and_a_restart(self):
        server = self.serve("--clock=input", "--state=state", spec=RETAINED)
        server.ok("POST", "/v1/changes", clock("10:00") + row(1, "09:10") + row(2, "09:50"))
        server.define("view", "w", "sql: " + RECENT.replace("1 hour", "20 minutes"))
        self.assertEqual(server.view("w"), [{"id": 2}])
        answer = server.ok("POST", "/v1/changes", row(3, "10:00") + row(4, "09:00")).json
        self.assertEqual(answer["late"], 1)
        self.assertIn("line 2: the row comes too late", answer["warnings"][0])
        self.assertIn('"late"', server.get("/v1/errors").text)
        bad = server.call("POST", "/v1/changes", clock("11:00") + '{"op":"clock"}')
        self.assert_refused(bad, 400, "line 2")
        server.ok("POST", "/v1/changes", clock("10:10"))
        server.kill()

        server = self.serve("--clock=input", "--state=state", spec=RETAINED)
        self.assertEqual(server.view("v"), [{"id": 2}, {"id": 3}])
        self.assertEqual(server.view("w"), [{"id": 3}])
        self.assertEqual(server.rows("SELECT now()"), [{"now": at("10:10")}])
        server.define("table", "t", "{key: id, retain: {by: at, for: 15 minutes}}")
        self.assertEqual(server.view("v"), [{"id": 3}])

    def test_an_idle_server_wakes_for_its_subscribers(self):
        server = self.serve(spec=WINDOW)
        self.assert_refused(
            server.call("POST", "/v1/changes", clock("09:00")), 400, "--clock input"
        )
        subscription = server.follow("v")
        subscription.through(server.post("t", {"id": 1, "at": expiring_in(3600)}))
        self.assert_holds(subscription, [{"id": 1}])
        server.post("t", {"id": 1, "at": expiring_in(0.3)})
        while subscription.docs:
            subscription.next_step()
        self.assertEqual(server.view("v"), [])
