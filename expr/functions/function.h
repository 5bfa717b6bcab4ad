// The table of functions that expressions can call.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dbsp/function.h"
#include "expr/sql_type.h"
#include "expr/status.h"
#include "expr/tree.h"

namespace freshet::expr {

using Result = absl::StatusOr<Value>;

// One run of an expression on one document.
struct Evaluation {
  dbsp::Context& context;
  int64_t items_made = 0;

  // To be called before making a list that may be longer than any in the document.
  absl::Status Expand(Int128 items);
  // For an item of such a list. Sharing makes a large one free here, but not where it is read.
  absl::Status Weigh(const Value& item);

  // As the path's First(), Any() and Set(), but if it retraces, each step counts as an item.
  Result First(const Path& path, const Value& start);  // Null if there is no match.
  absl::StatusOr<bool> Any(const Path& path, const Value& start,
                           const std::function<bool(const Value&)>& accept);
  absl::Status Set(const Path& path, Value& document, const Value& value);
};

// The values of a call's operands.
struct Arguments : std::span<const Value> {
  Evaluation& evaluation;
};

// The operands of a lazy call, which evaluates those that it needs.
class Operands {
 public:
  Operands(const Expr& call, const Value* element, Evaluation& evaluation)
      : call_(call), element_(element), evaluation_(evaluation) {}
  virtual ~Operands() = default;

  const Expr& call() const { return call_; }
  Evaluation& evaluation() const { return evaluation_; }
  size_t size() const { return call_.operands.size(); }

  // With `element` as `$$`.
  virtual Result GetFor(size_t index, const Value* element) = 0;
  absl::StatusOr<bool> TestFor(size_t index, const Value* element);
  Result Get(size_t index) { return GetFor(index, element_); }
  absl::StatusOr<bool> Test(size_t index) { return TestFor(index, element_); }
  Result GetList(size_t index);

  // The failure, with the function's name before it.
  absl::Status Own(const absl::Status& failure) const;

 private:
  const Expr& call_;
  const Value* element_;
  Evaluation& evaluation_;
};

struct Function {
  enum Form : uint8_t {
    kValue,      // One operand, as it stands.
    kScalar,     // The same, and a list is never right.
    kArguments,  // A list of operands, written in place or computed.
    kLazy,       // A list written in place; anything else is one operand.
  };
  enum Trait : uint8_t {
    kGivesBool = 1,
    kSafe = 2,           // It never fails.
    kSafeOnBools = 4,    // It never fails if its operands give booleans.
    kVolatile = 8,       // It reads the clock or draws a random number.
    kLoops = 16,         // Its first operand sees `$$`.
    kStrict = 32,        // It is not called on a null argument, and gives null.
    kSafeOnTruths = 64,  // It never fails if its operands give booleans or nulls.
  };
  static constexpr size_t kAny = SIZE_MAX;

  std::string name;
  Form form = kArguments;
  size_t least = 0;
  size_t most = kAny;
  int traits = 0;
  std::function<Result(const Arguments&)> eager;
  std::function<Result(Operands&)> lazy;
  std::vector<SqlType> takes;
  SqlType gives = SqlType::kAny;

  static Function Unary(std::string name, Form form, std::function<Result(const Arguments&)> body,
                        int traits = 0) {
    return {std::move(name), form, 1, 1, traits, std::move(body), nullptr};
  }
  static Function Eager(std::string name, size_t least, size_t most,
                        std::function<Result(const Arguments&)> body, int traits = 0) {
    return {std::move(name), kArguments, least, most, traits, std::move(body), nullptr};
  }
  static Function Lazy(std::string name, size_t least, size_t most,
                       std::function<Result(Operands&)> body, int traits = 0) {
    return {std::move(name), kLazy, least, most, traits, nullptr, std::move(body)};
  }

  Function Giving(SqlType type) && {
    gives = type;
    return std::move(*this);
  }

  bool Has(Trait trait) const { return (traits & trait) != 0; }
  absl::Status Blame(const absl::Status& failure) const;  // With its name before it.
  // "takes 2 operands, not 3", or nullopt if the count is right.
  std::optional<std::string> CountProblem(size_t count) const;
};

// The built-in functions, and those that a host program adds.
class FunctionTable {
 public:
  static const FunctionTable& BuiltIn();

  // Unless it is marked volatile, a function must give the same answer for the same arguments.
  // The table must outlive every expression that was parsed with it.
  absl::Status Add(Function function);

  // SQL's `@sql.NAME` is also found as `@NAME`, unless another function has that name.
  const Function* Find(std::string_view name) const;
  // With the operators that are syntax and not functions, such as @literal.
  std::vector<std::string> Names() const;

 private:
  std::map<std::string, Function, std::less<>> added_;
};

// The built-in functions, one file for each family.
std::vector<Function> CastFunctions();
std::vector<Function> LogicFunctions();
std::vector<Function> NumberFunctions();
std::vector<Function> ListFunctions();
std::vector<Function> TextFunctions();
std::vector<Function> SelectorFunctions();

}  // namespace freshet::expr
