// What SQL refuses, and what it plans. Its answers are checked against PostgreSQL, in tests/sql.

#include "pipeline/engine.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/definitions.h"
#include "pipeline/sql/statements.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

constexpr std::string_view kSqlTables = R"(tables:
  a: {key: id}
  b: {key: id}
  typed: {key: id, columns: {total: decimal, name: text}}
)";

absl::StatusOr<Spec> SpecOfSql(std::string_view sql) {
  return Spec::Parse(Cat(kSqlTables, "views: {v: {sql: ", ToJson(Value::Text(sql)), "}}"));
}

std::string PlanOfSql(std::string_view sql) {
  return Must(Engine::Create(Must(SpecOfSql(sql))))->Explain();
}

std::string Repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST_CASE("sql: what is refused is named, with a caret under its place") {
  // The ^ stands before the place.
  for (const auto& [marked, cause] : std::vector<std::pair<std::string, std::string>>{
           {"SELECT 'é', ^FROM a", "syntax error"},
           {"SELECT id FROM a GROUP BY ^CUBE (id)", "CUBE"},
           {"WITH RECURSIVE r AS (SELECT 1 FROM ^r) SELECT * FROM r", "must have the form"},
           {"SELECT ^ntile(2) OVER () FROM a", "ntile is not"},
           {"SELECT ^mode() WITHIN GROUP (ORDER BY x) FROM a", "WITHIN GROUP is not"},
           {"SELECT sum(x) OVER ^(ORDER BY x RANGE 2 PRECEDING) FROM a", "a RANGE"},
           {"SELECT ^now() FROM a", "now() can only be compared with in WHERE"},
           {"SELECT ^substring(x SIMILAR 'a' ESCAPE '#') FROM a", "SUBSTRING with SIMILAR"},
           {"SELECT x::^money FROM a", "the type money is not"},
           {"SELECT ^lenght(x) FROM a", "did you mean length?"},
           {"SELECT * FROM ^tpyed", R"(did you mean "typed"?)"},
           {"SELECT ^x FROM a, b", R"(may come from "a" or "b")"},
           {"SELECT 1 FROM a p JOIN a q ON ^x < q.x", R"(may come from "p" or "q")"},
           {"SELECT ^y FROM (SELECT x FROM a) t", R"(unknown column "y")"},
           {"SELECT x, ^y FROM a GROUP BY x", "must appear in GROUP BY"},
           {"SELECT x FROM a WHERE ^sum(x) > 1", "not allowed in WHERE"},
           {"SELECT (SELECT ^sum(a.x) FROM b) FROM a", "outer query's columns"},
           {"SELECT * FROM typed WHERE name ^> total", "cannot compare text with numeric"},
           {"SELECT ^sum(name) FROM typed", "no sum of text"},
           {"SELECT * FROM typed WHERE total ^= 'many'", "many"},
           {"SELECT * FROM a ORDER BY ^2 LIMIT 1", "no fixed order"},
           {"SELECT * FROM a WHERE x = ^‘y’", "curly quote"},
           {"SELECT ^ROW() IN (SELECT 1)", "an empty row"},
           {"SELECT 1 ^+ ANY ('{1}')", "expected a boolean"},
           {"SELECT ^coalesce(x, '{}') FROM a", "cast it"},
           {"SELECT ^unnest(xs) FILTER (WHERE false) FROM a", "unnest is not an aggregate"},
           {"SELECT * FROM ^generate_series(DISTINCT 1, 2)", "is not an aggregate"},
           {"SELECT * FROM ^other.generate_series(1, 2)", "in a schema"},
           {"SELECT sum(x) OVER ^(w) FROM a WINDOW w AS (ROWS 1 PRECEDING)", "it has a frame"},
           {"SELECT x ^@> ALL (xs) FROM a", "@> is not supported before ALL"},
           {"SELECT ^current_timestamp(3)", "a precision for current_timestamp is not"},
           {"SELECT ^t.x", R"(unknown table "t". A column)"},
           {"SELECT 1 WINDOW w AS (), w AS ^()", R"(WINDOW names "w" twice)"},
           {"SELECT 1 FROM a JOIN ^b USING (id, id)", R"(USING names "id" twice)"},
           {"SELECT CASE WHEN x THEN ^unnest(xs) END FROM a", "move it to FROM"},
           {"SELECT coalesce(x, 1 + ^unnest(xs)) FROM a", "move it to FROM"},
           {"SELECT 1; ^SELECT 2", "a second starts here"},
           {"^DELETE FROM a", "not DELETE FROM"},
       }) {
    const size_t place = marked.find('^');
    const std::string sql = marked.substr(0, place) + marked.substr(place + 1);
    const std::string message = MessageOf(SpecOfSql(sql).status());
    const size_t column = place - (sql.find("é") < place ? 1 : 0);
    CHECK_HAS(message, cause);
    CHECK_HAS(message, Cat("\n    ", sql, "\n    ", std::string(column, ' '), "^"));
  }
}

