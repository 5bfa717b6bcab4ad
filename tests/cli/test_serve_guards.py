"""Who may call the server, what a request can reach, and the limits."""

import contextlib
import gzip
import json
import select
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

from program import COPY, PATIENCE
from served import Answer, ServerTest, until

WRITER, READER = "w" * 16, "r" * 16
# Set aside for documentation, so no machine has it and nothing can come to listen on it.
OUTSIDE = "192.0.2.1:7420"
SLOW = "SELECT count(*) FROM t, generate_series(1, 1000000) n WHERE md5(s || n::text) = ''"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class AddressTest(ServerTest):
    def test_the_default_is_loopback(self):
        self.assertRegex(self.freshet("serve", "--help").out, r"--listen.*127\.0\.0\.1:7420")

    def test_any_other_address_needs_a_token(self):
        result = self.freshet("serve", "--listen", OUTSIDE)
        self.assertEqual(result.status, 2)
        self.assertIn("needs a token", result.err)
        result = self.freshet("serve", "--listen", OUTSIDE, "--token-file", self.write("t", WRITER))
        self.assertIn(f"cannot listen at {OUTSIDE}", result.err)

    def test_a_port_is_not_shared(self):
        taken = f"127.0.0.1:{self.serve().port}"
        self.assertIn("already in use", self.freshet("serve", "--listen", taken).err)

    def test_tls(self):
        make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=t"
        subprocess.run(
            [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
            cwd=self.folder,
            check=True,
            capture_output=True,
        )
        trust = ssl.create_default_context(cafile=self.folder / "cert.pem")
        server = self.serve("--tls-cert=cert.pem", "--tls-key=key.pem", tls=trust)
        follower = server.follow("v")
        follower.through(server.post("t", {"id": 1}))
        self.assert_holds(follower, [{"id": 1}])
        server.tls = None
        self.assertRaises(OSError, server.get, "/healthz")
        swapped = ("--listen=127.0.0.1:0", "--tls-cert=key.pem", "--tls-key=cert.pem")
        self.assertIn("must be a PEM certificate", self.freshet("serve", *swapped).err)


class TokenTest(ServerTest):
    def test_every_route_for_data_needs_a_token_and_every_change_the_right_one(self):
        saved = self.write("token", f"\ufeff{WRITER}\r\n")
        server = self.serve("--token-file", saved, env={"FRESHET_READ_TOKEN": READER})
        open_to_all = []
        for route in server.get("/nowhere").json["error"]["routes"]:
            method, path = route.replace("{name}", "absent").split()
            if server.call(method, path).status != 401:
                open_to_all.append(route)
                continue
            for wrong in (WRITER[:-1], WRITER + "w", ""):
                self.assertEqual(server.call(method, path, headers=bearer(wrong)).status, 401)
            only_reads = method == "GET" or path == "/v1/query"
            status = server.call(method, path, headers=bearer(READER)).status
            self.assertEqual(status == 403, not only_reads, route)
            self.assertNotIn(server.call(method, path, headers=bearer(WRITER)).status, (401, 403))
        self.assertCountEqual(
            open_to_all, ["GET /healthz", "GET /", "GET /console/{name}", "GET /v1/openapi.json"]
        )

    def test_the_read_only_token_can_only_select(self):
        server = self.serve(env={"FRESHET_TOKEN": WRITER, "FRESHET_READ_TOKEN": READER})
        server.ok("POST", "/v1/tables/t", '{"id":1}', bearer(WRITER))
        for sql in ("DELETE FROM t", "DROP VIEW v", "CREATE VIEW w AS SELECT 1"):
            self.assert_refused(server.query(sql, bearer(READER)), 403, "can only read")
        for sql in (
            "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
            "EXPLAIN ANALYZE DELETE FROM t",
            "SELECT * INTO u FROM t",
        ):
            self.assertEqual(server.query(sql, bearer(READER)).status, 400, sql)
        self.assertEqual(server.query("SELECT * FROM v", bearer(READER)).json["rows"], [{"id": 1}])

    def test_a_weak_token_is_refused_and_not_shown(self):
        serve = ("serve", "--listen=127.0.0.1:0", "--token-file=token")
        for weak in ("", "sesame"):
            self.write("token", weak)
            message = self.freshet(*serve).err
            self.assertIn("token: a token is at least 16", message)
            self.assertNotIn("sesame", message)
        self.write("token", WRITER)
        self.assertIn("the same", self.freshet(*serve, "--read-token-file=token").err)


class PageTest(ServerTest):
    def test_an_unknown_host_is_refused(self):
        server = self.serve("--allow-host=Views.example")
        for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", ""):
            for path in ("/", "/v1/views/v"):
                self.assert_refused(server.get(path, {"Host": host}), 403, "--allow-host")
        for host in ("localhost:1", "[::1]:1", "views.example"):
            self.assertEqual(server.get("/v1/views/v", {"Host": host}).status, 200, host)

    def test_a_page_from_elsewhere_is_refused(self):
        server = self.serve()
        for headers in (
            {"Origin": "https://other.example"},
            {"Origin": "null"},
            {"Origin": f"http://127.0.0.1:{server.port + 1}"},
            {"Sec-Fetch-Site": "cross-site"},
            {"Sec-Fetch-Site": "same-site"},
        ):
            for method, path in (("POST", "/v1/tables/t"), ("OPTIONS", "/v1/tables/t")):
                answer = server.call(method, path, '{"id":1}', headers)
                self.assert_refused(answer, 403, "--allow-origin")
                self.assertIsNone(answer.headers["Access-Control-Allow-Origin"])
            self.assertEqual(server.get("/v1/views/v", headers).status, 403)
        self.assertEqual(server.get("/v1/views/v", {"Origin": server.url}).text, "")
        self.assertIn("frame-ancestors 'none'", server.get("/").headers["Content-Security-Policy"])

    def test_an_allowed_site_may_call(self):
        server = self.serve("--allow-origin=https://app.example/")
        page = {"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"}
        for method, body in (("OPTIONS", None), ("POST", '{"id":1}')):
            answer = server.ok(method, "/v1/tables/t", body, page)
            self.assertEqual(answer.headers["Access-Control-Allow-Origin"], page["Origin"])

    def test_the_body_of_a_refused_request_is_not_taken_for_the_next(self):
        server = self.serve()
        inner = 'POST /v1/tables/t HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8\r\n\r\n{"id":1}'
        for method, kind in (
            ("POST", "text/plain"),
            ("POST", "multipart/form-data; boundary=b"),
            ("DELETE", "text/plain"),
        ):
            with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as client:
                client.sendall(
                    f"{method} /v1/tables/t HTTP/1.1\r\nHost: localhost\r\nOrigin: null\r\n"
                    f"Content-Type: {kind}\r\nContent-Length: {len(inner)}\r\n\r\n".encode()
                )
                select.select([client], [], [], 0.2)  # The library must not have it with the head.
                client.sendall(inner.encode())
                self.assertIn(b" 403 ", client.recv(1 << 16))
                server.post("t", {"id": 2})
        self.assertEqual(server.view("v"), [{"id": 2}])


class ReachTest(ServerTest):
    def assert_all_fail(self, server, *requests):
        for method, path, body in requests:
            answer = server.call(method, path, body)
            self.assertIn(answer.status, (400, 404), (body, answer.text))
            self.assertNotIn("sesame", answer.text)

    def query(self, sql):
        return "POST", "/v1/query", json.dumps({"sql": sql})

    def test_no_file(self):
        secret = self.folder / self.write("secret.json", '{"sql": "SELECT 1 AS sesame"}')
        self.assert_all_fail(
            self.serve(),
            self.query("SELECT * FROM 'secret.json'"),
            self.query('SELECT * FROM "secret.json"'),
            self.query("COPY t FROM 'secret.json'"),
            self.query("SELECT pg_read_file('secret.json')"),
            ("PUT", "/v1/views/w", "inputs: secret.json"),
            ("PUT", "/v1/views/w", "include: secret.json"),
            ("PUT", "/v1/views/w", "{module: file, config: {path: secret.json}}"),
            ("PUT", "/v1/tables/u", "{module: file, config: {path: secret.json}}"),
            ("POST", "/v1/tables/t?path=secret.json", "{}"),
            ("GET", "/console/..%2Fsecret.json", None),
            ("GET", "/console/" + str(secret).replace("/", "%2F"), None),
        )

    def test_no_variable(self):
        plugin = "plugins: {redact: {type: inproc, settings: {fields: a, with: '${SECRET}'}}}"
        sink = "pipeline: {out: {module: file, inputs: v, config: {path: '${SECRET}.jsonl'}}}"
        server = self.serve(spec=f"{COPY}{plugin}\n{sink}", env={"SECRET": "sesame"})
        server.post("t", {"id": 1})
        server.define("view", "w", "{inputs: t, ops: [{'@project': {a: 'is ${SECRET}'}}]}")
        self.assertEqual(server.view("w"), [{"a": "is ${SECRET}"}])
        self.assertEqual(server.rows("SELECT '${SECRET}' AS a"), [{"a": "${SECRET}"}])
        self.assert_all_fail(server, ("POST", "/v1/tables/t?format=csv&delimiter=${SECRET}", "a"))
        for path in ("/v1/graph", "/v1/plugins", "/v1/errors", "/metrics"):
            self.assertNotIn("sesame", server.ok("GET", path).text, path)
        self.assertEqual(server.get("/v1/plugins").json["plugins"][0]["settings"], {"fields": "a"})

    def test_no_address_and_no_library(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        self.write(
            "mark.c",
            '#include <stdio.h>\n__attribute__((constructor)) void f() {fopen("loaded", "w");}',
        )
        subprocess.run(["cc", "-shared", "-o", "mark.so", "mark.c"], cwd=self.folder, check=True)
        entries = [{"module": "postgres", "config": {"url": f"postgres://{address}/d"}}]
        for plugin in ({"type": "grpc", "address": address}, {"type": "so", "path": "./mark.so"}):
            entries.append({"inputs": "t", "plugins": {"p": plugin}, "ops": [{"@transform": "p"}]})
            entries.append({"inputs": "t", "ops": [{"@transform": plugin}]})
        entries += [{"inputs": "t", "ops": [{"@transform": it}]} for it in (address, "./mark.so")]
        self.assert_all_fail(
            self.serve(),
            *(("PUT", f"/v1/{k}/w", json.dumps(e)) for e in entries for k in ("views", "tables")),
            ("POST", "/v1/plugins/.%2Fmark.so/activate", None),
            self.query("LOAD './mark.so'"),
        )
        self.assertEqual(select.select([listener], [], [], 0)[0], [])
        self.assertFalse((self.folder / "loaded").exists())


class LimitTest(ServerTest):
    def test_bodies(self):
        server = self.serve("--max-body=1000")
        fits = b'{"id":1}'.ljust(1000)
        server.ok("POST", "/v1/tables/t", fits)
        for body, headers in (
            (fits + b" ", {}),
            (iter([fits, b" "]), {}),
            (gzip.compress(fits.ljust(100_000)), {"Content-Encoding": "gzip"}),
            (None, {"Content-Length": str(1 << 40)}),
        ):
            answer = server.call("POST", "/v1/tables/t", body, headers)
            self.assert_refused(answer, 413, "--max-body")
        self.assert_refused(server.query("SELECT 1".ljust(1 << 20)), 413, "a query")
        entry = "inputs: t".ljust(1 << 20)
        server.define("view", "w", entry)
        self.assert_refused(server.call("PUT", "/v1/views/w", entry + " "), 413, "a definition")

    def begin(self, server, method, path, size):
        """A request that has yet to send its body."""
        connection = self.enterContext(contextlib.closing(server.connect()))
        connection.request(method, path, headers={"Content-Length": str(size)})
        return connection

    def test_bodies_that_trickle_take_up_the_room_and_one_that_pauses_is_refused(self):
        def refusal():
            answer = server.call("POST", "/v1/tables/t", '{"id":1}')
            return answer.status != 200 and answer

        server, size = self.serve("--max-body=1000"), 1000
        paused = self.begin(server, "PUT", "/v1/views/w", size)
        slow = [self.begin(server, "POST", "/v1/tables/t", size) for _ in range(4)]
        with ThreadPoolExecutor(1) as pool:
            fifth = pool.submit(until, refusal)
            while not wait([fifth], 0.5).done:
                size -= 1
                for each in slow:
                    each.send(b" ")
        self.assert_refused(fifth.result(), 503, "room for bodies")
        for each in slow:
            each.send(b'{"id":2}'.ljust(size))
            self.assertEqual(Answer(each.getresponse()).status, 200)
        self.assert_refused(Answer(paused.getresponse()), 400, "paused for too long")

    def test_an_idempotency_keys_length(self):
        server = self.serve()
        server.ok("POST", "/v1/tables/t", '{"id":1}', {"Idempotency-Key": "k" * 255})
        answer = server.call("POST", "/v1/tables/t", '{"id":2}', {"Idempotency-Key": "k" * 256})
        self.assert_refused(answer, 400, "at most 255 bytes")
        self.assertEqual(server.view("v"), [{"id": 1}])

    def test_tables(self):
        server = self.serve(spec=json.dumps({"tables": {f"t{n}": {} for n in range(999)}}))
        server.define("table", "last", "key: id")
        self.assert_refused(server.call("PUT", "/v1/tables/more", "key: id"), 409, "1000")

    def test_connections(self):
        server = self.serve("--max-connections=4")
        followers = []
        while (answer := server.get("/healthz")).status == 200 or len(followers) < 4:
            self.assertLess(len(followers), 4)
            with contextlib.suppress(AssertionError):  # A closed one may count a moment longer.
                followers.append(server.follow("v"))
        self.assert_refused(answer, 503, "--max-connections")
        followers[0].close()
        until(lambda: server.get("/healthz").status == 200)

    def test_a_querys_time(self):
        server = self.serve("--query-seconds=1", "--query-memory=100000000000")
        server.post("t", {"id": 1, "s": "a" * 200_000})
        self.assert_refused(server.query(SLOW), 422, "--query-seconds")
        self.assertEqual(server.rows("SELECT id FROM t"), [{"id": 1}])

    def test_statements_at_once(self):
        def turned_away():
            with ThreadPoolExecutor(12) as pool:
                return [each for each in pool.map(server.query, [SLOW] * 12) if each.status != 422]

        server = self.serve("--query-seconds=1", "--query-memory=100000000000")
        server.post("t", {"id": 1, "s": "a" * 200_000})
        for answer in until(turned_away):
            self.assert_refused(answer, 503, "4 other statements")
        self.assertEqual(server.rows("SELECT id FROM t"), [{"id": 1}])

    def test_a_querys_memory(self):
        server = self.serve("--query-seconds=50", "--query-memory=50000000")
        server.post("t", {"id": 1, "s": "a" * 200_000})
        large = "SELECT s || n::text FROM t, generate_series(1, 5000) n"
        self.assert_refused(server.query(large), 422, "--query-memory")
        self.assertEqual(server.rows("SELECT id FROM t"), [{"id": 1}])
