// The `after` of the link to a view's next page.
//
// It is the last key as JSON, if that can stand for no other key. But JSON does not tell a time
// from text, and a long decimal is read as a double. Such a key is `~` and then its stored form, in
// base64, which keeps its place whatever rows come and go.
#pragma once

#include "cli/server/http.h"
#include "pipeline/live/board.h"

namespace freshet::cli::server {

std::string CursorAfter(const live::Board::Reading& page);  // Which has rows.
absl::StatusOr<std::optional<live::Board::Cursor>> CursorIn(const Request& request);

}  // namespace freshet::cli::server
