#include "client/bench/client_names.h"

#include <numeric>

namespace sluice::bench {
namespace {

constexpr double kZipfExponent = 1.1;

}  // namespace

ClientNames::ClientNames(int64_t clients, Distribution distribution)
    : clients_(clients),
      position_(absl::Uniform<uint64_t>(random_, 0, clients_)),
      stride_(absl::Uniform<uint64_t>(random_, clients_ / 4, clients_ - clients_ / 4)) {
  while (std::gcd(stride_, clients_) != 1) ++stride_;
  if (distribution == Distribution::kZipf && clients_ > 1) {
    zipf_.emplace(clients_ - 1, kZipfExponent);
  }
}

void ClientNames::Next(std::string& name) {
  position_ += stride_;
  if (position_ >= clients_) position_ -= clients_;
  uint64_t number = zipf_ ? (*zipf_)(random_) : position_;
  name = "user0000000000";
  for (size_t digit = name.size(); number > 0; number /= 10) {
    name[--digit] = static_cast<char>('0' + number % 10);
  }
}

}  // namespace sluice::bench
