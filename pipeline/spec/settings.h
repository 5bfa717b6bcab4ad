// Reads a stage's config, or a plugin's entry. Each refusal has the setting's file and line.
#pragma once

#include <chrono>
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

  // The same for any map. `what` names it.
  static absl::StatusOr<Settings> Of(const Located& map, std::string_view what,
                                     const std::vector<std::string>& known);
  explicit Settings(Located map) : config_(std::move(map)) {}  // As it is.

  template <class... Parts>
  absl::Status Refuse(const Parts&... parts) const {
    return config_.Refuse(parts...);
  }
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
  absl::Status ReadNumber(std::string_view name, int64_t least, int64_t& value) const;
  absl::Status ReadMilliseconds(std::string_view name, int64_t least,
                                std::chrono::milliseconds& value) const;

 private:
  Located config_;
};

}  // namespace freshet
