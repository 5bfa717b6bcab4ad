// Scalar expressions, other than calls and subqueries.

#include <algorithm>

#include "expr/json/careful_reader.h"
#include "expr/syntax.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/bind/type_name.h"

namespace freshet::sql {
namespace {

// BETWEEN and the like read an operand twice, so nesting them doubles an expression each time.
constexpr size_t kLargestExpression = 200'000;

absl::StatusOr<Typed> Between(std::string_view kind, const Typed& value,
                              const std::vector<Typed>& bounds) {
  const auto within = [&](const Typed& low, const Typed& high) -> absl::StatusOr<Typed> {
    ASSIGN_OR_RETURN(const Typed above, Comparison(">=", value, low));
    ASSIGN_OR_RETURN(const Typed below, Comparison("<=", value, high));
    return Connect("and", std::array{above, below});
  };
  ASSIGN_OR_RETURN(Typed inside, within(bounds[0], bounds[1]));
  if (kind.ends_with("_SYM")) {
    ASSIGN_OR_RETURN(const Typed reversed, within(bounds[1], bounds[0]));
    inside = Connect("or", std::array{inside, reversed});
  }
  return kind.starts_with("AEXPR_NOT") ? Not(inside) : inside;
}

absl::StatusOr<Typed> RowsNotDistinct(std::span<const Typed> a, std::span<const Typed> b) {
  if (a.size() != b.size())
    return Invalid("cannot compare a row of ", a.size(), " with one of ", b.size());
  std::vector<ExprPtr> parts;
  for (size_t i = 0; i < a.size(); ++i) {
    ASSIGN_OR_RETURN(const Typed same, NotDistinct(a[i], b[i]));
    parts.push_back(same.value);
  }
  return Typed{expr::MakeAnd(std::move(parts)), SqlType::kBool};
}

absl::StatusOr<Typed> NullIf(Typed value, const Typed& other) {
  ASSIGN_OR_RETURN(value, ReadAs(value, other.type));
  ASSIGN_OR_RETURN(const Typed same, Comparison("=", value, other));
  // The result has the type that the two were compared as, unless both are integers.
  std::array both = {value, other};
  if (IsNumeric(other.type) && other.type > SqlType::kBigInt) {
    ASSIGN_OR_RETURN(value, Unify(both));
  }
  return value.At(
      expr::MakeCall("@cond", {Holds(same.value), expr::MakeLiteral(kNull), both[0].value}));
}

absl::StatusOr<Typed> AllItems(const std::string& name, const Typed& value, const Typed& array) {
  if (!IsComparison(name) && name.find('~') == name.npos)  // Only these have an opposite.
    return Invalid("the operator ", name, " is not supported before ALL");
  std::string opposite = name.starts_with('!') ? name.substr(1) : Cat("!", name);
  if (IsComparison(name)) opposite = OppositeOf(name);
  ASSIGN_OR_RETURN(const Typed exception, AnyItem(opposite, value, array));
  return Not(exception);
}

absl::StatusOr<Typed> Operate(std::string_view kind, const std::string& name,
                              const std::vector<Typed>& left, const std::vector<Typed>& right) {
  if (kind.ends_with("DISTINCT")) {
    ASSIGN_OR_RETURN(const Typed same, RowsNotDistinct(left, right));
    return kind == "AEXPR_DISTINCT" ? Not(same) : same;
  }
  if (kind == "AEXPR_OP" && IsComparison(name) && !left.empty())
    return RowComparison(name, left, right);
  if (left.empty() && right.size() == 1) return CallOperator(name, right);
  const bool between = kind.find("BETWEEN") != kind.npos;
  if (left.size() != 1 || right.size() != (between ? 2 : 1))
    return Invalid("a row is not supported here");
  if (between) return Between(kind, left[0], right);
  if (kind == "AEXPR_NULLIF") return NullIf(left[0], right[0]);
  if (kind == "AEXPR_OP_ANY") return AnyItem(name, left[0], right[0]);
  if (kind == "AEXPR_OP_ALL") return AllItems(name, left[0], right[0]);
  return CallOperator(name, {left[0], right[0]});
}

absl::StatusOr<Typed> ConstantOf(const Syntax& node) {
  if (node.Has("isnull")) return Typed::Of(kNull);
  if (node.Has("ival")) return Typed::Of(Value::Int(node["ival"].Number("ival")), SqlType::kInt);
  if (node.Has("boolval"))
    return Typed::Of(Value::Bool(node["boolval"].Has("boolval")), SqlType::kBool);
  if (node.Has("sval"))
    return Typed{expr::MakeLiteral(Value::Text(node["sval"].String("sval"))), SqlType::kText,
                 SqlType::kAny, true};
  if (!node.Has("fval")) return node.Unsupported("a bit string");
  const std::string digits = node["fval"].String("fval");
  const absl::StatusOr<Value> number = ParseNumber(digits);
  if (number.ok() && number->is_int()) return Typed::Of(*number, SqlType::kBigInt);
  if (const std::optional<Decimal> exact = Decimal::Parse(digits))
    return Typed::Of(Value::Of(*exact), SqlType::kDecimal);
  ASSIGN_OR_RETURN(const Value nearest, node.Blame(number));
  return Typed::Of(nearest, SqlType::kDouble);
}

}  // namespace

absl::StatusOr<Typed> Binder::Bind(const Syntax& node, const Clause& clause) {
  using Method = absl::StatusOr<Typed> (Binder::*)(const Syntax&, const Clause&);
  static const std::map<std::string_view, Method> kMethods = {
      {"ColumnRef", &Binder::BindColumn},      {"A_Expr", &Binder::BindOperator},
      {"BoolExpr", &Binder::BindBoolean},      {"NullTest", &Binder::BindNullTest},
      {"BooleanTest", &Binder::BindTruthTest}, {"CaseExpr", &Binder::BindCase},
      {"CoalesceExpr", &Binder::BindChoice},   {"MinMaxExpr", &Binder::BindChoice},
      {"A_ArrayExpr", &Binder::BindChoice},    {"TypeCast", &Binder::BindCast},
      {"CollateClause", &Binder::BindCollate}, {"A_Indirection", &Binder::BindIndirection},
      {"FuncCall", &Binder::BindCall},         {"SQLValueFunction", &Binder::BindKeyword},
      {"SubLink", &Binder::BindSubquery}};
  static const std::map<std::string_view, std::string_view> kRefused = {
      {"RowExpr", "a row as a value"},
      {"ParamRef", "a parameter"},
      {"GroupingFunc", "GROUPING"},
      {"SetToDefault", "DEFAULT"},
      {"NamedArgExpr", "a named argument"},
      {"XmlExpr", "XML"},
      {"XmlSerialize", "XML"},
      {"MultiAssignRef", "setting several columns at once"},
      {"GroupingSet", "grouping by ROLLUP, CUBE or GROUPING SETS"},
      {"CurrentOfExpr", "CURRENT OF"}};
  if (node.Is("A_Const")) return ConstantOf(node);
  for (size_t i = 0; clause.aggregation != nullptr && i < clause.aggregation->computed.size();
       ++i) {
    const Aggregation::Computed& key = clause.aggregation->computed[i];
    if (AreAlike(node, key.written, clause.scope)) return key.result;
  }
  const auto method = kMethods.find(node.kind());
  if (method == kMethods.end())
    return node.Unsupported(kRefused.contains(node.kind()) ? kRefused.at(node.kind())
                                                           : node.kind());
  ASSIGN_OR_RETURN(Typed bound, (this->*method->second)(node, clause));
  if (bound.value->nodes > kLargestExpression)
    return node.Refuse("the expression is too large, with over ", kLargestExpression, " nodes");
  return bound;
}

bool Binder::AreAlike(const Syntax& a, const Syntax& b, const Scope& scope) {
  return a.IsLike(b, [&](const Syntax& first, const Syntax& second) {
    Resolver aside(catalog_);
    const absl::StatusOr<Typed> x = aside.Resolve(first, scope);
    const absl::StatusOr<Typed> y = aside.Resolve(second, scope);
    return x.ok() && y.ok() && expr::Signature(*x->value) == expr::Signature(*y->value);
  });
}

absl::StatusOr<std::vector<Typed>> Binder::BindAll(const std::vector<Syntax>& nodes,
                                                   const Clause& clause) {
  std::vector<Typed> values;
  for (const Syntax& node : nodes) {
    ASSIGN_OR_RETURN(values.emplace_back(), Bind(node, clause));
  }
  return values;
}

// The parts of a row or a list; of any other expression, just itself.
absl::StatusOr<std::vector<Typed>> Binder::BindRow(const Syntax& node, const Clause& clause) {
  if (!node) return std::vector<Typed>();
  if (node.Is("RowExpr") && !node.Has("args")) return node.Unsupported("an empty row");
  if (node.Is("RowExpr") || node.Is("List"))
    return BindAll(node.List(node.Is("List") ? "items" : "args"), clause);
  return BindAll({node}, clause);
}

absl::StatusOr<Typed> Binder::BindCondition(const Syntax& node, const Clause& clause) {
  ASSIGN_OR_RETURN(const Typed value, Bind(node, clause));
  return node.Blame(AsCondition(value));
}

// nullopt for NULL.
absl::StatusOr<std::optional<int64_t>> Binder::BindCount(const Syntax& node,
                                                         std::string_view what) {
  const Scope nothing;
  absl::StatusOr<Typed> count = Bind(node, {nothing, what});
  if (count.ok()) count = count->At(Folded(SqlCall("int8", {count->value})));
  if (!count.ok() || !count->is_constant())
    return node.Refuse(what, " is supported only as a constant whole number");
  return count->constant().is_null() ? std::nullopt : std::optional(count->constant().as_int());
}

absl::StatusOr<Typed> Binder::BindColumn(const Syntax& node, const Clause& clause) {
  if (node.List("fields").back().Is("A_Star")) {
    const Range* range = clause.scope.FindRange(Name::At(node, node.Names("fields")[0]));
    if (range == nullptr || node.List("fields").size() != 2) return node.Unsupported("* here");
    return node.Blame(range->Whole());
  }
  ASSIGN_OR_RETURN(Typed value, resolver_.Resolve(node, clause.scope));
  if (open_aggregates_ == 0 && value.value->IsPlainPath())
    named_at_[value.value->path.ToString()] = node;
  return value;
}

absl::StatusOr<Typed> Binder::BindOperator(const Syntax& node, const Clause& clause) {
  if (node.Choice("kind") == "AEXPR_IN") return BindIn(node, clause);
  ASSIGN_OR_RETURN(const std::vector<Typed> left, BindRow(node["lexpr"], clause));
  ASSIGN_OR_RETURN(const std::vector<Typed> right, BindRow(node["rexpr"], clause));
  return node.Blame(Operate(node.Choice("kind"), node.Names("name").back(), left, right));
}

absl::StatusOr<Typed> Binder::BindIn(const Syntax& node, const Clause& clause) {
  ASSIGN_OR_RETURN(const std::vector<Typed> left, BindRow(node["lexpr"], clause));
  std::vector<Typed> items;
  for (const Syntax& item : node["rexpr"].List("items")) {
    ASSIGN_OR_RETURN(const std::vector<Typed> row, BindRow(item, clause));
    const bool is_scalar = left.size() == 1 && row.size() == 1;
    ASSIGN_OR_RETURN(items.emplace_back(),
                     is_scalar ? row[0] : item.Blame(RowComparison("=", left, row)));
  }
  ASSIGN_OR_RETURN(const Typed found,
                   left.size() == 1 ? node.Blame(InList(left[0], items)) : Connect("or", items));
  return node.Names("name").back() == "=" ? found : Not(found);
}

absl::StatusOr<Typed> Binder::BindBoolean(const Syntax& node, const Clause& clause) {
  const bool all = node.Choice("boolop") == "AND_EXPR";
  std::vector<Typed> operands;
  for (const Syntax& operand : node.List("args")) {
    ASSIGN_OR_RETURN(operands.emplace_back(), BindCondition(operand, clause));
    guards_.emplace_back((all ? Not(operands.back()) : operands.back()).value, false);
  }
  guards_.resize(guards_.size() - operands.size());
  if (node.Choice("boolop") == "NOT_EXPR") return Not(operands[0]);
  return Connect(all ? "and" : "or", operands);
}

absl::StatusOr<Typed> Binder::BindNullTest(const Syntax& node, const Clause& clause) {
  ASSIGN_OR_RETURN(std::vector<Typed> parts, BindRow(node["arg"], clause));
  for (Typed& part : parts)
    part = node.Choice("nulltesttype") == "IS_NULL" ? IsNull(part.value) : Not(IsNull(part.value));
  return Connect("and", parts);
}

absl::StatusOr<Typed> Binder::BindTruthTest(const Syntax& node, const Clause& clause) {
  const std::string_view kind = node.Choice("booltesttype");
  ASSIGN_OR_RETURN(const Typed truth, BindCondition(node["arg"], clause));
  const Typed test =
      kind.ends_with("UNKNOWN")
          ? IsNull(truth.value)
          : Typed{Holds((kind.ends_with("TRUE") ? truth : Not(truth)).value), SqlType::kBool};
  return kind.starts_with("IS_NOT") ? Not(test) : test;
}

// No branch can decide whether a function gives its rows, so none may call one. Nor may COALESCE.
absl::StatusOr<Typed> Binder::BindCase(const Syntax& node, const Clause& outer) {
  const Clause clause = outer.WithoutUnnest();
  ASSIGN_OR_RETURN(const std::vector<Typed> subject, BindRow(node["arg"], clause));
  const size_t guards_before = guards_.size();
  std::vector<ExprPtr> tests;
  std::vector<Typed> results;
  for (const Syntax& when : node.List("args")) {
    ASSIGN_OR_RETURN(const std::vector<Typed> row, BindRow(when["expr"], clause));
    ASSIGN_OR_RETURN(const Typed test, when.Blame(subject.empty() && row.size() == 1
                                                      ? AsCondition(row[0])
                                                      : RowComparison("=", subject, row)));
    tests.push_back(Holds(test.value));
    guards_.emplace_back(tests.back(), true);
    ASSIGN_OR_RETURN(results.emplace_back(), Bind(when["result"], clause));
    guards_.back().second = false;
  }
  if (node.Has("defresult")) {
    tests.push_back(expr::MakeAnd({}));
    ASSIGN_OR_RETURN(results.emplace_back(), Bind(node["defresult"], clause));
  }
  guards_.resize(guards_before);
  ASSIGN_OR_RETURN(const Typed common, node.Blame(Unify(results)));
  std::vector<ExprPtr> cases;
  for (size_t i = 0; i < tests.size(); ++i) cases.insert(cases.end(), {tests[i], results[i].value});
  return common.At(Folded(expr::MakeCall("@switch", std::move(cases))));
}

// COALESCE, GREATEST, LEAST and ARRAY.
absl::StatusOr<Typed> Binder::BindChoice(const Syntax& node, const Clause& clause) {
  const bool is_array = node.Is("A_ArrayExpr");
  const size_t guards_before = guards_.size();
  std::vector<Typed> values;
  for (const Syntax& each : node.List(is_array ? "elements" : "args")) {
    ASSIGN_OR_RETURN(values.emplace_back(),
                     Bind(each, node.Is("CoalesceExpr") ? clause.WithoutUnnest() : clause));
    if (node.Is("CoalesceExpr")) guards_.emplace_back(IsNull(values.back().value).value, true);
  }
  guards_.resize(guards_before);
  ASSIGN_OR_RETURN(const Typed common, node.Blame(Unify(values)));
  if (is_array && common.type == SqlType::kArray)
    return node.Unsupported("an array of several dimensions");
  if (is_array)
    return Typed{Folded(expr::MakeCall("@list", ValuesOf(values))), SqlType::kArray, common.type};
  if (node.Is("CoalesceExpr")) return common.At(Folded(SqlCall("coalesce", ValuesOf(values))));
  return common.At(
      Folded(SqlCall(node.Choice("op") == "IS_LEAST" ? "least" : "greatest", ValuesOf(values))));
}

absl::StatusOr<Typed> Binder::BindCast(const Syntax& node, const Clause& clause) {
  ASSIGN_OR_RETURN(const Typed value, Bind(node["arg"], clause));
  return Cast(value, node["type_name"]);
}

absl::StatusOr<Typed> Binder::BindCollate(const Syntax& node, const Clause& clause) {
  const std::string name = node.Names("collname").back();
  if (name != "C" && name != "POSIX") return node.Unsupported("a collation other than \"C\"");
  return Bind(node["arg"], clause);
}

absl::StatusOr<Typed> Binder::BindIndirection(const Syntax& node, const Clause& clause) {
  ASSIGN_OR_RETURN(Typed value, Bind(node["arg"], clause));
  for (const Syntax& step : node.List("indirection")) {
    if (step.Is("String")) {
      value = FieldOf(value, Name::Guess(step.String("sval")));
      continue;
    }
    if (!step.Is("A_Indices") || step.Has("is_slice"))
      return node.Unsupported(step.Is("A_Star") ? "(value).*" : "a slice");
    ASSIGN_OR_RETURN(const Typed index, Bind(step["uidx"], clause));
    if (value.type == SqlType::kJson || index.type == SqlType::kText) {
      ASSIGN_OR_RETURN(value, node.Blame(CallOperator("->", {value, index})));
    } else {
      value = {Folded(SqlCall("subscript", {value.value, index.value})), value.element};
    }
  }
  return value;
}

}  // namespace freshet::sql
