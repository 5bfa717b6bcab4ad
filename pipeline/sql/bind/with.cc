// WITH, and WITH RECURSIVE.

#include <absl/strings/match.h>

#include <algorithm>

#include "expr/json/writer.h"
#include "pipeline/sql/bind/binder.h"

namespace freshet::sql {
namespace {

// The first node that reads a table or a WITH query of this name, or none.
Syntax FirstUseOf(const std::string& name, const Syntax& query) {
  Syntax use;
  query.Contains([&](const Syntax& node) {
    if (node.Is("RangeVar") && !node.Has("schemaname") && node.String("relname") == name)
      use = node;
    return static_cast<bool>(use);
  });
  return use;
}

bool IsBareUnion(const Syntax& select, bool all) {
  return select.Choice("op") == "SETOP_UNION" && select.Has("all") == all &&
         !select.Has("with_clause") && !select.Has("sort_clause") && !select.Has("limit_count") &&
         !select.Has("limit_offset");
}

// The terms of a union, and of the unions of its kind within it that read `name`.
void AddTerms(const Syntax& select, const std::string& name, std::vector<Syntax>& terms) {
  for (const Syntax& side : {select["larg"], select["rarg"]}) {
    if (IsBareUnion(side, select.Has("all")) && FirstUseOf(name, side)) {
      AddTerms(side, name, terms);
    } else {
      terms.push_back(side);
    }
  }
}

absl::Status CheckRecursiveForm(const Syntax& common, const std::string& name) {
  const Syntax select = common["ctequery"];
  RETURN_IF_ERROR(common.RefuseAnyOf({{"search_clause", "SEARCH"}, {"cycle_clause", "CYCLE"}}));
  if (!select.Is("SelectStmt") || select.Choice("op") != "SETOP_UNION")
    return FirstUseOf(name, select)
        .Refuse(Quote(name), " reads itself, so it must have the form ",
                "`first rows UNION [ALL] next rows`");
  RETURN_IF_ERROR(select.RefuseAnyOf({{"sort_clause", "ORDER BY in a recursive query"},
                                      {"limit_count", "LIMIT in a recursive query"},
                                      {"limit_offset", "OFFSET in a recursive query"},
                                      {"locking_clause", "FOR UPDATE or FOR SHARE"}}));
  const auto is_namesake = [&](const Syntax& node) {
    return node.Is("CommonTableExpr") && node.String("ctename") == name;
  };
  if (select.Contains(is_namesake))
    return common.Refuse("a WITH within ", Quote(name), " has the same name; rename one of them");
  if (const Syntax use =
          select.Has("with_clause") ? FirstUseOf(name, select["with_clause"]) : Syntax())
    return use.Refuse(Quote(name), " can be read only after its UNION");
  return absl::OkStatus();
}

// Whether a row is new is all that matters to UNION, so SELECT DISTINCT within it is idle.
RelationPtr WithoutDistinct(const RelationPtr& rows) {
  const bool is_distinct = rows->As<Relation::Group>() != nullptr && rows->origin.op == "DISTINCT";
  return is_distinct ? rows->inputs[0] : rows;
}

RelationPtr RowsOfTerm(const Query& term, const std::vector<Path>& symbols, bool all,
                       const plan::Origin& origin) {
  std::vector<Typed> values;
  values.reserve(symbols.size());
  for (const Item& column : term.columns) values.push_back(all ? column.value : Comparable(column));
  return RowsAs(symbols, values, all ? term.relation : WithoutDistinct(term.relation), origin);
}

}  // namespace

absl::StatusOr<Query> Binder::BindRecursion(const Syntax& common, const Scope& outer) {
  const std::string name = common.String("ctename");
  RETURN_IF_ERROR(CheckRecursiveForm(common, name));
  const Syntax select = common["ctequery"];
  const bool all = select.Has("all");
  std::vector<Syntax> written;
  AddTerms(select, name, written);
  if (const Syntax use = FirstUseOf(name, written[0]))
    return use.Refuse(
        Quote(name), " cannot be read in the first term of its own UNION",
        written[0].Has("larg") ? "; write all its terms with UNION, or all with UNION ALL" : "");
  Scope scope{.outer = &outer};
  RETURN_IF_ERROR(BindWith(select["with_clause"], scope));

  std::vector<Query> terms(1);
  ASSIGN_OR_RETURN(terms[0], BindQuery(written[0], &scope));
  RETURN_IF_ERROR(Rename(terms[0].columns, common.Names("aliascolnames"), common));
  std::vector<Path> symbols;
  for (const Item& column : terms[0].columns) symbols.push_back(NewSymbol(column.name));
  const plan::Origin origin = OriginOf("WITH RECURSIVE", ErrorKind::kOperator, common);
  Query first = terms[0];
  Query loop{MakeRelation(Relation::Loop{symbols, first.relation->outer_reads}, {}, origin)};
  ASSIGN_OR_RETURN(loop.columns, Unified({&first, 1}, symbols, common));
  scope.common.emplace_back(name, loop);

  for (const Syntax& term : std::span(written).subspan(1)) {
    ASSIGN_OR_RETURN(terms.emplace_back(), BindQuery(term, &scope));
    RETURN_IF_ERROR(CheckSameColumns(loop, terms.back(), "UNION", term));
  }
  Query query;
  ASSIGN_OR_RETURN(query.columns, Unified(terms, symbols, common));
  std::vector<RelationPtr> starts;
  std::vector<RelationPtr> inputs(1);
  for (size_t i = 0; i < terms.size(); ++i)
    (FirstUseOf(name, written[i]) ? inputs : starts)
        .push_back(RowsOfTerm(terms[i], symbols, all, origin));
  inputs[0] = starts.size() == 1 ? starts[0] : MakeRelation(Relation::Union{}, starts, origin);
  query.relation = MakeRelation(Relation::Recursion{{name, all}, symbols}, inputs, origin);
  return query;
}

absl::Status Binder::BindWith(const Syntax& with, Scope& scope) {
  if (!with) return absl::OkStatus();
  const std::vector<Syntax> all = with.List("ctes");
  const bool may_recur = with.Has("recursive");
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string name = all[i].String("ctename");
    if (std::ranges::count(scope.common, name, &std::pair<std::string, Query>::first) != 0)
      return all[i].Refuse("WITH names ", Quote(name), " twice");
    const Syntax select = all[i]["ctequery"];
    for (size_t later = i + 1; may_recur && later < all.size(); ++later) {
      const std::string other = all[later].String("ctename");
      if (const Syntax use = other == name ? Syntax() : FirstUseOf(other, select))
        return use.Refuse(Quote(other), " must be defined before ", Quote(name),
                          " reads it; mutual recursion is not supported");
    }
    const bool reads_itself = static_cast<bool>(FirstUseOf(name, select));
    absl::StatusOr<Query> bound =
        may_recur && reads_itself ? BindRecursion(all[i], scope) : BindQuery(select, &scope);
    if (!may_recur && reads_itself &&
        absl::StrContains(bound.status().message(), Cat("unknown table ", Quote(name))))
      return all[i].Refuse(
          Quote(name),
          " reads itself, so write WITH RECURSIVE; or, for a table of that name, public.", name);
    ASSIGN_OR_RETURN(Query query, std::move(bound));
    RETURN_IF_ERROR(Rename(query.columns, all[i].Names("aliascolnames"), all[i]));
    scope.common.emplace_back(name, std::move(query));
  }
  return absl::OkStatus();
}

}  // namespace freshet::sql
