// One resource of a data source, as bytes in a format. Documents and pages become JSON Lines.
#pragma once

#include "connectors/file/bytes.h"
#include "pipeline/plan/offer.h"
#include "plugins/library/library_plugin.h"

namespace freshet {

struct Resource {
  std::unique_ptr<ByteStream> bytes;  // Destroying it ends the read.
  bool is_csv = false;
};

// `most_bytes` bounds a page. The instance must outlive the result.
absl::StatusOr<Resource> OpenResource(LibraryInstance& instance, const std::string& path,
                                      const plan::Offer& offer, size_t most_bytes);

}  // namespace freshet
