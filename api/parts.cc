#include "api/freshet/parts.h"

#include "api/translation.h"
#include "dbsp/value/hash.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/state/intake.h"
#include "pipeline/state/reconciler.h"
#include "pipeline/state/table.h"

namespace freshet::v1 {
namespace {

constexpr int64_t kMostWeight = int64_t{1} << 32;  // So that no sum overflows.

absl::StatusOr<Intake> IntakeFor(const std::vector<std::string>& key) {
  TableSpec table;
  for (const std::string& part : key) {
    ASSIGN_OR_RETURN(table.key.emplace_back(),
                     expr::ParseKeyPart(Located::From(Value::Text(part), {"key"})));
  }
  return Intake(std::move(table), Fields::All());
}

// Checks the change at this index, and finds its key.
absl::StatusOr<freshet::Change> Admit(const Intake& intake, const Change& change, size_t index,
                                      JsonReader& reader) {
  absl::StatusOr<freshet::Change> inner =
      change.op == Change::kClock ? Invalid("a table has no clock") : api::ToInner(change, reader);
  const absl::Status verdict = inner.ok() ? intake.Admit(*inner) : inner.status();
  if (!verdict.ok()) return Invalid("at index ", index, ": ", MessageOf(verdict));
  return inner;
}

absl::StatusOr<dbsp::KeyedRows> WithKeys(const Intake& intake, const ZSet& rows) {
  dbsp::KeyedRows keyed;
  JsonReader reader;
  for (size_t i = 0; i < rows.size(); ++i) {
    const int64_t weight = rows[i].weight;
    if (weight < -kMostWeight || weight > kMostWeight)
      return Invalid("at index ", i, ": the weight ", weight, " is beyond 2^32");
    ASSIGN_OR_RETURN(const freshet::Change row, Admit(intake, {.doc = rows[i].doc}, i, reader));
    if (weight != 0) keyed.push_back({row.key, Hash(row.key), row.doc, weight});
  }
  return keyed;
}

}  // namespace

struct Table::Impl {
  Intake intake;
  freshet::Table table;
};

Table::Table(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Table::Table(Table&&) noexcept = default;
Table& Table::operator=(Table&&) noexcept = default;
Table::~Table() = default;

absl::StatusOr<Table> Table::Create(const std::vector<std::string>& key) {
  ASSIGN_OR_RETURN(Intake intake, IntakeFor(key));
  return Table(std::make_unique<Impl>(Impl{std::move(intake)}));
}

absl::StatusOr<ZSet> Table::Apply(std::initializer_list<Change> changes) {
  return Apply(std::span(changes));
}

absl::StatusOr<ZSet> Table::Apply(std::span<const Change> changes) {
  std::vector<freshet::Change> admitted;
  JsonReader reader;
  for (size_t i = 0; i < changes.size(); ++i) {
    ASSIGN_OR_RETURN(admitted.emplace_back(), Admit(impl_->intake, changes[i], i, reader));
  }
  dbsp::ZSet delta;
  impl_->table.Apply(admitted, delta);
  dbsp::Consolidate(delta);
  ZSet rows;
  for (const auto& [doc, weight] : delta) rows.push_back({ToJson(doc), weight});
  return rows;
}

absl::StatusOr<std::vector<Delta>> ToDeltas(const ZSet& changes) {
  ASSIGN_OR_RETURN(const Intake intake, IntakeFor({}));
  ASSIGN_OR_RETURN(const dbsp::KeyedRows rows, WithKeys(intake, changes));
  dbsp::ZSet sum;
  for (const dbsp::KeyedRow& row : rows) sum.push_back({row.doc, row.weight});
  dbsp::Consolidate(sum);
  ViewChange change;
  ReconcileBag(std::move(sum), change.deltas);
  std::vector<Delta> deltas;
  api::AppendDeltas(change, deltas);
  return deltas;
}

struct Reconciler::Impl {
  Intake intake;
  freshet::Reconciler reconciler{true};
};

Reconciler::Reconciler(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Reconciler::Reconciler(Reconciler&&) noexcept = default;
Reconciler& Reconciler::operator=(Reconciler&&) noexcept = default;
Reconciler::~Reconciler() = default;

absl::StatusOr<Reconciler> Reconciler::Create(const std::vector<std::string>& key) {
  if (key.empty()) return Invalid("a reconciler needs a key; for a bag, call ToDeltas()");
  ASSIGN_OR_RETURN(Intake intake, IntakeFor(key));
  return Reconciler(std::make_unique<Impl>(Impl{std::move(intake)}));
}

absl::StatusOr<std::vector<Delta>> Reconciler::Apply(const ZSet& changes) {
  ASSIGN_OR_RETURN(dbsp::KeyedRows rows, WithKeys(impl_->intake, changes));
  ViewChange change{.keyed = true};
  impl_->reconciler.Apply(rows, {change.deltas});
  std::vector<Delta> deltas;
  api::AppendDeltas(change, deltas);
  return deltas;
}

}  // namespace freshet::v1
