// How far each table or stage has read in each stream, by [origin, reader].
#pragma once

#include <set>

#include "pipeline/durable/archive.h"
#include "pipeline/runtime/courier.h"

namespace freshet::durable {

dbsp::Postings PostingsOf(std::span<const Advance> advances);

class StoredBookmarks {
 public:
  using ByReader = std::map<std::string, Bookmark>;

  static absl::StatusOr<StoredBookmarks> Read(Archive& archive);

  const std::map<std::string, ByReader>& by_origin() const { return by_origin_; }
  // That table or stage will read everything from the start.
  void Forget(const std::string& reader, Archive& archive);
  // Tells each source and each exit where it stands. Gives what it and each source agreed on.
  absl::StatusOr<std::vector<SourceHistory>> Resume(std::span<Route> routes,
                                                    const std::string& state_id,
                                                    Archive& archive) const;
  // The streams of servers that have fed this table and no longer do, given what Resume() gave.
  std::set<std::string> Abandoned(const TableSpec& table, std::span<const Route> routes,
                                  std::span<const SourceHistory> histories) const;

 private:
  std::optional<Bookmark> Offer(const std::string& origin, Route& route) const;

  std::map<std::string, ByReader> by_origin_;
};

}  // namespace freshet::durable
