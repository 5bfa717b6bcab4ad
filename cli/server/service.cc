#include "cli/server/service.h"

namespace freshet::cli::server {

Service::Service(const Arguments& arguments, const ServeArguments& serving, PluginHost& plugin_host,
                 Amendments stored_amendments, Receipts stored_receipts)
    : settings(serving),
      format(LimitsOf(arguments)),
      desk([this](Floor& floor) {
        amendments.NoteIn(floor.engine().ledgers());
        receipts.NoteIn(floor.engine().ledgers());
        clock = floor.engine().options().clock;
        doors.CopyFrom(floor.engine());
        return board.Open(floor.engine());
      }),
      board({serving.max_backlog, serving.history}),
      body_bytes(kBodiesAtOnce * serving.max_body),
      host(plugin_host),
      amendments(std::move(stored_amendments)),
      receipts(std::move(stored_receipts)) {}

absl::StatusOr<Value> Service::WriteOnce(
    const Receipts::Claim& claim, const std::function<absl::StatusOr<Value>(Floor&)>& write) {
  return Ask<Value>([&](Floor& floor) {
    const absl::StatusOr<Value> earlier = receipts.AnswerTo(claim);
    return earlier.ok() && earlier->is_null() ? write(floor) : earlier;
  });
}

}  // namespace freshet::cli::server
