"""Transformers that are processes of their own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import BUILD, PATIENCE, ROOT, ProgramTest, change, free_port, upsert

PYTHON = os.environ.get("FRESHET_PLUGIN_PYTHON", "/usr/bin/python3")  # One that has grpcio.
SDK = "" if "FRESHET_PLUGIN_PYTHON" in os.environ else str(ROOT / "plugins/sdk/python")
MODES = {"unary": [], "batch": ["batch"], "stream": ["streaming", "batch"]}


@unittest.skipIf(os.environ.get("FRESHET_GRPC") == "0", "this build has no gRPC")
class GrpcTest(ProgramTest):
    def serve(self, *command, path=SDK):
        self.server = self.enterContext(
            subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"},
            )
        )
        self.addCleanup(self.server.kill)
        self.address = self.server.stdout.readline().strip()

    def spec(self, **settings):
        plugin = {
            "type": "grpc",
            "address": self.address,
            "retry_policy": {"attempts": 2, "backoff_ms": 1},
            "health_interval_ms": 20,
        }
        return (
            f"plugins: {{p: {json.dumps(plugin | settings)}}}\n"
            "tables: {t: {key: id}}\n"
            'views: {v: {inputs: t, ops: [{"@transform": p}]}}\n'
        )

    def outcome(self, deeds, **settings):
        """The ids in the view, and the messages in _errors by id. Nothing may be doubled."""
        stream = "".join(upsert(id=n, do=do) for n, do in enumerate(deeds, 1))
        self.result = self.run_on(
            stream, "--view=v", "--view=_errors", "--workers=1", spec=self.spec(**settings)
        )
        self.assertIn(self.result.status, (0, 3), self.result.err)
        docs = {
            view: [line["doc"] for line in self.result.lines if line["view"] == view]
            for view in ("v", "_errors")
        }
        errors = {error["key"][0]: error["message"] for error in docs["_errors"]}
        self.assertEqual(len(errors), len(docs["_errors"]))
        return sorted(doc["id"] for doc in docs["v"]), errors


class PlainPluginTest(GrpcTest):
    @classmethod
    def setUpClass(cls):
        cls.stubs = cls.enterClassContext(tempfile.TemporaryDirectory())
        outputs = [
            f"--python_out={cls.stubs}",
            f"--grpc_out={cls.stubs}",
            "--plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin",
        ]
        subprocess.run(
            ["protoc", "-I", ROOT / "plugins/proto", *outputs, "quanta/v1/transform.proto"],
            check=True,
        )

    def plain(self, address="127.0.0.1:0", **options):
        log = self.folder / self.write("log", "")
        self.serve(
            PYTHON,
            Path(__file__).with_name("plain_plugin.py"),
            address,
            log,
            json.dumps(options),
            path=self.stubs,
        )

    def logged(self, field):
        entries = [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]
        self.assertEqual([entry for entry in entries if "fault" in entry], [])
        return [entry[field] for entry in entries if field in entry]

    def test_every_status_in_every_mode(self):
        for mode, can in MODES.items():
            with self.subTest(mode):
                self.plain(can=can)
                ids, errors = self.outcome(
                    ["", "drop", "split", "reject", "junk", "retry", "error", ""],
                    retry_policy={"attempts": 3, "backoff_ms": 1},
                )
                self.assertEqual((ids, sorted(errors)), ([-3, 1, 3, 4, 6, 8], [4, 5, 7]))
                self.assertIn("its output is not JSON", errors[5])
                self.assertEqual(errors[7], 'plugin "p": no can do (tried 4 times)')
                self.assertIn('"record":{"part":4}', self.result.out)
                self.assertEqual(self.logged("id").count(7), 4)
                times = [
                    at for n, at in zip(self.logged("id"), self.logged("at"), strict=True) if n == 6
                ]
                self.assertGreaterEqual(times[-1] - times[0], 2 * 0.06)  # It asked for that long.
                self.assertEqual(
                    (bool(self.logged("batch")), bool(self.logged("control"))),
                    (mode == "batch", mode == "stream"),
                )

    def test_a_document_that_hangs_or_gets_an_oversized_or_extra_response_fails_alone(self):
        for mode, can in MODES.items():
            for do, cause in [
                ("hang", "within 700 ms"),
                ("huge", "max_response_size"),
                ("twice", "more responses|no position"),
            ]:
                if (mode, do) == ("unary", "twice"):
                    continue
                with self.subTest(mode=mode, do=do):
                    self.plain(can=can)
                    ids, errors = self.outcome(
                        ["", "", do, "", "", "", ""],
                        timeout_ms=700,
                        max_response_size=10_000,
                        retry_policy={"attempts": 1},
                    )
                    self.assertEqual((ids, list(errors)), ([1, 2, 4, 5, 6, 7], [3]))
                    self.assertRegex(errors[3], cause)
                    self.logged("id")

    def test_a_response_has_at_most_4_mib_by_default(self):
        self.plain()
        ids, errors = self.outcome(["huge", "vast", ""], retry_policy={"attempts": 1})
        self.assertEqual((ids, list(errors)), ([1, 3], [2]))
        self.assertIn("max_response_size", errors[2])

    def test_a_document_is_asked_about_once_while_it_lives(self):
        self.plain()
        stream = upsert(id=1) + upsert(id=1) + upsert(id=1, n=2) + change("delete", id=1)
        lines = self.run_on(stream, "--batch=1", spec=self.spec()).lines
        self.assertEqual([line["op"] for line in lines], ["insert", "delete", "insert", "delete"])
        self.assertEqual(
            (lines[0]["doc"], lines[2]["doc"], self.logged("id")),
            (lines[1]["doc"], lines[3]["doc"], [1, 1]),
        )
        self.assertIn(
            "verified 4 steps", self.freshet("verify", "spec.yaml", "in.jsonl", "--batch=1").err
        )

    def test_calls_overlap_up_to_their_limit_and_a_stage_keeps_their_order(self):
        self.plain()
        self.write("docs.json", json.dumps([{"id": n, "do": "slow"} for n in range(60)]))
        stages = (
            "pipeline: {in: {module: file, config: {path: docs.json, format: json}}, "
            "x: {module: transform, inputs: in, config: {plugin: p}}, "
            "out: {module: stdout, inputs: x}}"
        )
        result = self.freshet("run", self.write("spec.yaml", self.spec(max_in_flight=5) + stages))
        self.assertEqual([doc["id"] for doc in result.lines], list(range(60)))
        self.assertIn(max(self.logged("in_flight")), range(2, 6))

    def test_a_stage_rejects_a_change_that_becomes_several_rows_of_one_key(self):
        self.plain()
        spec = (
            self.spec()
            .replace("{key: id}", "{key: id, inputs: x}")
            .replace('{"@transform": p}', "")
        )
        spec += "pipeline:\n  in: {module: stdin}\n"
        spec += "  x: {module: transform, inputs: in, config: {plugin: p}}"
        result = self.freshet(
            "run", self.write("spec.yaml", spec), stdin=upsert(id=1, do="split") + upsert(id=2)
        )
        self.assertEqual((result.status, result.ids), (3, [(1, 2)]))
        self.assertRegex(result.err, "stdin:1: .*several documents")

    def test_the_stream_keeps_within_its_credits_and_its_pauses(self):
        for options in ({"credits": 1}, {"pauses": True}, {"holds": True}):
            with self.subTest(**options):
                self.plain(can=["streaming"], **options)
                self.assertEqual(self.outcome([""] * 20), (list(range(1, 21)), {}))
                self.assertEqual(self.logged("id"), list(range(1, 21)))
                controls = self.logged("control")
                self.assertEqual(
                    (controls[0], controls[-1], "FLUSH" in controls), ("START", "STOP", True)
                )
                self.assertEqual("PONG" in controls, "pauses" in options)

    def test_with_credits_withheld_nothing_is_sent_and_nothing_lost(self):
        self.plain(can=["streaming"], credits=0)
        ids, errors = self.outcome([""] * 5, timeout_ms=500, retry_policy={"attempts": 0})
        self.assertEqual((ids, list(errors), self.logged("id")), ([], [1, 2, 3, 4, 5], []))
        self.assertIn("gave no credit", errors[1])

    def test_an_unimplemented_stream_gives_way_to_unary_calls(self):
        self.plain(can=["streaming"], has_no_stream=True)
        self.assertEqual(self.outcome(["", ""]), ([1, 2], {}))
        self.assertIn("does not implement the stream", self.result.err)

    def live(self, deeds):
        process = self.start("--view=v", "--view=_errors", "--workers=1", spec=self.spec())
        process.stdin.write("".join(upsert(id=n, do=do) for n, do in enumerate(deeds, 1)).encode())
        return process

    def assert_all_come_to_the_view(self, process, lines, count):
        while sum(line["view"] == "v" for line in lines) < count:
            lines.append(self.next_line(process))
        out, err = process.communicate(timeout=PATIENCE)
        lines += map(json.loads, out.splitlines())
        self.assertEqual(
            sorted(line["doc"]["id"] for line in lines if line["view"] == "v"),
            list(range(1, count + 1)),
        )
        self.assertEqual(process.returncode, 0)
        self.assertRegex(err.decode(), "(?s)not healthy: .*healthy again")

    def test_a_plugin_that_is_killed_mid_step_and_restarted_loses_nothing(self):
        for mode, can in MODES.items():
            with self.subTest(mode):
                self.plain(f"127.0.0.1:{free_port()}", can=can)
                process = self.live(["", "", "", "", "die", "", "", ""])
                lines = [self.next_line(process) for _ in range(8)]
                answered = {line["doc"]["id"] for line in lines if line["view"] == "v"}
                self.assertEqual(
                    answered | {line["doc"]["key"][0] for line in lines if line["view"] != "v"},
                    set(range(1, 9)),
                )
                self.plain(self.address, can=can, is_mended=True)
                self.assert_all_come_to_the_view(process, lines, 8)
                self.assertEqual(set(self.logged("id")), set(range(1, 9)) - answered)

    def test_what_ran_out_of_attempts_is_tried_again_when_health_returns(self):
        self.plain()
        process = self.live([""])
        lines = [self.next_line(process)]
        self.write("log.sick", "")
        notice = self.next_text(process.stderr)
        self.assertEqual(notice, 'freshet: plugin "p": not healthy: feeling ill\n')
        process.stdin.write(upsert(id=2).encode())
        self.assertEqual(self.next_line(process)["view"], "_errors")
        (self.folder / "log.sick").unlink()
        self.assertEqual(
            [self.next_line(process)[field] for field in ("view", "op")], ["v", "delete"]
        )
        self.assertEqual((lines[0]["view"], self.logged("id")), ("v", [1, 2, 2, 2, 2]))

    def test_the_start_checks_readiness_and_metadata(self):
        self.plain(protocol=2)
        self.assertIn("version 2 of the protocol", self.run_on("", spec=self.spec()).err)
        self.plain()
        for settings, cause in [
            ({"version": "1.0.0"}, 'it has the version "2.0.0"'),
            ({"mode": "batch"}, "does not report batch=true"),
            (
                {"address": f"127.0.0.1:{free_port()}", "ready_timeout_ms": 100},
                "was not ready within 100 ms",
            ),
        ]:
            result = self.run_on(upsert(id=1), spec=self.spec(**settings))
            self.assertEqual((result.status, result.out), (1, ""))
            self.assertRegex(result.err, f'^freshet: plugin "p": .*{cause}')
            self.assertEqual(self.freshet("check", "spec.yaml").status, 0)
            self.assertIn(
                cause, self.freshet("plugins", "spec.yaml", "--output=json").lines[0]["health"]
            )

    def test_the_inventory_has_what_the_plugin_reports(self):
        self.plain(can=["batch"])
        line = self.freshet("plugins", self.write("spec.yaml", self.spec()), "--output=json").lines[
            0
        ]
        self.assertEqual(
            list(line.values())[:-1],
            ["p", "transformer", "plain", "2.0.0", ["unary", "batch"], "active", "ok"],
        )

    def test_tls_with_a_certificate_on_both_sides(self):
        command = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=plugin -addext "
            "subjectAltName=DNS:plugin"
        )
        pem = subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout
        self.plain(pem=pem)
        tls = dict.fromkeys(["ca", "cert", "key"], self.write("own.pem", pem)) | {
            "server_name": "plugin"
        }
        self.assertEqual(self.outcome([""], tls=tls), ([1], {}))
        self.assertEqual(self.run_on("", spec=self.spec(ready_timeout_ms=100)).status, 1)


class SdkTest(GrpcTest):
    def check_uppercase(self):
        stream = "".join(upsert(id=n, name="ada") for n in range(1500))
        for mode in ("stream", "unary"):
            result = self.run_on(
                stream, "--output=snapshot", "--workers=2", spec=self.spec(mode=mode)
            )
            self.assertEqual(
                (result.err, result.lines), ("", [{"id": n, "name": "ADA"} for n in range(1500)])
            )
        self.server.terminate()
        self.assertEqual(self.server.wait(PATIENCE), 0)

    def test_the_example_in_cpp(self):
        self.serve(BUILD / "uppercase_server", "127.0.0.1:0")
        self.check_uppercase()

    def test_the_example_in_python(self):
        self.serve(PYTHON, ROOT / "examples/plugins/uppercase.py", "127.0.0.1:0")
        self.check_uppercase()

    def test_what_a_python_function_can_answer(self):
        self.write(
            "own.py",
            """
from freshet_plugin import Retry, serve
def act(doc):
    if doc["do"] == "wait":
        raise Retry("busy", after_ms=1)
    return {"one": doc, "none": None, "list": [doc, doc], "yield": iter([doc])}[doc["do"]]
serve(act, "127.0.0.1:0")
""",
        )
        self.serve(PYTHON, self.folder / "own.py")
        ids, errors = self.outcome(["one", "none", "list", "yield", "wait", "other"])
        self.assertEqual(ids, [1, 3, 3, 4])
        self.assertEqual(
            errors,
            {
                5: 'plugin "p": busy (tried 3 times)',
                6: "plugin \"p\": KeyError: 'other' (tried 3 times)",
            },
        )
