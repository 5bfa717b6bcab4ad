// The routes that read the board once.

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

// As a client writes it: the list of a key's parts, or a bag's document.
Value LastKeyOf(const live::Board::Reading& reading) {
  const Value& key = reading.rows.runs.back().back().key;
  return reading.keyed ? Value::List(KeyParts(key)) : key;
}

std::optional<Value> TimeSpelledBy(std::string_view text) {
  if (const auto instant = Timestamp::Parse(text)) return Value::Of(*instant);  // Equals its date.
  if (const auto interval = Interval::Parse(text)) return Value::Of(*interval);
  return std::nullopt;
}

// A key from JSON, where a time is text. Only the rows tell which text stands for one: with the
// earliest time in its place, the next row is the first that has a time or text there.
class TypedKey {
 public:
  static Value Of(Value written, live::Board& board, const std::string& view) {
    TypedKey key(std::move(written), board, view);
    key.Settle(key.whole_);
    return key.whole_;
  }

 private:
  TypedKey(Value written, live::Board& board, const std::string& view)
      : whole_(std::move(written)), board_(board), view_(view) {}

  // In the order of comparison, so that all before a part is settled.
  void Settle(Value& part) {
    if (part.is_text()) return SettleText(part);
    if (!part.is_list() && !part.is_object()) return;
    for (uint32_t i = 0; i < part.items().size(); ++i) {
      const uint32_t slot = part.is_list() ? i : part.shape().slots_by_name()[i];
      path_.push_back(part.is_list() ? Value::Int(slot) : part.shape().names()[slot]);
      Settle(part.Edit()[slot]);
      path_.pop_back();
    }
  }

  void SettleText(Value& part) {
    const std::optional<Value> time = TimeSpelledBy(part.as_text());
    if (!time) return;
    const Value text = std::exchange(part, Value::Of(Timestamp{INT64_MIN}));
    const absl::StatusOr<live::Board::Reading> next = board_.Read(view_, whole_, 1);
    part = next.ok() && !next->rows.runs.empty() && HasTimeAtPath(LastKeyOf(*next)) ? *time : text;
  }

  bool HasTimeAtPath(const Value& key) const {
    const Value* part = &key;
    for (const Value& step : path_) {
      if (step.is_text()) {
        part = part->Find(step);
      } else {
        const bool has_it = part->is_list() && step.as_int() < std::ssize(part->items());
        part = has_it ? &(*part)[step.as_int()] : nullptr;
      }
      if (part == nullptr) return false;
    }
    return part->is_time();
  }

  Value whole_;
  live::Board& board_;
  const std::string& view_;
  std::vector<Value> path_;  // Names and positions, down to the part at hand.
};

absl::StatusOr<Reply> LookUp(Service& service, const Request& request, const Value& key) {
  if (request.parameters.size() > 1) return Invalid("key does not go with limit or after");
  ASSIGN_OR_RETURN(
      const auto found,
      service.board.LookUp(request.name, TypedKey::Of(key, service.board, request.name)));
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
  ASSIGN_OR_RETURN(std::optional<Value> after, request.JsonParameter("after"));
  if (after) after = TypedKey::Of(*after, service.board, request.name);
  ASSIGN_OR_RETURN(const std::optional<int64_t> limit, request.NumberParameter("limit", 1));
  ASSIGN_OR_RETURN(live::Board::Reading reading,
                   service.board.Read(request.name, after, limit.value_or(INT64_MAX)));
  Reply reply{.content_type = kLinesType,
              .headers = {{"Freshet-Step", Cat(reading.step)},
                          {"Freshet-History", service.board.history_id()}}};
  if (reading.rows.has_more) {
    const std::string next = ToJson(LastKeyOf(reading));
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
