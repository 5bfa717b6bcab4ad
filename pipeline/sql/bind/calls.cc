// Calls of functions, and which kind each is.

#include <absl/strings/ascii.h>

#include <algorithm>

#include "expr/functions/sql/sql_function.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/bind/by_types.h"

namespace freshet::sql {
namespace {

// SQL's own, then a host's; and one of `ops` by its whole name, in quotes.
const expr::Function* FunctionNamed(const std::string& name, const expr::FunctionTable& table) {
  if (const expr::Function* own = table.Find(Cat(expr::kSqlPrefix, name))) return own;
  if (name.starts_with('@')) return table.Find(name);
  return expr::FunctionTable::BuiltIn().Find(Cat("@", name)) == nullptr ? table.Find(Cat("@", name))
                                                                        : nullptr;
}

absl::StatusOr<Typed> CallByName(const std::string& name, std::vector<Typed> arguments,
                                 const expr::FunctionTable& table) {
  const expr::Function* function = FunctionNamed(name, table);
  if (function == nullptr || function->Has(expr::Function::kVolatile) ||
      function->Has(expr::Function::kLoops) || name == "@setField" || name == "@switch" ||
      name == "@clock") {
    std::vector<std::string> known;
    for (const std::string& each : table.Names()) {
      if (each.starts_with(expr::kSqlPrefix) &&
          LooksLikeTypo(name, each.substr(expr::kSqlPrefix.size())))
        known.push_back(each.substr(expr::kSqlPrefix.size()));
    }
    return Invalid("the function ", name, " is not supported",
                   known.empty() ? "" : Cat("; did you mean ", known[0], "?"));
  }
  if (const auto problem = function->CountProblem(arguments.size()))
    return Invalid(name, " ", *problem);
  return CallByTypes(*function, std::move(arguments));
}

absl::Status CheckCall(const Syntax& call) {
  const std::vector<std::string> written = call.Names("funcname");
  if (written.size() > 1 && written[0] != "pg_catalog")
    return call.Unsupported("a function in a schema");
  return call.RefuseAnyOf({{"agg_within_group", "WITHIN GROUP"}, {"func_variadic", "VARIADIC"}});
}

// The same, for a function that is no aggregate.
absl::Status CheckPlainCall(const Syntax& call) {
  RETURN_IF_ERROR(CheckCall(call));
  if (call.Has("agg_star") || call.Has("agg_distinct") || call.Has("agg_order") ||
      call.Has("agg_filter"))
    return call.Refuse(FunctionNameOf(call), " is not an aggregate");
  return absl::OkStatus();
}

// Its element type is that of a window's two ends.
absl::StatusOr<Typed> TimeWindows(const std::string& name, std::vector<Typed> arguments) {
  const size_t size_at = name == "hop" ? 2 : 1;
  if (arguments.size() <= size_at || arguments.size() > size_at + 2)
    return Invalid("write ", name, "(time, ", name == "hop" ? "slide, " : "",
                   "size), with an origin after them if it is not 1970");
  const bool of_integers = IsNumeric(arguments[size_at].type);
  SqlType ends = of_integers ? SqlType::kBigInt : SqlType::kTimestamp;
  if (arguments[size_at].type == SqlType::kAny) {
    ends = SqlType::kAny;
  } else if (of_integers ? IsTemporal(arguments[0].type) : IsNumeric(arguments[0].type)) {
    return Invalid(name, " takes a time with an interval, or an integer with an integer");
  }
  // Constant lengths are tried at once, on any time.
  std::vector<ExprPtr> trial = ValuesOf(arguments);
  trial[0] = expr::MakeLiteral(of_integers ? Value::Int(0) : Value::Of(Timestamp()));
  if (std::ranges::all_of(std::span(arguments).subspan(1), &Typed::is_constant))
    RETURN_IF_ERROR(FoldedOrFailure(SqlCall(name, std::move(trial))).status());
  ASSIGN_OR_RETURN(const Typed list,
                   CallByName(name, std::move(arguments), expr::FunctionTable::BuiltIn()));
  return Typed{list.value, SqlType::kArray, ends};
}

}  // namespace

bool IsTimeWindow(const std::string& name) { return name == "tumble" || name == "hop"; }

std::string KeywordOf(const Syntax& function) {
  const std::string_view op = function.Choice("op").substr(std::size("SVFOP"));
  return absl::AsciiStrToLower(std::string(op.substr(0, op.size() - (op.ends_with("_N") ? 2 : 0))));
}

// json is kept as jsonb, so each of its functions is the jsonb one.
std::string FunctionNameOf(const Syntax& call) {
  const std::string name = call.Names("funcname").back();
  if (name == "to_json" || name == "row_to_json") return "to_jsonb";
  return name.starts_with("json_") && name != "json_text" ? Cat("jsonb", name.substr(4)) : name;
}

// A table's name stands for its row only where a row is what the function is for: anywhere else,
// it could as well be a column that the next document brings.
absl::StatusOr<std::vector<Typed>> Binder::BindArguments(const Syntax& call, const Clause& clause,
                                                         bool takes_row) {
  const std::vector<Syntax> arguments = call.List("args");
  const std::string function = FunctionNameOf(call);
  if ((function == "to_jsonb" || function == "jsonb_agg" || takes_row) && arguments.size() == 1 &&
      arguments[0].Is("ColumnRef") && arguments[0].List("fields").size() == 1) {
    const Name name = Name::At(arguments[0], arguments[0].Names("fields")[0]);
    const Range* range = clause.scope.FindRange(name);
    if (range != nullptr && !Resolver::IsKnown(name, clause.scope)) {
      ASSIGN_OR_RETURN(const Typed row, arguments[0].Blame(range->Whole()));
      return std::vector{row};
    }
  }
  return BindAll(arguments, clause);
}

absl::StatusOr<std::optional<Typed>> Binder::BindList(const Syntax& call, const Clause& clause) {
  static const std::map<std::string, SqlType> kItemTypes = {
      {"unnest", SqlType::kAny},
      {"jsonb_array_elements", SqlType::kJson},
      {"jsonb_array_elements_text", SqlType::kText},
      {"jsonb_object_keys", SqlType::kText},
      {"jsonb_each", SqlType::kJson},
      {"jsonb_each_text", SqlType::kJson},
      {"generate_series", SqlType::kAny},
      {"tumble", SqlType::kAny},
      {"hop", SqlType::kAny}};
  const std::string name = FunctionNameOf(call);
  if (!kItemTypes.contains(name)) return std::nullopt;
  RETURN_IF_ERROR(CheckPlainCall(call));
  ASSIGN_OR_RETURN(std::vector<Typed> arguments, BindAll(call.List("args"), clause));
  SqlType item = kItemTypes.at(name);
  if (name == "unnest" || name == "jsonb_array_elements") {
    if (arguments.size() != 1)
      return call.Unsupported(name, " of ", arguments.size(), " arguments");
    ASSIGN_OR_RETURN(
        const Typed list,
        call.Blame(ReadAs(arguments[0], name == "unnest" ? SqlType::kArray : SqlType::kJson)));
    return Typed{list.value, SqlType::kArray, name == "unnest" ? list.element : item};
  }
  if (IsTimeWindow(name)) return call.Blame(TimeWindows(name, std::move(arguments)));
  if (name == "generate_series" && arguments.size() > 1) {
    ASSIGN_OR_RETURN(const Typed bound, call.Blame(Unify(std::span(arguments).first(2))));
    item = bound.type == SqlType::kDate ? SqlType::kTimestamp : bound.type;
    if (item == SqlType::kText) item = SqlType::kAny;
  }
  ASSIGN_OR_RETURN(const Typed list,
                   call.Blame(CallByName(name, std::move(arguments), *catalog_.functions)));
  return Typed{list.value, SqlType::kArray, item};
}

std::optional<std::string> Binder::PluginCalled(const Syntax& call) const {
  if (!call.Is("FuncCall")) return std::nullopt;
  return catalog_.index->plugins().Find(call.Names("funcname").back(), true);
}

absl::StatusOr<Relation::Unnest> Binder::BindPluginCall(const Syntax& call, const Clause& clause) {
  const std::string plugin = *PluginCalled(call);
  if (call.List("args").size() != 1)
    return call.Refuse("a plugin takes one argument: a table's name for its row, or any value");
  RETURN_IF_ERROR(CheckPlainCall(call));
  ASSIGN_OR_RETURN(const std::vector<Typed> arguments, BindArguments(call, clause, true));
  return Relation::Unnest{arguments[0].value, NewSymbol(plugin), NewSymbol("position"), plugin};
}

absl::StatusOr<Typed> Binder::BindNow(const Syntax& node, const std::string& name,
                                      const Clause& clause) const {
  const bool filters = clause.name == "WHERE" || clause.name == "ON" || clause.name == "HAVING";
  if (!catalog_.now && !filters) {
    return node.Refuse("in a view that is kept up to date, ", name,
                       " can only be compared with in WHERE, ON or HAVING, and not in ",
                       clause.name);
  }
  const Typed now{
      catalog_.now ? expr::MakeLiteral(Value::Of(*catalog_.now)) : expr::MakeCall("@clock", {}),
      SqlType::kTimestamp};
  return name == "current_date" ? Typed{Folded(SqlCall("date", {now.value})), SqlType::kDate} : now;
}

absl::StatusOr<Typed> Binder::BindKeyword(const Syntax& node, const Clause& clause) {
  const std::string name = KeywordOf(node);
  if (node.Choice("op").ends_with("_N")) return node.Unsupported("a precision for ", name);
  if (name == "current_date" || name.ends_with("timestamp")) return BindNow(node, name, clause);
  return node.Refuse(name, " is not supported; for a column of that name, write \"", name,
                     "\" in quotes");
}

absl::StatusOr<Typed> Binder::BindCall(const Syntax& node, const Clause& clause) {
  const std::string name = FunctionNameOf(node);
  RETURN_IF_ERROR(CheckCall(node));
  if (node.Has("over")) return BindWindowCall(node, clause);
  if (IsAggregate(name)) return BindAggregate(node, clause);
  if (IsWindowFunction(name)) return node.Refuse(name, " needs an OVER clause");
  if (name == "now" && !node.Has("args")) return BindNow(node, "now()", clause);

  const Clause inner = clause.WithoutUnnest();
  ASSIGN_OR_RETURN(const std::optional<Typed> list, BindList(node, inner));
  if (list ||
      (PluginCalled(node) && catalog_.functions->Find(Cat(expr::kSqlPrefix, name)) == nullptr)) {
    if (clause.unnest == nullptr || clause.unnest->has_value() || name.starts_with("jsonb_each") ||
        IsTimeWindow(name))
      return node.Refuse(name, " gives rows, which is not supported here; move it to FROM");
    ASSIGN_OR_RETURN(*clause.unnest,
                     list ? (Relation::Unnest{list->value, NewSymbol(name), NewSymbol("position")})
                          : BindPluginCall(node, inner));
    return Typed{expr::MakePath((*clause.unnest)->item), list ? list->element : SqlType::kJson};
  }
  ASSIGN_OR_RETURN(std::vector<Typed> arguments, BindArguments(node, clause));
  ASSIGN_OR_RETURN(Typed result,
                   node.Blame(CallByName(name, std::move(arguments), *catalog_.functions)));
  RETURN_IF_ERROR(CheckPlainCall(node));
  return result;
}

}  // namespace freshet::sql
