#include "pipeline/lower/explain.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/status.h"
#include "pipeline/lower/blueprint.h"

namespace freshet::lower {
namespace {

struct Described {
  int64_t id = 0;
  Note note;
  std::vector<int64_t> inputs;
  int64_t rows_out = 0;
  double milliseconds = 0;
  dbsp::Footprint state;

  std::string Measures() const {
    std::string text = absl::StrFormat("rows out: %d, %.1f ms", rows_out, milliseconds);
    if (state.entries > 0) {
      absl::StrAppendFormat(&text, ", entries: %d in %.1f KiB", state.entries,
                            static_cast<double>(state.bytes) / 1024);
    }
    return text;
  }
};

std::vector<Described> Describe(const Blueprint& blueprint, bool analyze) {
  std::vector<Described> all;
  std::map<const dbsp::Operator*, int64_t> ids;
  blueprint.ForEach([&](const dbsp::Operator& op, const Note& note) {
    Described& described = all.emplace_back(Described{std::ssize(all) + 1, note});
    ids[&op] = described.id;
    for (const auto& input : op.inputs()) described.inputs.push_back(ids.at(input.get()));
    if (!analyze) return;
    // A view writes rows only for other views, so what reaches it says more.
    described.rows_out = (note.kind == "view" ? *op.inputs()[0] : op).figures().rows_out;
    described.milliseconds = std::chrono::duration<double, std::milli>(op.figures().time).count();
    described.state = op.footprint();
  });
  return all;
}

std::string AsText(const std::vector<Described>& all, bool analyze) {
  std::string text;
  const std::string* owner = nullptr;
  for (const Described& op : all) {
    if (owner == nullptr || *owner != op.note.owner) text += Cat(op.note.owner, "\n");
    owner = &op.note.owner;
    text += Cat("  #", op.id, " ", op.note.kind, op.inputs.empty() ? "" : " <- #",
                absl::StrJoin(op.inputs, ", #"));
    text += analyze ? Cat("  (", op.Measures(), ")\n") : "\n";
    for (const std::string& detail : op.note.details) text += Cat("       ", detail, "\n");
  }
  return text;
}

std::string AsDot(const std::vector<Described>& all, bool analyze) {
  std::string text = "digraph plan {\n  node [shape=box, fontname=monospace];\n";
  for (const Described& op : all) {
    std::string label = Cat(op.note.kind, " (", op.note.owner, ")\n");
    for (const std::string& detail : op.note.details) label += Cat(detail, "\n");
    if (analyze) label += Cat(op.Measures(), "\n");
    label =
        absl::StrReplaceAll(label, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}, {"\n", "\\l"}});
    text += Cat("  n", op.id, " [label=\"", label, "\"];\n");
    for (const int64_t input : op.inputs) text += Cat("  n", input, " -> n", op.id, ";\n");
  }
  return text + "}\n";
}

std::string AsJson(const std::vector<Described>& all, bool analyze) {
  std::vector<Value> operators;
  for (const Described& op : all) {
    std::vector<Value> inputs;
    std::vector<Value> details;
    std::ranges::transform(op.inputs, std::back_inserter(inputs), Value::Int);
    std::ranges::transform(op.note.details, std::back_inserter(details), Value::Text);
    Value& fields = operators.emplace_back(MakeObject({{"id", Value::Int(op.id)},
                                                       {"stage", Value::Text(op.note.owner)},
                                                       {"kind", Value::Text(op.note.kind)},
                                                       {"inputs", Value::List(inputs)},
                                                       {"details", Value::List(details)}}));
    if (!analyze) continue;
    fields.Set(Value::Text("rows_out"), Value::Int(op.rows_out));
    fields.Set(Value::Text("time_ms"), Value::Double(op.milliseconds));
    fields.Set(Value::Text("state_entries"), Value::Int(static_cast<int64_t>(op.state.entries)));
    fields.Set(Value::Text("state_bytes"), Value::Int(static_cast<int64_t>(op.state.bytes)));
  }
  return ToJson(MakeObject({{"operators", Value::List(operators)}})) + "\n";
}

}  // namespace

std::string Explain(const Blueprint& blueprint, PlanFormat format, bool analyze) {
  const std::vector<Described> all = Describe(blueprint, analyze);
  if (format == PlanFormat::kText) return AsText(all, analyze);
  return format == PlanFormat::kDot ? AsDot(all, analyze) : AsJson(all, analyze);
}

}  // namespace freshet::lower
