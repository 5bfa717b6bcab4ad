"""What `cmake --install` and CPack give, used from outside the checkout."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import BUILD, ROOT

REVENUE = """\
1 upsert {"region":"north","total":120}
2 upsert {"region":"north","total":150}
3 upsert {"region":"north","total":30}
3 upsert {"region":"west","total":120}
4 delete {"region":"north","total":30}
"""


class InstallTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.prefix = self.folder / "my prefix"
        self.examples = self.prefix / "share/doc/freshet/examples"
        self.env = os.environ | {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "CCACHE_BASEDIR": str(self.folder),
        }
        self.call("cmake", "--install", BUILD, "--prefix", self.prefix)

    def call(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def check_example(self, *settings):
        self.call("cmake", "-G", "Ninja", "-S", self.examples / "embed", "-B", "app", *settings)
        self.call("cmake", "--build", "app", "--parallel", str(os.cpu_count()))
        self.assertEqual(self.call("app/revenue"), REVENUE)
        libraries = self.call("ldd", "app/revenue")
        self.assertIn("libfreshet.so.1", libraries)
        self.assertNotRegex(libraries, "grpc|kafka|libpq|httplib|curl|mimalloc")

    def test_the_program_runs_the_main_job(self):
        files = [self.examples / "shop" / name for name in ("shop.yaml", "changes.jsonl")]
        deltas = self.call("freshet", "run", *files, "--view=revenue", "--batch=1").splitlines()
        self.assertIn("\n".join(deltas[-3:]), (ROOT / "README.md").read_text())
        self.assertNotIn(str(ROOT), self.call("ldd", self.prefix / "bin/freshet"))

    def test_the_headers_and_symbols_are_just_the_public_ones(self):
        headers = sorted(path.name for path in (self.prefix / "include").rglob("*.h"))
        self.assertEqual(headers, ["engine.h", "parts.h", "plugin.h"])
        for header in headers:
            include = ["-I", self.prefix / "include", "-include", f"freshet/{header}"]
            self.call("c++", "-std=c++20", "-fsyntax-only", "-xc++", *include, os.devnull)
        symbols = self.call("nm", "-DCj", "--defined-only", self.prefix / "lib/libfreshet.so")
        ours = [line for line in symbols.splitlines() if not line.startswith("std::__cxx11::")]
        self.assertEqual({line[:13] for line in ours}, {"freshet::v1::"})

    def test_embedding_by_find_package(self):
        self.check_example(f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_embedding_by_pkg_config(self):
        prefix = self.prefix.rename(self.folder / "moved")
        self.env |= {
            "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
            "LD_LIBRARY_PATH": f"{prefix}/lib",
        }
        flags = self.call("pkg-config", "--cflags", "--libs", "freshet").split()
        self.call("c++", "-std=c++20", ROOT / "examples/embed/revenue.cc", *flags)
        self.assertEqual(self.call("./a.out"), REVENUE)

    def test_embedding_by_fetch_content(self):
        copy = self.folder / "origin"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", "build"))
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.call(*git, "init", "--initial-branch=main")
        self.call(*git, "add", ".")
        self.call(*git, "commit", "--message=copy")
        self.check_example(f"-DFRESHET_GIT={copy.as_uri()}", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
        self.assertNotRegex((self.folder / "app/CMakeCache.txt").read_text(), "GRPC_|KAFKA|LIBPQ")

    def test_a_program_with_no_connectors(self):
        lean = BUILD.with_name("lean")  # As deep in the checkout, so that ccache has the rest.
        self.env |= {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1"}
        names = ["KAFKA", "KUBERNETES", "POSTGRES", "SQLITE", "GRPC"]
        settings = [f"-DFRESHET_{name}=OFF" for name in names]
        settings += ["--preset=release", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]
        self.call("cmake", "-S", ROOT, "-B", lean, *settings)
        self.call("cmake", "--build", lean, "--parallel", str(os.cpu_count()), "--target=freshet")
        program = lean / "freshet"
        self.assertNotRegex(self.call("ldd", program), "grpc|kafka|libpq|curl|sqlite")
        shop = [self.examples / "shop" / name for name in ("shop.yaml", "changes.jsonl")]
        self.assertEqual(self.call(program, "run", *shop), self.call("freshet", "run", *shop))
        check = [program, "check", self.examples / "kafka/revenue.yaml"]
        refusal = subprocess.run(check, capture_output=True, text=True, check=False).stderr
        self.assertIn("revenue.yaml:4: this build of Freshet has no kafka module", refusal)

    def test_the_man_page_has_every_command_and_flag(self):
        self.env["MANWIDTH"] = "500"
        page = self.call("man", "--warnings", "freshet")
        self.assertRegex(page, r"\n +--dry-run Excludes: --state\n")
        for command in re.findall(r"^  ([a-z]+) ", self.call("freshet", "--help"), re.M):
            section = page.partition(f"\n   freshet {command}\n")[2].partition("\n   freshet ")[0]
            for flag in re.findall(r"--[a-z-]+", self.call("freshet", command, "--help")):
                self.assertIn(flag, section, command)

    def test_each_shell_completes_commands_and_flags(self):
        share = self.prefix / "share"
        scripts = {
            "bash": f"source '{share}/bash-completion/completions/freshet'; COMP_WORDS=(LINE);"
            "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _freshet freshet; echo ${COMPREPLY[@]}",
            "zsh": "words=(LINE); CURRENT=$#words; PREFIX=$words[-1];"
            "compadd() { print -- ${(M)@[2,-1]:#$PREFIX*} };"
            f"source '{share}/zsh/vendor-completions/_freshet'",
            "fish": f"source '{share}/fish/vendor_completions.d/freshet.fish'; complete -C 'LINE'",
        }
        for shell, script in scripts.items():
            for line, word in [("freshet ver", "verify"), ("freshet serve --lis", "--listen")]:
                offered = self.call(shell, "-c", script.replace("LINE", line))
                self.assertEqual(offered.partition("\t")[0].strip(), word, shell)

    def test_the_debian_package_names_its_libraries_and_runs(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake")
        (package,) = self.folder.glob("freshet_*.deb")
        depends = self.call("dpkg-deb", "--field", package, "Depends")
        for library in ("libc6", "libpq5", "librdkafka1", "libsnappy", "libsimdjson"):
            self.assertIn(library, depends)
        self.assertNotIn("-dev", depends)
        self.call("dpkg-deb", "--extract", package, "root")
        answer = self.call("root/usr/bin/freshet", "query", "SELECT 6 * 7 AS n")
        self.assertEqual(answer, '{"n":42}\n')