TEST_CASE("sql: deep or huge text is refused, and long flat lists are not") {
  for (const std::string& deep :
       {"SELECT 1" + Repeated("+1", 5000),
        "SELECT " + Repeated("(", 5000) + "1" + Repeated(")", 5000),
        "SELECT " + Repeated("NOT ", 5000) + "true", "SELECT x" + Repeated("[1]", 5000),
        "SELECT x" + Repeated(".k", 5000), "SELECT 1, 2" + Repeated(" UNION SELECT 1, 2", 5000),
        "SELECT " + Repeated("CASE WHEN true AND ", 5000) + "true" +
            Repeated(" THEN true END", 5000),
        "SELECT 1 FROM a" + Repeated(" JOIN a ON true AND true", 5000)}) {
    CHECK_HAS(MessageOf(SpecOfSql(deep).status()), "nests or chains more than");
  }
  CHECK_HAS(MessageOf(SpecOfSql("SELECT 1" + Repeated(" ", 1 << 20)).status()), "longer than");
  CHECK_HAS(MessageOf(SpecOfSql("SELECT " + Repeated("nullif(", 40) + "x" + Repeated(", 1)", 40) +
                                " FROM a")
                          .status()),
            "too large");
  CHECK_HAS(MessageOf(SpecOfSql("SELECT 1" + Repeated(", (SELECT 1)", 500)).status()),
            "too many joins");
  CHECK_HAS(MessageOf(SpecOfSql("SELECT 1" + Repeated(", 1", 5000)).status()),
            "at most 1664 columns");
  CHECK_HAS(PlanOfSql("SELECT 1" + Repeated(" UNION ALL SELECT 1", 190)), "union");
  CHECK_HAS(PlanOfSql(Repeated("SELECT 1 FROM a LEFT JOIN b ON EXISTS (", 30) + "SELECT 1" +
                      Repeated(")", 30)),
            "unmatched");
  CHECK_HAS(PlanOfSql("SELECT x" + Repeated("+1", 390) + " FROM a"), "project");
  CHECK_HAS(PlanOfSql("SELECT 1 FROM a WHERE x IN (0" + Repeated(", 1", 5000) + ")" +
                      Repeated(" OR y = 2", 2000)),
            "select");
}

TEST_CASE("sql: a column with no AS has the name that PostgreSQL gives it") {
  for (const auto& [value, name] : std::vector<std::pair<std::string, std::string>>{
           {"current_date", "current_date"},
           {"(SELECT max(x) FROM a)::text", "max"},
           {"(SELECT 1 AS n UNION SELECT 1)", "n"},
           {"(VALUES (1))", "column1"},
           {"1 IN (SELECT 1)", "?column?"},
       }) {
    const sql::Syntax select = Must(sql::ParseQuery("SELECT " + value, {"query", 1}));
    CHECK_EQ(sql::NameOfTarget(select.List("target_list")[0]), name);
  }
}

TEST_CASE("sql: a subquery of * has the name of its one column") {
  const Spec spec = Must(SpecOfSql(
      "WITH w AS (SELECT 1 AS n) SELECT (SELECT (SELECT w.* FROM w))::text, (SELECT * FROM w) m"));
  const Heading heading = spec.HeadingOf("v");
  CHECK_EQ(heading.fields.at(0).name, "n");
  CHECK_EQ(heading.fields.at(1).name, "m");
}

TEST_CASE("sql: a WITH query hides a table only where it can be seen") {
  for (const auto& [query, tables] : std::vector<std::pair<std::string, std::string>>{
           {"SELECT FROM t, (WITH t AS (SELECT 1) TABLE t) s", "t"},
           {"WITH t AS (TABLE t), u AS (TABLE t) TABLE u", "t?"},
           {"WITH t AS (TABLE u UNION TABLE t) TABLE t", "ut?"},
           {"WITH t AS (WITH u AS (TABLE t) TABLE u) TABLE t", "t?"},
           {"WITH t AS (TABLE public.t) TABLE t", "t"},
           {"WITH t AS (TABLE u), u AS (SELECT 1) SELECT FROM t, public.t", "ut"},
           {"WITH RECURSIVE r AS (TABLE t UNION TABLE r) TABLE r", "t"},
       }) {
    std::string named;
    for (const sql::Mention& each : sql::RelationsNamed(Must(sql::ParseQuery(query, {"query", 1}))))
      named += Cat(each.name, each.is_in_namesake ? "?" : "");
    CHECK_EQ(named, tables);
  }
}

TEST_CASE("sql: a PRIMARY KEY names each column once") {
  const sql::Syntax create =
      Must(sql::Parse("CREATE TABLE t (a int, PRIMARY KEY (a, a))", {"query", 1}))[0];
  CHECK_HAS(MessageOf(sql::TableOf(create).status()), R"(PRIMARY KEY names "a" twice)");
}

