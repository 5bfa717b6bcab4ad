"""The server's writes, reads and statements, and what it says of itself."""

import gzip
import json
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from urllib.parse import quote

from program import BEGIN, COMMIT, change, upsert
from served import ServerTest, lines_of

BAG = "tables: {t: }\nviews: {v: {inputs: t}}\n"
SHARES = """
tables: {t: {key: id}}
views: {v: {key: id, sql: "SELECT id, 6 / n AS share FROM t"}}
"""
TIMES = """
tables: {t: {columns: {text: text, end: timestamp, day: date}}}
views:
  bag: {inputs: t}
  mixed: {inputs: t, key: k, ops: {"@project": {k: {"@definedOr": [$.day, $.text]}}}}
  pairs: {sql: "SELECT day, text, count(*) AS n FROM t GROUP BY day, text"}
  twins:
    inputs: t
    key: [k, n]
    ops: {"@project": {k: {"@definedOr": [$.day, $.text]}, n: $.n, text: $.text}}
  twins_in_a_bag: {inputs: t, ops: {"@project": {k: [{"@definedOr": [$.day, $.text]}]}}}
  spans: {sql: "SELECT DISTINCT t.end - timestamp '2025-01-01' AS span FROM t"}
"""


class WriteTest(ServerTest):
    def test_a_write_is_visible_once_it_is_answered(self):
        server = self.serve()
        for n in range(20):
            step = server.post("t", {"id": 1, "n": n})
            answer = server.get("/v1/views/v")
            self.assertEqual(answer.lines, [{"id": 1, "n": n}])
            self.assertEqual(answer.headers["Freshet-Step"], str(step))

    def test_changes_name_their_tables(self):
        server = self.serve()
        body = BEGIN + upsert(id=1) + upsert(id=2) + COMMIT + change("delete", id=1)
        server.ok("POST", "/v1/changes", body)
        self.assertEqual(server.view("v"), [{"id": 2}])

    def test_formats_and_compression(self):
        server = self.serve()
        server.ok("POST", "/v1/tables/t", "id,a\r\n1,x\r\n", {"Content-Type": "text/CSV"})
        server.ok("POST", "/v1/tables/t?format=csv&delimiter=tab", "id\ta\n2\ty,z\n")
        server.ok("POST", "/v1/tables/t", '\ufeff[\n {"id": 3,\n  "a": "é"}\n]')
        server.ok("POST", "/v1/tables/t", gzip.compress(b'{"id":4}'), {"Content-Encoding": "gzip"})
        self.assertEqual([doc.get("a") for doc in server.view("v")], ["x", "y,z", "é", None])
        self.assert_refused(server.call("POST", "/v1/tables/t?format=cvs", "1"), 400, '"csv"')
        self.assert_refused(server.call("POST", "/v1/changes?format=csv", "a"), 400, "/v1/tables")

    def test_csv_bodies_agree_on_a_keys_type_and_on_no_other(self):
        server = self.serve()
        for body in ("id,n\n100,1\nA7,1", "id,n\n100,many"):
            server.ok("POST", "/v1/tables/t?format=csv", body)
        self.assertEqual(server.view("v"), [{"id": "100", "n": "many"}, {"id": "A7", "n": 1}])
        joined = server.call("POST", "/v1/tables/t?format=csv", "id,n100,1A7,1")
        self.assert_refused(joined, 400, "--data-binary")

    def test_a_keys_type_lasts_as_long_as_the_tables_rows(self):
        server = self.serve(spec="tables: {t: {key: id}}")
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n100,1\nA7,1")
        server.define("table", "t", "{key: id, columns: {n: int}}")
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n100,9")
        self.assertEqual(server.rows("SELECT id FROM t WHERE n = 9"), [{"id": "100"}])
        server.query("DROP TABLE t")
        server.define("table", "t", "{key: id}")
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n100,9")
        self.assertEqual(server.rows("SELECT id FROM t"), [{"id": 100}])

    def test_a_csv_body_finds_keys_that_were_stored_or_came_as_json(self):
        server = self.serve("--state=state")
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n100,1\nA7,1")
        server.kill()
        server = self.serve("--state=state")
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n100,9")
        self.assertEqual(server.view("v"), [{"id": "100", "n": 9}, {"id": "A7", "n": 1}])
        server.define("table", "pairs", "{key: [n, code]}")
        server.post("pairs", {"n": 1, "code": "5", "x": 1})
        server.ok("POST", "/v1/tables/pairs?format=csv", "code,n,x\n5,1,2")
        self.assertEqual(server.rows("TABLE pairs"), [{"code": "5", "n": 1, "x": 2}])

    def test_a_keys_type_goes_with_the_last_row(self):
        server = self.serve()
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n1.5,1")
        refused = server.call("POST", "/v1/tables/t?format=csv", "id,n\n2.5,1\nA,1")
        self.assert_refused(refused, 400, "as the table's keys are")
        self.assert_refused(refused, 400, "line 3")
        server.query("DELETE FROM t")
        server.post("t", {"id": "7", "n": 1})
        server.ok("POST", "/v1/tables/t?format=csv", "id,n\n7,2")
        self.assertEqual(server.view("v"), [{"id": "7", "n": 2}])

    def test_changes_name_a_table_by_its_from(self):
        def send(schema, n):
            source = {"schema": schema, "table": "orders"}
            event = {"op": "c", "source": source, "after": {"id": 1, "n": n}}
            return server.call("POST", "/v1/changes?format=debezium", json.dumps(event))

        server = self.serve(spec="tables: {orders: {key: id, from: public.orders}}")
        self.assertEqual(send("public", 1).status, 200)
        self.assert_refused(send("archive", 2), 400, "public.orders")
        self.assertEqual(server.rows("TABLE orders"), [{"id": 1, "n": 1}])

    def test_a_bad_line_refuses_its_whole_request(self):
        server = self.serve()
        for bad, cause in (
            ('{"op":\n', "JSON"),
            (upsert(name="no key"), "id"),
            (change("upsert", "tt", id=2), 'did you mean "t"'),
            (COMMIT, "a commit with no begin"),
            (BEGIN, "a begin with no commit"),
        ):
            answer = server.call("POST", "/v1/changes", upsert(id=1) + bad + upsert(id=3))
            self.assert_refused(answer, 400, cause)
            self.assertEqual(answer.json["error"]["line"], 2)
        self.assertEqual(server.view("v"), [])
        self.assertEqual(len(server.get("/v1/errors").json["rejected"]), 5)

    def test_an_idempotency_key_makes_a_retry_safe_even_across_a_restart(self):
        def send(server, key, body='{"a":1}'):
            return server.call("POST", "/v1/tables/t", body, {"Idempotency-Key": key})

        server = self.serve("--state=state", spec=BAG)
        with ThreadPoolExecutor(4) as pool:
            answers = set(pool.map(lambda _: send(server, "first").text, range(8)))
        self.assertEqual(len(answers), 1)
        server.kill()
        server = self.serve("--state=state", spec=BAG)
        self.assertIn(send(server, "first").text, answers)
        self.assert_refused(send(server, "first", '{"a":2}'), 422, "another request")
        self.assertEqual(server.view("v"), [{"a": 1}])
        send(server, "second")
        self.assertEqual(server.view("v"), [{"a": 1}] * 2)

    def test_a_read_never_sees_half_of_a_request(self):
        server = self.serve()

        def write(n):
            return server.post("t", *({"id": i, "n": n} for i in range(300)))

        write(-1)
        with ThreadPoolExecutor(4) as pool:
            writes = [pool.submit(write, n) for n in range(40)]
            while not all(each.done() for each in writes):
                self.assertEqual(len({doc["n"] for doc in server.view("v")}), 1)
        self.assertGreater(min(each.result() for each in writes), 1)

    def test_the_specs_sources_and_sinks_run_beside_the_requests(self):
        sink = "pipeline: {out: {module: file, inputs: v, config: {path: out.jsonl}}}"
        server = self.serve(self.write("in.jsonl", upsert(id=1)), spec=BAG + sink)
        server.post("t", {"id": 2})
        self.assertEqual(server.view("v"), [{"id": 1}, {"id": 2}])
        self.assertEqual(server.stop(), 0)
        written = (self.folder / "out.jsonl").read_text().splitlines()
        self.assertEqual([json.loads(line)["doc"]["id"] for line in written], [1, 2])


