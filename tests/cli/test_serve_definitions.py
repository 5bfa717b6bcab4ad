"""Tables, views and plugins that change while the server runs."""

import json

from program import COPY, change, upsert
from served import ServerTest

CHAIN = """
tables: {t: {key: id}}
views:
  big: {key: id, sql: "SELECT id, n FROM t WHERE n > 1"}
  total: {sql: "SELECT sum(n) AS n FROM big"}
  copy: {inputs: big, key: id}
"""
ROWS = [{"id": n, "n": n} for n in (1, 2, 3)]
OVER_TWO = '{key: id, sql: "SELECT id, n FROM t WHERE n > 2"}'
SHOUTING = """
plugins: {uppercase: {type: inproc}}
tables: {t: {key: id}}
views: {v: {inputs: t, key: id, ops: [{"@transform": uppercase}]}}
"""


def briefly(deltas):
    return [(delta["op"], delta["doc"]) for delta in deltas]


class DefinitionTest(ServerTest):
    def test_a_server_can_start_with_nothing(self):
        server = self.serve(spec=None)
        self.assert_refused(server.call("POST", "/v1/tables/t", "{}"), 404, "PUT /v1/tables")
        self.assertEqual(server.call("PUT", "/v1/tables/t", "{key: id}").status, 201)
        server.post("t", *ROWS)
        entry = json.dumps({"inputs": "t", "ops": [{"@select": {"@gt": ["$.n", 2]}}]})
        self.assertEqual(server.call("PUT", "/v1/views/v", entry).status, 201)
        self.assertEqual(server.view("v"), ROWS[2:])
        step = server.get("/healthz").json["step"]
        again = server.call("PUT", "/v1/views/v", entry)
        self.assertEqual((again.status, again.json["step"]), (200, step))

    def test_dashes_that_take_in_no_later_line_are_left_alone(self):
        server = self.serve()
        for entry in (
            "sql: |\n  SELECT -- why\n  '--' AS a",
            "sql: SELECT '--'\n  AS a -- why",
            json.dumps({"sql": "SELECT -- \"é\"\n'--' AS a"}),
        ):
            server.define("view", "w", entry)
            self.assertEqual(server.view("w"), [{"a": "--"}])

    def test_replacing_a_view_gives_its_subscribers_and_its_readers_only_the_difference(self):
        server = self.serve(spec=CHAIN)
        step = server.post("t", *ROWS)
        followers = [server.follow(name) for name in ("big", "copy", "total")]
        for follower in followers:
            follower.through(step)
        step = server.define("view", "big", OVER_TWO)
        self.assertEqual(
            [briefly(follower.through(step)) for follower in followers],
            [[("delete", ROWS[1])]] * 2 + [[("delete", {"n": 5}), ("insert", {"n": 3})]],
        )
        server.post("t", {"id": 4, "n": 4})
        self.assertEqual(server.view("total"), [{"n": 7}])

    def test_a_view_can_gain_and_lose_its_key(self):
        server = self.serve()
        server.post("t", *ROWS)
        follower = server.follow("v")
        for entry in ("{inputs: t}", "{inputs: t, key: [n, id]}", "{inputs: t, key: id}"):
            follower.through(server.define("view", "v", entry))
            self.assert_holds(follower, ROWS)
        self.assertEqual(server.get("/v1/views/v?key=[2]").json, ROWS[1])

    def test_a_bad_definition_changes_nothing(self):
        server = self.serve(spec=CHAIN)
        step = server.post("t", *ROWS)
        for path, entry, status, words in (
            ("views/big", "sql: SELECT * FROM nowhere", 400, "nowhere"),
            ("views/big", "sql: SELECT * FROM total", 400, "total"),
            ("views/big", "{key: id, sql: SELECT id FROM t}", 409, "what reads it (copy, total)"),
            ("views/big", "sql: SELECT * FROM t\n  -- few\n  WHERE n = 1", 400, "write `sql: |`"),
            ("tables/t", "", 400, "send {}"),
            ("views/big", "inputs: t\nops: [{'@selct': true}]", 400, "definition:2"),
            ("views/big", "{inputs: [t", 400, "definition:1"),
            ("views/big", "SELECT 1", 400, "{sql: SELECT ...}"),
            ("views/t", "sql: SELECT 1", 409, "is a table"),
            ("views/_mine", "sql: SELECT 1", 400, "_"),
            ("tables/t", "{key: absent}", 409, "absent"),
        ):
            self.assert_refused(server.call("PUT", f"/v1/{path}", entry), status, words)
        self.assertEqual(server.get("/healthz").json["step"], step)
        server.post("t", {"id": 4, "n": 4})
        self.assertEqual(server.view("total"), [{"n": 9}])

    def test_a_replaced_table_keeps_its_rows_unless_two_would_share_a_key(self):
        server = self.serve()
        server.post("t", {"id": 1, "a": 1, "b": 1}, {"id": 2, "a": 1, "b": 2})
        self.assert_refused(server.call("PUT", "/v1/tables/t", "key: a"), 409, "key")
        server.define("table", "t", "key: b")
        server.post("t", {"id": 3, "b": 1})
        self.assertEqual([doc["id"] for doc in server.view("v")], [2, 3])

    def test_dropping(self):
        server = self.serve(spec=CHAIN)
        server.post("t", *ROWS)
        follower = server.follow("total")
        self.assert_refused(server.call("DELETE", "/v1/views/big"), 409, "cascade")
        self.assert_refused(server.call("DELETE", "/v1/views/t"), 404, 'view "t"')
        server.ok("DELETE", "/v1/views/big?cascade=true")
        follower.through(float("inf"))
        self.assertEqual(follower.end["reason"], "dropped")
        server.ok("DELETE", "/v1/tables/t")
        server.define("table", "t", "key: id")
        self.assertEqual(server.rows("SELECT * FROM t"), [])

    def test_a_sink_gets_the_difference_and_its_wiring_stays(self):
        sink = "pipeline: {out: {module: file, inputs: big, config: {path: out.jsonl}}}"
        server = self.serve(spec=CHAIN + sink)
        server.post("t", *ROWS)
        server.define("view", "big", OVER_TWO)
        self.assert_refused(server.call("DELETE", "/v1/views/big?cascade=true"), 409, '"out"')
        server.stop()
        written = map(json.loads, (self.folder / "out.jsonl").read_text().splitlines())
        self.assertEqual(
            briefly(written), [("upsert", ROWS[1]), ("upsert", ROWS[2]), ("delete", ROWS[1])]
        )

    def test_with_state_the_changes_last(self):
        server = self.serve("--state=state", spec=CHAIN)
        server.post("t", *ROWS)
        server.define("view", "big", OVER_TWO)
        server.ok("DELETE", "/v1/views/copy")
        for name in ("gone", "u"):
            server.define("table", name, "")
            server.post(name, {"a": name}, {"a": name})
        server.ok("DELETE", "/v1/tables/gone")
        server.define("table", "gone", "")
        server.define("table", "t", "key: n")
        server.query("CREATE VIEW pairs AS SELECT count(*) AS n FROM u, total")
        for _ in range(2):
            server.kill()
            server = self.serve("--state=state", spec=CHAIN)
            self.assertEqual(server.view("total") + server.view("pairs"), [{"n": 3}, {"n": 2}])
            self.assertEqual(server.get("/v1/views/copy").status, 404)
            self.assertEqual(server.rows("SELECT * FROM gone"), [])
        server.post("t", {"id": 9, "n": 3})
        self.assertEqual(server.view("big"), [{"id": 9, "n": 3}])

    def test_a_later_start_gives_no_input_to_a_table_that_a_request_made(self):
        for_both = upsert(id=1) + change("upsert", table="u", id=1, by="file")
        inputs = (self.write("in.jsonl", for_both), self.write("t.csv", "id\n2\n"))
        server = self.serve(*inputs, "--state=state")
        server.define("table", "u", "key: id")
        server.post("u", {"id": 1, "by": "request"})
        server.stop()
        server = self.serve(*inputs, "u=" + self.write("u.jsonl", '{"id":7}'), "--state=state")
        self.assertEqual(
            server.rows("SELECT u.by FROM u ORDER BY id"), [{"by": "request"}, {"by": None}]
        )
        server.stop()
        server = self.serve(*inputs, "--state=state")
        self.assertEqual(server.view("v"), [{"id": 1}, {"id": 2}])
        server.ok("DELETE", "/v1/tables/u")

    def test_the_definition_that_an_edit_of_the_spec_breaks_is_named(self):
        server = self.serve("--state=state", spec=CHAIN)
        server.define("table", "u", "")
        server.define("view", "w", "sql: SELECT n FROM total")
        server.stop()
        self.write("spec.yaml", CHAIN.replace("AS n", "AS m"))
        result = self.freshet("serve", "spec.yaml", "--state=state", "--listen=127.0.0.1:0")
        self.assertEqual(result.status, 2)
        self.assertIn('the definition of "w":1: unknown column "n"', result.err)

    def test_an_edit_of_the_spec_wins_over_an_earlier_request(self):
        server = self.serve("--state=state")
        server.post("t", *ROWS)
        server.define("view", "v", OVER_TWO)
        server.stop()
        server = self.serve("--state=state", spec=COPY.replace("inputs: t, key: id", "inputs: t"))
        self.assertEqual(server.view("v"), ROWS)
        self.assertIn('entry for "v" has been edited', server.log.read_text())
        server.stop()
        self.assertEqual(self.serve("--state=state").view("v"), ROWS)

    def test_a_plugin_is_switched_off_and_on_and_that_lasts(self):
        def state_on(server):
            return server.get("/v1/plugins").json["plugins"][0]["state"]

        server = self.serve("--state=state", spec=SHOUTING)
        self.assertEqual(state_on(server), "active")
        server.ok("POST", "/v1/plugins/uppercase/deactivate")
        server.post("t", {"id": 1, "a": "x"})
        self.assertEqual(server.view("v"), [{"id": 1, "a": "x"}])
        server.kill()
        server = self.serve("--state=state", spec=SHOUTING)
        self.assertEqual(state_on(server), "inactive")
        server.ok("POST", "/v1/plugins/uppercase/activate")
        server.post("t", {"id": 2, "a": "y"})
        self.assertEqual(server.view("v")[1], {"id": 2, "a": "Y"})
        self.assert_refused(server.call("POST", "/v1/plugins/redact/activate"), 404, "redact")
