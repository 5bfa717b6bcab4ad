"""Δ-controller Operator files, run on files in place of a cluster."""

import json
import os
import unittest
from unittest import mock

from program import ROOT, ProgramTest

PUBLIC = ROOT.parent / "shared/data/operators"
POD = {"apiGroup": "", "kind": "Pod"}


def thing(kind, name, namespace="shop", metadata=None, **fields):
    return {
        "kind": kind,
        "metadata": {"namespace": namespace, "name": name, **(metadata or {})},
    } | fields


def pod(name, namespace="shop", **metadata):
    return thing("Pod", name, namespace, metadata)


def deleted(each):
    return {"type": "DELETED", "object": each}


def named(**fields):
    metadata = {"namespace": "$.metadata.namespace", "name": "$.metadata.name"}
    return {"@project": {"metadata": metadata, **fields}}


def controller(name, sources, pipeline, kind, **target):
    return {
        "name": name,
        "sources": sources,
        "pipeline": pipeline,
        "target": {"kind": kind, **target},
    }


class OfflineTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, KUBECONFIG=str(self.folder / "none")))

    def operator(self, *controllers):
        return self.write("operator.yaml", json.dumps({"controllers": controllers}, indent=1))

    def events(self, events, name="events.jsonl"):
        return self.write(name, "".join(json.dumps(each) + "\n" for each in events))

    def play(self, spec, events, *flags):
        for command in (["verify", "--batch", "1"], ["run", *flags]):
            result = self.freshet(command[0], spec, self.events(events), *command[1:])
            self.assertEqual(result.status, 0, result.err)
        return result.lines

    def content(self, spec, events, view):
        return self.play(spec, events, "--view", view, "--output", "snapshot")


