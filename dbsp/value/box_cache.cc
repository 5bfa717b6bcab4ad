#include "dbsp/value/box_cache.h"

#include <atomic>
#include <span>
#include <utility>

namespace freshet {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kShelfRoom = 0;  // A box on a shelf would hide a use after free.
#else
constexpr size_t kShelfRoom = 4096;
#endif

using Bundle = std::array<void*, 32>;

// For one size. Nobody waits for it, so a process that is forked while it is in use goes without.
class Depot {
 public:
  bool Put(const Bundle& bundle) {
    return Try(bundles_.size(), [&](size_t& count) { bundles_[count++] = bundle; });
  }
  bool Take(Bundle& bundle) {
    return Try(0, [&](size_t& count) { bundle = bundles_[--count]; });
  }

 private:
  bool Try(size_t hopeless_count, auto change) {
    if (count_.load(std::memory_order_relaxed) == hopeless_count ||
        is_in_use_.test_and_set(std::memory_order_acquire))
      return false;
    size_t count = count_.load(std::memory_order_relaxed);
    const bool can = count != hopeless_count;
    if (can) change(count);
    count_.store(count, std::memory_order_relaxed);
    is_in_use_.clear(std::memory_order_release);
    return can;
  }

  std::atomic_flag is_in_use_;
  std::atomic<size_t> count_ = 0;
  std::array<Bundle, 1024> bundles_{};
};

}  // namespace

// Opens a thread's shelves, and empties them when the thread ends.
struct BoxCache::Keeper {
  Keeper() {
    for (Shelf& shelf : shelves) shelf.room = kShelfRoom;
  }
  ~Keeper() {
    for (Shelf& shelf : shelves) {
      shelf.room = 0;
      while (shelf.top != nullptr) ::operator delete(std::exchange(shelf.top, shelf.top->next));
    }
  }

  static void Open() { thread_local const Keeper keeper; }

  static inline constinit std::array<Depot, kSizes> depots{};
};

void* BoxCache::Fetch(size_t size) {
  const size_t bytes = (size + 1) * kGrain;
  Bundle bundle;
  if (size >= kSizes || !Keeper::depots[size].Take(bundle)) return ::operator new(bytes);
  Keeper::Open();
  for (void* box : bundle) {
    __builtin_prefetch(box, 1);
    __builtin_prefetch(static_cast<char*>(box) + bytes - 1, 1);
  }
  // One never goes on the shelf, which is closed if the thread is ending.
  for (void* box : std::span(bundle).first(bundle.size() - 1)) Free(box, bytes);
  return bundle.back();
}

// A shelf that has no room is closed, and so empty, or else it is full and gives up a bundle.
void BoxCache::Release(void* box, size_t size) {
  Keeper::Open();
  ::operator delete(box);
  if (size >= kSizes || shelves[size].top == nullptr) return;
  Shelf& full = shelves[size];
  Bundle bundle;
  for (void*& each : bundle) each = std::exchange(full.top, full.top->next);
  full.room += bundle.size();
  if (Keeper::depots[size].Put(bundle)) return;
  for (void* each : bundle) ::operator delete(each);
}

}  // namespace freshet
