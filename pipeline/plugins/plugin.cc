#include "pipeline/plugins/plugin.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <condition_variable>

#include "dbsp/value/compare.h"
#include "dbsp/value/digest.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

// The texts within `setting` that its redacted form leaves out. Very short ones would match
// anything.
void AddSecrets(const Value& setting, const Value& shown, std::vector<std::string>& secrets) {
  constexpr size_t kShortest = 4;
  if (Equal(setting, shown)) return;
  if (setting.has_items()) {
    for (size_t i = 0; i < setting.items().size(); ++i)
      AddSecrets(setting[i],
                 setting.is_object() ? FieldOf(shown, setting.shape().names()[i]) : kNull, secrets);
    return;
  }
  const std::string text = Payload{setting, setting.is_text()}.Bytes();
  if (text.size() < kShortest || setting.is_bool() || setting.is_null()) return;
  secrets.push_back(text);
  // Where only a part is hidden, such as the password of a URL, that part is a secret by itself.
  const std::string_view visible = shown.is_text() ? shown.as_text() : "";
  const size_t before = visible.find(kRedacted);
  if (before == visible.npos || text.size() + kRedacted.size() < visible.size() + kShortest) return;
  secrets.push_back(text.substr(before, text.size() + kRedacted.size() - visible.size()));
}

}  // namespace

bool SleepUnlessStopped(const std::stop_token& stop, std::chrono::milliseconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

Plugin::Plugin(std::string name, PluginRecipe recipe, RetryPolicy retries, Notify notify)
    : name_(std::move(name)),
      recipe_(std::move(recipe)),
      retries_(retries),
      notify_(std::move(notify)) {
  AddSecrets(recipe_.settings, recipe_.shown_settings, secrets_);
}

std::string Plugin::DigestOfSettings() const {
  return DigestOf(Cat(recipe_.metadata.name, ToCanonicalJson(recipe_.settings)));
}

PluginMetadata Plugin::metadata() const {
  const std::lock_guard lock(opening_);
  return instance_ == nullptr ? recipe_.metadata : instance_->metadata();
}

std::string Plugin::Signed(std::string_view message) const {
  std::vector<std::pair<std::string, std::string>> replacements;
  replacements.reserve(secrets_.size());
  for (const std::string& secret : secrets_) replacements.emplace_back(secret, kRedacted);
  return Cat("plugin ", Quote(name_), ": ",
             absl::StrReplaceAll(std::string(message), replacements));
}

absl::Status Plugin::Signed(const absl::Status& status) const {
  return status.ok() ? status : absl::Status(status.code(), Signed(MessageOf(status)));
}

absl::StatusOr<PluginInstance*> Plugin::Start() {
  const absl::StatusOr<PluginInstance*> instance = Open();
  return instance.ok() ? instance : Signed(instance.status());
}

absl::StatusOr<PluginInstance*> Plugin::Open() {
  const std::lock_guard lock(opening_);
  if (instance_ != nullptr) return instance_.get();
  ASSIGN_OR_RETURN(instance_, recipe_.open([this](const std::string& notice) { Tell(notice); }));
  NoteHealth(absl::OkStatus());
  if (recipe_.probe_period.count() > 0)
    prober_ = std::jthread(
        [this, &instance = *instance_](const std::stop_token& stop) { Probe(stop, instance); });
  return instance_.get();
}

void Plugin::Close() {
  prober_ = {};
  instance_.reset();
}

absl::Status Plugin::Health() {
  ASSIGN_OR_RETURN(PluginInstance * instance, Start());
  return Signed(instance->Health());
}

void Plugin::Probe(const std::stop_token& stop, PluginInstance& instance) {
  while (SleepUnlessStopped(stop, recipe_.probe_period)) {
    if (active_) NoteHealth(instance.Health());
  }
}

void Plugin::NoteHealth(const absl::Status& health) {
  if (healthy_.exchange(health.ok()) == health.ok()) return;
  if (health.ok()) ++recoveries_;
  Tell(health.ok() ? "healthy again" : Cat("not healthy: ", MessageOf(health)));
}

void Plugin::SetActive(bool active) {
  if (active_.exchange(active) != active && active) ++recoveries_;
}

std::vector<Answer> Plugin::Ask(std::string_view caller, std::span<const Request> requests) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<Answer> answers(requests.size());
  if (const absl::StatusOr<PluginInstance*> instance = Open(); instance.ok()) {
    auto& transformer = dynamic_cast<Transformer&>(**instance);
    const Attempt first{caller, false, requests, answers};
    transformer.Transform(first);
    Retry(transformer, first);
    if (const absl::Status flushed = transformer.Flush(); !flushed.ok())
      std::ranges::fill(answers, Answer::Not(Answer::kRefused, MessageOf(flushed)));
    Conclude(answers);
  } else {
    NoteHealth(instance.status());
    std::ranges::fill(answers, Answer::Not(Answer::kOutage, Signed(MessageOf(instance.status()))));
    counts_.errors += std::ssize(answers);
  }
  counts_.in += std::ssize(answers);
  counts_.microseconds += (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  return answers;
}

// All that failed wait together, so a plugin that is down costs a step only a few back-offs.
void Plugin::Retry(Transformer& transformer, const Attempt& first) const {
  constexpr std::chrono::milliseconds kLongestWait = std::chrono::minutes(1);
  for (int64_t attempt = 0; attempt < retries_.attempts; ++attempt) {
    std::vector<Answer*> failed;
    std::vector<Request> requests;
    std::chrono::milliseconds wait{};
    for (Answer& answer : first.answers) {
      if (!answer.may_retry()) continue;
      failed.push_back(&answer);
      requests.push_back(first.requests[&answer - first.answers.data()]);
      wait =
          std::max(wait, answer.retry_after.count() > 0 ? std::min(answer.retry_after, kLongestWait)
                                                        : retries_.backoff);
    }
    if (failed.empty()) return;
    std::this_thread::sleep_for(wait);
    std::vector<Answer> answers(failed.size());
    transformer.Transform({first.caller, true, requests, answers});
    for (size_t i = 0; i < failed.size(); ++i) *failed[i] = std::move(answers[i]);
  }
}

void Plugin::Conclude(std::span<Answer> answers) {
  int64_t outputs = 0;
  int64_t dropped = 0;
  for (Answer& answer : answers) {
    outputs += std::ssize(answer.outputs);
    if (answer.verdict == Answer::kDone && answer.rejects.empty()) {
      dropped += answer.outputs.empty() ? 1 : 0;
      continue;
    }
    // A probe may never see a short outage, and its end is what has these tried again.
    if (answer.verdict == Answer::kOutage) NoteHealth(absl::UnavailableError(answer.problem));
    if (answer.problem.empty())
      answer.problem =
          answer.rejects.empty() ? "it failed, and gave no reason" : "it sent this to _errors";
    if (answer.may_retry() && retries_.attempts > 0)
      answer.problem += Cat(" (tried ", retries_.attempts + 1, " times)");
    answer.problem = Signed(answer.problem);
    ++counts_.errors;
  }
  counts_.out += outputs;
  counts_.dropped += dropped;
}

}  // namespace freshet
