// What a query is told of the tables and views that it can read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/spec/spec.h"

namespace freshet::sql {

struct Catalog {
  std::vector<std::string> names;
  std::map<std::string, std::string> other_names;  // That stand for some of those, and go first.
  std::vector<std::string> plugins;

  std::function<absl::StatusOr<Heading>(const std::string& name)> describe;
  // The fields that its documents have. Set only for a query that is answered once.
  std::function<std::vector<std::string>(const std::string& name)> survey;
  std::optional<Timestamp> now;  // Likewise.
  const expr::FunctionTable* functions = &expr::FunctionTable::BuiltIn();

  // Set by the query: with a survey, it might be read differently.
  bool wants_survey = false;

  // The spec must outlive it.
  static Catalog Of(const Spec& spec);
  void AddOtherNames(const std::map<std::string, std::string>& more);  // Those of any in `names`.
  // Among `names`; with `any_case`, also one that differs only in case.
  std::optional<std::string> Find(const std::string& name, bool any_case) const;
};

}  // namespace freshet::sql
