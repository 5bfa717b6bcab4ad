#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "cli/answers.h"
#include "cli/job.h"
#include "cli/sampler.h"
#include "connectors/formats/tabular.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "expr/terminal.h"
#include "pipeline/names.h"
#include "pipeline/spec/yaml.h"

namespace freshet::cli {
namespace {

std::vector<Value> KeyOf(const InputSample& input, const std::string& name,
                         const TableSample& table) {
  std::vector<Value> key;
  if (input.known_keys.contains(name)) {
    for (const std::string& column : input.known_keys.at(name)) key.push_back(Value::Text(column));
    return key;
  }
  key.reserve(input.key.size());
  for (const expr::Path& part : input.key) key.push_back(Value::Text(part.ToString()));
  if (!key.empty()) return key;
  for (const TableSample::Field* field : table.LikelyKey(name, input.of_changes))
    key.push_back(Value::Text(field->name()));
  return key;
}

// A missing field counts as null.
double NullShare(const TableSample& table, const TableSample::Field& field) {
  return static_cast<double>(table.rows() - field.present()) / static_cast<double>(table.rows());
}

std::string ExampleOf(const TableSample::Field& field) {
  constexpr size_t kWidest = 40;
  if (field.example.is_object()) return "";
  const std::string whole = Excerpt(field.example);
  const std::string start(FirstColumns(whole, kWidest));
  return start == whole ? whole : start + "...";
}

std::string ForPeople(const InputSample& input) {
  std::string text = Cat(input.stage.place.file, ": ", input.format,
                         input.is_whole ? "" : ", sampled from its start",
                         input.tables.empty() ? ", with no rows" : "", "\n");
  for (const auto& [name, table] : input.tables) {
    const std::vector<Value> key = KeyOf(input, name, table);
    const auto append = [](std::string* out, const Value& part) { *out += part.as_text(); };
    text += Cat("\n", name, ": ", Count(table.rows(), "row"), key.empty() ? ", no " : ", ",
                input.known_keys.empty() ? "likely key" : "key", key.empty() ? "" : " ",
                absl::StrJoin(key, ", ", append),
                table.has_more_fields() ? "; it has more fields than these" : "", "\n");
    if (table.fields().empty()) continue;
    std::vector<Value> rows;
    for (const TableSample::Field& field : table.fields()) {
      rows.push_back(MakeObject(
          {{"field", Value::Text(field.name())},
           {"type", Value::Text(field.types())},
           {"null", Value::Text(absl::StrFormat("%.3g%%", 100 * NullShare(table, field)))},
           {"example", Value::Text(ExampleOf(field))}}));
    }
    const std::string fields = AlignedTable({{"field", "type", "null", "example"}}, rows);
    text += fields.substr(0, fields.rfind('('));  // Its count of rows would mislead.
  }
  return text;
}

std::string ForPrograms(const InputSample& input) {
  std::string text;
  for (const auto& [name, table] : input.tables) {
    std::vector<Value> fields;
    for (const TableSample::Field& field : table.fields()) {
      fields.push_back(MakeObject({{"name", Value::Text(field.name())},
                                   {"type", Value::Text(field.types())},
                                   {"null_share", Value::Double(NullShare(table, field))}}));
    }
    text += ToJson(MakeObject({{"input", Value::Text(input.stage.place.file)},
                               {"format", Value::Text(input.format)},
                               {"complete", Value::Bool(input.is_whole)},
                               {"table", Value::Text(name)},
                               {"rows", Value::Int(table.rows())},
                               {"key", Value::List(KeyOf(input, name, table))},
                               {"fields", Value::List(fields)}}));
    text += "\n";
  }
  return text;
}

// A source for each input, and for each table a view that counts it.
class StarterSpec {
 public:
  void Add(const InputSample& input) {
    const Value source = NewName("source");
    Value config = input.stage.config.ToValue();
    if (const Value* path = config.Find("path"))
      config.Set(Value::Text("path"),
                 Value::Text(absl::StrReplaceAll(std::string(path->as_text()), {{"${", "$${"}})));
    stages_.Set(source,
                MakeObject({{"module", Value::Text(input.stage.module)}, {"config", config}}));
    for (const auto& [written, sample] : input.tables) {
      const Value name = NewName(written);
      Value table = MakeObject({});
      if (const std::vector<Value> key = KeyOf(input, written, sample); !key.empty())
        table.Set(Value::Text("key"), key.size() == 1 ? key[0] : Value::List(key));
      table.Set(Value::Text("inputs"), Value::List({source}));
      if (input.of_changes && (input.stage.undivided || name.as_text() != written))
        table.Set(Value::Text("from"), Value::Text(input.stage.undivided ? kEveryTable : written));
      tables_.Set(name, table);
      views_.Set(
          NewName(Cat(name.as_text(), "_count")),
          MakeObject(
              {{"sql", Value::Text(Cat("SELECT count(*) AS n FROM \"", name.as_text(), "\""))}}));
    }
  }

  std::string Text() const {
    return ToYaml(Located::From(
        MakeObject({{"tables", tables_}, {"views", views_}, {"pipeline", stages_}}), {}));
  }

 private:
  // One that is free, and is a plain word.
  Value NewName(std::string wanted) {
    std::ranges::replace_if(
        wanted, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); }, '_');
    if (IsInternalName(wanted)) wanted.insert(0, "t");
    std::string name = wanted;
    for (int number = 2; std::ranges::count(names_, name) != 0; ++number)
      name = Cat(wanted, number);
    return Value::Text(names_.emplace_back(name));
  }

  std::vector<std::string> names_;
  Value tables_ = MakeObject({});
  Value views_ = MakeObject({});
  Value stages_ = MakeObject({});
};

}  // namespace

absl::StatusOr<ExitStatus> DescribeCommand(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const Spec declared, LoadIfNamed(arguments));
  ASSIGN_OR_RETURN(const std::shared_ptr<PluginHost> host, PluginHost::Of(declared, arguments));
  std::vector<InputArgument> inputs;
  for (const std::string& written : arguments.inputs) {
    ASSIGN_OR_RETURN(const std::vector<InputArgument> listed,
                     ListInputs(written, *host->plugins()));
    inputs.insert(inputs.end(), listed.begin(), listed.end());
  }
  StarterSpec spec;
  RunSummary summary;
  for (const InputArgument& each : inputs) {
    ASSIGN_OR_RETURN(const InputSample input,
                     SampleInput(each, arguments, *host->plugins(), console));
    summary.rejected_records += input.unreadable;
    if (arguments.output == "spec") {
      spec.Add(input);
    } else if (arguments.output == "json") {
      RETURN_IF_ERROR(PrintText(ForPrograms(input)));
    } else {
      RETURN_IF_ERROR(PrintText(Cat(&each == inputs.data() ? "" : "\n", ForPeople(input))));
    }
  }
  if (arguments.output == "spec") RETURN_IF_ERROR(PrintText(spec.Text()));
  return Conclude(summary, 0, console);
}

}  // namespace freshet::cli
