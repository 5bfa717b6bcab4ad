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
  // Tells each source and each exit where it stands.
  absl::Status Resume(std::span<Route> routes, const std::string& state_id, Archive& archive) const;

 private:
  std::optional<Bookmark> Offer(const std::string& origin, Route& route) const;

  std::map<std::string, ByReader> by_origin_;
};

}  // namespace freshet::durable
