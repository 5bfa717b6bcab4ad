"""Resuming from --state, under the same spec and a changed one. Kills and faults are elsewhere."""

import gzip
import json
import random
import shutil
import signal
import subprocess
from pathlib import Path

from program import BEGIN, BUILD, COMMIT, COPY, PATIENCE, PROGRAM, ProgramTest, change, upsert
from test_cdc import UNAVAILABLE, event, lines

BAG = "tables: {t: }\nviews: {v: {inputs: t}}\n"


def deltas(result):
    return [(line["step"], line["view"], line["op"], line["doc"]) for line in result.lines]


def docs(*ids):
    return "".join(json.dumps({"id": each}) + "\n" for each in ids)


class StateTest(ProgramTest):
    def resume(self, *arguments, spec=COPY, stdin="", status=0):
        spec = self.write("spec.yaml", spec)
        result = self.freshet("run", spec, "--state=state", *arguments, stdin=stdin)
        self.assertEqual(result.status, status, result.err)
        return result

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def read(self, name):
        return (self.folder / name).read_text()

    def query(self, sql, *flags, state="state"):
        result = self.freshet("query", "--state", state, sql, *flags)
        self.assertEqual(result.status, 0, result.err)
        return result.lines


class ResumeTest(StateTest):
    def test_steps_carry_on_and_a_run_with_nothing_new_makes_none(self):
        self.assertEqual(self.resume(stdin=upsert(id=1)).ids, [(1, 1)])
        self.assertEqual(self.resume("--marks").out, "")
        again = self.resume(stdin=upsert(id=1) + change("delete", id=1) + upsert(id=2))
        self.assertEqual(
            deltas(again), [(2, "v", "delete", {"id": 1}), (2, "v", "upsert", {"id": 2})]
        )

    def test_each_kind_of_file_goes_on_from_its_position(self):
        many = range(30_000)
        kinds = {
            "a.jsonl": lambda ids: docs(*ids),
            "crlf.jsonl": lambda ids: docs(*ids).replace("\n", "\r\n"),
            "printed.json": lambda ids: "".join(f'{{\n "id": {each}\n}}\n' for each in ids),
            "a.csv": lambda ids: "".join(f'{each},"{"x" * 40}\ny"\r\n' for each in ids),
        }
        for name, text_of in kinds.items():
            with self.subTest(name):
                self.write(name, ("id,pad\r\n" if "csv" in name else "") + text_of(many))
                self.assertEqual(len(self.resume(f"t={name}", spec=BAG).lines), len(many))
                line = self.read(name).count("\n") + text_of([0]).count("\n") + 1
                self.append(name, text_of([-1]) + "1,2,3\n")
                result = self.resume(f"t={name}", spec=BAG, status=3)
                self.assertEqual(result.ids, [(4, -1)])
                self.assertIn(f"{name}:{line}: invalid document", result.err)
                self.assertEqual(self.resume(f"t={name}", spec=BAG).out, "")
                shutil.rmtree(self.folder / "state")

    def test_a_glob_reads_only_what_is_new_even_in_packed_and_renamed_files(self):
        self.write("1.log", docs(1))
        self.write("2.log.gz", gzip.compress(docs(2).encode()))
        self.assertEqual(self.resume("t=*.log*", spec=BAG).ids, [(1, 1), (1, 2)])
        self.append("1.log", docs(3))
        (self.folder / "1.log").rename(self.folder / "0.log")
        self.write("1.log", docs(4))
        self.write("2.log.gz", (self.folder / "2.log.gz").read_bytes() + gzip.compress(b'{"id":5}'))
        self.assertEqual(self.resume("t=*.log*", spec=BAG).ids, [(2, 3), (2, 4), (2, 5)])
        self.assertEqual(self.resume("t=*.log*", spec=BAG).out, "")

    def test_a_file_that_was_replaced_or_cut_short_is_read_anew_with_a_warning(self):
        self.resume("t=" + self.write("in.jsonl", docs(1, 2)), spec=BAG)
        for step, ids in ((2, [3, 4, 5]), (3, [3])):
            result = self.resume("t=" + self.write("in.jsonl", docs(*ids)), spec=BAG)
            self.assertEqual(result.ids, [(step, each) for each in ids])
            self.assertIn("in.jsonl: the file was replaced or cut short", result.err)
        self.assertEqual(self.resume("t=in.jsonl", spec=BAG).err, "")

    def test_a_csv_key_keeps_the_type_of_the_stored_rows(self):
        self.resume("t=" + self.write("1.csv", "id,n\nA1,1\n7,1\n"))
        with_column = COPY.replace("{key: id}", "{key: id, columns: {n: int}}")
        self.resume("t=" + self.write("2.csv", "id,n\n7,2\n"), spec=with_column)
        self.assertEqual(
            self.query("TABLE t ORDER BY id"), [{"id": "7", "n": 2}, {"id": "A1", "n": 1}]
        )
        shutil.rmtree(self.folder / "state")
        self.resume("t=2.csv")
        self.append("2.csv", "A1,1\n7,3\n")
        self.assertRegex(self.resume("t=2.csv", status=3).err, "2.csv:3: .*A1")
        self.assertEqual(self.query("TABLE t"), [{"id": 7, "n": 3}])

    def test_a_stray_csv_key_costs_only_its_own_row(self):
        for first, second in [(1.5, 2.5), ("2026-01-31", "2026-02-01")]:
            self.resume("t=" + self.write("1.csv", f"id,n\n{first},1\n"))
            stray = self.write("2.csv", f"id,n\n{second},2\nTotal,3\n")
            self.assertRegex(self.resume("t=" + stray, status=3).err, "2.csv:3: .*Total")
            self.assertEqual(
                self.query("TABLE t ORDER BY id"), [{"id": first, "n": 1}, {"id": second, "n": 2}]
            )
            shutil.rmtree(self.folder / "state")

    def test_a_querys_csv_input_finds_the_stored_keys(self):
        self.resume("t=" + self.write("1.csv", "id,n\nA1,1\n7,1\n"))
        more = "t=" + self.write("2.csv", "id,n\n7,2\n")
        for where in ("id <> 'A1'", "n = 2"):
            query = f"SELECT id, n FROM t WHERE {where}"
            result = self.freshet("query", "--state=state", query, more, "--output=jsonl")
            self.assertEqual(result.lines, [{"id": "7", "n": 2}])

    def test_a_csv_file_whose_last_cell_got_longer_was_replaced(self):
        self.resume("t=" + self.write("in.csv", "id\n7\n1\n"), spec=BAG)
        result = self.resume("t=" + self.write("in.csv", "id\n7\n12\n"), spec=BAG)
        self.assertEqual(result.ids, [(2, 7), (2, 12)])
        self.assertIn("in.csv: the file was replaced or cut short", result.err)

    def test_a_file_that_goes_back_to_its_old_content_is_read_again(self):
        for step, n in enumerate((1, 2, 1), 1):
            self.write("new", upsert(id=0, n=n))
            (self.folder / "new").rename(self.folder / "in.jsonl")
            self.assertEqual(self.resume("in.jsonl").ids, [(step, 0)])

    def test_the_rest_of_a_rotated_file_can_be_fetched_later(self):
        self.resume("t=" + self.write("in", docs(1)), spec=BAG)
        self.append("in", docs(2))
        (self.folder / "in").rename(self.folder / "in.1")
        self.resume("t=" + self.write("in", docs(3)), spec=BAG)
        self.assertEqual(self.resume("t=in.1", "t=in", spec=BAG).ids, [(3, 2)])

    def test_a_copy_in_another_folder_goes_on_from_the_position_of_its_original(self):
        self.resume("t=" + self.write("in.jsonl", docs(1)), spec=BAG)
        (self.folder / "moved").mkdir()
        result = self.resume("t=" + self.write("moved/in.jsonl", docs(1, 2)), spec=BAG)
        self.assertEqual(result.ids, [(2, 2)])
        self.assertIn("moved/in.jsonl: this is taken for a copy of /", result.err)

    def test_the_line_that_stopped_a_strict_run_may_be_corrected(self):
        self.write("in.jsonl", docs(1) + "{oops\n" + docs(3))
        self.assertEqual(self.resume("t=in.jsonl", "--strict", spec=BAG, status=1).ids, [(1, 1)])
        self.write("in.jsonl", docs(1, 2, 3))
        self.assertEqual(self.resume("t=in.jsonl", "--strict", spec=BAG).ids, [(2, 2), (2, 3)])

    def test_no_table_takes_the_line_that_another_stops_a_strict_run_at(self):
        for rule, bad in (
            ("columns: {at: timestamp}", "soon"),
            ("retain: {by: at, for: 1 day}", "2000-01-01"),
        ):
            spec = (
                "pipeline: {in: {module: file, config: {path: in.jsonl, format: json}}}\n"
                f"tables: {{t: {{inputs: in}}, u: {{inputs: in, {rule}}}}}\n"
                "views: {v: {inputs: t}, w: {inputs: u}}"
            )
            for at, status in ((bad, 1), (bad, 1), ("2999-01-02", 0)):
                self.write("in.jsonl", f'{{"at":"2999-01-01"}}\n{{"at":"{at}"}}\n')
                self.resume("--strict", spec=spec, status=status)
            self.assertEqual(self.query("SELECT count(*) FROM t"), [{"count": 2}])
            shutil.rmtree(self.folder / "state")

    def test_nor_the_line_that_is_late_by_the_time_that_it_brings_itself(self):
        spec = (
            "pipeline: {in: {module: file, config: {path: in.jsonl, format: json}}}\n"
            "tables: {t: {inputs: in}, u: {inputs: in, retain: {by: born, for: 1 day}}}\n"
            "views: {v: {inputs: t}, w: {inputs: u}}"
        )
        for born, status in (("2020-01-01", 1), ("2020-06-01", 0)):
            self.write("in.jsonl", json.dumps({"at": "2020-06-01", "born": born}) + "\n")
            self.resume("--strict", "--clock=t=at", spec=spec, status=status)
        self.assertEqual(self.query("SELECT born FROM t"), [{"born": "2020-06-01"}])

    def test_a_transaction_that_was_left_open_is_read_again(self):
        self.write("in.jsonl", upsert(id=1) + BEGIN + upsert(id=2))
        result = self.resume("in.jsonl", spec=BAG)
        self.assertEqual(result.ids, [(1, 1)])
        self.assertIn("in.jsonl:2: the transaction that begins here has no commit yet", result.err)
        self.append("in.jsonl", COMMIT)
        self.assertEqual(self.resume("in.jsonl", spec=BAG).ids, [(2, 2)])

    def test_a_followed_file_goes_on_after_a_stop_and_the_state_has_one_writer(self):
        self.write("in.jsonl", docs(1) + '{"id":')
        process = self.start("t=in.jsonl", "--follow", "--state=state", spec=BAG)
        self.assertEqual(self.next_id(process), 1)
        self.assertIn("state: another process is using", self.resume(spec=BAG, status=1).err)
        self.assertEqual(self.query("SELECT * FROM v"), [{"id": 1}])
        self.assertEqual(self.freshet("state", "state", "--backup=copy").status, 0)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(PATIENCE), 0)
        self.append("in.jsonl", "2}\n")
        self.assertEqual(self.resume("t=in.jsonl", spec=BAG).ids, [(2, 2)])
        self.assertEqual(self.query("SELECT * FROM t", state="copy"), [{"id": 1}])

    def test_a_shared_key_keeps_the_order_of_its_documents(self):
        spec = "tables: {t: {key: id}}\nviews: {v: {inputs: t, key: k}}\n"
        self.resume("--batch=1", spec=spec, stdin="".join(upsert(id=n, k=0) for n in (2, 3, 1)))
        self.assertEqual(self.resume(spec=spec).out, "")
        self.assertEqual(self.resume(spec=spec, stdin=change("delete", id=1)).ids, [(4, 3)])

    def test_answers_and_draws_are_remembered_until_the_question_changes(self):
        spec = """
plugins: {hash: {type: inproc, settings: {fields: s, key: KEY}}}
tables: {t: {key: id}}
views:
  v: {inputs: t, key: id, ops: [{"@transform": hash}]}
  w: {inputs: t, ops: [{"@project": {at: {"@now": null}, n: {"@rnd": [0, 1000000000]}}}]}"""

        def run(key, stdin=""):
            flags = ("--view=v", "--view=w", "--view=_stats")
            result = self.resume(*flags, spec=spec.replace("KEY", key), stdin=stdin)
            asked = next(line["doc"]["in"] for line in result.lines if "plugin" in line["doc"])
            return asked, [delta[1:] for delta in deltas(result) if delta[1] != "_stats"]

        asked, first = run("one", upsert(id=1, s="a"))
        self.assertEqual((asked, len(first)), (1, 2))
        self.assertEqual(run("one"), (0, []))
        asked, rehashed = run("two")
        self.assertEqual((asked, [delta[:2] for delta in rehashed]), (1, [("v", "upsert")]))
        self.assertEqual(run("two", change("delete", id=1))[1][1], ("w", "delete", first[1][2]))

    def test_a_key_change_that_a_restart_splits_keeps_its_unchanged_fields(self):
        first = lines(event("c", None, {"id": 1, "big": "text"}), event("d", {"id": 1}))
        self.resume("--format=debezium", stdin=first)
        second = lines(event("c", None, {"id": 2, "big": UNAVAILABLE}))
        self.assertEqual(
            self.resume("--format=debezium", stdin=second).lines[0]["doc"], {"id": 2, "big": "text"}
        )

    def test_a_data_source_goes_on_unless_its_resource_has_changed(self):
        spec = f"""plugin_dir: {BUILD}/plugin-dir
plugins: {{folder: {{type: library, settings: {{root: data}}}}}}
pipeline: {{in: {{module: plugin, config: {{plugin: folder, path: a.jsonl}}}}}}
tables: {{t: {{inputs: in}}}}
views: {{v: {{inputs: t}}}}"""
        (self.folder / "data").mkdir()
        for ids, new in (([1], [(1, 1)]), ([1], []), ([1, 2], [(2, 2)]), ([3], [(3, 3)])):
            self.write("data/a.jsonl", docs(*ids))
            result = self.resume(spec=spec)
            self.assertEqual((result.ids, "has changed" in result.err), (new, ids == [3]))


