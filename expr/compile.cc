#include "expr/compile.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/construct.h"
#include "expr/functions/coerce.h"
#include "expr/interpret.h"

namespace freshet::expr {
namespace {

struct Frame {
  const Value& document;
  const Value* element;
  Evaluation& evaluation;

  const Value& Start(bool from_element) const { return from_element ? *element : document; }

  const Value* Fail(const absl::Status& status) const {
    evaluation.context.failure = MessageOf(status);
    return nullptr;
  }
  const Value* Answer(absl::StatusOr<Value> result, Value& scratch) const {
    return result.ok() ? &(scratch = *std::move(result)) : Fail(result.status());
  }
};

constinit const std::array<Value, 2> kTruths = {Value::Bool(false), Value::Bool(true)};
const Value* Truth(bool truth) { return &kTruths[truth ? 1 : 0]; }

class Node : public dbsp::Function {
 public:
  // Answers as Call() does.
  virtual const Value* Evaluate(const Frame& frame, Value& scratch) const = 0;

  const Value* Call(const Value& row, Value& scratch, dbsp::Context& context) const override {
    Evaluation evaluation{context};
    return Evaluate({row, nullptr, evaluation}, scratch);
  }
};

std::unique_ptr<const Node> CompileNode(const ExprPtr& expr);

class Constant final : public Node {
 public:
  explicit Constant(Value value) : value_(std::move(value)) {}
  const Value* Evaluate(const Frame& /*frame*/, Value& /*scratch*/) const override {
    return &value_;
  }

 private:
  Value value_;
};

// The usual numbers of steps are known to the compiler.
template <size_t kSteps>
class PlainPath final : public Node {
 public:
  explicit PlainPath(const Expr& expr) : from_element_(expr.from_element) {
    for (const Value& name : expr.path.LeadingNames()) steps_.emplace_back(name);
  }
  const Value* Evaluate(const Frame& frame, Value& /*scratch*/) const override {
    return Follow(&frame.Start(from_element_));
  }
  const Value* Call(const Value& row, Value& /*scratch*/,
                    dbsp::Context& /*context*/) const override {
    return Follow(&row);
  }

 private:
  const Value* Follow(const Value* value) const {
    for (const FieldReader& step : std::span<const FieldReader, kSteps>(steps_)) {
      value = step.Find(*value);
      if (value == nullptr) return &kNull;
    }
    return value;
  }

  bool from_element_;
  std::vector<FieldReader> steps_;
};

// Any node whose operands are all evaluated first, and the base of the others that have operands.
class Eager : public Node {
 public:
  explicit Eager(ExprPtr expr) : expr_(std::move(expr)) {
    for (const ExprPtr& operand : expr_->operands) operands_.push_back(CompileNode(operand));
  }
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    absl::InlinedVector<Value, 4> values(operands_.size());
    if (!EvaluateOperands(frame, {values.data(), values.size()})) return nullptr;
    return Finish(frame, {values.data(), values.size()}, scratch);
  }

 protected:
  bool EvaluateOperands(const Frame& frame, std::span<Value> values) const {
    for (size_t i = 0; i < values.size(); ++i) {
      const Value* value = operands_[i]->Evaluate(frame, values[i]);
      if (value == nullptr) return false;
      if (value != &values[i]) values[i] = *value;
    }
    return true;
  }
  // Fails unless the operand gives a boolean.
  const Value* Test(const Node& operand, const Frame& frame, Value& scratch) const {
    const Value* value = operand.Evaluate(frame, scratch);
    if (value == nullptr || value->is_bool()) [[likely]]
      return value;
    return frame.Fail(expr_->function->Blame(Wanted("a boolean", *value)));
  }
  const Value* Finish(const Frame& frame, std::span<const Value> values, Value& scratch) const {
    return frame.Answer(
        Assemble(*expr_, values, frame.Start(expr_->from_element), frame.evaluation), scratch);
  }

  ExprPtr expr_;
  std::vector<std::unique_ptr<const Node>> operands_;
};

class Lazy final : public Eager {
 public:
  using Eager::Eager;
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    CompiledOperands operands(*this, frame);
    return frame.Answer(expr_->function->lazy(operands), scratch);
  }

 private:
  class CompiledOperands final : public Operands {
   public:
    CompiledOperands(const Lazy& node, const Frame& frame)
        : Operands(*node.expr_, frame.element, frame.evaluation),
          node_(node),
          document_(frame.document) {}

    absl::StatusOr<Value> GetFor(size_t index, const Value* element) override {
      Value scratch;
      const Value* value =
          node_.operands_[index]->Evaluate({document_, element, evaluation()}, scratch);
      if (value == nullptr) return Invalid(evaluation().context.failure);
      return dbsp::Keep(value, scratch);
    }

   private:
    const Lazy& node_;
    const Value& document_;
  };
};

