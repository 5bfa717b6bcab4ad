// Follows the stream of the log, and tells the server how far it is safe to forget it.

#include <absl/time/clock.h>

#include <thread>

#include "connectors/postgres/session.h"
#include "connectors/postgres/transcriber.h"

namespace freshet::postgres {
namespace {

using namespace std::chrono_literals;

constexpr auto kStatusPeriod = 250ms;
constexpr auto kCatalogPeriod = 2s;

class LogReader {
 public:
  explicit LogReader(const Session& session)
      : session_(session), progress_(session.progress), parcel_(session.parcel) {}

  absl::Status Run() {
    RETURN_IF_ERROR(session_.slot.StartStream(progress_.lsn, session_.replication));
    absl::Status outcome;
    while (outcome.ok()) outcome = Turn();
    if (absl::IsCancelled(outcome)) SendStatus().IgnoreError();
    return outcome;
  }

 private:
  absl::Status Turn() {
    RETURN_IF_ERROR(KeepInTouch());
    if (!session_.inbox.WaitForRoom(kTick))
      return session_.gives_up() ? absl::CancelledError() : absl::OkStatus();
    ASSIGN_OR_RETURN(const size_t taken, TakeWhatHasCome());
    // Behind the server, a pause lets its messages gather. Waking for each would slow both sides.
    const bool has_paused = taken < 4096;
    const bool is_behind = transcriber_.is_behind();
    if (!progress_.given && (has_paused || !is_behind)) session_.inbox.Put(parcel_);
    if (has_paused && taken > 0 && is_behind) std::this_thread::sleep_for(1ms);
    ASSIGN_OR_RETURN(const bool has_come, session_.replication.Receive(kTick));
    if (!has_come) session_.inbox.Put(parcel_);
    return absl::OkStatus();
  }

  // Gives the count of bytes.
  absl::StatusOr<size_t> TakeWhatHasCome() {
    for (size_t taken = 0;;) {
      ASSIGN_OR_RETURN(const std::string_view message, session_.replication.NextMessage());
      if (!session_.replication.is_copying())
        return absl::UnavailableError("the server has ended the stream");
      if (message.empty()) return taken;
      taken += message.size();
      RETURN_IF_ERROR(transcriber_.Take(message));
      // A parcel ends with a transaction, unless that is large.
      if (parcel_.size() > Inbox::kParcelSize * (progress_.given ? 2 : 1))
        session_.inbox.Put(parcel_);
    }
  }

  // Also while the inbox is full. A server that shuts down waits for all to be confirmed, which a
  // sink on that very server would hold up for ever; but it closes the other connection at once.
  absl::Status KeepInTouch() {
    const Clock::time_point now = Clock::now();
    if (now < status_due_) return absl::OkStatus();
    status_due_ = now + kStatusPeriod;
    if (transcriber_.PassIdleLog()) session_.inbox.Put(parcel_);
    RETURN_IF_ERROR(SendStatus());
    ASSIGN_OR_RETURN(const std::string end,
                     session_.sql.Ask("SELECT pg_current_wal_flush_lsn() - '0/0'"));
    session_.inbox.end_of_log = std::stoull(end) + progress_.shift;
    if (now < catalog_due_) return absl::OkStatus();
    catalog_due_ = now + kCatalogPeriod;
    return CheckCatalog();
  }

  // The log says nothing of rows that come or go with a column's default or a partition.
  absl::Status CheckCatalog() {
    ASSIGN_OR_RETURN(const std::string signature, session_.catalog.ReadSignature());
    if (signature == progress_.signature) return absl::OkStatus();
    return transcriber_.StartOver("a table or its publication has been altered");
  }

  absl::Status SendStatus() {
    constexpr int64_t kYear2000 = 946'684'800 * kMicrosPerSecond;
    // What was acknowledged before this session may be of another slot.
    const uint64_t acknowledged = session_.inbox.acknowledged;
    const Lsn safe = acknowledged < first_offset_ ? 0 : acknowledged - progress_.shift;
    std::string status = "r";
    for (const Lsn lsn : {progress_.lsn, safe, safe}) AppendToWire(lsn, status);
    AppendToWire(absl::ToUnixMicros(absl::Now()) - kYear2000, status);
    return session_.replication.Send(status + '\0');
  }

  const Session& session_;
  Progress& progress_;
  Parcel& parcel_;
  Transcriber transcriber_{progress_, parcel_, [this] { return CheckCatalog(); }};
  const uint64_t first_offset_ = progress_.offset();

  Clock::time_point status_due_ = Clock::now();
  Clock::time_point catalog_due_ = Clock::now() + kCatalogPeriod;
};

}  // namespace

absl::Status FollowLog(const Session& session) { return LogReader(session).Run(); }

}  // namespace freshet::postgres
