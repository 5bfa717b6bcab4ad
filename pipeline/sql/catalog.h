// What a query is told of the tables and views that it can read.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/spec/spec_index.h"

namespace freshet::sql {

struct Catalog {
  std::shared_ptr<SpecIndex> index;
  std::map<std::string, std::string> other_names;  // That stand for some of its own, and go first.

  std::function<absl::StatusOr<Heading>(const std::string& name)> describe;
  // The fields that its documents have. Set only for a query that is answered once.
  std::function<std::vector<std::string>(const std::string& name)> survey;
  std::optional<Timestamp> now;  // Likewise.
  const expr::FunctionTable* functions = &expr::FunctionTable::BuiltIn();

  // Set by the query: with a survey, it might be read differently.
  bool wants_survey = false;

  static Catalog Of(const Spec& spec);  // The spec must outlive it.
  static Catalog Of(const std::shared_ptr<SpecIndex>& index);
  // A table or a view; with `any_case`, also one whose name differs only in case.
  std::optional<std::string> Find(const std::string& name, bool any_case) const;
};

}  // namespace freshet::sql
