"""Writing objects to a real Kubernetes API server."""

from api_server import encoded
from kubernetes_case import KubernetesTest, Run, start_server
from program import ROOT, change


def setUpModule():
    start_server()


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
