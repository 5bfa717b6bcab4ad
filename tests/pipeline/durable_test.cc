// The stored form of values, and restarts under random views. Files, crashes and faults are tested
// through the program.

#include <filesystem>
#include <set>

#include "pipeline/durable/forms.h"
#include "pipeline/durable/recovery.h"
#include "tests/support/generator.h"
#include "tests/support/random_case.h"
#include "tests/support/support.h"

namespace freshet::test {
namespace {

std::vector<Value> ValuesOfEveryKind() {
  std::vector<Value> values = {Value::Int(INT64_MIN),
                               Value::Int(INT64_MAX),
                               Value::Double(-0.0),
                               Value::Double(1e300),
                               Dec("1.50"),
                               Dec("1.5"),
                               Dec("-" + std::string(38, '9')),
                               Value::Of(Timestamp{-kMicrosPerDay}),
                               Value::Of(Date{-1}),
                               Value::Of(Interval{1, 0, 0}),
                               Value::Of(Interval{0, 30, 0}),
                               Value::Of(Interval{-1, 2, -3}),
                               Value::Text(std::string(200, '\0')),
                               Json(R"({"a":1,"b":[1.0,{}]})"),
                               Json(R"({"b":[1,{}],"a":1.0})")};
  Generator random(1);
  for (int count = 0; count < 300; ++count) values.push_back(Json(random.AnyValue(3)));
  return values;
}

TEST_CASE("codec: a value comes back as it was spelled, and no part of one is a value") {
  durable::Encoder encoder;
  durable::Decoder decoder;
  for (const Value& value : ValuesOfEveryKind()) {
    encoder.Clear();
    encoder.Append(value);
    const std::string_view bytes = encoder.bytes();
    std::string_view rest = bytes;
    CHECK(Identical(Must(decoder.Take(rest)), value));
    CHECK(rest.empty());
    for (size_t size = 0; size < bytes.size(); ++size) {
      rest = bytes.substr(0, size);
      REQUIRE_FALSE(decoder.Take(rest).has_value());
    }
  }
}

TEST_CASE("codec: a field that is not wanted is passed over") {
  Fields wanted;
  wanted.Add(std::array{Value::Text("kept")}, Fields::All());
  durable::Decoder decoder(wanted);
  for (const Value& value : ValuesOfEveryKind()) {
    durable::Encoder encoder;
    encoder.Append(MakeObject({{"before", value}, {"kept", value}, {"after", value}}));
    std::string_view rest = encoder.bytes();
    CHECK(Identical(Must(decoder.Take(rest)),
                    MakeObject({{"before", kNull}, {"kept", value}, {"after", kNull}})));
    CHECK(rest.empty());
  }
}

TEST_CASE("codec: keys have the same bytes exactly if they are equal") {
  durable::Encoder encoder;
  const auto key_of = [&](const Value& value, dbsp::KeyEquality equality) {
    encoder.Clear();
    encoder.AppendKey(value, equality);
    return std::string(encoder.bytes());
  };
  const std::vector<Value> values = ValuesOfEveryKind();
  for (const Value& a : values) {
    for (const Value& b : values) {
      using enum dbsp::KeyEquality;
      REQUIRE_EQ(key_of(a, kByValue) == key_of(b, kByValue), Equal(a, b));
      REQUIRE_EQ(key_of(a, kBySpelling) == key_of(b, kBySpelling), Identical(a, b));
    }
  }
}

TEST_CASE("codec: lists within lists cannot each claim all the bytes that are left") {
  std::string bytes;
  for (int level = 0; level < 2000; ++level) bytes += "\x0A\x80\x80\x80\x02";  // Of 4 Mi items.
  bytes.append(size_t{4} << 20, '\0');
  std::string_view rest = bytes;
  CHECK_FALSE(durable::Decoder().Take(rest).has_value());
}

struct Malformation {
  Collection collection;
  std::string sound;  // The key and the value, in a list. "now" stands for a timestamp.
  std::vector<std::pair<std::string, std::string>> edits;  // Each damages it.
};

std::vector<Malformation> Malformations() {
  const std::string error = R"({"kind":6,"stage":"s","of_stage":false,"operator":"","key":null,)"
                            R"("message":"m","file":"","line":0,"record":null})";
  const std::string errors = Cat(R"(["_errors",false,[],[null,)", error, ",1]]");
  return {{{Collection::kLog},
           Cat(R"([1,[[],[2,"now",[["v",true,[],[7,{},9]],)", errors, "]],{}]]"),
           {{"[1,", R"(["1",)"},
            {"]],{}]", "]]]"},
            {"]],{}]", R"(]],{"out":1}])"},
            {"[2,", "[9223372036854775807,"},
            {R"("now")", "0"},
            {"{},9]", "{}]"},
            {"{},9]", "{},-9]"},
            {"," + errors, ""},
            {Cat(R"(["v",true,[],[7,{},9]],)", errors), ""},
            {R"("kind":6)", R"("kind":7)"},
            {R"("stage":"s")", R"("stage":[])"}}},
          {{Collection::kLog},
           Cat(R"([1,[[{"to":"out","carries":7,"records":[[12,false,"","",4,{},true,1]]},)",
               R"({"step":1,"rejected":)", error, "}],null,{}]]"),
           {{":7", ":8"}, {"[12,", "[13,"}, {",4,", ",5,"}, {",true,1]", "]"}, {error, "1"}}},
          {{Collection::kBookmarks},
           R"([["file","t"],[7,null]])",
           {{R"(["file","t"])", "1"}, {R"(,"t")", ""}, {"[7,null]", "[7]"}, {"7", R"("7")"}}},
          {{Collection::kCatalogue}, R"([[16,"t",""],9])", {{R"(,"")", ""}, {"9", "-1"}}},
          {{Collection::kRun}, R"(["views",["v"]])", {{R"(["v"])", R"("v")"}, {"views", "step"}}},
          {{Collection::kTables}, R"(["t",{"key":[],"columns":{}}])", {{"[]", "1"}, {"{}", "[1]"}}},
          {{Collection::kSinks}, R"(["out",{"v":null}])", {{R"({"v":null})", "[null]"}}},
          {{Collection::kReceipts}, R"([1,["k","d",{}]])", {{",{}", ""}}},
          {{Collection::kAmendments}, R"([[true,"p"],[5,"",""]])", {{"5", "6"}, {"true,", ""}}},
          {{Collection::kCopies, "t"},
           "[{},[[{},2]]]",
           {{"[{},2]", "[{}]"}, {"2", "0"}, {"[[{},2]]", "9000000000000000000"}}},
          {{Collection::kShownCopies, kErrorsChannel}, Cat("[", error, ",1]"), {{":6", ":-1"}}},
          {{Collection::kTurns, "v"}, "[[7,{}],1]", {{"1", "{}"}}},
          {{Collection::kDraws, "v"}, R"([{},["now",-1]])", {{",-1", ""}}},
          {{Collection::kAnswers, "v"},
           R"([{},[true,[["x",true]],[],""]])",
           {{R"("x")", "1"}, {R"(,"")", ""}}}};
}

Value WithTimestamps(Value value) {
  if (value.is_text() && value.as_text() == "now") return Value::Of(Timestamp{1});
  for (Value& item : value.has_items() ? value.Edit() : std::span<Value>())
    item = WithTimestamps(item);
  return value;
}

TEST_CASE("property: a record that lacks its form is reported as damage, and reaches no reader") {
  const std::string state =
      std::filesystem::temp_directory_path() / Cat("freshet-forms-", WallClock().micros);
  const auto archive = Must(durable::Archive::Open(state, durable::Access::kCreate));
  // What a check of the state says while it holds this record.
  const auto check_with = [&](const Collection& collection, const std::string& text) {
    const Value record = WithTimestamps(Json(text));
    archive->Set(collection, record[0], record[1]);
    REQUIRE(archive->Commit().ok());
    const absl::Status read = archive->Read(collection, [&](const dbsp::Posting& each) {
      CHECK(durable::IsWellFormed(collection, each));
      return absl::OkStatus();
    });
    CHECK_EQ(MessageOf(archive->Verify()), MessageOf(read));
    archive->Set(collection, record[0], kNull);
    return MessageOf(read);
  };
  for (const Malformation& each : Malformations()) {
    CHECK_EQ(check_with(each.collection, each.sound), "");
    for (const auto& [from, to] : each.edits) {
      std::string text = each.sound;
      text.replace(text.find(from), from.size(), to);
      INFO(text);
      CHECK(Has(check_with(each.collection, text), state + ": the state is damaged (the record "));
    }
  }
  std::filesystem::remove_all(state);
}

// Gives each of a case's first steps as a transaction, from the start in every run.
class CaseSource final : public Source {
 public:
  CaseSource(std::span<const Value> steps, const Engine& engine) : steps_(steps), engine_(engine) {}

