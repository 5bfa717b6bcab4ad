#include "dbsp/value/shape.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"

namespace freshet {
namespace {

constexpr size_t kCachedShapes = 1024;
constexpr size_t kPermanentShapes = 4096;
constexpr size_t kScannedNames = 16;

uint64_t NextId() {
  static std::atomic<uint64_t> ids = 0;
  return ++ids;
}

uint64_t HashNames(std::span<const Value> names) {
  uint64_t hash = 0;
  for (const Value& name : names) hash = Mix(hash, Hash(name));
  return hash;
}

}  // namespace

Value InAnyCase(std::string_view name) {
  return Value::Text(kAnyCaseMark + absl::AsciiStrToLower({name.data(), name.size()}));
}

bool EqualInAnyCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

Shape::Shape(std::span<const Value> names, bool permanent)
    : id_(NextId()),
      names_(names.begin(), names.end()),
      slots_by_name_(names.size()),
      permanent_(permanent) {
  name_hashes_.reserve(names.size());
  for (const Value& name : names) name_hashes_.push_back(Hash(name));
  const auto name_at = [&](uint32_t slot) { return names_[slot].as_text(); };
  std::iota(slots_by_name_.begin(), slots_by_name_.end(), 0);
  std::ranges::sort(slots_by_name_, {}, name_at);
  repeats_a_name_ = std::ranges::adjacent_find(slots_by_name_, {}, name_at) != slots_by_name_.end();
}

Shape::Ref Shape::Of(std::span<const Value> names) {
  thread_local std::array<Ref, kCachedShapes> cache;
  Ref& cached = cache[HashNames(names) % kCachedShapes];
  if (cached == nullptr || !cached->HasNames(names)) cached.reset(new Shape(names, false));
  cached->Retain();
  return Ref(cached.get());
}

Shape::Ref Shape::Fixed(std::span<const Value> names) {
  static std::mutex mutex;
  // The child of a fork must not find it locked by a thread that it lacks.
  static constexpr auto kUnlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, kUnlock, kUnlock);
  static auto& permanent = *new absl::flat_hash_map<uint64_t, const Shape*>;
  const std::scoped_lock lock(mutex);
  const uint64_t hash = HashNames(names);
  if (const auto found = permanent.find(hash); found != permanent.end()) {
    return found->second->HasNames(names) ? Ref(found->second) : Of(names);
  }
  if (permanent.size() == kPermanentShapes) return Of(names);
  return Ref(permanent[hash] = new Shape(names, true));
}

bool Shape::HasNames(std::span<const Value> names) const {
  return std::ranges::equal(names_, names, IsIdentical());
}

size_t Shape::SlotOf(const Value& name) const {
  if (IsAnyCase(name)) {
    if (const size_t slot = SlotOf(Value::Text(Unmarked(name))); slot < size()) return slot;
    const auto is_it = [&](const Value& own) {
      return EqualInAnyCase(own.as_text(), Unmarked(name));
    };
    return std::ranges::find_if(names_, is_it) - names_.begin();
  }
  if (size() <= kScannedNames) {
    const auto is_it = [&](const Value& own) { return Identical(own, name); };
    return std::ranges::find_if(names_, is_it) - names_.begin();
  }
  const auto name_at = [&](uint32_t slot) { return names_[slot].as_text(); };
  const auto found = std::ranges::lower_bound(slots_by_name_, name.as_text(), {}, name_at);
  return found != slots_by_name_.end() && name_at(*found) == name.as_text() ? *found : size();
}

Value MakeObject(std::span<const Value> names, std::span<Value> values) {
  const Shape::Ref shape = Shape::Of(names);
  if (!shape->repeats_a_name()) {
    Value object = Value::BlankObject(*shape);
    std::ranges::move(values, object.Edit().begin());
    return object;
  }
  absl::flat_hash_map<std::string_view, size_t> slots;
  std::vector<Value> kept_names;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto [slot, first] = slots.try_emplace(names[i].as_text(), kept_names.size());
    if (first) kept_names.push_back(names[i]);
    values[slot->second] = std::move(values[i]);
  }
  return MakeObject(kept_names, values.first(kept_names.size()));
}

Value MakeObject(std::initializer_list<std::pair<std::string_view, Value>> fields) {
  ObjectBuilder object;
  for (const auto& [name, value] : fields) object.Set(Value::Text(name), value);
  return object.Finish();
}

void ObjectBuilder::SetAllOf(const Value& object) {
  for (size_t i = 0; object.is_object() && i < object.items().size(); ++i)
    Set(object.shape().names()[i], object[i]);
}

FieldReader::FieldReader(Value name) : name_(std::move(name)) {
  static std::atomic<uint64_t> readers = 0;
  id_ = ++readers;
}

const Value* FieldReader::Search(const Value& object) const {
  struct alignas(32) Note {
    uint64_t reader;
    uint64_t shape;
    size_t slot;
  };
  thread_local constinit std::array<Note, 512> notes{};
  const Shape& shape = object.shape();
  Note& note = notes[id_ % notes.size()];
  if (note.shape != shape.id() || note.reader != id_) {
    note = {id_, shape.id(), shape.SlotOf(name_)};
    // Threads that race here each store something true.
    const std::atomic_ref known(known_);
    if (shape.is_permanent() && note.slot < std::min<size_t>(shape.size(), 1 << kSlotBits) &&
        known.load(std::memory_order_relaxed) == 0) {
      known.store(reinterpret_cast<uintptr_t>(&shape) << kSlotBits | note.slot,
                  std::memory_order_relaxed);
    }
  }
  return note.slot < shape.size() ? &object[note.slot] : nullptr;
}

}  // namespace freshet
