#include "expr/construct.h"

#include <algorithm>
#include <numeric>

#include "dbsp/value/shape.h"
#include "expr/functions/coerce.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// `$.` goes first, then plain keys, then paths from shallow to deep, so the most specific wins.
size_t TurnOf(const Key& key) {
  if (!key.setter) return 1;
  return key.setter->is_root() ? 0 : 1 + key.setter->segments().size();
}

// Copied fields first, then the others in the order of the keys that made them.
Value InWrittenOrder(const Value& object, const std::vector<Key>& keys, const Value& copied) {
  std::vector<Value> names(copied.shape().names().begin(), copied.shape().names().end());
  for (const Key& key : keys) {
    const std::vector<Value> path = key.setter ? key.setter->LeadingNames() : std::vector{key.name};
    if (!path.empty()) names.push_back(path.front());
  }
  std::vector<Value> values;
  values.reserve(names.size());
  for (const Value& name : names) values.push_back(*object.Find(name));
  return MakeObject(names, values);
}

absl::StatusOr<Value> Construct(const std::vector<Key>& keys, std::span<const Value> values,
                                Evaluation& evaluation) {
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return TurnOf(keys[i]); });
  Value copied = MakeObject({});
  Value object = copied;
  for (const size_t i : order) {
    const std::optional<Path>& setter = keys[i].setter;
    if (!setter) {
      object.Set(keys[i].name, values[i]);
    } else if (setter->is_root()) {
      if (!values[i].is_object()) return Wanted("an object to copy with `$.`", values[i]);
      object = copied = values[i];
    } else {
      RETURN_IF_ERROR(evaluation.Set(*setter, object, values[i]));
    }
  }
  return InWrittenOrder(object, keys, copied);
}

absl::StatusOr<Value> MatchesOf(const Path& path, const Value& start, Evaluation& evaluation) {
  const bool expands = !path.IsSingular();
  std::vector<Value> matches;
  const absl::StatusOr<bool> too_many = evaluation.Any(path, start, [&](const Value& match) {
    matches.push_back(match);
    return expands && !(evaluation.Expand(1).ok() && evaluation.Weigh(match).ok());
  });
  if (!too_many.ok()) return Invalid("@query: ", MessageOf(too_many.status()));
  if (*too_many) return Invalid("@query: ", evaluation.context.ExpansionFailure());
  return Value::List(matches);
}

absl::StatusOr<Value> CallEager(const Expr& call, std::span<const Value> arguments,
                                Evaluation& evaluation) {
  const Function& function = *call.function;
  const auto named = [&](const absl::Status& status) { return function.Blame(status); };
  if (call.spread) {
    if (!arguments[0].is_list()) return named(Wanted("a list", arguments[0]));
    arguments = arguments[0].items();
    if (const auto problem = function.CountProblem(arguments.size()))
      return Invalid(function.name, " ", *problem);
  }
  if (function.Has(Function::kStrict) && std::ranges::any_of(arguments, &Value::is_null))
    return Value();
  absl::StatusOr<Value> result = function.eager({arguments, evaluation});
  if (!result.ok()) return named(result.status());
  return result;
}

absl::StatusOr<Value> Merge(const Value& earlier, const Value& later) {
  if (earlier.is_list() && later.is_list())
    return Value::Concatenated(earlier.items(), later.items());
  if (!earlier.is_object() || !later.is_object()) return later;
  std::vector<Value> names(earlier.shape().names().begin(), earlier.shape().names().end());
  std::vector<Value> values(earlier.items().begin(), earlier.items().end());
  for (size_t i = 0; i < later.items().size(); ++i) {
    const Value& name = later.shape().names()[i];
    const Value* old = earlier.Find(name);
    if (old != nullptr && !old->is_null() && later[i].is_null()) {
      return Invalid("a later item is null for ", Excerpt(name),
                     ", and merging cannot remove a field");
    }
    names.push_back(name);
    ASSIGN_OR_RETURN(values.emplace_back(), Merge(old == nullptr ? kNull : *old, later[i]));
  }
  return MakeObject(names, values);
}

}  // namespace

absl::StatusOr<Value> Assemble(const Expr& expr, std::span<const Value> operands,
                               const Value& start, Evaluation& evaluation) {
  switch (expr.kind) {
    case Expr::kLiteral:
      return expr.literal;
    case Expr::kPath:
      return evaluation.First(expr.path, start);
    case Expr::kQuery:
      return MatchesOf(expr.path, start, evaluation);
    case Expr::kList:
      return operands.size() == 1 && operands[0].is_list() ? operands[0] : Value::List(operands);
    case Expr::kObject:
      return Construct(expr.keys, operands, evaluation);
    default:
      return CallEager(expr, operands, evaluation);
  }
}

absl::StatusOr<Value> AsDocument(const Value& projected) {
  if (projected.is_object()) return projected;
  if (!projected.is_list() || projected.items().empty())
    return Wanted("an object or a list of objects", projected);
  Value merged;
  for (const Value& item : projected.items()) {
    if (!item.is_object()) return Wanted("an object", item);
    ASSIGN_OR_RETURN(merged, Merge(merged, item));
  }
  return merged;
}

}  // namespace freshet::expr
