// A sink that gives each of its lines to destinations, as a message.

#include <absl/strings/str_split.h>

#include "connectors/file/line_sink.h"
#include "plugins/stages/modules.h"

namespace freshet {
namespace {

class DestinationSink final : public LineSink {
 public:
  DestinationSink(std::string stage, const Plugins& plugins, bool marks)
      : LineSink(Descriptor(-1), {.marks = marks}), stage_(std::move(stage)), plugins_(plugins) {}

 private:
  // A delta that is left out would leave its reader wrong for good, so a failure ends the run.
  absl::Status Send(std::string_view lines) override {
    std::vector<Request> requests;
    for (const absl::string_view line :
         absl::StrSplit(absl::string_view(lines.data(), lines.size()), '\n', absl::SkipEmpty()))
      requests.push_back({Payload::OfBytes({line.data(), line.size()})});
    for (Plugin* plugin : plugins_.ListedBy(stage_)) {
      if (requests.empty() || !plugin->is_active()) continue;
      for (const Answer& answer : plugin->Ask(stage_, requests)) {
        if (answer.verdict != Answer::kDone) return absl::UnavailableError(answer.problem);
      }
    }
    return absl::OkStatus();
  }

  std::string stage_;
  const Plugins& plugins_;
};

}  // namespace

absl::StatusOr<Module> DestinationsModule(const StageSpec& stage, Plugins& plugins, bool marks) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage, {"plugin", "marks"}));
  RETURN_IF_ERROR(settings.Read("marks", marks));
  Module module;
  module.sink = [name = stage.name, &plugins, marks](
                    const SinkInputs& /*inputs*/,
                    dbsp::Workers& /*workers*/) -> absl::StatusOr<std::unique_ptr<Sink>> {
    for (Plugin* plugin : plugins.ListedBy(name)) {
      if (plugin->is_active()) RETURN_IF_ERROR(plugin->Start().status());
    }
    return std::make_unique<DestinationSink>(name, plugins, marks);
  };
  module.check_inputs = [place = stage.place](const SinkInputs& inputs) {
    if (std::ranges::count(inputs.carries, Carries::kBytes) == 0) return absl::OkStatus();
    return Invalid(place.ToString(),
                   ": a destination takes whole records; add a parse-lines stage before it");
  };
  return module;
}

}  // namespace freshet
