"""The `kubernetes` module and Operator files, against a real API server.

What such a server does only by chance or after minutes is played by a scripted one.
"""

import http.server
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
import unittest
from unittest import mock
from urllib.parse import parse_qs, urlparse

from api_server import ApiServer, Relay, encoded, kubeconfig
from program import PATIENCE, PROGRAM, ROOT, ProgramTest, change, free_port

PUBLIC = ROOT.parent / "shared/data/operators"
KEY = ["$.metadata.namespace", "$.metadata.name"]
GROUPS = {
    "deployments": "apps/v1",
    "endpointslices": "discovery.k8s.io/v1",
    "widgets": "example.com/v1",
    "configdeployments": "dcontroller.io/v1alpha1",
}
CONTAINERS = {"containers": [{"name": "app", "image": "app"}]}
server = ApiServer()
numbers = itertools.count()


def setUpModule():
    unittest.enterModuleContext(server)
    for kind in ("Widget", "ConfigDeployment"):
        plural = kind.lower() + "s"
        group, version = GROUPS[plural].split("/")
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        }
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        server.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        wait_for(
            lambda plural=plural: server.call("GET", f"/apis/{GROUPS[plural]}") is not None, True
        )


def wait_for(probe, expected):
    deadline = time.monotonic() + PATIENCE
    while (seen := probe()) != expected:
        assert time.monotonic() < deadline, f"{seen!r} never became {expected!r}"
        time.sleep(0.05)


def dig(value, *names):
    for name in names:
        value = (value or {}).get(name)
    return value


class Run:
    """The program in the background, with its output in files."""

    def __init__(self, test, spec, *flags):
        self.out, self.err = (test.folder / f"{next(numbers)}.txt" for _ in range(2))
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = subprocess.Popen(
                [PROGRAM, "run", spec, *flags],
                cwd=test.folder,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                bufsize=0,
            )
        test.enterContext(self.process)
        test.addCleanup(self.process.kill)

    def lines(self, view=None):
        whole = [json.loads(line) for line in self.out.read_text().split("\n")[:-1]]
        return [line for line in whole if line.get("view") == view]

    def deltas(self, view="t"):
        return [(line["op"], line["doc"]["metadata"]["name"]) for line in self.lines(view)]

    def figure(self, stage, name):
        return [None, *(line[name] for line in self.lines() if line.get("stage") == stage)][-1]

    def wait_for(self, probe, expected):
        def while_running():
            assert self.process.poll() is None, "the program has ended"
            return probe()

        try:
            wait_for(while_running, expected)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.err.read_text()}") from None

    def wait_to_hear(self, text):
        self.wait_for(lambda: text in self.err.read_text(), True)

    def send(self, *lines):
        self.process.stdin.write(
            "".join(['{"op":"begin"}\n', *lines, '{"op":"commit"}\n']).encode()
        )

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE) == 0, self.err.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


class KubernetesTest(ProgramTest):
    """Each test has its own kubeconfig, and its own namespace."""

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, KUBECONFIG=str(self.folder / "config")))
        self.write("config", server.kubeconfig())
        self.namespace = f"test-{next(numbers)}"
        server.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})

    def path(self, plural, name=""):
        root = f"/apis/{GROUPS[plural]}" if plural in GROUPS else "/api/v1"
        return f"{root}/namespaces/{self.namespace}/{plural}/{name}".rstrip("/")

    def create(self, plural, name, metadata=None, **fields):
        body = {"metadata": {"name": name, **(metadata or {})}, **fields}
        if "kind" in body:
            body["apiVersion"] = GROUPS[plural]
        return server.call("POST", self.path(plural), body)

    def patch(self, plural, name, **fields):
        return server.call("PATCH", self.path(plural, name), fields)

    def delete(self, plural, name):
        server.call("DELETE", self.path(plural, name) + "?gracePeriodSeconds=0")

    def get(self, plural, name, *fields):
        return dig(server.call("GET", self.path(plural, name)), *fields)

    def relay(self):
        relay = Relay(server.port)
        self.addCleanup(relay.close)
        self.write("config", server.kubeconfig(server=f"https://127.0.0.1:{relay.port}"))
        return relay

    def spec(self, **sections):
        return self.write("spec.yaml", json.dumps(sections, indent=1))

    def watching(self, resource="configmaps", table=None, **config):
        entry = {"kind": resource} if isinstance(resource, str) else resource
        config |= {"resources": [entry | {"as": "t"}], "namespace": self.namespace}
        return self.spec(
            pipeline={
                "cluster": {"module": "kubernetes", "config": config},
                "print": {"module": "stdout", "inputs": ["t", "_stats"]},
            },
            tables={"t": {"inputs": ["cluster"], **(table or {})}},
        )

    def writing(self, resource="configmaps", key=KEY, **config):
        sink = {
            "module": "kubernetes",
            "inputs": ["t"],
            "config": {"resources": resource, **config},
        }
        stats = {"module": "stdout", "inputs": ["_stats"]}
        return self.spec(pipeline={"write": sink, "print": stats}, tables={"t": {"key": key}})

    def doc(self, name, op="upsert", metadata=None, **fields):
        return change(
            op, metadata={"namespace": self.namespace, "name": name, **(metadata or {})}, **fields
        )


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


