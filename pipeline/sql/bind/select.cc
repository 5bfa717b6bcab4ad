// One SELECT, clause by clause.

#include <algorithm>
#include <set>

#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/sql/bind/binder.h"

namespace freshet::sql {
namespace {

// One in a subquery counts too.
bool HasAggregate(const Syntax& node) {
  return node.Contains([](const Syntax& call) {
    return call.Is("FuncCall") && !call.Has("over") && IsAggregate(FunctionNameOf(call));
  });
}

bool MayGroup(const Syntax& select) {
  return select.Has("group_clause") || select.Has("having_clause") ||
         std::ranges::any_of(select.List("target_list"), HasAggregate) ||
         std::ranges::any_of(select.List("sort_clause"), HasAggregate);
}

bool IsSameValue(const ExprPtr& a, const ExprPtr& b) {
  return a == b || expr::Signature(*a) == expr::Signature(*b);
}

}  // namespace

class SelectBinder {
 public:
  SelectBinder(Binder& binder, const Syntax& select, Source source)
      : binder_(binder), select_(select), source_(std::move(source)), rows_(source_.relation) {}

  absl::StatusOr<Query> Run() {
    if (select_.Has("where_clause")) {
      ASSIGN_OR_RETURN(rows_,
                       binder_.BindWhere(rows_, select_["where_clause"], source_.scope, "WHERE"));
    }
    aggregation_.input = rows_;
    aggregation_.input_order = source_.order;
    RETURN_IF_ERROR(ListWindows());
    if (source_.is_sorted && !MayGroup(select_)) windows_.input_order = source_.order;
    RETURN_IF_ERROR(ListTargets());
    for (const Syntax& key : select_.List("group_clause")) RETURN_IF_ERROR(BindGroupKey(key));
    RETURN_IF_ERROR(BindOutputs());
    RETURN_IF_ERROR(GroupRows());
    InheritOrder();
    RETURN_IF_ERROR(AddWindowsAndSubqueries());
    ASSIGN_OR_RETURN(Query query, Projected());
    RETURN_IF_ERROR(Limit(query));
    return query;
  }

 private:
  // A column of the result, or a value that is only sorted by.
  struct Target {
    Item item;
    Syntax written;  // None if it comes from a `*`.
  };

  plan::Origin Origin(std::string op, ErrorKind kind = ErrorKind::kAggregation) const {
    return OriginOf(std::move(op), kind, select_);
  }
  Clause Output(std::string_view name) {
    return {source_.scope, name, &attachments_, &aggregation_, &windows_, &unnest_};
  }

  absl::Status ListWindows() {
    windows_.named = select_.List("window_clause");
    std::set<std::string> names;
    for (const Syntax& window : windows_.named) {
      if (!names.insert(window.String("name")).second)
        return window.Refuse("WINDOW names ", Quote(window.String("name")), " twice");
    }
    return absl::OkStatus();
  }

  absl::Status ListTargets() {
    const auto add_all = [&](const std::vector<Item>& items) {
      for (const Item& item : items) targets_.push_back({item});
    };
    if (select_.Has("values_lists") || select_.Has("larg")) add_all(source_.scope.items);
    for (const Syntax& target : select_.List("target_list")) {
      const Syntax value = target["val"];
      if (!value.Is("ColumnRef") || !value.List("fields").back().Is("A_Star")) {
        targets_.push_back({{NameOfTarget(target)}, value});
        continue;
      }
      const std::vector<std::string> parts = value.Names("fields");
      const Range* range = source_.scope.FindRange(Name::At(value, parts[0]));
      if (parts.size() == 1 && !select_.Has("from_clause"))
        return value.Refuse("SELECT * needs a FROM");
      if (parts.size() > 1 && (range == nullptr || parts.size() > 2))
        return value.Refuse("there is no table ", Quote(parts[parts.size() - 2]), " in FROM");
      add_all(parts.size() == 1 ? source_.scope.items : range->items);
    }
    shown_ = targets_.size();
    for (const char* keys : {"group_clause", "sort_clause", "distinct_clause"}) {
      if (std::max(shown_, select_.List(keys).size()) > kMostColumns)
        return select_.Refuse("a query has at most ", kMostColumns, " columns");
    }
    return absl::OkStatus();
  }

