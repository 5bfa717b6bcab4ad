// Puts records through a chain of plugins, each once, and remembers nothing. Of changes that go on
// to tables, it transforms the documents that are upserted. Any other record goes whole.

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "plugins/stages/modules.h"
#include "plugins/stages/table_finder.h"

namespace freshet {
namespace {

class HandlerChain final : public Transform {
 public:
  HandlerChain(std::string stage, const Plugins& plugins, Carries takes, Carries gives)
      : stage_(std::move(stage)), plugins_(plugins), takes_(takes), gives_(gives) {}

  void Apply(Batch& batch) override {
    const bool as_text = takes_ != Carries::kRows && gives_ != Carries::kRowChanges;
    if (as_text && takes_ == Carries::kChanges) KeepOneForEachText(batch.records);
    std::vector<Passage> passages;
    for (size_t i = 0; i < batch.records.size(); ++i) {
      const Record& record = batch.records[i];
      if (!IsTransformed(record)) continue;
      passages.push_back(
          {i, {as_text ? Payload::OfBytes(record.raw) : Payload{record.change.doc}}});
    }
    for (Plugin* plugin : plugins_.ListedBy(stage_)) {
      if (plugin->is_active()) Pass(*plugin, batch, passages);
    }
    auto passage = passages.begin();
    for (size_t i = 0; Record & input : std::exchange(batch.records, {})) {
      if (passage != passages.end() && passage->record == i) {
        AddResults(input, *passage++, batch);
      } else {
        batch.records.push_back(std::move(input));
      }
      ++i;
    }
  }

 private:
  // What one record has become so far.
  struct Passage {
    size_t record;
    std::vector<Payload> outputs;
    // With what was rejected, if that is not the record.
    std::vector<std::pair<std::string, std::optional<Payload>>> errors;
    const Plugin* last = nullptr;  // Null if none is active.

    std::string NotJson(const std::string& cause) const {
      return last == nullptr ? cause : last->Signed(Cat("its output is not JSON: ", cause));
    }
  };

  static void KeepOneForEachText(std::vector<Record>& records) {
    std::erase_if(records, [](const Record& record) {
      return record.more && record.kind < Record::kUnreadable;
    });
    for (Record& record : records) {
      if (record.kind < Record::kNothing)
        record = {.kind = Record::kUnknownTable, .position = record.position, .raw = record.raw};
    }
  }

  static bool IsTransformed(const Record& record) {
    return record.is_data() &&
           (record.change.op == Change::kUpsert || record.change.op == Change::kUpdate);
  }

  void Pass(Plugin& plugin, const Batch& batch, std::span<Passage> passages) const {
    std::vector<Request> requests;
    for (Passage& passage : passages) {
      for (Payload& payload : passage.outputs)
        requests.push_back(
            {std::move(payload), batch.file, batch.records[passage.record].position.line});
    }
    if (requests.empty()) return;
    std::vector<Answer> answers = plugin.Ask(stage_, requests);
    std::span<Answer> rest = answers;
    for (Passage& passage : passages) {
      const size_t count = std::exchange(passage.outputs, {}).size();
      for (Answer& answer : rest.first(count)) {
        std::ranges::move(answer.outputs, std::back_inserter(passage.outputs));
        for (Payload& reject : answer.rejects)
          passage.errors.emplace_back(answer.problem, std::move(reject));
        if (answer.verdict != Answer::kDone)
          passage.errors.emplace_back(answer.problem, std::nullopt);
      }
      passage.last = &plugin;
      rest = rest.subspan(count);
    }
  }

  static std::string_view Kept(const Payload& payload, Batch& batch) {
    std::string& text = batch.texts.emplace_back(payload.Bytes());
    text.append(JsonReader::kPadding, ' ');
    return {text.data(), text.size() - JsonReader::kPadding};
  }