class OperatorTest(KubernetesTest):
    def operator(self, sources, pipeline, **target):
        return self.spec(
            controllers=[{"name": "c", "sources": sources, "pipeline": pipeline, "target": target}]
        )

    def test_it_patches_its_own_source_settles_and_patches_a_replacement(self):
        relay = self.relay()
        kind = {"apiGroup": "", "kind": "ConfigMap"}
        metadata = {
            "namespace": "$.metadata.namespace",
            "name": "$.metadata.name",
            "labels": {"size": "$.data.size"},
        }
        spec = self.operator(
            [kind | {"namespace": self.namespace}],
            [{"@project": {"metadata": metadata}}],
            **kind,
            type="Patcher",
        )

        def label(name):
            return self.get("configmaps", name, "metadata", "labels", "size")

        self.create("configmaps", "a", data={"size": "big"})
        run = Run(self, spec)
        run.wait_for(lambda: label("a"), "big")
        settled = self.get("configmaps", "a")
        self.create("configmaps", "later", data={"size": "small"})
        run.wait_for(lambda: label("later"), "small")
        self.assertEqual(self.get("configmaps", "a"), settled)
        relay.cut()
        self.delete("configmaps", "a")
        self.create("configmaps", "a", data={"size": "big"})
        relay.mend()
        run.wait_for(lambda: label("a"), "big")

    def test_one_shot_writes_and_periodic_repairs(self):
        sources = [{"kind": "Start", "type": "OneShot"}]
        seed = [
            {
                "@project": {
                    "metadata": {"namespace": self.namespace, "name": "seed"},
                    "data": {"k": "v"},
                }
            }
        ]
        result = self.freshet("run", self.operator(sources, seed, apiGroup="", kind="ConfigMap"))
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual(self.get("configmaps", "seed", "data"), {"k": "v"})
        sources.append({"kind": "Tick", "type": "Periodic", "parameters": {"period": "100ms"}})
        run = Run(self, self.operator(sources, seed, apiGroup="", kind="ConfigMap"))
        for _ in range(2):
            self.delete("configmaps", "seed")
            run.wait_for(lambda: self.get("configmaps", "seed", "data"), {"k": "v"})

    def test_with_state_a_mirror_ends_right_whenever_it_is_killed(self):
        source = {"apiGroup": "", "kind": "ConfigMap", "namespace": self.namespace}
        metadata = {"namespace": "$.metadata.namespace", "name": "$.metadata.name"}
        pipeline = [{"@project": {"metadata": metadata, "spec": "$.data"}}]
        spec = self.operator([source], pipeline, apiGroup="example.com", kind="Widget")
        chance, wanted = random.Random(1), {}

        def churn():
            for name in chance.sample("abcdefgh", 4):
                data = {"n": str(next(numbers))}
                if name not in wanted:
                    wanted[name] = self.create("configmaps", name, data=data)["data"]
                elif chance.random() < 0.5:
                    wanted[name] = self.patch("configmaps", name, data=data)["data"]
                else:
                    self.delete("configmaps", name)
                    del wanted[name]

        def mirror():
            items = self.get("widgets", "", "items")
            return {each["metadata"]["name"]: each["spec"] for each in items}

        for _ in range(10):
            churn()
            run = Run(self, spec, "--state", "state")
            run.wait_for(mirror, wanted)
            churn()
            time.sleep(chance.random() * 0.02)
            run.kill()
        Run(self, spec, "--state", "state").wait_for(mirror, wanted)

    def test_the_example(self):
        self.create("pods", "a", spec=CONTAINERS)
        self.create("pods", "b", {"labels": {"tier": "system"}}, spec=CONTAINERS)
        run = Run(self, ROOT / "examples/operator/usage.yaml")
        path = f"/api/v1/namespaces/{self.namespace}"
        run.wait_for(
            lambda: dig(server.call("GET", path), "metadata", "annotations"),
            {"example.com/pods": "1"},
        )


