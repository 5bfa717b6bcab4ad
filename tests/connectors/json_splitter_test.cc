#include "connectors/formats/json_splitter.h"

#include "tests/support/support.h"

namespace freshet::test {
namespace {

// "line:text|" for each piece, or "line!|" for a refused one.
std::string SplitInChunks(std::string_view bytes, size_t chunk) {
  JsonSplitter splitter(20);
  std::string pieces;
  for (bool ended = false; !ended; bytes.remove_prefix(std::min(chunk, bytes.size()))) {
    const size_t count = bytes.copy(splitter.Room().data(), chunk);
    ended = count == 0;
    ended ? splitter.End() : splitter.Filled(count);
    while (const std::optional<JsonSplitter::Piece> piece = splitter.Next()) {
      pieces +=
          Cat(piece->position.line, piece->problem.empty() ? Cat(":", piece->text) : "!", "|");
    }
  }
  return pieces;
}

void CheckSplit(const std::string& bytes, const std::string& expected) {
  for (size_t chunk = 1; chunk <= bytes.size(); ++chunk)
    REQUIRE_EQ(SplitInChunks(bytes, chunk), expected);
}

TEST_CASE("splitter: lines come out the same however the chunks fall") {
  CheckSplit("\xEF\xBB\xBF{\"a\":1}\r\n\r\n  \n\t{open\n[1]\nlast",
             "1:{\"a\":1}|4:{open|5:[1]|6:last|");
  CheckSplit(
      Cat("a\n", std::string(21, 'x'), "\n", std::string(20, 'y'), "\r\n", std::string(50, 'z')),
      Cat("1:a|2!|3:", std::string(20, 'y'), "|4!|"));
}

TEST_CASE("splitter: so do the items of an array, and a bad one costs only itself") {
  CheckSplit(" [\n {\"a\":\"]\\\"}\"},\n {\"b\":\n[1,{}]} ,7,\"s\"]\n",
             "2:{\"a\":\"]\\\"}\"}|3:{\"b\":\n[1,{}]}|4:7|4:\"s\"|");
  CheckSplit("[{\"a\":1,\n {\"a\":2}]\n{\"a\":3}", "1:{\"a\":1,\n |2:{\"a\":2}|3:{\"a\":3}|");
  CheckSplit(Cat(R"([{"a":")", std::string(30, 'x'), "\"},{}"), "1!|1:{}|1!|");
  CheckSplit("[]", "");
  CheckSplit("[\n{\"a\":\"x},\n{\"a\":2}]", "2:{\"a\":\"x},\n|3:{\"a\":2}|");
  CheckSplit("[\n{\"a\":{},{}]},\n{}]", "2:{\"a\":{},{}]|2:}|3:{}|");
  CheckSplit("[INFO] ready\n{}", "1:[INFO] ready|2:{}|");
}

}  // namespace
}  // namespace freshet::test
