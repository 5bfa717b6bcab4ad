// Reads changes from a file, a pipe or standard input.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connectors/formats/json_decoder.h"
#include "connectors/formats/json_splitter.h"
#include "pipeline/runtime/source.h"

namespace freshet {

struct FileSourceOptions {
  std::string path;  // `-` for standard input.
  Format format = Format::kChanges;
  std::optional<uint32_t> table;  // Takes all that is read; kJson needs one.
  bool follow = false;            // At the end of a regular file, wait for it to grow.
  size_t max_record_size = kDefaultMaxRecordSize;
  size_t max_depth = kDefaultMaxDepth;
};

// Fails at once if the file cannot be opened.
absl::StatusOr<std::unique_ptr<Source>> OpenFileSource(const FileSourceOptions& options);

}  // namespace freshet
