// The routes that read the board once.

#include "cli/server/cursor.h"
#include "cli/server/service.h"
#include "connectors/formats/delta_lines.h"
#include "dbsp/value/shape.h"

namespace freshet::cli::server {
namespace {

bool SendDocuments(const live::Loan& rows, const Outflow& out) {
  JsonBuffer buffer;
  for (const std::span<const Delta> run : rows.runs) {
    for (const Delta& row : run) {
      for (dbsp::Weight copy = 0; copy < row.copies; ++copy) {
        buffer.Write(row.doc);
        buffer.Raw("\n");
        if (buffer.size() < DeltaLines::kFullBuffer) continue;
        if (!out.write(buffer.text())) return false;
        buffer.Clear();
      }
    }
  }
  return out.write(buffer.text());
}

absl::StatusOr<Reply> LookUp(Service& service, const Request& request, const Value& key) {
  if (request.parameters.size() > 1) return Invalid("key does not go with limit or after");
  ASSIGN_OR_RETURN(const auto found, service.board.LookUp(request.name, key));
  const auto& [step, doc] = found;
  Reply reply =
      doc.is_null()
          ? Reply::Failure(absl::NotFoundError(Cat("no document has the key ", Excerpt(key))))
          : Reply{.content_type = kLinesType, .body = ToJson(doc) + "\n"};
  reply.headers.emplace_back("Freshet-Step", Cat(step));
  return reply;
}

}  // namespace

absl::StatusOr<Reply> GetView(Service& service, const Request& request) {
  ASSIGN_OR_RETURN(const std::optional<Value> key, request.JsonParameter("key"));
  if (key) return LookUp(service, request, *key);
  ASSIGN_OR_RETURN(const auto after, CursorIn(request));
  ASSIGN_OR_RETURN(const std::optional<int64_t> limit, request.NumberParameter("limit", 1));
  ASSIGN_OR_RETURN(live::Board::Reading reading,
                   service.board.Read(request.name, after, limit.value_or(INT64_MAX)));
  Reply reply{.content_type = kLinesType,
              .headers = {{"Freshet-Step", Cat(reading.step)},
                          {"Freshet-History", service.board.history_id()}}};
  if (reading.rows.has_more) {
    const std::string next = CursorAfter(reading);
    reply.headers.emplace_back("Link",
                               Cat("</v1/views/", PercentEncoded(request.name), "?limit=", *limit,
                                   "&after=", PercentEncoded(next), R"(>; rel="next")"));
  }
  reply.stream = std::bind_front(SendDocuments, std::move(reading.rows));
  return reply;
}

absl::StatusOr<Reply> GetErrors(Service& service, const Request& /*request*/) {
  constexpr size_t kMostShown = 200;
  ASSIGN_OR_RETURN(const live::Board::Reading reading,
                   service.board.Read(kErrorsChannel, {}, kMostShown));
  std::vector<Value> held;
  for (const std::span<const Delta> run : reading.rows.runs) {
    for (const Delta& row : run)
      held.emplace_back(row.doc).Set(Value::Text("copies"), Value::Int(row.copies));
  }
  return Reply::Json(
      MakeObject({{"held_count", Value::Int(service.board.FiguresOf(kErrorsChannel).rows)},
                  {"held", Value::List(held)},
                  {"rejected", service.rejections.Newest()}}));
}

}  // namespace freshet::cli::server
