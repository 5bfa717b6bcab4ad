// All that the routes share, and the handlers of the routes. Each request has a thread of its own:
// it reads from the board, and has the engine's thread do the rest as an errand.
#pragma once

#include <chrono>

#include "cli/job.h"
#include "cli/server/amendments.h"
#include "cli/server/figures.h"
#include "cli/server/http.h"
#include "cli/server/quota.h"
#include "cli/server/receipts.h"
#include "cli/server/rejections.h"
#include "pipeline/live/board.h"
#include "pipeline/runtime/desk.h"
#include "pipeline/text_list.h"

namespace freshet::cli::server {

// A copy of the engine's intakes, to admit changes on other threads.
class Doors {
 public:
  using Intakes = std::shared_ptr<const std::vector<Intake>>;

  Intakes Current() const {
    const std::scoped_lock lock(mutex_);
    return intakes_;
  }
  void CopyFrom(const Engine& engine) {
    const std::scoped_lock lock(mutex_);
    intakes_ =
        std::make_shared<std::vector<Intake>>(engine.tables().begin(), engine.tables().end());
  }

 private:
  mutable std::mutex mutex_;
  Intakes intakes_;
};

struct Service {
  static constexpr size_t kBodiesAtOnce = 4;
  static constexpr size_t kStatementsAtOnce = 4;

  Service(const Arguments& arguments, const ServeArguments& serving, PluginHost& plugin_host,
          Amendments stored_amendments, Receipts stored_receipts);

  // What the errand gives, once what it did is delivered.
  template <class Result>
  absl::StatusOr<Result> Ask(const std::function<absl::StatusOr<Result>(Floor&)>& errand) {
    absl::StatusOr<Result> result;
    const auto run = [&](Floor& floor) { return (result = errand(floor)).status(); };
    RETURN_IF_ERROR(desk.Ask(run, std::chrono::seconds(30)));
    return result;
  }
  // Likewise, but a request that has been applied before gets its earlier answer.
  absl::StatusOr<Value> WriteOnce(const Receipts::Claim& claim,
                                  const std::function<absl::StatusOr<Value>(Floor&)>& write);

  const ServeArguments settings;
  const Format format;  // Only its limits are set.
  ClockSource clock;    // Set when the desk opens.
  Desk desk;
  live::Board board;
  Doors doors;
  Rejections rejections;
  Figures figures;
  Quota body_bytes;
  Quota statements{kStatementsAtOnce};

  // Only for errands.
  PluginHost& host;
  Amendments amendments;
  Receipts receipts;
};

using Handler = absl::StatusOr<Reply>(Service& service, const Request& request);

Handler PostChanges;               // writes.cc
Handler GetView, GetErrors;        // reads.cc
Handler GetChanges;                // subscriptions.cc
Handler PostQuery;                 // statements.cc
Handler PutEntry, DeleteEntry;     // definitions.cc
Handler GetPlugins, SwitchPlugin;  // plugins.cc
Handler GetGraph, GetMetrics;      // figures.cc, metrics.cc

// Parts of errands, for PUT and DELETE and for SQL. Each gives the answer, with its step. If it
// succeeds, `finish` has had that answer, in time to store something with the step.
using Finish = std::function<void(Value& answer)>;
absl::StatusOr<Value> Define(Service& service, Floor& floor, const Amendment& amendment,
                             const Finish& finish = nullptr);
absl::StatusOr<Value> Drop(Service& service, Floor& floor, const std::string& name, bool cascades,
                           const Finish& finish = nullptr);
Value AnswerWith(int64_t step, std::span<const std::string> warnings, const Finish& finish);

}  // namespace freshet::cli::server