  // The column of the result that a position or a bare name stands for, if any.
  absl::StatusOr<std::optional<size_t>> TargetFor(const Syntax& node, std::string_view clause) {
    const std::span<const Target> shown = std::span(targets_).first(shown_);
    if (node.Is("A_Const")) {
      const int64_t position = node.Has("ival") ? node["ival"].Number("ival") : 0;
      const auto before = shown.first(std::clamp<int64_t>(position, 0, std::ssize(shown)));
      if (std::ranges::any_of(before, [](const Target& each) { return each.item.is_open(); }))
        return node.Refuse("the columns of * have no fixed order; name the column");
      if (position < 1 || position > std::ssize(shown))
        return node.Refuse("a constant in ", clause,
                           " must be the position of a column, from 1 to ", shown_);
      return position - 1;
    }
    if (!node.Is("ColumnRef") || node.List("fields").size() != 1) return std::nullopt;
    std::optional<size_t> found;
    for (size_t i = 0; i < shown_; ++i) {
      if (shown[i].item.is_open() || shown[i].item.name != node.Names("fields")[0]) continue;
      if (found &&
          !(shown[i].written &&
            binder_.AreAlike(shown[i].written, shown[*found].written, source_.scope)) &&
          !(shown[i].item.value.value != nullptr &&
            IsSameValue(shown[i].item.value.value, shown[*found].item.value.value))) {
        return node.Refuse(clause, " ", Quote(shown[i].item.name), " is ambiguous");
      }
      found = found.value_or(i);
    }
    return found;
  }

  // In GROUP BY, a name is a column of the input before it is one of the result. Where the input's
  // columns are not known, it is the result's unless that would be wrong or idle.
  bool PrefersInput(const Syntax& name, const Syntax& result) const {
    const Scope& scope = source_.scope;
    const Name wanted = Name::At(name, name.Names("fields")[0]);
    if (Resolver::IsKnown(wanted, scope) || !result) return true;
    const auto is_namesake = [&](const Syntax& part) {
      return part.Is("ColumnRef") && part.Names("fields").back() == wanted.text;
    };
    if (is_namesake(result) || std::ranges::none_of(scope.items, &Item::is_open)) return false;
    const auto repeats_result = [&](const Syntax& key) {
      return binder_.AreAlike(key, result, scope);
    };
    return result.Contains(is_namesake) || HasAggregate(result) ||
           std::ranges::any_of(select_.List("group_clause"), repeats_result);
  }

  absl::Status BindGroupKey(Syntax key) {
    if (key.Is("GroupingSet") && key.Choice("kind") == "GROUPING_SET_EMPTY")
      return absl::OkStatus();
    if (key.Is("RowExpr")) {
      for (const Syntax& part : key.List("args")) RETURN_IF_ERROR(BindGroupKey(part));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::optional<size_t> target, TargetFor(key, "GROUP BY"));
    if (target && (key.Is("A_Const") || !PrefersInput(key, targets_[*target].written))) {
      key = targets_[*target].written;
    }
    Typed value = target ? targets_[*target].item.value : Typed();
    if (key) {
      ASSIGN_OR_RETURN(value, binder_.Bind(key, {source_.scope, "GROUP BY", &aggregation_.before}));
    }
    std::vector<Definition>& by = aggregation_.group.by;
    if (value.value->IsPlainPath() && rows_->Defines(value.value->path)) {
      if (!IsAmong(value.value->path, by)) by.push_back({value.value->path, value.value});
      keys_.push_back(value.value);
      return absl::OkStatus();
    }
    const Typed result = binder_.Define(target ? targets_[*target].item.name : "key", value, by);
    aggregation_.computed.push_back({key, value.value, result});
    keys_.push_back(value.is_constant() ? value.value : result.value);
    return absl::OkStatus();
  }

