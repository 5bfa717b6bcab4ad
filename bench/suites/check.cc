#include "bench/suites/check.h"

#include <absl/container/flat_hash_map.h>

#include "bench/suites/files.h"

namespace freshet::suites {
namespace {

absl::Status WrongResult(std::string_view how) {
  return absl::DataLossError(Cat("wrong result: ", how));
}

class FoldedView {
 public:
  // False if the delta is malformed, or deletes what the view does not show.
  bool Apply(const LineParts& delta) {
    if (delta.doc.empty()) return false;
    if (delta.key.empty()) {
      if (delta.op == "insert") return ++copies_[delta.doc] > 0;
      return delta.op == "delete" && --copies_[delta.doc] >= 0;
    }
    if (delta.op == "upsert") {
      by_key_[delta.key] = delta.doc;
      return true;
    }
    const auto shown = by_key_.extract(delta.key);
    return delta.op == "delete" && !shown.empty() && shown.mapped() == delta.doc;
  }

  absl::Status Compare(Input& expected) && {
    for (const auto& [key, doc] : by_key_) ++copies_[doc];
    while (const auto doc = expected.NextLine()) --copies_[*doc];
    const std::string differences = Describe(-1, "missing") + Describe(1, "unexpected");
    return differences.empty() ? absl::OkStatus()
                               : WrongResult("the view differs from its answer" + differences);
  }

 private:
  // The documents whose number of copies is off in this direction.
  std::string Describe(int sign, std::string_view adjective) const {
    int64_t count = 0;
    std::string_view least;
    for (const auto& [doc, surplus] : copies_) {
      if (surplus * sign <= 0) continue;
      if (count == 0 || doc < least) least = doc;
      count += surplus * sign;
    }
    return count == 0 ? "" : Cat("\n  ", count, " ", adjective, ", such as ", least);
  }

  absl::flat_hash_map<std::string_view, std::string_view> by_key_;
  absl::flat_hash_map<std::string_view, int64_t> copies_;
};

}  // namespace

absl::StatusOr<int64_t> CheckDeltas(const std::string& deltas_path,
                                    const std::string& expected_path) {
  ASSIGN_OR_RETURN(Input deltas, Input::Open(deltas_path));
  ASSIGN_OR_RETURN(Input expected, Input::Open(expected_path));
  FoldedView view;
  int64_t count = 0;
  while (const auto line = deltas.NextLine()) {
    ++count;
    if (!view.Apply(LineParts(*line)))
      return WrongResult(Cat("delta ", count, " does not follow from those before it: ", *line));
  }
  RETURN_IF_ERROR(std::move(view).Compare(expected));
  return count;
}

}  // namespace freshet::suites
