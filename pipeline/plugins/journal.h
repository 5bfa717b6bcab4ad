// Every document's latest answer from a plugin, which a from-scratch evaluation must be given.
// It forgets nothing, so it is for checking an engine and not for running one.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "dbsp/value/compare.h"

namespace freshet {

class AnswerJournal {
 public:
  using Outputs = std::optional<std::vector<Value>>;  // nullopt if the document failed.

  // `salt` is the plan node's. Shards call this at once.
  void Note(uint64_t salt, const Value& doc, Outputs outputs) {
    const std::lock_guard lock(mutex_);
    answers_[salt][doc] = std::move(outputs);
  }
  // Between steps. Null if the plugin was never asked.
  const Outputs* Find(uint64_t salt, const Value& doc) const {
    const auto node = answers_.find(salt);
    return node == answers_.end() || !node->second.contains(doc) ? nullptr : &node->second.at(doc);
  }

 private:
  std::mutex mutex_;
  std::map<uint64_t, std::map<Value, Outputs, SpelledLess>> answers_;
};

}  // namespace freshet
