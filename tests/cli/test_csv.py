"""CSV as people save it, and as Freshet writes it."""

import json

from program import COPY, ProgramTest, change, upsert

CLEAN = (
    'id,zip,price,day,note\n1,01234,1200.5,2026-01-31,"a,\n""b"""\n2,99999,3,2026-02-01,\n3,,,,""\n'
)
ROWS = (
    '{"id":1,"zip":"01234","price":1200.5,"day":"2026-01-31","note":"a,\\n\\"b\\""}\n'
    '{"id":2,"zip":"99999","price":3.0,"day":"2026-02-01","note":null}\n'
    '{"id":3,"zip":null,"price":null,"day":null,"note":""}\n'
)


def parted(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"a{delimiter}", "a,")


class CsvTest(ProgramTest):
    def load(self, content, *flags, columns="{}"):
        spec = COPY.replace("{key: id}", f"{{key: id, columns: {columns}}}")
        return self.freshet(
            "run",
            self.write("spec.yaml", spec),
            "t=" + self.write("in.csv", content),
            "--output=snapshot",
            *flags,
        )

    def refusal(self, content, *flags, status=2):
        result = self.load(content, *flags)
        self.assertEqual(result.status, status)
        return result.err

    def test_each_way_to_save_it_gives_the_clean_result(self):
        for name, content, *flags in [
            ("clean", CLEAN),
            ("semicolons", parted(";")),
            ("tabs", parted("\t")),
            ("byte-order mark", "\ufeff" + CLEAN),
            ("CRLF", CLEAN.replace("\n", "\r\n").replace("a,\r", "a,")),
            ("blank rows", "\n" + CLEAN.replace("\n2", "\n\n,,,,\n2") + "\n"),
            ("title", "Prices, all shops\n,,,,\n" + CLEAN),
            ("spaces", CLEAN.replace("id,zip,", ' id , "zip " ,')),
            ("joined", CLEAN + CLEAN),
            ("decimal comma", parted(";").replace("1200.5", "1.200,5")),
            ("thousands", CLEAN.replace("1200.5", '"1,200.5"')),
            (
                "a day past 12",
                CLEAN.replace("2026-01-31", "31/01/2026").replace("2026-02-01", "01/02/2026"),
            ),
            ("null text", CLEAN.replace("3,,,", "3,,NA,"), "--null-text=NA"),
            ("UTF-16", CLEAN.encode("utf-16"), "--encoding=utf-16"),
        ]:
            with self.subTest(name):
                result = self.load(content, *flags)
                self.assertEqual((result.status, result.out), (0, ROWS), result.err)

    def test_what_is_ambiguous_names_the_cause_and_the_setting(self):
        for content, cause, flag, value in [
            (
                "id,x\n1,01/02/2026\n",
                "its day or its month first",
                "date-format=%m/%d/%Y",
                "2026-01-02",
            ),
            ("id;x\n1;1,200\n", "a decimal point or a decimal comma", "decimal-mark=,", 1.2),
        ]:
            self.assertRegex(
                self.refusal(content), f'in.csv:2: column "x" .*{cause}.*{flag.split("=")[0]}'
            )
            self.assertEqual(self.load(content, "--" + flag).lines[0]["x"], value)
            self.assertEqual(self.load(content, columns="{x: text}").lines[0]["x"], content[7:-1])

    def test_a_file_with_no_header_is_told_from_json(self):
        self.assertIn("in.csv: there is no header; a quote", self.refusal('"id,x\n1,2\n'))
        self.assertIn("in.csv: this looks like JSON", self.refusal('{"id":1,"x":2}\n'))

    def test_bytes_that_are_not_utf_8_are_named_as_that(self):
        content = "id,x\n1,é\n2,e\n".encode("latin-1")
        self.assertRegex(
            self.refusal(content, status=3),
            "in.csv:2: invalid document: the bytes are not UTF-8.* encoding",
        )
        self.assertEqual(self.load(content, "--encoding=latin1").lines[0]["x"], "é")
        self.assertIn("in.csv:1: the bytes are not UTF-8", self.refusal(CLEAN.encode("utf-16")))
        self.assertIn(
            '--encoding: unknown encoding "latin"', self.refusal(CLEAN, "--encoding=latin")
        )

    def test_a_column_has_one_type(self):
        result = self.load("id,x\n1,5\n2,n/a\n3,6\n")
        self.assertEqual([row["x"] for row in result.lines], ["5", "n/a", "6"])
        self.assertIn('column "x" is read as text, since line 3 has "n/a"', result.err)
        self.assertIn('have a unit, as "$5.10" on line 2', self.load("id,x\n1,$5.10\n2,7 €\n").err)
        self.assertEqual(
            self.load("id,x\n1,5.1\n", columns="{x: 'decimal(5,2)'}").out, '{"id":1,"x":5.10}\n'
        )
        late = "id,x,pad\n" + "".join(f"{n},5,{'p' * 200}\n" for n in range(6000)) + "6000,five,\n"
        spec = "tables: {t: }\nviews: {v: {sql: SELECT count(*) AS n FROM t}}"
        result = self.freshet(
            "run", self.write("spec.yaml", spec), self.write("in.csv", late), "--output=snapshot"
        )
        self.assertEqual((result.status, result.lines), (3, [{"n": 6000}]))
        self.assertIn(
            'in.csv:6002: invalid document: column "x": "five" is not an integer', result.err
        )

    def test_a_column_keeps_its_type_from_file_to_file_and_its_digits_past_the_sample(self):
        self.write("a.csv", "id,x\n01,31/01/2026\n2,\n")
        self.write("b.csv", "id,x\n2,01/02/2026\n")
        for inputs in (["t=?.csv"], ["t=a.csv", "t=b.csv"]):
            rows = self.freshet("query", "SELECT * FROM t", *inputs, "--key=t=id").lines
            self.assertEqual(
                rows, [{"id": "01", "x": "2026-01-31"}, {"id": "2", "x": "2026-02-01"}]
            )
        result = self.load(
            "id,x,y,pad\n" + f"1,0.5,,{'p' * 200}\n" * 6000 + "1,12345678901234567891,9,\n"
        )
        self.assertEqual((result.lines[0]["x"], result.lines[0]["y"]), (12345678901234567891, "9"))
        self.assertIn('column "y" is read as text, since it is empty in the first rows', result.err)

    def test_a_key_takes_the_type_that_an_earlier_input_gave_it(self):
        self.write("a.jsonl", '{"id":"7","n":1}')
        self.write("b.csv", "id,n\n7,2\n")
        for query in ("SELECT id, n FROM t", "SELECT id, n FROM t WHERE n = 2"):
            for workers in ("--workers=1", "--workers=2"):
                result = self.freshet("query", query, "t=a.jsonl", "t=b.csv", "--key=t=id", workers)
                self.assertEqual(result.lines, [{"id": "7", "n": 2}])

    def test_a_file_that_feeds_several_tables_keeps_to_the_types_of_each(self):
        def run(z, **t):
            stages = {name: {"module": "file", "config": {"path": f"{name}.csv"}} for name in "abc"}
            tables = {"z": z, "t": {"key": "id", "inputs": ["a", "c"]} | t}
            spec = {"pipeline": stages, "tables": tables, "views": {"v": {"inputs": "t"}}}
            return self.freshet("run", self.write("s.json", json.dumps(spec)), "--output=snapshot")

        for name, rows in (("a", "1,1\n"), ("b", "B2,1\n"), ("c", "1,5\nA3,2\n")):
            self.write(f"{name}.csv", "id,n\n" + rows)
        self.assertEqual(run({"inputs": ["c"]}).lines, [{"id": 1, "n": 5}])
        self.assertIn('one type in table "z" and another in "t"', run({"inputs": ["b", "c"]}).err)
        for inputs in (["c"], ["b", "c"]):
            self.assertEqual(run({"inputs": inputs}, columns={"id": "text"}).status, 0)

    def test_the_header_is_told_from_titles_and_from_rows(self):
        for content, ids in [
            ("Sales\n\nid,2024,2025\n1,1,2\n2,3,4\n", [1, 2]),
            ("Exported:,2026-01-31\n\nid,n\n1,a\n2,b\n", [1, 2]),
            ("id,n\n\n1,a\n2,b\n", [1, 2]),
            ("id,n\n\na,x\n\nb,1\n", ["a", "b"]),
            ("id,city\na,Rome\nb,Oslo\nc,Oslo, Norway\nd,Bern, CH\n", ["a", "b"]),
        ]:
            self.assertEqual([row["id"] for row in self.load(content).lines], ids, content)

    def test_a_bad_row_costs_only_itself(self):
        result = self.load('id,x\n1,"a\nb"\n2\n3,c,d\n4,e\n5,"open\n')
        self.assertEqual((result.status, [row["id"] for row in result.lines]), (3, [1, 4]))
        self.assertRegex(
            result.err,
            (
                "in.csv:4: invalid document: the row has 1 cell.*\n"
                ".*in.csv:5: invalid document: the row has 3 cells.*\n"
                ".*in.csv:7: invalid document: a quote"
            ),
        )

    def test_deltas_as_csv(self):
        stream = upsert(id=1, x="=1+1") + upsert(id=2, x="") + change("delete", id=1)
        result = self.run_on(stream, "--output=csv", "--batch=2")
        self.assertEqual(
            result.out, "_step,_op,id,x\n1,upsert,1,'=1+1\n1,upsert,2,\"\"\n2,delete,1,'=1+1\n"
        )
        self.assertIn(",=1+1\n", self.run_on(stream, "--output=csv", "--batch=2", "--raw-csv").out)
        wider = self.run_on(upsert(id=1) + upsert(id=2, x=1), "--output=csv", "--batch=1")
        self.assertEqual(wider.status, 1)
        self.assertIn('no column for the field "x"', wider.err)
