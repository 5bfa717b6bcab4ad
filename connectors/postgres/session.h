// One pair of connections to the server, from their opening to their loss.
#pragma once

#include "connectors/postgres/inbox.h"
#include "connectors/postgres/slot.h"
#include "pipeline/runtime/source.h"

namespace freshet::postgres {

// How far the server has been read. It outlives a session.
struct Progress {
  Lsn lsn = 0;  // All that was committed before it has been given. Zero if nothing has.
  // From a place in the log to an offset. It keeps offsets growing where the log starts lower
  // again, as on a server that was restored.
  uint64_t shift = 0;
  std::string signature;  // Of the catalogue at the snapshot. Empty if another one is due.
  // Of a transaction that has been given in part, how many changes have.
  std::optional<int64_t> given;

  static Progress At(const Bookmark& bookmark);
  uint64_t offset() const { return lsn + shift; }
  Value Note() const;
};

struct Session {
  Connection& sql;
  Connection& replication;  // For the snapshot too.
  const Slot& slot;
  CatalogReader& catalog;
  Progress& progress;
  Inbox& inbox;
  Parcel& parcel;  // That is being filled.
  const GivesUp& gives_up;
};

// Makes the slot anew, and gives all tables as they stood where its log starts.
absl::Status TakeSnapshot(const Session& session);
// Gives each transaction from the session's progress on. It ends only with a failure.
absl::Status FollowLog(const Session& session);

}  // namespace freshet::postgres
