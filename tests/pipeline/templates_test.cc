// Each rule and refusal of expansion, and of the stage graph that it leads to.

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <filesystem>
#include <fstream>

#include "connectors/modules.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/stages/stage_graph.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

constexpr std::string_view kTemplates = R"(lines: {module: parse-lines, config: {max-size: 10}}
jsonl:
  stages:
    lines: {module: parse-lines, inputs: [$inputs], config: {max-size: 10}}
    json: {module: parse-json, inputs: [lines], config: {format: debezium, decimals: text}}
  output: json
stdin-jsonl:
  stages:
    read: {module: stdin}
    parse: {template: jsonl, inputs: [read]}
  output: parse
totals:
  stages:
    big: {module: view, inputs: [$inputs], ops: {"@select": {"@gt": [$.n, 1]}}}
    sum: {module: view, sql: SELECT sum(n) AS n FROM big}
  output: sum
)";

// `pipeline` starts on line 3 of spec.yaml, and t.yaml has the templates.
absl::StatusOr<Spec> WithTemplates(std::string_view pipeline, std::string_view templates) {
  std::string folder = std::filesystem::temp_directory_path() / "freshet-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  std::ofstream(folder + "/t.yaml") << templates;
  std::ofstream(folder + "/undeclared.yaml") << "other: {module: stdin}";
  absl::StatusOr<Spec> spec =
      Spec::Parse(Cat("templates: {t: t.yaml}\npipeline:\n  ", pipeline), folder + "/spec.yaml");
  std::filesystem::remove_all(folder);
  const absl::Status status =
      spec.ok() ? StageGraph::Check(*spec, BuiltInModules({}), {}).status() : spec.status();
  if (status.ok()) return spec;
  return Invalid(absl::StrReplaceAll(MessageOf(status), {{folder + "/", ""}}));
}

// "name=module(inputs){config} ...", or the refusal.
std::string Expanded(std::string_view pipeline, std::string_view templates = kTemplates) {
  const absl::StatusOr<Spec> spec = WithTemplates(pipeline, templates);
  if (!spec.ok()) return MessageOf(spec.status());
  const auto append = [](std::string* out, const StageSpec& stage) {
    std::vector<std::string> inputs;
    std::ranges::transform(stage.inputs, std::back_inserter(inputs), &Located::text);
    *out += Cat(stage.name, "=", stage.module, "(", absl::StrJoin(inputs, ","), ")",
                stage.config.keys.empty() ? "" : ToJson(stage.config.ToValue()));
  };
  return absl::StrJoin(spec->stages, " ", append);
}

std::string Fused(std::string_view pipeline, bool fuse = true) {
  const Spec spec = Must(WithTemplates(pipeline, kTemplates));
  std::string fused;
  for (const StageNote& note :
       Must(StageGraph::Check(spec, BuiltInModules({}), {fuse})).Notes(spec)) {
    if (!note.details.empty() && note.details.back().starts_with("fused"))
      fused += Cat(note.name, " ", note.details.back());
  }
  return fused;
}

TEST_CASE("templates: config merges directly into a single stage") {
  CHECK_EQ(Expanded("{in: {module: stdin}, a: {template: t.lines, inputs: in}}"),
           R"(in=stdin() a=parse-lines(in){"max-size":10})");
  CHECK_HAS(
      Expanded("{in: {module: stdin}, a: {template: t.lines, inputs: in, config: {max-size: 7}}}"),
      R"({"max-size":7})");
}

TEST_CASE(
    "templates: inner stages get full names, $inputs the outer inputs, and readers the output") {
  CHECK_EQ(
      Expanded(R"({a: {module: stdin}, b: {module: file, config: {path: x}},
      p: {template: t.jsonl, inputs: [a, b]}, out: {module: stdout, inputs: p}})"),
      R"(a=stdin() b=file(){"path":"x"} p::lines=parse-lines(a,b){"max-size":10} p::json=parse-json(p::lines){"format":"debezium","decimals":"text"} out=stdout(p::json))");
}

TEST_CASE("templates: composites nest, and config merges deeply by inner name") {
  CHECK_EQ(
      Expanded(R"({in: {template: t.stdin-jsonl, config: {parse: {json: {decimals: base64}}}},
      out: {module: stdout, inputs: in}})"),
      R"(in::read=stdin() in::parse::lines=parse-lines(in::read){"max-size":10} in::parse::json=parse-json(in::parse::lines){"format":"debezium","decimals":"base64"} out=stdout(in::parse::json))");
}

TEST_CASE("templates: a composite holds views, which read each other by their short names") {
  const Spec spec =
      Must(WithTemplates(R"({rows: {module: table}, a: {template: t.totals, inputs: rows},
      b: {template: t.totals, inputs: a}, c: {module: view, sql: SELECT n FROM b}})",
                         kTemplates));
  CHECK_EQ(absl::StrJoin(spec.ViewNames(), " "), "a::big a::sum b::big b::sum c");
  const auto engine = Must(Engine::Create(spec));
  Must(engine->Apply(
      {{.doc = Json(R"({"n":1})")}, {.doc = Json(R"({"n":2})")}, {.doc = Json(R"({"n":3})")}}));
  CHECK_EQ(Text(Must(engine->Read("c"))), R"(+1 {"n":5})");
}

TEST_CASE("templates: only declared files are loaded") {
  CHECK_HAS(Expanded("a: {template: undeclared.other}"),
            R"(spec.yaml:3: unknown template "undeclared.other")");
  CHECK_HAS(Expanded("a: {template: t.line}"), R"(did you mean "t.lines"?)");
}

