// Resolves the names and types of a statement, and gives its relation. The methods are in one file
// for each part of the language.
#pragma once

#include <absl/cleanup/cleanup.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/sql/bind/logic.h"
#include "pipeline/sql/bind/scope.h"

namespace freshet::sql {

// A subquery's rows, to be joined to those of the clause that it stands in. It matches each of them
// once at most.
struct Attachment {
  RelationPtr relation;
  ExprPtr test;
  plan::Origin origin;
  Relation::Join::Kind kind = Relation::Join::kLeft;
  ExprPtr guard;  // As in a Relation::Join.
};
using Attachments = std::vector<Attachment>;
RelationPtr Attached(RelationPtr input, const Attachments& attachments);

struct Aggregation {
  // A GROUP BY expression that is no plain column. Such a column just keeps its symbol.
  struct Computed {
    Syntax written;
    ExprPtr value;
    Typed result;
  };
  Relation::Group group;
  RelationPtr input;
  std::vector<Computed> computed;
  Attachments before;
  std::vector<SortKey> input_order;
};

struct Windows {
  struct Ordered {
    plan::Window window;
    plan::Origin origin;
  };
  // An aggregate of whole partitions is a group, joined back.
  struct Whole {
    std::vector<ExprPtr> partition;
    Relation::Group group;
    plan::Origin origin;
  };
  std::vector<Syntax> named;  // The WINDOW clause.
  std::vector<SortKey> input_order;
  std::vector<Ordered> ordered;
  std::vector<Whole> whole;
};

// Where an expression stands, and what collects the parts of it that need relations of their own.
// Each that is null is not allowed here.
struct Clause {
  const Scope& scope;
  std::string_view name;
  Attachments* attachments = nullptr;
  Aggregation* aggregation = nullptr;
  Windows* windows = nullptr;
  std::optional<Relation::Unnest>* unnest = nullptr;
  // If it is not null, a scalar subquery leaves the name of its column here.
  std::string* scalar_name = nullptr;

  Clause WithoutUnnest() const {
    return {scope, name, attachments, aggregation, windows, nullptr, scalar_name};
  }
};

// The rows of a FROM clause, or of a part of one.
struct Source {
  RelationPtr relation;
  Scope scope;
  // PostgreSQL keeps the order of a sorted subquery and of a list's items, and queries rely on it.
  std::vector<SortKey> order;
  bool is_sorted = false;  // As a whole, and not only within each row of a join's left side.
};

// An aggregate call, ready for a group or a window to fold.
struct AggregateCall {
  std::string name;
  std::vector<Typed> arguments;
  ExprPtr filter;  // May be null.
  std::vector<SortKey> order;
};
// Adds a fold of an argument, and gives its result.
using AddFold = std::function<ExprPtr(dbsp::Fold, const ExprPtr&)>;
// The same for a window's function.
using AddColumn = std::function<ExprPtr(const dbsp::WindowFunction&, const ExprPtr&)>;

std::string FunctionNameOf(const Syntax& call);
std::string KeywordOf(const Syntax& function);  // Of an SQLValueFunction, such as current_date.
bool IsTimeWindow(const std::string& name);     // tumble or hop.
bool IsWindowFunction(const std::string& name);
bool IsAggregate(const std::string& name);
absl::StatusOr<Typed> Aggregated(const AggregateCall& call, const AddFold& add);

// As many as PostgreSQL allows. Planning takes time by their square.
inline constexpr size_t kMostColumns = 1664;

// Empties a list until the end of the block.
template <class List>
auto SetAside(List& list) {
  return absl::Cleanup(
      [&list, before = std::exchange(list, {})]() mutable { list = std::move(before); });
}

class Binder {
 public:
  explicit Binder(Catalog& catalog) : catalog_(catalog), resolver_(catalog) {}

  absl::StatusOr<Query> BindQuery(const Syntax& select, const Scope* outer);
  absl::StatusOr<Typed> Bind(const Syntax& node, const Clause& clause);
  absl::StatusOr<Source> BindTable(const Syntax& range, const Scope& scope);
  absl::StatusOr<RelationPtr> BindWhere(RelationPtr input, const Syntax& condition,
                                        const Scope& scope, std::string_view clause);

  // If there is `assign`, it converts each value by its column's position, and the rows need not
  // agree.
  using Assign = std::function<absl::StatusOr<Typed>(size_t, const Typed&)>;
  absl::StatusOr<Query> BindValues(const Syntax& select, const Scope& scope,
                                   const Assign& assign = nullptr);

  const Resolver& resolver() const { return resolver_; }

 private:
  friend class SelectBinder;

  Path NewSymbol(std::string_view name) { return Path::Field(Cat(name, "#", ++symbols_)); }

  // binder.cc
  // Adds a definition, and gives the same value as read from its symbol.
  Typed Define(std::string_view name, const Typed& value, std::vector<Definition>& definitions);
  absl::StatusOr<std::vector<SortKey>> BindSortKeys(const std::vector<Syntax>& keys,
                                                    const Clause& clause);

  // select.cc
  absl::StatusOr<Query> BindSelect(const Syntax& select, Source source);  // All but WITH and FROM.

