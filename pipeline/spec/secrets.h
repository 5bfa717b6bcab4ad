// For printing a stage's config.
#pragma once

#include "expr/located.h"

namespace freshet {

inline constexpr std::string_view kRedacted = "***";

// Puts that for each setting that is a secret by its name, and for a password within a URL or a
// connection string. A `${NAME}` tells nothing, so it stays.
Located WithoutSecrets(Located config);
// The same for one text, such as a URL that was given in place of a file.
std::string WithoutPassword(const std::string& written);

}  // namespace freshet
