"""The change streams of other systems."""

import base64
import json

from program import COPY, ProgramTest, change, upsert

UNAVAILABLE = "__debezium_unavailable_value"
BAG = "tables: {t: }\nviews: {v: {inputs: t}}\n"


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def event(op, before=None, after=None, table="t"):
    return {
        "before": before,
        "after": after,
        "source": {"schema": "public", "table": table},
        "op": op,
    }


def units(number):
    return base64.b64encode(
        number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)
    ).decode()


def declared(columns):
    return COPY.replace("{key: id}", f"{{key: id, columns: {columns}}}")


class CdcTest(ProgramTest):
    format = None

    def final(self, *events, spec=COPY, flags=(), status=0):
        """The view's lines, which must not depend on the steps, the workers or the plan."""
        flags = (f"--format={self.format}", *flags)
        self.result = self.run_on(lines(*events), "--output=snapshot", *flags, spec=spec)
        self.assertEqual(self.result.status, status, self.result.err)
        flags += ("--batch=1", "--workers=3")
        self.assertEqual(
            self.run_on(lines(*events), "--output=snapshot", *flags, spec=spec).out, self.result.out
        )
        self.assertIn("verified", self.freshet("verify", "spec.yaml", "in.jsonl", *flags).err)
        return self.result.out.split()


class DebeziumTest(CdcTest):
    format = "debezium"

    def test_each_kind_of_event_with_and_without_its_envelope_and_delivered_twice(self):
        events = [
            event("c", after={"id": 9}),
            event("t"),
            event("r", after={"id": 1, "n": 1}),
            event("c", after={"id": 2, "n": 1}),
            event("c", after={"id": 3, "n": 1}),
            event("u", after={"id": 1, "n": 2}),
            event("u", {"id": 2, "n": 1}, {"id": 4, "n": 1}),
            event("d", {"id": 3}),
            None,
            {"ts_ms": 1},
        ]
        wrapped = [{"schema": {"type": "struct"}, "payload": each} for each in events]
        for stream in (events, wrapped, [each for each in events for _ in range(2)]):
            self.assertEqual(self.final(*stream), ['{"id":1,"n":2}', '{"id":4,"n":1}'])

    def test_a_delete_with_no_key_is_reported(self):
        self.assertEqual(
            self.final(event("c", after={"id": 1}), event("d"), status=3), ['{"id":1}']
        )
        self.assertIn('in.jsonl:2: invalid document: the delete has no "before"', self.result.err)

    def test_a_placeholder_keeps_the_stored_value_also_under_a_new_key(self):
        events = [
            event("c", after={"id": 1, "n": 1, "big": "kept"}),
            event("u", after={"id": 1, "n": 2, "big": UNAVAILABLE}),
            event("d", {"id": 1}),
            None,
            event("c", after={"id": 2, "n": 3, "big": UNAVAILABLE}),
        ]
        spec = "tables: {t: {key: id}}\nviews: {v: {sql: 'SELECT id, big FROM t WHERE n > 2'}}"
        for stream in (events, [each for each in events for _ in range(2)]):
            self.assertEqual(self.final(*stream, spec=spec), ['{"id":2,"big":"kept"}'])

    def test_the_schema_gives_the_types(self):
        connect, time = "org.apache.kafka.connect.data.", "io.debezium.time."
        cases = [
            (connect + "Decimal", units(-12345), "-123.45"),
            (connect + "Decimal", units(10**37), "1" + "0" * 35 + ".00"),
            ("io.debezium.data.VariableScaleDecimal", {"scale": 1, "value": units(128)}, "12.8"),
            (time + "Date", -1, '"1969-12-31"'),
            (time + "Timestamp", 86_400_001, '"1970-01-02T00:00:00.001Z"'),
            (time + "MicroTimestamp", 1, '"1970-01-01T00:00:00.000001Z"'),
            (time + "NanoTimestamp", -1, '"1969-12-31T23:59:59.999999Z"'),
            (time + "ZonedTimestamp", "2026-01-01T01:00:00+01:00", '"2026-01-01T00:00:00Z"'),
            (time + "MicroTime", 3_600_500_000, '"01:00:00.5"'),
            ("io.debezium.data.Json", '{"a":1}', '{"a":1}'),
        ]
        events = []
        for n, (name, value, _) in enumerate(cases):
            row = {
                "field": "after",
                "fields": [{"field": "x", "name": name, "parameters": {"scale": "2"}}],
            }
            events += [
                {"schema": {"fields": [row]}, "payload": event("c", after={"id": n, "x": value})}
            ] * 2
        self.assertEqual(
            self.final(*events), [f'{{"id":{n},"x":{case[2]}}}' for n, case in enumerate(cases)]
        )

    def test_with_no_schema_the_items_of_an_array_are_read_as_columns_are(self):
        self.write("t.sql", "CREATE TABLE t (n numeric(9,2)[], d date[], j jsonb[]);")
        doc = {"n": [units(1999), None], "d": [1], "j": ['{"a":1}']}
        self.write("in.jsonl", lines(event("c", after=doc), event("c", after={"n": ["1234"]})))
        result = self.freshet("query", "TABLE t", "in.jsonl", "--spec=t.sql", "--format=debezium")
        self.assertEqual(result.lines, [{"n": [19.99, None], "d": ["1970-01-02"], "j": [{"a": 1}]}])
        self.assertIn("may be digits or base64", result.err)

    def test_with_no_schema_a_type_is_asked_for_and_never_guessed(self):
        price = event("c", after={"id": 1, "x": units(1999)})
        self.assertEqual(self.final(price), ['{"id":1,"x":"B88="}'])
        self.assertIn("declare its type", self.result.err)
        self.assertEqual(self.final(price, spec=declared("{x: decimal}"), status=3), [])
        self.assertIn("no schema to give its scale", self.result.err)
        self.assertEqual(
            self.final(price, spec=declared("{x: 'decimal(9,2)'}")), ['{"id":1,"x":19.99}']
        )
        time, spec = event("c", after={"id": 1, "x": 1000}), declared("{x: timestamp}")
        self.assertEqual(self.final(time, spec=spec, status=3), [])
        self.assertIn("time-unit", self.result.err)
        self.assertEqual(
            self.final(time, spec=spec, flags=["--time-unit=ms"]),
            ['{"id":1,"x":"1970-01-01T00:00:01Z"}'],
        )

    def test_a_transaction_is_one_step(self):
        rows = [event("c", after={"id": n}) for n in (1, 2, 3)]
        begin, end = {"status": "BEGIN", "id": "7:10"}, {"status": "END", "id": "7:30"}
        result = self.run_on(
            lines(begin, rows[0], begin, rows[1], end, end, rows[2]),
            "--format=debezium",
            "--batch=1",
        )
        self.assertEqual((result.status, result.ids), (0, [(1, 1), (1, 2), (2, 3)]))

    def test_a_table_may_be_named_with_its_schema(self):
        spec = COPY.replace("{key: id}", "{key: id, from: public.x}")
        rows = [event("c", after={"id": 1}, table="x"), event("c", after={"id": 2}, table="y")]
        self.assertEqual(self.final(*rows, spec=spec), ['{"id":1}'])
        self.assertIn('skipping all changes for the unknown table "y"', self.result.err)

    def test_what_it_writes_it_reads(self):
        stream = upsert(id=1, n=1) + upsert(id=2) + upsert(id=1, n=2) + change("delete", id=2)
        written = self.run_on(stream, "--output=debezium", "--batch=1", "--marks")
        self.assertEqual([line["op"] for line in written.lines if "op" in line], list("ccud"))
        for table in ("{key: id, from: v}", "{from: v}"):
            self.assertEqual(
                self.final(*written.lines, spec=COPY.replace("{key: id}", table)),
                ['{"id":1,"n":2}'],
            )


