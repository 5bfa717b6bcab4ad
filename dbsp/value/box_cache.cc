#include "dbsp/value/box_cache.h"

#include <utility>

namespace freshet {

// Opens a thread's shelves, and empties them when the thread ends.
struct BoxCache::Keeper {
#ifdef __SANITIZE_ADDRESS__
  static constexpr size_t kRoom = 0;  // A box on a shelf would hide a use after free.
#else
  static constexpr size_t kRoom = 4096;
#endif

  Keeper() {
    for (Shelf& shelf : shelves) shelf.room = kRoom;
  }
  ~Keeper() {
    for (Shelf& shelf : shelves) {
      shelf.room = 0;
      while (shelf.top != nullptr) ::operator delete(std::exchange(shelf.top, shelf.top->next));
    }
  }
};

void BoxCache::Release(void* box) {
  thread_local const Keeper keeper;
  ::operator delete(box);
}

}  // namespace freshet
