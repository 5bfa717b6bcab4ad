// Prints the answer to a query on stdout.
#pragma once

#include <string>

#include "cli/commands.h"
#include "pipeline/sql/statements.h"

namespace freshet::cli {

// As `arguments.output` says; if that is empty, a table on a terminal and else JSON Lines.
absl::Status PrintAnswer(const sql::Answer& answer, const Arguments& arguments);
// In place of the last one on a terminal, as far as it fits. Elsewhere after it, and a blank line.
absl::Status RedrawAnswer(const sql::Answer& answer, const Arguments& arguments);
absl::Status PrintText(std::string_view text);

}  // namespace freshet::cli
