// One library, with a plugin of each kind.

#include "folder.h"
#include "http_inbox.h"
#include "journal.h"
#include "receipt.h"
#include "uppercase.h"

FRESHET_EXPORT(freshet::sdk::Function<examples::Uppercase>("uppercase", "1.0.0"),
               freshet::sdk::Class<examples::Receipt>("receipt", "1.0.0"),
               freshet::sdk::Class<examples::HttpInbox>("http_inbox", "1.0.0"),
               freshet::sdk::Class<examples::Folder>("folder", "1.0.0"),
               freshet::sdk::Class<examples::Journal>("journal", "1.0.0"))
