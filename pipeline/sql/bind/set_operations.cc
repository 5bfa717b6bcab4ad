// VALUES, UNION, INTERSECT, EXCEPT and DISTINCT.

#include <algorithm>
#include <array>

#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/helpers.h"

namespace freshet::sql {
namespace {

// How often a row is in the result, from how often it is on each side.
ExprPtr CopiesIn(std::string_view operation, bool all, const ExprPtr& left, const ExprPtr& right) {
  const ExprPtr zero = expr::MakeLiteral(Value::Int(0));
  const ExprPtr one = expr::MakeLiteral(Value::Int(1));
  if (operation == "INTERSECT")
    return SqlCall("least", all ? std::vector{left, right} : std::vector{left, right, one});
  return SqlCall("greatest",
                 {SqlCall("-", {all ? left : SqlCall("least", {left, one}), right}), zero});
}

}  // namespace

Typed Comparable(const Item& column) {
  return !column.is_open() ? column.value
                           : column.value.At(CallHelper("without_nulls", {column.value.value}));
}

RelationPtr RowsAs(const std::vector<Path>& symbols, std::span<const Typed> values,
                   const RelationPtr& input, const plan::Origin& origin) {
  Relation::Project project{.narrows = true};
  for (size_t i = 0; i < symbols.size(); ++i)
    project.definitions.push_back({symbols[i], values[i].value});
  return MakeRelation(std::move(project), {input}, origin);
}

absl::Status CheckSameColumns(const Query& left, const Query& right, std::string_view operation,
                              const Syntax& where) {
  if (std::ranges::equal(left.columns, right.columns, {}, &Item::is_open, &Item::is_open))
    return absl::OkStatus();
  return where.Refuse(
      "each side of ", operation,
      " must have as many columns, and a * of unknown columns only where the other has one");
}

absl::StatusOr<std::vector<Item>> Unified(std::span<Query> terms, const std::vector<Path>& symbols,
                                          const Syntax& where) {
  std::vector<Item> columns = terms[0].columns;
  for (size_t i = 0; i < columns.size(); ++i) {
    std::vector<Typed> values;
    for (const Query& term : terms) {
      values.push_back(term.columns[i].value);
      columns[i].Admit(term.columns[i]);
    }
    ASSIGN_OR_RETURN(const Typed common, where.Blame(Unify(values)));
    columns[i].value = common.At(expr::MakePath(symbols[i]));
    for (size_t term = 0; term < terms.size(); ++term) terms[term].columns[i].value = values[term];
  }
  return columns;
}

Query Distinct(const Query& query, const plan::Origin& origin) {
  Relation::Group group;
  for (const Item& column : query.columns)
    group.by.push_back({column.value.value->path, Comparable(column).value});
  return {MakeRelation(std::move(group), {query.relation}, origin), query.columns, query.order,
          query.key};
}

absl::StatusOr<Query> Binder::BindValues(const Syntax& select, const Scope& scope,
                                         const Assign& assign) {
  const plan::Origin origin = OriginOf("VALUES", ErrorKind::kOperator, select);
  std::vector<std::vector<Typed>> columns;
  std::vector<Attachments> subqueries;
  for (const Syntax& row : select.List("values_lists")) {
    ASSIGN_OR_RETURN(std::vector<Typed> values,
                     BindRow(row, {scope, "VALUES", &subqueries.emplace_back()}));
    if (values.size() > kMostColumns)
      return row.Refuse("a query has at most ", kMostColumns, " columns");
    for (size_t i = 0; assign != nullptr && i < values.size(); ++i) {
      ASSIGN_OR_RETURN(const Typed assigned, row.List("items")[i].Blame(assign(i, values[i])));
      values[i] = {assigned.value};
    }
    values.push_back(Typed::Of(Value::Int(std::ssize(subqueries)), SqlType::kInt));
    if (columns.empty()) columns.resize(values.size());
    if (values.size() != columns.size())
      return row.Refuse("the rows of VALUES must all be as long");
    for (size_t i = 0; i < values.size(); ++i) columns[i].push_back(values[i]);
  }
  Query query;
  Relation::Values constants;
  for (std::vector<Typed>& column : columns) {
    const auto has_no_type = [](const Typed& value) {
      return value.quoted || (value.is_constant() && value.constant().is_null());
    };
    const bool quoted = std::ranges::all_of(column, has_no_type);
    ASSIGN_OR_RETURN(const Typed common, select.Blame(Unify(column)));
    const std::string name = Cat("column", query.columns.size() + 1);
    constants.symbols.push_back(NewSymbol(name));
    query.columns.push_back(
        {name, {expr::MakePath(constants.symbols.back()), common.type, common.element, quoted}});
  }
  query.order = {{query.columns.back().value.value}};
  query.columns.pop_back();

  std::vector<RelationPtr> parts;
  for (size_t i = 0; i < subqueries.size(); ++i) {
    std::vector<Typed> row;
    std::ranges::transform(columns, std::back_inserter(row),
                           [&](const std::vector<Typed>& column) { return column[i]; });
    if (std::ranges::all_of(row, &Typed::is_constant)) {
      std::ranges::transform(row, std::back_inserter(constants.rows.emplace_back()),
                             &Typed::constant);
    } else {
      parts.push_back(RowsAs(constants.symbols, row, Attached(OneRow(), subqueries[i]), origin));
    }
  }
  query.relation = MakeRelation(constants, {}, origin);
  if (parts.empty()) return query;
  std::vector<Typed> copies;
  copies.reserve(constants.symbols.size());
  for (const Path& symbol : constants.symbols) copies.push_back({expr::MakePath(symbol)});
  parts.push_back(RowsAs(constants.symbols, copies, query.relation, origin));
  query.relation = MakeRelation(Relation::Union{}, std::move(parts), origin);
  return query;
}

absl::StatusOr<Query> Binder::BindSetOperation(const Syntax& select, const Scope& scope) {
  const std::string operation(select.Choice("op").substr(std::size("SETOP")));
  const Syntax where = select["rarg"];
  const plan::Origin origin = OriginOf(operation, ErrorKind::kAggregation, where);
  std::array<Query, 2> sides;
  ASSIGN_OR_RETURN(sides[0], BindQuery(select["larg"], &scope));
  ASSIGN_OR_RETURN(sides[1], BindQuery(select["rarg"], &scope));
  RETURN_IF_ERROR(CheckSameColumns(sides[0], sides[1], operation, where));

  std::vector<Path> symbols;
  for (const Item& column : sides[0].columns) symbols.push_back(NewSymbol(column.name));
  Query query;
  ASSIGN_OR_RETURN(query.columns, Unified(sides, symbols, where));
  std::array<std::vector<Typed>, 2> rows;
  for (const size_t side : {0, 1})
    std::ranges::transform(sides[side].columns, std::back_inserter(rows[side]), &Item::value);
  // Two more columns say which side a row is from.
  const bool counts = operation != "UNION";
  for (size_t side = 0; counts && side < 2; ++side) {
    symbols.push_back(NewSymbol(side == 0 ? "left" : "right"));
    rows[side].push_back(Typed::Of(Value::Bool(true)));
    rows[1 - side].push_back(Typed::Of(kNull));
  }
  query.relation = MakeRelation(Relation::Union{},
                                {RowsAs(symbols, rows[0], sides[0].relation, origin),
                                 RowsAs(symbols, rows[1], sides[1].relation, origin)},
                                origin);
  if (!counts) return select.Has("all") ? query : Distinct(query, origin);

  Relation::Group group = *Distinct(query, origin).relation->As<Relation::Group>();
  const AddFold add = FoldsInto(group, "copies", false);
  const ExprPtr on_left = add(dbsp::Fold::kCount, expr::MakePath(symbols[symbols.size() - 2]));
  const ExprPtr on_right = add(dbsp::Fold::kCount, expr::MakePath(symbols.back()));
  query.relation =
      MakeRelation(plan::Repeat{CopiesIn(operation, select.Has("all"), on_left, on_right)},
                   {MakeRelation(std::move(group), {query.relation}, origin)}, origin);
  return query;
}

}  // namespace freshet::sql