// An object with plain keys: its shape is known.
class Record final : public Eager {
 public:
  explicit Record(const ExprPtr& expr) : Eager(expr) {
    std::vector<Value> names;
    names.reserve(expr->keys.size());
    for (const Key& key : expr->keys) names.push_back(key.name);
    shape_ = Shape::Fixed(names);
    only_copies_ =
        std::ranges::equal(expr->operands, names, [](const ExprPtr& operand, const Value& name) {
          return operand->IsPlainPath() && operand->path.segments().size() == 1 &&
                 Unmarked(operand->path.LeadingNames()[0]) == name.as_text();
        });
  }
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    if (only_copies_ && frame.document.is_object() && &frame.document.shape() == shape_.get())
      return &frame.document;
    scratch = Value::BlankObject(*shape_);
    return EvaluateOperands(frame, scratch.Edit()) ? &scratch : nullptr;
  }

 private:
  Shape::Ref shape_;
  bool only_copies_;  // Each field is the document's own of that name.
};

// @and, @or and @not: the first operand that is `decisive` gives `outcome`.
class Connective final : public Eager {
 public:
  Connective(const ExprPtr& expr, bool decisive, bool outcome)
      : Eager(expr), decisive_(decisive), outcome_(outcome) {}
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    for (const auto& operand : operands_) {
      const Value* value = Test(*operand, frame, scratch);
      if (value == nullptr) return nullptr;
      if (value->as_bool() == decisive_) return Truth(outcome_);
    }
    return Truth(!outcome_);
  }

 private:
  bool decisive_;
  bool outcome_;
};

class Choice final : public Eager {
 public:
  using Eager::Eager;
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    const Value* truth = Test(*operands_[0], frame, scratch);
    if (truth == nullptr) return nullptr;
    const size_t chosen = truth->as_bool() ? 1 : 2;
    return chosen < operands_.size() ? operands_[chosen]->Evaluate(frame, scratch) : &kNull;
  }
};

class List final : public Eager {
 public:
  using Eager::Eager;
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    scratch = Value::BlankList(operands_.size());
    return EvaluateOperands(frame, scratch.Edit()) ? &scratch : nullptr;
  }
};

// A function of two operands with a shortcut, which gives nullptr where it does not apply.
template <class Shortcut>
class Binary final : public Eager {
 public:
  Binary(const ExprPtr& expr, Shortcut shortcut) : Eager(expr), shortcut_(shortcut) {}
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    Value first_scratch;
    Value second_scratch;
    const Value* first = operands_[0]->Evaluate(frame, first_scratch);
    const Value* second =
        first == nullptr ? nullptr : operands_[1]->Evaluate(frame, second_scratch);
    if (second == nullptr) return nullptr;
    if (const Value* result = shortcut_(*first, *second, scratch)) return result;
    return Finish(frame, std::array{*first, *second}, scratch);
  }

 private:
  Shortcut shortcut_;
};

template <class Shortcut>
std::unique_ptr<const Node> MakeBinary(const ExprPtr& expr, Shortcut shortcut) {
  return std::make_unique<Binary<Shortcut>>(expr, shortcut);
}

std::unique_ptr<const Node> MakeOrdering(const ExprPtr& expr, auto holds) {
  return MakeBinary(expr, [holds](const Value& a, const Value& b, Value& /*scratch*/) {
    const bool alike = (a.is_int() && b.is_int()) || (a.is_number() && b.is_number()) ||
                       (a.is_time() && a.type() == b.type());
    return alike ? Truth(holds(Compare(a, b), 0)) : nullptr;
  });
}

// For an operation whose exact result on two 64-bit integers fits 128 bits.
std::unique_ptr<const Node> MakeArithmetic(const ExprPtr& expr, auto operation) {
  return MakeBinary(expr,
                    [operation](const Value& a, const Value& b, Value& scratch) -> const Value* {
                      if (!a.is_int() || !b.is_int()) return nullptr;
                      const Int128 exact = operation(Int128{a.as_int()}, Int128{b.as_int()});
                      const auto narrow = static_cast<int64_t>(exact);
                      return exact == narrow ? &(scratch = Value::Int(narrow)) : nullptr;
                    });
}

// By a positive integer, neither a quotient nor a remainder can fail.
std::unique_ptr<const Node> MakeDivision(const ExprPtr& expr, auto operation) {
  return MakeBinary(expr,
                    [operation](const Value& a, const Value& b, Value& scratch) -> const Value* {
                      if (!a.is_int() || !b.is_int() || b.as_int() <= 0) return nullptr;
                      return &(scratch = Value::Int(operation(a.as_int(), b.as_int())));
                    });
}

// Calls of one operand each, around `source`, which give the values that pass a test as they are.
template <class Test>
class Passing final : public Node {
 public:
  Passing(const ExprPtr& expr, const ExprPtr& source, Test passes)
      : source_(CompileNode(source)), passes_(passes) {
    for (ExprPtr call = expr; call != source; call = call->operands[0])
      calls_.insert(calls_.begin(), call);
  }
  const Value* Evaluate(const Frame& frame, Value& scratch) const override {
    const Value* value = source_->Evaluate(frame, scratch);
    if (value == nullptr || passes_(*value)) return value;
    for (size_t i = 0; i < calls_.size() && value != nullptr; ++i)
      value = frame.Answer(Assemble(*calls_[i], {value, 1}, kNull, frame.evaluation), scratch);
    return value;
  }

