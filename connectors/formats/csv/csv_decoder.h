// Rows from a CsvSplitter to documents. Every cell is checked, and those that are needed are built.
#pragma once

#include "connectors/formats/format.h"

namespace freshet {

std::unique_ptr<Transform> NewCsvDecoder(const Format& format, const Targets& targets);

}  // namespace freshet
