#include "connectors/kafka/encoder.h"

#include <absl/strings/str_join.h>

#include "connectors/file/debezium_sink.h"
#include "dbsp/value/shape.h"

namespace freshet::kafka {
namespace {

// A keyed view's deltas take a line each, deletes first, so each line can be given its key.
template <class Lines>
class Keyed final : public Lines {
 public:
  struct Options {
    KeyWriter keys;
    MessageTaker take;
    bool follows_deletes_with_tombstones = false;
  };

  template <class... Arguments>
  explicit Keyed(Options options, Arguments... arguments)
      : Lines(Descriptor(-1), arguments...), messages_(std::move(options)) {}

  absl::StatusOr<bool> Resume(const SinkHistory& history) override {
    if constexpr (std::same_as<Lines, DebeziumSink>) RETURN_IF_ERROR(Lines::Recall(history));
    return true;
  }

 private:
  absl::Status WriteView(int64_t step, const ViewChange& change) override {
    RETURN_IF_ERROR(Lines::Flush());
    view_ = change.keyed ? &change : nullptr;
    sent_ = 0;
    absl::Status written = Lines::WriteView(step, change);
    written.Update(Lines::Flush());
    view_ = nullptr;
    return written;
  }

  absl::Status Send(std::string_view lines) override {
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(line.size() + 1);
      view_ == nullptr ? messages_.take("", line) : SendDelta(line);
    }
    return absl::OkStatus();
  }

  void SendDelta(std::string_view line) {
    const auto& [deletes, upserts] = view_->deltas;
    const bool is_delete = sent_ < deletes.size();
    const Delta& delta = is_delete ? deletes[sent_] : upserts[sent_ - deletes.size()];
    ++sent_;
    const std::string key = messages_.keys.Write(view_->view, delta.key);
    messages_.take(key, line);
    if (is_delete && messages_.follows_deletes_with_tombstones) messages_.take(key, "");
  }

  const Options messages_;
  const ViewChange* view_ = nullptr;  // While the lines are those of its keyed deltas.
  size_t sent_ = 0;
};

// The format json: an upsert is its document, and a delete is an empty line.
class Upserts : public LineSink {
 public:
  explicit Upserts(Descriptor output) : LineSink(std::move(output), {}) {}

 protected:
  absl::Status WriteView(int64_t /*step*/, const ViewChange& change) override {
    if (!change.keyed && !change.deltas.deletes.empty()) {
      return absl::FailedPreconditionError(
          Cat("a document leaves ", Quote(change.view),
              ", and a tombstone needs a key; give the view one, or use the format changes, and "
              "with --state write to a new topic"));
    }
    buffer_.Raw(std::string(change.deltas.deletes.size(), '\n'));
    for (const Delta& delta : change.deltas.upserts) {
      for (dbsp::Weight copy = 0; copy < delta.copies; ++copy)
        RETURN_IF_ERROR(WriteDocument(delta.doc));
    }
    return absl::OkStatus();
  }
};

}  // namespace

KeyWriter::KeyWriter(const SinkInputs& inputs) : names_view_(inputs.carries.size() > 1) {
  for (const expr::Path& part : inputs.key) {
    if (part.IsPlain() && part.segments().size() == 1)
      fields_.push_back(ToJson(Value::Text(Unmarked(part.LeadingNames()[0]))));
  }
  if (fields_.size() < inputs.key.size()) fields_.clear();
}

std::string KeyWriter::Write(std::string_view view, const Value& key) const {
  const std::span<const Value> parts = KeyParts(key);
  const bool is_object = !fields_.empty() && fields_.size() == parts.size();
  std::string text = is_object ? "{" : "[";
  if (names_view_) text += ToJson(Value::Text(view));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (text.size() > 1) text += ',';
    if (is_object) text.append(fields_[i]).push_back(':');
    text += parts[i].is_int() ? ScalarText(parts[i]) : ToCanonicalJson(parts[i]);
  }
  text += is_object ? '}' : ']';
  return text;
}

std::string KeyWriter::Pattern() const {
  if (!fields_.empty()) return Cat("{", absl::StrJoin(fields_, ","), "}");
  return names_view_ ? "[view,...]" : "[...]";
}

std::unique_ptr<Sink> NewEncoder(const Encoding& encoding, const KeyWriter& keys,
                                 MessageTaker take) {
  // Marks are of use only where all messages stay in one order, as they do with no keys.
  if (encoding.marks) {
    take = [keyed = std::move(take)](std::string_view /*key*/, std::string_view value) {
      keyed("", value);
    };
  }
  if (encoding.format == "json")
    return std::make_unique<Keyed<Upserts>>(Keyed<Upserts>::Options{keys, std::move(take)});
  if (encoding.format == "debezium") {
    return std::make_unique<Keyed<DebeziumSink>>(
        Keyed<DebeziumSink>::Options{keys, std::move(take), !encoding.marks}, encoding.marks);
  }
  return std::make_unique<Keyed<LineSink>>(
      Keyed<LineSink>::Options{keys, std::move(take)},
      LineSink::Options{.channels_as_deltas = true, .marks = encoding.marks});
}

}  // namespace freshet::kafka
