"""Operator files, against a real API server."""

import random
import time
import unittest

from kubernetes_case import KubernetesTest, Run, dig, numbers, server, start_server
from program import ROOT

PUBLIC = ROOT.parent / "shared/data/operators"
CONTAINERS = {"containers": [{"name": "app", "image": "app"}]}


def setUpModule():
    start_server()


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
    def check_each(self, pattern, count, check, name):
        """Each file gets objects of another name."""
        files = list(PUBLIC.glob(pattern))
        self.assertEqual(len(files), count)
        for number, file in enumerate(files):
            with self.subTest(file):
                check(file, f"{name}{number}")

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
        self.check_each("*/svc-health-operator.yaml", 2, self.check_service_health, "web")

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
        self.check_each("*/*config*.yaml", 3, self.check_config_map, "app")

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
