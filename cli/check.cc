#include <algorithm>

#include "cli/answers.h"
#include "cli/job.h"
#include "dbsp/value/shape.h"
#include "pipeline/spec/secrets.h"
#include "pipeline/spec/yaml.h"

namespace freshet::cli {
namespace {

// Tables and views are stages too. Those of a spec in SQL have only their modules.
Located ExpandedGraph(const Spec& spec) {
  const auto text = [](const std::string& word) { return Located::From(Value::Text(word), {}); };
  Located stages{.kind = Located::kMap};
  const auto add = [&](const std::string& name, const std::string& module) -> Located& {
    return stages.At(text(name)) = Located::From(MakeObject({{"module", Value::Text(module)}}), {});
  };
  for (const Entry& entry : spec.entries) {
    Located& stage = add(entry.name.text, entry.module);
    for (size_t i = 0; i < entry.settings.keys.size(); ++i) {
      const Located& setting = entry.settings.items[i];
      if (setting.kind == Located::kScalar || !setting.items.empty())
        stage.At(entry.settings.keys[i]) =
            entry.settings.keys[i].text == "config" ? WithoutSecrets(setting) : setting;
    }
  }
  return {.kind = Located::kMap, .keys = {text("pipeline")}, .items = {stages}};
}

}  // namespace

absl::StatusOr<ExitStatus> CheckCommand(Arguments arguments, Console& console) {
  arguments.is_offline = true;
  ASSIGN_OR_RETURN(const Spec spec, Spec::Load(arguments.spec));
  RETURN_IF_ERROR(Job::Start(spec, arguments, {}, console).status());
  if (arguments.expand) RETURN_IF_ERROR(PrintText(ToYaml(ExpandedGraph(spec))));
  console.Say(Cat(arguments.spec, " is valid: ", Count(std::ssize(spec.tables), "table"), ", ",
                  Count(std::ssize(spec.ViewNames()), "view"),
                  spec.stages.empty() ? "" : ", " + Count(std::ssize(spec.stages), "stage")));
  return kDone;
}

}  // namespace freshet::cli
