"""The `kubernetes` module, against a real API server.

What such a server does only by chance or after minutes is played by a scripted one.
"""

import http.server
import json
import os
import sys
import threading
from urllib.parse import parse_qs, urlparse

from api_server import encoded, kubeconfig
from kubernetes_case import KEY, KubernetesTest, Run, dig, numbers, server, start_server
from program import ROOT, change, free_port


def setUpModule():
    start_server()


class SourceTest(KubernetesTest):
    def test_a_paged_list_is_one_step_and_the_watch_follows(self):
        for name in "abcde":
            self.create("configmaps", name)
        run = Run(self, self.watching(**{"page-size": 2}), "--batch", "1")
        listed = [("upsert", name) for name in "abcde"]
        run.wait_for(run.deltas, listed)
        self.patch("configmaps", "b", data={"k": "v"})
        self.delete("configmaps", "a")
        run.wait_for(run.deltas, [*listed, ("upsert", "b"), ("delete", "a")])
        run.wait_for(lambda: run.figure("cluster", "connected"), True)
        run.stop()
        lines = run.lines("t")
        self.assertEqual([line["step"] for line in lines], [1, 1, 1, 1, 1, 2, 3])
        self.assertEqual({line["doc"]["kind"] for line in lines}, {"ConfigMap"})
        self.assertEqual(lines[5]["doc"]["data"], {"k": "v"})

    def test_tables_name_their_resources_and_no_view_emits_before_all_are_listed(self):
        for name in "abcdefgh":
            self.create("widgets", name, kind="Widget")
            self.create("configmaps", name)
        self.create("configmaps", "orphan")
        same = {"@eq": ["$.cm.metadata.name", "$.widgets.metadata.name"]}
        ops = [{"@join": [same, {"anti": "widgets"}]}, {"@project": "$.cm"}]
        spec = self.spec(
            pipeline={
                name: {
                    "module": "kubernetes",
                    "config": {"namespace": self.namespace, "page-size": size},
                }
                for name, size in (("fast", 100), ("slow", 1))
            },
            tables={"cm": {"inputs": "fast"}, "widgets": {"inputs": "slow"}},
            views={"t": {"inputs": ["cm", "widgets"], "ops": ops, "key": KEY}},
        )
        run = Run(self, spec, "--batch", "1")
        run.wait_for(run.deltas, [("upsert", "orphan")])

    def test_selectors_and_a_predicate(self):
        for name, tier in (("a", "web"), ("b", "db"), ("c", "web")):
            self.create("widgets", name, {"labels": {"tier": tier}}, kind="Widget")
        resource = {
            "kind": "widgets.example.com",
            "labelSelector": {
                "matchExpressions": [{"key": "tier", "operator": "In", "values": ["web", "api"]}]
            },
            "fieldSelector": "metadata.name!=c",
            "predicate": "GenerationChanged",
        }
        run = Run(self, self.watching(resource), "--batch", "1")
        run.wait_for(run.deltas, [("upsert", "a")])
        self.patch("widgets", "a", metadata={"annotations": {"hidden": "yes"}})
        self.patch("widgets", "a", spec={"size": 2})
        self.patch("widgets", "a", metadata={"labels": {"tier": "db"}})
        run.wait_for(run.deltas, [("upsert", "a"), ("upsert", "a"), ("delete", "a")])

    def test_it_goes_on_after_a_cut_and_lists_again_after_a_410(self):
        relay = self.relay()
        for name in ("changed", "deleted", "kept"):
            self.create("configmaps", name)
        run = Run(self, self.watching(table={"columns": {"$.data.n": "integer"}}), "--batch", "1")
        run.wait_for(lambda: run.figure("cluster", "connected"), True)
        relay.cut()
        self.create("configmaps", "first")
        relay.mend()
        run.wait_for(lambda: run.deltas()[3:], [("upsert", "first")])

        relay.cut()
        run.wait_for(lambda: run.figure("cluster", "connected"), False)
        self.assertEqual(run.figure("cluster", "relists"), 0)
        self.patch("configmaps", "changed", data={"n": "1"})
        self.delete("configmaps", "deleted")
        self.create("configmaps", "new")
        self.create("configmaps", "refused", data={"n": "many"})
        server.restart()
        self.assertGreater(run.figure("cluster", "lag_seconds"), 0)
        relay.mend()
        run.wait_for(
            lambda: run.deltas()[4:],
            [("delete", "deleted"), ("upsert", "changed"), ("upsert", "new")],
        )
        self.assertEqual({line["step"] for line in run.lines("t")[4:]}, {3})
        run.wait_for(lambda: run.figure("cluster", "relists"), 1)
        run.wait_to_hear("column $.data.n")

    def test_with_state_a_restart_gives_only_the_difference(self):
        for name in ("changed", "deleted", "kept"):
            self.create("configmaps", name)
        run = Run(self, self.watching(), "--state", "state")
        run.wait_for(lambda: len(run.deltas()), 3)
        run.stop()
        self.patch("configmaps", "changed", data={"k": "v"})
        self.delete("configmaps", "deleted")
        run = Run(self, self.watching(), "--state", "state")
        run.wait_for(run.deltas, [("delete", "deleted"), ("upsert", "changed")])

    def heard_while_listing(self, resource="configmaps"):
        run = Run(self, self.watching(resource))
        run.wait_for(lambda: run.figure("cluster", "connected"), True)
        run.stop()
        return run.err.read_text()

    def test_a_missing_namespace_is_named_if_there_is_a_right_to_ask(self):
        self.assertEqual(self.heard_while_listing(), "")
        self.namespace = "shpo"
        self.assertIn('there is no namespace "shpo"', self.heard_while_listing())
        self.assertEqual(self.heard_while_listing("nodes"), "")

        rights = "/apis/rbac.authorization.k8s.io/v1"
        named = {"metadata": {"name": "lister"}}
        rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}
        server.call("POST", f"{rights}/clusterroles", named | {"rules": [rule]})
        binding = {
            "roleRef": {"kind": "ClusterRole", "name": "lister"},
            "subjects": [{"kind": "User", "name": "lister"}],
        }
        server.call("POST", f"{rights}/clusterrolebindings", named | binding)
        self.write("config", server.kubeconfig({"token": server.token, "as": "lister"}))
        self.assertEqual(self.heard_while_listing(), "")

    def test_a_deprecated_resource_is_warned_of_once(self):
        heard = self.heard_while_listing("endpoints")
        self.assertEqual(heard.count("the server warns: v1 Endpoints is deprecated"), 1)

    def test_a_wrong_group_or_version_is_named_with_the_right_one(self):
        apps = "; it has `{kind: Deployment, apiGroup: apps, version: v1}`"
        for resource, message in (
            (
                "widgets.exmaple.com",
                'API group "exmaple.com"; it has `{kind: Widget, apiGroup: example.com,',
            ),
            ("gadgets.exmaple.com", 'API group "exmaple.com"; did you mean "example.com"?'),
            ("pods.core", 'API group "core"; it has `{kind: Pod, apiGroup: "", version: v1}`'),
            ("deployments.v1.apps", 'API group "v1.apps"' + apps),
            ({"kind": "Deployment", "apiGroup": "apps/v1"}, 'API group "apps/v1"' + apps),
            ({"kind": "deploy", "apiGroup": ""}, 'resource "deploy" in the core group' + apps),
            ({"kind": "deploy", "version": "v9"}, 'resource "deploy" of version "v9"' + apps),
            ("Deploymnet.apps", 'resource "Deploymnet" in API group "apps"; did you mean'),
        ):
            with self.subTest(resource):
                result = self.freshet("run", self.watching(resource))
                self.assertEqual(result.status, 1)
                self.assertIn("the server has no " + message, result.err)

    def test_a_table_that_no_resource_is_named_for(self):
        for name in ("po", "podz"):
            spec = self.spec(
                pipeline={"cluster": {"module": "kubernetes", "config": {"resources": [name]}}},
                tables={"pods": {"inputs": ["cluster"]}},
            )
            self.assertRegex(
                self.freshet("run", spec).err,
                f'reads "pods", but `resources` has only "{name}"; .*whichever.* as: pods',
            )

    def test_a_map_of_labels_is_shown_as_a_selector(self):
        spec = self.watching({"kind": "pods", "labelSelector": {"app": "web"}})
        self.assertIn(
            "write `app=web` or `{matchLabels: {app: web}}`", self.freshet("check", spec).err
        )

    def test_a_signal_ends_the_wait_for_a_server(self):
        self.write("config", server.kubeconfig(server=f"https://127.0.0.1:{free_port()}"))
        run = Run(self, self.watching())
        run.wait_to_hear("trying again")
        run.stop()
        self.assertEqual(run.deltas(), [])