@unittest.skipUnless(PUBLIC.exists(), "no copy of Δ-controller's files lies beside the checkout")
class PublicOperatorTest(KubernetesTest):
    def service(self, name, **metadata):
        self.create("services", name, metadata, spec={"ports": [{"port": 80}]})

    def check_service_health(self, file, name):
        def set_ready(pod, status):
            self.patch(
                "pods",
                f"{pod}/status",
                status={"conditions": [{"type": "Ready", "status": status}]},
            )

        def expect(health):
            field = ("metadata", "annotations", "dcontroller.io/pod-ready")
            run.wait_for(lambda: self.get("services", name, *field), health)

        self.service(name)
        labels = {"app": name, "dcontroller.io/health-monitor": "enabled"}
        for pod in (f"{name}-1", f"{name}-2"):
            self.create("pods", pod, {"labels": labels}, spec=CONTAINERS)
        set_ready(f"{name}-1", "True")
        run = Run(self, file)
        expect("1/2")
        set_ready(f"{name}-2", "True")
        expect("2/2")
        self.patch(
            "pods", f"{name}-1", metadata={"labels": {"dcontroller.io/health-monitor": None}}
        )
        expect("1/1")
        self.delete("pods", f"{name}-2")
        expect(None)
        run.stop()

    def test_service_health(self):
        files = list(PUBLIC.glob("*/svc-health-operator.yaml"))
        self.assertEqual(len(files), 2)
        for number, file in enumerate(files):
            with self.subTest(file):
                self.check_service_health(file, f"web{number}")

    def check_config_map(self, file, name):
        def expect(version):
            field = (
                "spec",
                "template",
                "metadata",
                "annotations",
                "dcontroller.io/configmap-version",
            )
            run.wait_for(lambda: self.get("deployments", name, *field), version)

        template = {"metadata": {"labels": {"app": name}}, "spec": CONTAINERS}
        annotations = {"dcontroller.io/related-configmap": name}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        self.create("deployments", name, {"annotations": annotations}, spec=spec)
        self.create(
            "configdeployments",
            name,
            kind="ConfigDeployment",
            spec={"configMap": name, "deployment": name},
        )
        run = Run(self, file)
        expect(self.create("configmaps", name)["metadata"]["resourceVersion"])
        expect(self.patch("configmaps", name, data={"k": "v"})["metadata"]["resourceVersion"])
        self.delete("configmaps", name)
        expect(None)
        run.stop()
        self.assertEqual(self.get("deployments", name, "metadata", "generation"), 4)

    def test_config_maps(self):
        files = list(PUBLIC.glob("*/*config*.yaml"))
        self.assertEqual(len(files), 3)
        for number, file in enumerate(files):
            with self.subTest(file):
                self.check_config_map(file, f"app{number}")

    def test_endpoint_slices(self):
        self.service("web", annotations={"dcontroller.io/endpointslice-controller-enabled": "true"})
        endpoints = [{"addresses": ["192.0.2.1"], "conditions": {"ready": True}}]
        labels = {"kubernetes.io/service-name": "web"}
        self.create(
            "endpointslices", "web", {"labels": labels}, addressType="IPv4", endpoints=endpoints
        )
        files = list(PUBLIC.glob("*/endpointslice-*.yaml"))
        self.assertEqual(len(files), 4)
        for run in [Run(self, file) for file in files]:
            run.wait_for(lambda run=run: "192.0.2.1" in str(run.lines("EndpointView")), True)
        run = Run(self, PUBLIC / "dcontroller/endpointslice_annotator.yaml")
        annotations = {"dcontroller.io/service-type": "ClusterIP"}
        run.wait_for(
            lambda: self.get("endpointslices", "web", "metadata", "annotations"), annotations
        )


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
