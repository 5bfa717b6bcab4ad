// Subqueries in expressions. Each is grouped to one row at most for each outer row, and joined to
// it.

#include <algorithm>

#include "pipeline/plan/rewrite.h"
#include "pipeline/sql/bind/binder.h"
#include "pipeline/sql/helpers.h"

namespace freshet::sql {
namespace {

std::vector<Syntax> ConjunctsOf(const Syntax& condition) {
  if (!condition.Is("BoolExpr") || condition.Choice("boolop") != "AND_EXPR") return {condition};
  std::vector<Syntax> all;
  for (const Syntax& operand : condition.List("args"))
    std::ranges::copy(ConjunctsOf(operand), std::back_inserter(all));
  return all;
}

bool IsLink(const Syntax& node, std::string_view type) {
  return node.Is("SubLink") && node.Choice("sub_link_type") == type;
}

std::string OperatorOf(const Syntax& link) {
  return link.Has("oper_name") ? link.Names("oper_name").back() : "=";
}

// A test that only asks whether a subquery has a match is a join and nothing more.
std::optional<std::pair<Syntax, Relation::Join::Kind>> AsJoin(const Syntax& test) {
  if (IsLink(test, "EXISTS_SUBLINK") || (IsLink(test, "ANY_SUBLINK") && OperatorOf(test) == "="))
    return {{test, Relation::Join::kInner}};
  if (test.Is("BoolExpr") && test.Choice("boolop") == "NOT_EXPR" &&
      IsLink(test.List("args")[0], "EXISTS_SUBLINK"))
    return {{test.List("args")[0], Relation::Join::kAnti}};
  return std::nullopt;
}

plan::Origin OriginOfLink(const Syntax& link) {
  return OriginOf("subquery", ErrorKind::kJoin, link);
}

void AttachGroup(Relation::Group group, const RelationPtr& rows, const plan::Origin& origin,
                 Attachments& attachments) {
  attachments.push_back(
      {MakeRelation(std::move(group), {rows}, origin), expr::MakeAnd({}), origin});
}

std::vector<Typed> ColumnValues(const Query& query) {
  std::vector<Typed> values;
  values.reserve(query.columns.size());
  for (const Item& column : query.columns)
    values.push_back({column.value.value, column.value.type, column.value.element});
  return values;
}

}  // namespace

RelationPtr Attached(RelationPtr input, const Attachments& attachments) {
  for (const auto& [relation, test, origin, kind, guard] : attachments) {
    input = guard == nullptr
                ? Joined(kind, input, relation, test, origin)
                : MakeRelation(Relation::Join{kind, test, guard}, {input, relation}, origin);
  }
  return input;
}

absl::StatusOr<Query> Binder::BindSubqueryRows(const Syntax& link, const Scope& scope,
                                               size_t columns) {
  ASSIGN_OR_RETURN(Query query, BindQuery(link["subselect"], &scope));
  if (columns == 0) return query;
  if (std::ranges::any_of(query.columns, &Item::is_open))
    return link.Refuse("this subquery must name its columns, since * has no fixed ones");
  if (query.columns.size() != columns)
    return link.Refuse("this subquery has ", query.columns.size(), " columns, and must have ",
                       columns);
  return query;
}

// For EXISTS and IN: the subquery's distinct rows, of which the test lets one through.
absl::StatusOr<Attachment> Binder::Matching(const Syntax& link, const Clause& clause) {
  ASSIGN_OR_RETURN(std::vector<Typed> wanted, BindRow(link["testexpr"], clause));
  ASSIGN_OR_RETURN(const Query query, BindSubqueryRows(link, clause.scope, wanted.size()));
  std::vector<Typed> offered = ColumnValues(query);
  Relation::Group group;
  RelationPtr rows = query.relation;
  std::vector<ExprPtr> tests;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].quoted) {  // It may equal values of several kinds.
      ASSIGN_OR_RETURN(const Typed same, link.Blame(Comparison("=", wanted[i], offered[i])));
      rows = Filtered(rows, {Holds(same.value)}, OriginOfLink(link));
      continue;
    }
    RETURN_IF_ERROR(link.Blame(MakeComparable(wanted[i], offered[i])));
    tests.push_back(expr::MakeCall(
        "@eq", {wanted[i].value, Define(query.columns[i].name, offered[i], group.by).value}));
  }
  if (group.by.empty()) Define("found", Typed::Of(Value::Bool(true)), group.by);
  return Attachment{MakeRelation(std::move(group), {rows}, OriginOfLink(link)),
                    expr::MakeAnd(tests), OriginOfLink(link)};
}

