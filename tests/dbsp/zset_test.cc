#include <map>

#include "dbsp/bag.h"
#include "dbsp/operators/accumulator.h"
#include "dbsp/value/sort.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

TEST_CASE("Z-sets: consolidation sums identical documents and drops zeros") {
  CHECK_EQ(
      Text({{Json("2"), 1}, {Json("1"), 1}, {Json("1.0"), -1}, {Json("2"), -1}, {Json("1"), 2}}),
      "+3 1 -1 1.0");
}

TEST_CASE("Z-sets: a weight never wraps") {
  dbsp::Bag bag;
  bag.Add(kNull, INT64_MAX);
  CHECK_THROWS_AS(bag.Add(kNull, 1), std::overflow_error);
}

// Grows to hundreds of values and shrinks to none, a few times.
void Churn(const auto& add, const auto& check) {
  Generator random(1);
  std::map<Value, int64_t, SpelledLess> model;
  for (int i = 0; i < 12'000; ++i) {
    const bool draining = i % 4000 >= 2500 && !model.empty();
    const int number = random.Below(600);
    const Value drawn = random.OneIn(5) ? Value::Double(number) : Value::Int(number);
    const auto held = model.lower_bound(random.OneIn(2) ? drawn : kNull);
    const bool removes = held != model.end() && (draining || random.OneIn(3));
    const Value value = removes ? held->first : drawn;
    const int64_t weight = removes ? -held->second : 1 + random.Below(2);
    add(value, weight);
    model[value] += weight;
    if (model[value] == 0) model.erase(value);
    if (random.OneIn(20) || model.size() < 3) check(model);
  }
}

TEST_CASE("property: a bag holds what an ordered map holds") {
  dbsp::Bag bag;
  Churn([&](const Value& value, int64_t weight) { bag.Add(value, weight); },
        [&](const auto& model) {
          REQUIRE_EQ(bag.rows().size(), model.size());
          for (const dbsp::Row& row : bag.rows()) REQUIRE_EQ(row.weight, model.at(row.doc));
          if (model.size() <= 1) REQUIRE_EQ(bag.bytes(), 0);
        });
}

TEST_CASE("property: the radix sort agrees with a comparison sort") {
  Generator random(1);
  const auto integer = [&] { return Cat(random.Below(1 << 30) - 9999); };
  const auto any = [&] { return random.OneIn(2) ? random.AnyValue() : integer(); };
  const std::vector<std::function<std::string()>> kinds = {
      integer, any,
      [&] { return Cat("[", random.Below(9), ",", random.AnyValue(), ",", any(), "]"); },
      [&] {
        return Cat(R"({"z":)", any(), R"(,"a":"a long text )", random.Below(3), R"(","b":)",
                   random.Below(2), random.OneIn(2) ? ".0}" : "}");
      },
      [&] {
        return Cat(R"({"z":)", any(), R"(,"b":)", random.Below(2), random.OneIn(2) ? ".0}" : "}");
      }};
  for (const auto& kind : kinds) {
    dbsp::ZSet rows(2000);
    for (dbsp::Row& row : rows) row.doc = Json(kind());
    dbsp::ZSet expected = rows;
    std::ranges::sort(expected, SpelledLess(), &dbsp::Row::doc);
    CHECK(std::ranges::equal(
        Sorted(rows, &dbsp::Row::doc), expected, IsIdentical(),
        [&](const SortEntry& entry) { return rows[entry.position].doc; }, &dbsp::Row::doc));
  }
}

TEST_CASE("property: min and max follow an ordered map") {
  const auto least = dbsp::Accumulator::For(dbsp::Fold::kLeast);
  const auto greatest = dbsp::Accumulator::For(dbsp::Fold::kGreatest);
  std::string failure;
  Churn(
      [&](const Value& value, int64_t weight) {
        least->Add(value, weight);
        greatest->Add(value, weight);
      },
      [&](const auto& model) {
        REQUIRE(
            Identical(Must(least->Result(failure)), model.empty() ? kNull : model.begin()->first));
        REQUIRE(Identical(Must(greatest->Result(failure)),
                          model.empty() ? kNull : model.rbegin()->first));
        REQUIRE_LE(greatest->size(), 16 * model.size() + 32);
      });
}

}  // namespace
}  // namespace freshet::test
