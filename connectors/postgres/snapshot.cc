// The slot gives the transaction that reads the tables. That sees just the commits before the
// slot's start, and the log has just those after it.

#include <absl/strings/str_join.h>

#include "connectors/postgres/session.h"

namespace freshet::postgres {
namespace {

// Transactions are not isolated from TRUNCATE or ALTER TABLE. Until the tables are locked, one of
// those may spoil the snapshot.
absl::Status LockTables(const Session& session, const Catalog& catalog) {
  Names tables;
  Names parts = {"0"};
  for (const SourceTable& table : catalog.tables) {
    tables.push_back(table.InFrom());
    for (const Part& part : table.parts) parts.push_back(Cat(part.oid));
  }
  ASSIGN_OR_RETURN(const std::string rewritten,
                   session.replication.Ask(
                       Cat("LOCK ", absl::StrJoin(tables, ", "), " IN ACCESS SHARE MODE;",
                           "SELECT oid FROM pg_class WHERE oid IN (", absl::StrJoin(parts, ", "),
                           ") AND relfilenode <> pg_relation_filenode(oid)")));
  ASSIGN_OR_RETURN(const std::string signature, session.catalog.ReadSignature());
  if (rewritten.empty() && signature == catalog.signature) return absl::OkStatus();
  return absl::UnavailableError("a table was altered as the snapshot began");
}

absl::Status CopyTable(const Session& session, const SourceTable& table, uint32_t index) {
  Names columns;
  for (const SourceColumn& column : table.columns) columns.push_back(QuoteName(column.name));
  Connection& connection = session.replication;
  RETURN_IF_ERROR(WithFix(connection.Run(Cat("COPY (SELECT ", absl::StrJoin(columns, ", "),
                                             " FROM ", table.InFrom(), ") TO STDOUT")),
                          Cat("as a superuser, run ALTER ROLE ", connection.role(), " BYPASSRLS")));
  while (connection.is_copying()) {
    ASSIGN_OR_RETURN(const std::string_view line, connection.NextMessage());
    if (!line.empty()) {
      session.parcel.Add({.kind = Event::kCopied, .table = index, .body = line});
    } else if (connection.is_copying()) {
      RETURN_IF_ERROR(connection.Receive(kTick).status());
    }
    if (session.parcel.size() < Inbox::kParcelSize) continue;
    session.inbox.Put(session.parcel);
    while (!session.inbox.WaitForRoom(kTick)) {
      if (session.gives_up()) return absl::CancelledError();
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TakeSnapshot(const Session& session) {
  Progress& progress = session.progress;
  Parcel& parcel = session.parcel;
  const Catalog& catalog = *parcel.catalog;
  progress.signature.clear();
  ASSIGN_OR_RETURN(const Lsn start, session.slot.Create(session.replication, session.sql));
  RETURN_IF_ERROR(LockTables(session, catalog));

  // No step shows what follows until all of it is there, so views get only the difference. That
  // also hides the end of a transaction that was cut off.
  ++session.inbox.snapshots;
  parcel.Mark(Record::kSnapshotBegin);
  if (std::exchange(progress.given, std::nullopt)) parcel.Mark(Record::kCommit);
  for (uint32_t index = 0; const SourceTable& table : catalog.tables) {
    if (!table.wanted.is_shared()) parcel.Add({.kind = Event::kTruncate, .table = index});
    RETURN_IF_ERROR(CopyTable(session, table, index++));
  }
  RETURN_IF_ERROR(session.replication.Run("COMMIT"));

  if (start <= progress.lsn) progress.shift += progress.lsn - start + 1;
  progress.lsn = start;
  progress.signature = catalog.signature;
  parcel.note = progress.Note();
  parcel.committed = Clock::now();
  parcel.Mark(Record::kSnapshotEnd, progress.offset());
  session.inbox.Put(parcel);
  return absl::OkStatus();
}

}  // namespace freshet::postgres
