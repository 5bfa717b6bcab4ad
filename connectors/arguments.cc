#include "connectors/arguments.h"

#include <algorithm>
#include <filesystem>

#include "connectors/file/bytes.h"
#include "pipeline/spec/secrets.h"

namespace freshet {

// A file's name or a URL may have a `=` of its own.
NamedInput::NamedInput(const std::string& written) : path(written) {
  const size_t equals = written.find('=');
  if (std::error_code unused;
      equals >= written.find("://") || std::filesystem::exists(written, unused))
    return;
  table = written.substr(0, equals);
  path = written.substr(equals + 1);
}

bool NamedInput::is_database() const {
  return path.starts_with("postgresql://") || path.starts_with("postgres://");
}

std::string NamedInput::FormatUnder(const std::string& flag) const {
  if (!flag.empty()) return flag;
  if (IsCsvName(path)) return "csv";
  return table ? "json" : "changes";
}

absl::Status NamedInput::AddTo(Spec& spec, StageSpec stage, const std::string& format) const {
  const std::string shown = WithoutPassword(path);
  if (is_database())
    return Invalid(
        shown,
        ": a database is read through a spec; `freshet describe URL --output spec` writes one");
  if (table && spec.FindTable(*table) == nullptr)
    return Invalid(*table, "=", shown, ": ", UnknownName("table", *table, spec.TableNames()));
  if (!table && (format == "json" || format == "csv") &&
      std::ranges::count(spec.tables, false, &TableSpec::is_of_request) != 1)
    return Invalid("say which table the documents are for: TABLE=", shown);
  const auto earlier = std::ranges::count(spec.stages, true, &StageSpec::is_argument);
  stage.name = earlier == 0 ? "_input" : Cat("_input", earlier + 1);
  stage.undivided = table.has_value();
  for (TableSpec& each : spec.tables) {
    if (table ? *table == each.name : !each.is_of_request)
      each.inputs.push_back(Located::From(Value::Text(stage.name), stage.place));
  }
  spec.stages.insert(spec.stages.begin() + earlier, std::move(stage));
  return absl::OkStatus();
}

StageSpec ArgumentStage(const std::string& name, const std::string& module,
                        const std::string& written) {
  return {.name = name,
          .module = module,
          .config = {.kind = Located::kMap},
          .place = {written},
          .is_argument = true};
}

void Configure(StageSpec& stage, const std::string& key, const Value& value) {
  const Place flag{key == "path" ? stage.place.file : "--" + key};
  stage.config.At(Located::From(Value::Text(key), flag)) = Located::From(value, flag);
}

}  // namespace freshet
