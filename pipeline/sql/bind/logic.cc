#include "pipeline/sql/bind/logic.h"

#include <algorithm>
#include <array>

#include "expr/syntax.h"
#include "pipeline/plan/rewrite.h"
#include "pipeline/sql/helpers.h"

namespace freshet::sql {
namespace {

// Each beside its opposite.
constexpr std::array<std::string_view, 6> kComparisonNames = {"=", "<>", "<", ">=", ">", "<="};

bool CanBeCompared(SqlType a, SqlType b) {
  const auto family = [](SqlType type) {
    if (IsNumeric(type)) return SqlType::kInt;
    return type == SqlType::kDate ? SqlType::kTimestamp : type;
  };
  const auto is_open = [](SqlType type) { return type == SqlType::kAny || type == SqlType::kJson; };
  const auto [first, second] = std::minmax({family(a), family(b)});
  return first == second || is_open(a) || is_open(b) ||
         (first == SqlType::kText && IsTemporal(second));
}

// Converts `value` for a comparison with `other`.
absl::Status Adapt(Typed& value, const Typed& other) {
  if (other.quoted) {
    const bool is_time = other.constant().is_text() && Timestamp::Parse(other.constant().as_text());
    if (is_time && value.type == SqlType::kAny)
      value.value = CallHelper("timestamp_if_one", {value.value});
  } else if (value.quoted) {
    ASSIGN_OR_RETURN(value, ReadAs(value, other.type, other.element));
  } else if (IsTemporal(other.type) &&
             (value.type == SqlType::kAny || value.type == SqlType::kText)) {
    const bool lengths = other.type == SqlType::kInterval;
    value = {Folded(SqlCall(lengths ? "interval" : "timestamptz", {value.value})),
             lengths ? other.type : SqlType::kTimestamp};
  } else if (other.type == SqlType::kDouble && value.type != other.type) {
    value.value = Folded(CallHelper("at_least_double", {value.value}));
  }
  return absl::OkStatus();
}

// (p and q) or (p and r)  =>  p and (q or r), for a p that cannot fail. It may be a join's key.
ExprPtr EitherOf(const std::vector<ExprPtr>& tests) {
  std::vector<std::vector<ExprPtr>> branches;
  std::ranges::transform(tests, std::back_inserter(branches), expr::Conjuncts);
  std::vector<ExprPtr> common;
  for (const ExprPtr& candidate : expr::Conjuncts(tests[0])) {
    const auto is_it = [wanted = expr::Signature(*candidate)](const ExprPtr& test) {
      return expr::Signature(*test) == wanted;
    };
    const auto has_it = [&](const std::vector<ExprPtr>& branch) {
      return std::ranges::any_of(branch, is_it);
    };
    if (!plan::IsSafeTest(*candidate) || !std::ranges::all_of(branches, has_it)) continue;
    common.push_back(candidate);
    for (std::vector<ExprPtr>& branch : branches) std::erase_if(branch, is_it);
  }
  std::vector<ExprPtr> rest;
  std::ranges::transform(branches, std::back_inserter(rest), expr::MakeAnd);
  common.push_back(expr::MakeCall("@or", std::move(rest)));
  return expr::MakeAnd(std::move(common));
}

}  // namespace

bool IsComparison(std::string_view name) { return std::ranges::count(kComparisonNames, name) != 0; }

std::string OppositeOf(std::string_view comparison) {
  return std::string(kComparisonNames[(std::ranges::find(kComparisonNames, comparison) -
                                       kComparisonNames.begin()) ^
                                      1]);
}

absl::Status MakeComparable(Typed& a, Typed& b) {
  if (!a.quoted && !b.quoted && !CanBeCompared(a.type, b.type))
    return Invalid("cannot compare ", NameOf(a.type), " with ", NameOf(b.type),
                   "; cast one of them");
  RETURN_IF_ERROR(Adapt(a, b));
  return Adapt(b, a);
}

absl::StatusOr<Typed> Comparison(std::string_view name, Typed a, Typed b) {
  RETURN_IF_ERROR(MakeComparable(a, b));
  return Typed{Folded(SqlCall(name, {ReadLike(a, b), ReadLike(b, a)})), SqlType::kBool};
}

absl::StatusOr<Typed> RowComparison(std::string_view name, std::span<const Typed> a,
                                    std::span<const Typed> b) {
  if (a.size() != b.size() || a.empty())
    return Invalid("cannot compare a row of ", a.size(), " with one of ", b.size());
  if (a.size() == 1) return Comparison(name, a[0], b[0]);
  if (name == "=" || name == "<>") {
    std::vector<Typed> parts;
    for (size_t i = 0; i < a.size(); ++i) {
      ASSIGN_OR_RETURN(parts.emplace_back(), Comparison(name, a[i], b[i]));
    }
    return Connect(name == "=" ? "and" : "or", parts);
  }
  // The first pair that is not known to be equal decides.
  std::vector<ExprPtr> cases;
  for (size_t i = 0; i < a.size(); ++i) {
    ASSIGN_OR_RETURN(const Typed same, Comparison("=", a[i], b[i]));
    ASSIGN_OR_RETURN(const Typed verdict, Comparison(name, a[i], b[i]));
    cases.push_back(i + 1 == a.size() ? expr::MakeAnd({})
                                      : expr::MakeCall("@not", {Holds(same.value)}));
    cases.push_back(verdict.value);
  }
  return Typed{expr::MakeCall("@switch", std::move(cases)), SqlType::kBool};
}

// Lists are equal where their items are both null.
absl::StatusOr<Typed> NotDistinct(Typed a, Typed b) {
  RETURN_IF_ERROR(MakeComparable(a, b));
  return Typed{expr::MakeCall("@eq", {expr::MakeCall("@list", {ReadLike(a, b)}),
                                      expr::MakeCall("@list", {ReadLike(b, a)})}),
               SqlType::kBool};
}

absl::StatusOr<Typed> InList(const Typed& value, std::span<const Typed> list) {
  std::vector<Typed> tests;
  std::vector<Value> constants;
  for (Typed item : list) {
    Typed compared = value;
    RETURN_IF_ERROR(MakeComparable(compared, item));
    if (item.is_constant() && compared.value == value.value && list.size() > 1) {
      constants.push_back(item.constant());
      std::ranges::copy(OtherReadings(item, value), std::back_inserter(constants));
    } else {
      ASSIGN_OR_RETURN(tests.emplace_back(), Comparison("=", compared, item));
    }
  }
  std::ranges::sort(constants, ValueLess());
  if (!constants.empty())
    tests.insert(tests.begin(),
                 {Folded(CallHelper("in_sorted",
                                    {value.value, expr::MakeLiteral(Value::List(constants))}))});
  return Connect("or", tests);
}

absl::StatusOr<Typed> AnyItem(const std::string& name, const Typed& value, const Typed& array) {
  std::vector<Typed> items;
  if (array.quoted && array.is_constant()) {
    ASSIGN_OR_RETURN(const Typed texts, ReadAs(array, SqlType::kArray, SqlType::kText));
    for (const Value& item : texts.constant().items())
      items.push_back({expr::MakeLiteral(item), item.is_null() ? SqlType::kAny : SqlType::kText,
                       SqlType::kAny, !item.is_null()});
    if (name == "=") return InList(value, items);
    for (Typed& item : items) {
      ASSIGN_OR_RETURN(item, IsComparison(name) ? Comparison(name, value, item)
                                                : CallOperator(name, {value, item}));
      RETURN_IF_ERROR(AsCondition(item).status());
    }
    return Connect("or", items);
  }
  Typed compared = value;
  Typed item{CurrentItem(), array.element};
  RETURN_IF_ERROR(MakeComparable(compared, item));
  if (name == "=" && item.value->from_element && OtherReadings(compared, item).empty())
    return Typed{Folded(CallHelper("in_list", {compared.value, array.value})), SqlType::kBool};
  ASSIGN_OR_RETURN(const Typed test, IsComparison(name) ? Comparison(name, compared, item)
                                                        : CallOperator(name, {compared, item}));
  RETURN_IF_ERROR(AsCondition(test).status());
  return Typed{CallHelper("any_true", {ForEachItem(array.value, test.value)}), SqlType::kBool};
}

absl::StatusOr<Typed> AsCondition(const Typed& value) {
  if (value.quoted || value.type == SqlType::kBool || value.type == SqlType::kAny ||
      value.type == SqlType::kJson)
    return ReadAs(value, SqlType::kBool);
  return Invalid("expected a boolean here, not ", NameOf(value.type));
}

Typed Connect(std::string_view and_or, std::span<const Typed> conditions) {
  if (conditions.empty()) return Typed::Of(Value::Bool(and_or == "and"), SqlType::kBool);
  return {
      conditions.size() == 1 ? conditions[0].value : Folded(SqlCall(and_or, ValuesOf(conditions))),
      SqlType::kBool};
}

Typed Not(const Typed& condition) {
  const ExprPtr& value = condition.value;
  if (value->Calls("@sql.<>")) return {SqlCall("=", value->operands), SqlType::kBool};
  return {Folded(expr::MakeCall(expr::GivesBool(*value) ? "@not" : "@sql.not", {value})),
          SqlType::kBool};
}

Typed IsNull(const ExprPtr& value) {
  return {Folded(expr::MakeCall("@isnil", {value})), SqlType::kBool};
}

ExprPtr OnlyIf(const ExprPtr& condition, const ExprPtr& value) {
  return expr::MakeCall("@cond", {Holds(condition), value});
}

ExprPtr Holds(const ExprPtr& condition) {
  if (expr::GivesBool(*condition)) return condition;
  std::vector<ExprPtr> operands = condition->operands;
  if (condition->Calls("@sql.=")) return expr::MakeCall("@eq", std::move(operands));
  if (condition->Calls("in_list")) {
    const ExprPtr list = SqlCall("coalesce", {operands[1], expr::MakeLiteral(Value::BlankList(0))});
    return expr::MakeAnd(
        {expr::MakeCall("@exists", {operands[0]}), expr::MakeCall("@in", {operands[0], list})});
  }
  const bool all = condition->Calls("@sql.and");
  if (!all && !condition->Calls("@sql.or")) return Folded(expr::MakeCall("@sqlbool", {condition}));
  for (ExprPtr& operand : operands) operand = Holds(operand);
  return all ? expr::MakeAnd(std::move(operands)) : EitherOf(operands);
}

}  // namespace freshet::sql