// False for no rows. Else true if any row compares true, null if any compares null, or false.
absl::StatusOr<Typed> Binder::BindAny(const Syntax& link, const std::string& name,
                                      const Clause& clause) {
  ASSIGN_OR_RETURN(std::vector<Typed> wanted, BindRow(link["testexpr"], clause));
  ASSIGN_OR_RETURN(const Query query, BindSubqueryRows(link, clause.scope, wanted.size()));
  std::vector<Typed> offered = ColumnValues(query);
  const plan::Origin origin = OriginOfLink(link);
  Relation::Group summary;
  const AddFold add = FoldsInto(summary, "any", false);
  Typed hit;
  ExprPtr unknown;                              // Null for no rows.
  if (wanted.size() > 1 || wanted[0].quoted) {  // Each outer value meets every row.
    ASSIGN_OR_RETURN(const Typed test, link.Blame(RowComparison(name, wanted, offered)));
    hit = {add(dbsp::Fold::kGreatest, Holds(test.value))};
    unknown = add(dbsp::Fold::kGreatest, IsNull(test.value).value);
  } else {
    RETURN_IF_ERROR(link.Blame(MakeComparable(wanted[0], offered[0])));
    unknown = add(dbsp::Fold::kGreatest, IsNull(offered[0].value).value);
    const auto against = [&](dbsp::Fold extreme) {
      return Typed{SqlCall(name, {wanted[0].value, add(extreme, offered[0].value)})};
    };
    if (name == "=") {
      Relation::Group values;
      const ExprPtr value = Define(query.columns[0].name, offered[0], values.by).value;
      clause.attachments->push_back({MakeRelation(std::move(values), {query.relation}, origin),
                                     expr::MakeCall("@eq", {wanted[0].value, value}), origin});
      hit = {OnlyIf(Not(IsNull(wanted[0].value)).value, Not(IsNull(value)).value)};
    } else if (name == "<>") {
      hit = Connect("or", std::array{against(dbsp::Fold::kLeast), against(dbsp::Fold::kGreatest)});
    } else {
      hit = against(name.starts_with('>') ? dbsp::Fold::kLeast : dbsp::Fold::kGreatest);
    }
  }
  AttachGroup(std::move(summary), query.relation, origin, *clause.attachments);
  const Typed null_if_unknown = Connect("and", std::array{Typed{unknown}, Typed::Of(kNull)});
  return Connect("and",
                 std::array{Not(IsNull(unknown)), Connect("or", std::array{hit, null_if_unknown})});
}

Typed Binder::ScalarOf(const Query& query, const plan::Origin& origin, Attachments& attachments) {
  const Typed column = ColumnValues(query)[0];
  const auto* project = query.relation->As<Relation::Project>();
  const auto* total =
      project == nullptr ? nullptr : query.relation->inputs[0]->As<Relation::Group>();
  if (total != nullptr && total->total) {
    // What it makes of its aggregates is made in the outer row, where a missing group does for one
    // with no rows. So it needs no domain.
    AttachGroup({total->by, total->aggregates}, query.relation->inputs[0]->inputs[0], origin,
                attachments);
    return column.At(
        expr::Rewrite(project->definitions[0].value, [&](const expr::Expr& node) -> ExprPtr {
          for (const Relation::Group::Aggregate& each : total->aggregates) {
            if (node.IsPlainPath() && IsSameSymbol(node.path, each.symbol))
              return OrOfNoRows(each.fold, expr::MakePath(each.symbol));
          }
          return nullptr;
        }));
  }
  Relation::Group rows;
  const AddFold add = FoldsInto(rows, query.columns[0].name, false);
  const ExprPtr only = CallHelper("only_row", {add(dbsp::Fold::kCount, expr::MakeAnd({})),
                                               add(dbsp::Fold::kLeast, column.value)});
  AttachGroup(std::move(rows), query.relation, origin, attachments);
  return column.At(only);
}

