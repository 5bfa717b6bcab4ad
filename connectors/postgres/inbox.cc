#include "connectors/postgres/inbox.h"

namespace freshet::postgres {
namespace {

constexpr size_t kInboxSize = size_t{4} << 20;

}  // namespace

Event Event::From(std::string_view raw) {
  WireReader wire(raw);
  return {static_cast<Kind>(wire.Take<char>()), wire.Take<uint32_t>(), wire.Take<uint32_t>(),
          wire.rest()};
}

void Parcel::Add(const Event& event) {
  bytes.push_back(event.kind);
  AppendToWire(event.table, bytes);
  AppendToWire(event.part, bytes);
  bytes.insert(bytes.end(), event.body.begin(), event.body.end());
  Mark(Record::kRaw);
}

void Inbox::Put(Parcel& parcel) {
  if (parcel.items.empty()) return;
  bool was_empty = false;
  {
    const std::lock_guard lock(mutex_);
    was_empty = parcels_.empty();
    size_ += parcels_.emplace_back(parcel).size();
  }
  if (was_empty) bell_.Ring();
  parcel.items.clear();
  parcel.bytes.clear();
  if (parcel.bytes.capacity() > kInboxSize) parcel.bytes.shrink_to_fit();
}

bool Inbox::WaitForRoom(std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  return has_room_.wait_for(lock, longest, [&] { return size_ < kInboxSize; });
}

void Inbox::Close(absl::Status failure) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(failure);
  bell_.Ring();
}

absl::StatusOr<bool> Inbox::Take(Parcel& parcel) {
  const std::lock_guard lock(mutex_);
  if (parcels_.size() <= 1) bell_.Answer();
  if (parcels_.empty()) {
    RETURN_IF_ERROR(failure_);
    return false;
  }
  parcel = std::move(parcels_.front());
  parcels_.pop_front();
  size_ -= parcel.size();
  has_room_.notify_one();
  return !parcels_.empty() || !failure_.ok();
}

}  // namespace freshet::postgres
