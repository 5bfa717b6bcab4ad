#include "dbsp/ledger.h"

namespace freshet::dbsp {

Ledger::Ledger(size_t shards, KeyEquality equality) : equality_(equality), pages_(shards) {
  for (Page& page : pages_) page.ledger_ = this;
}

Value Ledger::IndexOf(const Value& key) const {
  return equality_ == KeyEquality::kBySpelling ? key : Fingerprint(key);
}

void Ledger::Restore(Posting posting) {
  const Value index = IndexOf(posting.key);
  restored_.FindOrAdd(index, Hash(index)).posting = std::move(posting);
}

const Value& Ledger::Recall(const Value& key) {
  if (restored_.empty()) return kNull;
  const Value index = IndexOf(key);
  Restored* found = restored_.Find(index, Hash(index));
  if (found == nullptr) return kNull;
  found->is_recalled = true;
  return found->posting.value;
}

Postings Ledger::Take() {
  Postings taken;
  for (const Restored& each : restored_.entries()) {
    if (!each.is_recalled) taken.push_back({each.posting.key, kNull});
  }
  restored_ = {};
  for (Page& page : pages_) {
    Postings own = std::exchange(page.postings_, {});
    if (taken.empty()) {
      taken = std::move(own);
    } else {
      taken.insert(taken.end(), std::move_iterator(own.begin()), std::move_iterator(own.end()));
    }
  }
  return taken;
}

}  // namespace freshet::dbsp
