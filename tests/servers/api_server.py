"""A real kube-apiserver with its etcd, on loopback. No kubelet or controller runs beside it."""

import base64
import contextlib
import http.client
import json
import os
import secrets
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from program import free_port
from server_process import ServerProcess

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "freshet"
PROGRAMS = CACHE / "kubernetes" / "bin"
START_SECONDS = 240


def install():
    if not all((PROGRAMS / name).exists() for name in ("kube-apiserver", "etcd")):
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", PROGRAMS.parent]
        packages = ["kubernetes-server=1.34", "etcd"]
        subprocess.run(
            [*command, "--override-channels", "-c", "conda-forge", *packages], check=True
        )


def encoded(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


class ApiServer:
    """It knows two tokens: `token` may do everything, and `weak_token` nothing."""

    def __init__(self):
        self.token, self.weak_token = secrets.token_hex(16), secrets.token_hex(16)
        self.processes = {}

    def __enter__(self):
        install()
        self.port, self.etcd_port = free_port(), free_port()
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(lambda: [self.end(name) for name in list(self.processes)])
            self.make_credentials()
            etcd = f"http://127.0.0.1:{self.etcd_port}"
            self.launch(
                "etcd",
                "--data-dir=etcd",
                f"--listen-client-urls={etcd}",
                f"--advertise-client-urls={etcd}",
                f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            )
            self.start()
            self.cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def make_credentials(self):
        (self.folder / "tokens.csv").write_text(
            f"{self.token},admin,1,system:masters\n{self.weak_token},weak,2\n"
        )
        new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        for arguments in (
            "genrsa -out accounts.key 2048",
            f"req -x509 {new_key} -subj /CN=users -keyout users.key -out users.crt",
            f"req -x509 {new_key} -subj /O=system:masters/CN=holder -keyout holder.key"
            " -out holder.crt -CA users.crt -CAkey users.key",
        ):
            subprocess.run(
                ["openssl", *arguments.split()], cwd=self.folder, check=True, capture_output=True
            )

    def launch(self, name, *flags):
        command = [PROGRAMS / name, *flags]
        self.processes[name] = ServerProcess(command, self.folder / f"{name}.log")

    def end(self, name):
        self.processes.pop(name).kill()

    def start(self):
        self.launch(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--cert-dir=certs",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--permit-address-sharing",
            "--endpoint-reconciler-type=none",
            "--token-auth-file=tokens.csv",
            "--client-ca-file=users.crt",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            f"--service-account-issuer=https://127.0.0.1:{self.port}",
            "--service-cluster-ip-range=10.96.0.0/24",
        )
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            for name, process in self.processes.items():
                if not process.is_running():
                    raise RuntimeError(f"{name} has ended:\n{process.last_words()}")
            if time.monotonic() > deadline:
                log = self.processes["kube-apiserver"].last_words()
                raise TimeoutError(f"the API server never got ready:\n{log}")
            time.sleep(0.25)

    def restart(self):
        """It then has no history from before, so a watch from there gets a 410."""
        self.end("kube-apiserver")
        self.start()

    def is_ready(self):
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            return False

    @property
    def authority(self):
        return self.folder / "certs" / "apiserver.crt"

    def request(self, method, path, body=None):
        context = ssl.create_default_context(cafile=self.authority)
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=context, timeout=60
        )
        with contextlib.closing(connection):
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read()

    def call(self, method, path, body=None):
        """The answer's JSON. Only a GET may find nothing, and then gives None."""
        status, answer = self.request(method, path, body)
        if (method, status) == ("GET", 404):
            return None
        assert status < 300, f"{method} {path}: {answer.decode()}"
        return json.loads(answer)

    def kubeconfig(self, user=None, **cluster):
        own = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority-data": encoded(self.authority.read_bytes()),
        }
        return kubeconfig(own | cluster, {"token": self.token} if user is None else user)


def kubeconfig(cluster, user):
    return json.dumps(
        {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "here", "user": "me"}}],
            "clusters": [{"name": "here", "cluster": cluster}],
            "users": [{"name": "me", "user": user}],
        }
    )


class Relay:
    """Passes connections on to a port of loopback, unless it is cut."""

    def __init__(self, port):
        self.target = port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.lock = threading.Lock()
        self.sockets = []
        self.is_cut = False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                with self.lock:
                    if self.is_cut:
                        near.close()
                        continue
                    far = socket.create_connection(("127.0.0.1", self.target))
                    self.sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()

    @staticmethod
    def copy(source, destination):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)

    def cut(self):
        with self.lock:
            self.is_cut = True
            for each in self.sockets:
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
                each.close()
            self.sockets = []

    def mend(self):
        self.is_cut = False

    def close(self):
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
