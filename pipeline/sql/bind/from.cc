// The FROM clause: tables, subqueries, functions that give rows, and joins of them.

#include <algorithm>
#include <set>

#include "expr/json/writer.h"
#include "pipeline/sql/bind/binder.h"

namespace freshet::sql {
namespace {

Source SourceOfRange(RelationPtr relation, const Range& range) {
  return {std::move(relation), {{range}, range.items}};
}

// Gives a source's one range the names of an Alias node, if there is one.
absl::StatusOr<Source> Aliased(Source source, const Syntax& alias, const Syntax& where) {
  if (!alias) return source;
  Range& range = source.scope.ranges[0];
  range.name = alias.String("aliasname");
  RETURN_IF_ERROR(Rename(range.items, alias.Names("colnames"), where));
  source.scope.items = range.items;
  return source;
}

const Query* FindCommon(const std::string& name, const Scope& scope) {
  const auto found = std::ranges::find(scope.common, name, &std::pair<std::string, Query>::first);
  if (found != scope.common.end()) return &found->second;
  return scope.outer == nullptr ? nullptr : FindCommon(name, *scope.outer);
}

void Combine(Source& left, const Source& right, RelationPtr joined) {
  left.relation = std::move(joined);
  left.order.insert(left.order.end(), right.order.begin(), right.order.end());
  left.is_sorted = false;
}

// Takes a column of USING out of what `*` gives.
void Hide(const Name& name, std::vector<Item>& items) {
  const auto is_exact = [&](const Item& item) { return !item.is_open() && item.name == name.text; };
  if (std::erase_if(items, is_exact) == 0)
    std::erase_if(items,
                  [&](const Item& item) { return !item.is_open() && name.Finds(item.name); });
  for (Item& item : items) {
    if (item.is_open()) item.hidden.push_back(name.text);
  }
}

absl::StatusOr<std::vector<std::string>> CommonNames(const Syntax& join, const Scope& left,
                                                     const Scope& right) {
  if (std::ranges::any_of(left.items, &Item::is_open) ||
      std::ranges::any_of(right.items, &Item::is_open))
    return join["rarg"].Refuse(
        "NATURAL JOIN is not supported on a table that may have other columns; write USING");
  std::vector<std::string> names;
  for (const Item& item : left.items) {
    if (std::ranges::count(right.items, item.name, &Item::name) != 0) names.push_back(item.name);
  }
  return names;
}

}  // namespace

// With symbols of its own, since one WITH query may be read twice in a join.
Source Binder::SourceOf(const Query& query, const std::string& name) {
  Relation::Project copy;
  Range range{name, query.columns};
  for (Item& item : range.items) {
    item.value = Define(item.name, item.value, copy.definitions);
    item.value.quoted = false;
  }
  std::vector<SortKey> order = query.order;
  for (SortKey& key : order) key.value = Define("order", {key.value}, copy.definitions).value;
  range.whole = OnlyIf(Define("is_there", Typed::Of(Value::Bool(true)), copy.definitions).value,
                       DocumentOf(range.items));
  Source source =
      SourceOfRange(MakeRelation(std::move(copy), {query.relation}, query.relation->origin), range);
  source.order = std::move(order);
  source.is_sorted = true;
  return source;
}

absl::StatusOr<Source> Binder::BindTable(const Syntax& range, const Scope& scope) {
  const std::string written = range.String("relname");
  const bool in_schema = range.Has("schemaname");
  RETURN_IF_ERROR(CheckSchema(range));
  if (const Query* common = in_schema ? nullptr : FindCommon(written, scope))
    return Aliased(SourceOf(*common, written), range["alias"], range);

  const std::optional<std::string> name =
      catalog_.Find(written, !range.IsQuoted(in_schema ? 1 : 0));
  if (!name) return range.Refuse(UnknownName("table", written, catalog_.index->names().all()));
  ASSIGN_OR_RETURN(const Heading heading, catalog_.describe(*name));
  const Path symbol = NewSymbol(range.Has("alias") ? range["alias"].String("aliasname") : *name);
  Range table{.name = written, .whole = expr::MakePath(symbol)};
  for (const Path& part : heading.key) table.key.push_back(symbol.Then(part));
  if (heading.open) {
    table.items = {{*name,
                    {table.whole, SqlType::kJson},
                    std::make_shared<const Item::Open>(std::vector{*name}, heading)}};
  } else {
    for (const Heading::Field& field : heading.fields)
      table.items.push_back(
          {field.name, {expr::MakePath(symbol.Then(field.path)), field.type, field.element}});
    table.whole = OnlyIf(Not(IsNull(table.whole)).value, DocumentOf(table.items));
  }
  return Aliased(SourceOfRange(MakeRelation(Relation::Table{*name, symbol}, {},
                                            OriginOf("FROM", ErrorKind::kJoin, range)),
                               table),
                 range["alias"], range);
}

absl::StatusOr<Source> Binder::BindFunctionRows(const Syntax& item, const Scope& lateral) {
  RETURN_IF_ERROR(item.RefuseAnyOf(
      {{"is_rowsfrom", "ROWS FROM"}, {"coldeflist", "a function's list of column types"}}));
  const Syntax call = item.List("functions")[0].List("items")[0];
  if (PluginCalled(call)) return BindPluginRows(item, call, lateral);
  Attachments attachments;
  const Clause clause{lateral, "FROM", &attachments};
  ASSIGN_OR_RETURN(const std::optional<Typed> list,
                   call.Is("FuncCall") ? BindList(call, clause) : std::optional<Typed>());
  if (!list)
    return call.Unsupported(
        call.Is("FuncCall") ? Cat("the function ", FunctionNameOf(call)) : "this expression",
        " in FROM");

  const std::string function = FunctionNameOf(call);
  const std::string name =
      item.Has("alias") ? item["alias"].String("aliasname") : call.Names("funcname").back();
  const Relation::Unnest unnest{list->value, NewSymbol(name), NewSymbol("position")};
  const Typed element{expr::MakePath(unnest.item), list->element};
  Range range{.name = name,
              .items = {{function.starts_with("jsonb_array") ? "value" : name, element}},
              .is_scalar = true};
  if (function.starts_with("jsonb_each")) {
    range.items = {{"key", {FieldOf(element, {"key", false}).value, SqlType::kText}},
                   {"value",
                    {FieldOf(element, {"value", false}).value,
                     function == "jsonb_each" ? SqlType::kJson : SqlType::kText}}};
    range.is_scalar = false;
  }
  if (IsTimeWindow(function)) {
    range.items.clear();
    for (const char* end : {"window_start", "window_end"})
      range.items.push_back({end, element.At(expr::MakePath(unnest.item.Then(Path::Field(end))))});
    range.is_scalar = false;
  }
  const ExprPtr position = expr::MakePath(unnest.position);
  if (item.Has("ordinality"))
    range.items.push_back(
        {"ordinality",
         {SqlCall("+", {position, expr::MakeLiteral(Value::Int(1))}), SqlType::kBigInt}});
  Source source = SourceOfRange(MakeRelation(unnest, {Attached(OneRow(), attachments)},
                                             OriginOf(function, ErrorKind::kOperator, call)),
                                range);
  source.order = {{position}};
  source.is_sorted = true;
  ASSIGN_OR_RETURN(source, Aliased(std::move(source), item["alias"], item));
  const std::vector<Item>& columns = source.scope.items;
  source.scope.ranges[0].whole = columns.size() == 1
                                     ? element.value
                                     : OnlyIf(Not(IsNull(position)).value, DocumentOf(columns));
  return source;
}

// Its outputs are like the documents of a table that declares nothing.
absl::StatusOr<Source> Binder::BindPluginRows(const Syntax& item, const Syntax& call,
                                              const Scope& lateral) {
  RETURN_IF_ERROR(item.RefuseAnyOf({{"ordinality", "WITH ORDINALITY on a plugin"}}));
  Attachments attachments;
  ASSIGN_OR_RETURN(const Relation::Unnest unnest,
                   BindPluginCall(call, {lateral, "FROM", &attachments}));
  const ExprPtr output = expr::MakePath(unnest.item);
  const Range range{
      .name = call.Names("funcname").back(),
      .items = {{unnest.plugin, {output, SqlType::kJson}, std::make_shared<const Item::Open>()}},
      .whole = output};
  const RelationPtr rows = MakeRelation(unnest, {Attached(OneRow(), attachments)},
                                        OriginOf(unnest.plugin, ErrorKind::kOperator, call));
  return Aliased(SourceOfRange(rows, range), item["alias"], item);
}

absl::StatusOr<ExprPtr> Binder::BindUsing(const Syntax& join, Scope left, Scope right,
                                          Scope& joined) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, join.Has("is_natural")
                                                             ? CommonNames(join, left, right)
                                                             : join.Names("using_clause"));
  const std::string_view kind = join.Choice("jointype");
  const Syntax where = join["rarg"];
  std::vector<ExprPtr> tests;
  joined.items.clear();
  std::set<std::string_view> seen;
  for (const std::string& written : names) {
    if (join.Has("using_clause") && !seen.insert(written).second)
      return where.Refuse("USING names ", Quote(written), " twice");
    const Name name = Name::Guess(written);
    std::array<Typed, 2> both;
    ASSIGN_OR_RETURN(both[0], resolver_.ResolveBare(name, left, where));
    ASSIGN_OR_RETURN(both[1], resolver_.ResolveBare(name, right, where));
    ASSIGN_OR_RETURN(const Typed same, where.Blame(Comparison("=", both[0], both[1])));
    tests.push_back(Holds(same.value));
    ASSIGN_OR_RETURN(const Typed common, where.Blame(Unify(both)));
    joined.items.push_back(
        {written, common.At(kind == "JOIN_FULL" ? SqlCall("coalesce", ValuesOf(both))
                                                : both[kind == "JOIN_RIGHT" ? 1 : 0].value)});
    joined.items.back().only_in_using =
        !Resolver::IsDeclared(name, left) && !Resolver::IsDeclared(name, right);
    Hide(name, left.items);
    Hide(name, right.items);
  }
  for (const Scope* side : {&left, &right})
    joined.items.insert(joined.items.end(), side->items.begin(), side->items.end());
  return expr::MakeAnd(tests);
}

