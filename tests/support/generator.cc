#include "tests/support/generator.h"

#include <absl/strings/str_join.h>

#include <cstdlib>
#include <map>

#include "expr/status.h"

namespace freshet::test {
namespace {

// By kind. The first two patterns of a kind do not lead back to it, so expansion can end.
const std::map<std::string_view, std::vector<std::string_view>> kGrammar = {
    {"id", {"1", "2", "3", "4", "5", "6", "2.0"}},
    {"key", {"1", "1", "2", "2", "3", "1.0", "\"1\"", "null", "[1]"}},
    {"amount",
     {"1", "2", "3", "5", "0", "-4", "2.0", "0.1", "1e16", "\"7\"", "\"x\"", "null",
      "9223372036854775807", "18446744073709551616"}},
    {"tags",
     {"[]", "[<key>]", "[<key>,<key>]", "[1,2,3]", "[<key>,<key>,<key>]", "null", "7",
      "[[1,2],[3]]"}},
    {"label", {R"("p")", R"("q")", "3"}},
    {"labels",
     {R"({"app":<label>})", R"({"app":<label>,"tier":<label>})",
      R"({"tier":<label>,"app":<label>})", "{}", "null", "5"}},
    {"requirement",
     {R"({"key":"app","operator":"In","values":[<label>,<label>]})",
      R"({"key":"tier","operator":"NotIn","values":[<label>]})",
      R"({"key":"tier","operator":"Exists"})", R"({"key":"app","operator":"DoesNotExist"})",
      R"({"key":"app","operator":"In"})"}},
    {"selector",
     {"<labels>", "<labels>", R"({"matchExpressions":[<requirement>]})",
      R"({"matchLabels":{"app":<label>},"matchExpressions":[<requirement>,<requirement>]})"}},
    {"item", {R"({"k":<key>,"v":<amount>})", R"({"v":<amount>,"x":<id>})", "<key>"}},
    {"nested",
     {R"({"k":<key>,"v":<amount>})", R"({"v":<amount>,"k":<key>})", "{}", "[<item>,<item>]",
      "[<item>]", "null"}},
    {"extra", {"", R"(,"note":"a note longer than a value")", R"(,"metadata":{"name":"n"})"}},
    {"document",
     {R"({"id":<id>,"k":<key>,"v":<amount>,"tags":<tags>,"labels":<labels>,"sel":<selector>,"m":<nested><extra>})",
      R"({"k":<key>,"id":<id>,"v":<amount>,"tags":<tags>,"m":<nested>,"labels":<labels>,"sel":<selector>})",
      R"({"id":<id>,"k":<key>,"v":<amount>})", R"({"id":<id>,"v":1})",
      R"({"id":<id>,"K":<key>,"V":<amount>,"v":<id>,"M":<nested>,"Tags":<tags>})"}},

    {"K",
     {R"("<root>.k")", R"("<root>.id")", R"("<root>.k")", R"("<root>.m.k")", R"("<root>.tags[0]")",
      R"({"@mod":[<N>,2]})", R"({"@definedOr":[<K>,1]})"}},
    {"N",
     {R"("<root>.v")",
      "<id>",
      R"("<root>.v")",
      R"("<root>.m.v")",
      R"("<root>.m[1].v")",
      "<K>",
      R"({"@add":[<N>,<N>]})",
      R"({"@sub":[<N>,<N>]})",
      R"({"@mul":[<N>,<N>]})",
      R"({"@div":[<N>,<N>]})",
      R"({"@len":<L>})",
      R"({"@sum":<L>})",
      R"({"@cond":[<B>,<N>,<N>]})",
      R"({"@max":[<N>,<N>]})",
      R"("<root>.m[?(@.k == $.k)].v")",
      R"({"@sql.+":[<N>,<N>]})",
      R"({"@sql.*":[<N>,<N>]})",
      R"({"@sql.-":[<N>,<N>]})",
      R"({"@sql.int4":{"@sql.json_text":<N>}})",
      R"({"@sql.int8":<N>})"}},
    {"L",
     {R"("<root>.tags")", "[<id>,<id>]", "[<K>,<N>]", R"(["<root>.tags"])",
      R"({"@map":[{"@add":["$$",<N>]},<L>]})", R"({"@filter":[{"@neq":["$$",<K>]},<L>]})",
      R"({"@query":"<root>.m[*].v"})", R"({"@query":"<root>.m.k"})", R"({"@range":[0,<K>]})"}},
    {"B",
     {R"({"@exists":"<root>.k"})", R"({"@neq":["<root>.k",2]})", R"({"@eq":[<K>,<K>]})",
      R"({"@neq":[<K>,<id>]})", R"({"@lt":[<N>,4]})", R"({"@gte":[<N>,<N>]})", R"({"@gt":[<N>,0]})",
      R"({"@lte":[<K>,<N>]})", R"({"@not":<B>})", R"({"@and":[<B>,<B>]})", R"({"@or":[<B>,<B>]})",
      R"({"@or":[<B>,<K>]})", R"({"@sqlbool":{"@sql.=":[<K>,<N>]}})",
      R"({"@sqlbool":{"@sql.>=":[<N>,<N>]}})", R"({"@in":[<K>,<L>]})",
      R"({"@any":[{"@eq":["$$",<K>]},<L>]})", R"({"@selector":["<root>.sel","<root>.labels"]})"}},
    {"drawn", {R"("@now")", R"({"@rnd":[0,3]})"}},
    {"link",
     {R"({"@eq":["<left>.k","<right>.k"]})", R"({"@eq":["<left>.k","<right>.id"]})",
      R"({"@eq":["<left>.id","<right>.id"]})", R"({"@eq":[{"@add":["<left>.v",1]},"<right>.k"]})",
      R"({"@in":["<left>.k","<right>.tags"]})", R"({"@selector":["<left>.sel","<right>.labels"]})",
      R"({"@lt":["<left>.v","<right>.v"]})"}},

    {"project",
     {R"({"id":"<root>.id","k":<K>,"v":<N>,"tags":"<root>.tags","m":"<root>.m","labels":"<root>.labels","sel":"<root>.sel"})",
      R"({"k":<K>,"v":"<root>.v","id":<K>})",
      R"({"id":<K>,"k":<K>,"tags":<L>,"m":{"k":<K>,"v":<N>}})", R"("<root>")",
      R"({"$.":"<root>","$.m.v":<N>})", R"([{"$.":"<root>"},{"tags":[9],"v":<N>}])",
      R"({"id":"<root>.id","k":<drawn>,"v":"<root>.v"})"}},
    {"compute",
     {R"({"v":{"@sum":<N>},"id":{"@count":"$"}})", R"({"v":{"@max":<N>},"id":{"@min":<K>}})",
      R"({"v":{"@avg":<N>},"id":{"@count":<K>}})",
      R"({"v":{"@min":"<root>.m"},"id":{"@max":<drawn>}})", R"({"id":{"@count":"$"}})"}},
    {"gather key",
     {R"("$.k")", R"(["$.k","$.id"])", R"({"a":"$.k","b":"$.m.k"})", "<K>", "<drawn>"}},
    {"after gather",
     {R"({"k":"$.k","v":{"@sum":"$.v"},"id":{"@len":"$.v"}})",
      R"({"id":"$.k","tags":"$.v","k":"$.v[0]"})",
      R"({"k":"$.k","id":{"@cond":[{"@eq":["$.k",1]},{"@sum":"$.v"},0]}})",
      R"({"k":"$.k","id":"$.id","v":{"@len":"$.v"}})"}},
    // These keep a joined document as it is.
    {"select",
     {R"({"@select":<B>})", R"({"@select":{"@and":[<B>,<B>]}})", R"({"@select":<B>})",
      R"({"@select":{"@neq":[<drawn>,1]}})"}},
    {"reshape",
     {R"({"@project":<project>})", R"({"@project":<project>})", R"({"@project":<project>})",
      R"({"@group":{"by":{"k":<K>},"compute":<compute>}})",
      R"({"@group":{"by":{"k":<K>,"m":<K>},"compute":<compute>}})",
      R"({"@group":{"compute":<compute>}})",
      R"({"@groupBy":[<K>,<N>,{"distinct":<flag>}]},{"@project":{"k":"$.key","tags":"$.values","id":{"@len":"$.documents"}}})"}},
    {"count", {"1", "2", "0", "3"}},
    {"sort key", {R"("$.v")", R"({"desc":"$.k"})", R"({"asc":{"@add":[<N>,1]}})"}},
    {"flag", {"true", "false"}},
    {"op",
     {"<select>", "<reshape>", "<select>", "<reshape>", R"("@distinct")",
      R"({"@top":{"order":[<sort key>],"limit":<count>}})",
      R"({"@top":{"by":"$.k","order":[<sort key>,<sort key>],"limit":<count>,"offset":<count>,"ties":<flag>}})",
      R"({"@unwind":"$.tags"})", R"({"@unwind":"$.m"})",
      R"({"@unwind":{"path":"$.tags","index":"k"}})",
      R"({"@unwind":{"path":"$.m","index":"$.m.k"}})", R"({"@unwind":"$.tags[1]"})",
      R"({"@gather":[<gather key>,"$.v"]})", R"({"@gather":[<gather key>,"$.m[*].v"]})",
      R"({"@gather":[<gather key>,"$.v"]},{"@project":<after gather>})",
      R"({"@gather":["$.k","$.v"]},{"@select":{"@gt":[{"@len":"$.v"},1]}},{"@project":<after gather>})"}},
    {"view key", {"", "", R"(,"key":"id")", R"(,"key":"k")", R"(,"key":["k","$.m.k"])"}},

    // SQL. PostgreSQL judges its meaning; these bring untidy values, shards and passes to its
    // plans.
    {"table", {"a", "b", "bag"}},
    {"column", {"k", "id", "v", "m.k", "m.v"}},
    {"X", {"x.<column>", "x.<column>", "x.v / x.k", "coalesce(<X>, 1)", "x.id + <id>"}},
    {"Y", {"y.<column>", "y.<column>", "y.v - 1"}},
    {"on",
     {"<X> = <Y>", "x.k = y.k", "<X> > <Y>", "<on> AND <on>", "(<on> OR <on>)",
      "y.k = ANY (x.tags)", "<X> IS NOT DISTINCT FROM <Y>", "<Y> != 2"}},
    {"sorted", {"<X>", "<X> DESC", "<X> NULLS FIRST, x.id DESC"}},
    {"fold",
     {"count(*)", "sum(<X>)", "min(<X>)", "avg(<X>)", "var_pop(x.id)", "array_agg(<X>)",
      "count(<X>) FILTER (WHERE x.id > 2)"}},
    {"frame",
     {"", "ROWS <count> PRECEDING", "ROWS BETWEEN <count> PRECEDING AND <count> FOLLOWING",
      "ROWS UNBOUNDED PRECEDING", "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING",
      "ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING",
      "ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING"}},
    {"number", {"row_number()", "rank()", "dense_rank()"}},
    {"windowed",
     {"<number> OVER w", "lag(<X>, <count>) OVER w", "lead(<X>, <count>, 0) OVER w",
      "<fold> OVER (w <frame>)", "last_value(<X>) OVER (w <frame>)",
      "first_value(<X>) OVER (w <frame>)", "<fold> OVER (PARTITION BY x.k)"}},
    {"partition", {"", "PARTITION BY <X>"}},
    {"inner", {"FROM <table> y WHERE <on>", "FROM <table> y"}},
    {"subquery",
     {"EXISTS (SELECT <inner>)", "NOT EXISTS (SELECT <inner>)", "<X> IN (SELECT <Y> <inner>)",
      "<X> NOT IN (SELECT <Y> <inner>)", "<X> > ALL (SELECT <Y> <inner>)",
      "<X> = (SELECT <Y> <inner>)", "<X> = (SELECT count(*) + x.k / 2 <inner>)",
      "<X> = (SELECT sum(y.id + x.k / 2) <inner> HAVING count(*) != 1)"}},
    {"outer", {"", "LEFT", "RIGHT", "FULL"}},
    {"set", {"UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL"}},
    {"sql",
     {"SELECT <X> AS k, <Y> AS v FROM <table> x <outer> JOIN <table> y ON <on>",
      "SELECT x.id, <X> AS k FROM <table> x WHERE <subquery>",
      "SELECT x.id, <subquery> AS v FROM <table> x",
      "SELECT <X> AS k, <fold> AS v, count(DISTINCT <X>) AS id FROM <table> x GROUP BY 1",
      R"(SELECT x.id, <windowed> AS v FROM <table> x WINDOW w AS (<partition> ORDER BY <sorted>))",
      R"(SELECT <windowed> AS k, <windowed> AS v FROM <table> x WINDOW w AS (<partition> ORDER BY <sorted>))",
      R"(SELECT * FROM (SELECT x.id, <number> OVER w AS k, <windowed> AS v FROM <table> x WINDOW w AS (<partition> ORDER BY <sorted>)) r WHERE 2 >= k)",
      "SELECT * FROM <table> x ORDER BY <sorted> LIMIT <count> OFFSET <count>",
      R"(SELECT x.id, r.k FROM <table> x LEFT JOIN LATERAL (SELECT <Y> AS k <inner> ORDER BY 1 LIMIT <count>) r ON true)",
      "SELECT x.id, t AS k, y.v FROM <table> x, unnest(x.tags) t, <table> y WHERE t = <Y>",
      "SELECT x.tags AS k, t.v, u FROM <table> x, unnest(x.m) t, unnest(x.tags) u",
      "SELECT <X> AS k FROM <table> x <set> SELECT <Y> FROM <table> y",
      "SELECT * FROM <table> <set> SELECT * FROM <table>"}},
};

}  // namespace

int Seeds(int usual) {
  const char* scale = std::getenv("FRESHET_TEST_SCALE");
  return scale == nullptr ? usual : std::max(1, static_cast<int>(usual * std::stod(scale)));
}

std::string Generator::Pick(const std::vector<std::string_view>& patterns) {
  constexpr int kDeepest = 5;
  std::string_view rest =
      patterns[Below(depth_ >= kDeepest ? 2 : static_cast<int>(patterns.size()))];
  std::string text;
  ++depth_;
  for (size_t open = rest.find('<'); open != rest.npos; open = rest.find('<')) {
    const size_t close = rest.find('>', open);
    text += rest.substr(0, open);
    text += Piece(rest.substr(open + 1, close - open - 1));
    rest.remove_prefix(close + 1);
  }
  --depth_;
  return Cat(text, rest);
}

std::string Generator::Piece(std::string_view kind) {
  if (kind == "root") return Root();
  if (kind == "left" || kind == "right") return kind == "left" ? left_ : right_;
  return Pick(kGrammar.at(kind));
}

std::string Generator::Root() {
  return aliases_.empty() ? "$" : Cat("$.", aliases_[Below(static_cast<int>(aliases_.size()))]);
}

std::string Generator::Document() { return Piece("document"); }
std::string Generator::Expression() { return Pick({"<N>", "<B>", "<L>", "<K>", "<project>"}); }

std::string Generator::AnyValue(int depth) {
  if (depth == 0 || OneIn(2)) {
    return Pick({"<amount>", "<key>", "true", "false", "-0.0", "-1.5", "9007199254740993",
                 "9007199254740992.0", "9223372036854775808.0", "9223372036854775808", R"("")",
                 R"("text that is too long")", R"("text that is too lonh")", R"("\u00e9\"\n")"});
  }
  const std::string first = AnyValue(depth - 1);
  const std::string second = AnyValue(depth - 1);
  if (OneIn(2)) return OneIn(2) ? Cat("[", first, "]") : Cat("[", first, ",", second, "]");
  return OneIn(2) ? Cat(R"({"k":)", first, R"(,"v":)", second, "}")
                  : Cat(R"({"v":)", first, R"(,"k":)", second, "}");
}

std::string Generator::Join(const std::vector<std::string>& aliases) {
  aliases_ = aliases;
  std::vector<std::string> tests;
  const auto add = [&](std::string test) {
    tests.insert(tests.begin() + Below(static_cast<int>(tests.size()) + 1), std::move(test));
  };
  for (int i = 1; i < std::ssize(aliases); ++i) {
    for (int links = OneIn(4) ? Below(3) : 1; links > 0; --links) {
      left_ = Cat("$.", aliases[i]);
      right_ = Cat("$.", aliases[OneIn(3) ? aliases.size() - 1 : Below(i)]);
      if (OneIn(2)) std::swap(left_, right_);
      add(Piece("link"));
    }
  }
  if (OneIn(2)) add(Piece("B"));
  std::vector<std::string> soft;
  const int always_hard = Below(static_cast<int>(aliases.size()));
  for (int i = 0; i < std::ssize(aliases); ++i) {
    if (i != always_hard && OneIn(4)) soft.push_back(Cat("\"", aliases[i], "\""));
  }
  if (soft.empty() && OneIn(10)) add(Pick({R"({"@neq":[<drawn>,1]})"}));
  const std::string test = Cat(R"({"@and":[)", absl::StrJoin(tests, ","), "]}");
  const std::string option = Pick({"soft", "left", "semi", "anti"});
  std::string ops = Cat(R"({"@join":[)",
                        soft.empty() && OneIn(6)
                            ? Cat("true]},{\"@select\":", test, "}")
                            : Cat(test, ",{\"", option, "\":[", absl::StrJoin(soft, ","), "]}]}"));
  while (OneIn(3)) ops += Cat(",", Piece("select"));
  if (!OneIn(8)) ops += Cat(",", Piece("reshape"));
  aliases_.clear();
  return ops;
}

std::string Generator::Ops() {
  std::string ops = Piece("op");
  while (OneIn(2)) ops += Cat(",", Piece("op"));
  return ops;
}

std::string Generator::View(const std::vector<std::string>& inputs) {
  const auto input = [&] {
    return Cat("\"", inputs[Below(static_cast<int>(inputs.size()))], "\"");
  };
  if (OneIn(3)) return Cat(R"({"sql":")", Piece("sql"), "\"}");
  std::string settings;
  if (OneIn(20)) {
    settings = Cat(R"("inputs":{"x":)", input());
    settings += Cat(R"(,"y":)", input());
    settings += Cat(R"(},"ops":["@union",)", Ops(), "]");
  } else if (OneIn(2)) {
    std::vector<std::string> aliases = {"x", "y", "z"};
    aliases.resize(OneIn(2) ? 2 : 1 + Below(3));
    for (const std::string& alias : aliases)
      settings += Cat(settings.empty() ? "" : ",", "\"", alias, "\":", input());
    settings = Cat(R"("inputs":{)", settings, R"(},"ops":[)", Join(aliases));
    settings += OneIn(3) ? Cat(",", Ops(), "]") : "]";
  } else if (OneIn(10)) {
    settings = Cat(R"("inputs":)", input());
    settings += Cat(R"(,"ops":[[)", Ops(),
                    R"(,{"@output":"both"}],[{"@output":"both"}],[{"@inputs":"both"},)");
    settings += Cat(Ops(), "]]");
  } else {
    settings = Cat(R"("inputs":)", input());
    settings += Cat(R"(,"ops":[)", Ops(), "]");
  }
  return Cat("{", settings, Piece("view key"), "}");
}

}  // namespace freshet::test
