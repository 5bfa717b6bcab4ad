#include <cmath>
#include <thread>

#include "dbsp/value/exact_sum.h"
#include "dbsp/value/shape.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

Value At(std::string_view text) { return Value::Of(Must(Timestamp::Parse(text))); }
Value Lasting(std::string_view text) { return Value::Of(Must(Interval::Parse(text))); }

TEST_CASE("values: each rung is equal within itself and below the next") {
  const std::vector<std::vector<Value>> ladder = {
      {kNull},
      {Json("false")},
      {Json("true")},
      {Json("-1e300")},
      {Json("-9223372036854775809")},
      {Json("-9223372036854775808"), Json("-9223372036854775808.0")},
      {Json("0"), Json("-0.0"), Json("0.0"), Dec("0.000")},
      {Json("1e-300")},
      {Json("0.1"), Dec("0.10"), Dec("0.10000000000000000000000000000000000000")},
      {Dec("0.1000000000000000055511151231257827")},
      {Json("1"), Json("1.0"), Dec("1.00")},
      {Json("9007199254740992"), Json("9007199254740992.0")},
      {Json("9007199254740993")},
      {Json("9223372036854775807")},
      {Json("9223372036854775808"), Json("9223372036854775808.0")},
      {Json("1e23"), Dec("99999999999999991611392")},
      {Dec("1e23")},
      {Dec("99999999999999999999999999999999999999")},
      {Json("1e39")},
      {At("1969-12-31T23:59:59.5Z")},
      {At("2026-01-31T01:00:00+01:00"), Value::Of(Must(Date::Parse("2026-01-31")))},
      {Lasting("30 days"), Lasting("P1M")},
      {Json(R"("")")},
      {Json(R"("Z")")},
      {Json(R"("a text of more than fifteen bytes")"),
       Json(R"("a text of more than fifteen bytes")")},
      {Json(R"("b")")},
      {Json(R"("é")")},
      {Json("[]")},
      {Json("[1]"), Json("[1.0]")},
      {Json("[1,null]")},
      {Json("{}")},
      {Json(R"({"a":1,"z":2})"), Json(R"({"z":2.0,"a":1})")},
      {Json(R"({"a":2})")},
      {Json(R"({"b":0})")},
  };
  std::vector<std::pair<size_t, Value>> all;
  for (size_t rung = 0; rung < ladder.size(); ++rung) {
    for (const Value& value : ladder[rung]) all.emplace_back(rung, value);
  }
  for (const auto& a : all) {
    for (const auto& b : all) {
      INFO(ToJson(a.second), " and ", ToJson(b.second));
      const bool same = a.first == b.first;
      REQUIRE_EQ(Sign(Compare(a.second, b.second), 0), Sign(a.first, b.first));
      REQUIRE_EQ(Equal(a.second, b.second), same);
      REQUIRE_EQ(Identical(Fingerprint(a.second), Fingerprint(b.second)), same);
      if (same) REQUIRE_EQ(Hash(a.second), Hash(b.second));
      if (a.first <= b.first) REQUIRE_LE(SortPrefix(a.second), SortPrefix(b.second));
    }
  }
}

