// The expression tree that every front end lowers to. Immutable once built.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/path/path.h"

namespace freshet::expr {

struct Function;
struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

// Where an object constructor puts one value.
struct Key {
  Value name;                  // As written.
  std::optional<Path> setter;  // If the name is a path.
};

struct Expr {
  enum Kind : uint8_t {
    kLiteral,
    kPath,   // The first match, or null.
    kQuery,  // The list of all matches.
    kList,   // The list of the operands; but a lone operand that gives a list gives the result.
    kObject,
    kCall,
  };

  Kind kind = kLiteral;
  std::vector<ExprPtr> operands;
  Value literal;
  Path path;                           // Also what @setField sets.
  bool from_element = false;           // The path starts with `$$`.
  std::vector<Key> keys;               // One for each operand of an object.
  const Function* function = nullptr;  // Outlives the tree.
  bool spread = false;                 // The one operand gives the list of arguments.
  size_t nodes = 1;  // With a shared operand counted each time; set by the Make functions.

  // A call of this function, with its operands written in place.
  bool Calls(std::string_view name) const;
  bool ReadsDocument() const { return (kind == kPath || kind == kQuery) && !from_element; }
  bool IsRecord() const;  // An object whose keys are all plain names.
  bool IsPlainPath() const { return kind == kPath && !from_element && path.IsPlain(); }
};

ExprPtr MakeLiteral(Value value);
ExprPtr MakePath(Path path);
ExprPtr MakeField(std::string_view name);
ExprPtr MakeRecord(const std::vector<std::pair<std::string, ExprPtr>>& fields);
ExprPtr MakeCall(const Function& function, std::vector<ExprPtr> operands);
ExprPtr MakeCall(std::string_view built_in, std::vector<ExprPtr> operands);
ExprPtr MakeAnd(std::vector<ExprPtr> conjuncts);

// Each errs on the safe side.
bool CanFail(const Expr& expr);
bool GivesBool(const Expr& expr);
bool GivesBoolOrNull(const Expr& expr);
bool IsVolatile(const Expr& expr);  // It can answer differently for the same document.

// The operands of nested @and calls, in order, without those that are the constant true.
std::vector<ExprPtr> Conjuncts(const ExprPtr& test);
// Every path that it reads the document by. One with a filter that mentions `$` counts as `$`.
std::vector<Path> PathsRead(const Expr& expr);

// A copy in which each node is replaced by what `replace` gives for it, if that is not null.
// A node is offered before its operands, and a replacement is left as it is.
ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const Expr&)>& replace);
// A copy that reads the document by change(path) wherever the original read it by path.
ExprPtr MapPaths(const ExprPtr& expr, const std::function<Path(const Path&)>& change);

}  // namespace freshet::expr
