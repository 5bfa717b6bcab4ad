#include "pipeline/live/board.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <random>

#include "expr/json/writer.h"
#include "pipeline/live/typed_key.h"

namespace freshet::live {
namespace {

ViewChange ErrorRows(std::span<const Error> resolved, std::span<const Error> errors) {
  ViewChange change{kErrorsChannel};
  for (const Error& error : resolved)
    change.deltas.deletes.push_back({kNull, error.ToValue(), error.copies});
  for (const Error& error : errors)
    change.deltas.upserts.push_back({kNull, error.ToValue(), error.copies});
  return change;
}

}  // namespace

absl::StatusOr<Value> Board::View::Packed(const Value& written) const {
  if (!keyed) return written;
  if (written.is_list() && (key_parts == 0 || written.items().size() == key_parts))
    return PackKey(written.items());
  return Invalid("a key of this view is a list of ", key_parts,
                 key_parts == 1 ? " value" : " values", ", not ", Excerpt(written));
}

void Board::View::Post(const std::shared_ptr<const Bulletin>& bulletin) {
  history.push_back(bulletin);
  std::erase_if(subscriptions, [&](const std::weak_ptr<Subscription>& each) {
    const std::shared_ptr<Subscription> subscription = each.lock();
    return subscription == nullptr || !subscription->Post(bulletin);
  });
}

void Board::View::End(Subscription::End end) {
  for (const std::weak_ptr<Subscription>& each : std::exchange(subscriptions, {})) {
    if (const std::shared_ptr<Subscription> subscription = each.lock()) subscription->Finish(end);
  }
}

Board::Board(Limits limits) : limits_(limits) {
  std::random_device random;
  history_id_ = absl::StrFormat("%08x%08x", random(), random());
}

absl::StatusOr<bool> Board::Resume(const SinkHistory& history) {
  history_id_ = history.state_id;
  return true;
}

Board::View& Board::ViewNamed(const std::string& name, int64_t step) {
  const auto [view, is_new] = views_.try_emplace(name);
  if (is_new) view->second.history_after = step;
  return view->second;
}

absl::Status Board::Open(const Engine& engine) {
  step_ = engine.steps();
  NoteViewsOf(engine.spec());
  for (auto& [name, view] : views_) {
    ASSIGN_OR_RETURN(const ViewChange whole, engine.Whole(name));
    view.rows.Apply(whole);
  }
  ViewNamed(kErrorsChannel, step_).rows.Apply(ErrorRows({}, engine.HeldErrors()));
  is_open_ = true;
  return absl::OkStatus();
}

void Board::NoteViewsOf(const Spec& spec) {
  const std::scoped_lock lock(mutex_);
  tables_ = spec.TableNames();
  for (const ViewSpec& each : spec.views) {
    if (!each.part_of.empty() || IsInternalName(each.name)) continue;
    View& view = ViewNamed(each.name, step_);
    view.key_parts = each.key.size();
    view.keyed = !each.key.empty();
  }
  for (auto view = views_.begin(); view != views_.end();) {
    if (IsInternalName(view->first) || spec.FindView(view->first) != nullptr) {
      ++view;
      continue;
    }
    view->second.End(Subscription::End::kDropped);
    for (const auto& bulletin : view->second.history) history_bytes_ -= bulletin->bytes;
    view = views_.erase(view);
  }
}

void Board::Close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  for (auto& each : views_) each.second.End(Subscription::End::kShutdown);
  stepped_.notify_all();
}

absl::Status Board::Write(const StepResult& result) {
  const ViewChange errors = ErrorRows(result.resolved, result.errors);
  std::map<View*, Bulletin> bulletins;
  const auto take = [&](const ViewChange& change) {
    if (!is_open_ || change.deltas.empty()) return;
    View& view = ViewNamed(change.view, result.step);
    view.keyed = change.keyed;
    bulletins[&view].Add({change.keyed, change.deltas, view.rows.Apply(change)});
  };
  const std::scoped_lock lock(mutex_);
  for (const ViewChange& change : result.views) {
    if (!IsInternalName(change.view)) take(change);
  }
  take(errors);
  for (auto& [view, bulletin] : bulletins) {
    bulletin.step = result.step;
    history_bytes_ += bulletin.bytes;
    view->Post(std::make_shared<const Bulletin>(std::move(bulletin)));
  }
  step_ = result.step;
  stepped_.notify_all();
  Forget();
  return absl::OkStatus();
}