  // The position among the targets of a key of ORDER BY or DISTINCT ON, which is added if need be.
  absl::StatusOr<size_t> SortTarget(const Syntax& node, std::string_view clause) {
    ASSIGN_OR_RETURN(const std::optional<size_t> named, TargetFor(node, clause));
    if (named) return *named;
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (binder_.AreAlike(node, targets_[i].written, source_.scope)) return i;
    }
    ASSIGN_OR_RETURN(const Typed value, binder_.Bind(node, Output(clause)));
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (IsSameValue(value.value, targets_[i].item.value.value)) return i;
    }
    targets_.push_back({{"order", value}, node});
    return targets_.size() - 1;
  }

  absl::Status BindOutputs() {
    for (auto& [item, written] : targets_) {
      if (written) {
        Clause clause = Output("SELECT");
        if (item.name.empty()) {
          item.name = kNameless;
          clause.scalar_name = &item.name;
        }
        ASSIGN_OR_RETURN(item.value, binder_.Bind(written, clause));
      }
      for (const Aggregation::Computed& key : aggregation_.computed) {
        if (!written && IsSameValue(item.value.value, key.value)) item.value = key.result;
      }
    }
    if (select_.Has("having_clause")) {
      ASSIGN_OR_RETURN(
          const Typed truth,
          binder_.BindCondition(select_["having_clause"],
                                {source_.scope, "HAVING", &having_attachments_, &aggregation_}));
      having_ = Holds(truth.value);
    }
    for (const Syntax& key : select_.List("sort_clause")) {
      ASSIGN_OR_RETURN(const size_t target, SortTarget(key["node"], "ORDER BY"));
      ASSIGN_OR_RETURN(const dbsp::Direction direction, DirectionOf(key));
      order_.emplace_back(target, direction);
    }
    for (const Syntax& key : select_.List("distinct_clause")) {
      if (!key) continue;
      ASSIGN_OR_RETURN(distinct_on_.emplace_back(), SortTarget(key, "DISTINCT ON"));
    }
    return absl::OkStatus();
  }

  static void AddReads(const Attachments& attachments, std::vector<ExprPtr>& reads) {
    for (const Attachment& each : attachments) {
      reads.push_back(each.test);
      if (each.guard != nullptr) reads.push_back(each.guard);
      for (const Relation::OuterRead& read : each.relation->outer_reads)
        reads.push_back(expr::MakePath(read.symbol));
    }
  }

  // The symbols of `rows_` that the output reads, with `more`.
  std::vector<Path> SymbolsRead(std::vector<ExprPtr> more = {}) const {
    for (const Target& target : targets_) more.push_back(target.item.value.value);
    AddReads(attachments_, more);
    if (unnest_) more.push_back(unnest_->list);
    for (const Windows::Ordered& each : windows_.ordered)
      std::ranges::copy(Relation{each.window}.Expressions(), std::back_inserter(more));
    for (const Windows::Whole& each : windows_.whole) {
      std::ranges::copy(Relation{each.group}.Expressions(), std::back_inserter(more));
      std::ranges::copy(each.partition, std::back_inserter(more));
    }
    std::vector<Path> symbols = SymbolsIn(std::move(more));
    std::erase_if(symbols, [&](const Path& symbol) { return !rows_->Defines(symbol); });
    return symbols;
  }

  // Whether a table's key is grouped by, so that each group has one row of it.
  bool IsOfOneRow(const Path& symbol) const {
    return std::ranges::any_of(source_.scope.ranges, [&](const Range& range) {
      return !range.key.empty() && RootOf(range.key[0]) == RootOf(symbol) &&
             std::ranges::all_of(
                 range.key, [&](const Path& part) { return IsAmong(part, aggregation_.group.by); });
    });
  }

  absl::Status Ungrouped(const Path& symbol) const {
    const std::map<std::string, Syntax>& named_at = binder_.named_at_;
    Path named = symbol;
    while (!named_at.contains(named.ToString()) && named.segments().size() > 1)
      named = Path({named.segments().begin(), named.segments().end() - 1});
    const auto found = named_at.find(named.ToString());
    if (found == named_at.end())
      return select_.Refuse("each column of * must appear in GROUP BY or be used in an aggregate");
    return found->second.Refuse("the column ", Quote(found->second.Names("fields").back()),
                                " must appear in GROUP BY or be used in an aggregate");
  }

  absl::Status GroupRows() {
    Relation::Group& group = aggregation_.group;
    is_grouped_ = select_.Has("group_clause") || having_ != nullptr || !group.aggregates.empty();
    if (!is_grouped_) return absl::OkStatus();
    group.total = group.by.empty();
    std::vector<ExprPtr> of_having;
    AddReads(having_attachments_, of_having);
    if (having_ != nullptr) of_having.push_back(having_);
    for (const Path& symbol : SymbolsRead(of_having)) {
      if (IsAmong(symbol, group.by)) continue;
      if (!IsOfOneRow(symbol)) return Ungrouped(symbol);
      group.by.push_back({symbol, expr::MakePath(symbol)});
    }
    rows_ = MakeRelation(group, {Attached(rows_, aggregation_.before)}, Origin("GROUP BY"));
    if (having_ == nullptr) return absl::OkStatus();
    rows_ = Filtered(Attached(rows_, having_attachments_), {having_},
                     OriginOf("HAVING", ErrorKind::kOperator, select_["having_clause"]));
    return absl::OkStatus();
  }

  // The order that the rows came in, if it outlasts this SELECT.
  void InheritOrder() {
    if (!order_.empty() || !source_.is_sorted || is_grouped_ || select_.Has("distinct_clause"))
      return;
    std::vector<SortKey> keys = source_.order;
    if (unnest_ && (!keys.empty() || !select_.Has("from_clause")))
      keys.push_back({expr::MakePath(unnest_->position)});
    for (const auto& [value, direction] : keys) {
      order_.emplace_back(targets_.size(), direction);
      targets_.push_back({{"order", {value}}});
    }
  }

  // A window may read a subquery, and a subquery a window, or the item of a list.
  absl::Status AddWindowsAndSubqueries() {
    std::set<std::string> waiting;  // The roots of symbols that are not there yet.
    for (const Windows::Ordered& each : windows_.ordered)
      std::ranges::transform(each.window.columns, std::inserter(waiting, waiting.end()),
                             &plan::Window::Column::name);
    for (const Windows::Whole& each : windows_.whole) {
      for (const Relation::Group::Aggregate& aggregate : each.group.aggregates)
        waiting.insert(RootOf(aggregate.symbol));
    }
    const bool has_windows = !waiting.empty();
    if (unnest_) waiting.insert(RootOf(unnest_->item));
    for (const Attachment& each : std::exchange(attachments_, {})) {
      std::vector<ExprPtr> reads;
      AddReads({each}, reads);
      const std::vector<Path> symbols = SymbolsIn(std::move(reads));
      if (unnest_ && std::ranges::count(symbols, RootOf(unnest_->item), RootOf) != 0)
        return select_.Unsupported("a function that gives rows, before IN or ANY");
      if (std::ranges::any_of(
              symbols, [&](const Path& symbol) { return waiting.contains(RootOf(symbol)); })) {
        attachments_.push_back(each);
        for (const Path& symbol : each.relation->Exposed()) waiting.insert(RootOf(symbol));
      } else {
        rows_ = Attached(rows_, {each});
      }
      RETURN_IF_ERROR(CheckHeight(rows_->height, select_));
    }
    if (has_windows) {
      Relation::Project read{.narrows = true};
      for (const Path& symbol : SymbolsRead()) {
        if (!IsAmong(symbol, read.definitions))
          read.definitions.push_back({symbol, expr::MakePath(symbol)});
      }
      rows_ = binder_.Windowed(MakeRelation(std::move(read), {rows_}, Origin("OVER")), windows_);
    }
    rows_ = Attached(rows_, attachments_);
    if (unnest_) rows_ = MakeRelation(*unnest_, {rows_}, Origin("SELECT", ErrorKind::kOperator));
    return absl::OkStatus();
  }

  // The columns that hold the GROUP BY's keys, if all are shown.
  std::vector<size_t> KeyColumns() const {
    std::vector<size_t> key;
    const std::span<const Target> shown = std::span(targets_).first(shown_);
    if (unnest_ ||
        std::ranges::any_of(shown, [](const Target& each) { return each.item.is_open(); }))
      return {};
    for (const ExprPtr& part : keys_) {
      const auto column = std::ranges::find_if(
          shown, [&](const Target& each) { return IsSameValue(each.item.value.value, part); });
      if (column == shown.end()) return {};
      if (std::ranges::count(key, column - shown.begin()) == 0)
        key.push_back(column - shown.begin());
    }
    return key;
  }

  absl::StatusOr<Query> Projected() {
    Relation::Project project{.narrows = !distinct_on_.empty() || select_.Has("limit_count") ||
                                         select_.Has("limit_offset")};
    Query query{.key = KeyColumns()};
    for (Target& target : targets_) {
      Item& item = target.item;
      item.value = binder_.Define(item.name, item.value.At(item.Document()), project.definitions);
      item.hidden.clear();
      if (query.columns.size() < shown_) query.columns.push_back(item);
    }
    for (const auto& [target, direction] : order_)
      query.order.push_back({targets_[target].item.value.value, direction});
    const std::vector<Definition> definitions = project.definitions;
    query.relation =
        MakeRelation(std::move(project), {rows_}, Origin("SELECT", ErrorKind::kOperator));
    if (!distinct_on_.empty()) return FirstOfEach(std::move(query));
    if (!select_.Has("distinct_clause")) return query;

    query = Distinct(query, Origin("DISTINCT"));
    for (size_t i = 0; i < order_.size(); ++i) {
      if (order_[i].first < shown_) continue;
      // Any field of a `*` is shown too.
      const ExprPtr& key = definitions[order_[i].first].value;
      for (size_t column = 0; column < shown_ && key->IsPlainPath(); ++column) {
        const ExprPtr& document = definitions[column].value;
        const auto rest = query.columns[column].is_open() && document->IsPlainPath()
                              ? plan::After(document->path, key->path)
                              : std::nullopt;
        if (rest) query.order[i].value = expr::MakePath(definitions[column].symbol.Then(*rest));
      }
      if (query.order[i].value->path.segments().size() == 1)
        return targets_[order_[i].first].written.Refuse(
            "with SELECT DISTINCT, ORDER BY expressions must appear in the select list");
    }
    return query;
  }

  absl::StatusOr<Query> FirstOfEach(Query query) const {
    std::set<size_t> unsorted(distinct_on_.begin(), distinct_on_.end());
    for (const auto& [target, direction] : order_) {
      if (!unsorted.empty() && std::ranges::count(distinct_on_, target) == 0)
        return select_.List("sort_clause")[0].Refuse(
            "the expressions of DISTINCT ON must come first in ORDER BY");
      unsorted.erase(target);
    }
    plan::Top first{.last = 1};
    for (const size_t target : distinct_on_)
      first.rows.partition.push_back(targets_[target].item.value.value);
    AddKeys(query.order, first.rows);
    query.relation = MakeRelation(std::move(first), {query.relation}, Origin("DISTINCT ON"));
    return query;
  }

  absl::Status Limit(Query& query) {
    std::array<std::optional<int64_t>, 2> counts;
    for (const size_t i : {0, 1}) {
      const Syntax written = select_[i == 0 ? "limit_offset" : "limit_count"];
      const char* name = i == 0 ? "OFFSET" : "LIMIT";
      if (!written) continue;
      ASSIGN_OR_RETURN(counts[i], binder_.BindCount(written, name));
      if (counts[i].value_or(0) < 0) return written.Refuse(name, " must not be negative");
    }
    if (counts[0].value_or(0) == 0 && !counts[1]) return absl::OkStatus();
    plan::Top top;
    top.Limit(counts[0].value_or(0), counts[1].value_or(INT64_MAX),
              select_.Choice("limit_option") == "LIMIT_OPTION_WITH_TIES");
    AddKeys(query.order, top.rows);
    query.relation = MakeRelation(std::move(top), {query.relation}, Origin("LIMIT"));
    return absl::OkStatus();
  }

  Binder& binder_;
  const Syntax& select_;
  Source source_;
  RelationPtr rows_;
  std::vector<Target> targets_;
  size_t shown_ = 0;           // The first so many targets.
  std::vector<ExprPtr> keys_;  // Of GROUP BY, as the targets read them.
  bool is_grouped_ = false;
  Aggregation aggregation_;
  ExprPtr having_;
  Attachments having_attachments_;
  Windows windows_;
  Attachments attachments_;
  std::optional<Relation::Unnest> unnest_;
  std::vector<std::pair<size_t, dbsp::Direction>> order_;  // By target.
  std::vector<size_t> distinct_on_;
};

absl::StatusOr<Query> Binder::BindSelect(const Syntax& select, Source source) {
  return SelectBinder(*this, select, std::move(source)).Run();
}

}  // namespace freshet::sql