  // A record whose outputs are not all good gives none of them.
  void AddResults(const Record& input, Passage& passage, Batch& batch) {
    if (!input.change.unchanged.is_null() && !std::exchange(has_warned_, true)) {
      batch.records.push_back(
          {.kind = Record::kWarning,
           .more = true,
           .position = input.position,
           .problem =
               Cat("an update may leave out values that did not change, so the plugins of stage ",
                   Quote(stage_), " do not see those; @transform in a view gets whole rows")});
    }
    std::vector<Record> outputs;
    for (const Payload& payload : passage.outputs) {
      Record& output = outputs.emplace_back(input);
      if (takes_ == Carries::kLines) {
        output.raw = Kept(payload, batch);
      } else if (absl::StatusOr<Value> doc = payload.Document(); doc.ok()) {
        output.change.doc = *std::move(doc);
        if (input.untransformed.is_null()) output.untransformed = input.change.doc;
      } else {
        passage.errors.emplace_back(passage.NotJson(MessageOf(doc.status())), std::nullopt);
      }
    }
    bool has_failed = false;
    for (const auto& [problem, reject] : passage.errors) {
      if (!reject && std::exchange(has_failed, true)) continue;
      batch.records.push_back({.kind = Record::kUnreadable,
                               .more = takes_ != Carries::kLines,
                               .is_of_plugin = passage.last != nullptr,
                               .position = input.position,
                               .raw = reject ? Kept(*reject, batch) : input.raw,
                               .problem = problem});
    }
    if (has_failed || outputs.empty())
      outputs = {{.kind = Record::kNothing, .position = input.position, .raw = input.raw}};
    for (Record& output : outputs) {
      output.more = &output == &outputs.back() ? input.more : takes_ != Carries::kLines;
      batch.records.push_back(std::move(output));
    }
  }

  std::string stage_;
  const Plugins& plugins_;
  Carries takes_;
  Carries gives_;
  bool has_warned_ = false;
};

absl::StatusOr<Module> TransformOf(const Module& input, Carries wanted, const std::string& stage,
                                   Plugins& plugins) {
  if (input.gives == Carries::kBytes)
    return Invalid(
        "a transform stage takes records, and this gives chunks of bytes; add a parse-lines stage, "
        "or give the source a format");
  if (input.gives == Carries::kDeltas || input.gives == Carries::kNothing)
    return Invalid(
        "a transform stage takes the records of a source; for a table or a view, use @transform in "
        "a view");
  Module module{.takes = input.gives, .gives = Carries::kRows, .keeps_state = true};
  if (input.gives == Carries::kLines) module.gives = Carries::kLines;
  if (NamesTables(input.gives) && wanted == Carries::kChanges) {
    module.gives = Carries::kRowChanges;
    module.has_unchanged = input.has_unchanged;
    module.key = input.key;
    module.stem = input.stem;
  } else if (input.gives == Carries::kRowChanges) {
    return Invalid("these changes are transformed for tables, and this stage leads to none");
  }
  module.prepare = [stage, &plugins, takes = module.takes, gives = module.gives] {
    return std::make_unique<HandlerChain>(stage, plugins, takes, gives);
  };
  if (module.gives != Carries::kLines)
    module.transform = [input](const Targets& targets) {
      return std::make_unique<TableFinder>(targets, input);
    };
  module.needs_no_reader = plugins.ListedBy(stage).back()->kind() == PluginKind::kDestination;
  return module;
}

}  // namespace

absl::StatusOr<Module> TransformModule(const StageSpec& stage, Plugins& plugins) {
  RETURN_IF_ERROR(Settings::Of(stage, {"plugin"}).status());
  if (stage.inputs.empty())
    return Invalid(stage.place.ToString(), ": stage ", Quote(stage.name),
                   " (transform) needs inputs");
  for (Plugin* plugin : plugins.ListedBy(stage.name)) plugins.Use(*plugin);
  return Module{.for_input = [name = stage.name, &plugins](const Module& input, Carries wanted) {
    return TransformOf(input, wanted, name, plugins);
  }};
}

}  // namespace freshet