class ReadTest(ServerTest):
    def pages(self, server, path):
        while path:
            answer = server.ok("GET", path)
            yield answer.lines
            path = answer.headers["Link"] and re.match("<(.*)>", answer.headers["Link"])[1]

    def test_keys_and_pages(self):
        server = self.serve()
        ids = [2, 10, "a&b=c+d", "x/é", "z"]
        server.post("t", *({"id": each} for each in reversed(ids)))
        pages = [[doc["id"] for doc in page] for page in self.pages(server, "/v1/views/v?limit=1")]
        self.assertEqual(pages, [[each] for each in ids])
        for each in ids:
            found = server.get("/v1/views/v?key=" + quote(json.dumps([each])))
            self.assertEqual(found.json, {"id": each})
        self.assertEqual(server.get("/v1/views/v?key=[2.0]").json, {"id": 2})
        self.assert_refused(server.get("/v1/views/v?key=[3]"), 404, "no document")

    def test_one_part_of_a_key_may_hold_both_times_and_text(self):
        server = self.serve(spec=TIMES)
        days = ["2026-01-02", "2026-01-04", "2026-01-01", "2026-01-03"]
        server.post("t", *({"day": day} for day in days[:2]), *({"text": day} for day in days[2:]))
        pages = islice(self.pages(server, "/v1/views/mixed?limit=1"), 10)
        self.assertEqual(list(pages), [[{"k": day}] for day in days])
        for day in days:
            found = server.get("/v1/views/mixed?key=" + quote(json.dumps([day])))
            self.assertEqual(found.json, {"k": day})

    def test_times_in_keys_are_told_from_text_that_looks_like_them(self):
        server = self.serve(spec=TIMES)
        days = [None, "2026-01-01", "2026-01-02"]
        server.post("t", *({"day": a, "text": b, "end": c} for a, b, c in product(days, repeat=3)))
        for view, count in (("bag", 27), ("pairs", 9), ("spans", 3)):
            pages = list(self.pages(server, f"/v1/views/{view}?limit=1"))
            self.assertEqual(len(pages), count, view)
            self.assertEqual(pages, [[doc] for doc in server.view(view)])
        found = server.get("/v1/views/pairs?key=" + quote(json.dumps(days[1:])))
        self.assertEqual(found.json, {"day": days[1], "text": days[2], "n": 3})

    def test_pages_tell_a_time_from_that_very_text(self):
        server = self.serve(spec=TIMES)
        days = ["2026-01-01", "2026-01-02", "2026-01-03"]
        server.post("t", *({field: day, "n": 1} for field in ("day", "text") for day in days))
        for view in ("mixed", "twins", "twins_in_a_bag"):
            pages = list(islice(self.pages(server, f"/v1/views/{view}?limit=1"), 10))
            self.assertEqual(len(pages), 6, view)
            self.assertEqual(pages, [[doc] for doc in server.view(view)])
        unclear = server.get("/v1/views/mixed?after=" + quote(json.dumps(days[:1])))
        self.assert_refused(unclear, 400, "Link header")

    def test_the_rest_of_a_written_key_tells_a_time_from_that_very_text(self):
        server = self.serve(spec=TIMES)
        day = "2026-01-01"
        server.post("t", {"day": day, "n": 2}, {"day": day, "n": 3}, {"text": day, "n": 1})
        for n, later in ((2, [3, 1]), (3, [1]), (1, [])):
            key = quote(json.dumps([day, n]))
            self.assertEqual(server.get(f"/v1/views/twins?key={key}").json["n"], n)
            page = server.ok("GET", f"/v1/views/twins?after={key}").lines
            self.assertEqual([doc["n"] for doc in page], later)

    def test_the_next_page_does_not_need_the_last_row_to_stay(self):
        server = self.serve(spec=TIMES)
        server.post("t", {"day": "2026-01-02"}, {"text": "2026-01-01"})
        pages = self.pages(server, "/v1/views/mixed?limit=1")
        self.assertEqual(next(pages), [{"k": "2026-01-02"}])
        server.ok("POST", "/v1/query", '{"sql": "DELETE FROM t WHERE day IS NOT NULL"}')
        self.assertEqual(list(pages), [[{"k": "2026-01-01"}]])

    def test_pages_keep_every_digit_of_a_decimal(self):
        table = "tables: {t: {key: id, columns: {id: 'decimal(30,25)'}}}\n"
        server = self.serve(spec=table + "views: {v: {inputs: t, key: id}}")
        server.post("t", *({"id": f"0.1{n:024}", "n": n} for n in range(1, 4)))
        pages = islice(self.pages(server, "/v1/views/v?limit=1"), 10)
        self.assertEqual([[doc["n"] for doc in page] for page in pages], [[1], [2], [3]])

    def test_a_bag_has_a_line_for_each_copy(self):
        server = self.serve(spec=BAG)
        server.post("t", {"a": 2}, {"a": 1}, {"a": 1})
        pages = list(self.pages(server, "/v1/views/v?limit=1"))
        self.assertEqual(pages, [[{"a": 1}, {"a": 1}], [{"a": 2}]])

    def test_mistakes_are_named(self):
        server = self.serve()
        for path, status, words in (
            ("/v1/views/w", 404, 'view "w"'),
            ("/v1/views/t", 404, "is a table"),
            ("/v1/views/v?limt=1", 400, 'did you mean "limit"'),
            ("/v1/views/v?limit=0", 400, "whole number from 1"),
            ("/v1/views/v?key=north", 400, "key is JSON"),
            ("/v1/views/v?key=[1,2]", 400, "key"),
            ("/v1/views/v?after=~Cn8", 400, "Link header"),
            ("/v1/views/v?after=~AA", 400, "a list of 1 value"),
            ("/v1/views/%FF", 400, "UTF-8"),
            ("/v1/tables/t", 405, "a query reads a table"),
            ("/v2", 404, "no such route"),
        ):
            self.assert_refused(server.get(path), status, words)

    def test_a_stalled_reader_keeps_its_step_and_does_not_stop_the_engine(self):
        server = self.serve()
        docs = [{"id": i, "pad": "x" * 10_000} for i in range(1000)]
        server.post("t", *docs)
        reader = server.connect(small_buffer=True)
        self.addCleanup(reader.close)
        reader.request("GET", "/v1/views/v")
        response = reader.getresponse()
        server.post("t", *({"id": i} for i in range(1000)))
        self.assertEqual(server.view("v")[-1], {"id": 999})
        self.assertTrue([json.loads(line) for line in response.read().splitlines()] == docs)

    def test_routes_for_data_wait_for_the_input_files(self):
        big = self.write("in.jsonl", "".join(upsert(id=i) for i in range(20_000)))
        server = self.serve(big, waits=False)
        while (answer := server.get("/v1/views/v")).status != 200:
            self.assert_refused(answer, 503, "still reading")
        self.assertEqual(len(answer.lines), 20_000)


