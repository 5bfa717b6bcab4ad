#include "connectors/formats/known_lines.h"

#include <algorithm>

namespace freshet {
namespace {

constexpr size_t kMostKinds = 32;
constexpr int64_t kFirstLessons = 100;
constexpr int64_t kLinesPerLesson = 100;
constexpr int64_t kMostMisses = 200;
constexpr int64_t kLinesOfRest = 10'000;

}  // namespace

Stencil* KnownLines::Read(Record& record, std::span<Value> parts) {
  if (++lines_ < rest_until_) return nullptr;
  for (size_t i = 0; i < kinds_.size(); ++i) {
    if (!kinds_[i].stencil.Read(record.raw, parts)) continue;
    if (i > 0) {
      --i;
      std::swap(kinds_[i], kinds_[i + 1]);
    }
    Kind& found = kinds_[i];
    record.kind = found.kind;
    record.change.op = found.op;
    record.change.table = found.table;
    if (!found.problem.empty()) record.problem = found.problem;
    if (misses_ > 0) --misses_;
    return &found.stencil;
  }
  if (++misses_ == kMostMisses) {
    misses_ = 0;
    rest_until_ = lines_ + kLinesOfRest;
  }
  return nullptr;
}

void KnownLines::Learn(const Record& record, const std::function<Stencil()>& make) {
  if (lines_ < rest_until_ || lessons_ >= kFirstLessons + lines_ / kLinesPerLesson) return;
  ++lessons_;
  const auto known = std::ranges::find_if(kinds_, [&](const Kind& each) {
    return std::tie(each.kind, each.op, each.table, each.problem) ==
           std::tie(record.kind, record.change.op, record.change.table, record.problem);
  });
  if (known != kinds_.end()) return known->stencil.Learn(record.raw);
  if (kinds_.size() == kMostKinds) kinds_.pop_back();
  kinds_.push_back({record.kind, record.change.op, record.change.table, record.problem, make()});
  kinds_.back().stencil.Learn(record.raw);
}

}  // namespace freshet
