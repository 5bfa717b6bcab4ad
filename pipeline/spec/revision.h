// A spec after some of its tables and views are added, replaced or dropped.
#pragma once

#include <set>
#include <span>
#include <string>

#include "pipeline/spec/spec.h"

namespace freshet {

struct Revision {
  // What stays as it is comes first, in the order that it had.
  Spec spec;
  // What is dropped or replaced, and the views that read any of it, directly or not.
  std::set<std::string> stale;

  // Fails with a SpecError if an entry is wrong, and otherwise with absl::FailedPreconditionError.
  static absl::StatusOr<Revision> Of(const Spec& before, std::span<const Entry> entries,
                                     const std::set<std::string>& dropped);
  // For one that a run is to take, whose stages stay wired as they are.
  absl::Status CheckStages(const Spec& before) const;
};

// Refuses to drop what this view reads.
absl::Status CheckReadsNoneOf(const ViewSpec& view, const std::set<std::string>& dropped);
// These names, and those of the views that read any of them, directly or not.
std::set<std::string> WithReaders(const Spec& spec, std::set<std::string> names);

}  // namespace freshet