class LoginTest(KubernetesTest):
    def assert_can_watch(self, **config):
        self.create("configmaps", name := f"c{next(numbers)}")
        run = Run(self, self.watching(**config))
        run.wait_for(lambda: ("upsert", name) in run.deltas(), True)
        run.stop()
        self.assertNotIn(server.token, run.out.read_text() + run.err.read_text())

    def test_a_client_certificate_and_a_server_name(self):
        user = {
            "client-certificate": os.path.relpath(server.folder / "holder.crt", self.folder),
            "client-key-data": encoded((server.folder / "holder.key").read_bytes()),
        }
        self.write("own", server.kubeconfig(user, **{"tls-server-name": "kubernetes.default"}))
        self.write("config", "")
        self.assert_can_watch(kubeconfig="own", context="test")

    def test_a_command_is_asked_again_only_when_its_token_is_refused(self):
        script = """if True:
            import json, os, pathlib, sys
            calls = pathlib.Path(sys.argv[1])
            token = os.environ["GOOD"] if calls.exists() else "revoked"
            with calls.open("a") as log:
                print(os.environ["KUBERNETES_EXEC_INFO"], file=log)
            print(json.dumps({"status": {"token": token}}))"""
        command = {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": sys.executable,
            "args": ["-c", script, "calls; $HOME"],
            "env": [{"name": "GOOD", "value": server.token}],
            "provideClusterInfo": True,
        }
        self.write("config", server.kubeconfig({"exec": command}))
        self.assert_can_watch()
        calls = [
            json.loads(line) for line in (self.folder / "calls; $HOME").read_text().splitlines()
        ]
        self.assertEqual(
            [each["spec"]["cluster"]["server"] for each in calls],
            [f"https://127.0.0.1:{server.port}"] * 2,
        )

    def test_a_service_account(self):
        self.write("config", "")
        self.write("token", server.token + "\n")
        self.write("ca.crt", server.authority.read_bytes())
        os.environ.update(
            KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT=str(server.port)
        )
        self.assert_can_watch(**{"service-account": "."})

    def test_what_waiting_cannot_mend_ends_the_run(self):
        stranger = {
            "certificate-authority-data": encoded((server.folder / "users.crt").read_bytes())
        }
        for config, resource, message in (
            (server.kubeconfig(**stranger), "pods", "cannot verify the server"),
            (
                server.kubeconfig(**{"tls-server-name": "other.test"}),
                "pods",
                "cannot verify the server",
            ),
            (server.kubeconfig({"token": server.token + "0"}), "pods", "refuses the credentials"),
            (server.kubeconfig({"token": server.token + "\nX: y"}), "pods", "has a line break"),
            (
                server.kubeconfig({"token": server.weak_token}),
                "pods",
                'cannot list resource "pods"',
            ),
            (
                server.kubeconfig({"token": server.token, "as": "nobody"}),
                "pods",
                'User "nobody" cannot',
            ),
            (
                server.kubeconfig({"exec": {"command": "./none", "installHint": "Get it"}}),
                "pods",
                "Get it",
            ),
            (server.kubeconfig({"exec": {"command": "false"}}), "pods", "command false failed"),
            (server.kubeconfig({"auth-provider": {"name": "oidc"}}), "pods", "is not supported"),
            (server.kubeconfig()[:-1], "pods", "config:1: the kubeconfig is not valid YAML"),
            (server.kubeconfig(), "Deploymnet", 'did you mean "Deployment"'),
            (
                server.kubeconfig(),
                {"kind": "pods", "labelSelector": "a b&watch=1"},
                "unable to parse",
            ),
        ):
            with self.subTest(message):
                self.write("config", config)
                result = self.freshet("run", self.watching(resource))
                self.assertIn(result.status, (1, 2))
                self.assertIn(message, result.err)
                self.assertNotIn(server.token, result.out + result.err)


