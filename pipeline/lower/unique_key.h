// Fields that no two rows of a stream agree on, as follows from the keys of tables.
//
// It is known only where each row comes straight from a row of a keyed table, with no operator
// between that waits for the step's end. So emptying the tables empties the stream at once.
#pragma once

#include <vector>

#include "pipeline/plan/join_order.h"

namespace freshet::lower {

class UniqueKey {
 public:
  UniqueKey() = default;  // None is known.
  static UniqueKey Of(const std::vector<expr::Path>& table_key);

  // Whether rows that differ in this key differ in these values too.
  bool IsAmong(const std::vector<expr::ExprPtr>& values) const;

  UniqueKey After(const expr::Expr& projection) const;
  UniqueKey Under(std::string_view field) const;
  // This is the left side's key. Both are within the joined row.
  UniqueKey Joined(const UniqueKey& right, const plan::JoinStep& step, bool keeps_all_left) const;

 private:
  std::vector<expr::Path> parts_;  // Plain.
};

}  // namespace freshet::lower