class SinksTest(StateTest):
    SPEC = """
tables: {t: {key: id, inputs: in}}
views: {v: {inputs: t, key: id}}
pipeline:
  in: {module: file, config: {path: in.jsonl, format: changes}}
  lines: {module: file, inputs: v, config: {path: out.jsonl, marks: true}}
  sheet: {module: file, inputs: v, config: {path: out.csv}}
  events: {module: file, inputs: v, config: {path: events.jsonl, format: debezium}}
  rejects: {module: file, inputs: _errors, config: {path: rejects.jsonl}}
  copy: {module: file, inputs: in, config: {path: copy.jsonl}}
"""
    FILES = ("out.jsonl", "out.csv", "events.jsonl", "rejects.jsonl", "copy.jsonl")

    def test_files_end_as_one_unbroken_run_leaves_them(self):
        self.write("in.jsonl", "")
        for text in (upsert(id=1, n=1), upsert(id=1, n=2), "{oops\n" + change("delete", id=1)):
            self.append("in.jsonl", text)
            self.resume("--batch=1", spec=self.SPEC, status=3 if "oops" in text else 0)
            for name in self.FILES:
                self.append(name, '{"torn')
        self.resume(spec=self.SPEC)
        resumed = [self.read(name) for name in self.FILES]
        self.freshet("run", "spec.yaml", "--batch=1")
        self.assertEqual(resumed, [self.read(name) for name in self.FILES])

    def test_a_file_that_is_gone_starts_afresh_with_all_that_there_is(self):
        self.write("in.jsonl", upsert(id=1) + upsert(id=2) + change("delete", id=1))
        self.resume("--batch=1", spec=self.SPEC)
        events = self.read("events.jsonl")
        for name in ("out.csv", "copy.jsonl"):
            (self.folder / name).unlink()
        self.assertIn('stage "sheet" does not hold', self.resume(spec=self.SPEC).err)
        self.assertEqual(self.read("out.csv").split(), ["_step,_op,id", "4,upsert,2"])
        self.assertEqual(self.read("copy.jsonl"), self.read("in.jsonl"))
        self.assertEqual(self.read("events.jsonl"), events)

    def test_sinks_miss_no_step_of_a_run_that_prints(self):
        self.write("in.jsonl", upsert(id=1))
        printed = self.resume("--view=v", "--output=snapshot", spec=self.SPEC)
        self.assertEqual(printed.lines, [{"id": 1}])
        self.assertEqual(self.read("out.csv").split(), ["_step,_op,id", "1,upsert,1"])

    def test_stdout_gets_the_deletes_of_a_run_that_printed_a_snapshot(self):
        self.resume(stdin=upsert(id=1))
        self.resume("--output=snapshot", stdin=change("delete", id=1))
        self.assertEqual(deltas(self.resume()), [(3, "v", "delete", {"id": 1})])

    def test_a_sink_that_has_missed_steps_of_a_view_is_told_of_and_starts_afresh(self):
        spec = """
tables: {t: {key: id}}
views: {v: {inputs: t, key: id}, w: {inputs: t}}
pipeline: {out: {module: file, inputs: INPUTS, config: {path: out.jsonl}}}"""
        both, one = (spec.replace("INPUTS", inputs) for inputs in ("[v, w]", "v"))
        self.resume("--view=v", spec=both, stdin=upsert(id=1) + upsert(id=2))
        self.resume(spec=one, stdin=change("delete", id=1))
        result = self.resume("--view=v", spec=both)
        self.assertEqual(result.ids, [(3, 2)])
        self.assertIn('some steps of "v" were not printed', result.err)
        self.assertIn('stage "out" does not hold', result.err)
        lines = [json.loads(line) for line in self.read("out.jsonl").splitlines()]
        self.assertEqual(
            [(line["view"], line["doc"]["id"]) for line in lines], [("v", 2), ("w", 2)]
        )

    def test_stdout_gets_a_step_that_it_could_not_take_with_the_same_number(self):
        self.resume(stdin=upsert(id=1))
        with open("/dev/full", "wb") as full:
            command = [PROGRAM, "run", "spec.yaml", "--state=state"]
            streams = {"input": upsert(id=2).encode(), "stdout": full, "stderr": subprocess.PIPE}
            self.assertEqual(subprocess.run(command, cwd=self.folder, **streams).returncode, 1)
        self.assertEqual(self.query("SELECT id FROM v ORDER BY 1"), [{"id": 1}, {"id": 2}])
        self.assertEqual(self.resume(stdin=upsert(id=3)).ids, [(2, 2), (3, 3)])


