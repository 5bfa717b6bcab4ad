// The targets for what a state holds. A record is either refused as damage, or safe to use.

#include <unistd.h>

#include <filesystem>

#include "dbsp/value/compare.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "pipeline/durable/bookmarks.h"
#include "pipeline/durable/contents.h"
#include "pipeline/durable/forms.h"
#include "pipeline/durable/recovery.h"
#include "pipeline/durable/tables.h"
#include "tests/fuzz/targets.h"

namespace freshet::fuzz {
namespace {

std::optional<dbsp::Posting> PostingIn(std::string_view bytes) {
  durable::Decoder decoder;
  const std::optional<Value> key = decoder.Take(bytes);
  const std::optional<Value> value = decoder.Take(bytes);
  if (!key || !value) return std::nullopt;
  return dbsp::Posting{*key, *value};
}

// It may be a count of copies, which is sound but takes that much work.
bool HasLargeNumber(const Value& value) {
  constexpr int64_t kLarge = 10'000;
  if (value.is_int()) return value.as_int() > kLarge;
  return value.has_items() && std::ranges::any_of(value.items(), HasLargeNumber);
}

struct PrintingSink final : Sink {
  absl::Status Write(const StepResult& result) override {
    for (const Error& error : result.resolved) Print(error);
    for (const Error& error : result.errors) Print(error);
    return absl::OkStatus();
  }
  absl::Status WriteRejected(int64_t /*step*/, const Error& error) override {
    Print(error);
    return absl::OkStatus();
  }
  int64_t acknowledged_step() const override { return 0; }

  static void Print(const Error& error) {
    Require(ToJson(error.ToValue()).starts_with(R"({"kind":")") && !error.ToString().empty(),
            "an error prints");
  }
};

// Tables `t` and `b`, a view `v` that draws, and a sink `out`.
struct SmallRun {
  SmallRun() {
    network.outlets.push_back({"out", std::make_shared<PrintingSink>(), std::nullopt, true});
  }

  static const Spec& Definition() {
    static const Spec kSpec = *Spec::Parse(R"({tables: {t: {key: id}, b: {}}, views: {
        v: {inputs: t, key: k, ops: {"@project": {k: 1, n: {"@rnd": [0, 9]}}}}, w: {inputs: b}}})");
    return kSpec;
  }

  std::unique_ptr<Engine> engine = *Engine::Create(Definition(), {.durable = true});
  Network network;
};

absl::Status StartFrom(durable::Archive& archive) {
  SmallRun run;
  Monitor monitor;
  RETURN_IF_ERROR(durable::CheckTables(archive, run.engine->spec()));
  ASSIGN_OR_RETURN(const auto courier,
                   durable::Recover(archive, *run.engine, run.network, monitor, false));
  RETURN_IF_ERROR(courier->Flush());
  return courier->Finish();
}

// A state that has had a step, and then gets this record.
absl::Status WriteState(const std::string& path, const Collection& collection,
                        const dbsp::Posting& record) {
  ASSIGN_OR_RETURN(const auto archive, durable::Archive::Open(path, durable::Access::kCreate));
  RETURN_IF_ERROR(StartFrom(*archive));
  archive->Set({Collection::kRun}, Value::Text(durable::kStepKey), Value::Int(1));
  archive->Set({Collection::kRows, "t"}, Value::Int(1), *ParseJson(R"({"id":1})"));
  archive->Post(collection, {&record, 1});
  RETURN_IF_ERROR(archive->Commit());
  return archive->Settle();
}

void RequireBookmark(durable::Archive& archive, const dbsp::Posting& record) {
  const absl::StatusOr<durable::StoredBookmarks> stored = durable::StoredBookmarks::Read(archive);
  Require(stored.ok(), MessageOf(stored.status()));
  const Bookmark& bookmark = stored->by_origin()
                                 .at(std::string(record.key[0].as_text()))
                                 .at(std::string(record.key[1].as_text()));
  Require(static_cast<int64_t>(bookmark.offset) == record.value[0].as_int() &&
              Identical(bookmark.note, record.value[1]),
          "a bookmark comes back as it was stored");
}

// As `freshet state` does, and then a run.
absl::Status UseState(const std::string& path, const Collection& collection,
                      const dbsp::Posting& record) {
  ASSIGN_OR_RETURN(const auto contents, durable::Contents::Open(path));
  if (collection.kind == Collection::kBookmarks) RequireBookmark(contents->archive(), record);
  RETURN_IF_ERROR(contents->Describe().status());
  ASSIGN_OR_RETURN(const auto archive, durable::Archive::Open(path, durable::Access::kWrite));
  return StartFrom(*archive);
}

}  // namespace

void LoggedParcel(std::string_view input) {
  const std::optional<dbsp::Posting> record = PostingIn(input);
  if (!record || !durable::IsWellFormed({Collection::kLog}, *record)) return;
  durable::Parcel parcel = durable::Parcel::From(*record);
  const dbsp::Posting again = parcel.ToPosting();
  Require(Identical(again.key, record->key) && Equal(again.value, record->value),
          "a parcel is stored as it was read");
  if (HasLargeNumber(record->value)) return;
  SmallRun run;
  Dispatcher sinks(run.network, *run.engine);
  Require(parcel.Deliver(run.network.outlets, sinks).ok(), "a parcel can be delivered");
}

void RecordInState(std::string_view input) {
  constexpr std::array kOwners = {"", "t", "b", "v", "w", kErrorsChannel};
  if (input.size() < 2) return;
  const Collection collection{static_cast<Collection::Kind>(input[0]),
                              kOwners[static_cast<uint8_t>(input[1]) % kOwners.size()]};
  const std::optional<dbsp::Posting> record = PostingIn(input.substr(2));
  if (!record || !durable::IsWellFormed(collection, *record)) return;
  const bool has_owner = collection.is_of_table() || collection.is_of_view();
  if (has_owner == collection.owner.empty() || HasLargeNumber(record->value)) return;
  const std::string path = std::filesystem::temp_directory_path() / Cat("freshet-fuzz-", getpid());
  std::filesystem::remove_all(path);
  const absl::Status written = WriteState(path, collection, *record);
  Require(written.ok(), MessageOf(written));
  UseState(path, collection, *record).IgnoreError();  // It may not fit the spec.
  std::filesystem::remove_all(path);
}

}  // namespace freshet::fuzz
