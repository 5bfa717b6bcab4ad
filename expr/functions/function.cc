#include "expr/functions/function.h"

#include <algorithm>

#include "expr/functions/clock.h"
#include "expr/functions/coerce.h"
#include "expr/functions/sql/sql_function.h"

namespace freshet::expr {
namespace {

const std::map<std::string, Function, std::less<>>& BuiltInFunctions() {
  static const auto kFunctions = [] {
    std::map<std::string, Function, std::less<>> functions;
    for (const auto family :
         {CastFunctions, LogicFunctions, NumberFunctions, ListFunctions, TextFunctions,
          SelectorFunctions, SqlLogicFunctions, SqlArithmeticFunctions, SqlNumberFunctions,
          SqlTextFunctions, SqlPatternFunctions, SqlTimeFunctions, SqlJsonFunctions,
          SqlArrayFunctions, SqlCastFunctions, ClockFunctions}) {
      for (const Function& function : family()) functions.emplace(function.name, function);
    }
    return functions;
  }();
  return kFunctions;
}

}  // namespace

absl::Status Evaluation::Expand(Int128 items) {
  if (items > context.max_expansion - items_made) return Invalid(context.ExpansionFailure());
  items_made += static_cast<int64_t>(items);
  return absl::OkStatus();
}

absl::Status Evaluation::Weigh(const Value& item) {
  constexpr size_t kBytesOfAnItem = 64;
  return Expand(item.BoxedBytes() / kBytesOfAnItem);
}

absl::Status Operands::Own(const absl::Status& failure) const {
  return failure.ok() ? failure : call_.function->Blame(failure);
}

absl::StatusOr<bool> Operands::TestFor(size_t index, const Value* element) {
  ASSIGN_OR_RETURN(const Value value, GetFor(index, element));
  if (!value.is_bool()) return Own(Wanted("a boolean", value));
  return value.as_bool();
}

Result Operands::GetList(size_t index) {
  ASSIGN_OR_RETURN(Value value, Get(index));
  if (!value.is_list()) return Own(Wanted("a list", value));
  return value;
}

absl::Status Function::Blame(const absl::Status& failure) const {
  return Invalid(name.substr(name.starts_with(kSqlPrefix) ? kSqlPrefix.size() : 0), ": ",
                 MessageOf(failure));
}

std::optional<std::string> Function::CountProblem(size_t count) const {
  if (count >= least && count <= most) return std::nullopt;
  std::string wanted = Cat(least);
  if (most != least) wanted += most == kAny ? " or more" : Cat(" to ", most);
  return Cat("takes ", wanted, most == 1 ? " operand" : " operands", ", not ", count);
}

const FunctionTable& FunctionTable::BuiltIn() {
  static const FunctionTable kTable;
  return kTable;
}

absl::Status FunctionTable::Add(Function function) {
  if (!function.name.starts_with('@'))
    return Invalid("the name ", function.name, " must start with @");
  if (std::ranges::count(Names(), function.name) != 0)
    return Invalid("the name ", function.name, " is taken");
  const std::string name = function.name;
  added_.emplace(name, std::move(function));
  return absl::OkStatus();
}

const Function* FunctionTable::Find(std::string_view name) const {
  for (const auto* functions : {&BuiltInFunctions(), &added_}) {
    if (const auto found = functions->find(name); found != functions->end()) return &found->second;
  }
  if (name.empty() || name.starts_with(kSqlPrefix)) return nullptr;
  return Find(Cat(kSqlPrefix, name.substr(1)));
}

std::vector<std::string> FunctionTable::Names() const {
  std::vector<std::string> names = {"@literal", "@noop", "@nil", "@getField", "@query", "@ago"};
  for (const auto* functions : {&BuiltInFunctions(), &added_}) {
    for (const auto& [name, function] : *functions) names.push_back(name);
  }
  return names;
}

}  // namespace freshet::expr
