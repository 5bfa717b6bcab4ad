// Reads files, pipes or standard input.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connectors/formats/format.h"

namespace freshet {

struct FileSourceOptions {
  std::vector<std::string> patterns;  // For glob(3). None for standard input.
  Format format;
  std::string encoding;  // Empty for UTF-8.
  bool follow = false;   // Waits for regular files to grow, and for new ones to match.
};

// A pattern that matches only this path.
std::string LiteralPattern(const std::string& path);

// Fails at once if a file cannot be opened. Each pattern's files are read in the order of their
// names.
absl::StatusOr<std::unique_ptr<Source>> OpenFileSource(const FileSourceOptions& options,
                                                       const Targets& targets);

}  // namespace freshet
