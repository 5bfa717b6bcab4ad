// The form of each collection's records, as docs/state.md gives it.
//
// An archive hands out no record of another form, so its readers index and cast without asking.
// A note is in its source's or sink's own terms, and may be any value.
#pragma once

#include "pipeline/state/ledgers.h"

namespace freshet::durable {

bool IsWellFormed(const Collection& collection, const dbsp::Posting& record);

}  // namespace freshet::durable
