#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "expr/json/stencil.h"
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
    if (random.OneIn(2)) fields.Add(std::vector{InAnyCase("Mixed")}, Fields::All());
    for (int more = random.OneIn(10) ? 300 : 0; more > 0; --more)
      fields.Add(std::vector{Value::Text(Cat("f", more))}, Fields::All());
    const Projection projection(fields);
    const std::string text =
        Cat(R"({"id":0,"a name of many letters":7,"f7":8,)", random.OneIn(2) ? R"("MIXED":9,)" : "",
            random.Document().substr(1));
    const std::string padded = text + std::string(JsonReader::kPadding, '}');
    REQUIRE(reader.Parse(std::string_view(padded).substr(0, text.size())).ok());
    REQUIRE_EQ(ToJson(reader.Root(projection)), ToJson(projection.Apply(Json(text))));
  }
}

// One piece of the text gives way to another, which often leaves no JSON.
std::string Mutated(std::string text, Generator& random) {
  static const std::vector<std::string> kPieces = absl::StrSplit(
      "|,|\"|\\|\\n|\t| |  "
      "|0|-|-0|.|.5|e5|1234567890123|12345678901234567|99999999999999999999|]|[|}|{|"
      "[]|{}|null|tru|false|é|\xE9|\xC3|K|text of more than sixteen bytes|0.1234567890123456789",
      '|');
  const size_t at = random.Below(static_cast<int>(text.size()));
  return text.replace(at, random.Below(3), kPieces[random.Below(static_cast<int>(kPieces.size()))]);
}

Projection SomeProjection(Generator& random) {
  Fields fields = random.OneIn(4) ? Fields::All() : Fields();
  for (const std::vector<Value>& path : {std::vector{Value::Text("id")},
                                         {InAnyCase("K")},
                                         {InAnyCase("v")},
                                         {Value::Text("tags")},
                                         {Value::Text("m"), InAnyCase("k")}}) {
    if (random.OneIn(2)) fields.Add(path, Fields::All());
  }
  return Projection(fields);
}

std::string SomeLine(Generator& random, bool wrapped) {
  constexpr std::array kSpellings = {R"("k":)", R"("k":)", R"("K": )", R"("K":1, "k":)"};
  const std::string doc =
      absl::StrReplaceAll(random.Document(), {{kSpellings[0], kSpellings[random.Below(4)]}});
  return wrapped ? Cat(R"({"n":[1],"doc":)", doc, R"(,"op":"x"})") : doc;
}

TEST_CASE("property: what fits a stencil is read as the parser reads it") {
  constexpr std::string_view kPaddings = R"(}"1])";
  Generator random(1);
  JsonReader reader;
  int fitting = 0;
  for (int i = 0; i < Seeds(1500); ++i) {
    const Projection projection = SomeProjection(random);
    const bool wrapped = random.OneIn(2);
    Stencil stencil = wrapped ? Stencil({{{"doc", &projection}}, {"op"}}) : Stencil(projection);
    const std::string first = SomeLine(random, wrapped);
    stencil.Learn(first);
    for (int tries = 0; tries < 60; ++tries) {
      const std::string text = tries == 0 ? first : Mutated(first, random);
      const std::string padded = text + std::string(JsonReader::kPadding, kPaddings[tries % 4]);
      const std::string_view view(padded.data(), text.size());
      const bool valid = reader.Parse(view).ok();
      std::array<Value, 1> part;
      if (!stencil.Read(view, part)) {
        if (valid && random.OneIn(2)) stencil.Learn(view);
        continue;
      }
      INFO(text);
      ++fitting;
      REQUIRE(valid);
      REQUIRE(reader.FindMembers(std::array{Value::Text("doc")}));
      REQUIRE_EQ(ToJson(part[0]),
                 ToJson(wrapped ? reader.Member(0, projection) : reader.Root(projection)));
    }
  }
  CHECK_GT(fitting, Seeds(1500) * 3);
}

}  // namespace
}  // namespace freshet::test
