#include "pipeline/durable/archive.h"

#include <algorithm>
#include <ranges>

#include "expr/json/writer.h"
#include "pipeline/durable/forms.h"

namespace freshet::durable {
namespace {

// The start of a collection's keys in the store.
std::string PrefixOf(uint32_t number) {
  std::string prefix;
  for (int shift = 24; shift >= 0; shift -= 8) prefix += static_cast<char>(number >> shift);
  return prefix;
}

Value CatalogueKey(const Collection& collection) {
  return Value::List(
      {Value::Int(collection.kind), Value::Text(collection.owner), Value::Text(collection.part)});
}

}  // namespace

absl::Status Archive::Explain(const std::string& path, const absl::Status& status) {
  if (absl::IsDataLoss(status)) {
    return absl::DataLossError(Cat(path, ": the state is damaged (", MessageOf(status),
                                   "); restore a backup, or start again with a new directory"));
  }
  if (status.ok()) return status;
  return absl::UnavailableError(Cat(path, ": cannot use the state (", MessageOf(status),
                                    "); it is whole as of its last commit"));
}

absl::StatusOr<std::unique_ptr<Archive>> Archive::Open(const std::string& path, Access access) {
  absl::StatusOr<Directory> directory = Directory::Open(path, access);
  if (absl::IsDataLoss(directory.status())) return Explain(path, directory.status());
  RETURN_IF_ERROR(directory.status());
  std::unique_ptr<Archive> archive(new Archive(path, *std::move(directory)));
  if (archive->directory_.is_new()) {
    RETURN_IF_ERROR(archive->Load(Access::kCreate));
    return archive;
  }
  // Opening to write discards what cannot be read, so damage is looked for before.
  RETURN_IF_ERROR(archive->Load(Access::kRead));
  if (access != Access::kRead) RETURN_IF_ERROR(archive->Load(Access::kWrite));
  return archive;
}

absl::Status Archive::Load(Access access) {
  const int64_t mark = directory_.ReadMark();  // First, since a writer may be at work.
  absl::StatusOr<std::unique_ptr<Store>> store = Store::Open(directory_.store_path(), access);
  if (!store.ok()) return Explained(store.status());
  store_ = *std::move(store);
  std::vector<int64_t> links;
  RETURN_IF_ERROR(Read({Collection::kCatalogue}, [&](dbsp::Posting& entry) {
    if (entry.key.is_list()) {
      numbers_[{static_cast<Collection::Kind>(entry.key[0].as_int()),
                std::string(entry.key[1].as_text()), std::string(entry.key[2].as_text())}] =
          static_cast<uint32_t>(entry.value.as_int());
    } else {
      links.push_back(entry.key.as_int());
    }
    return absl::OkStatus();
  }));
  highest_number_ = std::ranges::max(numbers_ | std::views::values);
  if (directory_.is_new() && links.empty() && collections().empty()) return absl::OkStatus();
  if (links.size() != 2 || links[0] != 0)
    return Explained(absl::DataLossError("some commits are missing"));
  commits_ = links[1];
  if (commits_ >= mark) return absl::OkStatus();
  return Explained(absl::DataLossError(Cat("all after commit ", commits_, " is lost")));
}

std::vector<Collection> Archive::collections() const {
  std::vector<Collection> all;
  for (const auto& each : numbers_) {
    if (each.first.kind != Collection::kCatalogue) all.push_back(each.first);
  }
  return all;
}

absl::Status Archive::Scan(const Collection& collection, const Fields& wanted, bool checks_keys,
                           const Visitor& visit) const {
  const auto number = numbers_.find(collection);
  if (number == numbers_.end()) return absl::OkStatus();
  const std::string prefix = PrefixOf(number->second);
  Encoder expected;
  const auto is_key_of = [&](std::string_view stored, const Value& key) {
    expected.Clear();
    expected.AppendKey(key, collection.equality());
    return stored.substr(prefix.size()) == expected.bytes();
  };
  Decoder keys;
  Decoder values(wanted);
  absl::Status visited;
  const absl::Status scanned = store_->Scan(
      prefix, PrefixOf(number->second + 1), [&](std::string_view stored, std::string_view record) {
        std::optional<Value> key = keys.Take(record);
        std::optional<Value> value = values.Take(record);
        if (!key || !value || !record.empty() || (checks_keys && !is_key_of(stored, *key)))
          return absl::DataLossError("a record cannot be read");
        dbsp::Posting posting{*std::move(key), *std::move(value)};
        if (!IsWellFormed(collection, posting)) {
          return absl::DataLossError(Cat("the record ", Excerpt(posting.key), " of kind ",
                                         int{collection.kind}, " has the wrong form"));
        }
        return visited = visit(posting);
      });
  return visited.ok() ? Explained(scanned) : visited;
}

absl::Status Archive::Read(const Collection& collection, const Visitor& visit,
                           const Fields& wanted) const {
  return Scan(collection, wanted, false, visit);
}

absl::StatusOr<std::map<std::string, Value>> Archive::ReadByName(
    const Collection& collection) const {
  std::map<std::string, Value> values;
  RETURN_IF_ERROR(Read(collection, [&](dbsp::Posting& posting) {
    values.emplace(posting.key.as_text(), std::move(posting.value));
    return absl::OkStatus();
  }));
  return values;
}

absl::Status Archive::Verify() const {
  RETURN_IF_ERROR(Explained(store_->VerifyFiles()));
  for (const auto& each : numbers_)
    RETURN_IF_ERROR(Scan(each.first, Fields::All(), true,
                         [](dbsp::Posting& /*any*/) { return absl::OkStatus(); }));
  return absl::OkStatus();
}

// The copy is no state until it is whole.
absl::Status Archive::CopyTo(const std::string& new_path) const {
  constexpr int64_t kRecordsPerCommit = 100'000;
  if (std::error_code unused;
      std::filesystem::exists(new_path, unused) && !std::filesystem::is_empty(new_path, unused))
    return absl::AlreadyExistsError(Cat(new_path, ": a backup needs a new or empty directory"));
  ASSIGN_OR_RETURN(const std::unique_ptr<Archive> copy, Open(new_path, Access::kCreate));
  int64_t records = 0;
  for (const Collection& collection : collections()) {
    copy->NumberOf(collection);
    RETURN_IF_ERROR(Scan(collection, Fields::All(), true, [&](dbsp::Posting& posting) {
      copy->Post(collection, {&posting, 1});
      return ++records % kRecordsPerCommit == 0 ? copy->Explained(copy->store_->Commit())
                                                : absl::OkStatus();
    }));
  }
  RETURN_IF_ERROR(copy->Commit());
  return copy->Settle();
}

uint32_t Archive::NumberOf(const Collection& collection) {
  if (const auto known = numbers_.find(collection); known != numbers_.end()) return known->second;
  const uint32_t number = ++highest_number_;
  Set({Collection::kCatalogue}, CatalogueKey(collection), Value::Int(number));
  return numbers_[collection] = number;
}

// Sorting leaves one record for each key, and the store less to sort.
void Archive::Post(const Collection& collection, std::span<const dbsp::Posting> postings) {
  constexpr size_t kAhead = 8;
  const std::string prefix = PrefixOf(NumberOf(collection));
  std::vector<size_t> starts = {0};
  keys_.Clear();
  for (const dbsp::Posting& posting : postings) {
    keys_.AppendRaw(prefix);
    keys_.AppendKey(posting.key, collection.equality());
    starts.push_back(keys_.bytes().size());
  }
  std::vector<std::pair<std::string_view, const dbsp::Posting*>> sorted;
  sorted.reserve(postings.size());
  for (size_t i = 0; i < postings.size(); ++i)
    sorted.emplace_back(keys_.bytes().substr(starts[i], starts[i + 1] - starts[i]), &postings[i]);
  std::ranges::sort(sorted);

  for (size_t i = 0; i < sorted.size(); ++i) {
    const auto& [key, posting] = sorted[i];
    if (i + kAhead < sorted.size()) sorted[i + kAhead].second->value.Prefetch();
    if (i + 1 < sorted.size() && sorted[i + 1].first == key) continue;
    if (posting->value.is_null()) {
      store_->Erase(key);
      continue;
    }
    record_.Clear();
    record_.Append(posting->key);
    record_.Append(posting->value);
    store_->Put(key, record_.bytes());
  }
}

void Archive::Set(const Collection& collection, Value key, Value value) {
  const dbsp::Posting posting{std::move(key), std::move(value)};
  Post(collection, {&posting, 1});
}

void Archive::Drop(const Collection& collection) {
  const auto number = numbers_.find(collection);
  if (number == numbers_.end()) return;
  store_->Erase(PrefixOf(number->second), PrefixOf(number->second + 1));
  numbers_.erase(number);
  Set({Collection::kCatalogue}, CatalogueKey(collection), kNull);
}

// Each commit leaves its number in the catalogue, and erases the last one's; the first leaves 0 as
// well. So wherever a stretch of commits is lost, the numbers that are left show it.
absl::Status Archive::Commit() {
  Set({Collection::kCatalogue}, Value::Int(commits_), commits_ == 0 ? Value::Bool(true) : kNull);
  Set({Collection::kCatalogue}, Value::Int(++commits_), Value::Bool(true));
  RETURN_IF_ERROR(Explained(store_->Commit()));
  RETURN_IF_ERROR(Explained(directory_.WriteMark(commits_)));
  return directory_.is_new() ? Explained(directory_.Inaugurate()) : absl::OkStatus();
}

}  // namespace freshet::durable