// The oldest steps go first, whichever views they are of.
void Board::Forget() {
  while (history_bytes_ > limits_.history_bytes) {
    View& view = std::ranges::min_element(views_, {}, [](const auto& each) {
                   return each.second.history.empty() ? INT64_MAX : each.second.history[0]->step;
                 })->second;
    history_bytes_ -= view.history[0]->bytes;
    view.history_after = view.history[0]->step;
    view.history.pop_front();
  }
}

bool Board::WaitForStepOtherThan(int64_t known, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  return stepped_.wait_for(lock, patience, [&] { return step_ != known || is_closed_; });
}

absl::StatusOr<Board::View*> Board::Find(const std::string& name) {
  if (const auto view = views_.find(name); view != views_.end()) return &view->second;
  if (std::ranges::count(tables_, name) != 0)
    return absl::NotFoundError(Cat(Quote(name), " is a table; a query or a view reads it"));
  std::vector<std::string> names;
  for (const auto& each : views_) {
    if (!IsInternalName(each.first)) names.push_back(each.first);
  }
  return absl::NotFoundError(UnknownName("view", name, names));
}

absl::StatusOr<Board::Reading> Board::Read(const std::string& view,
                                           const std::optional<Cursor>& after, size_t most_keys) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(View * found, Find(view));
  if (!after) return Reading{step_, found->keyed, found->rows.Lend({}, most_keys)};
  ASSIGN_OR_RETURN(const Value packed, found->Packed(after->key));
  const TypedKey typed = after->is_exact ? TypedKey{packed} : WithTimesOf(found->rows, packed);
  if (typed.is_ambiguous) {
    return Invalid("after=", Excerpt(after->key), " fits one row with a time and another with ",
                   "that text; the Link header of a page tells them apart");
  }
  return Reading{step_, found->keyed, found->rows.Lend(typed.key, most_keys)};
}

absl::StatusOr<std::pair<int64_t, Value>> Board::LookUp(const std::string& view, const Value& key) {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(View * found, Find(view));
  if (!found->keyed) return Invalid("view ", Quote(view), " has no key; a query can search it");
  ASSIGN_OR_RETURN(const Value packed, found->Packed(key));
  const Delta* row = found->rows.Find(WithTimesOf(found->rows, packed).key);
  return std::pair(step_.load(), row == nullptr ? kNull : row->doc);
}

absl::StatusOr<Board::Following> Board::Follow(const std::string& view,
                                               std::optional<int64_t> after_step) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return absl::UnavailableError("the server is stopping");
  ASSIGN_OR_RETURN(View * found, Find(view));
  Following following{.subscription = std::make_shared<Subscription>(limits_.backlog_bytes)};
  if (!after_step) {
    following.content = Reading{step_, found->keyed, found->rows.Lend()};
  } else if (*after_step < found->history_after || *after_step > step_) {
    return absl::OutOfRangeError(Cat("view ", Quote(view), " can be resumed only after steps ",
                                     found->history_after, " to ", step_.load()));
  } else {
    const auto first = std::ranges::upper_bound(found->history, *after_step, {}, &Bulletin::step);
    following.missed.assign(first, found->history.end());
  }
  std::erase_if(found->subscriptions, std::mem_fn(&std::weak_ptr<Subscription>::expired));
  found->subscriptions.push_back(following.subscription);
  return following;
}

Board::Figures Board::FiguresOf(const std::string& view) {
  const std::scoped_lock lock(mutex_);
  const auto found = views_.find(view);
  if (found == views_.end()) return {};
  Figures figures{found->second.rows.copies()};
  for (const std::weak_ptr<Subscription>& each : found->second.subscriptions) {
    const std::shared_ptr<Subscription> subscription = each.lock();
    if (subscription == nullptr) continue;
    ++figures.subscribers;
    if (const std::optional<int64_t> since = subscription->waiting_since())
      figures.lag = std::max(figures.lag, step_ - *since + 1);
  }
  return figures;
}

}  // namespace freshet::live
