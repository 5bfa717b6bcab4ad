// Puts records through a chain of plugins, each once, and remembers nothing. Lines stay lines, and
// of changes it transforms the documents that are upserted.

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "plugins/stages/modules.h"

namespace freshet {
namespace {

class HandlerChain final : public Transform {
 public:
  HandlerChain(std::string stage, const Plugins& plugins, Carries takes)
      : stage_(std::move(stage)), plugins_(plugins), takes_(takes) {}

  void Apply(Batch& batch) override {
    std::vector<Passage> passages;
    for (size_t i = 0; i < batch.records.size(); ++i) {
      const Record& record = batch.records[i];
      if (!IsTransformed(record)) continue;
      const bool as_text = takes_ == Carries::kLines || takes_ == Carries::kDocuments;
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
    std::vector<std::pair<std::string, std::optional<Payload>>>
        errors;  // With what was rejected, if not the record.
    const Plugin* last = nullptr;
  };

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
  void AddResults(const Record& input, Passage& passage, Batch& batch) const {
    std::vector<Record> outputs;
    for (const Payload& payload : passage.outputs) {
      Record& output = outputs.emplace_back(input);
      if (takes_ == Carries::kLines) {
        output.raw = Kept(payload, batch);
      } else if (absl::StatusOr<Value> doc = payload.Document(); doc.ok()) {
        output.change.doc = *std::move(doc);
        output.before = input.before.is_null() ? input.change.doc : input.before;
      } else {
        passage.errors.emplace_back(
            passage.last->Signed(Cat("its output is not JSON: ", MessageOf(doc.status()))),
            std::nullopt);
      }
    }
    bool has_failed = false;
    for (const auto& [problem, reject] : passage.errors) {
      if (!reject && std::exchange(has_failed, true)) continue;
      batch.records.push_back({.kind = Record::kUnreadable,
                               .more = takes_ != Carries::kLines,
                               .is_of_plugin = true,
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
};

// Gives each record to its table.
class TableFinder final : public Transform {
 public:
  TableFinder(Targets targets, bool of_changes, decltype(Module::stem) stem)
      : targets_(std::move(targets)), of_changes_(of_changes), stem_(std::move(stem)) {}

  void Apply(Batch& batch) override {
    for (Record& record : batch.records) {
      if (record.kind != Record::kUnknownTable) continue;
      const auto target = std::ranges::find_if(targets_, [&](const Target& each) {
        return !of_changes_ || each.name == kEveryTable || each.name == record.problem ||
               (stem_ && stem_(each.name) == stem_(record.problem));
      });
      if (target == targets_.end()) continue;
      record.kind = Record::kChange;
      record.change.table = target->table;
      if (of_changes_ && !record.change.keyed) KeepKey(*target->spec, record);
    }
  }

 private:
  // Deletes pass as they are, so they find only a row that has its input's key.
  static void KeepKey(const TableSpec& table, Record& record) {
    std::vector<Value> parts;
    for (const expr::Path& part : table.key) {
      const Value* found = part.First(record.before);
      parts.push_back(found == nullptr ? kNull : *found);
    }
    if (std::ranges::all_of(parts, &Value::is_null)) return;
    record.change.keyed = true;
    record.change.key = PackKey(parts);
  }

  Targets targets_;
  bool of_changes_;
  decltype(Module::stem) stem_;
};

absl::StatusOr<Module> TransformOf(const Module& input, const std::string& stage,
                                   Plugins& plugins) {
  if (input.gives == Carries::kBytes)
    return Invalid(
        "a transform stage takes records, and this gives chunks of bytes; add a parse-lines stage, "
        "or give the source a format");
  if (input.gives == Carries::kDeltas || input.gives == Carries::kNothing)
    return Invalid(
        "a transform stage takes the records of a source; for a table or a view, use @transform in "
        "a view");
  const bool of_changes = NamesTables(input.gives);
  Module module{.takes = input.gives,
                .gives = of_changes ? Carries::kRowChanges : Carries::kRows,
                .keeps_state = true,
                .has_unchanged = input.has_unchanged,
                .key = input.key,
                .stem = input.stem};
  module.prepare = [stage, &plugins, takes = input.gives] {
    return std::make_unique<HandlerChain>(stage, plugins, takes);
  };
  module.needs_no_reader = plugins.ListedBy(stage).back()->kind() == PluginKind::kDestination;
  if (input.gives == Carries::kLines) {
    module.gives = Carries::kLines;
  } else {
    module.transform = [of_changes, stem = input.stem](const Targets& targets) {
      return std::make_unique<TableFinder>(targets, of_changes, stem);
    };
  }
  return module;
}

}  // namespace

absl::StatusOr<Module> TransformModule(const StageSpec& stage, Plugins& plugins) {
  RETURN_IF_ERROR(Settings::Of(stage, {"plugin"}).status());
  if (stage.inputs.empty())
    return Invalid(stage.place.ToString(), ": stage ", Quote(stage.name),
                   " (transform) needs inputs");
  for (Plugin* plugin : plugins.ListedBy(stage.name)) plugins.Use(*plugin);
  return Module{.for_input = [name = stage.name, &plugins](const Module& input) {
    return TransformOf(input, name, plugins);
  }};
}

}  // namespace freshet