class NotNullTest(ProgramTest):
    def test_only_a_placeholder_s_own_column_is_excused(self):
        spec = self.write(
            "spec.sql", "CREATE TABLE t (id int PRIMARY KEY, a text NOT NULL, b text)"
        )
        events = [
            event("c", after={"id": 1, "a": "x", "b": "y"}),
            event("u", after={"id": 1, "a": UNAVAILABLE, "b": "z"}),
            event("u", after={"id": 1, "b": UNAVAILABLE}),
        ]
        self.write("in", lines(*events))
        result = self.freshet(
            "shell", spec, "in", "--format=debezium", "--output=jsonl", stdin="TABLE t;"
        )
        self.assertEqual(result.lines, [{"id": 1, "a": "x", "b": "z"}])
        self.assertIn("in:3: invalid document", result.err)


class MaxwellTest(CdcTest):
    format = "maxwell"

    def test_rows_keys_and_transactions(self):
        head = {"database": "d", "table": "t"}
        events = [
            head | {"type": "bootstrap-start", "data": {}},
            head | {"type": "bootstrap-insert", "data": {"id": 1, "n": 1}},
            head | {"type": "insert", "xid": 5, "data": {"id": 2, "n": 1}},
            head
            | {
                "type": "update",
                "xid": 5,
                "commit": True,
                "data": {"id": 3, "n": 1},
                "old": {"id": 1},
            },
            head | {"type": "table-alter", "sql": "ALTER TABLE t ADD x int"},
            head | {"type": "delete", "xid": 6, "commit": True, "data": {"id": 2, "n": 1}},
        ]
        for spec in (COPY, BAG):
            self.assertEqual(self.final(*events, spec=spec), ['{"id":3,"n":1}'])
        steps = self.run_on(lines(*events), "--format=maxwell", "--batch=1").ids
        self.assertEqual(steps, [(1, 1), (2, 1), (2, 2), (2, 3), (3, 2)])


