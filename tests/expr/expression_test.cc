// What each operator answers is in tests/cases. Here the evaluators are held against each other.

#include <absl/strings/str_replace.h>

#include <fstream>
#include <iterator>

#include "expr/compile.h"
#include "expr/functions/sql/sql_function.h"
#include "expr/interpret.h"
#include "expr/syntax.h"
#include "pipeline/engine.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

void CheckEvaluatorsAgree(const expr::ExprPtr& tree, const Value& doc,
                          const dbsp::Context& start = {}) {
  INFO(expr::ToString(*tree), " on ", ToJson(doc));
  dbsp::Context context = start;
  const absl::StatusOr<Value> plain = expr::Interpret(*tree, doc, context);
  const std::string expected = plain.ok() ? ToJson(*plain) : MessageOf(plain.status());
  if (!expr::CanFail(*tree)) REQUIRE(plain.ok());
  if (expr::GivesBool(*tree) && plain.ok()) REQUIRE(plain->is_bool());

  const expr::ExprPtr read_back = Must(expr::Parse(Located::From(expr::Unparse(*tree), {})));
  REQUIRE_EQ(expr::ToString(*read_back), expr::ToString(*tree));
  const dbsp::FunctionPtr compiled = expr::Compile(read_back);
  for (int run = 0; run < 2; ++run) {  // The second run reads fields by slot.
    context = start;
    Value scratch;
    const Value* result = compiled->Call(doc, scratch, context);
    REQUIRE_EQ(result == nullptr ? context.failure : ToJson(*result), expected);
  }
}

TEST_CASE("property: compiled expressions answer and fail as the interpreter does") {
  Generator random(1);
  for (int i = 0; i < Seeds(10'000); ++i) {
    const expr::ExprPtr tree = Must(expr::Parse(Located::From(Json(random.Expression()), {})));
    CheckEvaluatorsAgree(tree, Json(random.Document()));
  }
}

TEST_CASE("expressions: the evaluators agree on every case") {
  int count = 0;
  for (const char* name : {"expressions", "functions"}) {
    std::ifstream file(Cat(FRESHET_SOURCE_DIR "/tests/cases/", name, ".jsonl"));
    for (std::string line; std::getline(file, line); ++count) {
      const Value written = Json(line);
      const absl::StatusOr<expr::ExprPtr> tree =
          expr::Parse(Located::From(*written.Find("expr"), {}));
      if (tree.ok()) CheckEvaluatorsAgree(*tree, *written.Find("doc"));
    }
  }
  CHECK_GT(count, 200);
}

TEST_CASE("expressions: only a path that retraces counts its steps") {
  const Value doc = Json(R"({"k":2,"a":{"a":{"k":1},"l":[1,2]},"l":[2,3]})");
  struct Example {
    const char* written;
    const char* answer;
    bool retraces;
  };
  for (const auto& [written, answer, retraces] : std::vector<Example>{
           {R"("$..l[1]")", "3", false},
           {R"("$..[?(@.k == 1)].k")", "1", false},
           {R"("$.l[?(@ > $.k)]")", "3", false},
           {R"("$[?(@..k || @..z)].l")", "[1,2]", false},
           {R"("$.l[1,0]")", "3", false},
           {R"("$..a..k")", "1", true},
           {R"("$..a..z")", "null", true},
           {R"("$..['z','l'][1,0]")", "3", false},
           {R"("$['a','a']['l','l']")", "[1,2]", true},
           {R"("$..l[1,-1]")", "3", true},
           {R"("$..[?(@..k)].l")", "[1,2]", true},
           {R"("$.a.l[?(@ == $.l[*])]")", "2", true},
           {R"("$[?(@.l[*] > @.a.*)].l")", "[1,2]", true},
           {R"({"@query":"$..a..k"})", "[1,1]", true},
           {R"({"@query":"$.l[?count($..k) == @]"})", "[2]", true},
           {R"({"l":"$.l","$.l[?(@ == $..*)]":0})", R"({"l":[0,0]})", true},
       }) {
    INFO(written);
    const expr::ExprPtr tree = Must(expr::Parse(Located::From(Json(written), {})));
    for (int64_t limit = 1; limit <= 200; ++limit) {
      dbsp::Context context{.max_expansion = limit};
      CheckEvaluatorsAgree(tree, doc, context);
      const absl::StatusOr<Value> result = expr::Interpret(*tree, doc, context);
      if (limit == 1) REQUIRE_EQ(result.ok(), !retraces);
      if (result.ok() || limit == 200) {
        REQUIRE_EQ(ToJson(Must(result)), answer);
      } else {
        CHECK_HAS(MessageOf(result.status()), "--max-expansion");
      }
    }
  }
}

TEST_CASE("expressions: the docs list every function") {
  const auto read = [](const char* page) {
    std::ifstream file(Cat(FRESHET_SOURCE_DIR "/docs/", page));
    return absl::StrReplaceAll(std::string(std::istreambuf_iterator<char>(file), {}),
                               {{"\\|", "|"}});
  };
  const std::string ops = read("expressions.md");
  const std::string sql = read("sql-functions.md");
  for (const std::string& name : expr::FunctionTable::BuiltIn().Names()) {
    const bool of_sql = name.starts_with(expr::kSqlPrefix);
    CHECK_MESSAGE(
        Has(of_sql ? sql : ops, Cat("`", name.substr(of_sql ? expr::kSqlPrefix.size() : 0), "`")),
        name);
  }
}

TEST_CASE("expressions: a host adds its own function") {
  expr::FunctionTable functions;
  const auto second = [](const expr::Arguments& args) -> expr::Result { return args[1]; };
  REQUIRE(functions.Add(expr::Function::Eager("@second", 2, 2, second)).ok());
  CHECK_HAS(MessageOf(functions.Add(expr::Function::Eager("@eq", 2, 2, second))), "is taken");
  const std::string spec =
      R"({tables: {t: }, views: {v: {inputs: t, ops: {"@project": {x: {"@second": [1, $.n]}}}}}})";
  const auto engine = Must(Engine::Create(Must(Spec::Parse(spec, "spec", functions))));
  CHECK_EQ(Text(Must(engine->Apply({.doc = Json(R"({"n":5})")})).views.at(0).deltas),
           R"(upsert {"x":5})");
}

}  // namespace
}  // namespace freshet::test
