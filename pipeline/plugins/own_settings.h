// The settings that an entry gives to a plugin in this process, and that only the plugin knows.
#pragma once

#include "pipeline/spec/settings.h"

namespace freshet {

// The keys of an entry that this reads.
std::vector<std::string> KeysOfOwnSettings();

// A map: `settings_file`, then `settings` over that, then the environment if it is inherited.
// That can give those that are `known`, and those that the others have.
absl::StatusOr<Located> ReadOwnSettings(const PluginSpec& entry, const Settings& settings,
                                        const std::vector<std::string>& known = {});

}  // namespace freshet