  absl::StatusOr<State> Read(Batch& batch) override {
    if (next_ == steps_.size()) return State::kEnded;
    batch.origin = "case";
    batch.records.push_back({.kind = Record::kBegin});
    for (const Value& written : steps_[next_].items()) {
      Record& record = batch.records.emplace_back(Record{.change = ChangeOf(written)});
      if (record.change.op == Change::kClock) {
        record.kind = Record::kClock;
      } else {
        RETURN_IF_ERROR(engine_.tables()[record.change.table].Admit(record.change));
      }
    }
    batch.records.push_back({.kind = Record::kCommit, .position = {0, ++next_}});
    return State::kFlowing;
  }

 private:
  std::span<const Value> steps_;
  const Engine& engine_;
  size_t next_ = 0;
};

// Keeps each step as text, and the sum of them all.
struct FoldingSink final : Sink, Monitor {
  absl::Status Write(const StepResult& result) override {
    std::multiset<std::string> lines;
    for (const ViewChange& change : result.views) {
      for (const Delta& delta : change.deltas.deletes) lines.insert(Line(change, delta, "-"));
      for (const Delta& delta : change.deltas.upserts) lines.insert(Line(change, delta, "+"));
    }
    if (result.step <= std::ssize(steps)) {
      CHECK_EQ(lines, steps[result.step - 1]);
      return absl::OkStatus();
    }
    REQUIRE_EQ(result.step, steps.size() + 1);
    steps.push_back(lines);
    for (const ViewChange& change : result.views) Fold(change);
    for (const Error& error : result.errors) errors += error.copies;
    for (const Error& error : result.resolved) errors -= error.copies;
    return result.step == fails_after ? absl::UnavailableError("gone") : absl::OkStatus();
  }
  int64_t acknowledged_step() const override { return std::ssize(steps); }