class StatementTest(ServerTest):
    def test_a_query_sees_tables_and_views_and_says_why_rows_are_missing(self):
        server = self.serve(spec=SHARES)
        step = server.post("t", {"id": 1, "n": 2}, {"id": 2, "n": 0}, {"id": 3, "n": 3})
        self.assertEqual(server.rows("SELECT sum(share) AS s FROM v"), [{"s": 5}])
        self.assertEqual(server.query("SELECT * FROM v").json["errors"][0]["stage"], "v")
        answer = server.query("SELECT 6 / n AS q FROM t ORDER BY 1", limit=1).json
        self.assertEqual(
            [answer[name] for name in ("step", "columns", "rows", "row_count", "error_count")],
            [step, ["q"], [{"q": 2}], 2, 1],
        )
        self.assertIn("division by zero", answer["errors"][0]["message"])
        self.assertIn("t", server.query("EXPLAIN SELECT * FROM t").json["plan"])

    def test_statements_change_rows_and_definitions(self):
        server = self.serve(spec=None)
        for sql, summary in (
            ("CREATE TABLE t (id int PRIMARY KEY, n int)", "CREATE TABLE"),
            ("CREATE VIEW v AS SELECT sum(n) AS n FROM t", "CREATE VIEW"),
            ("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)", "INSERT 3"),
            ("UPDATE t SET n = n * 10 WHERE id > 1", "UPDATE 2"),
            ("DELETE FROM t WHERE id = 2", "DELETE 1"),
        ):
            self.assertEqual(server.query(sql).json.get("summary"), summary)
        self.assertEqual(server.view("v"), [{"n": 31}])
        self.assert_refused(server.query("DROP TABLE t"), 409, '"v" reads "t"')
        server.query("DROP TABLE t CASCADE")
        self.assertEqual(server.get("/v1/views/v").status, 404)

    def test_a_retried_drop_spares_a_later_table(self):
        server = self.serve(spec="tables: {t: }")
        first = server.query("DROP TABLE t", {"Idempotency-Key": "drop"}).text
        server.define("table", "t", "")
        self.assertEqual(server.query("DROP TABLE t", {"Idempotency-Key": "drop"}).text, first)
        self.assertEqual(server.rows("SELECT * FROM t"), [])

    def test_a_drop_s_key_is_stored_with_its_step(self):
        server = self.serve("--state=state", spec=None)
        server.query("CREATE TABLE there (a int)")
        for table in ("there", "absent"):
            drop = (f"DROP TABLE IF EXISTS {table}", {"Idempotency-Key": table})
            first = server.query(*drop).text
            server.kill()
            server = self.serve("--state=state", spec=None)
            server.query(f"CREATE TABLE {table} (a int)")
            self.assertEqual(server.query(*drop).text, first)
            self.assertEqual(server.rows(f"SELECT * FROM {table}"), [])

    def test_a_retried_write_gets_its_answer_after_its_table_has_gone(self):
        server = self.serve(spec="tables: {t: }")
        write = ("POST", "/v1/tables/t", '{"a":1}', {"Idempotency-Key": "write"})
        first = server.call(*write).text
        server.query("DROP TABLE t")
        self.assertEqual(server.call(*write).text, first)

    def test_concurrent_updates_lose_nothing(self):
        server = self.serve()
        server.post("t", {"id": 1, "n": 0})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(server.query, ["UPDATE t SET n = n + 1"] * 12))
        self.assertEqual(server.view("v"), [{"id": 1, "n": 12}])

    def test_a_query_can_wait_for_a_later_step(self):
        server = self.serve()
        step = server.post("t", {"id": 1})
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(server.query, "SELECT count(*) AS n FROM t", after_step=step)
            server.post("t", {"id": 2})
        self.assertEqual(waiting.result().json["rows"], [{"n": 2}])

    def test_mistakes_are_named(self):
        server = self.serve()
        for sql, words in (
            ("SELEC 1", "query:1"),
            ("SELECT * FROM tt", 'did you mean "t"'),
            ("SELECT 1; SELECT 2", "one statement"),
            ("", "empty"),
            ("BEGIN", "on a server"),
            ("CREATE TABLE u AS SELECT 1", "CREATE TABLE AS is not supported"),
        ):
            self.assert_refused(server.query(sql), 400, words)
        self.assert_refused(server.call("POST", "/v1/query", "SELECT 1"), 400, '{"sql"')


