#include "expr/syntax.h"

#include <cmath>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/regex.h"

namespace freshet::expr {
namespace {

bool IsPathText(const Value& value) { return value.is_text() && value.as_text().starts_with('$'); }
// A call that is written as its bare name.
bool IsTimeText(const Value& value) {
  return value.is_text() && (value.as_text() == "@now" || value.as_text() == "@clock");
}

absl::Status CheckCount(const Function& function, size_t count, const Located& where) {
  const std::optional<std::string> problem = function.CountProblem(count);
  return problem ? where.Refuse(function.name, " ", *problem) : absl::OkStatus();
}

class ExprParser {
 public:
  explicit ExprParser(const FunctionTable& functions) : functions_(functions) {}

  absl::StatusOr<ExprPtr> Parse(const Located& written) {
    ASSIGN_OR_RETURN(Expr expr, Node(written));
    return std::make_shared<const Expr>(std::move(expr));
  }

 private:
  absl::StatusOr<Expr> Node(const Located& written) {
    if (written.kind == Located::kList) return WithOperands({.kind = Expr::kList}, written.items);
    if (written.kind == Located::kMap) {
      const bool call = written.keys.size() == 1 && written.keys[0].text.starts_with('@');
      return call ? Call(written.keys[0], written.items[0]) : Object(written);
    }
    if (IsPathText(written.scalar)) return Read(Expr::kPath, written, "");
    if (IsTimeText(written.scalar)) return *MakeCall(written.scalar.as_text(), {});
    return Expr{.literal = written.scalar};
  }

  absl::StatusOr<Expr> WithOperands(Expr expr, std::span<const Located> operands) {
    for (const Located& operand : operands) {
      const bool loop_body =
          expr.operands.empty() && expr.kind == Expr::kCall && expr.function->Has(Function::kLoops);
      open_loops_ += loop_body ? 1 : 0;
      ASSIGN_OR_RETURN(expr.operands.emplace_back(), Parse(operand));
      open_loops_ -= loop_body ? 1 : 0;
    }
    return expr;
  }

  absl::StatusOr<Expr> Read(Expr::Kind kind, const Located& written, std::string_view user) const {
    if (!IsPathText(written.scalar))
      return written.Refuse(user, " needs a path written in place, such as $.name");
    std::string_view text = written.scalar.as_text();
    const bool from_element = text.starts_with("$$");
    if (from_element && open_loops_ == 0) {
      return written.Refuse(Quote(text),
                            ": `$$` is the current item, and there is none outside the first ",
                            "operand of @map, @filter, @any, @all, @none or @sortBy");
    }
    if (from_element) text.remove_prefix(1);
    const Dialect dialect = kind == Expr::kQuery ? Dialect::kRfc9535 : Dialect::kClassic;
    ASSIGN_OR_RETURN(Path path, written.Blame(Path::Parse(text, dialect)));
    return Expr{.kind = kind, .path = std::move(path), .from_element = from_element};
  }

  absl::StatusOr<Expr> Object(const Located& written) {
    Expr object{.kind = Expr::kObject};
    for (const Located& name : written.keys) {
      Key& key = object.keys.emplace_back(Key{Value::Text(name.text)});
      if (name.text.empty() || name.text == "$" || name.text.starts_with("$$")) {
        return name.Refuse(Quote(name.text),
                           " cannot be a key; `$.` copies all the fields of an object");
      }
      if (name.text.starts_with('$')) {
        ASSIGN_OR_RETURN(key.setter, name.Blame(Path::Parse(name.text)));
      }
    }
    return WithOperands(std::move(object), written.items);
  }

