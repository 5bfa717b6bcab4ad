#include "connectors/formats/csv/rows.h"
#include "connectors/formats/format.h"
#include "tests/support/generator.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

// "line:text|" for each record, or "line!|" for a refused one. The format "lines" is parse-lines.
std::string SplitInChunks(const std::string& format, std::string_view bytes, size_t chunk) {
  const SizeLimit limit{20};
  const std::unique_ptr<Splitter> splitter = format == "lines"
                                                 ? std::make_unique<LineSplitter>(limit)
                                                 : Format{format, limit}.NewSplitter({});
  std::string pieces;
  for (bool ended = false; !ended; bytes.remove_prefix(std::min(chunk, bytes.size()))) {
    const size_t count = bytes.copy(splitter->Room().data(), chunk);
    ended = count == 0;
    ended ? splitter->End() : splitter->Filled(count);
    Batch batch;
    REQUIRE(splitter->Cut(batch).ok());
    for (const Record& record : batch.records)
      pieces +=
          Cat(record.position.line, record.kind == Record::kRaw ? Cat(":", record.raw) : "!", "|");
  }
  return pieces;
}

void CheckSplit(const std::string& bytes, const std::string& expected,
                const std::string& format = "json") {
  for (size_t chunk = 1; chunk <= bytes.size(); ++chunk)
    REQUIRE_EQ(SplitInChunks(format, bytes, chunk), expected);
}

std::string RandomText(Generator& random, const std::vector<std::string_view>& pieces) {
  std::string text;
  for (int count = random.Below(24); count > 0; --count)
    text += pieces[random.Below(static_cast<int>(pieces.size()))];
  return text;
}

std::string CellsOf(const RowParser& parser) {
  std::string text;
  for (const Cell& cell : parser.cells().first(parser.width()))
    text += cell ? Cat("<", *cell, ">") : "null";
  return text;
}

TEST_CASE("splitter: lines come out the same however the chunks fall") {
  CheckSplit("\xEF\xBB\xBF{\"a\":1}\r\n\r\n  \n\t{open\n[1]\nlast",
             "1:{\"a\":1}|4:{open|5:[1]|6:last|");
  CheckSplit(
      Cat("a\n", std::string(21, 'x'), "\n", std::string(20, 'y'), "\r\n", std::string(50, 'z')),
      Cat("1:a|2!|3:", std::string(20, 'y'), "|4!|"));
}

// All that is cut after `used`, as "line:offset:text|". Each break that it passes is noted.
std::string SplitAfter(const std::string& format, std::string_view bytes, uint64_t used,
                       Position jump, std::vector<Position>& breaks) {
  const std::unique_ptr<Splitter> splitter = Format{format, {20}}.NewSplitter({});
  std::string pieces;
  for (size_t at = 0; at <= bytes.size(); ++at) {
    if (splitter->last_break().offset != 0 && jump.offset > at) {
      splitter->JumpTo(jump);
      at = jump.offset;
    }
    at == bytes.size() ? splitter->End()
                       : splitter->Filled(bytes.copy(splitter->Room().data(), 1, at));
    splitter->Pause();
    Batch batch{.used = used};
    if (!splitter->Cut(batch).ok()) break;
    for (const Record& record : batch.records) {
      if (record.position.offset != 0)
        pieces += Cat(record.position.line, ":", record.position.offset, ":", record.raw, "|");
    }
    if (splitter->last_break().offset > (breaks.empty() ? 0 : breaks.back().offset))
      breaks.push_back(splitter->last_break());
  }
  return pieces;
}

TEST_CASE("property: a jump to a break gives the records that reading up to it does") {
  int jumps = 0;
  for (int seed = 0; seed < Seeds(300); ++seed) {
    Generator random(seed);
    const std::string format = seed % 2 == 0 ? "json" : "csv";
    const std::string bytes =
        "a,b\n1,2\n" +
        RandomText(random, {"{}\n", "{}\r\n", "{\n", "}\n", "[", "]", "\"", ",", "\n", "\r", "x"});
    INFO(bytes);
    std::vector<Position> breaks;
    SplitAfter(format, bytes, 0, {}, breaks);
    for (const Position& at : breaks) {
      std::vector<Position> unused;
      REQUIRE_EQ(SplitAfter(format, bytes, at.offset, at, unused),
                 SplitAfter(format, bytes, at.offset, {}, unused));
      ++jumps;
    }
  }
  CHECK_GT(jumps, Seeds(300));
}