class FigureTest(ServerTest):
    def test_errors_come_with_their_documents_and_go_when_those_are_corrected(self):
        server = self.serve(spec=SHARES)
        errors = server.follow("_errors")
        errors.through(server.post("t", {"id": 1, "n": 0}))
        answer = server.get("/v1/errors").json
        self.assertEqual((answer["held_count"], len(errors.docs)), (1, 1))
        self.assertEqual(answer["held"][0]["record"], {"id": 1, "n": 0})
        errors.through(server.post("t", {"id": 1, "n": 1}))
        self.assertEqual((server.get("/v1/errors").json["held"], errors.docs), ([], []))

    def test_metrics_by_stage(self):
        server = self.serve(spec=SHARES)
        server.follow("v")
        server.post("t", {"id": 1, "n": 1}, {"id": 2, "n": 2}, {"id": 3, "n": 0})
        server.call("POST", "/v1/tables/t", lines_of({"n": "no key"}))
        text = server.get("/metrics").text
        found = {name: float(n) for name, n in re.findall(r"^freshet_(\S+) (\S+)$", text, re.M)}
        wanted = {
            'in_total{stage="t"}': 3,
            'errors_total{stage="t"}': 1,
            'state_rows{stage="t"}': 3,
            'out_total{stage="v"}': 2,
            'errors_total{stage="v"}': 1,
            'subscribers{stage="v"}': 1,
            "held_errors": 1,
        }
        self.assertEqual({name: found.get(name) for name in wanted}, wanted)
        for name in ('state_bytes{stage="t"}', 'seconds_total{stage="v"}', "step_seconds_count"):
            self.assertGreater(found[name], 0, name)
        self.assertIn('lag{stage="v",unit="steps"}', found)

    def test_a_name_stays_text_in_a_label(self):
        server = self.serve(spec=None)
        server.define("table", quote('a"} 1\\'), "")
        self.assertIn('freshet_in_total{stage="a\\"} 1\\\\"} 0', server.get("/metrics").text)

    def test_the_graph_has_each_stage_with_its_inputs(self):
        server = self.serve(spec=SHARES)
        server.post("t", {"id": 1, "n": 1})
        graph = server.get("/v1/graph").json
        stages = [(each["name"], each["inputs"], each["rows"]) for each in graph["stages"]]
        self.assertEqual(stages, [("t", [], 1), ("v", ["t"], 1)])
        self.assertEqual({operator["stage"] for operator in graph["operators"]}, {"t", "v"})
