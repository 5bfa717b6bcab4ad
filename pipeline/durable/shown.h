// What each view last showed its sinks: the sum of the deltas that they have confirmed.
#pragma once

#include "pipeline/durable/parcel.h"

namespace freshet::durable {

// One view's, in memory.
class Shown {
 public:
  // As it will be once these parcels are confirmed.
  static absl::StatusOr<Shown> Read(const Archive& archive, const std::string& view,
                                    std::span<const Parcel> unconfirmed = {});

  std::vector<Delta> Rows() const;  // In no order.
  // What turns it into `whole`, which has only upserts. If the view has gained or lost its key,
  // that takes two changes.
  std::vector<ViewChange> DifferenceTo(const ViewChange& whole) &&;

 private:
  void Apply(const ViewChange& change);
  Deltas TakeDifference(bool keyed, std::span<const Delta> upserts);

  dbsp::HashTable<dbsp::Posting> rows_;    // Documents, by key.
  dbsp::HashTable<dbsp::Posting> copies_;  // Their numbers, by document.
};

// Moves parcels from the log into what is shown.
//
// State: the number of copies of each document of a bag view, by fingerprint.
class ShownKeeper {
 public:
  explicit ShownKeeper(Archive& archive) : archive_(archive) {}

  absl::Status Confirm(std::span<const std::shared_ptr<Parcel>> parcels);

 private:
  struct Count {
    Value key;
    dbsp::Weight copies = 0;
  };
  absl::Status Add(const ViewChange& change, std::map<Collection, dbsp::Postings>& drafts);
  absl::StatusOr<dbsp::HashTable<Count>*> CountsOf(const Collection& collection);

  Archive& archive_;
  std::map<Collection, dbsp::HashTable<Count>> counts_;
};

}  // namespace freshet::durable
