#include "pipeline/durable/bookmarks.h"

namespace freshet::durable {
namespace {

Value BookmarkKey(const std::string& origin, const std::string& reader) {
  return Value::List({Value::Text(origin), Value::Text(reader)});
}

bool FeedsTable(const Route& route, const std::string& table) {
  return std::ranges::any_of(route.exits, [&](const Route::Exit& exit) {
    return std::ranges::any_of(exit.readers, [&](const Route::Reader& reader) {
      return Route::Reader::IsNameOf(reader.name, table);
    });
  });
}

}  // namespace

dbsp::Postings PostingsOf(std::span<const Advance> advances) {
  dbsp::Postings postings;
  for (const Advance& advance : advances) {
    const uint64_t offset = advance.bookmark.offset;
    if (advance.origin.empty()) continue;
    const Value place = Value::List(
        {Value::Int(static_cast<int64_t>(offset)), advance.source->NoteFor(advance.bookmark)});
    for (const Route::Reader& reader : advance.exit->readers) {
      if (reader.UsedOf(advance.origin) < offset)
        postings.push_back({BookmarkKey(advance.origin, reader.name), place});
    }
  }
  return postings;
}

absl::StatusOr<StoredBookmarks> StoredBookmarks::Read(Archive& archive) {
  StoredBookmarks stored;
  RETURN_IF_ERROR(archive.Read({Collection::kBookmarks}, [&](const dbsp::Posting& entry) {
    stored.by_origin_[std::string(entry.key[0].as_text())][std::string(entry.key[1].as_text())] = {
        static_cast<uint64_t>(entry.value[0].as_int()), entry.value[1]};
    return absl::OkStatus();
  }));
  return stored;
}

void StoredBookmarks::Forget(const std::string& reader, Archive& archive) {
  for (auto& origin : by_origin_) {
    std::erase_if(origin.second, [&](const auto& each) {
      if (!Route::Reader::IsNameOf(each.first, reader)) return false;
      archive.Set({Collection::kBookmarks}, BookmarkKey(origin.first, each.first), kNull);
      return true;
    });
  }
}

// The offset of the reader that is furthest behind, with the note of the one furthest ahead.
std::optional<Bookmark> StoredBookmarks::Offer(const std::string& origin, Route& route) const {
  const ByReader& stored = by_origin_.at(origin);
  const Bookmark* furthest = nullptr;
  uint64_t least = UINT64_MAX;
  for (Route::Exit& exit : route.exits) {
    for (Route::Reader& reader : exit.readers) {
      const auto own = stored.find(reader.name);
      if (own == stored.end()) continue;
      reader.used[origin] = own->second.offset;
      if (furthest == nullptr || own->second.offset > furthest->offset) furthest = &own->second;
    }
    least = std::min(least, exit.UsedByAll(origin));
  }
  if (furthest == nullptr) return std::nullopt;
  return Bookmark{least, furthest->note};
}

absl::StatusOr<std::vector<SourceHistory>> StoredBookmarks::Resume(std::span<Route> routes,
                                                                   const std::string& state_id,
                                                                   Archive& archive) const {
  std::vector<SourceHistory> histories;
  std::set<std::string> taken;
  std::set<std::string> obsolete;
  for (Route& route : routes) {
    SourceHistory& history = histories.emplace_back(SourceHistory{.state_id = state_id});
    for (const auto& [origin, readers] : by_origin_) {
      if (taken.contains(origin)) continue;
      if (std::optional<Bookmark> offer = Offer(origin, route)) history.bookmarks[origin] = *offer;
    }
    RETURN_IF_ERROR(route.source->Resume(history));
    taken.insert(history.taken.begin(), history.taken.end());
    obsolete.insert(history.obsolete.begin(), history.obsolete.end());
  }
  for (const auto& [origin, readers] : by_origin_) {
    if (taken.contains(origin) || !obsolete.contains(origin)) continue;
    for (const auto& each : readers)
      archive.Set({Collection::kBookmarks}, BookmarkKey(origin, each.first), kNull);
    for (Route& route : routes) {
      for (Route::Exit& exit : route.exits) {
        for (Route::Reader& reader : exit.readers) reader.used.erase(origin);
      }
    }
  }
  return histories;
}

// Files do not count, since a run over others is the usual way to go on.
std::set<std::string> StoredBookmarks::Abandoned(const TableSpec& table,
                                                 std::span<const Route> routes,
                                                 std::span<const SourceHistory> histories) const {
  std::set<std::string> still_read;
  for (size_t i = 0; i < routes.size(); ++i) {
    if (!FeedsTable(routes[i], table.name)) continue;
    if (histories[i].refills && table.inputs.size() == 1) return {};
    still_read.insert(histories[i].taken.begin(), histories[i].taken.end());
    still_read.insert(histories[i].shared.begin(), histories[i].shared.end());
  }
  std::set<std::string> streams;
  for (const auto& [origin, readers] : by_origin_) {
    if (origin.find(':') != origin.npos && readers.contains(table.name) &&
        !still_read.contains(origin))
      streams.insert(origin.substr(0, origin.rfind('/')));
  }
  return streams;
}

}  // namespace freshet::durable