class ChangedSpecTest(StateTest):
    def spec(self, table="{key: id}", **views):
        views = {name: {"sql": sql} for name, sql in views.items()}
        return f"tables: {{t: {table}}}\nviews: {json.dumps(views)}\n"

    def setUp(self):
        super().setUp()
        rows = "".join(upsert(id=n, n=str(n), unread=n * 10) for n in (1, 2, 3))
        self.resume(spec=self.spec(v="SELECT id FROM t WHERE id < 3"), stdin=rows)

    def test_a_new_view_fills_and_a_changed_one_gives_its_difference(self):
        spec = self.spec(v="SELECT id FROM t WHERE id > 1", w="SELECT sum(unread) FROM t")
        self.assertEqual(
            deltas(self.resume(spec=spec)),
            [(2, "v", "delete", {"id": 1}), (2, "v", "insert", {"id": 3})]
            + [(2, "w", "insert", {"sum": 60})],
        )
        self.assertEqual(self.resume(spec=spec).out, "")

    def test_a_view_may_gain_a_key(self):
        result = self.resume(spec=self.spec(v="SELECT id FROM t WHERE id = 1 GROUP BY id"))
        self.assertEqual(
            [(line["op"], line.get("key")) for line in result.lines],
            [("delete", None), ("delete", None), ("upsert", [1])],
        )

    def test_a_view_that_was_not_printed_for_a_run_catches_up(self):
        spec = self.spec(v="SELECT id FROM t WHERE id < 3", w="SELECT count(*) FROM t")
        self.resume("--view=w", spec=spec, stdin=change("delete", id=1))
        self.assertIn('unknown table "v"', self.freshet("query", "--state=state", "TABLE v").err)
        self.assertEqual(deltas(self.resume(spec=spec)), [(4, "v", "delete", {"id": 1})])

    def test_errors_are_raised_once_and_resolved_by_a_corrected_view(self):
        broken = self.spec(v="SELECT id FROM t WHERE 1 / (id - 3) <= 0")
        raised = self.resume("--view=_errors", spec=broken, status=3)
        self.assertEqual([delta[:3] for delta in deltas(raised)], [(2, "_errors", "insert")])
        self.assertEqual(self.resume("--view=_errors", spec=broken, status=3).out, "")
        mended = self.resume("--view=_errors", spec=self.spec(v="SELECT id FROM t"))
        self.assertEqual(deltas(mended), [(3, "_errors", "delete", raised.lines[0]["doc"])])

    def test_a_new_column_converts_the_stored_rows_and_must_then_stay(self):
        query = "SELECT n FROM t WHERE id = 1"
        self.resume(spec=self.spec("{key: id, columns: {n: int}}", v=query))
        self.assertEqual(self.query(query), [{"n": 1}])
        refused = self.resume(spec=self.spec("{key: id, columns: {n: text}}", v=query), status=2)
        self.assertIn("another type for the column $.n", refused.err)
        refused = self.resume(spec=self.spec("{key: id}", v=query), status=2)
        self.assertIn("a type for the column $.n, and now has none", refused.err)

    def test_a_column_that_a_stored_row_does_not_fit_is_refused(self):
        spec = self.spec("{key: id, columns: {n: date}}", v="TABLE t")
        self.assertIn("no longer takes its stored row", self.resume(spec=spec, status=2).err)
        self.assertEqual(self.query("SELECT count(n) FROM t"), [{"count": 3}])

    def test_a_column_that_would_merge_two_keys_is_refused(self):
        self.resume(stdin=upsert(id="01"), spec=self.spec(v="TABLE t"))
        before = self.query("SELECT count(*) FROM t")
        spec = self.spec("{key: id, columns: {id: int}}", v="TABLE t")
        self.assertIn("} the key of another", self.resume(spec=spec, status=2).err)
        self.assertEqual(self.query("SELECT count(*) FROM t"), before)

    def test_a_new_from_is_refused(self):
        spec = self.spec("{key: id, from: other}", v="TABLE t")
        self.assertIn("was stored with another `from`", self.resume(spec=spec, status=2).err)

    def test_a_new_key_is_refused_until_the_table_is_dropped(self):
        spec = self.spec("{key: n}", v="SELECT id FROM t WHERE id < 3")
        refused = self.resume(spec=spec, status=2).err
        self.assertIn('table "t" was stored with the key $.id, and now has the key $.n', refused)
        self.assertIn("`freshet state state --drop t`", refused)
        self.assertEqual(self.freshet("state", "state", "--drop=t").status, 0)
        self.resume(spec=spec, stdin=upsert(id=7, n="1") + upsert(id=0, n="1"))
        self.assertEqual(self.query("TABLE v"), [{"id": 0}])

    def test_a_new_table_reads_a_file_from_its_start_and_the_others_do_not(self):
        self.write("in.jsonl", change("insert", "a", id=1) + change("insert", "b", id=2))
        one = "tables: {a: }\nviews: {v: {inputs: a}}"
        both = "tables: {a: , b: }\nviews: {v: {inputs: a}, w: {inputs: b}}"
        self.resume("in.jsonl", spec=one)
        self.append("in.jsonl", change("insert", "a", id=3))
        self.assertEqual(self.resume("in.jsonl", spec=both).ids, [(5, 3), (5, 2)])
        self.assertEqual(self.query("SELECT count(*) FROM t"), [{"count": 3}])