 private:
  std::unique_ptr<const Node> source_;
  std::vector<ExprPtr> calls_;  // Innermost first.
  Test passes_;
};

// Null if the call has no shortcut, as for the next.
std::unique_ptr<const Node> CompileUnary(const ExprPtr& expr) {
  const auto passing = [&](const ExprPtr& source, auto test) -> std::unique_ptr<const Node> {
    return std::make_unique<Passing<decltype(test)>>(expr, source, test);
  };
  const ExprPtr& operand = expr->operands[0];
  if (expr->Calls("@sqlbool"))
    return passing(operand, [](const Value& value) { return value.is_bool(); });
  if (expr->Calls("@sql.json_text"))
    return passing(operand, [](const Value& value) { return value.is_text(); });
  if (!expr->Calls("@sql.int8") && !expr->Calls("@sql.int4")) return nullptr;
  // As in `(item->>'qty')::int`, where an integer would go through its text.
  return passing(operand->Calls("@sql.json_text") ? operand->operands[0] : operand,
                 [wide = expr->Calls("@sql.int8")](const Value& value) {
                   return value.is_int() &&
                          (wide || value.as_int() == static_cast<int32_t>(value.as_int()));
                 });
}

std::unique_ptr<const Node> CompileBinary(const ExprPtr& expr) {
  const auto calls = [&](const char* of_ops, const char* of_sql) {
    return expr->Calls(of_ops) || expr->Calls(of_sql);
  };
  if (expr->Calls("@eq") || expr->Calls("@neq")) {
    return MakeBinary(
        expr, [wanted = expr->Calls("@eq")](const Value& a, const Value& b, Value& /*scratch*/) {
          return Truth((!a.is_null() && Equal(a, b)) == wanted);
        });
  }
  if (calls("@sql.=", "@sql.<>")) {
    return MakeBinary(
        expr, [wanted = expr->Calls("@sql.=")](const Value& a, const Value& b, Value& /*scratch*/) {
          return a.is_null() || b.is_null() ? &kNull : Truth(Equal(a, b) == wanted);
        });
  }
  if (calls("@lt", "@sql.<")) return MakeOrdering(expr, std::less());
  if (calls("@lte", "@sql.<=")) return MakeOrdering(expr, std::less_equal());
  if (calls("@gt", "@sql.>")) return MakeOrdering(expr, std::greater());
  if (calls("@gte", "@sql.>=")) return MakeOrdering(expr, std::greater_equal());
  if (calls("@add", "@sql.+")) return MakeArithmetic(expr, std::plus());
  if (calls("@sub", "@sql.-")) return MakeArithmetic(expr, std::minus());
  if (calls("@mul", "@sql.*")) return MakeArithmetic(expr, std::multiplies());
  if (expr->Calls("@sql./")) return MakeDivision(expr, std::divides());
  if (expr->Calls("@sql.%")) return MakeDivision(expr, std::modulus());
  return nullptr;
}

std::unique_ptr<const Node> CompileCall(const ExprPtr& expr) {
  if (expr->Calls("@and")) return std::make_unique<Connective>(expr, false, false);
  if (expr->Calls("@or")) return std::make_unique<Connective>(expr, true, true);
  if (expr->Calls("@not")) return std::make_unique<Connective>(expr, true, false);
  if (expr->Calls("@cond")) return std::make_unique<Choice>(expr);
  if (expr->Calls("@list") && expr->operands.size() > 1) return std::make_unique<List>(expr);
  std::unique_ptr<const Node> quick;
  if (expr->operands.size() == 1) quick = CompileUnary(expr);
  if (expr->operands.size() == 2) quick = CompileBinary(expr);
  if (quick != nullptr) return quick;
  if (expr->function->form == Function::kLazy) return std::make_unique<Lazy>(expr);
  return std::make_unique<Eager>(expr);
}

bool IsConstant(const ExprPtr& expr) {
  if (expr->kind != Expr::kList && expr->kind != Expr::kObject) return expr->kind == Expr::kLiteral;
  return !CanFail(*expr) && std::ranges::all_of(expr->operands, IsConstant);
}

std::unique_ptr<const Node> CompileNode(const ExprPtr& expr) {
  if (IsConstant(expr)) {
    dbsp::Context unused;
    return std::make_unique<Constant>(*Interpret(*expr, kNull, unused));
  }
  if (expr->kind == Expr::kCall) return CompileCall(expr);
  if (expr->kind == Expr::kPath && expr->path.IsPlain()) {
    if (expr->path.segments().size() == 1) return std::make_unique<PlainPath<1>>(*expr);
    if (expr->path.segments().size() == 2) return std::make_unique<PlainPath<2>>(*expr);
    return std::make_unique<PlainPath<std::dynamic_extent>>(*expr);
  }
  if (expr->IsRecord()) return std::make_unique<Record>(expr);
  return std::make_unique<Eager>(expr);
}

}  // namespace

dbsp::FunctionPtr Compile(const ExprPtr& expr) { return CompileNode(expr); }

}  // namespace freshet::expr