absl::StatusOr<Source> Binder::BindJoin(const Syntax& join, const Scope& lateral) {
  RETURN_IF_ERROR(join.RefuseAnyOf({{"join_using_alias", "an alias for USING"}}));
  ASSIGN_OR_RETURN(Source left, BindFromItem(join["larg"], lateral));
  Scope beside = lateral;
  RETURN_IF_ERROR(beside.Add(left.scope, join["larg"]));
  ASSIGN_OR_RETURN(const Source right, BindFromItem(join["rarg"], beside));
  const std::string_view kind = join.Choice("jointype");
  if ((kind == "JOIN_RIGHT" || kind == "JOIN_FULL") && right.relation->ReadsFrom(*left.relation))
    return join["rarg"].Refuse("the join must be INNER or LEFT for a LATERAL reference");

  Scope scope = left.scope;
  RETURN_IF_ERROR(scope.Add(right.scope, join["rarg"]));
  ExprPtr test = expr::MakeAnd({});
  if (join.Has("is_natural") || join.Has("using_clause")) {
    ASSIGN_OR_RETURN(test, BindUsing(join, left.scope, right.scope, scope));
  }
  scope.outer = lateral.outer;
  ASSIGN_OR_RETURN(RelationPtr joined, BindOn(join, left.relation, right.relation, test, scope));
  scope.outer = nullptr;
  if (join.Has("alias")) scope.ranges = {{.items = scope.items}};
  left.scope = std::move(scope);
  Combine(left, right, std::move(joined));
  return Aliased(std::move(left), join["alias"], join);
}

