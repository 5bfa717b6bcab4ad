"""The built-in transformers, and the places where any transformer can run."""

import hashlib
import hmac
import json
import os
from unittest import mock

from program import BEGIN, COMMIT, ProgramTest, change, upsert
from test_cdc import UNAVAILABLE, event, lines

HIDE = "plugins: {hide: {type: inproc, name: redact, settings: {fields: [id, $..pin]}}}\n"
TO_TABLE = "t: {module: table, key: id, inputs: safe}\n  v: {module: view, inputs: t}"


class BuiltInTest(ProgramTest):
    def apply(self, name, settings, doc):
        spec = (
            f"plugins: {{{name}: {{type: inproc, settings: {json.dumps(settings)}}}}}\n"
            "tables: {t: }\n"
            f'views: {{v: {{inputs: t, ops: [{{"@transform": {name}}}]}}}}'
        )
        result = self.run_on(upsert(**doc), "--output=snapshot", spec=spec)
        return result.lines[0] if result.status == 0 else result.err

    def test_redact(self):
        doc = {"a": 1, "b": None, "items": [{"card": 2}, {}], "deep": {"er": [{"pin": 3}]}}
        self.assertEqual(
            self.apply("redact", {"fields": ["a", "b", "c", "$.items[*].card", "$..pin"]}, doc),
            {
                "a": "***",
                "b": None,
                "items": [{"card": "***"}, {}],
                "deep": {"er": [{"pin": "***"}]},
            },
        )
        self.assertEqual(self.apply("redact", {"fields": "a", "with": 0}, {"a": 1}), {"a": 0})
        self.assertIn(
            "spec.yaml:1: the transformer needs the setting fields", self.apply("redact", {}, {})
        )
        self.assertIn('did you mean "fields"?', self.apply("redact", {"field": "a"}, {}))

    def test_a_field_that_no_document_has_gets_one_warning(self):
        spec = HIDE.replace("id,", "regoin,") + (
            "tables: {t: }\nviews: {v: {inputs: t, ops: {'@transform': hide}}}"
        )
        for documents in (1, 3000):
            stream = "".join(upsert(id=n, region="a", card={"pin": 1}) for n in range(documents))
            self.assertEqual(
                self.run_on(stream, spec=spec).err,
                'freshet: plugin "hide": no document so far has had the field $.regoin; '
                'did you mean "region"?\n',
            )
        self.assertEqual(self.run_on("", spec=spec).err, "")

    def test_the_fields_of_lists_are_watched_too(self):
        spec = """
plugins: {redact: {type: inproc, settings: {fields: [$..phone, $..pin]}}}
pipeline:
  in: {module: stdin}
  lines: {module: parse-lines, inputs: in}
  hide: {module: transform, inputs: lines, config: {plugin: redact}}
  out: {module: stdout, inputs: hide}
"""
        result = self.freshet("run", self.write("spec.yaml", spec), stdin='[{"phone":1}]\n')
        self.assertEqual(
            result.err, 'freshet: plugin "redact": no document so far has had the field $..pin\n'
        )

    def test_hash(self):
        self.assertEqual(
            self.apply("hash", {"fields": "a"}, {"a": 7.0}), {"a": hashlib.sha256(b"7").hexdigest()}
        )
        for key in ("sesame", "k" * 100):
            digest = hmac.new(key.encode(), "é".encode(), "sha256").hexdigest()
            self.assertEqual(
                self.apply("hash", {"fields": "a", "key": key}, {"a": "é"}), {"a": digest}
            )
        self.assertIn(
            '"settings":{"fields":"a","key":"***"}',
            self.freshet("plugins", "spec.yaml", "--output=json").out,
        )

    def test_a_value_that_two_paths_lead_to_is_hashed_once(self):
        doc = {"a": {"a": "x"}}
        inner, outer = (hashlib.sha256(text).hexdigest() for text in (b"x", b'{"a":"x"}'))
        self.assertEqual(
            self.apply("hash", {"fields": ["$.a.a", "$.*.a"]}, doc), {"a": {"a": inner}}
        )
        for fields in (["a", "a"], ["$.a.a", "a"], ["a", "$.a.a"], ["$..a"]):
            self.assertEqual(self.apply("hash", {"fields": fields}, doc), {"a": outer})

    def test_a_time_is_hashed_as_its_text_is(self):
        spec = (
            "plugins: {hash: {type: inproc, settings: {fields: a}}}\n"
            "tables: {t: {columns: {a: date}}}\n"
            "views: {v: {inputs: t, ops: {'@transform': hash}}}"
        )
        result = self.run_on(upsert(a="2000-01-01"), "--output=snapshot", spec=spec)
        self.assertEqual(result.lines, [{"a": hashlib.sha256(b"2000-01-01").hexdigest()}])

    def test_a_key_with_no_value_is_refused(self):
        refused = self.apply("hash", {"fields": "a", "key": None}, {"a": 1})
        self.assertIn("spec.yaml:1: key has no value", refused)

    def test_groups_that_share_a_name_or_cut_a_character(self):
        regex = {"fields": "a", "pattern": r"(?P<n>\d+)ms|took (?P<n>\d+)|(?P<n>\C)"}
        for text in ("12ms", "took 12"):
            self.assertEqual(self.apply("parse_regex", regex, {"a": text}), {"a": {"n": "12"}})
        self.assertIn('the group "n" is not UTF-8', self.apply("parse_regex", regex, {"a": "é"}))

    def test_a_path_that_retraces_is_refused(self):
        self.assertIn(
            "spec.yaml:1: a path here has only names, `*` and at most one `..`",
            self.apply("redact", {"fields": "$..a..b"}, {}),
        )

    def test_a_field_is_parsed_after_those_before_it(self):
        doc = {"a": json.dumps({"b": "[1]"})}
        self.assertEqual(
            self.apply("parse_json", {"fields": ["a", "$.a.b"]}, doc), {"a": {"b": [1]}}
        )

    def test_the_environment_can_give_a_list_and_a_setting_that_is_not_written(self):
        entry = "{type: inproc, settings: {fields: [a]}, inherit_settings_from_env: true}"
        self.write("spec.yaml", f"plugins: {{hash: {entry}}}")
        with mock.patch.dict(os.environ, fields='["a","b"]', key="sesame"):
            shown = self.freshet("plugins", "spec.yaml", "--output=json").lines[0]["settings"]
        self.assertEqual(shown, {"fields": ["a", "b"], "key": "***"})
        with mock.patch.dict(os.environ, fields="a,b"):
            self.assertIn("must be one, in JSON", self.freshet("check", "spec.yaml").err)

    def test_uppercase_flatten_and_the_parsers(self):
        self.assertEqual(
            self.apply("uppercase", {}, {"a": ["é", 1], "b": "x"}), {"a": ["É", 1], "b": "X"}
        )
        self.assertEqual(
            self.apply("uppercase", {"fields": "b"}, {"a": "y", "b": "x"}), {"a": "y", "b": "X"}
        )
        self.assertEqual(
            self.apply("flatten", {}, {"a": {"b": {"c": 1}, "d": {}}, "e": [{}]}),
            {"a_b_c": 1, "a_d": {}, "e": [{}]},
        )
        self.assertIn(
            "two fields would get one name", self.apply("flatten", {}, {"a": {"b": 1}, "a_b": 2})
        )
        self.assertEqual(
            self.apply("parse_json", {"fields": "a"}, {"a": '{"b":1}'}), {"a": {"b": 1}}
        )
        self.assertIn(
            'plugin "parse_json": ', self.apply("parse_json", {"fields": "a"}, {"a": "{"})
        )
        regex = {"fields": "a", "pattern": r"(?P<word>[a-z]+)(?P<n>\d)?"}
        self.assertEqual(
            self.apply("parse_regex", regex, {"a": "-ab"}), {"a": {"word": "ab", "n": None}}
        )
        self.assertIn('"1" does not match', self.apply("parse_regex", regex, {"a": "1"}))


