// What the decoders of other systems' events share: one text becomes any number of records, and an
// event on a row becomes the changes that its table needs, with a key or without.
#pragma once

#include <optional>
#include <set>

#include "connectors/formats/destination.h"
#include "connectors/formats/format.h"
#include "connectors/formats/lenient.h"

namespace freshet {

class EventDecoder : public Transform {
 public:
  void Apply(Batch& batch) final;

 protected:
  struct Event {
    Change::Op op = Change::kUpsert;
    Value before;  // Of an update, if the stream has it: the old row, or its key.
    Value row;
    Value unchanged;              // As in a Change.
    std::vector<expr::Path> key;  // If the stream knows it.
    bool may_move = false;        // Of a delete that may be the first half of a change of key.
  };

  EventDecoder(const Format& format, const Targets& targets);

  // If it fails, what it has emitted is dropped.
  virtual absl::Status Decode(std::string_view text) = 0;

  // Parses a text that must be an object, and builds all of it.
  absl::StatusOr<Value> ReadObject(std::string_view text);
  // The text last parsed, with fractions as text.
  const Value& Written();

  // The table that takes the events of `name`, perhaps as `qualifier.name`. Null, after a record
  // that says so, if there is none.
  absl::StatusOr<const Destination*> Find(const Value& name, std::span<const Value> qualifiers);
  const Destination* Choose(std::string_view name,
                            const std::function<bool(std::string_view)>& fits);
  const Projection& NeededBy(const Destination& table) const { return table.NeededIn(needed_); }

  // For the table last found.
  void Emit(const Destination& table, Event event);
  void Mark(Record::Kind kind, Value id = {});
  void WarnOnce(const std::string& warning);

  // From a list of column names, or anything else for none.
  static std::vector<expr::Path> KeyNamed(const Value& names);
  // `row` with the fields of `old` in their places.
  static Value Overlaid(Value row, const Value& old);

  JsonReader reader_;

 private:
  Record& Add(Record::Kind kind);
  Change& AddChange(const Destination& table, Change::Op op, Value doc,
                    std::span<const expr::Path> key);

  std::vector<Destination> destinations_;
  std::span<const Projection* const> needed_;
  std::vector<Record> records_;
  const Record* text_ = nullptr;
  std::string table_name_;
  std::optional<Value> written_;
  std::set<std::string> warned_;
};

}  // namespace freshet
