"""What the tests against a real Kubernetes API server share."""

import itertools
import json
import os
import signal
import subprocess
import time
import unittest
from unittest import mock

from api_server import ApiServer, Relay
from program import PATIENCE, PROGRAM, ProgramTest, change

KEY = ["$.metadata.namespace", "$.metadata.name"]
GROUPS = {
    "deployments": "apps/v1",
    "endpointslices": "discovery.k8s.io/v1",
    "widgets": "example.com/v1",
    "configdeployments": "dcontroller.io/v1alpha1",
}
server = ApiServer()
numbers = itertools.count()


def start_server():
    """For the tests of one module, with the custom resources that they use."""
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
