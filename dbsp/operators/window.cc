#include "dbsp/operators/window.h"

#include <algorithm>
#include <array>
#include <map>

namespace freshet::dbsp {
namespace {

constexpr int64_t kEndless = INT64_MAX;

struct Windowed {
  std::array<int64_t, 3> numbers{};  // By Numbering; zero for those that nothing needs.
  Value emitted;                     // A row or a failure; null before the first.
  bool failed = false;
};
using WindowedRows = std::multimap<Ranked, Windowed, Ranked::Before>;

// One function's frame, on its way down a stretch of rows. Positions count from its start.
class Slider {
 public:
  // For a fold with no lower bound, `whole` holds all the rows, before the stretch and after it.
  Slider(const WindowSettings& settings, size_t index, WindowedRows& rows,
         WindowedRows::iterator start, Accumulator* whole)
      : ordering_(settings.ordering),
        function_(settings.functions[index]),
        argument_(ordering_.size() + index),
        rows_(rows),
        low_{start},
        high_{start},
        total_(whole) {
    if (!function_.frame.from) {
      low_.at = rows.begin();
      for (; whole != nullptr && start != rows.end(); ++start) Count(start, -1);
      return;
    }
    Move(low_, *function_.frame.from, 0);
    high_ = low_;
    if (const Fold* fold = std::get_if<Fold>(&function_.kind)) own_ = Accumulator::For(*fold);
    total_ = own_.get();
  }

  std::optional<Value> ResultAt(WindowedRows::iterator row, int64_t position,
                                std::string& failure) {
    if (const auto* numbering = std::get_if<Numbering>(&function_.kind))
      return Value::Int(row->second.numbers[static_cast<size_t>(*numbering)]);
    const Frame& frame = function_.frame;
    if (!frame.with_peers || high_.position <= position)
      Move(high_, frame.to ? position + *frame.to + 1 : kEndless, +1);
    while (frame.with_peers && high_.at != rows_.end() &&
           CompareKeys(ordering_, high_.at->first.description, row->first.description) == 0) {
      Move(high_, high_.position + 1, +1);
    }
    if (frame.from) Move(low_, position + *frame.from, -1);
    if (total_ != nullptr) return total_->Result(failure);
    if (low_.at == high_.at) return kNull;
    const bool first = std::get<Pick>(function_.kind) == Pick::kFirst;
    return (first ? low_.at : std::prev(high_.at))->first.description[argument_];
  }

  void RestoreWhole() {
    if (total_ != own_.get()) Move(high_, kEndless, +1);
  }

 private:
  struct Cursor {
    WindowedRows::iterator at;
    int64_t position = 0;
  };

  void Count(WindowedRows::iterator row, Weight weight) const {
    const Value& argument = row->first.description[argument_];
    if (total_ != nullptr && weight != 0 && !argument.is_null()) total_->Add(argument, weight);
  }
  // As far as there are rows. Each that it passes going forward counts with `weight`.
  void Move(Cursor& cursor, int64_t position, Weight weight) const {
    for (; cursor.position < position && cursor.at != rows_.end(); ++cursor.position)
      Count(cursor.at++, weight);
    for (; cursor.position > position && cursor.at != rows_.begin(); --cursor.position)
      Count(--cursor.at, -weight);
  }

  const Ordering& ordering_;
  const WindowFunction& function_;
  size_t argument_;
  WindowedRows& rows_;
  Cursor low_;
  Cursor high_;  // After the frame's last row.
  std::unique_ptr<Accumulator> own_;
  Accumulator* total_;
};

// Which rows a change can affect.
struct Reach {
  int64_t before = 0;
  int64_t after = 0;
  bool peers = false;
  bool counts_rows = false;
  bool counts_peers = false;

  explicit Reach(const WindowSettings& settings) {
    for (const auto& [kind, frame] : settings.functions) {
      if (const auto* numbering = std::get_if<Numbering>(&kind)) {
        (*numbering == Numbering::kDenseRank ? counts_peers : counts_rows) = true;
        continue;
      }
      before = std::max(before, frame.to ? *frame.to : kEndless);
      if (const auto* pick = std::get_if<Pick>(&kind); pick != nullptr && !frame.from) {
        // A new first row reaches further, but then it changes every row on the way.
        after = std::max(after, 1 - int64_t{frame.to.value_or(0)});
      } else {
        after = std::max(after, frame.from ? -int64_t{*frame.from} : kEndless);
      }
      peers |= frame.with_peers;
    }
  }
};

class WindowPartition final : public Partition {
 public:
  explicit WindowPartition(const WindowSettings& settings)
      : settings_(settings), reach_(settings), rows_({&settings.ordering}) {
    wholes_.reserve(settings.functions.size());
    for (const auto& [kind, frame] : settings.functions) {
      const Fold* fold = std::get_if<Fold>(&kind);
      wholes_.push_back(fold != nullptr && !frame.from ? Accumulator::For(*fold) : nullptr);
    }
  }

