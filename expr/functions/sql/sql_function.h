// PostgreSQL's functions, operators and casts. Each stands in the function table as `@sql.NAME`.
#pragma once

#include "expr/functions/function.h"

namespace freshet::expr {

inline constexpr std::string_view kSqlPrefix = "@sql.";

// A function that sees null arguments. The last of `takes` also stands for any after it.
inline Function SqlFunction(std::string_view name, size_t least, size_t most,
                            std::vector<SqlType> takes, SqlType gives,
                            std::function<Result(const Arguments&)> body, int traits = 0) {
  Function function = Function::Eager(Cat(kSqlPrefix, name), least, most, std::move(body), traits);
  if (least == 1 && most == 1) function.form = Function::kValue;
  function.takes = std::move(takes);
  function.gives = gives;
  return function;
}

// One that gives null if any argument is null. The last `optional` arguments may be left out.
inline Function StrictFunction(std::string_view name, const std::vector<SqlType>& takes,
                               SqlType gives, std::function<Result(const Arguments&)> body,
                               size_t optional = 0) {
  return SqlFunction(name, takes.size() - optional, takes.size(), takes, gives, std::move(body),
                     Function::kStrict);
}

std::vector<Function> SqlLogicFunctions();
std::vector<Function> SqlArithmeticFunctions();
std::vector<Function> SqlNumberFunctions();
std::vector<Function> SqlTextFunctions();
std::vector<Function> SqlPatternFunctions();
std::vector<Function> SqlTimeFunctions();
std::vector<Function> SqlJsonFunctions();
std::vector<Function> SqlArrayFunctions();
std::vector<Function> SqlCastFunctions();

}  // namespace freshet::expr