  absl::StatusOr<Expr> Call(const Located& name, const Located& argument) {
    if (name.text == "@literal") return Expr{.literal = argument.ToValue()};
    if (name.text == "@noop" || name.text == "@nil") return Expr();
    if (name.text == "@getField") return Read(Expr::kPath, argument, name.text);
    if (name.text == "@query") return Read(Expr::kQuery, argument, name.text);
    if (name.text == "@ago") return Ago(argument);

    const Function* function = functions_.Find(name.text);
    if (function == nullptr && (name.text == "@count" || name.text == "@avg"))
      return name.Refuse(name.text, " is an aggregate, for the compute of a @group");
    if (function == nullptr)
      return name.Refuse(UnknownName("operator", name.text, functions_.Names()));
    Expr call{.kind = Expr::kCall, .function = function};
    if (function->most == 0 && argument.is_null()) return call;
    if (name.text == "@switch") return Switch(std::move(call), argument);
    if (function->form == Function::kValue || function->form == Function::kScalar) {
      if (function->form == Function::kScalar && argument.kind == Located::kList) {
        return argument.Refuse(name.text, " takes one operand, with no list around it");
      }
      return WithOperands(std::move(call), {&argument, 1});
    }
    if (function->form == Function::kArguments && argument.AsItems().size() == 1) {
      return Spread(std::move(call), argument);
    }
    RETURN_IF_ERROR(CheckCount(*function, argument.AsItems().size(), argument));
    if (name.text == "@setField") return SetField(std::move(call), argument.items);
    ASSIGN_OR_RETURN(call, WithOperands(std::move(call), argument.AsItems()));
    if (name.text == "@regexp" && call.operands[0]->literal.is_text()) {
      RETURN_IF_ERROR(
          argument.Blame(RegexSearch(call.operands[0]->literal.as_text(), "")).status());
    }
    return call;
  }

  static absl::StatusOr<Expr> Ago(const Located& length) {
    const std::optional<Interval> interval = Interval::Parse(length.text);
    if (!interval) return length.Refuse("@ago takes an interval written in place, such as 1 hour");
    return *MakeCall("@sql.-", {MakeCall("@clock", {}), MakeLiteral(Value::Of(*interval))});
  }

  // A lone operand may give the whole list, unless it is plain that it cannot.
  absl::StatusOr<Expr> Spread(Expr call, const Located& argument) {
    call.spread = true;
    ASSIGN_OR_RETURN(call, WithOperands(std::move(call), {&argument, 1}));
    const Expr& operand = *call.operands[0];
    const Expr& lone = operand.kind == Expr::kList ? *operand.operands[0] : operand;
    if (lone.kind == Expr::kObject || (lone.kind == Expr::kLiteral && !lone.literal.is_list())) {
      RETURN_IF_ERROR(CheckCount(*call.function, 1, argument));
      if (operand.kind != Expr::kList) return argument.Refuse(call.function->name, " takes a list");
    }
    return call;
  }

  // The pairs are flattened to test, value, test, value...
  absl::StatusOr<Expr> Switch(Expr call, const Located& pairs) {
    if (pairs.AsItems().empty())
      return pairs.Refuse("@switch needs at least one [test, value] pair");
    for (const Located& pair : pairs.AsItems()) {
      if (pair.AsItems().size() != 2)
        return pair.Refuse("each case of @switch must be a [test, value] pair");
      ASSIGN_OR_RETURN(call, WithOperands(std::move(call), pair.items));
    }
    return call;
  }

  // The first operand becomes the whole document or item that the path starts from.
  absl::StatusOr<Expr> SetField(Expr call, std::span<const Located> operands) {
    ASSIGN_OR_RETURN(Expr target, Read(Expr::kPath, operands[0], "@setField"));
    call.path = std::exchange(target.path, Path());
    call.operands.push_back(std::make_shared<const Expr>(std::move(target)));
    return WithOperands(std::move(call), operands.subspan(1));
  }