class SourceTest(OfflineTest):
    def test_namespace_and_selector_apply_to_the_cluster_and_to_views(self):
        selector = {"matchExpressions": [{"key": "off", "operator": "DoesNotExist"}]}
        filters = {"namespace": "shop", "labelSelector": selector}
        spec = self.operator(
            controller("all", [POD], [], "All"),
            controller("direct", [POD | filters], [], "Direct"),
            controller("chained", [{"kind": "All"} | filters], [], "Chained"),
        )
        events = [pod("a"), pod("b"), pod("c", "other"), pod("b", labels={"off": "1"})]
        self.assertEqual(self.content(spec, events, "Direct"), [pod("a")])
        self.assertEqual(self.content(spec, events, "chained"), [pod("a")])
        self.assertEqual(len(self.content(spec, events, "All")), 3)

    def test_predicates(self):
        start = {"generation": 1, "resourceVersion": "0", "labels": {}, "annotations": {}}
        versions = [start]
        for field, value in (
            ("generation", 2),
            ("labels", {"a": "b"}),
            ("annotations", {"a": "b"}),
        ):
            versions.append(versions[-1] | {field: value, "resourceVersion": str(len(versions))})
        events = [pod("a", **each) for each in versions] + [deleted(pod("a"))]
        for predicate, passed in (
            ("GenerationChanged", ["0", "1", "gone"]),
            ("LabelChanged", ["0", "2", "gone"]),
            ("AnnotationChanged", ["0", "3", "gone"]),
            ("ResourceVersionChanged", ["0", "1", "2", "3", "gone"]),
            ({"Or": ["GenerationChanged", "AnnotationChanged"]}, ["0", "1", "3", "gone"]),
            ({"And": ["GenerationChanged", "LabelChanged"]}, ["0", "gone"]),
            ({"Not": ["LabelChanged"]}, ["1", "3"]),
        ):
            with self.subTest(predicate):
                spec = self.operator(controller("c", [POD | {"predicate": predicate}], [], "V"))
                seen = [
                    "gone" if line["op"] == "delete" else line["doc"]["metadata"]["resourceVersion"]
                    for line in self.play(spec, events, "--batch", "1")
                ]
                self.assertEqual(seen, passed)

    def test_a_predicate_remembers_across_files(self):
        spec = self.operator(controller("c", [POD | {"predicate": "LabelChanged"}], [], "V"))
        first, second = self.events([pod("a")], "1"), self.events([pod("a", generation=2)], "2")
        self.assertEqual(
            self.freshet("run", spec, first, second, "--output", "snapshot").lines, [pod("a")]
        )

    def test_one_kind_in_two_groups(self):
        sources = [
            {"apiGroup": group, "kind": "Event", "as": alias}
            for alias, group in (("old", ""), ("new", "events.k8s.io"))
        ]
        pipeline = [
            {"@join": True},
            {
                "@project": {
                    "metadata": {
                        "name": {"@concat": ["$.old.metadata.name", "$.new.metadata.name"]}
                    }
                }
            },
        ]
        events = [
            thing("Event", "a", apiVersion="v1"),
            thing("Event", "b", apiVersion="events.k8s.io/v1"),
        ]
        spec = self.operator(controller("c", sources, pipeline, "V"))
        self.assertEqual(self.content(spec, events, "V"), [{"metadata": {"name": "ab"}}])

    def test_objects_with_no_kind_from_a_named_file_or_stdin(self):
        spec = self.operator(
            controller("all", [POD], [], "All"),
            controller("c", [POD | {"namespace": "shop"}], [], "V"),
        )
        items = [{"metadata": pod(name, name)["metadata"]} for name in ("shop", "other")]
        result = self.freshet(
            "run",
            spec,
            "Pod=-",
            "--view",
            "V",
            "--output",
            "snapshot",
            stdin=json.dumps({"items": items}),
        )
        self.assertEqual(result.lines, items[:1])

    def test_secrets_are_decoded_and_a_dry_run_hides_them(self):
        secret = {"apiGroup": "", "kind": "Secret"}
        spec = self.operator(controller("copy", [secret], [named(stringData="$.data")], **secret))
        events = [thing("Secret", "s", data={"text": "aHVudGVyMg==", "binary": "/w=="})]
        self.assertEqual(
            self.content(spec, events, "copy")[0]["stringData"],
            {"text": "hunter2", "binary": "/w=="},
        )
        self.assertEqual(
            self.play(spec, events, "--dry-run")[0]["doc"]["stringData"],
            {"text": "***", "binary": "***"},
        )

    def test_a_dry_run_hides_the_copy_of_a_secret_that_kubectl_leaves(self):
        secret = {"apiGroup": "", "kind": "Secret"}
        spec = self.operator(controller("copy", [secret], [{"@select": True}], **secret))
        applied = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
        events = [thing("Secret", "s")]
        events[0].get("object", events[0])["metadata"]["annotations"] = applied
        written = self.play(spec, events, "--dry-run")[0]["doc"]
        self.assertEqual(written["metadata"]["annotations"], dict.fromkeys(applied, "***"))

    def test_one_shot_seeds_a_view_and_periodic_is_no_input(self):
        sources = [{"kind": "Start", "type": "OneShot"}, {"kind": "Tick", "type": "Periodic"}]
        spec = self.operator(
            controller("seed", sources, [named(at="@now", since="$.metadata.labels")], "V"),
            controller("other", [POD], [], "W"),
        )
        [seed] = self.content(spec, [pod("a")], "V")
        self.assertEqual(seed["metadata"]["name"], "one-shot-trigger")
        self.assertEqual(seed["since"], {"dcontroller.io/last-triggered": seed["at"]})

    def test_with_state_one_shot_triggers_once_and_a_file_goes_on(self):
        spec = self.operator(
            controller(
                "seed", [{"kind": "Start", "type": "OneShot"}], [named(n={"@rnd": [0, 2**60]})], "V"
            ),
            controller("pods", [POD], [], "V"),
        )
        for events, keys in (
            ([pod("a")], ["one-shot-trigger", "a"]),
            ([pod("a"), pod("b")], ["b"]),
        ):
            result = self.freshet("run", spec, self.events(events), "--state", "state")
            self.assertEqual([line["key"][1] for line in result.lines], keys, result.err)

    def test_periodic_draws_again(self):
        sources = [
            {"kind": "Start", "type": "OneShot"},
            {"kind": "Tick", "type": "Periodic", "parameters": {"period": "20ms"}},
        ]
        draw = {"@rnd": [0, 2**60]}
        pipeline = [{"@select": {"@gte": [draw, 0]}}, named(n=draw)]
        process = self.start(
            spec=json.dumps({"controllers": [controller("c", sources, pipeline, "V")]})
        )
        self.assertEqual(len({self.next_line(process)["doc"]["n"] for _ in range(3)}), 3)


