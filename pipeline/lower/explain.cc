#include "pipeline/lower/explain.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/status.h"
#include "pipeline/lower/blueprint.h"
#include "pipeline/text_list.h"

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

using Stages = std::span<const StageNote>;

std::string AsText(const std::vector<Described>& all, bool analyze, Stages stages) {
  std::string text;
  for (const StageNote& stage : stages) {
    text += Cat(stage.name, "\n  ", stage.module, stage.inputs.empty() ? "" : " <- ",
                absl::StrJoin(stage.inputs, ", "), stage.tables.empty() ? "" : " -> ",
                absl::StrJoin(stage.tables, ", "), "\n");
    for (const std::string& detail : stage.details) text += Cat("       ", detail, "\n");
  }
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

std::string DotNode(const std::string& id, std::string label,
                    std::span<const std::string> details) {
  for (const std::string& detail : details) label += Cat(detail, "\n");
  label =
      absl::StrReplaceAll(label, {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}, {"\n", "\\l"}});
  return Cat("  ", id, " [label=\"", label, "\"];\n");
}

std::string AsDot(const std::vector<Described>& all, bool analyze, Stages stages) {
  std::string text = "digraph plan {\n  node [shape=box, fontname=monospace];\n";
  std::map<std::string, std::string> ids;  // Of each stage, and of each table's or view's own node.
  for (const Described& op : all) {
    std::vector<std::string> details = op.note.details;
    if (analyze) details.push_back(op.Measures());
    text += DotNode(Cat("n", op.id), Cat(op.note.kind, " (", op.note.owner, ")\n"), details);
    for (const int64_t input : op.inputs) text += Cat("  n", input, " -> n", op.id, ";\n");
    if (op.note.kind == "table" || op.note.kind == "view") ids[op.note.owner] = Cat("n", op.id);
  }
  for (size_t i = 0; i < stages.size(); ++i) ids[stages[i].name] = Cat("s", i + 1);
  const auto link = [&](const std::string& from, const std::string& to) {
    if (ids.contains(from) && ids.contains(to))
      text += Cat("  ", ids[from], " -> ", ids[to], ";\n");
  };
  for (const StageNote& stage : stages) {
    text += DotNode(ids[stage.name], Cat(stage.module, " (", stage.name, ")\n"), stage.details);
    for (const std::string& input : stage.inputs) link(input, stage.name);
    for (const std::string& table : stage.tables) link(stage.name, table);
  }
  return text + "}\n";
}

std::string AsJson(const std::vector<Described>& all, bool analyze, Stages stages) {
  std::vector<Value> outside;
  for (const StageNote& stage : stages) {
    outside.push_back(MakeObject({{"name", Value::Text(stage.name)},
                                  {"module", Value::Text(stage.module)},
                                  {"inputs", TextList(stage.inputs)},
                                  {"tables", TextList(stage.tables)},
                                  {"details", TextList(stage.details)}}));
  }
  std::vector<Value> operators;
  for (const Described& op : all) {
    std::vector<Value> inputs;
    std::ranges::transform(op.inputs, std::back_inserter(inputs), Value::Int);
    Value& fields = operators.emplace_back(MakeObject({{"id", Value::Int(op.id)},
                                                       {"stage", Value::Text(op.note.owner)},
                                                       {"kind", Value::Text(op.note.kind)},
                                                       {"inputs", Value::List(inputs)},
                                                       {"details", TextList(op.note.details)}}));
    if (!analyze) continue;
    fields.Set(Value::Text("rows_out"), Value::Int(op.rows_out));
    fields.Set(Value::Text("time_ms"), Value::Double(op.milliseconds));
    fields.Set(Value::Text("state_entries"), Value::Int(static_cast<int64_t>(op.state.entries)));
    fields.Set(Value::Text("state_bytes"), Value::Int(static_cast<int64_t>(op.state.bytes)));
  }
  return ToJson(MakeObject(
             {{"stages", Value::List(outside)}, {"operators", Value::List(operators)}})) +
         "\n";
}

}  // namespace

std::string Explain(const Blueprint& blueprint, PlanFormat format, bool analyze, Stages stages) {
  const std::vector<Described> all = Describe(blueprint, analyze);
  if (format == PlanFormat::kText) return AsText(all, analyze, stages);
  return format == PlanFormat::kDot ? AsDot(all, analyze, stages) : AsJson(all, analyze, stages);
}

}  // namespace freshet::lower
