// Holds the changes of a transaction back until its commit, so that it goes in whole or not at all.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/runtime/record.h"

namespace freshet {

// Of one stream of records.
class Transactions {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual absl::Status OnCommitted(std::span<Change> changes) = 0;
    virtual absl::Status OnAbandoned(const Error& error, int64_t records) = 0;
  };

  Transactions(std::string stage, Listener& listener)
      : stage_(std::move(stage)), listener_(&listener) {}

  bool is_open() const { return open_.has_value(); }
  // Any mark, and while one is open any record. It keeps a change.
  absl::Status Take(Record& record, const std::string& file);
  absl::Status End();  // Of the input.
  absl::Status Abandon(const std::string& cause);

 private:
  struct Open {
    std::string file;
    int64_t line = 0;
    Value id;
    bool is_implied = false;
    int64_t records = 0;
    std::string raw;
    std::vector<Change> changes;
    std::optional<int64_t> bad_line;
  };

  absl::Status Begin(const Record& mark, const std::string& file);
  absl::Status Commit();

  std::string stage_;
  Listener* listener_;
  std::optional<Open> open_;
};

}  // namespace freshet