class SinkTest(KubernetesTest):
    def test_an_updater_creates_replaces_and_deletes(self):
        run = Run(self, self.writing("widgets"))
        first = {"labels": {"a": "1"}, "finalizers": ["example.com/never"]}
        run.send(self.doc("w", metadata=first, spec={"x": 1}, extra=1, status={"phase": "new"}))
        run.wait_for(lambda: self.get("widgets", "w", "status"), {"phase": "new"})
        run.send(self.doc("w", metadata={"labels": {"b": "2"}}, spec={"y": 2}))
        run.wait_for(lambda: self.get("widgets", "w", "spec"), {"y": 2})
        widget = self.get("widgets", "w")
        self.assertEqual(widget["metadata"]["labels"], {"a": "1", "b": "2"})
        self.assertEqual((widget.get("extra"), widget["status"]), (None, {"phase": "new"}))
        run.send(self.doc("w", "delete"))
        run.wait_for(lambda: self.get("widgets", "w"), None)

    def test_the_example_of_the_guide(self):
        example = ROOT / "examples/kubernetes/count.yaml"
        self.assertIn(example.read_text(), (ROOT / "docs/kubernetes.md").read_text())
        self.namespace = "default"
        containers = [{"name": "web", "image": "nginx"}]
        for name, app in (("web-1", "web"), ("db-1", "db")):
            self.create("pods", name, {"labels": {"app": app}}, spec={"containers": containers})
        run = Run(self, example)
        run.wait_for(lambda: self.get("configmaps", "web-pods", "data"), {"count": "1"})
        self.delete("pods", "web-1")
        run.wait_for(lambda: self.get("configmaps", "web-pods"), None)
        run.stop()
        self.assertEqual(run.out.read_text() + run.err.read_text(), "")

    def test_the_warnings_of_the_server_are_passed_on_once_and_only_so_many(self):
        lines = [self.doc(name, dta={"k": "v"}) for name in "ab"]
        lines += [self.doc("c", **{f"field{n}": 1 for n in range(30)})]
        result = self.freshet("run", self.writing(), stdin="".join(lines))
        prefix = 'freshet: stage "write", writing configmaps: '
        said = [line.removeprefix(prefix) for line in result.err.splitlines()]
        self.assertEqual(said[0], 'the server warns: unknown field "dta"')
        self.assertEqual(said[20:], ["no more of the server's warnings are printed"])
        self.assertEqual((result.status, len(set(said))), (0, 21))

    def test_a_signal_leaves_pending_writes_to_the_next_run(self):
        run = Run(self, self.writing(type="Patcher"))
        run.send(self.doc("absent", data={"k": "v"}))
        run.wait_to_hear("stays pending")
        run.stop()
        self.assertIn("writes that are still pending: 1", run.err.read_text())

    def test_a_patcher_removes_only_what_it_has_set(self):
        own = {"keep": 1, "list": [{"a": 1}, {"a": 2}]}
        self.create("widgets", "w", kind="Widget", spec=own | {"drop": 2})
        run = Run(self, self.writing("widgets", type="Patcher"))
        run.send(
            self.doc("w", spec={"drop": None, "old": {"x": 1}, "taken": 1, "list": [{"b": 1}]})
        )
        patched = {"keep": 1, "old": {"x": 1}, "taken": 1, "list": [{"a": 1, "b": 1}, {"a": 2}]}
        run.wait_for(lambda: self.get("widgets", "w", "spec"), patched)
        self.patch("widgets", "w", spec={"taken": 2})
        run.send(self.doc("w", spec={"xs": [1]}, status={"ok": True}))
        run.wait_for(lambda: self.get("widgets", "w", "status"), {"ok": True})
        self.assertEqual(self.get("widgets", "w", "spec"), own | {"taken": 2, "xs": [1]})
        run.send(self.doc("w", "delete"))
        run.wait_for(lambda: self.get("widgets", "w", "status", "ok"), None)
        self.assertEqual(self.get("widgets", "w", "spec"), own | {"taken": 2})

    def test_a_copy_of_an_older_version_waits_for_a_newer_one(self):
        older = self.create("configmaps", "a", data={"k": "old"})
        newer = self.patch("configmaps", "a", data={"k": "new"})
        run = Run(self, self.writing(type="Patcher"))
        run.send(change("upsert", **older, immutable=True))
        run.wait_to_hear("a copy of an older version")
        self.assertEqual(self.get("configmaps", "a"), newer)
        run.send(change("upsert", **newer, immutable=True))
        run.wait_for(lambda: self.get("configmaps", "a", "immutable"), True)

    def test_a_secret_is_patched_by_its_strings(self):
        self.create("secrets", "s", stringData={"own": "1"})
        run = Run(self, self.writing("secrets", type="Patcher"))
        run.send(self.doc("s", stringData={"k": "v"}))
        run.wait_for(lambda: self.get("secrets", "s", "data", "k"), encoded("v"))
        run.send(self.doc("s", "delete"))
        run.wait_for(lambda: self.get("secrets", "s", "data"), {"own": encoded("1")})

    def test_a_failed_write_stays_pending_and_holds_up_no_other(self):
        relay = self.relay()
        self.create("configmaps", "there")
        run = Run(self, self.writing(type="Patcher"))
        run.send(self.doc("late", data={"k": "1"}), self.doc("there", data={"k": "1"}))
        run.wait_for(lambda: run.figure("write", "pending"), 1)
        run.wait_to_hear('/late" stays pending')
        self.assertEqual(self.get("configmaps", "there", "data"), {"k": "1"})
        relay.cut()
        run.send(self.doc("there", data={"j": "2"}))
        run.wait_for(lambda: run.figure("write", "connected"), False)
        self.create("configmaps", "late")
        relay.mend()
        run.wait_for(lambda: run.figure("write", "pending"), 0)
        self.assertEqual(self.get("configmaps", "late", "data"), {"k": "1"})
        self.assertEqual(self.get("configmaps", "there", "data"), {"j": "2"})

    def test_pending_writes_outlive_a_kill(self):
        relay = self.relay()
        for name in "ab":
            self.create("configmaps", name)
        spec = self.writing(type="Patcher")
        run = Run(self, spec, "--state", "state")
        run.send(self.doc("a", data={"old": "1"}), self.doc("b", data={"old": "1"}))
        run.wait_for(lambda: run.figure("write", "writes"), 2)
        relay.cut()
        run.send(self.doc("a", data={"new": "1"}), self.doc("b", "delete"))
        run.wait_for(lambda: run.figure("write", "pending"), 2)
        run.wait_for(lambda: run.figure("write", "lag_seconds") > 2, True)
        run.kill()
        relay.mend()
        result = self.freshet("run", spec, "--state", "state")
        self.assertEqual(result.status, 0, result.err)
        self.assertEqual(
            [self.get("configmaps", name, "data") for name in "ab"], [{"new": "1"}, None]
        )
        self.assertIn(
            "--dry-run excludes --state",
            self.freshet("run", spec, "--state", "state", "--dry-run").err,
        )

    def test_a_run_that_ends_with_refused_writes_fails(self):
        self.create("configmaps", "bystander")
        names = ("", "..", "a/b", "a?b", "Upper")
        lines = [self.doc(name) for name in (*names, "good")]
        result = self.freshet("run", self.writing(), stdin="".join(lines))
        self.assertEqual(result.status, 1)
        self.assertIn("writes that are still pending: 5", result.err)
        lines += [self.doc(name, "delete") for name in names]
        result = self.freshet("run", self.writing(), "--batch", "1", stdin="".join(lines))
        self.assertEqual(result.status, 0, result.err)
        items = self.get("configmaps", "", "items")
        self.assertEqual([each["metadata"]["name"] for each in items], ["bystander", "good"])

    def test_a_dry_run_writes_nothing_and_the_key_is_checked(self):
        result = self.freshet("run", self.writing(), "--dry-run", stdin=self.doc("a"))
        self.assertEqual(
            [(line["op"], line["name"]) for line in result.lines if "op" in line], [("update", "a")]
        )
        result = self.freshet("run", self.writing(key="$.metadata.name"), stdin=self.doc("a"))
        self.assertIn("needs `key: [$.metadata.namespace, $.metadata.name]`", result.err)
        self.assertIsNone(self.get("configmaps", "a"))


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
