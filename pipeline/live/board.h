// What the views show, for other threads to read and to follow while the engine goes on.
//
// It is a sink, so it sees a step only whole, and with stored state only once that is committed.
// `_errors` is among its views, as a bag.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <string>

#include "pipeline/engine.h"
#include "pipeline/live/sorted_rows.h"
#include "pipeline/live/subscription.h"
#include "pipeline/runtime/sink.h"

namespace freshet::live {

class Board final : public Sink {
 public:
  struct Limits {
    size_t backlog_bytes = size_t{16} << 20;  // Of each subscriber.
    size_t history_bytes = size_t{64} << 20;  // Of all views.
  };
  struct Cursor {
    Value key;              // The list of a key's parts, or a bag's document.
    bool is_exact = false;  // Otherwise it is from JSON, so times are text.
  };
  struct Reading {
    int64_t step = 0;
    bool keyed = false;
    Loan rows;
  };
  struct Following {
    std::optional<Reading> content;
    Bulletins missed;  // If there is none.
    std::shared_ptr<Subscription> subscription;
  };
  struct Figures {
    int64_t rows = 0;
    int64_t subscribers = 0;
    int64_t lag = 0;  // Of the slowest, in steps.
  };

  explicit Board(Limits limits);

  // For the run's thread. The engine must be attachable, and all of its steps delivered.
  absl::Status Open(const Engine& engine);  // Earlier steps are ignored.
  void NoteViewsOf(const Spec& spec);       // After a revision.
  void Close();
  absl::StatusOr<bool> Resume(const SinkHistory& history) override;
  absl::Status Write(const StepResult& result) override;
  int64_t acknowledged_step() const override { return step_; }

  // For any thread, once it is open. An unknown view is absl::NotFoundError.
  bool is_open() const { return is_open_; }
  int64_t step() const { return step_; }  // Every subscription has been posted it.
  // Tells these steps from others with the same numbers.
  const std::string& history_id() const { return history_id_; }
  bool WaitForStepOtherThan(int64_t known, std::chrono::milliseconds patience);
  // Refuses a cursor that could stand for either of two rows.
  absl::StatusOr<Reading> Read(const std::string& view, const std::optional<Cursor>& after,
                               size_t most_keys);
  // The step, and the document or null.
  absl::StatusOr<std::pair<int64_t, Value>> LookUp(const std::string& view, const Value& key);
  // Fails with absl::OutOfRangeError if some steps after that one are not at hand.
  absl::StatusOr<Following> Follow(const std::string& view, std::optional<int64_t> after_step);
  Figures FiguresOf(const std::string& view);

 private:
  struct View {
    size_t key_parts = 0;
    bool keyed = false;
    SortedRows rows;
    std::deque<std::shared_ptr<const Bulletin>> history;
    int64_t history_after = 0;  // It has all steps after this one.
    std::vector<std::weak_ptr<Subscription>> subscriptions;

    absl::StatusOr<Value> Packed(const Value& written) const;
    void Post(const std::shared_ptr<const Bulletin>& bulletin);
    void End(Subscription::End end);
  };

  View& ViewNamed(const std::string& name, int64_t step);
  absl::StatusOr<View*> Find(const std::string& name);
  void Forget();

  const Limits limits_;
  std::string history_id_;
  std::atomic<bool> is_open_ = false;
  std::atomic<int64_t> step_ = 0;

  std::mutex mutex_;
  std::condition_variable stepped_;
  std::map<std::string, View> views_;
  std::vector<std::string> tables_;
  size_t history_bytes_ = 0;
  bool is_closed_ = false;
};

}  // namespace freshet::live
