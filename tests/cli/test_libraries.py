"""Plugins in shared libraries: the examples, and c_plugins.c."""

import gzip
import http.client
import json
import os
import random
import subprocess
import time
from pathlib import Path
from unittest import mock

from program import BUILD, PATIENCE, ROOT, ProgramTest, change, free_port, upsert

EXAMPLES = f"plugin_dir: {BUILD}/plugin-dir\n"
CALLS_P = 'tables: {t: {key: id}}\nviews: {v: {inputs: t, ops: [{"@transform": p}]}}\n'


class LoadingTest(ProgramTest):
    def compile(self, name, *flags, source=None):
        (self.folder / name).parent.mkdir(exist_ok=True)
        source = (
            self.write("source.c", source) if source else Path(__file__).with_name("c_plugins.c")
        )
        subprocess.run(
            [
                "cc",
                "-shared",
                "-fPIC",
                "-std=c99",
                "-pedantic-errors",
                "-I",
                ROOT / "plugins/sdk/cpp",
                source,
                "-o",
                name,
                *flags,
            ],
            cwd=self.folder,
            check=True,
        )
        return name

    def test_two_libraries_each_get_their_own_version_of_a_dependency(self):
        for n in (1, 2):
            self.compile(
                f"{n}/libdep.so",
                "-Wl,-soname,libdep.so",
                source=f"int dependency_version(void) {{ return {n}; }}",
            )
            self.compile(f"{n}/libp.so", "-DNEEDS_DEPENDENCY", f"-L{n}", "-ldep")
            self.write(f"{n}/p.plugin", '{"main": "libp.so", "dependencies": ["libdep.so"]}')
        spec = """
plugins:
  one: {type: library, path: 1/p.plugin, name: version}
  two: {type: library, path: 2/p.plugin, name: version}
tables: {t: {key: id}}
views: {A: {inputs: t, ops: [{"@transform": one}]}, B: {inputs: t, ops: [{"@transform": two}]}}
"""
        result = self.run_on("".join(upsert(id=n) for n in range(5000)), "--workers=4", spec=spec)
        self.assertEqual(
            [line["doc"] for line in result.lines], [{"a": 1}] * 5000 + [{"b": 2}] * 5000
        )
        self.assertEqual(result.err, "[open][open][close][close]")

    def test_what_cannot_be_loaded_is_named_and_skipped_unless_it_is_used(self):
        self.compile("d/old.so", "-DABI=7")
        self.compile("d/bare.so", source="int other;")
        self.compile("d/needy.so", "-DNEEDS_DEPENDENCY")
        faults = {
            '{"main": "old.so"}': "d/old.so: it was built for version 7 of the plugin ABI",
            '{"main": "bare.so"}': "d/bare.so: it does not export the symbol freshet_plugins",
            '{"main": "needy.so"}': "d/needy.so: undefined symbol: dependency_version",
            '{"main": "old.so", "dependencies": ["gone.so"]}': "d/gone.so: cannot open",
            '{"main": ': "not valid",
            '{"mian": "old.so"}': 'did you mean "main"?',
            "{}": 'a manifest needs "main"',
        }
        for manifest, cause in faults.items():
            self.write("d/p.plugin", manifest)
            listed = self.freshet("plugins", "--plugin-dir=d")
            self.assertEqual(listed.status, 0)
            self.assertRegex(listed.err, r"^freshet: warning: skipping d/p.plugin:\d")
            self.assertIn(cause, listed.err)
            for where in (
                "plugin_dir: d\nplugins: {p: {type: library}}\n",
                "plugins: {p: {type: library, path: d/p.plugin}}\n",
            ):
                used = self.run_on("", spec=where + CALLS_P)
                self.assertEqual(used.status, 2)
                self.assertIn(cause, used.err.partition("spec error")[2])

    def test_kind_name_and_version_choose_a_plugin(self):
        self.compile("libp.so")
        entry = "plugins: {p: {type: library, path: libp.so, name: leaky%s}}\n" + CALLS_P
        self.assertIn('more than one plugin "leaky"', self.run_on("", spec=entry % "").err)
        self.assertEqual(self.run_on("", spec=entry % ", kind: transformer").status, 0)
        self.assertIn(
            "is a destination, and a view calls only transformers",
            self.run_on("", spec=entry % ", version: 2").err,
        )

    def test_no_secret_appears_in_any_output(self):
        self.compile("libp.so")
        self.write("in.jsonl", upsert(id=1))
        entry = "plugins: {p: {type: library, path: libp.so, name: leaky, version: 1, %s}}\n"
        self.write("p.toml", 'url = "db://me:hunter2@host"')
        self.write("bad.toml", "url = hunter2")
        self.enterContext(mock.patch.dict(os.environ, url="db://me:hunter2@host"))
        for settings, shown in [
            ("settings: {url: 'db://me:hunter2@host'}", '"url":"db://me:***@host"'),
            ("settings: {url: '${url}'}", "*** is the wrong password"),
            ("settings: {url: x}, inherit_settings_from_env: true", '"url":"db://me:***@host"'),
            ("settings_file: p.toml", '"url":"db://me:***@host"'),
            (
                "settings: {url: hunter2/closed, more: {deep: [hunter2]}}",
                '{"url":"***","more":"***"}',
            ),
            ("settings_file: bad.toml", "bad.toml:1: not valid TOML"),
        ]:
            self.write("spec.yaml", entry % settings + CALLS_P)
            said = ""
            for command in (
                "plugins",
                "plugins --output=json",
                "check --expand",
                "explain in.jsonl --analyze",
                "run in.jsonl --view=_errors --view=_stats",
            ):
                name, *flags = command.split()
                result = self.freshet(name, "spec.yaml", *flags)
                said += result.out + result.err
            self.assertNotIn("hunter2", said)
            self.assertIn(shown, said)

    def stage_of(self, name, config="", rest="out: {module: stdout, inputs: in}}"):
        spec = (
            f"plugins: {{{name}: {{type: library, path: libp.so}}}}\n"
            f"pipeline: {{in: {{module: plugin, config: {{plugin: {name}{config}}}}}, {rest}"
        )
        return self.freshet("run", self.write("spec.yaml", spec))

    def test_a_worker_that_fails_is_started_again(self):
        self.compile("libp.so")
        result = self.stage_of("clumsy")
        self.assertEqual((result.status, result.lines), (0, [{}] * 3))
        self.assertRegex(
            result.err, 'plugin "clumsy": oops; starting it again in 100 ms\n.*in 200 ms\n'
        )

    def test_each_page_leads_to_the_next_and_all_is_closed_even_on_failure(self):
        self.compile("libp.so")
        whole, torn = self.stage_of("pages"), self.stage_of("pages", ", path: torn")
        self.assertEqual(
            ([doc["id"] for doc in whole.lines], whole.err), ([1, 2, 3], "[open][end][end][close]")
        )
        self.assertEqual((torn.status, len(torn.lines)), (1, 2))
        self.assertEqual(
            torn.err, '[open][end][end][close]freshet: plugin "pages": torn: no such page\n'
        )
        ring = self.stage_of("pages", ", path: ring")
        self.assertEqual((ring.status, len(ring.lines)), (1, 2))
        self.assertIn("a page leads to one that has been read", ring.err)

    def test_a_data_source_is_offered_only_what_is_safe_and_all_readers_share(self):
        self.compile("libp.so")
        both = [
            "SELECT a FROM t WHERE id > 1 AND 'x' = s AND n < 2",
            "SELECT b FROM t WHERE s = 'x' AND id > 1",
        ]
        for table, queries, offer in [
            ("", both, '[id>1][s="x"]'),
            (", key: id", both, "[id>1]<"),
            (", columns: {id: int}", both, '[s="x"]<'),
            ("", [both[1], "SELECT count(*) FROM t"], "<b><s><id>["),
            ("", ["SELECT * FROM t WHERE id <> 1"], "[id!=1][end]"),
        ]:
            views = json.dumps({f"v{n}": {"sql": sql} for n, sql in enumerate(queries)})
            said = self.stage_of(
                "pages", rest=f"}}\ntables: {{t: {{inputs: in{table}}}}}\nviews: {views}"
            ).err
            self.assertEqual(said[: len(offer) + 6], "[open]" + offer)

    def test_a_destination_that_fails_ends_the_run(self):
        self.compile("libp.so")
        spec = (
            "plugins: {p: {type: library, path: libp.so, name: leaky, version: 2}}\n"
            "tables: {t: }\n"
            "pipeline: {out: {module: plugin, inputs: t, config: {plugin: p}}}"
        )
        result = self.run_on(upsert(id=1), spec=spec)
        self.assertEqual(
            (result.status, result.err),
            (1, '[open][close]freshet: plugin "p": hunter2 is the wrong password\n'),
        )


