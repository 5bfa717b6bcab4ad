#include "pipeline/sql/bind/by_types.h"

#include "expr/functions/sql/sql_function.h"

namespace freshet::sql {
namespace {

// Where the array's type is unknown, its first item that is not NULL stands for the others.
absl::Status MatchItem(Typed& array, Typed& item) {
  ASSIGN_OR_RETURN(array, ReadAs(array, SqlType::kArray, item.type));
  if (array.element != SqlType::kAny) {
    ASSIGN_OR_RETURN(item, ReadAs(item, array.element));
  } else if (item.quoted) {
    const ExprPtr present = SqlCall("array_remove", {array.value, expr::MakeLiteral(kNull)});
    item = {ReadLike(item, {SqlCall("subscript", {present, expr::MakeLiteral(Value::Int(1))})})};
  }
  return absl::OkStatus();
}

absl::StatusOr<Typed> CallOnArray(const expr::Function& function, std::vector<Typed> arguments) {
  const size_t at = function.name.ends_with("prepend") ? 1 : 0;
  Typed& array = arguments[at];
  Typed& other = arguments[1 - at];
  if (function.name.ends_with("cat")) {
    ASSIGN_OR_RETURN(array, ReadAs(array, SqlType::kArray, other.element));
    ASSIGN_OR_RETURN(other, ReadAs(other, SqlType::kArray, array.element));
  } else {
    RETURN_IF_ERROR(MatchItem(array, other));
  }
  ASSIGN_OR_RETURN(const Typed result, CallFunction(function, arguments));
  if (result.type != SqlType::kArray) return result;
  if (function.name.ends_with("remove")) return Typed{result.value, result.type, array.element};
  array.type = SqlType::kArray;  // A jsonb list is one too.
  if (function.name.ends_with("cat")) other.type = SqlType::kArray;
  return JoinedArray(result.value, array, other);
}

void ShowAsDeclared(Typed& value) {
  if (value.type == SqlType::kArray || value.type == SqlType::kJson)
    value = {Folded(AsText(value)), SqlType::kText};
}

// JSON null is NULL here, which would make all of jsonb_set's result NULL.
bool IsJsonNull(const Typed& value) {
  const absl::StatusOr<Typed> json = ReadAs(value, SqlType::kJson);
  return json.ok() && json->type == SqlType::kJson && json->is_constant() &&
         json->constant().is_null();
}

}  // namespace

absl::StatusOr<Typed> CallByTypes(const expr::Function& function, std::vector<Typed> arguments) {
  const auto is = [&](std::string_view name) {
    return function.name == Cat(expr::kSqlPrefix, name);
  };
  if (is("array_append") || is("array_prepend") || is("array_remove") || is("array_position") ||
      is("array_cat"))
    return CallOnArray(function, std::move(arguments));
  if (is("concat") || is("concat_ws") || is("format")) {
    for (Typed& argument : arguments) ShowAsDeclared(argument);
  }
  if (is("jsonb_set") && IsJsonNull(arguments[2])) {
    return CallFunction(*expr::FunctionTable::BuiltIn().Find(Cat(function.name, "_lax")),
                        std::move(arguments));
  }
  if (is("substring") && arguments.size() == 3 && arguments[1].type == SqlType::kText &&
      arguments[2].type == SqlType::kText)
    return Invalid("SUBSTRING with SIMILAR is not supported; use a regular expression");
  return CallFunction(function, std::move(arguments));
}

}  // namespace freshet::sql
