"""freshet describe."""

import json
import subprocess
from subprocess import PIPE

from program import PATIENCE, PROGRAM, ROOT, ProgramTest, change, upsert

ORDERS = str(ROOT / "examples/pipeline/orders.jsonl")


class DescribeTest(ProgramTest):
    def describe(self, name, content, *flags):
        return self.freshet("describe", self.write(name, content), "--output=json", *flags).lines

    def test_fields_types_and_nulls(self):
        docs = [{"n": 1, "a": {"b": "x"}}, {"n": 2, "a": None}, {"n": "3"}, {"n": 4}]
        (table,) = self.describe("things.json", json.dumps(docs))
        self.assertEqual(
            (table["table"], table["format"], table["rows"], table["complete"]),
            ("things", "json", 4, True),
        )
        self.assertEqual(
            [tuple(field.values()) for field in table["fields"]],
            [("n", "integer, text", 0), ("a", "object", 0.75), ("$.a.b", "text", 0.75)],
        )
        self.assertRegex(
            self.freshet("describe", "things.json").out, r'\$\.a\.b +\| text +\| 75% +\| "x"'
        )

    def test_the_likely_key(self):
        for name, content, key in [
            ("a.csv", "name,sku_id\na,1\nb,2\n", ["sku_id"]),
            ("a.csv", "shop,item,n\n1,a,1.5\n1,b,2.5\n2,a,3.5\n", ["shop", "item"]),
            ("a.csv", "id,n\n1,1\n1,1\n", []),
            ("a", upsert(n=1, id=1) + upsert(n=2, id=1), ["id"]),
            ("a", upsert(n=1, k=1) + upsert(n=2, k=1) + change("delete", k=1), ["k"]),
            ("a", '{"op":"upsert","view":"v","key":[2],"doc":{"id":1,"k":2}}', ["k"]),
        ]:
            self.assertEqual(self.describe(name, content)[0]["key"], key, content)

    def test_the_first_record_gives_the_format(self):
        row = {"id": 1}
        for name, record in {
            "debezium": {"op": "c", "after": row, "source": {"table": "t"}},
            "maxwell": {"database": "d", "table": "t", "type": "insert", "data": row},
            "canal": {
                "database": "d",
                "table": "t",
                "type": "INSERT",
                "isDdl": False,
                "data": [row],
            },
            "wal2json": {
                "action": "I",
                "schema": "s",
                "table": "t",
                "columns": [{"name": "id", "value": 1}],
            },
            "k8s": {"type": "ADDED", "object": {"kind": "t", "metadata": {"name": "x"}}},
        }.items():
            (table,) = self.describe("in", json.dumps(record))
            self.assertEqual((table["format"], table["table"], table["rows"]), (name, "t", 1))

    def test_rows_and_time_are_bounded(self):
        (table,) = self.describe("a", upsert(id=1) * 9, "--rows=5")
        self.assertEqual((table["rows"], table["complete"]), (5, False))
        command = [PROGRAM, "describe", "-", "--seconds=1"]
        with subprocess.Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE) as process:
            process.stdin.write(upsert(id=1).encode())
            self.assertEqual(process.wait(PATIENCE), 0)
            self.assertIn(
                b"sampled from its start\n\nt: 1 row, likely key id", process.stdout.read()
            )

    def test_the_starter_spec_runs(self):
        self.write("no ${x}.csv", "Unit price;no\n1,5;01\n2,5;02\n")
        spec = self.freshet(
            "describe", ORDERS, "no ${x}.csv", f"again={ORDERS}", "--output=spec"
        ).out
        result = self.freshet("run", self.write("spec.yaml", spec))
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual([line["doc"]["n"] for line in result.lines], [3, 2, 3])
