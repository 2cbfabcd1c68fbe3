#ifndef SLUICE_TESTS_SUPPORT_FAULT_PROXY_H_
#define SLUICE_TESTS_SUPPORT_FAULT_PROXY_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <random>
#include <string>
#include <thread>

namespace sluice::testing {

// A port on loopback that leads to a Redis, and mistreats Sluice's connections. Thread-safe.
class FaultProxy {
 public:
  // Each chance is for each read.
  struct Faults {
    std::chrono::milliseconds delay{0};  // Of every reply.
    double stall = 0;                    // A reply waits for `stall_time`.
    double drop = 0;                     // No more replies pass, though requests do.
    double cut = 0;                      // Half a reply passes, and the connection ends.
    double late_request = 0;  // The connection ends, and the request arrives `stall_time` after.
    std::chrono::milliseconds stall_time{300};
  };

  explicit FaultProxy(int target_port, uint32_t seed = 0);
  ~FaultProxy();

  int port() const { return port_; }
  std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }
  void Set(const Faults& faults);
  // For new connections.
  void Redirect(int target_port) { target_port_ = target_port; }
  int faults_made() const { return faults_made_; }

 private:
  void Accept();
  void Relay(int client);
  bool Happens(double Faults::*chance);
  Faults faults();

  const int listener_;
  int port_ = 0;
  std::atomic<int> target_port_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> faults_made_ = 0;
  std::mutex mutex_;
  Faults faults_;
  std::mt19937 random_;
  std::list<std::jthread> relays_;
  std::jthread acceptor_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_FAULT_PROXY_H_
