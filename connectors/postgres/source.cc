// A thread of its own talks to the server, so that it is answered while a sink blocks.
//
// Whenever the log cannot bring the tables up to date, they are all read again under a new slot.
// That one rule covers a first run, a new table, a lost slot and any change of a table's shape.

#include "connectors/postgres/source.h"

#include <absl/strings/str_join.h>

#include <set>
#include <thread>

#include "connectors/postgres/decoder.h"
#include "connectors/postgres/session.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet::postgres {
namespace {

struct SourceOptions {
  Server server;
  std::string publication;
  std::vector<Wanted> wanted;
  std::string state_id;      // Empty with no stored state.
  bool has_history = false;  // Its tables hold rows that an earlier run gave them.
};

class Follower {
 public:
  Follower(const SourceOptions& options, Progress progress, Inbox& inbox, std::stop_token stop)
      : options_(options),
        server_(options.server),
        progress_(std::move(progress)),
        inbox_(inbox),
        gives_up_([stop = std::move(stop)] { return stop.stop_requested(); }) {}

  void Run() {
    inbox_.Close(server_.Persist(
        [this] {
          absl::Status outcome = RunSession();
          inbox_.Put(parcel_);
          inbox_.connection = "reconnecting";
          return outcome;
        },
        gives_up_));
    if (slot_ && slot_->is_temporary()) CleanUp();
  }

 private:
  absl::Status RunSession() {
    ASSIGN_OR_RETURN(Connection sql, Connection::Open(server_.url, Connection::kSql, gives_up_));
    RETURN_IF_ERROR(CheckServer(sql));
    ASSIGN_OR_RETURN(Connection replication,
                     Connection::Open(server_.url, Connection::kReplication, gives_up_));
    if (slot_ && slot_->is_temporary()) slot_->Sweep(sql);
    slot_ = options_.state_id.empty()
                ? Slot::Temporary(replication, options_.publication)
                : Slot::Lasting(options_.state_id, server_.stage, options_.publication);
    CatalogReader catalog(sql, options_.wanted, slot_->publications());
    const Session session{sql, replication, *slot_, catalog, progress_, inbox_, parcel_, gives_up_};

    RETURN_IF_ERROR(ReadCatalog(session));
    ASSIGN_OR_RETURN(const bool holds, slot_->Holds(progress_.lsn, sql));
    if (!holds || parcel_.catalog->signature != progress_.signature)
      RETURN_IF_ERROR(StartOver(session, holds));
    parcel_.note = progress_.Note();
    inbox_.connection = "streaming";
    return FollowLog(session);
  }

  absl::Status ReadCatalog(const Session& session) {
    ASSIGN_OR_RETURN(Catalog catalog, session.catalog.Read());
    for (const SourceTable& table : catalog.tables)
      RETURN_IF_ERROR(table.Check(session.sql.role()));
    parcel_.catalog = std::make_shared<Catalog>(std::move(catalog));
    return absl::OkStatus();
  }

  absl::Status StartOver(const Session& session, bool has_slot) {
    inbox_.connection = "snapshot";
    if (options_.has_history || inbox_.snapshots > 0) {
      const std::string reason = has_slot || progress_.lsn == 0
                                     ? "the tables have changed"
                                     : "no slot has the log from where it was left";
      const auto shared = std::ranges::find_if(options_.wanted, &Wanted::is_shared);
      if (shared != options_.wanted.end()) {
        return absl::FailedPreconditionError(
            Cat(reason, ", and table ", Quote(shared->spec->name),
                " cannot be read again, since it has other inputs too; give each input a table of "
                "its own, and join those with UNION ALL"));
      }
      server_.Tell(Cat(reason, "; reading all tables again"));
    } else if (!slot_->is_temporary()) {
      server_.Tell(Cat("making the replication slot ", slot_->name(),
                       ". The server keeps its log for it until it is dropped"));
    }
    RETURN_IF_ERROR(slot_->Publish(*parcel_.catalog, session.sql));
    RETURN_IF_ERROR(ReadCatalog(session));
    return TakeSnapshot(session);
  }

  void CleanUp() {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
    absl::StatusOr<Connection> sql = Connection::Open(
        server_.url, Connection::kSql, [deadline] { return Clock::now() > deadline; });
    if (sql.ok()) slot_->Sweep(*sql);
  }

  const SourceOptions& options_;
  const Server& server_;
  Progress progress_;
  Inbox& inbox_;
  const GivesUp gives_up_;
  std::optional<Slot> slot_;
  Parcel parcel_;
};

class DatabaseSource final : public Source {
 public:
  explicit DatabaseSource(SourceOptions options)
      : options_(std::move(options)), origin_(Cat("postgres:", options_.server.stage)) {}

  absl::Status Resume(SourceHistory& history) override {
    options_.state_id = history.state_id;
    history.taken.push_back(origin_);
    history.refills = true;
    options_.has_history = history.bookmarks.contains(origin_);
    if (options_.has_history) start_ = Progress::At(history.bookmarks.at(origin_));
    inbox_.acknowledged = read_to_ = start_.offset();
    return absl::OkStatus();
  }
  bool starts_with_snapshot() const override { return start_.lsn == 0; }

