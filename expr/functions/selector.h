// Kubernetes label selectors, as the terms by which a join finds them (see dbsp::TermJoin).
// Labels that match a selector offer a term of each of its demands.
#pragma once

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::expr {

absl::StatusOr<Value> SelectorDemands(const Value& selector);
absl::StatusOr<Value> LabelTerms(const Value& labels);

}  // namespace freshet::expr
