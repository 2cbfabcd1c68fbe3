#ifndef SLUICE_CORE_STORE_MEMORY_WORD_ARRAY_H_
#define SLUICE_CORE_STORE_MEMORY_WORD_ARRAY_H_

#include <cstddef>
#include <cstdint>
#include <utility>

namespace sluice {

// Zeroed words, whose pages go back to the system the moment that they are freed, whichever malloc
// the program uses. They come from malloc all the same, since a process may have only so many
// mappings of its own.
class WordArray {
 public:
  WordArray() = default;
  // An array of a page or more is rounded up to whole pages.
  explicit WordArray(size_t least_size);
  WordArray(WordArray&& other) noexcept { *this = std::move(other); }
  WordArray& operator=(WordArray&& other) noexcept {
    std::swap(words_, other.words_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~WordArray();

  uint64_t* data() const { return words_; }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(uint64_t); }

 private:
  uint64_t* words_ = nullptr;
  size_t size_ = 0;
};

}  // namespace sluice

#endif  // SLUICE_CORE_STORE_MEMORY_WORD_ARRAY_H_