class ViewTest(OfflineTest):
    def test_of_several_updaters_the_last_shows_until_it_goes(self):
        spec = self.operator(
            controller("pods", [POD], [named(by="pod")], "V"),
            controller(
                "services", [{"apiGroup": "", "kind": "Service"}], [named(by="service")], "V"
            ),
        )
        service = thing("Service", "a")
        lines = self.play(
            spec, [pod("a"), service, deleted(service), deleted(pod("a"))], "--batch", "1"
        )
        self.assertEqual(
            [(line["view"], line["op"], line["doc"]["by"]) for line in lines],
            [
                ("V", "upsert", "pod"),
                ("V", "upsert", "service"),
                ("V", "upsert", "pod"),
                ("V", "delete", "pod"),
            ],
        )

    def test_a_patch_merges_and_is_taken_back(self):
        spec = self.operator(
            controller("base", [POD], [named(spec="$.spec")], "V"),
            controller("patch", [{"kind": "Patch"}], [named(spec="$.spec")], "V", type="Patcher"),
        )
        spec_before = {"keep": 1, "drop": 2, "list": [{"a": 1}, 2, 3]}
        patch = thing("Patch", "a", spec={"drop": None, "list": [{"b": 2}, 9], "new": {"x": None}})
        events = [patch, thing("Patch", "absent", spec={}), thing("Pod", "a", spec=spec_before)]
        self.assertEqual(
            [each["spec"] for each in self.content(spec, events, "V")],
            [{"keep": 1, "list": [{"a": 1, "b": 2}, 9, 3], "new": {}}],
        )
        self.assertEqual(self.content(spec, [*events, deleted(patch)], "V")[0]["spec"], spec_before)

    def test_patchers_of_their_own_source_apply_in_order(self):
        view = [{"kind": "V"}]
        spec = self.operator(
            controller("reader", view, [], "Copy"),
            controller("double", view, [named(n={"@mul": ["$.n", 2]})], "V", type="Patcher"),
            controller("next", view, [named(m={"@add": ["$.n", 1]})], "V", type="Patcher"),
            controller("base", [POD], [named(n="$.n")], "V"),
        )
        [result] = self.content(spec, [thing("Pod", "a", n=1), thing("Pod", "a", n=5)], "Copy")
        self.assertEqual((result["n"], result["m"]), (10, 11))

    def test_a_cycle_through_another_view_ends_at_its_patcher(self):
        spec = self.operator(
            controller("back", [{"kind": "W"}], [named(seen="$.n")], "V", type="Patcher"),
            controller("forth", [{"kind": "V"}], [named(n="$.n")], "W"),
        )
        self.assertEqual(
            self.content(spec, [thing("V", "a", n=3)], "V"), [thing("V", "a", n=3, seen=3)]
        )


class FileTest(OfflineTest):
    def test_the_example_and_its_dry_run(self):
        files = [ROOT / "examples/operator" / name for name in ("usage.yaml", "events.jsonl")]
        result = self.freshet("run", *files, "--dry-run", "--batch", "1")
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual(
            [
                (line["op"], line["name"], *line["doc"]["metadata"]["annotations"].values())
                for line in result.lines
            ],
            [
                ("patch", "shop", "1"),
                ("patch", "shop", "2"),
                ("patch", "search", "1"),
                ("unpatch", "search", "1"),
            ],
        )
        self.assertEqual(
            {line["view"] for line in self.freshet("run", *files).lines}, {"Usage", "note-usage"}
        )
        self.assertIn("module: kubernetes", self.freshet("check", files[0], "--expand").out)
        self.assertEqual(self.freshet("check", ROOT / "examples/kubernetes/live.yaml").status, 0)

    def test_mistakes_are_refused_with_their_line(self):
        def with_source(**more):
            return [controller("c", [POD | more], [], "V")]

        for controllers, message in (
            ([], "needs its controllers"),
            ([{"name": "c", "sources": [POD]}], 'controller "c" needs its target'),
            (with_source() * 2, 'the name "c" is taken'),
            (with_source(labelSelectors={}), 'did you mean "labelSelector"'),
            (with_source(labelSelector={"matchLabels": {"a": "b,c=d"}}), "a valid label value"),
            (with_source(labelSelector={"matchLabels": {"a": None}}), "a valid label value"),
            (with_source(labelSelector={"app": "web"}), "write `{matchLabels: {app: web}}`"),
            (with_source(labelSelector={"matchLabel": {"a": "b"}}), 'did you mean "matchLabels"'),
            (with_source(predicate="LabelsChanged"), 'did you mean "LabelChanged"'),
            (with_source(predicate={"Not": []}), "Not takes one predicate"),
            (with_source(type="Periodic"), "needs another"),
            (with_source(type="Periodic", parameters={"period": 5}), "with its unit"),
            ([controller("c", [POD, POD], [], "V")], "rename one with `as`"),
            ([controller("c", [POD], [], "V", type="Patch")], 'did you mean "Patcher"'),
            ([controller("c", [POD], [{"@selct": True}], "V")], 'did you mean "@select"'),
            ([controller("c", [{"kind": "V"}], [], "V")], "make it a Patcher"),
        ):
            with self.subTest(message):
                result = self.freshet("check", self.operator(*controllers))
                self.assertEqual(result.status, 2)
                self.assertRegex(result.err, r"operator\.yaml:\d+: ")
                self.assertIn(message, result.err)

    def test_a_source_with_no_group_is_warned_of_unless_files_feed_it(self):
        spec = self.operator(controller("c", [{"kind": "Pod"}], [], "V"))
        self.assertRegex(
            self.freshet("check", spec).err,
            r'operator\.yaml:6: "Pod" is a view that no controller updates.*`apiGroup: ""`',
        )
        self.assertEqual(self.freshet("run", spec, self.events([pod("a")])).err, "")

    def test_another_kind_is_refused_by_name(self):
        spec = self.write("a.yaml", "apiVersion: dcontroller.io/v1alpha1\nkind: Operater\nspec: {}")
        result = self.freshet("check", spec)
        self.assertEqual(result.status, 2)
        self.assertIn(
            'a.yaml:2: only the kind Operator can be run, and this is "Operater"', result.err
        )

    def test_with_no_input_it_wants_a_cluster(self):
        result = self.freshet("run", self.operator(controller("c", [POD], [], "V")))
        self.assertEqual(result.status, 2)
        self.assertIn("there is no kubeconfig at", result.err)