class DirectoryTest(StateTest):
    def files(self):
        paths = (self.folder / "state").rglob("*")
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths
        }

    def test_a_newer_format_is_refused_untouched(self):
        self.resume()
        self.write("state/FORMAT", "freshet state 2\n")
        before = self.files()
        for result in (self.resume(status=1), self.freshet("state", "state", "--drop=t")):
            self.assertIn("a newer Freshet wrote this state, in format 2", result.err)
        self.assertEqual(self.files(), before)

    def test_what_is_no_state_is_refused(self):
        self.assertIn("state: No such file", self.freshet("state", "state").err)
        (self.folder / "state").mkdir()
        self.assertIn(
            "there is no state here", self.freshet("query", "--state=state", "TABLE t").err
        )
        (self.folder / "state/store").mkdir()
        self.assertIn("holds other files, such as store", self.resume(status=1).err)
        self.assertEqual([path.name for path in self.files()], ["store"])

    def size_after(self, changes, spec="tables: {t: {key: id}}"):
        self.resume(spec=spec, stdin="".join(changes))
        return sum(len(content or "") for _, content in self.files().values())

    def test_a_view_that_is_removed_gives_back_its_room(self):
        noise = random.Random(1).randbytes
        with_view = self.size_after((upsert(id=n, s=noise(500).hex()) for n in range(500)), COPY)
        self.assertLess(self.size_after([]), 0.7 * with_view)

    def test_its_size_follows_the_live_rows(self):
        size_after = self.size_after
        noise = random.Random(1).randbytes
        sizes = [size_after(upsert(id=n, s=noise(500).hex()) for n in range(500)) for _ in range(5)]
        self.assertLess(max(sizes), 1.6 * sizes[0])
        self.assertLess(size_after(change("delete", id=n) for n in range(500)), sizes[0] / 10)

    def test_a_backup_resumes_like_its_original_and_overwrites_nothing(self):
        self.resume("t=" + self.write("in.jsonl", docs(1)), spec=BAG)
        self.assertEqual(self.freshet("state", "state", "--check", "--backup=copy").status, 0)
        self.assertIn("new or empty directory", self.freshet("state", "state", "--backup=copy").err)
        shutil.rmtree(self.folder / "state")
        (self.folder / "copy").rename(self.folder / "state")
        self.append("in.jsonl", docs(2))
        self.assertEqual(self.resume("t=in.jsonl", spec=BAG).ids, [(2, 2)])

    def test_a_query_joins_stored_tables_with_files_and_works_out_a_spec_s_views(self):
        self.resume(stdin=upsert(id=1, n=5))
        names = "names=" + self.write("names.csv", "id,name\n1,one\n")
        joined = self.query("SELECT name, n FROM v JOIN names USING (id)", names)
        self.assertEqual(joined, [{"name": "one", "n": 5}])
        self.write("other.yaml", "tables: {t: }\nviews: {w: {sql: SELECT 2 * n AS m FROM t}}")
        self.assertEqual(self.query("TABLE w", "--spec=other.yaml"), [{"m": 10}])

    def test_format_1_opens_whole(self):
        """The fixture is never made anew. Its last step was committed, and not confirmed."""
        shutil.copytree(Path(__file__).with_name("state-format-1"), self.folder, dirs_exist_ok=True)
        shown = self.freshet("state", "state", "--check", "--output=json")
        self.assertEqual(shown.lines, [json.loads(self.read("expected-state.json"))])
        self.append("changes.jsonl", self.read("more.jsonl"))
        views = [
            f"--view={name}" for name in ("all", "latest", "drawn", "hashed", "ratio", "notes")
        ]
        result = self.freshet("run", "spec.yaml", "--state=state", "--view=_errors", *views)
        self.assertEqual(result.out, self.read("expected-stdout.jsonl"))
        self.assertEqual(self.read("out.csv"), self.read("expected-out.csv"))
