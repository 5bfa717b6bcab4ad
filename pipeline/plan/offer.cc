#include "pipeline/plan/offer.h"

#include <algorithm>
#include <array>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

using Comparisons = std::vector<Offer::Comparison>;

struct ComparisonKind {
  std::string_view function;
  std::string_view op;
  std::string_view mirrored;
  bool of_text;  // Whether it compares text by its bytes, and not as numbers.
};
constexpr std::array<ComparisonKind, 10> kComparisonKinds = {{{"@eq", "=", "=", true},
                                                              {"@lt", "<", ">", false},
                                                              {"@lte", "<=", ">=", false},
                                                              {"@gt", ">", "<", false},
                                                              {"@gte", ">=", "<=", false},
                                                              {"@sql.<>", "!=", "!=", true},
                                                              {"@sql.<", "<", ">", true},
                                                              {"@sql.<=", "<=", ">=", true},
                                                              {"@sql.>", ">", "<", true},
                                                              {"@sql.>=", ">=", "<=", true}}};

std::optional<Offer::Comparison> AsComparison(const expr::Expr& test) {
  if (test.Calls("@sqlbool")) return AsComparison(*test.operands[0]);
  const auto* kind = std::ranges::find_if(
      kComparisonKinds, [&](const ComparisonKind& each) { return test.Calls(each.function); });
  if (kind == kComparisonKinds.end() || test.operands.size() != 2) return std::nullopt;
  const bool is_mirrored = test.operands[0]->kind == expr::Expr::kLiteral;
  const expr::Expr& field = *test.operands[is_mirrored ? 1 : 0];
  const Value& value = test.operands[is_mirrored ? 0 : 1]->literal;
  if (!field.IsPlainPath() || field.path.segments().size() != 1 ||
      !(value.is_number() || (value.is_text() && kind->of_text)))
    return std::nullopt;
  return Offer::Comparison{std::string(Unmarked(field.path.LeadingNames()[0])),
                           std::string(is_mirrored ? kind->mirrored : kind->op), value};
}

// For each reader of the table, the comparisons that its documents must pass first.
void AddLeadingTests(const Plan& plan, const std::string& table,
                     std::vector<Comparisons>& readers) {
  const Plan& below = BelowSelects(plan);
  for (const PlanPtr& input : below.inputs) AddLeadingTests(*input, table, readers);
  if (below.As<Scan>() == nullptr || below.As<Scan>()->name != table) return;
  Comparisons& comparisons = readers.emplace_back();
  for (const Plan* select = &plan; select != &below; select = select->inputs[0].get()) {
    for (const ExprPtr& test : expr::Conjuncts(select->As<Select>()->test)) {
      if (std::optional<Offer::Comparison> comparison = AsComparison(*test))
        comparisons.push_back(*std::move(comparison));
    }
  }
}

// A declared column is compared once it is converted. And a document that fails a test must still
// replace an earlier one with its key, unless that one fails too.
bool IsSafeOn(const TableSpec& table, const std::string& field) {
  const auto is_field = [&](const Path& path) {
    const std::vector<Value> names = path.LeadingNames();
    return !names.empty() && EqualInAnyCase(Unmarked(names[0]), field);
  };
  const auto is_key = [&](const Path& path) {
    return path.segments().size() == 1 && is_field(path) &&
           Unmarked(path.LeadingNames()[0]) == field;
  };
  return std::ranges::none_of(table.columns, is_field, &Column::path) &&
         (table.key.empty() || std::ranges::any_of(table.key, is_key));
}

}  // namespace

Offer OfferFor(const TableSpec& table, std::span<const PlanPtr> plans, const Fields& kept) {
  std::vector<Comparisons> readers;
  for (const PlanPtr& plan : plans) AddLeadingTests(*plan, table.name, readers);
  Offer offer;
  const auto has = [](const Comparisons& all, const Offer::Comparison& one) {
    return std::ranges::any_of(all, [&](const Offer::Comparison& each) {
      return each.field == one.field && each.op == one.op && Equal(each.value, one.value);
    });
  };
  for (const Offer::Comparison& test : readers.empty() ? Comparisons() : readers[0]) {
    const bool is_shared =
        std::ranges::all_of(readers, [&](const Comparisons& reader) { return has(reader, test); });
    if (is_shared && IsSafeOn(table, test.field) && !has(offer.selects, test))
      offer.selects.push_back(test);
  }
  Fields read = kept;
  for (const Path& part : table.key) read.Add(part.LeadingNames(), Fields::All());
  for (const Column& column : table.columns) read.Add(column.path.LeadingNames(), Fields::All());
  if (read.all()) return offer;
  offer.fields.emplace();
  for (const Value& name : read.names()) offer.fields->emplace_back(Unmarked(name));
  return offer;
}

}  // namespace freshet::plan
