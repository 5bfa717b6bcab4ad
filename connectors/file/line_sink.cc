#include "connectors/file/line_sink.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "expr/terminal.h"

namespace freshet {
namespace {

std::string LineStart(int64_t step, std::string_view view) {
  return Cat(R"({"step":)", step, R"(,"view":)", ToJson(Value::Text(view)));
}

std::string DeltaStart(int64_t step, std::string_view view, std::string_view op, bool keyed) {
  return Cat(LineStart(step, view), R"(,"op":")", op, keyed ? R"(","key":)" : R"(")");
}

}  // namespace

LineSink::LineSink(int descriptor, Options options)
    : descriptor_(descriptor), on_terminal_(isatty(descriptor) != 0), options_(options) {}

absl::Status LineSink::Write(const StepResult& result) {
  if (options_.marks) buffer_.Raw(Cat(R"({"step":)", result.step, ",\"op\":\"begin\"}\n"));
  for (const ViewChange& change : result.views) RETURN_IF_ERROR(WriteView(result.step, change));
  RETURN_IF_ERROR(WriteErrors(result.step, "delete", result.resolved));
  RETURN_IF_ERROR(WriteErrors(result.step, "insert", result.errors));
  if (options_.marks) buffer_.Raw(Cat(R"({"step":)", result.step, ",\"op\":\"commit\"}\n"));
  RETURN_IF_ERROR(Flush());
  written_step_ = result.step;
  return absl::OkStatus();
}

absl::Status LineSink::WriteView(int64_t step, const ViewChange& change) {
  if (options_.deltas) {
    const bool keyed = change.keyed;
    RETURN_IF_ERROR(
        WriteDeltas(DeltaStart(step, change.view, "delete", keyed), change.deltas.deletes, keyed));
    return WriteDeltas(DeltaStart(step, change.view, keyed ? "upsert" : "insert", keyed),
                       change.deltas.upserts, keyed);
  }
  if (!options_.zsets) return absl::OkStatus();
  const std::string start = LineStart(step, change.view);
  for (const auto& [doc, weight] : change.zset) {
    RETURN_IF_ERROR(
        WriteDeltas(Cat(start, R"(,"weight":)", weight), std::array{Delta{kNull, doc}}, false));
  }
  return absl::OkStatus();
}

absl::Status LineSink::WriteDeltas(std::string_view start, std::span<const Delta> deltas,
                                   bool keyed) {
  for (size_t i = 0; i < deltas.size(); ++i) {
    if (i + 8 < deltas.size()) deltas[i + 8].doc.Prefetch();
    const Delta& delta = deltas[i];
    for (dbsp::Weight copy = 0; copy < delta.copies; ++copy) {
      buffer_.Raw(start);
      if (keyed) buffer_.WriteList(KeyParts(delta.key));
      buffer_.Raw(R"(,"doc":)");
      buffer_.Write(delta.doc);
      buffer_.Raw("}\n");
      RETURN_IF_ERROR(FlushIfFull());
    }
  }
  return absl::OkStatus();
}

absl::Status LineSink::WriteErrors(int64_t step, std::string_view op,
                                   std::span<const Error> errors) {
  if (!options_.errors) return absl::OkStatus();
  std::vector<Delta> deltas;
  for (const Error& error : errors) deltas.push_back({kNull, error.ToValue(), error.copies});
  return WriteDeltas(DeltaStart(step, "_errors", op, false), deltas, false);
}

absl::Status LineSink::WriteRejected(int64_t step, const Error& error) {
  if (!options_.errors) return absl::OkStatus();
  RETURN_IF_ERROR(WriteErrors(step, "insert", {&error, 1}));
  return Flush();
}

absl::Status LineSink::WriteDocuments(const dbsp::ZSet& rows) {
  for (const auto& [doc, copies] : rows) {
    for (dbsp::Weight copy = 0; copy < copies; ++copy) {
      buffer_.Write(doc);
      buffer_.Raw("\n");
      RETURN_IF_ERROR(FlushIfFull());
    }
  }
  return Flush();
}

absl::Status LineSink::FlushIfFull() {
  constexpr size_t kFull = size_t{128} << 10;
  return buffer_.text().size() < kFull ? absl::OkStatus() : Flush();
}

absl::Status LineSink::Flush() {
  RETURN_IF_ERROR(on_terminal_ ? WriteAll(descriptor_, EscapeControls(buffer_.text(), Lines::kKeep))
                               : WriteAll(descriptor_, buffer_.text()));
  buffer_.Clear();
  return absl::OkStatus();
}

absl::Status WriteAll(int descriptor, std::string_view bytes) {
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = write(descriptor, rest.data(), rest.size());
    if (count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno == EPIPE) {
      return absl::CancelledError("the output was closed");
    } else if (errno != EINTR) {
      return absl::UnavailableError(Cat("cannot write the output: ", std::strerror(errno)));
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
