#include "pipeline/sql/relation.h"

#include <algorithm>
#include <array>

#include "expr/functions/sql/sql_function.h"
#include "pipeline/plan/rewrite.h"
#include "pipeline/sql/bind/logic.h"

namespace freshet::sql {
namespace {

// What one node reads, and the symbols that it makes.
struct NodeParts {
  std::vector<ExprPtr> read;
  std::vector<Path> made;

  void Add(const std::vector<Definition>& definitions) {
    for (const auto& [symbol, value] : definitions) {
      made.push_back(symbol);
      read.push_back(value);
    }
  }
  void Add(const plan::Arrangement& rows) {
    read = rows.partition;
    read.insert(read.end(), rows.keys.begin(), rows.keys.end());
  }

  void operator()(const Relation::Table& table) { made = {table.symbol}; }
  void operator()(const Relation::Values& values) { made = values.symbols; }
  void operator()(const Relation::Filter& filter) { read = filter.tests; }
  void operator()(const Relation::Project& project) { Add(project.definitions); }
  void operator()(const Relation::Unnest& unnest) {
    *this = {{unnest.list}, {unnest.item, unnest.position}};
  }
  void operator()(const Relation::Join& join) {
    read = {join.test};
    if (join.guard != nullptr) read.push_back(join.guard);
  }
  void operator()(const Relation::Union& /*all*/) const {}
  void operator()(const Relation::Loop& loop) { made = loop.symbols; }
  void operator()(const Relation::Recursion& recursion) {
    std::ranges::transform(recursion.symbols, std::back_inserter(read), expr::MakePath);
  }
  void operator()(const plan::Repeat& repeat) { read = {repeat.copies}; }
  void operator()(const plan::Top& top) { Add(top.rows); }
  void operator()(const Relation::Group& group) {
    Add(group.by);
    for (const Relation::Group::Aggregate& each : group.aggregates)
      Add({{each.symbol, each.argument}});
  }
  void operator()(const plan::Window& window) {
    Add(window.rows);
    for (const plan::Window::Column& each : window.columns)
      Add({{Path::Field(each.name), each.argument}});
  }
};

NodeParts PartsOf(const Relation::Node& node) {
  NodeParts parts;
  std::visit(parts, node);
  return parts;
}

void NoteRead(const Relation::OuterRead& read, std::vector<Relation::OuterRead>& reads) {
  const auto known = std::ranges::find_if(reads, [&](const Relation::OuterRead& each) {
    return IsSameSymbol(each.symbol, read.symbol);
  });
  if (known == reads.end()) return reads.push_back(read);
  known->only_compared = known->only_compared && read.only_compared;
}

std::string_view SqlNameOf(const expr::Expr& expr) {
  if (expr.kind != expr::Expr::kCall) return "";
  const std::string_view name = expr.function->name;
  return name.substr(name.starts_with(expr::kSqlPrefix) ? expr::kSqlPrefix.size() : 0);
}

bool IsFragile(const ExprPtr& expr) {
  static const std::set<std::string_view> kFragile = {
      "/",      "%",    "mod",       "div",         "^",        "power", "sqrt",
      "ln",     "log",  "bool",      "int2",        "int4",     "int8",  "numeric",
      "float8", "date", "timestamp", "timestamptz", "interval", "jsonb", "only_row"};
  return kFragile.contains(SqlNameOf(*expr)) || std::ranges::any_of(expr->operands, IsFragile);
}

void NoteOuterReads(const expr::Expr& expr, bool compared, Relation& relation) {
  if (expr.ReadsDocument() && !relation.Defines(expr.path))
    NoteRead({expr.path, compared}, relation.outer_reads);
  const bool compares = expr.Calls("@eq") || IsComparison(SqlNameOf(expr));
  for (const ExprPtr& operand : expr.operands) NoteOuterReads(*operand, compares, relation);
}

// Whether all of its tables end up in one join of the plan, where rules find the tests' places.
bool IsOneJoin(const Relation& relation) {
  if (relation.As<Relation::Unnest>() != nullptr) return false;
  const auto* join = relation.As<Relation::Join>();
  if (join != nullptr &&
      (join->kind != Relation::Join::kInner || relation.inputs[1]->IsCorrelated()))
    return false;
  return (join == nullptr && relation.As<Relation::Filter>() == nullptr) ||
         std::ranges::all_of(relation.inputs,
                             [](const RelationPtr& input) { return IsOneJoin(*input); });
}

// The input that a test of this relation's rows could be made on instead, if that is of any use.
std::optional<size_t> InputFor(const expr::Expr& test, const Relation& relation) {
  if (IsOneJoin(relation)) return std::nullopt;
  const auto* join = relation.As<Relation::Join>();
  const size_t inputs = join != nullptr && join->kind == Relation::Join::kInner ? 2 : 1;
  for (size_t i = 0; i < inputs; ++i) {
    const auto is_there = [&](const Path& symbol) {
      if (i == 1 && relation.inputs[0]->Defines(symbol)) return false;  // Both may read one query.
      return relation.inputs[i]->Defines(symbol) ||
             (relation.IsCorrelated() && !relation.Defines(symbol));
    };
    if (std::ranges::all_of(expr::PathsRead(test), is_there)) return i;
  }
  return std::nullopt;
}

}  // namespace

std::string RootOf(const Path& symbol) {
  return std::string(symbol.segments()[0].selectors[0].name.as_text());
}

std::vector<Path> SymbolsIn(std::vector<ExprPtr> expressions) {
  return expr::PathsRead(*expr::MakeCall("@list", std::move(expressions)));
}

bool IsSameSymbol(const Path& a, const Path& b) {
  return a.segments().size() == b.segments().size() && plan::After(a, b);
}

bool IsAmong(const Path& symbol, const std::vector<Definition>& definitions) {
  return std::ranges::any_of(definitions, [&](const Definition& each) {
    return plan::After(each.symbol, symbol).has_value();
  });
}

bool Relation::Defines(const Path& symbol) const { return defined.contains(RootOf(symbol)); }

bool Relation::ReadsFrom(const Relation& other) const {
  return std::ranges::any_of(outer_reads,
                             [&](const OuterRead& read) { return other.Defines(read.symbol); });
}

std::vector<ExprPtr> Relation::Expressions() const { return PartsOf(node).read; }

std::vector<Path> Relation::Exposed() const {
  std::vector<Path> symbols = PartsOf(node).made;
  if (inputs.empty() || As<Project>() != nullptr || As<Group>() != nullptr) return symbols;
  std::ranges::copy(inputs[0]->Exposed(), std::back_inserter(symbols));
  if (const auto* join = As<Join>(); join != nullptr && join->kind != Join::kAnti)
    std::ranges::copy(inputs[1]->Exposed(), std::back_inserter(symbols));
  return symbols;
}

RelationPtr MakeRelation(Relation::Node node, std::vector<RelationPtr> inputs,
                         plan::Origin origin) {
  Relation relation{std::move(node), std::move(inputs), std::move(origin)};
  for (const RelationPtr& input : relation.inputs) {
    for (const Relation::OuterRead& read : input->outer_reads) {
      if (!relation.Defines(read.symbol)) NoteRead(read, relation.outer_reads);
    }
    relation.defined.insert(input->defined.begin(), input->defined.end());
    relation.height = std::max(relation.height, input->height + 1);
    relation.is_fragile |= input->is_fragile;
  }
  if (const auto* loop = relation.As<Relation::Loop>()) relation.outer_reads = loop->outer_reads;
  // It might not settle for a binding that no outer row has.
  relation.is_fragile |= relation.As<Relation::Recursion>() != nullptr && relation.IsCorrelated();
  const NodeParts parts = PartsOf(relation.node);
  for (const ExprPtr& read : parts.read) NoteOuterReads(*read, false, relation);
  relation.is_fragile |= std::ranges::any_of(parts.read, IsFragile);
  for (const Path& symbol : parts.made) relation.defined.insert(RootOf(symbol));
  return std::make_shared<const Relation>(std::move(relation));
}

RelationPtr OneRow() { return MakeRelation(Relation::Values{.rows = {{}}}, {}, {}); }

RelationPtr Filtered(RelationPtr input, const std::vector<ExprPtr>& tests,
                     const plan::Origin& origin, bool lenient) {
  std::vector<ExprPtr> kept;
  std::array<std::array<std::vector<ExprPtr>, 2>, 2> sunk;  // By input; strict, then lenient.
  for (const ExprPtr& test : expr::Conjuncts(expr::MakeAnd(tests))) {
    const std::optional<size_t> below = InputFor(*test, *input);
    const bool safe = plan::IsSafeTest(*test);
    if (below) sunk[*below][safe ? 0 : 1].push_back(test);
    if (!below || (!safe && !lenient)) kept.push_back(test);
  }
  for (size_t i = 0; i < sunk.size(); ++i) {
    if (sunk[i][0].empty() && sunk[i][1].empty()) continue;
    std::vector<RelationPtr> inputs = input->inputs;
    inputs[i] = Filtered(Filtered(inputs[i], sunk[i][0], origin), sunk[i][1], origin, true);
    input = MakeRelation(input->node, std::move(inputs), input->origin);
  }
  if (kept.empty()) return input;
  if (const auto* earlier = input->As<Relation::Filter>();
      earlier != nullptr && earlier->lenient == lenient) {
    kept.insert(kept.begin(), earlier->tests.begin(), earlier->tests.end());
    input = RelationPtr(input->inputs[0]);
  }
  return MakeRelation(Relation::Filter{std::move(kept), lenient}, {input}, origin);
}

RelationPtr Joined(Relation::Join::Kind kind, const RelationPtr& left, const RelationPtr& right,
                   const ExprPtr& test, const plan::Origin& origin) {
  if (kind != Relation::Join::kInner)
    return MakeRelation(Relation::Join{kind, test}, {left, right}, origin);
  const bool unnests =
      right->As<Relation::Unnest>() != nullptr && right->inputs[0]->defined.empty();
  return Filtered(
      unnests ? MakeRelation(right->node, {left}, right->origin)
              : MakeRelation(Relation::Join{kind, expr::MakeAnd({})}, {left, right}, origin),
      {test}, origin);
}

// The left join, and the right rows that have no match.
RelationPtr FullyJoined(const RelationPtr& left, const RelationPtr& right, const ExprPtr& test,
                        const plan::Origin& origin) {
  const RelationPtr with_left = Joined(Relation::Join::kLeft, left, right, test, origin);
  Relation::Project both{.narrows = true};
  Relation::Project right_alone{.narrows = true};
  const std::vector<Path> of_right = right->Exposed();
  for (const Path& symbol : with_left->Exposed()) {
    const bool stays =
        std::ranges::any_of(of_right, [&](const Path& own) { return IsSameSymbol(own, symbol); });
    both.definitions.push_back({symbol, expr::MakePath(symbol)});
    right_alone.definitions.push_back(
        {symbol, stays ? expr::MakePath(symbol) : expr::MakeLiteral(kNull)});
  }
  return MakeRelation(Relation::Union{},
                      {MakeRelation(std::move(both), {with_left}, origin),
                       MakeRelation(std::move(right_alone),
                                    {MakeRelation(Relation::Join{Relation::Join::kAnti, test},
                                                  {right, left}, origin)},
                                    origin)},
                      origin);
}

}  // namespace freshet::sql
