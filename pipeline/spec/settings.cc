#include "pipeline/spec/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "expr/json/writer.h"

namespace freshet {
namespace {

// `$${` stands for `${`.
absl::Status FillInEnvironment(Located& setting) {
  for (Located& item : setting.items) RETURN_IF_ERROR(FillInEnvironment(item));
  if (setting.text.find("${") == setting.text.npos) return absl::OkStatus();
  static const RE2 kReference(R"((?s)(.*?)\$(\$?)\{([A-Za-z_]\w*)\})");
  re2::StringPiece rest = setting.text;
  std::string filled;
  for (std::string before, escape, name;
       RE2::Consume(&rest, kReference, &before, &escape, &name);) {
    const std::string literal = Cat("${", name, "}");
    const char* value = escape.empty() ? std::getenv(name.c_str()) : literal.c_str();
    if (value == nullptr) return setting.Refuse("the environment variable ", name, " is not set");
    filled += before + value;
  }
  setting = Located::From(Value::Text(filled + std::string(rest)), setting.place);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Settings> Settings::Of(const StageSpec& stage) {
  Settings settings(stage.config);
  if (!stage.is_argument) RETURN_IF_ERROR(FillInEnvironment(settings.config_));
  return settings;
}

absl::StatusOr<Settings> Settings::Of(const StageSpec& stage,
                                      const std::vector<std::string>& known) {
  return stage.is_argument ? Of(stage) : Of(stage.config, Cat("stage ", Quote(stage.name)), known);
}

absl::StatusOr<Settings> Settings::Of(const Located& map, std::string_view what,
                                      const std::vector<std::string>& known) {
  RETURN_IF_ERROR(map.ExpectSettings(what, known));
  Settings settings(map);
  RETURN_IF_ERROR(FillInEnvironment(settings.config_));
  return settings;
}

const Located* Settings::Find(std::string_view name) const {
  const Located* setting = config_.Find(name);
  return setting == nullptr || setting->is_null() ? nullptr : setting;
}

absl::Status Settings::Read(std::string_view name, std::string& value) const {
  const Located* setting = Find(name);
  if (setting == nullptr) return absl::OkStatus();
  if (setting->text.empty())
    return setting->Refuse(name, " is one piece of text, and cannot be empty");
  value = setting->text;
  return absl::OkStatus();
}

absl::Status Settings::Read(std::string_view name, bool& value) const {
  const Located* setting = Find(name);
  if (setting == nullptr) return absl::OkStatus();
  if (setting->scalar.is_bool()) {
    value = setting->scalar.as_bool();
  } else if (!absl::SimpleAtob(setting->text, &value)) {
    return setting->Refuse(name, " is true or false");
  }
  return absl::OkStatus();
}

absl::Status Settings::Read(std::string_view name, std::vector<std::string>& values) const {
  const Located* setting = Find(name);
  if (setting == nullptr) return absl::OkStatus();
  values.clear();
  for (const Located& item : setting->AsItems()) {
    if (item.text.empty()) return item.Refuse(name, " is text, or a list of texts");
    values.push_back(item.text);
  }
  return absl::OkStatus();
}

absl::Status Settings::ReadChoice(std::string_view name, const std::vector<std::string>& choices,
                                  std::string& value) const {
  const Located* setting = Find(name);
  if (setting == nullptr) return absl::OkStatus();
  value = setting->text;
  if (std::ranges::count(choices, value) != 0) return absl::OkStatus();
  return setting->Refuse(UnknownName(name, value, choices));
}

absl::Status Settings::ReadNumber(std::string_view name, int64_t least, int64_t& value) const {
  const Located* setting = Find(name);
  if (setting == nullptr ||
      (absl::SimpleAtoi(setting->text, &value) && value >= least && value <= INT32_MAX))
    return absl::OkStatus();
  return setting->Refuse(name, " is a whole number from ", least, " to ", INT32_MAX);
}

absl::Status Settings::ReadMilliseconds(std::string_view name, int64_t least,
                                        std::chrono::milliseconds& value) const {
  int64_t count = value.count();
  RETURN_IF_ERROR(ReadNumber(name, least, count));
  value = std::chrono::milliseconds(count);
  return absl::OkStatus();
}

absl::Status Settings::ReadSize(std::string_view name, size_t& value) const {
  const Located* setting = Find(name);
  if (setting == nullptr) return absl::OkStatus();
  static const RE2 kSize(R"((?i)(\d{1,10}) ?(?:([kmg])i?)?b?)");
  std::string unit;
  if (RE2::FullMatch(setting->text, kSize, &value, &unit)) {
    if (!unit.empty())
      value <<= 10 * (1 + std::string_view("kmg").find(absl::ascii_tolower(unit[0])));
    if (value >= 1 && value <= INT32_MAX) return absl::OkStatus();
  }
  return setting->Refuse(name, " is a whole number from 1 to ", INT32_MAX);
}

}  // namespace freshet
