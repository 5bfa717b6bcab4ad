#include "pipeline/state/table.h"

#include "pipeline/state/intake.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

class TableRig {
 public:
  explicit TableRig(const std::string& settings, const Fields& read = Fields::All())
      : intake_(Must(Spec::Parse(Cat("tables: {t: ", settings, "}"))).tables[0], read) {}

  // The Z-set of one step, or why a change was refused.
  std::string Step(std::vector<Change> changes) {
    dbsp::Context context;
    for (Change& change : changes) {
      if (const absl::Status verdict = intake_.Admit(change); !verdict.ok())
        return MessageOf(verdict);
      trimmer_.Trim(change, context);
    }
    delta_.clear();
    table_.Apply(changes, delta_);
    return Text(delta_);
  }
  std::string Upsert(std::string_view doc) { return Step({{.doc = Json(doc)}}); }
  std::string Delete(std::string_view doc) {
    return Step({{.op = Change::kDelete, .doc = Json(doc)}});
  }
  size_t entries() const { return table_.footprint().entries; }
  size_t rows_in_last_step() const { return delta_.size(); }

 private:
  Intake intake_;
  Trimmer trimmer_{intake_.kept()};
  Table table_;
  dbsp::ZSet delta_;
};

TEST_CASE("table: an update retracts the stored document, and a delete needs only the key") {
  TableRig table("{key: id}");
  CHECK_EQ(table.Upsert(R"({"id":1,"n":1})"), R"(+1 {"id":1,"n":1})");
  CHECK_EQ(table.Upsert(R"({"id":1,"n":1})"), "");
  CHECK_EQ(table.Upsert(R"({"id":1.0,"n":2})"), R"(-1 {"id":1,"n":1} +1 {"id":1.0,"n":2})");
  CHECK_EQ(table.Delete(R"({"id":2})"), "");
  CHECK_EQ(table.Delete(R"({"id":1,"n":"stale"})"), R"(-1 {"id":1.0,"n":2})");
  CHECK_EQ(table.entries(), 0);
  CHECK_EQ(table.Upsert(R"({"id":null})"), "the key ($.id) is missing or null");
  CHECK_HAS(table.Upsert("[1]"), "expected an object");
}

TEST_CASE("table: many updates of one key in a step come out as one") {
  TableRig table("{key: id}");
  std::vector<Change> changes;
  changes.reserve(100);
  for (int n = 0; n < 100; ++n) changes.push_back({.doc = Json(Cat(R"({"id":1,"n":)", n, "}"))});
  CHECK_EQ(table.Step(changes), R"(+1 {"id":1,"n":99})");
  CHECK_EQ(table.rows_in_last_step(), 1);
}

TEST_CASE("table: a bag tells documents apart by fields that it does not keep") {
  Fields read;
  read.Add(std::array{Value::Text("n")}, Fields::All());
  TableRig table("{}", read);
  CHECK_EQ(table.Upsert(R"({"n":1,"unread":"a"})"), R"(+1 {"n":1})");
  CHECK_EQ(table.Upsert(R"({"n":1,"unread":"a"})"), R"(+1 {"n":1})");
  CHECK_EQ(table.Delete(R"({"n":1,"unread":"b"})"), "");
  CHECK_EQ(table.Delete(R"({"unread":"a","n":1.0})"), R"(-1 {"n":1})");
  CHECK_HAS(table.Step({{.op = Change::kUpdate, .doc = Json("{}")}}), "an update needs a key");
  CHECK_EQ(table.Step({{.op = Change::kTruncate}}), R"(-1 {"n":1})");
  CHECK_EQ(table.entries(), 0);
}

TEST_CASE("table: an update of an unread field cancels") {
  TableRig table("{key: id}", Fields());
  CHECK_EQ(table.Upsert(R"({"id":1,"note":"a"})"), R"(+1 {"id":1})");
  CHECK_EQ(table.Upsert(R"({"id":1,"note":"b"})"), "");
}

TEST_CASE("table: declared columns are converted, and a change's own key with them") {
  TableRig table(
      R"yaml({key: at, columns: {at: timestamp, total: "decimal(5,2)", $.a.n: integer}})yaml");
  CHECK_EQ(table.Upsert(R"({"at":"2026-01-31 10:00:00+01:00","total":1.005,"a":{"n":"7"}})"),
           R"(+1 {"at":"2026-01-31T09:00:00Z","total":1.01,"a":{"n":7}})");
  CHECK_EQ(table.Upsert(R"({"at":"2026-01-31","total":1000})"),
           "column $.total: 1000 does not fit decimal(5,2)");
  CHECK_HAS(table.Upsert(R"({"at":"31/01/2026"})"), "column $.at: expected a timestamp");
  CHECK_EQ(table.Delete(R"({"at":"2000-01-01","total":"not checked"})"), "");
  CHECK_HAS(table.Step(
                {{.op = Change::kDelete, .keyed = true, .key = Json(R"("2026-01-31T09:00:00Z")")}}),
            "-1 {");
}

}  // namespace
}  // namespace freshet::test
