// A whole query, and what several of its clauses need.

#include "pipeline/sql/bind/binder.h"

#include "expr/json/writer.h"

namespace freshet::sql {

plan::Origin OriginOf(std::string op, ErrorKind kind, const Syntax& where) {
  return {std::move(op), kind, where.place()};
}

absl::Status CheckHeight(size_t height, const Syntax& where) {
  constexpr size_t kHighest = 400;  // Relations and plans are walked by recursion.
  return height <= kHighest ? absl::OkStatus()
                            : where.Refuse("the query has too many joins and subqueries, over ",
                                           kHighest, " on top of one another; split it into views");
}

absl::Status CheckSchema(const Syntax& range) {
  if (!range.Has("schemaname") || range.String("schemaname") == "public") return absl::OkStatus();
  return range.Refuse("schemas are not supported; put a name that holds a dot in double quotes");
}

absl::Status Rename(std::vector<Item>& columns, const std::vector<std::string>& names,
                    const Syntax& where) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == columns.size())
      return where.Refuse("there are ", names.size(), " names for ", columns.size(), " columns");
    if (columns[i].is_open())
      return where.Refuse("the columns of ", Quote(columns[i].name),
                          " have no fixed order, so they cannot be named by it");
    columns[i].name = names[i];
  }
  return absl::OkStatus();
}

absl::StatusOr<dbsp::Direction> DirectionOf(const Syntax& sort_by) {
  RETURN_IF_ERROR(sort_by.RefuseAnyOf({{"use_op", "ORDER BY with USING"}}));
  const bool descending = sort_by.Choice("sortby_dir") == "SORTBY_DESC";
  const std::string_view nulls = sort_by.Choice("sortby_nulls");
  return dbsp::Direction{
      descending, nulls == "SORTBY_NULLS_DEFAULT" ? descending : nulls == "SORTBY_NULLS_FIRST"};
}

void AddKeys(const std::vector<SortKey>& keys, plan::Arrangement& rows) {
  for (const auto& [value, direction] : keys) {
    rows.keys.push_back(value);
    rows.ordering.push_back(direction);
  }
}

absl::StatusOr<std::vector<SortKey>> Binder::BindSortKeys(const std::vector<Syntax>& keys,
                                                          const Clause& clause) {
  std::vector<SortKey> bound;
  for (const Syntax& key : keys) {
    ASSIGN_OR_RETURN(const Typed value, Bind(key["node"], clause));
    ASSIGN_OR_RETURN(const dbsp::Direction direction, DirectionOf(key));
    bound.push_back({value.value, direction});
  }
  return bound;
}

Typed Binder::Define(std::string_view name, const Typed& value,
                     std::vector<Definition>& definitions) {
  definitions.push_back({NewSymbol(name), value.value});
  return value.At(expr::MakePath(definitions.back().symbol));
}

absl::StatusOr<Query> Binder::BindQuery(const Syntax& select, const Scope* outer) {
  if (!select.Is("SelectStmt"))
    return select.Unsupported("a statement that changes data, within a query,");
  RETURN_IF_ERROR(select.RefuseAnyOf(
      {{"into_clause", "SELECT INTO"}, {"locking_clause", "FOR UPDATE or FOR SHARE"}}));
  const auto unguarded = SetAside(guards_);
  Scope common{.outer = outer};
  RETURN_IF_ERROR(BindWith(select["with_clause"], common));
  Source source;
  if (select.Has("values_lists") || select.Has("larg")) {
    ASSIGN_OR_RETURN(const Query body, select.Has("larg") ? BindSetOperation(select, common)
                                                          : BindValues(select, common));
    if (!select.Has("sort_clause") && !select.Has("limit_count") && !select.Has("limit_offset")) {
      RETURN_IF_ERROR(CheckHeight(body.relation->height, select));
      return body;
    }
    source = {body.relation, {.items = body.columns, .outer = &common}, body.order, true};
  } else {
    ASSIGN_OR_RETURN(source, BindFrom(select.List("from_clause"), common));
  }
  ASSIGN_OR_RETURN(Query query, BindSelect(select, std::move(source)));
  RETURN_IF_ERROR(CheckHeight(query.relation->height, select));
  return query;
}

}  // namespace freshet::sql
