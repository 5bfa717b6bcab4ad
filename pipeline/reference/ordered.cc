#include "pipeline/reference/ordered.h"

#include <algorithm>
#include <map>

#include "dbsp/value/shape.h"
#include "expr/interpret.h"

namespace freshet::reference {
namespace {

struct Numbered {
  Value doc;
  Value keys;
  Documents arguments;
  std::map<dbsp::Numbering, int64_t> numbers;
};
using SortedRows = std::vector<Numbered>;

absl::StatusOr<Numbered> Describe(const plan::Arrangement& arrangement,
                                  const std::vector<plan::Window::Column>& columns,
                                  const Value& doc, dbsp::Context& context) {
  Numbered row{doc};
  ASSIGN_OR_RETURN(row.keys,
                   expr::Interpret(*expr::MakeCall("@list", arrangement.keys), doc, context));
  for (const plan::Window::Column& column : columns) {
    ASSIGN_OR_RETURN(const Value argument, expr::Interpret(*column.argument, doc, context));
    const auto* fold = std::get_if<dbsp::Fold>(&column.function.kind);
    ASSIGN_OR_RETURN(row.arguments.emplace_back(),
                     fold == nullptr ? argument : AsArgumentOf(*fold, argument));
  }
  return row;
}

void SortAndNumber(SortedRows& rows, const dbsp::Ordering& ordering) {
  const auto by_keys = [&](const Numbered& a, const Numbered& b) {
    return dbsp::CompareKeys(ordering, a.keys, b.keys) < 0;
  };
  std::ranges::sort(rows, SpelledLess(), &Numbered::doc);
  std::ranges::stable_sort(rows, by_keys);
  int64_t rank = 0;
  int64_t dense = 0;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (i == 0 || by_keys(rows[i - 1], rows[i])) {
      rank = i + 1;
      ++dense;
    }
    rows[i].numbers = {{dbsp::Numbering::kRowNumber, i + 1},
                       {dbsp::Numbering::kRank, rank},
                       {dbsp::Numbering::kDenseRank, dense}};
  }
}

std::map<Value, SortedRows, ValueLess> Arranged(const plan::Arrangement& arrangement,
                                                const std::vector<plan::Window::Column>& columns,
                                                const Documents& input, dbsp::Context& context) {
  std::map<Value, SortedRows, ValueLess> partitions;
  for (const Value& doc : input) {
    const auto key = expr::Interpret(*expr::MakeCall("@list", arrangement.partition), doc, context);
    const auto row = Describe(arrangement, columns, doc, context);
    if (key.ok() && row.ok()) partitions[*key].push_back(*row);
  }
  for (auto& [key, rows] : partitions) SortAndNumber(rows, arrangement.ordering);
  return partitions;
}

std::optional<Value> WindowResult(const dbsp::WindowFunction& function, size_t column,
                                  const SortedRows& rows, int64_t current) {
  const auto& [kind, frame] = function;
  if (const auto* numbering = std::get_if<dbsp::Numbering>(&kind))
    return Value::Int(rows[current].numbers.at(*numbering));
  Documents values;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const bool within =
        (!frame.from || i - current >= *frame.from) && (!frame.to || i - current <= *frame.to);
    if (within || (frame.with_peers && Equal(rows[i].keys, rows[current].keys)))
      values.push_back(rows[i].arguments[column]);
  }
  if (const auto* pick = std::get_if<dbsp::Pick>(&kind)) {
    if (values.empty()) return kNull;
    return *pick == dbsp::Pick::kFirst ? values.front() : values.back();
  }
  std::erase_if(values, std::mem_fn(&Value::is_null));
  return Folded(std::get<dbsp::Fold>(kind), values);
}

}  // namespace

Documents TopOf(const plan::Top& top, const Documents& input, dbsp::Context& context) {
  Documents out;
  for (const auto& [key, rows] : Arranged(top.rows, {}, input, context)) {
    for (const Numbered& row : rows) {
      if (row.numbers.at(dbsp::Numbering::kRowNumber) > top.skip &&
          row.numbers.at(top.numbering) <= top.last) {
        out.push_back(row.doc);
      }
    }
  }
  return out;
}

Documents Windowed(const plan::Window& window, const Documents& input, dbsp::Context& context) {
  Documents out;
  for (const auto& [key, rows] : Arranged(window.rows, window.columns, input, context)) {
    for (int64_t current = 0; current < std::ssize(rows); ++current) {
      Value doc = MakeObject({{plan::Window::kRow, rows[current].doc}});
      for (size_t i = 0; i < window.columns.size(); ++i) {
        if (const auto result = WindowResult(window.columns[i].function, i, rows, current))
          doc.Set(Value::Text(window.columns[i].name), *result);
      }
      if (doc.items().size() > window.columns.size()) out.push_back(doc);
    }
  }
  return out;
}

}  // namespace freshet::reference
