#include "pipeline/spec/spec.h"

#include "pipeline/spec/yaml.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

std::string SpecRefusal(const std::string& text) {
  const absl::Status status = Spec::Parse(text, "s.yaml").status();
  CHECK(IsSpecError(status));
  return MessageOf(status);
}

// The operator stands on line 6.
std::string OpRefusal(const std::string& op) {
  return SpecRefusal("tables: {orders: }\nviews:\n  v:\n    inputs: [orders]\n    ops:\n      - " +
                     op);
}

TEST_CASE("spec: a refusal has the file, the line and the nearest name") {
  CHECK_EQ(SpecRefusal("tables:\n  t: {kye: id}"),
           R"(s.yaml:2: table "t" has an unknown setting "kye"; did you mean "key"?)");
  CHECK_EQ(SpecRefusal("tables: {orders: }\nviews:\n  v: {inputs: [order]}"),
           R"(s.yaml:3: unknown input "order"; did you mean "orders"?)");
  CHECK_EQ(OpRefusal(R"("@selct": true)"),
           R"(s.yaml:6: unknown operator "@selct"; did you mean "@select"?)");
  CHECK_EQ(OpRefusal(R"("@select": {"@cond": [true, true, {"@exist": $.a}]})"),
           R"(s.yaml:6: unknown operator "@exist"; did you mean "@exists"?)");
  CHECK_HAS(SpecRefusal("tables: {t: {columns: {a: timestmp}}}"), R"(did you mean "timestamp"?)");
  CHECK_EQ(SpecRefusal("views:\n  a: {inputs: b}\n  b: {inputs: a}"),
           "s.yaml:2: the views form a cycle: a reads b reads a");
}

TEST_CASE("spec: a cycle is named without the views that lead to it, or that it also reads") {
  CHECK_EQ(SpecRefusal("tables: {t: }\nviews:\n  top: {sql: TABLE a}\n  a: {inputs: b}\n"
                       "  b: {sql: 'SELECT FROM leaf, a'}\n  leaf: {inputs: t}"),
           "s.yaml:4: the views form a cycle: a reads b reads a");
}

TEST_CASE("spec: a name in its exact case goes before the first in any case") {
  const NameIndex names({"Ab", "AB", "c", "AB"});
  CHECK_EQ(names.Find("AB", true).value_or("none"), "AB");
  CHECK_EQ(names.Find("ab", true).value_or("none"), "Ab");
  CHECK_FALSE(names.Find("ab", false).has_value());
  CHECK_EQ(names.PositionOf("AB").value_or(0), 1);
}

TEST_CASE("spec: SQL finds the columns of what is defined between two queries") {
  const Spec spec =
      Must(Spec::Parse("CREATE TABLE a (x int); CREATE VIEW b AS TABLE a; CREATE VIEW c AS TABLE b;"
                       "CREATE TABLE d (y int); CREATE VIEW e AS SELECT * FROM c, d",
                       "s.sql"));
  const Heading heading = spec.HeadingOf("e");
  CHECK_EQ(heading.fields.at(0).name, "x");
  CHECK_EQ(heading.fields.at(1).name, "y");
}

TEST_CASE("spec: a name that is far from all gets a list, and no guess") {
  CHECK_HAS(SpecRefusal("views: {v: {query: x}}"),
            R"("query"; the known ones are "key", "ops", "sql", "inputs".)");
  CHECK_HAS(SpecRefusal("tables: {t: }\nviews: {v: {inputs: orders}}"), "known one");
  CHECK_HAS(OpRefusal(R"("@filter": true)"), R"("@select")");
  CHECK_HAS(OpRefusal(R"("@select": {"@nothing_like_it": 1})"), "the nearest known ones are");
}

TEST_CASE("spec: operators are checked when it loads") {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {R"("@select": {"@eq": [1, 2, 3]})", "@eq takes 2 operands, not 3"},
      {R"("@select": {"@eq": [1]})", "@eq takes 2 operands, not 1"},
      {R"("@select": {"@not": [true]})", "no list around it"},
      {R"("@select": $.a..)", "bad path"},
      {R"("@select": $$.a)", "`$$` is the current item"},
      {R"("@select": {"@regexp": ["(", $.a]})", "bad regular expression"},
      {R"("@unwind": items)", "needs a path"},
      {R"("@gather": [$.a])", "takes [key, path]"},
      {R"("@group": {compute: {n: {"@cnt": $}}})", R"(did you mean "@count"?)"},
      {R"("@group": {by: {n: $.n}, compute: {n: {"@count": $}}})", "in both"},
      {R"({"@select": true, "@project": {}})", "one operator"},
      {R"("@join": [true, {soft: [order]}])", R"(did you mean "orders"?)"},
      {R"("@project": {n: {"@count": $}})", "is an aggregate"},
      {"@select: true", "needs quotes"},
      {R"("@select": {"@eq": [$.a[0], 1]})", "a path with brackets needs quotes"},
      {R"("@select": {"@eq": [$.zip, 01234]})", "quote it"},
  };
  for (const auto& [op, cause] : mistakes) {
    CHECK_HAS(OpRefusal(op), cause);
    CHECK_HAS(OpRefusal(op), "s.yaml:6: ");
  }
}