class ExamplesTest(ProgramTest):
    def post(self, port, doc):
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                connection = http.client.HTTPConnection("127.0.0.1", port)
                connection.request("POST", "/", json.dumps(doc))
                status = connection.getresponse().status
                connection.close()
                return status
            except ConnectionRefusedError:
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.02)

    def edit(self, process, spec, notice):
        self.write("spec.yaml", spec)
        self.assertIn(notice, self.next_text(process.stderr))

    def test_the_inbox_keeps_all_that_it_took_before_it_was_stopped(self):
        port = free_port()
        self.enterContext(mock.patch.dict(os.environ, port=str(port)))
        process = self.start(spec=EXAMPLES + (ROOT / "examples/plugins/inbox.yaml").read_text())
        self.assertEqual(
            {self.post(port, {"id": n, "text": "hi", "phone": "1"}) for n in range(50)}, {202}
        )
        process.terminate()
        self.assertEqual(process.communicate(timeout=PATIENCE), (b"", b""))
        docs = [
            json.loads(line)["doc"]
            for line in (self.folder / "deltas.jsonl").read_text().splitlines()
        ]
        self.assertEqual(
            [(doc["id"], doc["text"], doc["phone"]) for doc in docs],
            [(n, "HI", "***") for n in range(50)],
        )
        self.assertAlmostEqual(docs[0]["received_ms"] / 1000, time.time(), delta=PATIENCE)

    def test_an_inactive_worker_stops(self):
        port = free_port()
        spec = EXAMPLES + (
            "plugins: {http_inbox: {type: library, active: true, "
            f"settings: {{port: {port}}}}}}}\n"
        )
        spec += (
            "pipeline: {in: {module: plugin, config: {plugin: http_inbox}}, "
            "out: {module: stdout, inputs: in}}"
        )
        process = self.start(spec=spec)
        self.assertEqual((self.post(port, 1), self.next_line(process)), (202, 1))
        self.edit(process, spec.replace("true", "false"), "deactivated")
        self.edit(process, spec.replace("true", "tru"), "the run goes on as it was")
        self.assertRaises(
            ConnectionRefusedError, http.client.HTTPConnection("127.0.0.1", port).connect
        )
        self.edit(process, spec, 'plugin "http_inbox": activated')
        self.assertEqual((self.post(port, 2), self.next_line(process)), (202, 2))

    def test_handlers_run_by_priority_as_they_are_added_and_deactivated(self):
        def spec(**priorities):
            entries = {
                name: {
                    "type": "library",
                    "name": "receipt",
                    "settings": {"field": name},
                    "priority": abs(n),
                    "active": n > 0,
                }
                for name, n in priorities.items()
            }
            return (
                EXAMPLES
                + f"""plugins: {json.dumps(entries)}
pipeline:
  in: {{module: stdin, config: {{format: json}}}}
  x: {{module: transform, inputs: in, config: {{plugin: {list(entries)}}}}}
  out: {{module: stdout, inputs: x}}"""
            )

        def stamps():
            process.stdin.write(b"{}\n")
            return "".join(self.next_line(process))

        process = self.start(spec=spec(c=30, b=10, a=10))
        self.assertEqual(stamps(), "bac")
        self.edit(process, spec(c=30, b=10, a=10, d=20), 'plugin "d": added')
        self.assertEqual(stamps(), "badc")
        self.edit(process, spec(c=30, b=10, a=-10, d=20), 'plugin "a": deactivated')
        self.assertEqual(stamps(), "bdc")
        self.edit(process, spec(c=30, b=10, a=10, d=20).replace("json}", "csv}"), "only plugins")
        self.assertEqual(stamps(), "bdc")

    def test_a_view_s_rows_stay_on_deactivation_and_those_that_bypassed_it_catch_up(self):
        spec = EXAMPLES + "plugins: {p: {type: library, name: uppercase, active: true}}\n" + CALLS_P
        process = self.start(spec=spec)

        def deltas(count, stream=""):
            process.stdin.write(stream.encode())
            return [
                (line["op"], line["doc"]["s"])
                for line in (self.next_line(process) for _ in range(count))
            ]

        self.assertEqual(
            deltas(2, upsert(id=1, s="a") + upsert(id=2, s="b")), [("insert", "A"), ("insert", "B")]
        )
        self.edit(process, spec.replace("true", "false"), "deactivated")
        self.assertEqual(
            deltas(2, change("delete", id=1) + upsert(id=3, s="c")),
            [("delete", "A"), ("insert", "c")],
        )
        self.edit(process, spec, "activated")
        self.assertEqual(deltas(2), [("delete", "c"), ("insert", "C")])
        self.assertEqual(process.communicate(timeout=PATIENCE)[0], b"")

    def test_a_chain_may_end_in_a_destination(self):
        spec = (
            EXAMPLES
            + """
plugins: {journal: {type: library, priority: -1, settings: {path: kept}}}
pipeline:
  in: {module: stdin, config: {format: json}}
  x: {module: transform, inputs: in, config: {plugin: [journal, uppercase]}}"""
        )
        result = self.freshet("run", self.write("spec.yaml", spec), stdin='["a"]')
        self.assertEqual(
            (result.out + result.err, (self.folder / "kept").read_text()), ("", '["A"]\n')
        )

    def write_folder(self, most_steps, table="", views="{}"):
        plugins = (
            "plugins: {folder: {type: library, settings: {root: data, "
            f"most_steps: {most_steps}}}}}}}\n"
        )
        stages = "pipeline: {in: {module: plugin, config: {plugin: folder, path: sales/}}}\n"
        return self.write(
            "spec.yaml",
            EXAMPLES + plugins + stages + f"tables: {{t: {{inputs: in{table}}}}}\nviews: {views}",
        )

    def fill_folder(self):
        draw = random.Random(1)
        (self.folder / "data/sales").mkdir(parents=True)
        values = {"id": range(40), "n": [1, 2, 3, 2.5, None], "s": ["a", "b", "c"], "Other": [0]}
        docs = [{name: draw.choice(each) for name, each in values.items()} for _ in range(300)]
        self.write("data/sales/a.jsonl", "".join(json.dumps(doc) + "\n" for doc in docs))
        self.write("data/sales/b.csv.gz", gzip.compress(b"id;n;s\n100;3;a\n101;1;b\n"))
        self.write("data/sales/c.json", json.dumps([{"id": 102, "n": 3, "s": "a"}], indent=1))
        self.write("data/other.csv", "id\n999\n")

    def test_the_result_does_not_depend_on_how_much_a_data_source_takes(self):
        self.fill_folder()
        views = """{v: {sql: "SELECT id, other FROM t WHERE n >= 2 AND s <> 'b' AND 10 < id"}}"""
        for table in ("", ", key: id"):
            results = [
                self.freshet(
                    "run", self.write_folder(most, table, views), "--view=v", "--view=_stats"
                ).lines
                for most in range(5)
            ]
            rows = [[line["doc"] for line in lines if line["view"] == "v"] for lines in results]
            read = [
                next(line["doc"]["out"] for line in lines if line["doc"].get("stage") == "in")
                for lines in results
            ]
            self.assertEqual(rows[1:], rows[:-1])
            self.assertEqual([doc["id"] for doc in rows[0][-2:]], [100, 102])
            self.assertTrue(read[0] == 303 > read[-1], read)

    def test_describe_lists_and_samples_a_data_source(self):
        self.fill_folder()
        tables = self.freshet(
            "describe", "folder:sales", "--spec", self.write_folder(0), "--output=json"
        ).lines
        self.assertEqual(
            [(each["input"], each["rows"]) for each in tables],
            [
                ("folder:sales/a.jsonl", 300),
                ("folder:sales/b.csv.gz", 2),
                ("folder:sales/c.json", 1),
            ],
        )
        self.assertIn(
            'plugin "folder": it has no resource at or under "x"',
            self.freshet("describe", "folder:x", "--spec=spec.yaml").err,
        )
