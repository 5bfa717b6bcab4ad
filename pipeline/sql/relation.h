// A query whose names are resolved, on its way to the logical plan.
//
// The plan reads documents by their layout, which each join changes, and knows no outer query.
// Here expressions read *symbols*: paths that start with a name which is unique in the query. A
// symbol that a relation reads but does not define belongs to the row of an outer query.
#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "pipeline/plan/plan.h"

namespace freshet::sql {

using expr::ExprPtr;
using expr::Path;

struct Definition {
  Path symbol;
  ExprPtr value;
};

struct Relation;
using RelationPtr = std::shared_ptr<const Relation>;

// Immutable. One that is used twice is computed once.
struct Relation {
  struct OuterRead {
    Path symbol;
    bool only_compared = true;  // So it does not matter how its value is spelled.
  };

  struct Table {
    std::string name;
    Path symbol;  // For its whole document.
  };
  struct Values {
    std::vector<Path> symbols;
    std::vector<std::vector<Value>> rows;
  };
  struct Filter {
    std::vector<ExprPtr> tests;
    bool lenient = false;  // As in plan::Select.
  };
  // It and Group hide the symbols of their input, but may define them again.
  struct Project {
    std::vector<Definition> definitions;
    bool narrows = false;  // Rows must hold nothing else, as they are compared or added up.
  };
  struct Unnest {
    ExprPtr list;
    Path item;
    Path position;       // From 0.
    std::string plugin;  // If set, the items are what it makes of the value of `list`.
  };
  // The right input may read the left one's symbols.
  struct Join {
    enum Kind : uint8_t { kInner, kLeft, kAnti };
    Kind kind = kInner;
    ExprPtr test;
    ExprPtr guard;  // If set, the right rows do not matter for a left one that it is false for.
  };
  struct Group {
    struct Aggregate {
      Path symbol;
      dbsp::Fold fold;
      ExprPtr argument;
      bool distinct = false;
    };
    std::vector<Definition> by;
    std::vector<Aggregate> aggregates;
    bool total = false;  // With no `by`: there is a row even for no input.
  };
  struct Union {};  // Of Projects that narrow to the same symbols.
  // Its inputs are as those of a Union, and as the plan's node has them.
  struct Recursion {
    plan::Recursion node;
    std::vector<Path> symbols;
  };
  struct Loop {
    std::vector<Path> symbols;           // Those of its Recursion.
    std::vector<OuterRead> outer_reads;  // Of the first round, whose binding its rows inherit.
  };
  // A window's columns are named by their symbols.
  using Node = std::variant<Table, Values, Filter, Project, Unnest, Join, Group, Union, plan::Top,
                            plan::Window, plan::Repeat, Recursion, Loop>;

  Node node;
  std::vector<RelationPtr> inputs;
  plan::Origin origin;
  std::set<std::string> defined;  // The roots of all symbols in and below it.
  std::vector<OuterRead> outer_reads;
  size_t height = 1;
  bool is_fragile = false;  // It divides or casts, so sound rows that no query reaches can fail.

  template <class Kind>
  const Kind* As() const {
    return std::get_if<Kind>(&node);
  }
  bool IsCorrelated() const { return !outer_reads.empty(); }
  bool Defines(const Path& symbol) const;
  bool ReadsFrom(const Relation& other) const;
  std::vector<ExprPtr> Expressions() const;  // The node's own.
  std::vector<Path> Exposed() const;         // What those above it can read.
};

std::string RootOf(const Path& symbol);
std::vector<Path> SymbolsIn(std::vector<ExprPtr> expressions);
bool IsSameSymbol(const Path& a, const Path& b);
// Whether it is one of these, or a field within one.
bool IsAmong(const Path& symbol, const std::vector<Definition>& definitions);

RelationPtr MakeRelation(Relation::Node node, std::vector<RelationPtr> inputs, plan::Origin origin);
RelationPtr OneRow();
// Each test goes as far down as it must to reach the inner join whose key it may be.
RelationPtr Filtered(RelationPtr input, const std::vector<ExprPtr>& tests,
                     const plan::Origin& origin, bool lenient = false);
RelationPtr Joined(Relation::Join::Kind kind, const RelationPtr& left, const RelationPtr& right,
                   const ExprPtr& test, const plan::Origin& origin);
// Neither input may read the other.
RelationPtr FullyJoined(const RelationPtr& left, const RelationPtr& right, const ExprPtr& test,
                        const plan::Origin& origin);

}  // namespace freshet::sql