class CanalTest(CdcTest):
    format = "canal"

    def test_rows_get_their_types_and_the_table_its_key(self):
        head = {
            "table": "t",
            "isDdl": False,
            "pkNames": ["id"],
            "sqlType": {"id": 4, "p": 3, "zip": 12},
        }
        rows = [{"id": str(n), "p": "1.50", "zip": "012"} for n in range(4)]
        events = [
            head | {"type": "INSERT", "data": rows[:3]},
            head
            | {
                "type": "UPDATE",
                "data": [rows[3], rows[1] | {"p": None}],
                "old": [{"id": "0"}, {"p": "1.50"}],
            },
            head | {"type": "ALTER", "isDdl": True, "data": None},
            head | {"type": "DELETE", "data": [rows[2]]},
        ]
        for spec in (COPY, BAG):
            self.assertEqual(
                self.final(*events, spec=spec),
                ['{"id":1,"p":null,"zip":"012"}', '{"id":3,"p":1.50,"zip":"012"}'],
            )
        self.assertEqual(self.final(*events, head | {"type": "TRUNCATE", "isDdl": True}), [])


class Wal2JsonTest(CdcTest):
    format = "wal2json"
    TYPES = {"id": "integer", "big": "text", "p": "numeric(5,2)"}
    CHANGES = [
        ("insert", {"id": 1, "big": "kept", "p": 1.5}, None),
        ("insert", {"id": 2, "big": "gone", "p": 1.5}, None),
        ("update", {"id": 3, "p": 2.25}, {"id": 1}),
        ("delete", None, {"id": 2}),
    ]

    def test_version_1_warns_of_a_null_in_a_bag(self):
        row = {"kind": "insert", "table": "t", "columnnames": ["id", "a"]}
        second = BAG.replace("{t: }", "{first: {from: t, key: id}, t: }")
        for spec, value, warns in (
            (BAG, None, True),
            (second, None, True),
            (BAG, 1, False),
            (COPY, None, False),
        ):
            self.final({"change": [row | {"columnvalues": [1, value]}]}, spec=spec)
            self.assertEqual("leaves nulls out of an old row" in self.result.err, warns)

    def test_only_a_column_that_is_left_out_is_excused_from_not_null(self):
        def update(**row):
            columns = [{"name": name, "value": value} for name, value in row.items()]
            return {"action": "U", "table": "t", "columns": columns}

        spec = self.write("spec.sql", "CREATE TABLE t (id int PRIMARY KEY, a text NOT NULL)")
        self.write("in", lines(update(id=1, a="x"), update(id=1), update(id=1, a=None)))
        result = self.freshet("query", "--spec", spec, "TABLE t", "in", "--format=wal2json")
        self.assertEqual(result.lines, [{"id": 1, "a": "x"}])
        self.assertIn("in:3: invalid document", result.err)
        self.assertIn("1 record rejected", result.err)

    def test_version_1(self):
        def lists(prefix, row):
            return {
                f"{prefix}names": list(row),
                f"{prefix}types": [self.TYPES[name] for name in row],
                f"{prefix}values": list(row.values()),
            }

        changes = [
            {
                "kind": kind,
                "table": "t",
                **lists("column", new or {}),
                "oldkeys": lists("key", old or {}),
            }
            for kind, new, old in self.CHANGES
        ]
        self.assertEqual(
            self.final({"change": []}, {"change": changes}), ['{"id":3,"p":2.25,"big":"kept"}']
        )

    def test_version_2(self):
        def columns(row):
            return [
                {"name": name, "type": self.TYPES[name], "value": row[name]} for name in row or {}
            ]

        changes = [
            {
                "action": kind[0].upper(),
                "table": "t",
                "columns": columns(new),
                "identity": columns(old),
            }
            for kind, new, old in self.CHANGES
        ]
        self.assertEqual(
            self.final({"action": "B"}, *changes, {"action": "C"}),
            ['{"id":3,"p":2.25,"big":"kept"}'],
        )
        self.assertEqual(self.final(*changes, {"action": "T", "table": "t"}), [])


class KubernetesTest(CdcTest):
    format = "k8s"
    SPEC = (
        "tables: {pods: }\n"
        "views: {v: {sql: \"SELECT metadata->>'namespace' AS ns, phase FROM pods\"}}"
    )

    def test_lists_and_events_are_keyed_by_namespace_and_name(self):
        def pod(namespace, phase):
            return {"metadata": {"namespace": namespace, "name": "web"}, "phase": phase}

        kind = {"kind": "Pod"}
        events = [
            {"kind": "PodList", "items": [pod("a", "new"), pod("b", "new")]},
            {
                "kind": "List",
                "items": [kind | pod("c", "new"), {"kind": "Service"} | pod("d", "new")],
            },
            {"type": "MODIFIED", "object": kind | pod("a", "up")},
            {"type": "BOOKMARK", "object": kind | {"metadata": {"resourceVersion": "9"}}},
            {"type": "DELETED", "object": kind | pod("b", "down")},
            {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}},
        ]
        self.assertEqual(
            self.final(*events, spec=self.SPEC, status=3),
            ['{"ns":"a","phase":"up"}', '{"ns":"c","phase":"new"}'],
        )
        self.assertIn(
            "in.jsonl:6: invalid document: this is an error from the API server", self.result.err
        )
        printed = "".join(json.dumps(each, indent=4) + "\n" for each in events)
        self.assertEqual(
            self.run_on(printed, "--format=k8s", "--output=snapshot", spec=self.SPEC).out,
            self.result.out,
        )