TEST_CASE("property: two values are identical exactly when they are written alike") {
  Generator random(1);
  for (int i = 0; i < Seeds(20'000); ++i) {
    const Value a = Json(random.AnyValue());
    const Value b = Json(random.AnyValue());
    INFO(ToJson(a), " and ", ToJson(b));
    REQUIRE_EQ(Identical(a, b), ToJson(a) == ToJson(b));
    REQUIRE_EQ(Identical(a, b), CompareSpelled(a, b) == 0);
    REQUIRE_EQ(Sign(CompareSpelled(a, b), 0), -Sign(CompareSpelled(b, a), 0));
    if (Compare(a, b) <= 0) REQUIRE_LE(SortPrefix(a), SortPrefix(b));
  }
}

TEST_CASE("values: text of every length around the inline limit survives") {
  for (std::string text; text.size() < 40; text += static_cast<char>(text.size() * 7)) {
    const Value value = Value::Text(text);
    CHECK_EQ(std::string(value.as_text()), text);
  }
}

TEST_CASE("values: an edit leaves copies alone, and forgets the cached hash") {
  const Value original = Json(R"({"a":1,"b":[2]})");
  Value edited = original;
  edited.Set(Value::Text("c"), Value::Int(3));
  const uint64_t before = Hash(edited);
  edited.Set(Value::Text("a"), Value::Int(9));
  CHECK_EQ(ToJson(original), R"({"a":1,"b":[2]})");
  CHECK_NE(Hash(edited), before);
  CHECK_EQ(Hash(edited), Hash(Json(R"({"c":3,"b":[2],"a":9})")));
}

TEST_CASE("values: threads share them") {
  const Value shared =
      Json(R"({"name":"a text of more than fifteen bytes","items":[{"n":1},{"n":2}]})");
  const FieldReader items(Value::Text("items"));
  std::array<Value, 2> made;
  const auto work = [&](Value& result) {
    for (int i = 0; i < 2000; ++i)
      result = MakeObject(
          {{"hash", Value::Int(Hash(shared) != 0 ? i : 0)}, {"items", *items.Find(shared)}});
  };
  {
    const std::jthread first(work, std::ref(made[0]));
    const std::jthread second(work, std::ref(made[1]));
  }
  CHECK(Identical(made[0], made[1]));
  CHECK_EQ(ToJson(made[0]), R"({"hash":1999,"items":[{"n":1},{"n":2}]})");
}

TEST_CASE(
    "decimals: parsing keeps the scale, rounds halves away from zero, and stops at 38 digits") {
  const auto read = [](std::string_view text, std::optional<int> scale = {}) {
    const std::optional<Decimal> number = Decimal::Parse(text, scale);
    return number ? number->ToString() : "refused";
  };
  CHECK_EQ(read("-0.050"), "-0.050");
  CHECK_EQ(read("1.5e3"), "1500");
  CHECK_EQ(read("15e-3"), "0.015");
  CHECK_EQ(read("1.005", 2), "1.01");
  CHECK_EQ(read("-9.995", 2), "-10.00");
  CHECK_EQ(read("4e-30", 2), "0.00");
  CHECK_EQ(read(std::string(38, '9')), std::string(38, '9'));
  for (const char* bad : {"", ".", "1e", "1.2.3", "1 ", "0x1", "1e38", "1e-39", "1e99999"})
    CHECK_EQ(read(bad), "refused");
}

TEST_CASE("times: their spellings") {
  for (const char* text : {"2026-01-31T09:00:00Z", "2026-01-31 10:00:00+01",
                           "2026-01-31T04:00:00.000-05:00", "2026-01-31T09:00"}) {
    CHECK_EQ(ScalarText(At(text)), "2026-01-31T09:00:00Z");
  }
  CHECK_EQ(ScalarText(At("0001-01-01T00:00:00.25Z")), "0001-01-01T00:00:00.25Z");
  for (const char* bad : {"2026-02-30", "01-02-03", "31/01/2026", "2026-01-31T25:00:00Z",
                          "infinite-future", "0000-01-01"}) {
    CHECK_FALSE_MESSAGE(Timestamp::Parse(bad).has_value(), std::string(bad));
  }
  CHECK_EQ(ScalarText(Lasting("1 year 2 mons 3 days 04:05:06.5")), "P1Y2M3DT4H5M6.5S");
  CHECK_EQ(ScalarText(Lasting("P1Y2M3DT4H5M6.5S")), "P1Y2M3DT4H5M6.5S");
  CHECK_EQ(ScalarText(Lasting("-01:30")), "PT-1H-30M");
  CHECK_EQ(ScalarText(Lasting("0 days")), "PT0S");
  for (const char* bad : {"", "P", "days", "1 2", "1 fortnight", "9999999999 years"}) {
    CHECK_FALSE_MESSAGE(Interval::Parse(bad).has_value(), std::string(bad));
  }
}

std::string SumText(const std::vector<std::pair<Value, int64_t>>& terms) {
  ExactSum sum;
  for (const auto& [number, times] : terms) sum.Add(number, times);
  return ToJson(sum.Total().value_or(Value::Text("overflow")));
}

TEST_CASE("sums: exact, rounded once, and of the type of the terms that are left") {
  const Value most = Value::Int(INT64_MAX);
  CHECK_EQ(SumText({{Json("1e100"), 1}, {Json("1"), 1}, {Json("-1e100"), 1}}), "1.0");
  CHECK_EQ(SumText({{Json("0.1"), 10}}), "1.0");
  CHECK_EQ(SumText({{Json("5e-324"), 3}}), "1.5e-323");
  CHECK_EQ(SumText({{Json("9007199254740992.0"), 1}, {Json("1"), 1}}), "9007199254740992.0");
  CHECK_EQ(SumText({{Json("9007199254740992.0"), 1}, {Json("1"), 1}, {Json("1e-300"), 1}}),
           "9007199254740994.0");
  CHECK_EQ(SumText({{Json("1.5e308"), 2}, {Json("-1.5e308"), 1}}), "1.5e+308");
  CHECK_EQ(SumText({{Json("1.5e308"), 2}}), R"("overflow")");
  CHECK_EQ(SumText({{most, 1}, {Json("1"), 1}, {Json("-2"), 1}}), "9223372036854775806");
  CHECK_EQ(SumText({{most, 1}, {Json("1"), 1}}), R"("overflow")");
  CHECK_EQ(SumText({{most, INT64_MAX},
                    {most, INT64_MAX},
                    {most, INT64_MAX},
                    {most, -INT64_MAX},
                    {most, -INT64_MAX},
                    {most, -INT64_MAX}}),
           "0");
  CHECK_EQ(SumText({{Dec("-1.10"), 1}, {Dec("0.001"), 1}, {Json("2"), 1}}), "0.901");
  CHECK_EQ(SumText({{Dec("-1.10"), 1}, {Dec("0.001"), 1}, {Dec("0.001"), -1}}), "-1.10");
  CHECK_EQ(SumText({{Json("7"), 1}, {Json("0.1"), 1}, {Json("0.1"), -1}}), "7");
  CHECK_EQ(SumText({{Dec(std::string(38, '9')), 1}, {Json("1"), 1}}), R"("overflow")");
}

TEST_CASE("property: a sum of two doubles is what the processor gives") {
  std::mt19937_64 random(1);
  for (int i = 0; i < Seeds(5000); ++i) {
    const auto draw = [&, scale = static_cast<int>(random() % 2000) - 1130] {
      const auto mantissa = static_cast<double>(static_cast<int64_t>(random()));
      return std::ldexp(mantissa, scale + static_cast<int>(random() % 60));
    };
    const double a = draw();
    const double b = draw();
    ExactSum sum;
    sum.Add(Value::Double(a), 1);
    REQUIRE_EQ(sum.Mean(3), a / 3);
    sum.Add(Value::Double(b), 1);
    REQUIRE_EQ(Must(sum.Total()).as_double(), a + b);
  }
}

}  // namespace
}  // namespace freshet::test