TEST_CASE("splitter: lines that are cut short, one after another, take no good line with them") {
  CheckSplit("{\"a\":\n{\"b\":\n{}\n{}", R"(1:{"a":|2:{"b":|3:{}|4:{}|)");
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

TEST_CASE("splitter: so do printed documents, bare lines and rows of CSV") {
  CheckSplit("{\n \"a\": [\n1]\n}\n{\n}{\n}", "1:{\n \"a\": [\n1]\n}|5:{\n}|6:{\n}|");
  CheckSplit("{\"a\":[\n{},\n{}\n]}\n{}", "1:{\"a\":[\n{},\n{}\n]}|5:{}|");
  CheckSplit("{\"a\":[\n{}\n{\"b\":\n{}\n", R"(1:{"a":[|2:{}|3:{"b":|4:{}|)");
  CheckSplit("a\r\n\n b ", "1:a|2:|3: b |", "lines");
  CheckSplit("a,b\r\n\"x\"\"\n\",5\" y\r\n\r\nz,z", "2:\"x\"\"\n\",5\" y|5:z,z|", "csv");
}

TEST_CASE("property: where the chunks fall changes no record") {
  for (int seed = 0; seed < Seeds(1000); ++seed) {
    Generator random(seed);
    const std::string text = RandomText(random, {"{", "}", "[", "]", "\n", "\n{", "}\n", "\r\n",
                                                 "\"", "\\", ",", ":", " ", "a", "abcdefg"});
    for (const std::string format : {"json", "lines"}) {
      CAPTURE(format);
      CAPTURE(text);
      REQUIRE_EQ(SplitInChunks(format, text, 1 + random.Below(5)),
                 SplitInChunks(format, text, 1000));
    }
  }
}

TEST_CASE("property: a row of CSV has the cells that libcsv finds") {
  for (int seed = 0; seed < Seeds(5000); ++seed) {
    Generator random(seed);
    const char delimiter = random.OneIn(2) ? ',' : '\t';
    std::string text = RandomText(random, {",", "\t", " ", "a", "abcdefg", "é",
                                           random.OneIn(2) ? "\"" : "b", ",\"\",", "\t\" x,\"\t"});
    CAPTURE(text);
    const size_t size = text.size();
    text += Cat("\n", std::string(64, ' '));
    RowParser usual(delimiter);
    RowParser reference(delimiter);
    const bool is_closed = reference.ParseWithQuotes({text.data(), size});
    REQUIRE_EQ(usual.Parse({text.data(), size}), is_closed);
    if (is_closed) REQUIRE_EQ(CellsOf(usual), CellsOf(reference));
  }
}

TEST_CASE("property: a cell that surely fits its type can be read as that") {
  int fitting = 0;
  for (int seed = 0; seed < Seeds(20'000); ++seed) {
    Generator random(seed);
    const std::string text =
        RandomText(random, {"0", "1", "23", "456", ".", ",", "-", "e", " "}) + std::string(32, '9');
    const std::string_view cell(text.data(), random.Below(6));
    const CellType type{static_cast<Type>(static_cast<int>(Type::kInt) + random.Below(3)),
                        "\0.,"[random.Below(3)], "", random.OneIn(2)};
    if (!type.SurelyFits(cell)) continue;
    ++fitting;
    REQUIRE_MESSAGE(type.ReadExactly(cell).has_value(), std::string(cell));
  }
  CHECK_GT(fitting, 0);
}

TEST_CASE("property: the usual spellings of a time read as the others do") {
  for (int seed = 0; seed < Seeds(20'000); ++seed) {
    Generator random(seed);
    const auto two = [&](int bound) {
      return Cat(random.OneIn(50) ? "x" : Cat(random.Below(bound)), random.Below(10));
    };
    const std::string day = Cat(two(10), two(10), "-", two(2), "-", two(4));
    const std::string time = Cat(day, random.OneIn(2) ? "T" : " ", two(3), ":", two(7), ":", two(7),
                                 std::string(".1234567").substr(0, random.Below(9)));
    const auto text = [](const auto& parsed) { return parsed ? parsed->ToString() : "none"; };
    CAPTURE(time);
    REQUIRE_EQ(text(Timestamp::Parse(time + (random.OneIn(2) ? "Z" : ""))),
               text(Timestamp::Parse(time + "+00:00")));
    REQUIRE_EQ(text(Date::Parse(day)), text(Date::Parse(day + " ")));
  }
}

TEST_CASE("property: a row of quoted cells ends after the last, whatever they hold") {
  for (int seed = 0; seed < Seeds(2000); ++seed) {
    Generator random(seed);
    std::string row;
    for (int cells = random.Below(4); cells >= 0; --cells)
      row += Cat(random.OneIn(3) ? " " : "", "\"",
                 RandomText(random, {",", "\n", "\r", "\"\"", " ", "a"}), "\",");
    CAPTURE(row);
    const std::string text = Cat(row, "\n\"", std::string(64, ' '));
    int64_t lines = 0;
    REQUIRE_EQ(RowScanner(',').FindEnd({text.data(), row.size() + 2}, 0, lines), row.size());
    REQUIRE_EQ(lines, std::ranges::count(row, '\n'));
  }
}

}  // namespace
}  // namespace freshet::test
