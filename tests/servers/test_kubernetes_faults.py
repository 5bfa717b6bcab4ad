"""What an API server does only by chance or after minutes, played by a scripted one."""

import http.server
import json
import threading
from urllib.parse import parse_qs, urlparse

from api_server import kubeconfig
from kubernetes_case import KubernetesTest, Run, dig, start_server


def setUpModule():
    start_server()


class ScriptedTest(KubernetesTest):
    def serve(self, *answers):
        """Gives each answer, a status and lines, to one request for config maps."""
        requests, left = [], list(answers)
        resources = {"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": True}]}
        discovery = {"/api/v1": (200, resources), "/api": (200, {}), "/apis": (200, {})}

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if self.path in discovery:
                    status, *lines = discovery[self.path]
                else:
                    query = {
                        name: values[0]
                        for name, values in parse_qs(urlparse(self.path).query).items()
                    }
                    requests.append(
                        query
                        | {
                            "body": json.loads(body or "null"),
                            "login": self.headers["Authorization"],
                        }
                    )
                    status, *lines = left.pop(0) if left else (503,)
                self.send_response(status)
                self.end_headers()
                self.wfile.write("".join(json.dumps(line) + "\n" for line in lines).encode())

            do_GET = do_PUT = answer  # noqa: N815

            def log_message(self, *_):
                pass

        scripted = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=scripted.serve_forever, args=(0.05,), daemon=True).start()
        self.addCleanup(scripted.shutdown)
        self.write(
            "config",
            kubeconfig({"server": f"http://127.0.0.1:{scripted.server_port}"}, {"token": "t"}),
        )
        return requests

    def item(self, name, version, **fields):
        return {
            "metadata": {"namespace": self.namespace, "name": name, "resourceVersion": version},
            **fields,
        }

    def test_bookmarks_and_every_kind_of_410(self):
        def page(names, **metadata):
            return 200, {"metadata": metadata, "items": [self.item(name, "1") for name in names]}

        requests = self.serve(
            page("ax", **{"continue": "p&2"}),
            (410, {}),
            page("ab", resourceVersion="5"),
            (200, {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "9"}}}),
            (200, {"type": "ERROR", "object": {"code": 410}}),
            page("by", **{"continue": "p"}),
            (410, {}),
            page("bc", resourceVersion="20"),
            (410, {}),
            page("bcd", resourceVersion="30"),
        )
        run = Run(self, self.watching(), "--batch", "1")
        run.wait_for(lambda: ("upsert", "d") in run.deltas(), True)
        self.assertEqual(
            [
                (line["step"], *delta)
                for line, delta in zip(run.lines("t"), run.deltas(), strict=True)
            ],
            [
                (1, "upsert", "a"),
                (1, "upsert", "b"),
                (2, "delete", "a"),
                (2, "upsert", "c"),
                (3, "upsert", "d"),
            ],
        )
        self.assertEqual(requests[1]["continue"], "p&2")
        self.assertEqual(
            [each["resourceVersion"] for each in requests if "watch" in each][:3], ["5", "9", "20"]
        )
        self.assertEqual({each["login"] for each in requests}, {None})  # There is no TLS.

    def test_a_conflict_is_retried_on_the_newer_object(self):
        newer = self.item("a", "2", data={"theirs": "1"})
        requests = self.serve((200, self.item("a", "1")), (409, {}), (200, newer), (200, {}))
        result = self.freshet(
            "run", self.writing(type="Patcher"), stdin=self.doc("a", data={"ours": "1"})
        )
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual(
            requests[3]["body"], self.item("a", "2", data={"theirs": "1", "ours": "1"})
        )

    def test_a_write_that_times_out_waits_behind_the_others(self):
        found = [(200, self.item(name, "1")) for name in "ab"]
        requests = self.serve(found[0], (504, {}), found[1], (200, {}), found[0], (200, {}))
        lines = "".join(self.doc(name, data={"k": "v"}) for name in "ab")
        result = self.freshet("run", self.writing(type="Patcher"), stdin=lines)
        self.assertEqual(result.status, 0, result.err)
        self.assertEqual(
            [dig(each, "body", "metadata", "name") for each in requests[1::2]], ["a", "b", "a"]
        )
