#include "connectors/file/line_sink.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "dbsp/workers.h"
#include "expr/terminal.h"

namespace freshet {
namespace {

constexpr size_t kFullBuffer = size_t{256} << 10;

std::string LineStart(int64_t step, std::string_view view) {
  return Cat(R"({"step":)", step, R"(,"view":)", ToJson(Value::Text(view)));
}

std::string DeltaStart(int64_t step, std::string_view view, std::string_view op, bool keyed) {
  return Cat(LineStart(step, view), R"(,"op":")", op, keyed ? R"(","key":)" : R"(")");
}

}  // namespace

// Lines that are still to be encoded.
struct LineSink::DeltaLines {
  std::string_view start;
  bool keyed = false;
  std::span<const Delta> deltas;
  dbsp::Weight copies_done = 0;  // Of the first.

  // Until none is left or the buffer is full.
  void Encode(JsonBuffer& buffer) {
    while (!deltas.empty() && buffer.size() < kFullBuffer) {
      if (deltas.size() > 8) {
        deltas[8].doc.Prefetch();
        deltas[4].doc.PrefetchItems();
      }
      const Delta& delta = deltas.front();
      buffer.Raw(start);
      if (keyed) buffer.WriteList(KeyParts(delta.key));
      buffer.Raw(R"(,"doc":)");
      buffer.Write(delta.doc);
      buffer.Raw("}\n");
      if (++copies_done < delta.copies) continue;
      deltas = deltas.subspan(1);
      copies_done = 0;
    }
  }
};

LineSink::LineSink(int descriptor, Options options, dbsp::Workers* workers)
    : descriptor_(descriptor),
      on_terminal_(isatty(descriptor) != 0),
      options_(options),
      workers_(workers),
      slices_(workers == nullptr || workers->count() == 1
                  ? 0
                  : std::min<size_t>(4 * workers->count(), 64)) {}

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

absl::Status LineSink::WriteInTurn(DeltaLines lines) {
  while (!lines.deltas.empty()) {
    lines.Encode(buffer_);
    RETURN_IF_ERROR(FlushIfFull());
  }
  return absl::OkStatus();
}

// In rounds, of a slice for each buffer. So however slow the reader, little waits for it.
absl::Status LineSink::WriteDeltas(std::string_view start, std::span<const Delta> deltas,
                                   bool keyed) {
  constexpr size_t kSliceDeltas = 512;
  while (!slices_.empty() && deltas.size() > kSliceDeltas) {
    std::vector<DeltaLines> round;
    while (round.size() < slices_.size() && !deltas.empty()) {
      round.push_back({start, keyed, deltas.first(std::min(deltas.size(), kSliceDeltas))});
      deltas = deltas.subspan(round.back().deltas.size());
    }
    workers_->ForEach(round.size(), [&](size_t i) {
      DeltaLines own = round[i];  // Its neighbours share its cache line.
      own.Encode(slices_[i]);
      round[i] = own;
    });
    for (size_t i = 0; i < round.size(); ++i) {
      RETURN_IF_ERROR(Flush());
      RETURN_IF_ERROR(Drain(slices_[i]));
      RETURN_IF_ERROR(WriteInTurn(round[i]));
    }
  }
  return WriteInTurn({start, keyed, deltas});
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
  return buffer_.size() < kFullBuffer ? absl::OkStatus() : Flush();
}

absl::Status LineSink::Flush() { return Drain(buffer_); }

absl::Status LineSink::Drain(JsonBuffer& buffer) const {
  RETURN_IF_ERROR(on_terminal_ ? WriteAll(descriptor_, EscapeControls(buffer.text(), Lines::kKeep))
                               : WriteAll(descriptor_, buffer.text()));
  buffer.Clear();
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
