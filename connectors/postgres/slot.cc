#include "connectors/postgres/slot.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <zlib.h>

#include <algorithm>

namespace freshet::postgres {
namespace {

std::string LsnText(Lsn lsn) { return absl::StrFormat("%X/%X", lsn >> 32, lsn & UINT32_MAX); }

Lsn ParseLsn(const std::string& text) {
  size_t slash = 0;
  const Lsn high = std::stoull(text, &slash, 16);
  return high << 32 | std::stoull(text.substr(slash + 1), nullptr, 16);
}

std::string QuotedList(Names names) {
  for (std::string& name : names) name = QuoteName(name);
  return absl::StrJoin(names, ", ");
}

// A table whose updates were published with no identity could no longer be updated.
std::string ForTables(const Catalog& catalog, bool with_identity) {
  std::string list;
  for (const SourceTable& table : catalog.tables) {
    if (table.HasIdentity() == with_identity)
      list += Cat(list.empty() ? " FOR TABLE ONLY " : ", ONLY ", table.sql_name);
  }
  return list;
}

}  // namespace

Slot Slot::Lasting(const std::string& state_id, const std::string& stage, std::string publication) {
  const uLong digest = crc32_z(0, reinterpret_cast<const Bytef*>(stage.data()), stage.size());
  return {absl::StrFormat("freshet_%s_%08x", state_id, digest), false, std::move(publication)};
}

Slot Slot::Temporary(const Connection& replication, std::string publication) {
  return {Cat("freshet_temporary_", replication.backend()), true, std::move(publication)};
}

Names Slot::publications() const {
  return given_.empty() ? Names{name_, name_ + "_inserts"} : Names{given_};
}

// Only stored places are confirmed, so a slot that is ahead is not the one that they came from.
absl::StatusOr<bool> Slot::Holds(Lsn lsn, Connection& sql) const {
  const absl::StatusOr<std::string> holds = sql.Ask(
      "SELECT $2::pg_lsn BETWEEN confirmed_flush_lsn AND pg_current_wal_insert_lsn()"
      " FROM pg_replication_slots"
      " WHERE slot_name = $1 AND database = current_database() AND wal_status <> 'lost'",
      {{name_, LsnText(lsn)}});
  RETURN_IF_ERROR(holds.status());
  return *holds == "t";
}

// Partitions are published under their own names. Under their root's, the log would leave out the
// truncation of one of them.
absl::Status Slot::Publish(const Catalog& catalog, Connection& sql) const {
  if (!given_.empty()) return CheckGiven(catalog, sql);
  ASSIGN_OR_RETURN(
      const std::string reader,
      sql.Ask("SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1", {&name_, 1}));
  if (!reader.empty() && !is_temporary_)
    return absl::UnavailableError(
        Cat("another run, perhaps on a copy of this state, is reading the slot ", name_));
  Sweep(sql);
  const Names names = publications();
  return WithFix(
      sql.Run(Cat("DROP PUBLICATION IF EXISTS ", QuotedList(names),  //
                  "; CREATE PUBLICATION ", QuoteName(names[0]), ForTables(catalog, true),
                  "; CREATE PUBLICATION ", QuoteName(names[1]), ForTables(catalog, false),
                  " WITH (publish = 'insert, truncate')")),
      Cat("to publish tables, ", sql.role(),
          " must own them and have CREATE on the database. Or let their owner run CREATE "
          "PUBLICATION freshet",
          ForTables(catalog, true), ", and give the stage `publication: freshet`"));
}

absl::Status Slot::CheckGiven(const Catalog& catalog, Connection& sql) const {
  // Filters and lists of columns came with version 15, so they are looked for by name.
  constexpr const char* kPublished = R"(
SELECT c.oid, pubupdate AND pubdelete, coalesce(jsonb_array_length(facts -> 'attnames'), relnatts)
FROM pg_publication JOIN pg_publication_tables t USING (pubname)
  JOIN pg_namespace n ON nspname = schemaname
  JOIN pg_class c ON relnamespace = n.oid AND relname = tablename, to_jsonb(t) AS facts
WHERE pubname = $1 AND pubinsert AND pubtruncate AND facts ->> 'rowfilter' IS NULL)";
  ASSIGN_OR_RETURN(const Rows rows, sql.Query(kPublished, {&given_, 1}));
  for (const SourceTable& table : catalog.tables) {
    for (const Part& part : table.parts) {
      const auto has_all_of_it = [&](const Names& row) {
        return row[0] == Cat(part.oid) && (row[1] == "t" || table.wanted.only_inserts) &&
               std::stoul(row[2]) >= part.columns.size();
      };
      if (std::ranges::any_of(rows, has_all_of_it)) continue;
      return absl::FailedPreconditionError(
          Cat("there is no publication ", QuoteName(given_), " with all changes of ", part.sql_name,
              "; it must have that table with no filter or list of columns, every kind of change, "
              "and publish_via_partition_root off"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Lsn> Slot::Create(Connection& replication, Connection& sql) const {
  RETURN_IF_ERROR(sql.Run(
      "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1",
      {&name_, 1}));
  RETURN_IF_ERROR(replication.Run("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"));
  ASSIGN_OR_RETURN(const Rows rows, replication.Query(Cat("CREATE_REPLICATION_SLOT ", name_,
                                                          is_temporary_ ? " TEMPORARY" : "",
                                                          " LOGICAL pgoutput USE_SNAPSHOT")));
  return ParseLsn(rows[0][1]);
}

absl::Status Slot::StartStream(Lsn from, Connection& replication) const {
  return replication.Run(Cat("START_REPLICATION SLOT ", name_, " LOGICAL ", LsnText(from),
                             " (proto_version '1', publication_names '",
                             absl::StrReplaceAll(QuotedList(publications()), {{"'", "''"}}), "')"));
}

// Another run may be sweeping too, so a failure is no fault.
void Slot::Sweep(Connection& sql) const {
  constexpr const char* kStale = R"(
SELECT pubname FROM pg_publication, substring(pubname, '^freshet_temporary_\d+') AS slot
WHERE slot IS NOT NULL AND pg_has_role(pubowner, 'USAGE')
  AND (slot = $1 OR slot NOT IN (SELECT 'freshet_temporary_' || pid FROM pg_stat_activity)))";
  for (const Names& row : sql.Query(kStale, {&name_, 1}).value_or(Rows()))
    sql.Run(Cat("DROP PUBLICATION IF EXISTS ", QuoteName(row[0]))).IgnoreError();
}

}  // namespace freshet::postgres
