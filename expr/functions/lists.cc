// Functions of lists. The loops take [body, list], and the body sees each item as `$$`.

#include <algorithm>
#include <list>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/functions/coerce.h"
#include "expr/functions/function.h"

namespace freshet::expr {
namespace {

Result MapItems(Operands& operands) {
  ASSIGN_OR_RETURN(Value list, operands.GetList(1));
  // A range has been counted already.
  if (!operands.call().operands[1]->Calls("@range")) {
    RETURN_IF_ERROR(operands.Own(operands.evaluation().Expand(list.items().size())));
  }
  for (Value& item : list.Edit()) {
    ASSIGN_OR_RETURN(item, operands.GetFor(0, &item));
    if (item.is_boxed()) RETURN_IF_ERROR(operands.Own(operands.evaluation().Weigh(item)));
  }
  return list;
}

Result FilterItems(Operands& operands) {
  ASSIGN_OR_RETURN(const Value list, operands.GetList(1));
  std::vector<Value> kept;
  for (const Value& item : list.items()) {
    ASSIGN_OR_RETURN(const bool passes, operands.TestFor(0, &item));
    if (passes) kept.push_back(item);
  }
  return Value::List(kept);
}

// The first item for which the body is `decisive` gives `outcome`.
auto Quantifier(bool decisive, bool outcome) {
  return [=](Operands& operands) -> Result {
    ASSIGN_OR_RETURN(const Value list, operands.GetList(1));
    for (const Value& item : list.items()) {
      ASSIGN_OR_RETURN(const bool truth, operands.TestFor(0, &item));
      if (truth == decisive) return Value::Bool(outcome);
    }
    return Value::Bool(!outcome);
  };
}

Result SortBy(Operands& operands) {
  ASSIGN_OR_RETURN(const Value list, operands.GetList(1));
  const auto before = [&](const Value& a, const Value& b) -> absl::StatusOr<bool> {
    const Value pair = MakeObject({{"a", a}, {"b", b}});
    ASSIGN_OR_RETURN(const Value order, operands.GetFor(0, &pair));
    if (!order.is_number()) return operands.Own(Wanted("a number from the comparison", order));
    return order.ToDouble() < 0;
  };
  // A linked list's sort is stable, and safe even if the comparison is no order at all.
  std::list<Value> items(list.items().begin(), list.items().end());
  absl::Status failure;
  items.sort([&](const Value& a, const Value& b) {
    if (!failure.ok()) return false;
    const absl::StatusOr<bool> answer = before(a, b);
    failure = answer.status();
    return answer.value_or(false);
  });
  RETURN_IF_ERROR(failure);
  return Value::List(std::vector(items.begin(), items.end()));
}

Result Membership(const Arguments& args) {
  if (!args[1].is_list()) return Wanted("a list", args[1]);
  return Value::Bool(std::ranges::any_of(args[1].items(),
                                         [&](const Value& item) { return Equal(item, args[0]); }));
}

Result Range(const Arguments& args) {
  ASSIGN_OR_RETURN(int64_t from, ToInt(args[0]));
  ASSIGN_OR_RETURN(const int64_t to, ToInt(args[1]));
  const Int128 size = std::max<Int128>(Int128{to} - from, 0);
  RETURN_IF_ERROR(args.evaluation.Expand(size));
  Value list = Value::BlankList(static_cast<size_t>(size));
  for (Value& item : list.Edit()) item = Value::Int(from++);
  return list;
}

Result Enumerate(const Arguments& args) {
  Value list = Value::List(args);
  int64_t index = 0;
  for (Value& item : list.Edit())
    item = MakeObject({{"index", Value::Int(index++)}, {"value", item}});
  return list;
}

}  // namespace

std::vector<Function> ListFunctions() {
  using F = Function;
  return {
      F::Lazy("@map", 2, 2, MapItems, F::kLoops),
      F::Lazy("@filter", 2, 2, FilterItems, F::kLoops),
      F::Lazy("@any", 2, 2, Quantifier(true, true), F::kLoops | F::kGivesBool),
      F::Lazy("@all", 2, 2, Quantifier(false, false), F::kLoops | F::kGivesBool),
      F::Lazy("@none", 2, 2, Quantifier(true, false), F::kLoops | F::kGivesBool),
      F::Lazy("@sortBy", 2, 2, SortBy, F::kLoops),
      F::Eager(
          "@list", 0, F::kAny, [](const Arguments& args) { return Value::List(args); }, F::kSafe),
      F::Eager(
          "@len", 0, F::kAny, [](const Arguments& args) { return Value::Int(std::ssize(args)); },
          F::kSafe),
      F::Eager("@in", 2, 2, Membership, F::kGivesBool),
      F::Eager("@range", 2, 2, Range),
      F::Eager("@enumerate", 0, F::kAny, Enumerate, F::kSafe),
  };
}

}  // namespace freshet::expr