absl::StatusOr<RelationPtr> Binder::BindOn(const Syntax& join, RelationPtr left, RelationPtr right,
                                           ExprPtr test, const Scope& scope) {
  const std::string_view kind = join.Choice("jointype");
  const plan::Origin origin = OriginOf("JOIN", ErrorKind::kJoin, join["rarg"]);
  if (kind == "JOIN_INNER") {
    const RelationPtr pairs = Joined(Relation::Join::kInner, left, right, test, origin);
    return join.Has("quals") ? BindWhere(pairs, join["quals"], scope, "ON") : pairs;
  }
  if (kind == "JOIN_RIGHT") std::swap(left, right);
  const Syntax on = join["quals"];
  if (kind != "JOIN_FULL" && on.Contains([](const Syntax& part) { return part.Is("SubLink"); })) {
    // Subqueries may read both sides, so the test becomes a WHERE of a lateral right side.
    ASSIGN_OR_RETURN(right, BindWhere(right, on, scope, "ON"));
  } else if (on) {
    ASSIGN_OR_RETURN(
        const Typed truth,
        BindCondition(on, {scope, kind == "JOIN_FULL" ? "the ON of a FULL JOIN" : "ON"}));
    test = Holds(truth.value);
  }
  return kind == "JOIN_FULL" ? FullyJoined(left, right, test, origin)
                             : Joined(Relation::Join::kLeft, left, right, test, origin);
}

// `lateral` holds what stands to the item's left.
absl::StatusOr<Source> Binder::BindFromItem(const Syntax& item, const Scope& lateral) {
  if (item.Is("RangeVar")) return BindTable(item, lateral);
  if (item.Is("JoinExpr")) return BindJoin(item, lateral);
  if (item.Is("RangeFunction")) return BindFunctionRows(item, lateral);
  if (!item.Is("RangeSubselect"))
    return item.Unsupported(item.Is("RangeTableSample") ? "TABLESAMPLE" : "XMLTABLE");
  ASSIGN_OR_RETURN(const Query query,
                   BindQuery(item["subquery"], item.Has("lateral") ? &lateral : lateral.outer));
  return Aliased(SourceOf(query, ""), item["alias"], item);
}

absl::StatusOr<Source> Binder::BindFrom(const std::vector<Syntax>& items, const Scope& outer) {
  Source all{OneRow(), {.outer = &outer}, {}, true};
  for (const Syntax& item : items) {
    ASSIGN_OR_RETURN(const Source next, BindFromItem(item, all.scope));
    RETURN_IF_ERROR(all.scope.Add(next.scope, item));
    if (&item == items.data()) {
      all = {next.relation, all.scope, next.order, next.is_sorted};
    } else {
      Combine(all, next,
              Joined(Relation::Join::kInner, all.relation, next.relation, expr::MakeAnd({}),
                     OriginOf("JOIN", ErrorKind::kJoin, item)));
    }
    RETURN_IF_ERROR(CheckHeight(all.relation->height, item));
  }
  return all;
}

}  // namespace freshet::sql