TEST_CASE("templates: a faulty composite is refused at its own line") {
  const auto refusal = [](std::string_view body) {
    return Expanded("a: {template: t.c}", Cat("c:\n  stages:\n    in: {module: stdin}\n", body));
  };
  CHECK_HAS(refusal("    l: {module: parse-lines, inputs: [im]}\n  output: l"),
            R"(t.yaml:4: template "t.c" has an unknown input "im"; did you mean "in"?)");
  CHECK_HAS(refusal(""), R"(t.yaml:2: template "t.c" needs an output)");
  CHECK_HAS(refusal("  output: out"), R"(t.yaml:4: template "t.c" has an unknown output "out")");
  CHECK_HAS(refusal("    _errors: {module: stdin}\n  output: in"),
            "t.yaml:4: the name \"_errors\" is reserved: it would shadow");
  CHECK_HAS(refusal("    again: {template: c}\n  output: in"),
            R"(t.yaml:4: template "t.c" includes itself: t.c uses t.c)");
  CHECK_HAS(Expanded("a: {template: t.x}", "x: {template: y}\ny: {template: x}"),
            "t.yaml:2: template \"t.x\" includes itself: t.x uses t.y uses t.x");
}

TEST_CASE("templates: so is a faulty use of one") {
  CHECK_HAS(Expanded("a: {template: t.jsonl}"),
            R"(t.yaml:4: $inputs stands for nothing: "a" has no inputs)");
  CHECK_HAS(Expanded("a: {module: stdout, inputs: [$inputs]}"),
            "spec.yaml:3: $inputs has a meaning only within");
  CHECK_HAS(
      Expanded("f: {module: stdin}\n  a: {template: t.stdin-jsonl, inputs: f}"),
      R"(spec.yaml:4: stage "a" has inputs, but template "t.stdin-jsonl" never uses $inputs)");
  CHECK_HAS(
      Expanded("a:\n    template: t.stdin-jsonl\n    config: {reed: {}}"),
      R"(spec.yaml:5: the config of a composite is keyed by its stages, and template "t.stdin-jsonl" has no stage "reed"; did you mean "read"?)");
  CHECK_HAS(Expanded("a: {template: t.stdin-jsonl}\n  a::read: {module: stdin}"),
            R"(spec.yaml:4: the name "a::read" is taken: a template generates it, from t.yaml:9)");
  CHECK_HAS(Expanded("a::read: {module: stdin}\n  a: {template: t.stdin-jsonl}"),
            R"(spec.yaml:3: the name "a::read" is taken)");
  CHECK_HAS(Expanded("_stats: {template: t.stdin-jsonl}"),
            "spec.yaml:3: the name \"_stats\" is reserved: it would shadow");
}

TEST_CASE("stages: what cannot be wired is refused with its line and a hint") {
  const auto refusal = [](std::string_view rest) {
    return Expanded(Cat("in: {module: stdin}\n  ", rest));
  };
  CHECK_EQ(
      refusal("j: {module: parse-json, inputs: in}"),
      R"(spec.yaml:4: stage "j" (parse-json) takes lines, but "in" gives chunks of bytes; add a parse-lines stage between them)");
  CHECK_HAS(refusal("o: {module: stdot, inputs: in}"),
            R"(spec.yaml:4: unknown module "stdot"; did you mean "stdout"?)");
  CHECK_HAS(refusal("o: {module: stdout, inputs: inn}"),
            R"(spec.yaml:4: unknown input "inn"; did you mean "in"?)");
  CHECK_HAS(refusal("l: {module: parse-lines, inputs: in, config: {max_size: 1}}"),
            R"(did you mean "max-size"?)");
  CHECK_HAS(refusal("l: {module: parse-lines, inputs: [in, l]}"),
            "spec.yaml:4: the stages form a cycle: l reads l");
  CHECK_HAS(refusal("again: {module: stdin}"), "spec.yaml:4: stdin is read twice");
  CHECK_HAS(refusal("v: {module: view, inputs: in}"), "spec.yaml:4: a view reads tables and views");
  CHECK_HAS(refusal("v: {module: view, inputs: _errors}"), "spec.yaml:4: ");
  CHECK_HAS(refusal("f: {module: file, config: {path: '${FRESHET_UNSET}'}}"),
            "spec.yaml:4: the environment variable FRESHET_UNSET is not set");
  CHECK_HAS(refusal("f: {module: file, config: {path: '*.log'}}\n  o: {module: file, inputs: f, "
                    "config: {path: out.log}}"),
            R"(spec.yaml:4: stage "o" would overwrite the input)");
}

TEST_CASE("stages: only a straight chain of transforms is fused") {
  const std::string chain = "in: {template: t.stdin-jsonl}\n  out: {module: stdout, inputs: in}";
  CHECK_EQ(Fused(chain), "in::parse::json fused with in::parse::lines");
  CHECK_EQ(Fused(chain, false), "");
  CHECK_EQ(Fused(chain + "\n  fork: {module: stdout, inputs: in::parse::lines}"), "");
}

TEST_CASE("yaml: what is written reads back the same") {
  const Value tree = Json(
      R"({"no":["no","007","1.5","","null","~","a: b","#x","$.a[0]","é\n"],"@k":{"n":1.5,"t":true,"z":null,"e":[],"m":{}}})");
  CHECK_EQ(ToJson(Must(ParseYaml(ToYaml(Located::From(tree, {})), "f")).ToValue()), ToJson(tree));
}

}  // namespace
}  // namespace freshet::test
