// What becomes of the records that reach a route's exits: changes are staged, by whole
// transactions; records for a sink are passed on; and the rest are rejected or warned of.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "pipeline/runtime/column_watch.h"
#include "pipeline/runtime/stepper.h"
#include "pipeline/runtime/transactions.h"

namespace freshet {

class Reception final : public Transactions::Listener {
 public:
  Reception(Engine& engine, Network& network, Stepper& stepper, Courier& courier, Monitor& monitor,
            const RunOptions& options);

  // By table: what sources have to build from now on. The projections last as long as this does.
  const std::vector<const Projection*>& Needed();
  // The batches of one read. `transactions` has one for each exit.
  absl::Status Take(const Route& route, std::span<Transactions> transactions,
                    std::span<Batch> batches);
  void WarnOfUnseenColumns();

 private:
  struct Arrival;

  absl::Status ToSink(const Arrival& arrival);
  absl::Status PassOn(std::span<const Record> records, const Arrival& arrival);
  absl::Status ToTables(const Arrival& arrival);
  absl::Status TakeChange(Record& record, const Arrival& arrival);  // Outside any transaction.
  absl::Status TakeWithCare(Record& record, const Arrival& arrival);
  absl::Status TakeClock(Record& record, const Arrival& arrival);
  absl::Status CheckAge(Change& change, const std::string& file, int64_t line,
                        std::string_view text, Timestamp ahead = dbsp::kFirstClock);
  void Accept(Change& change);

  absl::Status OnCommitted(Transactions::Open& transaction) override;
  absl::Status OnAbandoned(const Error& error, int64_t records) override {
    return stepper_.Reject(error, records);
  }
  void OnPostponed(const std::string& file, int64_t line) override;

  absl::Status StopIfAnyPartFails(std::span<Record> rest, const Arrival& arrival);
  bool HaltsAt(const Record& record, const Arrival& arrival) const;
  absl::Status Report(const Record& record, const Arrival& arrival);
  absl::Status Skip(const Record& record, const Arrival& arrival);
  absl::Status Reject(const Record& record, const std::string& cause, const Arrival& arrival);
  bool IsNews(const std::string& subject);

  Engine& engine_;
  Stepper& stepper_;
  Courier& courier_;
  Monitor& monitor_;
  const RunOptions& options_;
  const Projection everything_;
  std::vector<ColumnWatch> watches_;   // By table.
  std::vector<Tally*> table_tallies_;  // Likewise.
  std::vector<const Projection*> needed_;
  bool has_retention_ = false;  // Some table that a source may feed.
  std::set<std::string> warned_of_;
};

}  // namespace freshet
