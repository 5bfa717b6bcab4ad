// What goes into an engine, and what comes out.
#pragma once

#include <string>
#include <vector>

#include "dbsp/zset.h"
#include "pipeline/error.h"

namespace freshet {

struct Change {
  // The numbers are stored, and durable/forms.cc names the last.
  enum Op : uint8_t {
    kUpsert,
    kUpdate,  // The same, but a bag refuses it.
    kDelete,
    kTruncate,
    kClock,  // Of no table. Its `doc` is the time that the clock moves to.
  };

  Op op = kUpsert;
  bool keyed = false;          // Whether `key` is set. A source sets it if it knows the key.
  bool has_other_key = false;  // Once admitted: that key is not the one that its document gives.
  // Of a delete: if its table's next change is a kUpsert, the unchanged fields of that are this
  // document's.
  bool moves = false;
  uint32_t table = 0;  // The table's position in the spec.
  Value doc;
  Value key;  // Packed. For a bag's document, once admitted, its fingerprint.
  // The fields that keep their stored values: null, a list of names, or true for all that `doc`
  // lacks.
  Value unchanged;

  bool writes() const { return op == kUpsert || op == kUpdate; }
};

struct Delta {
  Value key;  // Packed; null in a bag view.
  Value doc;
  dbsp::Weight copies = 1;
};

// One view's deltas in one step, to be applied in this order. Each list is sorted by key, or in a
// bag view by document, and no key stands twice.
struct Deltas {
  std::vector<Delta> deletes;
  std::vector<Delta> upserts;

  bool empty() const { return deletes.empty() && upserts.empty(); }
  // Calls visit(delta, sign) in that order, with -1 for a delete and +1 for an upsert.
  void ForEach(auto visit) const {
    for (const Delta& delta : deletes) visit(delta, -1);
    for (const Delta& delta : upserts) visit(delta, +1);
  }
};

struct ViewChange {
  std::string view;
  bool keyed = false;
  Deltas deltas;
  dbsp::ZSet zset;  // Before reconciliation, consolidated; only if the engine is asked for it.
};

struct StepResult {
  int64_t step = 0;
  Timestamp clock;
  std::vector<ViewChange> views;  // Those that changed, each after the views it reads.
  std::vector<Error> errors;      // New in this step.
  std::vector<Error> resolved;    // Earlier errors whose documents were corrected or deleted.
  // A view, and the parts of a key that several of its documents have come to share.
  std::vector<std::pair<std::string, Value>> shared_keys;

  void SetFaults(const dbsp::ZSet& change) {
    errors.clear();
    resolved.clear();
    for (const auto& [fault, copies] : change)
      (copies > 0 ? errors : resolved)
          .push_back(Error::FromFault(fault, copies > 0 ? copies : -copies));
  }
};

}  // namespace freshet