  size_t size() const override { return rows_.size(); }

  void Add(const Value& description, const Value& row, Weight weight, Changes& /*out*/) override {
    pending_.Add(Value::List({description, row}), weight);
  }

  void EndStep(Changes& out) override {
    std::vector<Ranked> changed;
    changed.reserve(pending_.rows().size());
    for (const auto& [change, weight] : pending_.rows())
      Enter(changed.emplace_back(change[0], change[1]), weight, out);
    pending_ = {};
    std::ranges::sort(changed, rows_.key_comp());
    for (std::span<const Ranked> rest = changed; !rest.empty();) rest = Rework(rest, out);
  }

 private:
  static void Emit(const Windowed& row, Weight weight, Changes& out) {
    if (!row.emitted.is_null()) (row.failed ? out.failures : out.rows).Add(row.emitted, weight);
  }

  bool ArePeers(const Ranked& a, const Ranked& b) const {
    return CompareKeys(settings_.ordering, a.description, b.description) == 0;
  }

  // Copies come and go at the end of their run.
  void Enter(const Ranked& place, Weight weight, Changes& out) {
    for (size_t i = 0; i < wholes_.size(); ++i) {
      const Value& argument = place.description[settings_.ordering.size() + i];
      if (wholes_[i] != nullptr && !argument.is_null()) wholes_[i]->Add(argument, weight);
    }
    const auto after = rows_.upper_bound(place);
    for (; weight > 0; --weight) rows_.emplace_hint(after, place, Windowed());
    for (; weight < 0; ++weight) {
      Emit(std::prev(after)->second, -1, out);
      rows_.erase(std::prev(after));
    }
  }

  WindowedRows::iterator FirstReached(const Ranked& change) {
    auto row = rows_.upper_bound(change);
    while (row != rows_.begin() && (std::prev(row)->second.emitted.is_null() ||
                                    (reach_.peers && ArePeers(std::prev(row)->first, change)))) {
      --row;
    }
    for (int64_t i = 0; i < reach_.before && row != rows_.begin(); ++i) --row;
    return row;
  }

  // From those of the row before. Says whether they changed.
  bool Renumber(WindowedRows::iterator row) const {
    const bool first = row == rows_.begin();
    auto [number, rank, dense] = first ? Windowed().numbers : std::prev(row)->second.numbers;
    if (reach_.counts_rows) ++number;
    if (first || !ArePeers(std::prev(row)->first, row->first)) {
      rank = number;
      if (reach_.counts_peers) ++dense;
    }
    const std::array numbers = {number, rank, dense};
    return std::exchange(row->second.numbers, numbers) != numbers;
  }

  // Says whether the result changed.
  bool Refresh(WindowedRows::iterator row, int64_t position, std::span<Slider> sliders,
               Changes& out) const {
    Value result = Value::BlankObject(*settings_.shape);
    const std::span<Value> fields = result.Edit();
    fields[0] = row->first.row;
    std::string failure;
    for (size_t i = 0; i < sliders.size(); ++i)
      fields[i + 1] = sliders[i].ResultAt(row, position, failure).value_or(kNull);
    if (!failure.empty()) result = Value::List({Value::Text(failure), row->first.row});
    if (Identical(result, row->second.emitted)) return false;
    Emit(row->second, -1, out);
    row->second.emitted = std::move(result);
    row->second.failed = !failure.empty();
    Emit(row->second, +1, out);
    return true;
  }

  // The stretch around the first of the changes. Gives those that lie beyond it.
  std::span<const Ranked> Rework(std::span<const Ranked> changes, Changes& out) {
    auto row = FirstReached(changes.front());
    std::vector<Slider> sliders;
    sliders.reserve(wholes_.size());
    for (size_t i = 0; i < wholes_.size(); ++i)
      sliders.emplace_back(settings_, i, rows_, row, wholes_[i].get());

    int64_t last_change = kEndless;  // The position of the row after it.
    for (int64_t position = 0; row != rows_.end(); ++row, ++position) {
      while (!changes.empty() && rows_.key_comp()(changes.front(), row->first)) {
        changes = changes.subspan(1);
        last_change = position;
      }
      const bool renumbered = Renumber(row);
      if (!Refresh(row, position, sliders, out) && !renumbered &&
          position - last_change >= reach_.after)
        return changes;
    }
    for (Slider& slider : sliders) slider.RestoreWhole();
    return {};
  }

  const WindowSettings& settings_;
  const Reach reach_;
  WindowedRows rows_;
  Bag pending_;  // This step's changes: lists of a description and a row.
  std::vector<std::unique_ptr<Accumulator>> wholes_;  // By function; see Slider.
};

}  // namespace

std::unique_ptr<Partition> MakeWindow(const WindowSettings& settings) {
  return std::make_unique<WindowPartition>(settings);
}

}  // namespace freshet::dbsp