class PlacesTest(ProgramTest):
    def test_sql_calls_one_as_a_function_that_gives_rows(self):
        stream = (
            upsert(id=1, pin="a", n=1)
            + upsert(id=2, pin="b", n=2)
            + upsert(id=2, pin=None, n=3)
            + change("delete", id=1)
            + upsert(id=3, pin="c", n=4)
        )
        for sql, rows in [
            ("SELECT t.id, h.pin FROM t, hide(t) AS h WHERE h.n > 3", [{"id": 3, "pin": "***"}]),
            ("SELECT h.* FROM t, hide(t) h WHERE t.n = 3", [{"id": "***", "pin": None, "n": 3}]),
            ("SELECT id, uppercase(pin) AS pin FROM t", [{"id": 3, "pin": "C"}]),
            (
                "SELECT t.id, to_jsonb(u) AS u FROM t LEFT JOIN LATERAL uppercase(t.pin) u ON true",
                [{"id": 2, "u": None}, {"id": 3, "u": "C"}],
            ),
        ]:
            result = self.run_on(
                stream,
                "--output=snapshot",
                spec=HIDE + f"tables: {{t: {{key: id}}}}\nviews: {{v: {{sql: '{sql}'}}}}",
            )
            self.assertEqual((result.err, result.lines), ("", rows), sql)
            self.assertEqual(self.freshet("query", sql, "in.jsonl", "--spec=spec.yaml").lines, rows)
            self.assertIn(
                "verified 5", self.freshet("verify", "spec.yaml", "in.jsonl", "--batch=1").err
            )
        self.assertIn(
            '"pin" may come from "t" or "hide"',
            self.freshet("query", "SELECT pin FROM t, hide(t)", "in.jsonl", "--spec=spec.yaml").err,
        )

    def test_an_unknown_plugin_is_refused_with_its_line(self):
        result = self.run_on(
            "", spec=HIDE + 'tables: {t: }\nviews: {v: {inputs: t, ops: [{"@transform": hid}]}}'
        )
        self.assertEqual(
            (result.status, result.err),
            (2, 'freshet: spec error: spec.yaml:3: unknown plugin "hid"; did you mean "hide"?\n'),
        )

    def test_a_stage_makes_documents_of_a_log_s_lines(self):
        self.write(
            "spec.yaml",
            r"""
plugins: {split: {type: inproc, name: parse_regex, settings: {pattern: '^(?P<level>[A-Z]+) '}}}
pipeline:
  in: {module: stdin}
  lines: {module: parse-lines, inputs: in}
  fields: {module: transform, inputs: lines, config: {plugin: [uppercase, split]}}
  json: {module: parse-json, inputs: fields}
  out: {module: stdout, inputs: [levels, _errors, _stats]}
tables: {log: {inputs: json}}
views: {levels: {sql: "SELECT level, count(*) AS n FROM log GROUP BY level"}}
""",
        )
        error, delta, *stats = self.freshet("run", "spec.yaml", stdin="warn a\n???\nWarn b\n").lines
        self.assertEqual(
            (error["kind"], error["stage"], error["line"], error["record"]),
            ("plugin", "fields", 2, "???"),
        )
        self.assertEqual(delta["doc"], {"level": "WARN", "n": 2})
        figures = {
            each.get("stage") or each["plugin"]: (each["in"], each["out"], each["errors"])
            for each in stats
        }
        self.assertEqual(
            (figures["fields"], figures["split"], figures["uppercase"]),
            ((3, 2, 1), (3, 2, 1), (3, 3, 0)),
        )

    def through(self, stream, rest, format="changes", plugin="hide"):
        self.write("in.jsonl", stream)
        stages = f"""
pipeline:
  in: {{module: file, config: {{path: in.jsonl, format: {format}}}}}
  safe: {{module: transform, inputs: in, config: {{plugin: {plugin}}}}}
  """
        return self.freshet("run", self.write("spec.yaml", HIDE + stages + rest), "--batch=1")

    def test_a_stage_s_changes_keep_their_keys_and_their_transactions(self):
        stream = BEGIN + upsert(id=1, pin=1) + upsert(id=2, pin=2) + COMMIT + change("delete", id=1)
        self.assertEqual(
            [
                (line["step"], line["op"], line["doc"]["pin"])
                for line in self.through(stream, TO_TABLE).lines
            ],
            [(1, "insert", "***")] * 2 + [(2, "delete", "***")],
        )
        both = self.through(stream, "out: {module: stdout, inputs: safe}\n  " + TO_TABLE)
        self.assertIn("let the sink read those", both.err)

    def test_a_sink_says_that_it_keys_a_table_s_rows_by_their_documents(self):
        rest = "t: {module: table, key: id, inputs: safe}\n  out: {module: stdout, inputs: t}"
        self.assertIn(
            'the sinks\' copy of table "t" has several documents with the key ["***"]',
            self.through(upsert(id=1, n=1) + upsert(id=2, n=2), rest).err,
        )
        self.assertIn(
            'invalid document in the sinks\' copy of table "t", key',
            self.through('{"op":"upsert","table":"t","key":[1],"doc":{}}\n', rest).err,
        )

    def test_a_stage_with_no_active_plugin_rejects_a_text_that_it_cannot_read(self):
        spec = """
plugins: {identity: {type: inproc, active: false}}
pipeline:
  in: {module: file, config: {path: in.jsonl, format: changes}}
  idle: {module: transform, inputs: in, config: {plugin: identity}}
  out: {module: stdout, inputs: idle}
"""
        self.write("in.jsonl", upsert(a=json.loads("[" * 600 + "]" * 600)))
        result = self.freshet("run", self.write("spec.yaml", spec), "--max-depth=1000")
        self.assertEqual(result.status, 3)
        self.assertIn("in.jsonl:1", result.err)

    def test_a_stage_s_update_may_change_its_key_and_leave_a_value_out(self):
        stream = lines(
            event("c", after={"id": 1, "big": "kept"}),
            event("u", {"id": 1}, {"id": 2, "big": UNAVAILABLE}),
            event("d", {"id": 2}),
        )
        result = self.through(stream, TO_TABLE, "debezium", "identity")
        self.assertEqual(
            [(line["op"], *line["doc"].values()) for line in result.lines],
            [(op, n, "kept") for n in (1, 2) for op in ("insert", "delete")],
        )
        self.assertIn("in.jsonl:2: an update may leave out values", result.err)

    def test_on_their_way_to_a_sink_changes_are_transformed_whole(self):
        stream = BEGIN + upsert(id=1, pin=1) + change("delete", id=1, pin=1) + COMMIT
        result = self.through(stream, "out: {module: stdout, inputs: safe}")
        hidden = stream.replace(": 1}", ': "***"}')
        self.assertEqual(result.lines, [json.loads(line) for line in hidden.splitlines()])

    def test_a_stage_takes_only_records(self):
        for given, hint in [("in", "add a parse-lines stage"), ("t", "use @transform in a view")]:
            self.write(
                "spec.yaml",
                (
                    "tables: {t: }\n"
                    f"pipeline: {{in: {{module: stdin}}, x: {{module: transform, inputs: {given}, "
                    "config: {plugin: identity}}}"
                ),
            )
            self.assertRegex(self.freshet("check", "spec.yaml").err, f"spec.yaml:2: .*{hint}")

    def test_a_stage_does_not_mix_raw_and_transformed_documents(self):
        spec = """pipeline:
  in: {module: stdin, config: {format: json}}
  first: {module: transform, inputs: in, config: {plugin: identity}}
  both: {module: transform, inputs: [in, first], config: {plugin: identity}}
"""
        err = self.freshet("check", self.write("spec.yaml", spec)).err
        self.assertRegex(err, 'spec.yaml:4: .*cannot mix .*give "first" a stage of its own')