// A subquery that could fail is run only for the rows whose expression gets as far as it.
absl::StatusOr<Typed> Binder::BindSubquery(const Syntax& link, const Clause& clause) {
  if (clause.attachments == nullptr) return link.Unsupported("a subquery in ", clause.name);
  const size_t before = clause.attachments->size();
  RETURN_IF_ERROR(CheckHeight(before, link));
  ASSIGN_OR_RETURN(Typed value, BindSubqueryValue(link, clause));
  for (Attachment& added : std::span(*clause.attachments).subspan(before)) {
    if (added.guard != nullptr || guards_.empty() || !added.relation->is_fragile ||
        !added.relation->IsCorrelated())
      continue;
    std::vector<ExprPtr> tests;
    tests.reserve(guards_.size());
    for (const auto& [condition, is_true] : guards_)
      tests.push_back(is_true ? Holds(condition) : Not({Holds(condition)}).value);
    added.guard = expr::MakeAnd(std::move(tests));
  }
  return value;
}

absl::StatusOr<Typed> Binder::BindSubqueryValue(const Syntax& link, const Clause& clause) {
  if (IsLink(link, "EXISTS_SUBLINK")) {
    ASSIGN_OR_RETURN(const Attachment match, Matching(link, clause));
    clause.attachments->push_back(match);
    return Not(IsNull(expr::MakePath(match.relation->Exposed()[0])));
  }
  if (IsLink(link, "ANY_SUBLINK") || IsLink(link, "ALL_SUBLINK")) {
    const std::string name = OperatorOf(link);
    if (!IsComparison(name)) return link.Unsupported("the operator ", name, " on a subquery");
    if (IsLink(link, "ANY_SUBLINK")) return BindAny(link, name, clause);
    ASSIGN_OR_RETURN(const Typed exception, BindAny(link, OppositeOf(name), clause));
    return Not(exception);
  }
  ASSIGN_OR_RETURN(const Query query, BindSubqueryRows(link, clause.scope, 1));
  if (!IsLink(link, "ARRAY_SUBLINK")) {
    if (clause.scalar_name != nullptr) *clause.scalar_name = query.columns[0].name;
    return ScalarOf(query, OriginOfLink(link), *clause.attachments);
  }
  Relation::Group items;
  ASSIGN_OR_RETURN(const Typed array,
                   Aggregated({"array_agg", ColumnValues(query), nullptr, query.order},
                              FoldsInto(items, "array", false)));
  AttachGroup(std::move(items), query.relation, OriginOfLink(link), *clause.attachments);
  return array.At(SqlCall("coalesce", {array.value, expr::MakeLiteral(Value::BlankList(0))}));
}

// Tests with no subquery go first, so that joins find their keys and subqueries see fewer rows. One
// that an earlier subquery may guard does so in its lenient form, and again in its place.
absl::StatusOr<RelationPtr> Binder::BindWhere(RelationPtr input, const Syntax& condition,
                                              const Scope& scope, std::string_view clause) {
  const plan::Origin origin = OriginOf(
      std::string(clause), clause == "ON" ? ErrorKind::kJoin : ErrorKind::kOperator, condition);
  std::vector<ExprPtr> first;
  std::vector<ExprPtr> lenient;
  std::vector<std::pair<Attachments, ExprPtr>> later;
  for (const Syntax& written : ConjunctsOf(condition)) {
    Attachments attachments;
    const Clause here{scope, clause, &attachments};
    if (const auto join = AsJoin(written)) {
      ASSIGN_OR_RETURN(Attachment match, Matching(join->first, here));
      match.kind = join->second;
      attachments.push_back(std::move(match));
      later.emplace_back(std::move(attachments), expr::MakeAnd({}));
      continue;
    }
    ASSIGN_OR_RETURN(const Typed truth, BindCondition(written, here));
    const ExprPtr test = Holds(truth.value);
    const bool stays = !attachments.empty() || (!later.empty() && !plan::IsSafeTest(*test));
    if (attachments.empty()) (stays ? lenient : first).push_back(test);
    if (stays) later.emplace_back(std::move(attachments), test);
  }
  input = Filtered(Filtered(input, first, origin), lenient, origin, true);
  for (const auto& [attachments, test] : later) {
    input = Filtered(Attached(input, attachments), {test}, origin);
    RETURN_IF_ERROR(CheckHeight(input->height, condition));
  }
  return input;
}

}  // namespace freshet::sql
