// Each run, and each request, infers its CSV's types anew. Left at that, `7` could be a number in
// one and text, another key, in the next. So the rows that a table has settle its key's types.
#pragma once

#include "connectors/formats/format.h"
#include "pipeline/runtime/source.h"

namespace freshet {

// Whether SettleAsHeldKeys() has anything to do for this table.
bool InfersKeyTypes(const Format& format, const TableSpec& table);

// Settles each undeclared column of a key on whose type the table's keys agree.
void SettleAsHeldKeys(const Format& format, const Targets& targets, const KeysOfTable& keys_of);

}  // namespace freshet
