// Turns pgoutput's messages, in version 1 of its protocol, into a parcel's events and marks. They
// are whole transactions, in the order of their commits. Only a commit has an offset, which is its
// end in the log.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "connectors/postgres/session.h"

namespace freshet::postgres {

class Transcriber {
 public:
  // The check is made when the log names a table that the parcel's catalogue lacks.
  Transcriber(Progress& progress, Parcel& parcel, std::function<absl::Status()> check_catalog);

  absl::Status Take(std::string_view message);
  // Marks what the server has read and found nothing in, so that it is confirmed like a commit.
  // False if there is no such stretch.
  bool PassIdleLog();
  // Asks for a new snapshot. Gives the failure that ends this session.
  absl::Status StartOver(const std::string& reason);

  // Whether the latest transaction is old or large, so that more is likely to follow at once.
  bool is_behind() const { return is_behind_; }

 private:
  struct Home {
    uint32_t table;
    uint32_t part;
  };

  void Begin(uint64_t micros_ago);
  bool IsNew();
  void Advance(Record::Kind mark, Lsn to);
  std::span<const Home> HomesOf(uint32_t oid) const;
  void AddRow(Event::Kind kind, WireReader wire);
  absl::Status CheckRelation(WireReader wire);
  absl::Status Truncate(WireReader wire);

  Progress& progress_;
  Parcel& parcel_;
  const std::function<absl::Status()> check_catalog_;
  const std::vector<SourceTable>& tables_;
  absl::flat_hash_map<uint32_t, std::vector<Home>> homes_;  // By oid.

  Lsn passed_ = 0;       // How far the server says that it has read.
  int64_t changes_ = 0;  // Of the current transaction.
  bool is_behind_ = false;
};

}  // namespace freshet::postgres
