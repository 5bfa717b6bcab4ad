#include "pipeline/sql/bind/by_types.h"

#include "expr/functions/sql/sql_function.h"
#include "pipeline/sql/helpers.h"

namespace freshet::sql {
namespace {

// Where the array's type is unknown, its first item stands for the others.
absl::Status MatchItem(Typed& array, Typed& item) {
  ASSIGN_OR_RETURN(array, ReadAs(array, SqlType::kArray, item.type));
  if (array.element != SqlType::kAny) {
    ASSIGN_OR_RETURN(item, ReadAs(item, array.element));
  } else if (item.quoted) {
    const ExprPtr first = SqlCall("subscript", {array.value, expr::MakeLiteral(Value::Int(1))});
    item = {ReadLike(item, {first})};
  }
  return absl::OkStatus();
}

void ShowAsDeclared(Typed& value) {
  if (value.type == SqlType::kArray) {
    value = {Folded(SqlCall("array_text", {value.value})), SqlType::kText};
  } else if (value.type == SqlType::kJson) {
    value = {SqlCall("text", {CallHelper("quoted_if_text", {value.value})}), SqlType::kText};
  }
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
  if (is("array_append") || is("array_prepend") || is("array_remove") || is("array_position")) {
    const size_t at = is("array_prepend") ? 1 : 0;
    RETURN_IF_ERROR(MatchItem(arguments[at], arguments[1 - at]));
    const SqlType element = arguments[at].element;
    ASSIGN_OR_RETURN(Typed result, CallFunction(function, std::move(arguments)));
    if (result.type == SqlType::kArray) result.element = element;
    return result;
  }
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