  absl::StatusOr<State> Read(Batch& batch) override {
    if (options_.wanted.empty()) return State::kEnded;
    if (!thread_.joinable()) {
      thread_ = std::jthread(
          [this](const std::stop_token& stop) { Follower(options_, start_, inbox_, stop).Run(); });
    }
    Parcel parcel;
    ASSIGN_OR_RETURN(const bool has_more, inbox_.Take(parcel));
    if (!parcel.items.empty()) Unpack(parcel, batch);
    return has_more ? State::kFlowing : State::kIdle;
  }

  bool can_read_again() const override { return true; }
  bool takes_turns() const override { return true; }
  int descriptor() const override { return inbox_.descriptor(); }
  void Acknowledge(const std::string& /*origin*/, uint64_t offset) override {
    inbox_.acknowledged = offset;
  }

  Value Figures() const override {
    const auto behind =
        static_cast<int64_t>(std::max<uint64_t>(inbox_.end_of_log, read_to_) - read_to_);
    const int64_t millis = behind == 0 ? 0 : lag_ / std::chrono::milliseconds(1);
    return MakeObject({{"connection", Value::Text(inbox_.connection.load())},
                       {"lag_bytes", Value::Int(behind)},
                       {"lag_seconds", Value::Of(Decimal{millis, 3})},
                       {"snapshots", Value::Int(inbox_.snapshots)}});
  }

 private:
  void Unpack(Parcel& parcel, Batch& batch) {
    batch.file = options_.server.stage;
    batch.origin = origin_;
    batch.note = std::move(parcel.note);
    batch.layout = std::move(parcel.catalog);
    batch.bytes = std::move(parcel.bytes);
    for (size_t start = 0; const auto& [kind, end, offset] : parcel.items) {
      Record& record = batch.records.emplace_back();
      record.kind = kind;
      record.position = {++records_, offset};
      record.raw = {batch.bytes.data() + start, end - start};
      if (kind == Record::kBegin) record.raw = R"({"op":"begin"})";
      if (kind == Record::kCommit) record.raw = R"({"op":"commit"})";
      start = end;
      read_to_ = std::max(read_to_, offset);
    }
    lag_ = Clock::now() - parcel.committed;
  }

  SourceOptions options_;
  const std::string origin_;
  Progress start_;
  int64_t records_ = 0;
  uint64_t read_to_ = 0;
  Clock::duration lag_{};
  Inbox inbox_;
  std::jthread thread_;  // Last, so that it ends first.
};

// An append_only table is stored all the same, so that a later snapshot can replace its rows.
absl::Status DescribeTables(const Server& server, std::span<TableSpec* const> specs,
                            const std::set<std::string>& only_inserts) {
  ASSIGN_OR_RETURN(Connection sql,
                   Connection::Open(server.url, Connection::kSql, server.run.is_stopping));
  RETURN_IF_ERROR(CheckServer(sql));
  std::vector<Wanted> wanted;
  for (uint32_t i = 0; i < specs.size(); ++i)
    wanted.push_back({specs[i], i, only_inserts.contains(specs[i]->name)});
  ASSIGN_OR_RETURN(const Catalog catalog, CatalogReader(sql, wanted, {}).Read());
  for (const SourceTable& table : catalog.tables) {
    TableSpec& spec = *specs[table.wanted.number];
    spec.append_only &= table.wanted.is_shared();
    if (spec.key.empty() && !spec.append_only)
      std::ranges::transform(table.Key(), std::back_inserter(spec.key), expr::Path::Field);
    RETURN_IF_ERROR(table.Check(sql.role()));
    if (!spec.key.empty() && !table.IsKeyedAsInCatalog()) {
      server.Tell(Cat("table ", Quote(spec.name),
                      " has a key of its own, so rows are lost if a "
                      "statement lets two share it, even for a moment"));
    }
    if (spec.retention && !spec.append_only && !table.wanted.only_inserts &&
        !std::ranges::all_of(table.parts, &Part::has_full_identity)) {
      server.Tell(
          Cat("if a row of table ", Quote(spec.name), " is updated after `retain` has let ",
              "it go, it comes back without its large values; to keep them, run ALTER TABLE ",
              table.sql_name, " REPLICA IDENTITY FULL"));
    }
    if (table.generated.empty()) continue;
    server.Tell(Cat("the log lacks generated columns, so table ", Quote(spec.name), " has no ",
                    absl::StrJoin(table.generated, " or ")));
  }
  return absl::OkStatus();
}

}  // namespace

Module SourceModule(const Server& server, const std::string& publication) {
  const auto only_inserts = std::make_shared<std::set<std::string>>();
  Module module{.gives = Carries::kChanges, .has_unchanged = true, .transform = NewDecoder};
  module.describe = [server, only_inserts](std::span<TableSpec* const> specs) {
    for (const TableSpec* spec : specs) {
      if (spec->append_only) only_inserts->insert(spec->name);
    }
    return server.PersistAtStart([&] { return DescribeTables(server, specs, *only_inserts); });
  };
  module.source = [server, publication, only_inserts](const Targets& targets) {
    SourceOptions options{server, publication};
    for (const Target& each : targets)
      options.wanted.push_back({each.spec, each.table, only_inserts->contains(each.spec->name)});
    return std::make_unique<DatabaseSource>(std::move(options));
  };
  return module;
}

}  // namespace freshet::postgres
