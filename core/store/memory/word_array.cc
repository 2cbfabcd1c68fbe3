#include "core/store/memory/word_array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>

namespace sluice {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kPageWords = kPageBytes / sizeof(uint64_t);

}  // namespace

WordArray::WordArray(size_t least_size) : size_(least_size) {
  const bool is_paged = size_ >= kPageWords;
  if (is_paged) size_ = (size_ + kPageWords - 1) / kPageWords * kPageWords;
  words_ = static_cast<uint64_t*>(is_paged ? std::aligned_alloc(kPageBytes, bytes())
                                           : std::malloc(bytes()));
  if (words_ == nullptr) throw std::bad_alloc();
#ifdef MADV_POPULATE_WRITE  // Linux 5.14. One call costs less than a fault for each page.
  if (is_paged) madvise(words_, bytes(), MADV_POPULATE_WRITE);
#endif
  std::memset(words_, 0, bytes());
}

WordArray::~WordArray() {
  if (size_ >= kPageWords) madvise(words_, bytes(), MADV_DONTNEED);
  std::free(words_);
}

}  // namespace sluice
