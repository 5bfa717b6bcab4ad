// Each run infers its files' types anew. Left at that, `7` could be a number in one run and text,
// another key, in the next.
#pragma once

#include "connectors/formats/format.h"
#include "pipeline/runtime/source.h"

namespace freshet {

// Settles each column of a key as the type that its table's stored rows have there, if they agree.
// Other formats need nothing.
absl::Status SettleAsStoredKeys(const Format& format, const Targets& targets,
                                const SourceHistory& history);

}  // namespace freshet