@unittest.skipUnless(PUBLIC.exists(), "no copy of Δ-controller's files lies beside the checkout")
class PublicOperatorTest(OfflineTest):
    def events_for_all(self):
        watched = {"app": "web", "dcontroller.io/health-monitor": "enabled"}
        ports = [{"port": 80, "targetPort": 8080, "protocol": "TCP"}]
        endpoints = [
            {"addresses": [f"192.0.2.{n}"], "conditions": {"ready": n != 2}} for n in (3, 2, 1)
        ]
        return [
            *(
                thing(
                    kind,
                    ready,
                    metadata={"labels": watched},
                    status={"conditions": [{"type": "Ready", "status": ready}]},
                )
                for kind in ("Pod", "PodView")
                for ready in ("True", "False")
            ),
            thing(
                "Service",
                "web",
                metadata={
                    "annotations": {"dcontroller.io/endpointslice-controller-enabled": "true"}
                },
                spec={"type": "ClusterIP", "ports": ports},
            ),
            thing(
                "EndpointSlice",
                "web-1",
                metadata={"labels": {"kubernetes.io/service-name": "web"}},
                endpoints=endpoints,
            ),
            thing("ConfigMap", "settings", metadata={"resourceVersion": "7"}),
            thing(
                "Deployment",
                "web",
                metadata={"annotations": {"dcontroller.io/related-configmap": "settings"}},
            ),
            thing("ConfigDeployment", "link", spec={"configMap": "settings", "deployment": "web"}),
        ]

    def test_each_gives_its_result(self):
        files = sorted(PUBLIC.glob("*/*.yaml"))
        self.assertEqual(len(files), 11)
        for file in files:
            with self.subTest(file):
                self.check(file)

    def check(self, file):
        events = self.events_for_all()
        if "endpointslice-" in file.name:
            specs = [each["spec"] for each in self.content(file, events, "EndpointView")]
            ready = ["192.0.2.1", "192.0.2.3"]
            if "gather" in file.name:
                self.assertEqual(
                    [(each["port"], each["addresses"]) for each in specs], [(80, ready)]
                )
            else:
                self.assertEqual(sorted(each["address"] for each in specs), ready)
            return
        [write] = self.play(file, events, "--dry-run")
        expected = ("Deployment.apps", "web", {"dcontroller.io/configmap-version": "7"})
        if "health" in file.name:
            expected = ("Service", "web", {"dcontroller.io/pod-ready": "1/2"})
        if "annotator" in file.name:
            expected = (
                "EndpointSlice.discovery.k8s.io",
                "web-1",
                {"dcontroller.io/service-type": "ClusterIP"},
            )
        annotated = write["doc"].get("spec", {}).get("template", write["doc"])
        self.assertEqual(
            (write["resource"], write["name"], annotated["metadata"]["annotations"]), expected
        )
