// Reads a stage's config. Each refusal has the setting's file and line.
#pragma once

#include <string>
#include <vector>

#include "pipeline/spec/spec.h"

namespace freshet {

class Settings {
 public:
  // Puts in the environment's values for `${NAME}`.
  static absl::StatusOr<Settings> Of(const StageSpec& stage);
  // Also refuses a setting that is not `known`.
  static absl::StatusOr<Settings> Of(const StageSpec& stage, const std::vector<std::string>& known);

  // Null if it is not set, or is empty.
  const Located* Find(std::string_view name) const;

  // Each leaves `value` as it is if the setting is not there.
  absl::Status Read(std::string_view name, std::string& value) const;
  absl::Status Read(std::string_view name, bool& value) const;
  absl::Status Read(std::string_view name, std::vector<std::string>& values) const;
  absl::Status ReadChoice(std::string_view name, const std::vector<std::string>& choices,
                          std::string& value) const;
  // A whole number from 1, or bytes as in `64KiB`.
  absl::Status ReadSize(std::string_view name, size_t& value) const;

 private:
  Located config_;
};

}  // namespace freshet