  // expressions.cc
  absl::StatusOr<std::vector<Typed>> BindAll(const std::vector<Syntax>& nodes,
                                             const Clause& clause);
  absl::StatusOr<std::vector<Typed>> BindRow(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindCondition(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindColumn(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindOperator(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindIn(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindBoolean(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindNullTest(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindTruthTest(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindCase(const Syntax& node, const Clause& outer);
  absl::StatusOr<Typed> BindChoice(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindCast(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindCollate(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindIndirection(const Syntax& node, const Clause& clause);
  bool AreAlike(const Syntax& a, const Syntax& b, const Scope& scope);
  absl::StatusOr<std::optional<int64_t>> BindCount(const Syntax& node, std::string_view what);

  // calls.cc
  absl::StatusOr<Typed> BindCall(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindKeyword(const Syntax& node, const Clause& clause);
  absl::StatusOr<Typed> BindNow(const Syntax& node, const std::string& name,
                                const Clause& clause) const;
  absl::StatusOr<std::vector<Typed>> BindArguments(const Syntax& call, const Clause& clause,
                                                   bool takes_row = false);
  // For a function that gives rows: the list of them, typed as an array. Else nullopt.
  absl::StatusOr<std::optional<Typed>> BindList(const Syntax& call, const Clause& clause);
  std::optional<std::string> PluginCalled(const Syntax& call) const;
  absl::StatusOr<Relation::Unnest> BindPluginCall(const Syntax& call, const Clause& clause);

  // aggregates.cc and windows.cc
  absl::StatusOr<AggregateCall> BindAggregateCall(const Syntax& call, const Clause& clause);
  absl::StatusOr<Typed> BindAggregate(const Syntax& call, const Clause& clause);
  AddFold FoldsInto(Relation::Group& group, const std::string& name, bool distinct);
  absl::StatusOr<Typed> BindWindowCall(const Syntax& call, const Clause& clause);
  absl::StatusOr<dbsp::Frame> BindFrame(const Syntax& window, bool ordered);
  absl::StatusOr<Typed> BindNeighbour(const Syntax& call, const Clause& clause,
                                      const AddColumn& add);
  RelationPtr Windowed(const RelationPtr& input, const Windows& windows);

  // subqueries.cc
  absl::StatusOr<Typed> BindSubquery(const Syntax& link, const Clause& clause);
  absl::StatusOr<Typed> BindSubqueryValue(const Syntax& link, const Clause& clause);
  absl::StatusOr<Query> BindSubqueryRows(const Syntax& link, const Scope& scope, size_t columns);
  absl::StatusOr<Attachment> Matching(const Syntax& link, const Clause& clause);
  absl::StatusOr<Typed> BindAny(const Syntax& link, const std::string& name, const Clause& clause);
  Typed ScalarOf(const Query& query, const plan::Origin& origin, Attachments& attachments);

  // from.cc
  absl::StatusOr<Source> BindFrom(const std::vector<Syntax>& items, const Scope& outer);
  absl::StatusOr<Source> BindFromItem(const Syntax& item, const Scope& lateral);
  absl::StatusOr<Source> BindFunctionRows(const Syntax& item, const Scope& lateral);
  absl::StatusOr<Source> BindPluginRows(const Syntax& item, const Syntax& call,
                                        const Scope& lateral);
  absl::StatusOr<Source> BindJoin(const Syntax& join, const Scope& lateral);
  absl::StatusOr<ExprPtr> BindUsing(const Syntax& join, Scope left, Scope right, Scope& joined);
  absl::StatusOr<RelationPtr> BindOn(const Syntax& join, RelationPtr left, RelationPtr right,
                                     ExprPtr test, const Scope& scope);
  Source SourceOf(const Query& query, const std::string& name);

  // with.cc
  absl::Status BindWith(const Syntax& with, Scope& scope);  // There may be none.
  absl::StatusOr<Query> BindRecursion(const Syntax& common, const Scope& outer);

  // set_operations.cc
  absl::StatusOr<Query> BindSetOperation(const Syntax& select, const Scope& scope);

  Catalog& catalog_;
  Resolver resolver_;
  int symbols_ = 0;
  // Outside aggregates: where each column was last named, for messages.
  std::map<std::string, Syntax> named_at_;
  int open_aggregates_ = 0;
  // The expression being bound is evaluated only if each of these is true, or each is not.
  std::vector<std::pair<ExprPtr, bool>> guards_;
};

// binder.cc
plan::Origin OriginOf(std::string op, ErrorKind kind, const Syntax& where);
absl::Status CheckHeight(size_t height, const Syntax& where);
absl::Status CheckSchema(const Syntax& range);  // There is only `public`.
// Gives the columns these names, from the first on.
absl::Status Rename(std::vector<Item>& columns, const std::vector<std::string>& names,
                    const Syntax& where);
absl::StatusOr<dbsp::Direction> DirectionOf(const Syntax& sort_by);
void AddKeys(const std::vector<SortKey>& keys, plan::Arrangement& rows);

// set_operations.cc
Typed Comparable(const Item& column);  // What two rows are compared by.
Query Distinct(const Query& query, const plan::Origin& origin);
// Each row's values become these symbols.
RelationPtr RowsAs(const std::vector<Path>& symbols, std::span<const Typed> values,
                   const RelationPtr& input, const plan::Origin& origin);
absl::Status CheckSameColumns(const Query& left, const Query& right, std::string_view operation,
                              const Syntax& where);
// Brings each column of the terms to one type, and gives the columns of their union.
absl::StatusOr<std::vector<Item>> Unified(std::span<Query> terms, const std::vector<Path>& symbols,
                                          const Syntax& where);

// column_name.cc
inline constexpr std::string_view kNameless = "?column?";
// Empty if it is that of the `*` of a subquery, which is known only once that is bound.
std::string NameOfTarget(const Syntax& target);

}  // namespace freshet::sql
