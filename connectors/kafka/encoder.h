// Turns what a sink is given into messages. Their values are the lines that a file would get.
//
// A keyed view's messages have its key, spelled alike for all values that are equal, since that is
// what compaction compares.
#pragma once

#include "pipeline/runtime/module.h"

namespace freshet::kafka {

struct Encoding {
  std::string format = "json";
  bool marks = false;
};

// An empty key is none. With a key, an empty value is a tombstone.
using MessageTaker = std::function<void(std::string_view key, std::string_view value)>;

class KeyWriter {
 public:
  explicit KeyWriter(const SinkInputs& inputs);

  // An object, if the view is the only one and its key's parts are plain fields. Otherwise a list,
  // which starts with the view if there may be others.
  std::string Write(std::string_view view, const Value& key) const;
  std::string Pattern() const;  // Differs if the same keys would be written in another way.

 private:
  bool names_view_;
  std::vector<std::string> fields_;  // As JSON.
};

// Each call gives all its messages before it returns. Resume() only recalls what it needs.
std::unique_ptr<Sink> NewEncoder(const Encoding& encoding, const KeyWriter& keys,
                                 MessageTaker take);

}  // namespace freshet::kafka
