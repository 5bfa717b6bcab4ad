// Memory for small boxes. Most rows die young, so each thread keeps the boxes that it freed last
// and hands them out again while they are still in its cache.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace freshet {

class BoxCache {
 public:
  static void* Allocate(size_t bytes) {
    const size_t size = SizeClass(bytes);
    if (size >= kSizes || shelves[size].top == nullptr) return ::operator new((size + 1) * kGrain);
    Shelf& shelf = shelves[size];
    Link* box = shelf.top;
    shelf.top = box->next;
    ++shelf.room;
    return box;
  }

  static void Free(void* box, size_t bytes) {
    const size_t size = SizeClass(bytes);
    if (size >= kSizes || shelves[size].room == 0) return Release(box);
    Shelf& shelf = shelves[size];
    shelf.top = new (box) Link{shelf.top};
    --shelf.room;
  }

 private:
  static constexpr size_t kGrain = 16;
  static constexpr size_t kSizes = 10;

  struct Link {
    Link* next;
  };
  struct Shelf {
    Link* top;
    size_t room;  // Zero until the thread first frees a box, and again once it is ending.
  };
  struct Keeper;

  static size_t SizeClass(size_t bytes) { return (bytes - 1) / kGrain; }
  static void Release(void* box);

  static inline thread_local constinit std::array<Shelf, kSizes> shelves{};
};

}  // namespace freshet
