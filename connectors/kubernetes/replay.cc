#include "connectors/kubernetes/replay.h"

#include <list>

#include "connectors/formats/cdc/decoders.h"
#include "connectors/formats/lenient.h"
#include "connectors/kubernetes/tracker.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

class Replay final : public Transform {
 public:
  Replay(std::unique_ptr<Transform> decoder, const std::vector<Selection>& selections,
         const Targets& targets)
      : decoder_(std::move(decoder)) {
    for (const Target& target : targets) {
      const auto own = std::ranges::find(selections, target.spec->name, &Selection::name);
      readers_.emplace_back(target, own == selections.end() ? Selection::Named(target.name) : *own);
    }
  }

  void Apply(Batch& batch) override {
    decoder_->Apply(batch);
    for (Record& record : std::exchange(batch.records, {})) {
      const bool more = std::exchange(record.more, true);
      // With no tables of its own, the decoder calls every table unknown.
      if (record.kind == Record::kUnknownTable) Distribute(record, batch.records);
      batch.records.emplace_back(std::move(record)).more = more;
    }
  }

 private:
  struct Reader {
    Reader(const Target& target, Selection own)
        : table(target.table), takes_all(target.name == kEveryTable), selection(std::move(own)) {}

    bool Takes(const std::string& kind, const Value& object) const {
      const ResourceName& wanted = selection.resource;
      const std::string_view api_version = TextOf(FieldOf(object, "apiVersion"));
      const std::string_view group = api_version.substr(0, api_version.find('/'));
      const bool is_of_group = api_version.empty() || !wanted.group ||
                               *wanted.group == (group == api_version ? "" : group);
      return takes_all || (is_of_group && KubernetesStem(kind) == KubernetesStem(wanted.kind));
    }

    std::vector<Change> ChangesFor(const Change& change) {
      if (change.op == Change::kTruncate || !change.doc.is_object()) return {change};
      std::vector<Change> changes;
      if (change.op == Change::kDelete || !selection.Selects(change.doc)) {
        tracker.NoteDeleted(change.doc, changes);
      } else {
        tracker.NoteAlive(change.doc, changes);
      }
      return changes;
    }

    uint32_t table;
    bool takes_all;
    Selection selection;
    Tracker tracker{selection};
  };

  void Distribute(Record& record, std::vector<Record>& records) {
    for (Reader& reader : readers_) {
      if (!reader.Takes(record.problem, record.change.doc)) continue;
      record.kind = Record::kNothing;
      for (Change& change : reader.ChangesFor(record.change)) {
        change.table = reader.table;
        records.push_back({.more = true,
                           .change = std::move(change),
                           .position = record.position,
                           .raw = record.raw});
      }
    }
  }

  std::unique_ptr<Transform> decoder_;
  std::list<Reader> readers_;
};

}  // namespace

Module Replaying(Module files, std::vector<Selection> selections) {
  files.keeps_state = true;
  files.stem = nullptr;
  files.transform = [decode = files.transform,
                     selections = std::move(selections)](const Targets& targets) {
    return std::make_unique<Replay>(decode({}), selections, targets);
  };
  return files;
}

}  // namespace freshet::kubernetes
