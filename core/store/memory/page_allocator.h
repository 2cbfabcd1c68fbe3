#ifndef SLUICE_CORE_STORE_MEMORY_PAGE_ALLOCATOR_H_
#define SLUICE_CORE_STORE_MEMORY_PAGE_ALLOCATOR_H_

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>

namespace sluice {

inline constexpr size_t kPageBytes = 4096;

// Takes arrays of a page or more straight from the kernel, so that memory goes back the moment a
// table shrinks or moves, whichever malloc the program uses.
template <typename T>
class PageAllocator {
 public:
  using value_type = T;

  PageAllocator() = default;
  template <typename U>
  PageAllocator(const PageAllocator<U>& /*other*/) {}  // NOLINT(google-explicit-constructor)

  T* allocate(size_t count) {
    if (count * sizeof(T) < kPageBytes) return std::allocator<T>().allocate(count);
    // A hash table touches every page, and one call costs less than a fault for each.
    void* pages = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    return static_cast<T*>(pages);
  }

  void deallocate(T* array, size_t count) {
    if (count * sizeof(T) < kPageBytes) return std::allocator<T>().deallocate(array, count);
    munmap(array, count * sizeof(T));
  }

  bool operator==(const PageAllocator&) const = default;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_PAGE_ALLOCATOR_H_
