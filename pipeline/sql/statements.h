// Statements to tables and views.
#pragma once

#include <string>
#include <vector>

#include "dbsp/ordering.h"
#include "dbsp/zset.h"
#include "pipeline/sql/catalog.h"
#include "pipeline/sql/syntax.h"

namespace freshet::sql {

struct Lowered {
  std::vector<ViewSpec> views;  // The view comes last, after its parts.
  std::vector<std::string> warnings;

  void AddTo(Spec& spec) const;
};

class Binder;
struct Relation;
// The view of one `document` for each of the rows that a binder gave.
absl::StatusOr<Lowered> Planned(const std::string& name, const Binder& binder,
                                const std::shared_ptr<const Relation>& rows,
                                const expr::ExprPtr& document, const Syntax& where);

// `columns` renames the first of the query's.
absl::StatusOr<Lowered> LowerView(const std::string& name, const Syntax& select, Catalog& catalog,
                                  const std::vector<std::string>& columns = {});

struct Answer {
  std::vector<std::string> columns;
  std::vector<Value> rows;  // Objects, in order. One may lack a column.
};

// A view that also keeps what ORDER BY needs.
struct LoweredQuery : Lowered {
  std::vector<std::string> columns;  // Those that are known, and in their places.
  dbsp::Ordering ordering;

  // Rows that ORDER BY leaves open are sorted by their values, from the left.
  Answer AnswerFrom(const dbsp::ZSet& content) const;
};
absl::StatusOr<LoweredQuery> LowerQuery(const Syntax& select, Catalog& catalog);
std::vector<Value> CopiesOf(const dbsp::ZSet& content);
// Of plain documents, as they come.
Answer AnswerOf(std::vector<Value> rows, std::vector<std::string> first_columns = {});

// For INSERT, UPDATE and DELETE: a view with a document {old, new} for each row that changes.
absl::StatusOr<Lowered> LowerChange(const Syntax& statement, const std::string& table,
                                    Catalog& catalog);

// A name in a query that must be a table or a view.
struct Mention {
  std::string name;
  Place place;
  bool is_in_namesake = false;  // With RECURSIVE, it would mean a WITH query that it stands in.
};
std::vector<Mention> RelationsNamed(const Syntax& select);

}  // namespace freshet::sql
