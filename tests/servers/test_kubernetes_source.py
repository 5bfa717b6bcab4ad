"""Logging in to a real Kubernetes API server, and watching it."""

import json
import os
import sys

from api_server import encoded
from kubernetes_case import KEY, KubernetesTest, Run, numbers, server, start_server
from program import free_port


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
