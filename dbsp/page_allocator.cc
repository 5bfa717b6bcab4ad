#include "dbsp/page_allocator.h"

#include <sys/mman.h>

#include <new>

namespace freshet::dbsp {
namespace {

// The address sanitizer neither checks mapped pages nor looks for pointers in them.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMappedArray = SIZE_MAX;
#else
constexpr size_t kMappedArray = kLargeArray;
#endif

}  // namespace

// Only advice: where it is not taken, the pages fault as usual.
void Prefault(void* start, size_t bytes) { madvise(start, bytes, MADV_POPULATE_WRITE); }

void* AllocateArray(size_t bytes, Filling filling) {
  if (bytes < kMappedArray) return ::operator new(bytes);
  void* array = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (array == MAP_FAILED) throw std::bad_alloc();

  if (filling == Filling::kAtOnce) Prefault(array, bytes);
  return array;
}

void FreeArray(void* array, size_t bytes) {
  bytes < kMappedArray ? ::operator delete(array) : void(munmap(array, bytes));
}

}  // namespace freshet::dbsp
