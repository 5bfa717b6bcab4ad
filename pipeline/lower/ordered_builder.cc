// Lowers the nodes that keep their rows in an order.

#include <array>

#include "dbsp/operators/top.h"
#include "dbsp/operators/window.h"
#include "expr/compile.h"
#include "expr/syntax.h"
#include "pipeline/lower/builder.h"
#include "pipeline/lower/row_functions.h"

namespace freshet::lower {
namespace {

std::string_view NumberingName(dbsp::Numbering numbering) {
  constexpr std::array<std::string_view, 3> kNames = {"row_number", "rank", "dense_rank"};
  return kNames[static_cast<size_t>(numbering)];
}

std::string ColumnNote(const plan::Window::Column& column) {
  const auto& [kind, frame] = column.function;
  if (const auto* numbering = std::get_if<dbsp::Numbering>(&kind))
    return Cat(column.name, " = ", NumberingName(*numbering));
  const auto* fold = std::get_if<dbsp::Fold>(&kind);
  const bool first = fold == nullptr && std::get<dbsp::Pick>(kind) == dbsp::Pick::kFirst;
  const std::string_view pick = first ? "first" : "last";
  return Cat(column.name, " = ", fold != nullptr ? FoldName(*fold) : pick, " of ",
             expr::ToString(*column.argument), " from ",
             frame.from ? Cat(*frame.from) : "the start", " to ",
             frame.to ? Cat(*frame.to) : "the end", frame.with_peers ? " and its peers" : "");
}

}  // namespace

Flow Builder::AddPartitioned(std::string kind, std::vector<std::string> details, const Flow& input,
                             const plan::Origin& origin, const plan::Arrangement& rows,
                             const std::vector<FunctionPtr>& arguments,
                             std::function<std::unique_ptr<dbsp::Partition>()> make) {
  std::vector<FunctionPtr> description;
  for (size_t i = 0; i < rows.keys.size(); ++i) {
    description.push_back(expr::Compile(rows.keys[i]));
    details.push_back(Cat(i == 0 ? "by " : "then by ", expr::ToString(*rows.keys[i]),
                          rows.ordering[i].descending ? ", descending" : ""));
  }
  description.insert(description.end(), arguments.begin(), arguments.end());
  const dbsp::KeyByPtr keyed =
      KeyBy(input, GroupKey(rows.partition), KeyText(rows.partition), origin);
  dbsp::Partitioning partitioning{ListOfResults(std::move(description)), std::move(make),
                                  SiteOf(origin, input.identity)};
  return Flow::From(
      Add<dbsp::Partitioned>(std::move(kind), std::move(details), keyed, std::move(partitioning)),
      input.identity);
}

Flow Builder::Lower(const plan::Top& top, const plan::Plan& plan) {
  const Flow input = Build(*plan.inputs[0]);
  const auto settings = std::make_shared<const dbsp::TopSettings>(
      top.rows.ordering, top.numbering, top.skip, top.last, input.source->only_grows());
  const std::string note =
      Cat(NumberingName(top.numbering), " from ", static_cast<uint64_t>(top.skip) + 1,
          top.last == INT64_MAX ? "" : Cat(" to ", top.last));
  return AddPartitioned("top", {note}, input, plan.origin, top.rows, {},
                        [settings] { return dbsp::MakeTop(*settings); });
}

Flow Builder::Lower(const plan::Window& window, const plan::Plan& plan) {
  const auto settings = std::make_shared<dbsp::WindowSettings>(window.rows.ordering);
  std::vector<Value> names = {Value::Text(plan::Window::kRow)};
  std::vector<FunctionPtr> arguments;
  std::vector<std::string> details;
  for (const plan::Window::Column& column : window.columns) {
    settings->functions.push_back(column.function);
    names.push_back(Value::Text(column.name));
    const auto* fold = std::get_if<dbsp::Fold>(&column.function.kind);
    arguments.push_back(fold == nullptr ? expr::Compile(column.argument)
                                        : AggregateArgument(column.name, *fold, column.argument));
    details.push_back(ColumnNote(column));
  }
  settings->shape = Shape::Fixed(names);
  Flow flow =
      AddPartitioned("window", std::move(details), Build(*plan.inputs[0]), plan.origin, window.rows,
                     arguments, [settings] { return dbsp::MakeWindow(*settings); });
  for (ExprPtr& part : flow.identity) part = plan::UnderField(plan::Window::kRow, part);
  return Flow::From(flow.source, flow.identity);
}

}  // namespace freshet::lower
