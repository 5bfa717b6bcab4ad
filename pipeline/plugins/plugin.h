// One entry of a spec's `plugins`, as it runs: its retries, its health, and whether it is active.
// Any threads may call it at once.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "pipeline/plugins/transformer.h"
#include "pipeline/spec/secrets.h"

namespace freshet {

// Tells the user something, from any thread.
using Notify = std::function<void(const std::string& notice)>;

// What a type of plugin makes of an entry. Making it opens nothing.
struct PluginRecipe {
  PluginMetadata metadata;  // As far as it is known before the start.
  Value settings;           // An object. It must never be shown.
  Value shown_settings;     // The same, redacted.
  std::function<absl::StatusOr<std::unique_ptr<PluginInstance>>(const Notify&)> open;
  std::chrono::milliseconds probe_period{};  // Zero if its health cannot change.
};

struct RetryPolicy {
  int64_t attempts = 3;  // After the first.
  std::chrono::milliseconds backoff{100};
};

class Plugin {
 public:
  struct Counts {
    std::atomic<int64_t> in = 0;
    std::atomic<int64_t> out = 0;
    std::atomic<int64_t> dropped = 0;
    std::atomic<int64_t> errors = 0;
    std::atomic<int64_t> microseconds = 0;
  };

  Plugin(std::string name, PluginRecipe recipe, RetryPolicy retries, Notify notify);
  ~Plugin() { Close(); }

  const std::string& name() const { return name_; }
  PluginKind kind() const { return recipe_.metadata.kind; }
  PluginMetadata metadata() const;
  const Value& shown_settings() const { return recipe_.shown_settings; }
  std::string DigestOfSettings() const;  // Secret ones too.
  const RetryPolicy& retries() const { return retries_; }
  const Counts& counts() const { return counts_; }

  // Opens it if need be. The instance lasts until Close(), which no other call may overlap.
  absl::StatusOr<PluginInstance*> Start();
  void Close();
  absl::Status Health();  // Asks it now.

  bool is_active() const { return active_; }
  void SetActive(bool active);
  // Grows when it becomes healthy or active again.
  uint64_t recoveries() const { return recoveries_; }

  // Of a transformer or a destination, active or not: each request's last answer.
  std::vector<Answer> Ask(std::string_view caller, std::span<const Request> requests);

  // With the plugin's name before it, and none of its secrets within.
  std::string Signed(std::string_view message) const;
  absl::Status Signed(const absl::Status& status) const;
  void Tell(std::string_view notice) const { notify_(Signed(notice)); }

 private:
  absl::StatusOr<PluginInstance*> Open();  // Start(), with a failure that is not signed.
  void Retry(Transformer& transformer, const Attempt& first) const;
  void Conclude(std::span<Answer> answers);
  void NoteHealth(const absl::Status& health);
  void Probe(const std::stop_token& stop, PluginInstance& instance);

  const std::string name_;
  const PluginRecipe recipe_;
  const RetryPolicy retries_;
  const Notify notify_;
  std::vector<std::string> secrets_;
  Counts counts_;
  std::atomic<bool> active_ = true;
  std::atomic<bool> healthy_ = true;
  std::atomic<uint64_t> recoveries_ = 0;

  mutable std::mutex opening_;
  std::unique_ptr<PluginInstance> instance_;
  std::jthread prober_;
};

// False if it was cut short by a request to stop.
bool SleepUnlessStopped(const std::stop_token& stop, std::chrono::milliseconds time);

}  // namespace freshet
