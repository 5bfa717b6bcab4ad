#include "dbsp/operators/top.h"

#include <map>

namespace freshet::dbsp {
namespace {

// Shows the rows whose number is at most `last`, with their weights times `sign`.
class Cut {
 public:
  Cut(const Ordering& ordering, Numbering numbering, int64_t last, Weight sign)
      : head_({&ordering}), tail_({&ordering}), numbering_(numbering), last_(last), sign_(sign) {}

  size_t size() const { return head_.size() + tail_.size(); }

  void Add(const Value& description, const Value& row, Weight weight, Bag& out) {
    Ranked place{description, numbering_ == Numbering::kRowNumber ? row : kNull};
    const bool shows = !head_.empty() && !head_.key_comp()(head_.rbegin()->first, place);
    Tree& tree = shows ? head_ : tail_;
    const auto tie = tree.try_emplace(std::move(place)).first;
    tie->second.rows.Add(row, weight);
    AddWeight(tie->second.copies, weight);
    if (tie->second.rows.empty()) tree.erase(tie);
    if (!shows) return;
    AddWeight(head_copies_, weight);
    out.Add(row, sign_ * weight);
  }

  // In place of Add(), where nothing is deleted: a row that does not show now never will.
  void Offer(const Value& description, const Value& row, Weight weight, Bag& out) {
    const bool too_late =
        numbers_used() >= last_ &&
        (head_.empty() || CompareKeys(*head_.key_comp().ordering, head_.rbegin()->first.description,
                                      description) < 0);
    if (too_late) return;
    Add(description, row, weight, out);
    Rebalance(out);
    tail_.clear();
  }

  void Rebalance(Bag& out) {
    const bool dense = numbering_ == Numbering::kDenseRank;
    while (!head_.empty() &&
           numbers_used() - (dense ? 1 : head_.rbegin()->second.copies) >= last_) {
      Show(head_.rbegin()->second, -1, out);
      tail_.insert(tail_.begin(), head_.extract(std::prev(head_.end())));
    }
    while (!tail_.empty() && numbers_used() < last_) {
      Show(tail_.begin()->second, +1, out);
      head_.insert(head_.end(), tail_.extract(tail_.begin()));
    }
    if (withheld_.weight != 0) out.Add(withheld_.doc, sign_ * withheld_.weight);
    withheld_ = {};
    if (numbering_ != Numbering::kRowNumber || head_copies_ <= last_) return;
    withheld_ = {head_.rbegin()->first.row, head_copies_ - last_};
    out.Add(withheld_.doc, -sign_ * withheld_.weight);
  }

 private:
  // Peers; or, where rows are numbered one by one, the copies of one row.
  struct Tie {
    Bag rows;
    Weight copies = 0;
  };
  using Tree = std::map<Ranked, Tie, Ranked::Before>;

  int64_t numbers_used() const {
    return numbering_ == Numbering::kDenseRank ? std::ssize(head_) : head_copies_;
  }

  void Show(const Tie& tie, Weight direction, Bag& out) {
    AddWeight(head_copies_, direction * tie.copies);
    for (const Row& row : tie.rows.rows()) out.Add(row.doc, sign_ * direction * row.weight);
  }

  Tree head_;  // Between steps, the ties whose first row shows.
  Tree tail_;
  Weight head_copies_ = 0;
  Row withheld_;  // Copies of the head's last row for which there is no room.
  Numbering numbering_;
  int64_t last_;
  Weight sign_;
};

class TopPartition final : public Partition {
 public:
  explicit TopPartition(const TopSettings& settings)
      : kept_(settings.ordering, settings.numbering, settings.last, +1),
        add_(settings.only_grows ? &Cut::Offer : &Cut::Add) {
    if (settings.skip > 0)
      skipped_ = std::make_unique<Cut>(settings.ordering, Numbering::kRowNumber, settings.skip, -1);
  }

  void Add(const Value& description, const Value& row, Weight weight, Changes& out) override {
    std::invoke(add_, kept_, description, row, weight, out.rows);
    if (skipped_ != nullptr) std::invoke(add_, skipped_, description, row, weight, out.rows);
  }
  void EndStep(Changes& out) override {
    kept_.Rebalance(out.rows);
    if (skipped_ != nullptr) skipped_->Rebalance(out.rows);
  }
  size_t size() const override { return kept_.size(); }

 private:
  Cut kept_;
  std::unique_ptr<Cut> skipped_;
  decltype(&Cut::Add) add_;
};

}  // namespace

std::unique_ptr<Partition> MakeTop(const TopSettings& settings) {
  return std::make_unique<TopPartition>(settings);
}

}  // namespace freshet::dbsp
