// Gives each CSV column the one type that all its sampled cells have. Where a cell can be read in
// two ways and nothing in the sample rules one out, the column gets a doubt and no guess.
#pragma once

#include "connectors/formats/csv/layout.h"

namespace freshet {

struct SampleCell {
  std::string text;  // Not empty.
  int64_t line = 0;
};

// The cells are by column.
void InferTypes(const std::vector<std::vector<SampleCell>>& cells, const CsvOptions& options,
                CsvLayout& layout);

}  // namespace freshet
