#include <absl/strings/str_join.h>

#include "cli/answers.h"
#include "cli/inventory.h"
#include "cli/job.h"
#include "connectors/formats/tabular.h"
#include "expr/json/writer.h"

namespace freshet::cli {
namespace {

std::string InventoryTable(std::vector<Value> lines) {
  for (Value& line : lines) {
    const auto append = [](std::string* out, const Value& item) { *out += item.as_text(); };
    for (Value& cell : line.Edit()) {
      if (cell.is_list()) cell = Value::Text(absl::StrJoin(cell.items(), ", ", append));
      if (cell.is_null()) cell = Value::Text("");
    }
  }
  return AlignedTable(
      {{"entry", "kind", "name", "version", "capabilities", "state", "health", "settings"}}, lines);
}

}  // namespace

absl::StatusOr<ExitStatus> PluginsCommand(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Spec spec, LoadIfNamed(arguments));
  ASSIGN_OR_RETURN(const std::shared_ptr<PluginHost> host, PluginHost::Of(spec, arguments));
  const std::vector<Value> lines = Inventory(*host).Examine();
  const auto append = [](std::string* out, const Value& line) { *out += ToJson(line) + "\n"; };
  RETURN_IF_ERROR(PrintText(arguments.output == "json" ? absl::StrJoin(lines, "", append)
                                                       : InventoryTable(lines)));
  return kDone;
}

}  // namespace freshet::cli
