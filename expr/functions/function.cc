#include "expr/functions/function.h"

#include <algorithm>

#include "expr/functions/clock.h"
#include "expr/functions/coerce.h"
#include "expr/functions/sql/sql_function.h"
#include "expr/json/writer.h"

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

// Calls `walk` with the steps that it may take, for it to count down.
absl::Status CountSteps(const Path& path, Evaluation& evaluation, const auto& walk) {
  const int64_t allowed =
      path.Retraces() ? evaluation.context.max_expansion - evaluation.items_made : INT64_MAX;
  int64_t left = allowed;
  walk(left);
  if (!path.Retraces() || evaluation.Expand(allowed - left).ok()) return absl::OkStatus();
  return Invalid("the path ", Quote(path.ToString()),
                 " takes too many steps: ", evaluation.context.ExpansionFailure());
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

Result Evaluation::First(const Path& path, const Value& start) {
  const Value* first = nullptr;
  RETURN_IF_ERROR(CountSteps(path, *this, [&](int64_t& steps_left) {
    Search search{start, steps_left};
    first = path.First(start, search);
  }));
  return first == nullptr ? kNull : *first;
}

absl::StatusOr<bool> Evaluation::Any(const Path& path, const Value& start,
                                     const std::function<bool(const Value&)>& accept) {
  bool accepted = false;
  RETURN_IF_ERROR(CountSteps(path, *this, [&](int64_t& steps_left) {
    Search search{start, steps_left};
    accepted = path.Any(start, search, accept);
  }));
  return accepted;
}

absl::Status Evaluation::Set(const Path& path, Value& document, const Value& value) {
  absl::Status outcome;
  RETURN_IF_ERROR(CountSteps(
      path, *this, [&](int64_t& steps_left) { outcome = path.Set(document, value, steps_left); }));
  return outcome;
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
