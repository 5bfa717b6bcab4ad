"""Stages, from the sources to the sinks."""

import gzip
import json
import os
import select
import subprocess
from subprocess import PIPE
from unittest import mock

from program import COPY, PATIENCE, PROGRAM, ROOT, ProgramTest, change, upsert

ECHO = str(ROOT / "examples/pipeline/echo.yaml")

FORKED = """
templates: {local: templates.yaml}
pipeline:
  first: {module: file, config: {path: "in/*.log"}}
  second: {module: file, config: {path: "${SECOND}"}}
  parse: {template: local.parse, inputs: [first, second], config: {lines: {max-size: 40}}}
  copies: {module: file, inputs: [parse], config: {path: copies.jsonl}}
  deltas: {module: file, inputs: [total, t], config: {path: deltas.jsonl}}
  errors: {module: file, inputs: [_errors], config: {path: errors.jsonl}}
  stats: {module: file, inputs: [_stats], config: {path: stats.jsonl}}
tables: {t: {key: id, inputs: [parse]}, bag: {inputs: [parse]}}
views: {total: {sql: SELECT sum(n) AS n FROM bag}}
"""
PARSE = """
parse:
  stages:
    lines: {module: parse-lines, inputs: [$inputs]}
    json: {module: parse-json, inputs: [lines]}
  output: json
"""


