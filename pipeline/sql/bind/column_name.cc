// The name of a column in the select list.

#include "pipeline/sql/bind/binder.h"

namespace freshet::sql {
namespace {

// The name that PostgreSQL gives a column with no AS.
struct Naming {
  std::string name;
  bool outlasts_cast = false;
};

std::string NameOfFirstColumn(const Syntax& select) {
  if (select.Has("larg")) return NameOfFirstColumn(select["larg"]);
  if (select.Has("values_lists")) return "column1";
  const std::vector<Syntax> targets = select.List("target_list");
  return targets.empty() ? std::string(kNameless) : NameOfTarget(targets[0]);
}

Naming NameOfSubquery(const Syntax& link) {
  const std::string_view kind = link.Choice("sub_link_type");
  if (kind == "EXPR_SUBLINK") return {NameOfFirstColumn(link["subselect"]), true};
  if (kind == "EXISTS_SUBLINK") return {"exists", true};
  if (kind == "ARRAY_SUBLINK") return {"array", true};
  return {std::string(kNameless), false};
}

Naming DefaultName(const Syntax& node) {
  static const std::map<std::string_view, std::string> kByKind = {{"CoalesceExpr", "coalesce"},
                                                                  {"A_ArrayExpr", "array"}};
  if (kByKind.contains(node.kind())) return {kByKind.at(node.kind()), true};
  if (node.Is("ColumnRef") && node.List("fields").back().Is("A_Star")) return {"", true};
  if (node.Is("ColumnRef")) return {node.Names("fields").back(), true};
  if (node.Is("FuncCall")) return {node.Names("funcname").back(), true};
  if (node.Is("SQLValueFunction")) return {KeywordOf(node), true};
  if (node.Is("SubLink")) return NameOfSubquery(node);
  if (node.Is("MinMaxExpr")) return {node.Choice("op") == "IS_LEAST" ? "least" : "greatest", true};
  if (node.Is("A_Expr") && node.Choice("kind") == "AEXPR_NULLIF") return {"nullif", true};
  if (node.Is("A_Indirection") && node.List("indirection").back().Is("String"))
    return {node.Names("indirection").back(), true};
  if (node.Is("A_Indirection") || node.Is("CollateClause")) return DefaultName(node["arg"]);
  if (node.Is("TypeCast") || node.Is("CaseExpr")) {
    Naming inner = DefaultName(node[node.Is("TypeCast") ? "arg" : "defresult"]);
    if (!inner.outlasts_cast)
      inner.name = node.Is("TypeCast") ? node["type_name"].Names("names").back() : "case";
    return inner;
  }
  return {std::string(kNameless), false};
}

}  // namespace

std::string NameOfTarget(const Syntax& target) {
  return target.Has("name") ? target.String("name") : DefaultName(target["val"]).name;
}

}  // namespace freshet::sql
