// The targets for what people write. What is accepted also runs, beside its reference.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "connectors/modules.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/compile.h"
#include "expr/interpret.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/reference/verifier.h"
#include "pipeline/spec/yaml.h"
#include "pipeline/stages/stage_graph.h"
#include "tests/fuzz/targets.h"

namespace freshet::fuzz {
namespace {

constexpr int64_t kMostExpansion = 200;

const Value& SampleRows() {
  static const Value kRows = *ParseJson(R"([
      {"id":1,"k":1,"g":"p","n":6,"x":0.5,"tags":[3,1],"at":"2026-01-31T10:00:00Z",
       "a":{"b":[{"c":"é"},{"c":null}]},"metadata":{"name":"m","labels":{"app":"web"}}},
      {"id":2,"k":1,"g":"","n":-9223372036854775808,"x":1e300,"tags":[],"a":"7"}])");
  return kRows;
}

// Each table gets the sample, and then loses a row.
void RunBesideReference(Spec spec) {
  const absl::StatusOr<std::unique_ptr<Engine>> made =
      Engine::Create(std::move(spec), {.clock = {ClockSource::kInput},
                                       .max_expansion = kMostExpansion,
                                       .recursion = {.rounds = 8, .rows = kMostExpansion}});
  if (!made.ok()) return;
  Engine& engine = **made;
  Verifier verifier(engine);
  for (const auto& [op, row] :
       {std::pair(Change::kUpsert, 0), {Change::kUpsert, 1}, {Change::kDelete, 0}}) {
    for (uint32_t table = 0; table < engine.tables().size(); ++table) {
      Change change{.op = op, .table = table, .doc = SampleRows()[row]};
      if (!engine.tables()[table].Admit(change).ok()) continue;
      verifier.Observe(change);
      engine.Stage({&change, 1});
    }
    const absl::StatusOr<StepResult> step = engine.Step();
    if (!step.ok()) return;
    const absl::Status verdict = verifier.Check(*step);
    Require(verdict.ok(), MessageOf(verdict));
  }
  Require(!engine.Explain().empty() || engine.spec().views.empty(), "a plan prints");
}

// So that no input makes the fuzzer read any other file, or ask a transformer that the reference
// has no answers of.
bool KeepsToItself(const std::string& text) {
  const absl::StatusOr<Located> root = ParseYaml(text, "spec");
  if (!root.ok()) return true;
  const Located* files = root->Find("templates");
  const auto is_ours = [](const Located& file) { return file.text == "templates.yaml"; };
  return root->Find("plugins") == nullptr && text.find("@transform") == text.npos &&
         (files == nullptr || std::ranges::all_of(files->items, is_ours));
}

}  // namespace

void JsonPath(std::string_view input) {
  if (!IsUtf8(input)) return;
  for (const expr::Dialect dialect : {expr::Dialect::kClassic, expr::Dialect::kRfc9535}) {
    const absl::StatusOr<expr::Path> path = expr::Path::Parse(input, dialect);
    if (!path.ok()) continue;
    Value doc = SampleRows()[0];
    const auto matches_of = [&](const expr::Path& each) {
      std::vector<Value> matches;
      int64_t steps_left = INT64_MAX;
      expr::Search search{doc, steps_left};
      each.Any(doc, search, [&](const Value& match) {
        matches.push_back(match);
        return false;
      });
      return matches;
    };
    const std::vector<Value> all = matches_of(*path);
    const Value* first = path->First(doc);
    Require(first == nullptr ? all.empty() : !all.empty() && Identical(*first, all[0]),
            "the first match is the first of all");
    const absl::StatusOr<expr::Path> again = expr::Path::Parse(path->ToString(), dialect);
    Require(again.ok() && Identical(Value::List(matches_of(*again)), Value::List(all)),
            "a path reads back as it prints");
    if (path->Set(doc, Value::Int(1)).ok()) Require(ParseJson(ToJson(doc)).ok(), "it stays JSON");
  }
}

void Expression(std::string_view input) {
  const absl::StatusOr<Value> written = ParseJson(input);
  if (!written.ok()) return;
  const absl::StatusOr<expr::ExprPtr> tree = expr::Parse(Located::From(*written, {"expression"}));
  if (!tree.ok()) return;
  const dbsp::FunctionPtr compiled = expr::Compile(*tree);
  for (const Value& doc : SampleRows().items()) {
    dbsp::Context slow{.max_expansion = kMostExpansion};
    dbsp::Context fast = slow;
    Value scratch;
    const absl::StatusOr<Value> expected = expr::Interpret(**tree, doc, slow);
    const Value* result = compiled->Call(doc, scratch, fast);
    Require(result == nullptr ? !expected.ok() : expected.ok() && Identical(*result, *expected),
            "a compiled expression gives what the interpreter does");
    if (result != nullptr) Require(ParseJson(ToJson(*result)).ok(), "a result is JSON");
  }
}

void SpecAndTemplates(std::string_view input) {
  const std::string text(input.substr(0, input.find('\0')));
  if (!KeepsToItself(text)) return;
  const auto folder = std::filesystem::temp_directory_path() / Cat("freshet-fuzz-", getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "templates.yaml") << input.substr(std::min(text.size() + 1, input.size()));
  absl::StatusOr<Spec> spec = Spec::Parse(text, folder / "spec.yaml");
  std::filesystem::remove_all(folder);
  if (!spec.ok()) return;
  StageGraph::Check(*spec, BuiltInModules({}), {}).IgnoreError();
  RunBesideReference(*std::move(spec));
}

void Sql(std::string_view input) {
  static const Spec kTables = *Spec::Parse(
      "tables: {a: {key: id}, b: {key: id, columns: {n: bigint, at: timestamp}}, c: {}}");
  if (!IsUtf8(input)) return;
  const Located view = Located::From(MakeObject({{"sql", Value::Text(input)}}), {"spec"});
  absl::StatusOr<Spec> spec = input.starts_with("CREATE")
                                  ? Spec::Parse(std::string(input), "spec.sql")
                                  : kTables.WithViews({{"v", view}});
  if (spec.ok()) RunBesideReference(*std::move(spec));
}

}  // namespace freshet::fuzz
