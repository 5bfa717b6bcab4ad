#include "tests/fuzz/targets.h"

#include <absl/strings/string_view.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>

namespace freshet::fuzz {

const std::map<std::string, Target>& Targets() {
  static const std::map<std::string, Target> kTargets = {
      {"jsonpath", JsonPath},     {"expression", Expression},
      {"spec", SpecAndTemplates}, {"sql", Sql},
      {"cdc", ChangeStream},      {"pgoutput", PgOutput},
      {"stored", StoredRecord},   {"parcel", LoggedParcel},
      {"state", RecordInState}};
  return kTargets;
}

void Require(bool holds, std::string_view rule) {
  if (holds) return;
  std::cerr << "broken: " << rule << '\n';
  std::abort();
}

}  // namespace freshet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string kName(absl::NullSafeStringView(std::getenv("FRESHET_FUZZ")));
  freshet::fuzz::Require(!kName.empty(), "FRESHET_FUZZ names the target");
  freshet::fuzz::Targets().at(kName)({reinterpret_cast<const char*>(data), size});
  return 0;
}
