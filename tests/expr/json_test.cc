#include "expr/path/path.h"
#include "pipeline/plan/demand.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

std::string Refusal(std::string_view text) { return MessageOf(ParseJson(text).status()); }

TEST_CASE("JSON: what is written reads back as it was") {
  for (const char* text :
       {R"({"z":1,"a":[true,null,"é\n\"\\"]})",
        "[1,1.0,-0.0,0.1,1e+21,1e-7,123456789012345680000.0]",
        "[9223372036854775808,-99999999999999999999999999999999999999]", R"("\u0000")"}) {
    CHECK_EQ(ToJson(Json(text)), text);
  }
  CHECK_EQ(ToJson(Json(R"({"a":1,"b":2,"a":3})")), R"({"a":3,"b":2})");
  CHECK_EQ(ToCanonicalJson(Json(R"({"b":"\u001f\\u001F<","a":[1.0,-0.0]})")),
           R"({"a":[1,-0],"b":"\u001f\\u001F\u003c"})");
}

TEST_CASE("JSON: a buffer writes a run of one shape as it writes each alone") {
  JsonBuffer buffer;
  std::string expected;
  for (const char* text : {R"({"a\"":1,"b":{"c":[]}})", "{}", R"({"b":2})"}) {
    for (int copy = 0; copy < 3; ++copy) {
      buffer.Write(Json(text));
      expected += text;
    }
  }
  CHECK_EQ(std::string(buffer.text()), expected);
}

TEST_CASE("JSON: a refusal names its cause") {
  CHECK_HAS(Refusal(R"({"a":1 "b":2})"), "at byte 8: missing a comma");
  CHECK_HAS(Refusal(R"({"a":1)"), "ends too soon");
  CHECK_HAS(Refusal("\"\xE9\""), "not UTF-8");
  CHECK_HAS(Refusal("{}\r{}"), "CR alone");
  CHECK_HAS(Refusal("[1e999]"), "too big");
  CHECK_HAS(Refusal("[1.8e308]"), "too large");
  CHECK_HAS(Refusal(Cat("[", std::string(39, '9'), "]")), "more than 38 digits");
  // A large integer takes the other reader, which must be as strict.
  for (const char* rest :
       {",01]", ",tru]", ",]", "] x", R"(,"\udc00"])", ",NaN]", ",1.]", ",\"\t\"]"}) {
    CHECK_NE(Refusal(Cat("[99999999999999999999", rest)), "");
  }
}

TEST_CASE("JSON: the depth limit is exact") {
  for (const char* core : {"", "1"}) {
    const auto nested = [&](size_t depth) {
      return Cat(std::string(depth, '['), core, std::string(depth, ']'));
    };
    CHECK_EQ(Refusal(nested(512)), "");
    CHECK_HAS(Refusal(nested(513)), "deeper than 512 levels; --max-depth");
    CHECK_HAS(Refusal(nested(100'000)), "deeper than 512");
  }
}

TEST_CASE("property: building some fields gives what cutting the whole document down gives") {
  Generator random(1);
  JsonReader reader;
  for (int i = 0; i < Seeds(3000); ++i) {
    Fields fields;
    for (const char* path : {"$.id", "$.m.k", "$.m[0].v", "$.tags", "$.sel.matchLabels.app",
                             "$['a name of many letters']"}) {
      if (random.OneIn(2)) plan::AddPath(Must(expr::Path::Parse(path)), Fields::All(), fields);
    }
    const Projection projection(fields);
    const std::string text = R"({"id":0,"a name of many letters":7,)" + random.Document().substr(1);
    const std::string padded = text + std::string(JsonReader::kPadding, '}');
    REQUIRE(reader.Parse(std::string_view(padded).substr(0, text.size())).ok());
    REQUIRE_EQ(ToJson(reader.Root(projection)), ToJson(projection.Apply(Json(text))));
  }
}

TEST_CASE("property: lines that are scanned together read as they do alone") {
  const std::vector<std::string> broken = {
      R"({"a":[1,)",
      "2]}",
      R"({"a":"open)",
      R"(close"})",
      "{} {}",
      "{} ",
      "7",
      "[{}]",
      "{\"\xE9\":1}",
      R"({"a":99999999999999999999})",
      "}",
      Cat(R"({"a":)", std::string(600, '['), std::string(600, ']'), "}")};
  Generator random(1);
  JsonReader reader;
  for (int i = 0; i < Seeds(1000); ++i) {
    std::vector<std::string> lines(1 + random.Below(6));
    std::string bytes;
    for (std::string& line : lines) {
      line = random.OneIn(3) ? broken[random.Below(static_cast<int>(broken.size()))]
                             : random.Document();
      bytes += line + "\n";
    }
    const std::string padded = bytes + std::string(JsonReader::kPadding, '}');
    std::string_view rest(padded.data(), bytes.size() - 1);
    reader.Expect(rest);
    for (const std::string& line : lines) {
      const absl::Status status = reader.Parse(rest.substr(0, line.size()));
      REQUIRE_EQ(MessageOf(status), Refusal(line));
      if (status.ok()) REQUIRE_EQ(ToJson(reader.Root({})), ToJson(Json(line)));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
  }
}

}  // namespace
}  // namespace freshet::test
