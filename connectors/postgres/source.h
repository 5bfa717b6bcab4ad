// Follows a database's tables by logical replication.
#pragma once

#include "connectors/postgres/server.h"

namespace freshet::postgres {

// `publication` is the user's own, or empty.
Module SourceModule(const Server& server, const std::string& publication);

}  // namespace freshet::postgres
