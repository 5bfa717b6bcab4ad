#include "connectors/postgres/inbox.h"

namespace freshet::postgres {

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
  Mailbox::Put(parcel, parcel.size());
  parcel.items.clear();
  parcel.bytes.clear();
  if (parcel.bytes.capacity() > kFullBytes) parcel.bytes.shrink_to_fit();
}

}  // namespace freshet::postgres