class PipelineTest(ProgramTest):
    def read(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]

    def test_the_example_prints_each_line_however_the_chunks_fall(self):
        text = '{"a":"é"}\r\n\n[1, 2]\n{"b":\n7\n{"last":true}'.encode()
        for size in (1, 3, len(text)):
            process = self.enterContext(
                subprocess.Popen(
                    [PROGRAM, "run", ECHO], bufsize=0, stdin=PIPE, stdout=PIPE, stderr=PIPE
                )
            )
            for at in range(0, len(text), size):
                process.stdin.write(text[at : at + size])
                select.select([], [], [], 0.005)
            out, err = process.communicate(timeout=PATIENCE)
            self.assertEqual(out.decode(), '{"a":"é"}\n[1, 2]\n7\n{"last":true}\n')
            self.assertEqual(process.returncode, 3)
            self.assertIn(b"stdin:4: ", err)

    def test_the_stock_example(self):
        result = self.freshet("run", str(ROOT / "examples/pipeline/stock.yaml"))
        self.assertEqual(
            (result.status, result.err, result.out),
            (
                0,
                "",
                (
                    "_step,_op,sku,name,missing\n"
                    '1,upsert,"00417",Paddle,3\n'
                    '1,upsert,"00982","Dry bag; 20 l",2\n'
                ),
            ),
        )

    def test_check_and_explain_show_the_inner_stages(self):
        self.assertIn(
            (
                "  ingest::lines:\n"
                "    module: parse-lines\n"
                "    config:\n"
                "      max-size: 131072\n"
                "    inputs: [ingest::read]\n"
            ),
            self.freshet("check", ECHO, "--expand").out,
        )
        self.assertIn("fused with ingest::lines", self.freshet("explain", ECHO).out)
        self.assertNotIn("fused", self.freshet("explain", ECHO, "--no-fuse").out)
        analyzed = self.freshet("explain", ECHO, "--analyze", "--output=json", stdin="1\n{\n2\n")
        stages = {stage["name"]: stage for stage in analyzed.lines[0]["stages"]}
        self.assertRegex(stages["ingest::json"]["details"][-1], "^3 in, 2 out, 1 error")

    def test_streams_join_and_fork_and_each_stage_answers_for_itself(self):
        (self.folder / "in").mkdir()
        self.write("templates.yaml", PARSE)
        self.write("in/b.log", '{"id":2,"n":2}\n{broken\n{"n":8}')
        self.write("in/a.log", '{"id":1,"n":1}')
        self.write("other.gz", gzip.compress(b'"' + b"x" * 50 + b'"\n{"id":1,"n":4}\n'))
        self.enterContext(mock.patch.dict(os.environ, SECOND="other.gz"))
        for flags in (["--workers=1"], ["--workers=3"], ["--workers=3", "--no-fuse"]):
            result = self.freshet("run", self.write("spec.yaml", FORKED), *flags)
            self.assertEqual((result.status, result.out), (3, ""), result.err)
            self.assertEqual([doc["n"] for doc in self.read("copies.jsonl")], [1, 2, 8, 4])
            deltas = [(line["view"], line["doc"]["n"]) for line in self.read("deltas.jsonl")]
            self.assertEqual(deltas, [("total", 15), ("t", 4), ("t", 2)])
            errors = [
                (each["stage"], each["file"], each["line"]) for each in self.read("errors.jsonl")
            ]
            self.assertEqual(
                errors,
                [
                    ("parse::json", "in/b.log", 2),
                    ("t", "in/b.log", 3),
                    ("parse::lines", "other.gz", 1),
                ],
            )
            stats = {
                each["stage"]: (each["in"], each["out"], each["errors"])
                for each in self.read("stats.jsonl")
            }
            self.assertEqual(stats["parse::lines"][1:], (5, 1))
            self.assertEqual(stats["parse::json"], (5, 4 * 2, 1))
            self.assertEqual((stats["copies"], stats["t"][2]), ((4, 4, 0), 1))

    def test_fusion_changes_no_output(self):
        text = "".join(f'{{"n":{n}}}\n' if n % 997 else "{\n" for n in range(30_000))
        fused, apart = (
            self.freshet("run", ECHO, "--workers=3", *flags, stdin=text)
            for flags in ([], ["--no-fuse"])
        )
        self.assertEqual(len(fused.lines), 30_000 - 31)
        self.assertTrue((fused.out, fused.err) == (apart.out, apart.err))

    def test_a_stalled_sink_stalls_the_source(self):
        process = self.enterContext(
            subprocess.Popen(
                [PROGRAM, "run", ECHO, "--workers=3"], bufsize=0, stdin=PIPE, stdout=PIPE
            )
        )
        self.addCleanup(process.kill)
        self.assert_input_waits_for_the_reader(process)

    def test_a_table_takes_the_changes_under_its_from(self):
        self.write("in.jsonl", change("insert", "old", id=1) + change("insert", "t", id=2))
        spec = """
pipeline: {feed: {module: file, config: {path: in.jsonl}}, out: {module: stdout, inputs: [t, all]}}
tables: {t: {from: old, inputs: feed}, all: {from: "*", inputs: feed}}
"""
        result = self.freshet("run", self.write("spec.yaml", spec))
        self.assertEqual(
            [(line["view"], line["doc"]["id"]) for line in result.lines],
            [("t", 1), ("all", 1), ("all", 2)],
        )

    def test_only_run_writes_to_the_sinks_and_not_if_it_is_asked_for_a_view(self):
        self.write("in.jsonl", upsert(id=1))
        self.write(
            "spec.yaml",
            """
pipeline:
  feed: {module: file, config: {path: in.jsonl}}
  out: {module: file, inputs: [v], config: {path: out.jsonl}}
tables: {t: {key: id, inputs: feed}}
views: {v: {inputs: t, key: id}}
""",
        )
        for command, said in [
            (["run", "spec.yaml", "--view=v"], '"doc":{"id":1}'),
            (["run", "spec.yaml", "--output=snapshot"], '{"id":1}'),
            (["query", "SELECT id FROM v", "--spec=spec.yaml"], '{"id":1}'),
            (["verify", "spec.yaml"], "verified 1 step of 1 change"),
            (["shell", "spec.yaml"], "LOAD 1"),
            (["check", "spec.yaml"], "1 table, 1 view, 2 stages"),
        ]:
            result = self.freshet(*command)
            self.assertIn(said, result.out + result.err)
            self.assertFalse((self.folder / "out.jsonl").exists())
        self.assertEqual(self.freshet("run", "spec.yaml", "-", stdin=upsert(id=2)).out, "")
        self.assertEqual([line["key"] for line in self.read("out.jsonl")], [[1], [2]])

    def test_a_missing_input_leaves_the_output_as_it_was(self):
        self.write("out.jsonl", "kept")
        spec = COPY + "pipeline: {out: {module: file, inputs: v, config: {path: out.jsonl}}}"
        result = self.freshet("run", self.write("spec.yaml", spec), "*.log")
        self.assertEqual((result.status, result.err), (1, "freshet: *.log: no file matches\n"))
        self.assertEqual((self.folder / "out.jsonl").read_text(), "kept")

    def test_a_sink_overwrites_neither_standard_input_nor_the_spec(self):
        for path in (self.write("in.jsonl", upsert(id=1)), "spec.yaml"):
            self.write(
                "spec.yaml",
                COPY + f"pipeline: {{o: {{module: file, inputs: v, config: {{path: {path}}}}}}}",
            )
            with open(self.folder / "in.jsonl") as source:
                done = subprocess.run(
                    [PROGRAM, "run", self.folder / "spec.yaml"], stdin=source, capture_output=True
                )
            self.assertIn(b"would overwrite", done.stderr)
            self.assertGreater((self.folder / path).stat().st_size, 0)

    def test_errors_of_each_kind_fit_one_csv_header(self):
        spec = "tables: {t: }\nviews: {v: {sql: SELECT 1 / n FROM t}}"
        result = self.run_on("x\n" + upsert(n=0), "--view=_errors", "--output=csv", spec=spec)
        self.assertEqual((result.status, result.out.count("\n")), (3, 3))

    def test_a_composite_goes_by_its_name_in_changes_and_in_queries(self):
        self.write(
            "t.yaml",
            """
rows: {stages: {t: {module: table}}, output: t}
total: {stages: {v: {module: view, sql: 'SELECT sum(n) AS n FROM "$inputs"'}}, output: v}
""",
        )
        spec = (
            "templates: {t: t.yaml}\n"
            "pipeline: {a: {template: t.rows}, b: {template: t.total, inputs: a}}"
        )
        self.assertEqual(
            self.run_on(change("insert", "a", n=2), "--view=b", spec=spec).lines[0]["doc"], {"n": 2}
        )
        self.assertEqual(
            self.freshet("query", "SELECT n FROM b", "in.jsonl", "--spec=spec.yaml").lines,
            [{"n": 2}],
        )

    def test_what_would_do_nothing_is_named(self):
        self.assertIn("--null-text applies to no INPUT", self.run_on("", "--null-text=NA").err)
        self.write("spec.yaml", COPY + "pipeline: {in: {module: stdin}}")
        self.assertRegex(
            self.freshet("check", "spec.yaml").err,
            r'spec.yaml:\d+: table "t" has no inputs.*\n.*nothing reads stage "in".* or a stage\n',
        )

    def test_a_sink_with_no_inputs_or_a_wrong_one(self):
        def check(**more):
            sink = {"module": "kafka", "config": {"brokers": "127.0.0.1:1", "topic": "a"}} | more
            spec = COPY + f"pipeline: {{write: {json.dumps(sink)}}}"
            return self.freshet("check", self.write("spec.yaml", spec)).err

        self.assertRegex(check(), 'nothing reads stage "write".*give it `inputs`')
        self.assertRegex(err := check(inputs=["other"]), 'unknown input "other"; the known .*"t"')
        self.assertNotIn('"write"', err)

    def test_a_snapshot_needs_a_view(self):
        result = self.run_on("", "--output=snapshot", spec="tables: {t: {}}")
        self.assertEqual(result.status, 2)
        self.assertIn("the spec has none", result.err)

    def test_packed_files_are_unpacked_and_a_cut_one_gives_what_it_has(self):
        text = "".join(upsert(id=n, pad=str(n**9)) for n in range(5000)).encode()
        zstd = subprocess.run(["zstd"], input=text, capture_output=True, check=True).stdout
        for name, packed in [("in.gz", gzip.compress(text)), ("in.zst", zstd)]:
            self.write("spec.yaml", COPY)
            twice = self.freshet(
                "run", "spec.yaml", self.write(name, packed * 2), "--batch=5000", "--marks"
            )
            self.assertEqual((twice.status, len(twice.lines)), (0, 5004))
            cut = self.freshet("run", "spec.yaml", self.write(name, packed[:-20]))
            self.assertEqual(
                (cut.status, cut.err), (1, f"freshet: {name}: the file is cut short\n")
            )
            self.assertGreater(len(cut.lines), 2500)
            plain = self.freshet("run", "spec.yaml", self.write(name, text))
            self.assertRegex(plain.err, f"{name}: not valid (gzip|zstd)")