TEST_CASE("sql: DROP takes no schema but public") {
  const Spec spec = Must(SpecOfSql("SELECT 1"));
  const auto dropping = [&](std::string_view name) {
    return sql::Dropping::Of(Must(sql::Parse(Cat("DROP TABLE ", name), {"query", 1}))[0], spec);
  };
  CHECK(Must(dropping("public.a")).name == "a");
  for (const char* name : {"other.a", "public.other.a"})
    CHECK_HAS(MessageOf(dropping(name).status()), "a schema is not supported");
}

TEST_CASE("sql: a near miss of a declared column is warned of at load") {
  CHECK_HAS(Must(SpecOfSql("SELECT totl FROM typed")).warnings.at(0), R"(did you mean "total"?)");
  CHECK(Must(SpecOfSql("SELECT region FROM typed")).warnings.empty());
}

TEST_CASE("sql: a view is keyed by its GROUP BY, if it shows all of it") {
  const auto key_of = [](std::string_view sql) {
    std::string key;
    const Spec spec = Must(SpecOfSql(sql));
    for (const expr::Path& part : spec.views.back().key) key += part.ToString();
    return key;
  };
  CHECK_EQ(key_of("SELECT count(*), y + 1 AS z, x FROM a GROUP BY x, y + 1"), "$.x$.z");
  CHECK_EQ(key_of("SELECT x, count(*) FROM a GROUP BY x, y"), "");
  CHECK_EQ(key_of("SELECT x, unnest(array_agg(y)) FROM a GROUP BY x"), "");
}

TEST_CASE("sql: views read one another in any order, but not in a cycle") {
  const Spec spec = Must(Spec::Parse(Cat(kSqlTables, R"(views:
  last: {inputs: middle}
  middle: {sql: SELECT N FROM first}
  first: {inputs: a, ops: {"@project": {n: $.id}}})")));
  CHECK_EQ(spec.ViewNames(), std::vector<std::string>{"first", "middle", "last"});
  CHECK_HAS(MessageOf(Spec::Parse("views: {p: {sql: TABLE q}, q: {sql: TABLE p}}").status()),
            "cycle: p reads q reads p");
  CHECK_HAS(
      MessageOf(
          Spec::Parse("views:\n  p:\n    sql: |\n      SELECT 1\n      FROM FROM\n").status()),
      "spec:5: syntax");
}

TEST_CASE("sql: joins find their keys, and tables keep only what is read") {
  for (const char* sql : {
           "SELECT 1 FROM a, b WHERE (a.k = b.k AND a.x > 1) OR (b.x > 1 AND a.k = b.k)",
           "SELECT 1 FROM a, b, unnest(a.xs) x WHERE a.k = b.k",
           "SELECT 1 FROM a, b, LATERAL (SELECT FROM typed WHERE id = b.x LIMIT 1) l WHERE a.k=b.k",
           "SELECT 1 FROM a JOIN b ON a.k = ANY (b.ks)",
           "SELECT 1 FROM a WHERE x NOT IN (SELECT x FROM b) AND y > (SELECT avg(y) FROM b)",
           "SELECT 1 FROM a WHERE EXISTS (SELECT * FROM b WHERE b.k = a.k AND b.x <> a.x)",
       }) {
    const std::string plan = PlanOfSql(sql);
    CHECK_MESSAGE(!Has(plan, "scan join"), plan);
    CHECK_MESSAGE(!Has(plan, "keeps *"), plan);
  }
  CHECK_HAS(PlanOfSql("SELECT 1 FROM a JOIN b ON a.k < b.k"), "scan join");
}

TEST_CASE("sql: the rows that one change causes do not grow with the table") {
  for (const char* sql : {
           "SELECT id FROM a ORDER BY id LIMIT 3 OFFSET 2",
           "WITH r AS (SELECT id, row_number() OVER (ORDER BY id) AS n FROM a) SELECT * FROM r "
           "WHERE n < 4",
           "SELECT id, lag(id) OVER w, sum(id) OVER (w ROWS 2 PRECEDING) FROM a WINDOW w AS (ORDER "
           "BY id)",
           "SELECT id FROM a WHERE k IN (SELECT k FROM a) AND k NOT IN (SELECT id FROM a)",
           "SELECT id FROM a x WHERE NOT EXISTS (SELECT FROM a y WHERE y.k = x.k)",
           "SELECT * FROM (SELECT rank() OVER w AS n, lag(id) OVER w FROM a WINDOW w AS (ORDER BY "
           "id)) r WHERE n IN (1, 2)",
           "SELECT k FROM a EXCEPT ALL SELECT id FROM a",
       }) {
    const auto rows_for = [&](int64_t size) {
      const auto engine = Must(Engine::Create(Must(SpecOfSql(sql))));
      for (int64_t id = 1; id <= size; ++id)
        Must(engine->Apply({.doc = Json(Cat(R"({"k":0,"id":)", id, "}"))}));
      const int64_t before = engine->rows_processed();
      Must(engine->Apply({.op = Change::kDelete, .doc = Json(R"({"id":1})")}));
      return engine->rows_processed() - before;
    };
    INFO(std::string(sql));
    CHECK_EQ(rows_for(200), rows_for(20));
  }
}

}  // namespace
}  // namespace freshet::test
