"""The manual's examples, run as they are printed. Those that need a server run in its own tests."""

import os
import re
import shutil
import subprocess
from unittest import mock

from program import PATIENCE, PROGRAM, ROOT
from served import ServerTest

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
NEEDS_A_SERVER = re.compile(r"examples/(kafka|postgres|kubernetes/(live|count))|--dry-run")


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class DocsTest(ServerTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        # So that no example can reach the cluster of whoever runs the tests.
        self.enterContext(mock.patch.dict(os.environ, KUBECONFIG=str(self.folder / "none")))

    def typed(self, command):
        script = f'freshet() {{ "$0" "$@"; }}; {command.replace("./dev run", "freshet run")}'
        options = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
        return subprocess.check_output(["bash", "-c", script, PROGRAM], text=True, **options)

    def test_commands_print_what_follows_them(self):
        pattern = r"^    ((?:freshet (?:run|explain)|\./dev run) examples/.*)\n((?:[^#\n].*\n|\n)*)"
        shown = 0
        for path, page in PAGES.items():
            for match in re.finditer(f"(?={pattern})", page, re.M):
                command, rest = match.groups()
                if NEEDS_A_SERVER.search(command):
                    continue
                for flags in re.findall(r"Add `(--.*?)` to the first command", rest):
                    command += " " + flags
                printed = self.typed(command)
                for language, block in re.findall(r"^```(\w*)\n(.*?)^```$", rest, re.M | re.S):
                    if language in ("", "json"):
                        self.assertIn(block, printed, path.name)
                        shown += 1
        self.assertGreaterEqual(shown, 4)

    def test_whole_specs_pass_their_check(self):
        specs = [
            (path.name, block)
            for path, page in PAGES.items()
            for block in blocks("yaml", page)
            if re.search(r"(?ms)^tables:.*^views:", block) and "..." not in block
        ]
        self.assertGreaterEqual(len(specs), 4)
        for name, spec in specs:
            spec = re.sub(r"\$\{\w+\}", "postgresql://localhost", spec)
            result = self.freshet("check", self.write("examples/pipeline/spec.yaml", spec))
            self.assertEqual(result.status, 0, f"{name}: {result.err}")

    def test_the_tour_of_the_server(self):
        server = self.serve(spec=None)
        calls = re.findall(r"^    (curl .*)", PAGES[ROOT / "docs/serve.md"], re.M)
        own = f"--silent --fail --noproxy '*' 127.0.0.1:{server.port}"
        answers = [self.typed(call.replace("localhost:7420", own)) for call in calls]
        self.assertEqual(answers[3], '{"page":"/","n":1}\n')
        self.assertIn('"rows":[{"count":1}]', answers[4])

    def test_the_recursion_in_ops_gives_that_in_sql(self):
        in_sql, in_ops = blocks("yaml", PAGES[ROOT / "docs/recursion.md"])
        tables = (ROOT / "examples/permissions/permissions.yaml").read_text().partition("views:")[0]
        changes = (ROOT / "examples/permissions/changes.jsonl").read_text()
        specs = [tables + "views:\n" + re.sub(r"(?m)^", "  ", each) for each in (in_sql, in_ops)]
        first, second = (self.run_on(changes, "--view=belongs", spec=spec).out for spec in specs)
        self.assertIn('"team"', first)
        self.assertEqual(first, second)

    def test_links_lead_somewhere(self):
        for path, page in PAGES.items():
            for file, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page):
                target = path.parent / file if file else path
                self.assertTrue(target.exists(), f"{path.name}: {file}")
                if anchor:
                    self.assertIn(anchor, anchors(target.read_text()), f"{path.name}: {file}")
