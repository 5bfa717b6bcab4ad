#include "dbsp/page_allocator.h"

#include <sys/mman.h>

#include <new>

namespace freshet::dbsp {

void* AllocateArray(size_t bytes) {
  if (bytes < kLargeArray) return ::operator new(bytes);
  void* array = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (array == MAP_FAILED) throw std::bad_alloc();

  return array;
}

void FreeArray(void* array, size_t bytes) {
  bytes < kLargeArray ? ::operator delete(array) : void(munmap(array, bytes));
}

}  // namespace freshet::dbsp
