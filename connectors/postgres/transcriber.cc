#include "connectors/postgres/transcriber.h"

#include <algorithm>
#include <map>

namespace freshet::postgres {
namespace {

// The log announces a table before its first change, and again once it has been altered.
bool IsAsAnnounced(const SourceTable& table, const Part& part, WireReader wire) {
  wire.Text();
  wire.Text();
  wire.Take<char>();
  const auto is_next = [&](size_t position) {
    const SourceColumn& column = table.columns[position];
    const bool is_identity = (wire.Take<uint8_t>() & 1) != 0;
    return is_identity == (std::ranges::count(part.identity, column.name) != 0) &&
           wire.Text() == column.name && wire.Take<uint32_t>() == column.type_oid &&
           wire.Take<int32_t>() == column.modifier;
  };
  return wire.Take<uint16_t>() == part.columns.size() && std::ranges::all_of(part.columns, is_next);
}

}  // namespace

Transcriber::Transcriber(Progress& progress, Parcel& parcel,
                         std::function<absl::Status()> check_catalog)
    : progress_(progress),
      parcel_(parcel),
      check_catalog_(std::move(check_catalog)),
      tables_(parcel.catalog->tables) {
  for (uint32_t table = 0; table < tables_.size(); ++table) {
    for (uint32_t part = 0; part < tables_[table].parts.size(); ++part)
      homes_[tables_[table].parts[part].oid].push_back({table, part});
  }
}

absl::Status Transcriber::Take(std::string_view message) {
  WireReader wire(message);
  if (wire.Take<char>() == 'k') {
    passed_ = wire.Take<Lsn>();
    return absl::OkStatus();
  }
  wire.Bytes(2 * sizeof(Lsn));
  const auto sent = wire.Take<uint64_t>();
  switch (const char kind = wire.Take<char>()) {
    case 'B':
      wire.Take<Lsn>();
      Begin(sent - std::min(sent, wire.Take<uint64_t>()));
      return absl::OkStatus();
    case 'C':
      wire.Bytes(1 + sizeof(Lsn));
      Advance(Record::kCommit, wire.Take<Lsn>());
      return absl::OkStatus();
    case 'R':
      return CheckRelation(wire);
    case Event::kTruncate:
      return IsNew() ? Truncate(wire) : absl::OkStatus();
    case Event::kInsert:
    case Event::kUpdate:
    case Event::kDelete:
      if (IsNew()) AddRow(static_cast<Event::Kind>(kind), wire);
      return absl::OkStatus();
    default:  // The name of a type or of an origin.
      return absl::OkStatus();
  }
}

bool Transcriber::PassIdleLog() {
  if (progress_.given || passed_ <= progress_.lsn) return false;
  if (parcel_.items.empty()) parcel_.committed = Clock::now();
  Advance(Record::kNothing, passed_);
  return true;
}

absl::Status Transcriber::StartOver(const std::string& reason) {
  progress_.signature.clear();
  return absl::UnavailableError(reason);
}

void Transcriber::Begin(uint64_t micros_ago) {
  constexpr std::chrono::microseconds kOldest = std::chrono::years(100);  // It fits the clock.
  const std::chrono::microseconds age(std::min<uint64_t>(micros_ago, kOldest.count()));
  is_behind_ = age > std::chrono::milliseconds(50);
  parcel_.committed = Clock::now() - age;
  changes_ = 0;
  if (progress_.given) return;
  progress_.given = 0;
  parcel_.Mark(Record::kBegin);
}

// A transaction that a lost connection cut off comes again, from its start.
bool Transcriber::IsNew() {
  constexpr int64_t kLarge = 1000;
  is_behind_ |= ++changes_ > kLarge;
  if (changes_ <= progress_.given) return false;
  progress_.given = changes_;
  return true;
}

void Transcriber::Advance(Record::Kind mark, Lsn to) {
  progress_.given.reset();
  progress_.lsn = to;
  parcel_.Mark(mark, progress_.offset());
}

std::span<const Transcriber::Home> Transcriber::HomesOf(uint32_t oid) const {
  const auto found = homes_.find(oid);
  return found == homes_.end() ? std::span<const Home>() : found->second;
}

void Transcriber::AddRow(Event::Kind kind, WireReader wire) {
  for (const auto& [table, part] : HomesOf(wire.Take<uint32_t>()))
    parcel_.Add({kind, table, part, wire.rest()});
}

// One that is unknown is either a new partition, or another table of the user's publication.
absl::Status Transcriber::CheckRelation(WireReader wire) {
  const std::span<const Home> homes = HomesOf(wire.Take<uint32_t>());
  for (const auto& [table, part] : homes) {
    if (!IsAsAnnounced(tables_[table], tables_[table].parts[part], wire))
      return StartOver(Cat(tables_[table].sql_name, " has been altered"));
  }
  return homes.empty() ? check_catalog_() : absl::OkStatus();
}

absl::Status Transcriber::Truncate(WireReader wire) {
  std::map<uint32_t, size_t> emptied;  // By table, how many of its parts.
  auto count = wire.Take<uint32_t>();
  for (wire.Take<uint8_t>(); count > 0 && !wire.rest().empty(); --count) {
    for (const Home& home : HomesOf(wire.Take<uint32_t>())) ++emptied[home.table];
  }
  for (const auto& [table, parts] : emptied) {
    if (parts < tables_[table].parts.size())
      return StartOver(Cat("a partition of ", tables_[table].sql_name, " has been truncated"));
    parcel_.Add({.kind = Event::kTruncate, .table = table});
  }
  return absl::OkStatus();
}

}  // namespace freshet::postgres
