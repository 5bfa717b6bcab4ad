// Each input that once broke a target, under the target's name.

#include <filesystem>

#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/spec.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

TEST_CASE("fuzz: no earlier finding breaks its target") {
  int findings = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(FRESHET_SOURCE_DIR "/tests/fuzz/findings")) {
    const std::string name = file.path().filename();
    INFO(name);
    fuzz::Targets().at(name.substr(0, name.find('-')))(Must(ReadWholeFile(file.path())));
    ++findings;
  }
  CHECK_GT(findings, 0);
}

}  // namespace
}  // namespace freshet::test