  static std::string Line(const ViewChange& change, const Delta& delta, const char* sign) {
    return Cat(change.view, sign, delta.copies, ToCanonicalJson(delta.key),
               ToCanonicalJson(delta.doc));
  }

  void Fold(const ViewChange& change) {
    auto& rows = views[change.view];
    const auto name_of = [&](const Delta& delta) {
      return Cat(change.keyed ? "key " : "", ToCanonicalJson(change.keyed ? delta.key : delta.doc));
    };
    for (const Delta& delta : change.deltas.deletes) {
      REQUIRE(rows.contains(name_of(delta)));
      rows[name_of(delta)].weight -= delta.copies;
      if (rows[name_of(delta)].weight == 0) rows.erase(name_of(delta));
    }
    for (const Delta& delta : change.deltas.upserts) {
      dbsp::Row& row = rows.try_emplace(name_of(delta), dbsp::Row{kNull, 0}).first->second;
      row = {delta.doc, change.keyed ? 1 : row.weight + delta.copies};
    }
  }

  std::vector<std::multiset<std::string>> steps;
  std::map<std::string, std::map<std::string, dbsp::Row>> views;
  int64_t errors = 0;
  int64_t fails_after = 0;
};

void CheckSinkHolds(FoldingSink& sink, const Engine& engine) {
  CHECK_EQ(sink.errors, engine.held_error_count());
  for (const std::string& view : engine.spec().ViewNames()) {
    std::map<std::string, dbsp::Weight> balance;
    for (const dbsp::Row& row : Must(engine.Read(view)))
      balance[ToCanonicalJson(row.doc)] += row.weight;
    for (const auto& [name, row] : sink.views[view])
      balance[ToCanonicalJson(row.doc)] -= row.weight;
    for (const auto& [doc, weight] : balance) REQUIRE_MESSAGE(weight == 0, view, " ", doc);
  }
}

// With no `state`, in memory.
void RunCase(const Value& views, std::span<const Value> steps, size_t workers,
             const std::string& state, bool is_trimmed, FoldingSink& sink) {
  const auto engine = Must(Engine::Create(
      Must(Spec::Parse(Cat(R"({"tables":)", kTables, R"(,"views":)", ToJson(views), "}"))),
      {.workers = workers,
       .rows_to_share = 1,
       .durable = !state.empty(),
       .complete_changes = is_trimmed,
       .clock = {Has(ToJson(steps[0]), "clock") ? ClockSource::kInput : ClockSource::kWall}}));
  Network network;
  Route& route = network.routes.emplace_back(Route{std::make_unique<CaseSource>(steps, *engine)});
  route.hops.push_back({.stage = "case"});
  route.exits.push_back({.stage = "case", .to_tables = true, .readers = {{"tables"}}});
  Outlet& outlet = network.outlets.emplace_back(Outlet::To(sink));
  outlet.stage = "sink";
  outlet.reads_errors = true;
  const auto run = [&]() -> absl::Status {
    if (state.empty()) return Run(*engine, network, sink, {.batch = 1}).status();
    ASSIGN_OR_RETURN(const auto archive, durable::Archive::Open(state, durable::Access::kCreate));
    ASSIGN_OR_RETURN(const auto courier, durable::Recover(*archive, *engine, network, sink, false));
    return Run(*engine, network, sink, {.batch = 1, .courier = courier.get()}).status();
  };
  const absl::Status outcome = run();
  sink.fails_after = 0;
  if (outcome.message() == "gone") return;
  REQUIRE_EQ(MessageOf(outcome), "");
  CheckSinkHolds(sink, *engine);
}

TEST_CASE("property: restarts change no step, and changed views cost only their difference") {
  const std::string state =
      std::filesystem::temp_directory_path() / Cat("freshet-state-", WallClock().micros);
  for (int seed = 0; seed < Seeds(60); ++seed) {
    const Value written = RandomCase(seed);
    const Value& views = FieldOf(written, "views");
    std::vector<Value> steps;
    std::ranges::copy_if(FieldOf(written, "steps").items(), std::back_inserter(steps),
                         [](const Value& step) { return !step.items().empty(); });
    INFO("seed ", seed, ": ", ToJson(views));
    Generator random(seed);
    const bool is_trimmed = seed % 3 != 0;
    FoldingSink restarted;
    for (size_t end = 0; end < steps.size();) {
      end = std::min<size_t>(steps.size(), end + 1 + random.Below(static_cast<int>(steps.size())));
      if (random.OneIn(2)) restarted.fails_after = std::ssize(restarted.steps) + 1;
      RunCase(views, std::span(steps).first(end), 1 + random.Below(3), state, is_trimmed,
              restarted);
    }
    RunCase(views, steps, 1, state, is_trimmed, restarted);
    CHECK_EQ(restarted.steps.size(), steps.size());
    FoldingSink unbroken;
    RunCase(views, steps, 1, "", false, unbroken);
    if (!Has(ToJson(views), "@now")) REQUIRE(restarted.steps == unbroken.steps);

    RunCase(FieldOf(RandomCase(seed + 1'000'000), "views"), steps, 2, state, is_trimmed, restarted);
    CHECK_LE(restarted.steps.size(), steps.size() + 1);
    CHECK(Must(durable::Archive::Open(state, durable::Access::kRead))->Verify().ok());
    std::filesystem::remove_all(state);
  }
}

}  // namespace
}  // namespace freshet::test
