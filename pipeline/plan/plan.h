// The logical plan: what a view computes, as an immutable tree over bags of documents.
// A document on which an expression fails is left out of that node's result.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "dbsp/ordering.h"
#include "expr/located.h"
#include "expr/tree.h"
#include "pipeline/error.h"

namespace freshet::plan {

using expr::ExprPtr;
using expr::Path;

// A table, or what a view shows.
struct Scan {
  std::string name;
};

struct Values {
  std::vector<Value> documents;
};

struct Select {
  ExprPtr test;
  // Drops a document only on false. Such a copy runs early, and leaves errors to its original.
  bool lenient = false;
};

// The documents that pass a test at the step's clock. SeparateClockTests() makes it.
struct ClockSelect {
  // The test reads the clock only to compare a value with a bound, in each of these.
  struct Comparison {
    ExprPtr value;  // Of the document alone.
    ExprPtr bound;  // Of the clock alone. It gives an instant or a number, and never fails.
    ExprPtr floor;  // The same, and never above the bound at this or any later clock.
  };
  ExprPtr test;
  std::vector<Comparison> comparisons;
};

struct Project {
  ExprPtr document;  // An object, or a list of objects to merge.
};

// A copy for each item of a list, with the item in place of the list.
struct Unwind {
  Path path;
  bool numbers_name = false;  // metadata.name gains `-` and the item's position.
  std::optional<Path> index;  // Where to record the position: plain, made if missing or null.
};

// Objects with one field for each input, in the inputs' order. The hard inputs are joined on
// `test`. Then each soft input is joined on its own test, with null where nothing passes.
struct Join {
  // Of the documents joined so far. A soft input that keeps only some adds no field to them.
  enum Keeps : uint8_t { kAll, kMatched, kUnmatched };
  struct Side {
    std::string alias;
    ExprPtr soft_test;  // Null for a hard input.
    Keeps keeps = kAll;
  };
  // Of two hard sides: each left document needs only the right ones whose time is nearest its own.
  struct Nearest {
    size_t right = 1;
    std::array<std::vector<ExprPtr>, 2> keys;  // Left, then right; of each side's own documents.
    std::array<ExprPtr, 2> times;
    bool looks_ahead = false;
    bool strict = false;
  };
  std::vector<Side> sides;
  ExprPtr test;
  std::vector<ExprPtr> hints;  // Tests of hard inputs that a later node makes.
  std::optional<Nearest> nearest;
};

// One object for each distinct `by`, in its least spelling, with the aggregates after it.
// With no `by` there is always exactly one.
struct Group {
  struct Aggregate {
    std::string name;
    dbsp::Fold fold;
    ExprPtr argument;
    bool skips_null = true;
    bool distinct = false;
  };
  std::vector<std::pair<std::string, ExprPtr>> by;
  std::vector<Aggregate> aggregates;
};

// For each key, the least member with the sorted list of the members' values at `path`.
// A document with a null key or value is no member.
struct Gather {
  // A field that the key is made of. It shows the key's least spelling.
  struct KeyField {
    Path in_document;
    Path in_key;
  };
  ExprPtr key;
  Path path;

  std::vector<KeyField> KeyFields() const;
};

// Documents in partitions, each sorted by its keys and then by whole documents.
struct Arrangement {
  std::vector<ExprPtr> partition;
  std::vector<ExprPtr> keys;
  dbsp::Ordering ordering;
};

// In each partition, the documents after the first `skip` whose number is at most `last`.
struct Top {
  Arrangement rows;
  dbsp::Numbering numbering = dbsp::Numbering::kRowNumber;
  int64_t skip = 0;
  int64_t last = 0;

  void Limit(int64_t offset, int64_t limit, bool with_ties);
};

// For each document, an object with the document under kRow, and then the columns.
struct Window {
  static constexpr std::string_view kRow = "row";
  struct Column {
    std::string name;
    dbsp::WindowFunction function;
    ExprPtr argument;
  };
  Arrangement rows;
  std::vector<Column> columns;
};

struct Repeat {
  ExprPtr copies;  // Never fails, and gives a whole number that is not below zero.
};

// What a plugin makes of each document. With an argument it gets that instead, unless it is null,
// and the result is an object with the document under kRow and the list of outputs under kOutputs.
struct Transform {
  static constexpr std::string_view kRow = "row";
  static constexpr std::string_view kOutputs = "item";
  std::string plugin;
  ExprPtr argument;
};

struct Distinct {};  // The least spelling of each document, once.
struct Union {};

// The first input is round 0. Each other input is an arm, which reads one round through a Loop and
// adds to the next, until a round is empty; loop.h says what an arm may hold. The result is all the
// rounds, or nothing if they pass the limits. Unless it keeps copies, a round has only documents
// that equal none of an earlier one, each once and in its least spelling.
struct Recursion {
  std::string name;
  bool keeps_copies = false;
};
struct Loop {};

// The operator in the spec that a node comes from.
struct Origin {
  std::string op;
  ErrorKind kind = ErrorKind::kOperator;
  Place place;
  uint64_t salt = 0;  // Stable, and its own, for its random draws.
};

struct Plan;
using PlanPtr = std::shared_ptr<const Plan>;

// Only Select and Project hold volatile expressions. A Transform is volatile itself.
struct Plan {
  using Node = std::variant<Scan, Values, Select, ClockSelect, Project, Unwind, Repeat, Join, Group,
                            Gather, Top, Window, Transform, Distinct, Union, Recursion, Loop>;

  Node node;
  std::vector<PlanPtr> inputs;
  Origin origin;

  template <class Kind>
  const Kind* As() const {
    return std::get_if<Kind>(&node);
  }
  bool IsVolatile() const;
};

inline PlanPtr Make(Plan::Node node, std::vector<PlanPtr> inputs, Origin origin) {
  return std::make_shared<const Plan>(Plan{std::move(node), std::move(inputs), std::move(origin)});
}

std::vector<std::string> NamesScanned(const Plan& plan);
bool HasOneRowAtMost(const Plan& plan);  // False if in doubt.

// If `path` starts with all of the plain `prefix`, the rest of it.
std::optional<Path> After(const Path& prefix, const Path& path);

// A set of a join's sides, one bit each.
using Sides = uint64_t;
inline constexpr size_t kMostSides = 64;
inline Sides Only(size_t side) { return Sides{1} << side; }
// nullopt if it reads the joined document other than through an alias.
std::optional<Sides> SidesRead(const expr::Expr& expr, const Join& join);
// Also true if it reads nothing.
bool ReadsNoOtherSide(const expr::Expr& expr, const Join& join, size_t side);
// For an expression that reads one side: the same, on that side's own documents.
ExprPtr WithoutAlias(const ExprPtr& expr);
ExprPtr UnderField(std::string_view name, const ExprPtr& expr);  // The reverse.

}  // namespace freshet::plan
