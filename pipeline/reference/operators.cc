#include "pipeline/reference/operators.h"

#include <algorithm>
#include <map>

#include "dbsp/value/compare.h"
#include "dbsp/value/exact_sum.h"
#include "dbsp/value/moments.h"
#include "dbsp/value/shape.h"
#include "expr/construct.h"
#include "expr/functions/coerce.h"
#include "expr/interpret.h"
#include "pipeline/reference/ordered.h"

namespace freshet::reference {
namespace {

using dbsp::Context;
using dbsp::Fold;

bool Passes(const expr::Expr& test, const Value& doc, Context& context) {
  return Identical(expr::Interpret(test, doc, context).value_or(kNull), Value::Bool(true));
}

Documents Sorted(Documents values) {
  std::ranges::sort(values, SpelledLess());
  return values;
}

Documents SortedOnce(const Documents& values) {
  Documents sorted = Sorted(values);
  sorted.erase(std::ranges::unique(sorted, IsEqual()).begin(), sorted.end());
  return sorted;
}

bool SetIndex(const expr::Path& path, int64_t index, Value& doc) {
  const std::span<const expr::Segment> segments = path.segments();
  for (auto end = segments.begin() + 1; end != segments.end(); ++end) {
    Value* parent = expr::Path({segments.begin(), end}).Edit(doc);
    if (parent != nullptr && parent->is_null()) *parent = MakeObject({});
  }
  return path.Set(doc, Value::Int(index)).ok();
}

Documents Unwound(const plan::Unwind& unwind, const Value& doc, Context& context) {
  static const expr::Path kName = *expr::Path::Parse("$.metadata.name");
  const Value list = ReadPath(unwind.path, doc, context);
  Documents copies;
  for (int64_t i = 0; list.is_list() && i < std::ssize(list.items()); ++i) {
    Value& copy = copies.emplace_back(doc);
    *unwind.path.Edit(copy) = list[i];
    if (const Value name = ReadPath(kName, copy, context); unwind.numbers_name && name.is_text()) {
      *kName.Edit(copy) = Value::Text(Cat(name.as_text(), "-", i));
    }
    if (unwind.index && !SetIndex(*unwind.index, i, copy)) copies.pop_back();
  }
  return copies;
}

Documents Repeated(const plan::Repeat& repeat, const Documents& input, Context& context) {
  Documents out;
  for (const Value& doc : input)
    out.insert(out.end(), expr::Interpret(*repeat.copies, doc, context)->as_int(), doc);
  return out;
}

using Tuple = std::map<size_t, Value>;  // By side.

Value JoinedDocument(const plan::Join& join, const Tuple& tuple) {
  ObjectBuilder joined;
  for (const auto& [side, doc] : tuple) joined.Set(Value::Text(join.sides[side].alias), doc);
  return joined.Finish();
}

// What a tuple becomes beside a soft input, from the matches that it has there.
std::vector<Tuple> Softened(plan::Join::Keeps keeps, size_t side, Tuple tuple,
                            std::vector<Tuple> matches) {
  if (keeps != plan::Join::kAll)
    return matches.empty() == (keeps == plan::Join::kUnmatched) ? std::vector{tuple}
                                                                : std::vector<Tuple>();
  tuple[side] = kNull;
  if (matches.empty()) matches.push_back(tuple);
  return matches;
}

Documents Joined(const plan::Join& join, const std::vector<Documents>& inputs, Context& context) {
  std::vector<Tuple> tuples = {{}};
  const auto extend = [&](size_t side, const expr::ExprPtr& test, bool soft) {
    for (const Tuple& tuple : std::exchange(tuples, {})) {
      std::vector<Tuple> matches;
      for (const Value& doc : inputs[side]) {
        Tuple longer = tuple;
        longer[side] = doc;
        if (test == nullptr || Passes(*test, JoinedDocument(join, longer), context))
          matches.push_back(longer);
      }
      if (soft) matches = Softened(join.sides[side].keeps, side, tuple, matches);
      tuples.insert(tuples.end(), matches.begin(), matches.end());
    }
  };
  auto hard_left = std::ranges::count(join.sides, nullptr, &plan::Join::Side::soft_test);
  for (size_t side = 0; side < inputs.size(); ++side) {
    if (join.sides[side].soft_test == nullptr)
      extend(side, --hard_left == 0 ? join.test : nullptr, false);
  }
  for (size_t side = 0; side < inputs.size(); ++side) {
    if (join.sides[side].soft_test != nullptr) extend(side, join.sides[side].soft_test, true);
  }
  Documents out;
  out.reserve(tuples.size());
  for (const Tuple& tuple : tuples) out.push_back(JoinedDocument(join, tuple));
  return out;
}

struct Members {
  Documents keys;
  Documents values;
};

// A member's list of key parts, and its list of arguments.
absl::StatusOr<std::pair<Value, Value>> MemberOf(const plan::Group& group, const Value& doc,
                                                 Context& context) {
  Documents key;
  Documents arguments;
  for (const auto& [name, part] : group.by) {
    ASSIGN_OR_RETURN(key.emplace_back(), expr::Interpret(*part, doc, context));
  }
  for (const plan::Group::Aggregate& aggregate : group.aggregates) {
    ASSIGN_OR_RETURN(const Value argument, expr::Interpret(*aggregate.argument, doc, context));
    ASSIGN_OR_RETURN(arguments.emplace_back(), AsArgumentOf(aggregate.fold, argument));
  }
  return std::pair(Value::List(key), Value::List(arguments));
}

std::optional<Value> GroupDocument(const plan::Group& group, const Members& members) {
  Value out = MakeObject({});
  for (size_t i = 0; i < group.by.size(); ++i)
    out.Set(Value::Text(group.by[i].first), Sorted(members.keys)[0][i]);
  for (size_t i = 0; i < group.aggregates.size(); ++i) {
    Documents values;
    for (const Value& arguments : members.values) {
      if (!arguments[i].is_null() || !group.aggregates[i].skips_null)
        values.push_back(arguments[i]);
    }
    if (group.aggregates[i].distinct) values = SortedOnce(values);
    const std::optional<Value> result = Folded(group.aggregates[i].fold, values);
    if (!result) return std::nullopt;
    out.Set(Value::Text(group.aggregates[i].name), *result);
  }
  return out;
}

Documents Grouped(const plan::Group& group, const Documents& input, Context& context) {
  std::map<Value, Members, ValueLess> groups;
  if (group.by.empty()) groups[Value::BlankList(0)] = {};
  for (const Value& doc : input) {
    const auto member = MemberOf(group, doc, context);
    if (!member.ok()) continue;
    groups[member->first].keys.push_back(member->first);
    groups[member->first].values.push_back(member->second);
  }
  Documents out;
  for (const auto& [key, members] : groups) {
    if (const std::optional<Value> doc = GroupDocument(group, members)) out.push_back(*doc);
  }
  return out;
}

Documents Gathered(const plan::Gather& gather, const Documents& input, Context& context) {
  std::map<Value, Members, ValueLess> groups;
  for (const Value& doc : input) {
    const Value key = expr::Interpret(*gather.key, doc, context).value_or(kNull);
    if (key.is_null() || ReadPath(gather.path, doc, context).is_null()) continue;
    groups[key].keys.push_back(key);
    groups[key].values.push_back(doc);
  }
  Documents out;
  for (const auto& [key, members] : groups) {
    Documents list;
    for (const Value& doc : members.values) list.push_back(ReadPath(gather.path, doc, context));
    Value& doc = out.emplace_back(Sorted(members.values)[0]);
    *gather.path.Edit(doc) = Value::List(Sorted(list));
    for (const plan::Gather::KeyField& field : gather.KeyFields()) {
      if (Value* place = field.in_document.Edit(doc))
        *place = ReadPath(field.in_key, Sorted(members.keys)[0], context);
    }
  }
  return out;
}

}  // namespace

absl::StatusOr<Value> AsArgumentOf(Fold fold, const Value& value) {
  return dbsp::NeedsNumbers(fold) && !value.is_null() ? expr::ToNumber(value) : value;
}

std::optional<Value> Folded(Fold fold, const Documents& values) {
  if (fold == Fold::kCount) return Value::Int(std::ssize(values));
  if (fold == Fold::kList) return Value::List(Sorted(values));
  if (values.empty()) return kNull;
  if (fold == Fold::kLeast) return Sorted(values).front();
  if (fold == Fold::kGreatest) return Sorted(values).back();
  ExactSum sum;
  for (const Value& value : values) sum.Add(value, 1);
  if (fold == Fold::kSum) return sum.Total();
  if (fold == Fold::kWideSum) return sum.WideTotal();
  if (fold == Fold::kMean) return Value::Double(sum.Mean(std::ssize(values)));
  Moments moments;
  for (const Value& value : values) moments.Add(value, 1);
  return moments.Spread(fold == Fold::kVariance || fold == Fold::kDeviation,
                        fold == Fold::kDeviation || fold == Fold::kWholeDeviation);
}

Value ReadPath(const expr::Path& path, const Value& doc, Context& context) {
  return expr::Evaluation{context}.First(path, doc).value_or(kNull);
}

Documents OnDocument(const plan::Plan& plan, const Value& doc, Context& context) {
  if (const auto* unwind = plan.As<plan::Unwind>()) return Unwound(*unwind, doc, context);
  if (const auto* select = plan.As<plan::Select>())
    return Passes(*select->test, doc, context) ? Documents{doc} : Documents();
  const absl::StatusOr<Value> result =
      expr::Interpret(*plan.As<plan::Project>()->document, doc, context);
  const absl::StatusOr<Value> projected = result.ok() ? expr::AsDocument(*result) : result;
  return projected.ok() ? Documents{*projected} : Documents();
}

Documents OnInputs(const plan::Plan& plan, const std::vector<Documents>& inputs, Context& context) {
  if (const auto* join = plan.As<plan::Join>()) return Joined(*join, inputs, context);
  if (const auto* group = plan.As<plan::Group>()) return Grouped(*group, inputs[0], context);
  if (const auto* gather = plan.As<plan::Gather>()) return Gathered(*gather, inputs[0], context);
  if (const auto* top = plan.As<plan::Top>()) return TopOf(*top, inputs[0], context);
  if (const auto* window = plan.As<plan::Window>()) return Windowed(*window, inputs[0], context);
  if (const auto* repeat = plan.As<plan::Repeat>()) return Repeated(*repeat, inputs[0], context);
  if (const auto* select = plan.As<plan::ClockSelect>()) {
    Documents passing = inputs[0];
    std::erase_if(passing, [&](const Value& doc) { return !Passes(*select->test, doc, context); });
    return passing;
  }
  if (const auto* values = plan.As<plan::Values>()) return values->documents;
  if (plan.As<plan::Distinct>() != nullptr) return SortedOnce(inputs[0]);
  Documents all;
  for (const Documents& input : inputs) all.insert(all.end(), input.begin(), input.end());
  return all;
}

}  // namespace freshet::reference
