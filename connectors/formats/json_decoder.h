// The formats `changes` and `json`. Only the fields that a record's table needs are built.
#pragma once

#include "connectors/formats/format.h"

namespace freshet {

std::unique_ptr<Transform> NewJsonDecoder(const Format& format, const Targets& targets);

}  // namespace freshet