  const FunctionTable& functions_;
  int open_loops_ = 0;
};

Value PathText(const Path& path, bool from_element) {
  return Value::Text(Cat(from_element ? "$" : "", path.ToString()));
}

Value CallArgument(const Expr& call, std::vector<Value> operands) {
  const Function::Form form = call.function->form;
  if (call.spread || form == Function::kValue || form == Function::kScalar) return operands[0];
  if (call.Calls("@setField")) operands[0] = PathText(call.path, call.operands[0]->from_element);
  if (!call.Calls("@switch")) return Value::List(operands);
  std::vector<Value> pairs;
  for (size_t i = 0; i < operands.size(); i += 2)
    pairs.push_back(Value::List({operands[i], operands[i + 1]}));
  return Value::List(pairs);
}

}  // namespace

absl::StatusOr<ExprPtr> Parse(const Located& written, const FunctionTable& functions) {
  return ExprParser(functions).Parse(written);
}

absl::StatusOr<Path> ParsePath(const Located& written, std::string_view user) {
  if (!IsPathText(written.scalar))
    return written.Refuse(user, " needs a path written in place, such as $.items");
  return written.Blame(Path::Parse(written.text));
}

absl::StatusOr<Path> ParseFieldOrPath(const Located& written, std::string_view user) {
  if (written.kind != Located::kScalar || written.is_null() || written.text.empty()) {
    return written.Refuse(user, " needs a field name or a path");
  }
  return written.text.starts_with('$') ? ParsePath(written, user) : Path::Field(written.text);
}

absl::StatusOr<Path> ParseKeyPart(const Located& written) {
  ASSIGN_OR_RETURN(Path path, ParseFieldOrPath(written, "a key"));
  if (!path.Retraces()) return path;
  return written.Refuse("the key ", Quote(written.text),
                        " can search the same values again and again; give a plainer path");
}

Value Unparse(const Expr& expr) {
  std::vector<Value> operands;
  operands.reserve(expr.operands.size());
  for (const ExprPtr& operand : expr.operands) operands.push_back(Unparse(*operand));
  switch (expr.kind) {
    case Expr::kLiteral: {
      const Value& value = expr.literal;
      const bool quoted = value.has_items() || IsPathText(value) || IsTimeText(value);
      return quoted ? MakeObject({{"@literal", value}}) : value;
    }
    case Expr::kPath:
      return PathText(expr.path, expr.from_element);
    case Expr::kQuery:
      return MakeObject({{"@query", PathText(expr.path, expr.from_element)}});
    case Expr::kList:
      return Value::List(operands);
    case Expr::kObject: {
      std::vector<Value> names;
      names.reserve(expr.keys.size());
      for (const Key& key : expr.keys) names.push_back(key.name);
      return MakeObject(names, operands);
    }
    default:
      return MakeObject({{expr.function->name, CallArgument(expr, std::move(operands))}});
  }
}

std::string SpellingOf(const Value& value) {
  std::string spelling = Cat(static_cast<int>(value.type()), ":");
  if (value.type() == Type::kDecimal) return Cat(spelling, value.as_decimal().scale, ",");
  if (value.type() == Type::kInterval) return Cat(spelling, ScalarText(value), ",");
  if (value.is_double() && std::signbit(value.as_double())) return spelling + "-";
  if (!value.has_items()) return spelling;
  for (size_t i = 0; i < value.items().size(); ++i)
    spelling +=
        Cat(value.is_object() ? ToJson(value.shape().names()[i]) : "", SpellingOf(value[i]));
  return spelling;
}

std::string Signature(const Expr& expr) {
  std::string signature = ToString(expr);
  const auto add_unprinted = [&](const Expr& node) {
    if (node.kind == Expr::kLiteral) signature += SpellingOf(node.literal);
    for (const Value& name : node.path.LeadingNames()) signature += IsAnyCase(name) ? '~' : '=';
    return nullptr;
  };
  Rewrite(std::make_shared<const Expr>(expr), add_unprinted);
  return signature;
}

std::string ToString(const Expr& expr) {
  const Value written = Unparse(expr);
  return expr.kind == Expr::kPath ? std::string(written.as_text()) : ToJson(written);
}

}  // namespace freshet::expr
