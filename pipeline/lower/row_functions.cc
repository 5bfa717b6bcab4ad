#include "pipeline/lower/row_functions.h"

#include <algorithm>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/compile.h"
#include "expr/construct.h"
#include "expr/functions/coerce.h"
#include "expr/functions/selector.h"

namespace freshet::lower {
namespace {

using dbsp::Context;
using dbsp::MakeFunction;

const Value* Fail(const absl::Status& status, Context& context) {
  context.failure = MessageOf(status);
  return nullptr;
}

const Value* KeepOrFail(absl::StatusOr<Value> result, Value& scratch, Context& context) {
  return result.ok() ? &(scratch = *std::move(result)) : Fail(result.status(), context);
}

// Calls `first`, and unless it fails, next(its result, scratch, context).
FunctionPtr Then(FunctionPtr first, auto next) {
  return MakeFunction(
      [first = std::move(first), next](const Value& row, Value& scratch, Context& context) {
        const Value* result = first->Call(row, scratch, context);
        return result == nullptr ? nullptr : next(*result, scratch, context);
      });
}

FunctionPtr ListOf(const std::vector<ExprPtr>& items) {
  return expr::Compile(expr::MakeCall("@list", items));
}

bool IsNull(const Value& value) { return value.is_null(); }

}  // namespace

FunctionPtr TestFunction(const std::vector<ExprPtr>& early, const ExprPtr& test) {
  FunctionPtr strict = expr::Compile(test);
  if (!expr::GivesBool(*test)) {
    strict = Then(strict, [](const Value& truth, Value& /*scratch*/, Context& context) {
      return truth.is_bool() ? &truth : Fail(expr::Wanted("a boolean", truth), context);
    });
  }
  if (early.empty()) return strict;
  std::vector<FunctionPtr> lenient;
  std::ranges::transform(early, std::back_inserter(lenient), expr::Compile);
  return MakeFunction([lenient, strict](const Value& row, Value& scratch, Context& context) {
    for (const FunctionPtr& each : lenient) {
      const Value* truth = each->Call(row, scratch, context);
      if (truth != nullptr && truth->is_bool() && !truth->as_bool()) return truth;
    }
    return strict->Call(row, scratch, context);
  });
}

FunctionPtr DocumentFunction(const ExprPtr& document) {
  if (document->kind == expr::Expr::kObject) return expr::Compile(document);
  return Then(expr::Compile(document),
              [](const Value& projected, Value& scratch, Context& context) {
                return KeepOrFail(expr::AsDocument(projected), scratch, context);
              });
}

FunctionPtr ListToUnwind(const expr::Path& path) {
  return Then(expr::Compile(expr::MakePath(path)),
              [wanted = Cat("a list at ", path.ToString())](const Value& list, Value& scratch,
                                                            Context& context) -> const Value* {
                if (list.is_null()) return &(scratch = Value::BlankList(0));
                return list.is_list() ? &list : Fail(expr::Wanted(wanted, list), context);
              });
}

FunctionPtr OnClockScale(const ExprPtr& value, bool of_instants) {
  return MakeFunction([read = expr::Compile(value), of_instants](const Value& row, Value& scratch,
                                                                 Context& context) -> const Value* {
    const Value* found = read->Call(row, scratch, context);
    if (found == nullptr || found->is_null()) return &kNull;
    const absl::StatusOr<Value> point =
        of_instants ? expr::ToTime(Type::kTimestamp, *found) : expr::ToNumber(*found);
    if (!point.ok()) return &kNull;
    return &(scratch = of_instants ? Value::Int(point->as_timestamp().micros) : *point);
  });
}

FunctionPtr GroupKey(const std::vector<ExprPtr>& parts) {
  if (parts.empty()) return expr::Compile(expr::MakeLiteral(kNull));
  if (parts.size() > 1) return ListOf(parts);
  return Then(expr::Compile(parts[0]), [](const Value& part, Value& scratch, Context& /*context*/) {
    return part.is_list() ? &(scratch = PackKey({&part, 1})) : &part;
  });
}

FunctionPtr DeclaredKey(const std::vector<expr::Path>& parts) {
  std::vector<ExprPtr> reads;
  std::string names;
  for (const expr::Path& part : parts) {
    reads.push_back(expr::MakePath(part));
    names += Cat(names.empty() ? "" : ", ", part.ToString());
  }
  const absl::Status missing = Invalid("the key (", names, ") is missing or null");
  return Then(GroupKey(reads), [missing](const Value& key, Value& /*scratch*/, Context& context) {
    return std::ranges::all_of(KeyParts(key), IsNull) ? Fail(missing, context) : &key;
  });
}

FunctionPtr JoinKey(const std::vector<ExprPtr>& parts) {
  if (parts.size() <= 1)
    return expr::Compile(parts.empty() ? expr::MakeLiteral(Value::Int(0)) : parts[0]);
  return Then(ListOf(parts), [](const Value& key, Value& /*scratch*/, Context& /*context*/) {
    return std::ranges::any_of(key.items(), IsNull) ? &kNull : &key;
  });
}

FunctionPtr MembershipKeys(const std::vector<ExprPtr>& parts, const ExprPtr& member, bool each) {
  return MakeFunction([equal = JoinKey(parts), member = expr::Compile(member), each](
                          const Value& row, Value& scratch, Context& context) -> const Value* {
    Value prefix_scratch;
    const Value* prefix = equal->Call(row, prefix_scratch, context);
    if (prefix == nullptr) return nullptr;
    if (prefix->is_null()) return &(scratch = Value::BlankList(0));
    const Value* value = member->Call(row, scratch, context);
    if (value == nullptr) return nullptr;
    if (each && !value->is_list()) return Fail(expr::Wanted("a list for @in", *value), context);
    std::vector<Value> keys;
    for (const Value& item : each ? value->items() : std::span(value, 1))
      keys.push_back(Value::List({*prefix, item}));
    std::ranges::sort(keys, ValueLess());
    return &(scratch = Value::List({keys.begin(), std::ranges::unique(keys, IsEqual()).begin()}));
  });
}

FunctionPtr SelectorTerms(const ExprPtr& operand, bool is_selector) {
  return Then(
      expr::Compile(operand), [is_selector](const Value& value, Value& scratch, Context& context) {
        return KeepOrFail(is_selector ? expr::SelectorDemands(value) : expr::LabelTerms(value),
                          scratch, context);
      });
}

FunctionPtr ListOfResults(std::vector<FunctionPtr> items) {
  return MakeFunction([items = std::move(items)](const Value& row, Value& scratch,
                                                 Context& context) -> const Value* {
    scratch = Value::BlankList(items.size());
    const std::span<Value> results = scratch.Edit();
    for (size_t i = 0; i < items.size(); ++i) {
      const Value* result = items[i]->Call(row, results[i], context);
      if (result == nullptr) return nullptr;
      if (result != &results[i]) results[i] = *result;
    }
    return &scratch;
  });
}

FunctionPtr AggregateArgument(const std::string& name, dbsp::Fold fold, const ExprPtr& value) {
  FunctionPtr argument = expr::Compile(value);
  const bool never_fails = fold == dbsp::Fold::kSumOrReason;
  if (!dbsp::NeedsNumbers(fold) && !never_fails) return argument;
  return Then(argument, [never_fails, name](const Value& value, Value& scratch, Context& context) {
    if (value.is_number() || value.is_null()) return &value;
    absl::StatusOr<Value> number = expr::ToNumber(value);
    if (number.ok()) return KeepOrFail(std::move(number), scratch, context);
    return never_fails ? &value : Fail(Invalid(name, ": ", MessageOf(number.status())), context);
  });
}

FunctionPtr GroupArguments(const plan::Group& group) {
  std::vector<FunctionPtr> arguments;
  for (const plan::Group::Aggregate& each : group.aggregates) {
    const bool of_rows = each.argument->IsPlainPath() && each.argument->path.is_root();
    const bool only_counts = of_rows && each.fold == dbsp::Fold::kCount && !each.distinct;
    arguments.push_back(only_counts ? expr::Compile(expr::MakeLiteral(Value::Bool(true)))
                                    : AggregateArgument(each.name, each.fold, each.argument));
  }
  if (arguments.empty()) return expr::Compile(expr::MakeLiteral(kNull));
  return arguments.size() == 1 ? arguments[0] : ListOfResults(std::move(arguments));
}

FunctionPtr GroupRow(const plan::Group& group) {
  std::vector<Value> names;
  names.reserve(group.by.size() + group.aggregates.size());
  for (const auto& [name, part] : group.by) names.push_back(Value::Text(name));
  for (const plan::Group::Aggregate& aggregate : group.aggregates)
    names.push_back(Value::Text(aggregate.name));
  return MakeFunction([shape = Shape::Fixed(names), parts = group.by.size()](
                          const Value& results, Value& scratch, Context& /*context*/) {
    scratch = Value::BlankObject(*shape);
    const auto after_key =
        std::ranges::copy(KeyParts(results[0]).first(parts), scratch.Edit().begin()).out;
    std::ranges::copy(results.items().subspan(1), after_key);
    return &scratch;
  });
}

FunctionPtr GatherRow(const plan::Gather& gather) {
  return MakeFunction([path = gather.path, fields = gather.KeyFields()](
                          const Value& results, Value& scratch, Context& /*context*/) {
    scratch = results[1];
    *path.Edit(scratch) = results[2];
    for (const plan::Gather::KeyField& field : fields) {
      if (Value* place = field.in_document.Edit(scratch)) *place = *field.in_key.First(results[0]);
    }
    return &scratch;
  });
}

FunctionPtr DistinctRow() {
  return MakeFunction(
      [](const Value& results, Value& /*scratch*/, Context& /*context*/) { return &results[0]; });
}

}  // namespace freshet::lower
