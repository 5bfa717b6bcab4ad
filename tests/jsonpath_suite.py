#!/usr/bin/env python3
"""Run `@query` on the JSONPath Compliance Test Suite (its cts.json).

Freshet's documents are objects, so each test's document is put in a list and read as `$$`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from run_cases import canonical

BAD_SPEC = 2


def passes(program: str, test: dict[str, Any]) -> bool:
    selector = test["selector"]
    query = {"@query": "$" + selector if selector.startswith("$") else selector}
    view = {"inputs": "t", "ops": {"@project": {"found": {"@map": [query, "$.documents"]}}}}
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "spec.json")
        spec.write_text(json.dumps({"tables": {"t": {}}, "views": {"v": view}}))
        done = subprocess.run(
            [program, "run", spec, "t=-", "--output", "snapshot"],
            input=json.dumps({"documents": [test.get("document")]}),
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    if test.get("invalid_selector"):
        return done.returncode == BAD_SPEC
    allowed = test.get("results", [test.get("result")])
    return done.returncode == 0 and canonical(json.loads(done.stdout)["found"][0]) in map(
        canonical, allowed
    )


def main() -> int:
    program, suite = sys.argv[1:]
    tests = json.loads(Path(suite).read_bytes())["tests"]
    failed = [test for test in tests if not passes(program, test)]
    for test in failed:
        print(f"FAIL {test['name']}: {test['selector']!r}")
    print(f"{len(tests) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed or not tests else 0


if __name__ == "__main__":
    sys.exit(main())
