// What the engine asks of a plugin, wherever that runs.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet {

// A document, or bytes. It is converted only if its reader needs the other.
struct Payload {
  Value value;
  bool is_bytes = false;  // Which `value` then holds as text.

  static Payload OfBytes(std::string_view bytes) { return {Value::Text(bytes), true}; }
  std::string Bytes() const;
  absl::StatusOr<Value> Document() const;
  Value ForErrors() const { return Document().value_or(value); }
};

struct Request {
  Payload payload;
  std::string_view file;  // Where it came from, if that is known.
  int64_t line = 0;
};

struct Answer {
  enum Verdict : uint8_t {
    kDone,     // With no outputs, the record is dropped.
    kRefused,  // For good.
    kFailed,   // Another attempt may do.
    kOutage,   // The same, and the plugin could not be reached or is not healthy.
  };

  Verdict verdict = kDone;
  std::vector<Payload> outputs;
  std::vector<Payload> rejects;  // For `_errors`, beside the outputs.
  std::string problem;
  std::chrono::milliseconds retry_after{};  // In place of the usual back-off.

  static Answer Not(Verdict verdict, std::string problem) {
    return {.verdict = verdict, .problem = std::move(problem)};
  }
  bool may_retry() const { return verdict >= kFailed; }
};

// One attempt at some requests.
struct Attempt {
  std::string_view caller;  // The view or the stage.
  bool is_retry = false;
  std::span<const Request> requests;
  std::span<Answer> answers;  // Blank, and one for each.
};

enum class PluginKind : uint8_t { kTransformer, kWorker, kDataSource, kDestination };

struct PluginMetadata {
  PluginKind kind = PluginKind::kTransformer;
  std::string name;
  std::string version;
  std::vector<std::string> capabilities;
};

// A plugin that is open. Destroying it closes it. Any threads may call it at once.
class PluginInstance {
 public:
  virtual ~PluginInstance() = default;
  virtual PluginMetadata metadata() const = 0;
  virtual absl::Status Health() = 0;
};

// A destination is one that has no outputs.
class Transformer : public PluginInstance {
 public:
  virtual void Transform(const Attempt& attempt) = 0;
  // After the last attempt at some requests.
  virtual absl::Status Flush() { return absl::OkStatus(); }
};

}  // namespace freshet