TEST_CASE("spec: its shape is checked") {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"", "the spec is empty"},
      {"CREATE TABLE t (a int)", "s.yaml:1: a spec in SQL needs a name that ends in .sql"},
      {"-- note: one\n/* two */ create view v as select 1", "ends in .sql"},
      {"tables:\n  t:\n    key:\u00a0id\n    columns: {}", "no-break space"},
      {"pipeline:\n  f:\n    config: {path: ${NOPE}}", "${NAME} needs quotes"},
      {"pipeline:\n  f:\n    config: {path: [in/${DAY}.csv]}", "${NAME} needs quotes"},
      {"tables: {t: , t: }", "stands twice"},
      {"tables: {t: }\nviews: {t: {inputs: t}}", "is taken"},
      {"tables: {_errors: }", "reserved"},
      {"tables: {t: {key: []}}", "at least one field"},
      {"tables: {t: {columns: {a: decimal(12,2)}}}", "needs quotes"},
      {"tables: {t: }\nviews: {v: {inputs: [t, t]}}", "give each use an alias"},
      {"tables: {t: , u: }\nviews: {v: {inputs: [t, u]}}", "the first operator must be @join"},
      {"tables: {t: }\nviews: {v: {key: id}}", "needs inputs"},
      {"tables: {t: }\n---\nviews: {}", "s.yaml:3: a spec is one YAML document"},
      {"tables: &loop {t: *loop}", "with its aliases expanded"},
      {"tables: {t: {key: \"\xE9\"}}", "not UTF-8"},
  };
  for (const auto& [text, cause] : mistakes) CHECK_HAS(SpecRefusal(text), cause);
}

TEST_CASE("spec: YAML and JSON give the values that people expect") {
  const auto read = [](const std::string& text, const std::string& file) {
    return ToJson(Must(ParseYaml(text, file)).ToValue());
  };
  CHECK_EQ(read("\xEF\xBB\xBFon: [yes, 'no', \"1\", 1_000, 0x10, 1e3, .5, ~, n, "
                "99999999999999999999]\r\n",
                "s.yaml"),
           R"({"on":[true,"no","1",1000,16,1000.0,0.5,null,"n",99999999999999999999]})");
  CHECK_EQ(read("# note\ra: 1\rb: 2", "s.yaml"), R"({"a":1,"b":2})");
  CHECK_EQ(read("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}", "s.yaml"),
           R"({"a":{"x":1,"y":2},"b":{"y":3,"x":1}})");
  CHECK_EQ(read("{\n\t\"a\":\"\\ud83d\\ude00 \\\\ud83d \\/ \\u00e9\\u00a0\\u0085\"}", "s.json"),
           "{\"a\":\"😀 \\\\ud83d / é\u00a0\u0085\"}");
}

TEST_CASE("spec: views come after those that they read, and a stray alias gets a warning") {
  const Spec spec = Must(Spec::Parse(R"(
tables: {pods: }
views:
  top: {inputs: bottom, ops: {"@select": "n > 1"}}
  bottom: {inputs: pods, ops: [{"@join": true}, {"@project": {n: $.pod.n}}]})"));
  CHECK_EQ(spec.ViewNames(), std::vector<std::string>{"bottom", "top"});
  CHECK_HAS(spec.warnings.at(0), "spec:4: this test is never a boolean");
  CHECK_HAS(
      spec.warnings.at(1),
      R"(spec:5: $.pod.n is always null after this @join: unknown input "pod"; did you mean "pods"?)");
}

TEST_CASE("spec: a long chain of SQL views can be written from its end") {
  constexpr int kLength = 1500;
  std::string text = "tables: {v0: {key: id}}\nviews:\n";
  for (int i = kLength; i > 0; --i) text += Cat("  v", i, ": {sql: SELECT id FROM v", i - 1, "}\n");
  const std::vector<std::string> views = Must(Spec::Parse(text)).ViewNames();
  CHECK_EQ(views.front(), "v1");
  CHECK_EQ(views.back(), Cat("v", kLength));
}

}  // namespace
}  // namespace freshet::test
