// Aggregates, as folds of a group or a window and an expression of their results.

#include <algorithm>

#include "expr/syntax.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/helpers.h"

namespace freshet::sql {
namespace {

using dbsp::Fold;

struct AggregateKind {
  Fold fold;
  size_t arguments = 1;
};

const std::map<std::string, AggregateKind>& AggregateKinds() {
  static const std::map<std::string, AggregateKind> kKinds = {
      {"count", {Fold::kCount}},           {"sum", {Fold::kWideSum}},
      {"avg", {Fold::kWideSum}},           {"min", {Fold::kLeast}},
      {"max", {Fold::kGreatest}},          {"bool_and", {Fold::kLeast}},
      {"every", {Fold::kLeast}},           {"bool_or", {Fold::kGreatest}},
      {"variance", {Fold::kVariance}},     {"var_samp", {Fold::kVariance}},
      {"var_pop", {Fold::kWholeVariance}}, {"stddev", {Fold::kDeviation}},
      {"stddev_samp", {Fold::kDeviation}}, {"stddev_pop", {Fold::kWholeDeviation}},
      {"array_agg", {Fold::kList}},        {"jsonb_agg", {Fold::kList}},
      {"string_agg", {Fold::kList, 2}},    {"jsonb_object_agg", {Fold::kList, 2}}};
  return kKinds;
}

// Each member is a list of its sort keys and its arguments, so a null argument is kept.
Typed ListAggregate(const AggregateCall& call, const AddFold& add) {
  plan::Arrangement sorted;
  AddKeys(call.order, sorted);
  std::ranges::copy(ValuesOf(call.arguments), std::back_inserter(sorted.keys));
  ExprPtr member = expr::MakeCall("@list", sorted.keys);
  const Typed& first = call.arguments[0];
  if (call.name == "string_agg") member = OnlyIf(Not(IsNull(first.value)).value, member);
  const ExprPtr result = CallHelper(call.name == "jsonb_agg" ? "array_agg" : call.name,
                                    {add(Fold::kList, member), OrderingLiteral(sorted.ordering)});
  if (call.name == "array_agg") return {result, SqlType::kArray, first.type};
  return {result, call.name == "string_agg" ? SqlType::kText : SqlType::kJson};
}

Typed SumOf(const Typed& term, const AddFold& add) {
  if (term.type == SqlType::kInterval) {
    std::vector<ExprPtr> parts;
    for (const int part : {0, 1, 2})
      parts.push_back(
          add(Fold::kWideSum,
              CallHelper("part_of_interval", {term.value, expr::MakeLiteral(Value::Int(part))})));
    return {CallHelper("interval_of_parts", std::move(parts)), SqlType::kInterval};
  }
  const ExprPtr sum = add(Fold::kWideSum, term.value);
  if (term.type == SqlType::kBigInt)
    return {CallHelper("at_least_decimal", {sum}), SqlType::kDecimal};
  return {sum, IsNumeric(term.type) ? std::max(term.type, SqlType::kBigInt) : SqlType::kBigInt};
}

absl::StatusOr<Typed> NumericAggregate(const std::string& name, Fold fold, const Typed& term,
                                       const AddFold& add) {
  const bool of_lengths = term.type == SqlType::kInterval && fold == Fold::kWideSum;
  if (!IsNumeric(term.type) && term.type != SqlType::kAny && term.type != SqlType::kJson &&
      !of_lengths)
    return Invalid("there is no ", name, " of ", NameOf(term.type), "; cast it to a number");
  const SqlType fractional = term.type == SqlType::kDouble ? term.type : SqlType::kDecimal;
  if (fold != Fold::kWideSum) return Typed{add(fold, term.value), fractional};
  const Typed sum = SumOf(term, add);
  if (name == "sum") return sum;
  return Typed{
      SqlCall("/", {CallHelper("at_least_decimal", {sum.value}), add(Fold::kCount, term.value)}),
      of_lengths ? term.type : fractional};
}

}  // namespace

bool IsAggregate(const std::string& name) { return AggregateKinds().contains(name); }

absl::StatusOr<Typed> Aggregated(const AggregateCall& call, const AddFold& add) {
  const AggregateKind& kind = AggregateKinds().at(call.name);
  if (call.arguments.size() != kind.arguments)
    return Invalid(call.name, " takes ", kind.arguments,
                   kind.arguments == 1 ? " argument" : " arguments");
  const AddFold filtered = [&](Fold fold, const ExprPtr& argument) {
    return add(fold, call.filter == nullptr ? argument : OnlyIf(call.filter, argument));
  };
  const Typed& argument = call.arguments[0];
  if (kind.fold == Fold::kList) return ListAggregate(call, filtered);
  if (kind.fold == Fold::kCount)
    return Typed{filtered(kind.fold, argument.value), SqlType::kBigInt};
  if (dbsp::NeedsNumbers(kind.fold))
    return NumericAggregate(call.name, kind.fold, argument, filtered);
  if (call.name == "min" || call.name == "max")
    return Typed{filtered(kind.fold, argument.value), argument.type, argument.element};
  ASSIGN_OR_RETURN(const Typed truth, AsCondition(argument));
  // AND of one operand fails on what is no boolean.
  return Typed{
      filtered(kind.fold,
               expr::GivesBoolOrNull(*truth.value) ? truth.value : SqlCall("and", {truth.value})),
      SqlType::kBool};
}

AddFold Binder::FoldsInto(Relation::Group& group, const std::string& name, bool distinct) {
  return [this, &group, name, distinct](Fold fold, const ExprPtr& argument) {
    const std::string signature = expr::Signature(*argument);
    for (const Relation::Group::Aggregate& known : group.aggregates) {
      if (known.fold == fold && known.distinct == distinct &&
          expr::Signature(*known.argument) == signature)
        return expr::MakePath(known.symbol);
    }
    group.aggregates.push_back({NewSymbol(name), fold, argument, distinct});
    return expr::MakePath(group.aggregates.back().symbol);
  };
}

absl::StatusOr<AggregateCall> Binder::BindAggregateCall(const Syntax& call, const Clause& clause) {
  AggregateCall bound{FunctionNameOf(call)};
  ASSIGN_OR_RETURN(bound.arguments, BindArguments(call, clause));
  if (call.Has("agg_star") && bound.name == "count")
    bound.arguments = {Typed::Of(Value::Bool(true))};
  if (call.Has("agg_filter")) {
    ASSIGN_OR_RETURN(const Typed filter, BindCondition(call["agg_filter"], clause));
    bound.filter = filter.value;
  }
  ASSIGN_OR_RETURN(bound.order, BindSortKeys(call.List("agg_order"), clause));
  if (!call.Has("agg_distinct")) return bound;
  for (const Syntax& key : call.List("agg_order")) {
    const auto is_key = [&](const Syntax& argument) {
      return AreAlike(argument, key["node"], clause.scope);
    };
    if (std::ranges::none_of(call.List("args"), is_key))
      return key.Refuse(
          "in an aggregate with DISTINCT, ORDER BY expressions must appear in the argument list");
  }
  if (bound.arguments.empty()) return bound;
  if (bound.arguments[0].type == SqlType::kInterval && (bound.name == "sum" || bound.name == "avg"))
    return call.Unsupported(bound.name, " of DISTINCT intervals");
  // PostgreSQL sorts to find what is distinct.
  for (const Typed& argument : bound.arguments) bound.order.push_back({argument.value});
  return bound;
}

absl::StatusOr<Typed> Binder::BindAggregate(const Syntax& call, const Clause& clause) {
  if (clause.aggregation == nullptr)
    return call.Refuse("an aggregate is not allowed in ", clause.name);
  Aggregation& aggregation = *clause.aggregation;
  const size_t subqueries_before = aggregation.before.size();
  if (aggregation.group.aggregates.size() >= kMostColumns)
    return call.Refuse("a query has at most ", kMostColumns, " aggregates");
  const auto unguarded = SetAside(guards_);
  ++open_aggregates_;
  ASSIGN_OR_RETURN(AggregateCall bound, BindAggregateCall(call, {clause.scope, "another aggregate",
                                                                 &aggregation.before}));
  --open_aggregates_;

  // In PostgreSQL, such an aggregate belongs to the outer query.
  std::vector<ExprPtr> parts = ValuesOf(bound.arguments);
  if (bound.filter != nullptr) parts.push_back(bound.filter);
  const std::vector<Path> reads = SymbolsIn(std::move(parts));
  const auto is_own = [&](const Path& symbol) { return aggregation.input->Defines(symbol); };
  if (!reads.empty() && std::ranges::none_of(reads, is_own) &&
      aggregation.before.size() == subqueries_before)
    return call.Unsupported("an aggregate of only an outer query's columns");

  if (bound.order.empty()) bound.order = aggregation.input_order;
  return call.Blame(
      Aggregated(bound, FoldsInto(aggregation.group, bound.name, call.Has("agg_distinct"))));
}

}  // namespace freshet::sql
