// The few types through which this folder uses Asio. Each new type of handler or stream would
// compile its operations again, and they are slow to compile.

#ifndef SLUICE_SERVICE_HTTP_BEAST_ASIO_H_
#define SLUICE_SERVICE_HTTP_BEAST_ASIO_H_

// Asio 1.74 uses this without including it.
#include <utility>

// The rest.
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <chrono>
#include <functional>
#include <memory>

namespace sluice::beast {

namespace asio = boost::asio;

using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Protocol = asio::generic::stream_protocol;  // TCP, or a Unix socket.
using Socket = asio::basic_stream_socket<Protocol, Executor>;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;
using TlsContext = std::shared_ptr<asio::ssl::context>;  // Null for plain HTTP.

// Runs `task` on the context's thread. Thread-safe.
inline void Post(asio::io_context& context, std::function<void()> task) {
  asio::post(context, std::move(task));
}

// Runs `task` after a pause, or as soon as the timer is cancelled.
inline void After(Timer& timer, std::chrono::milliseconds pause,
                  std::function<void(ErrorCode)> task) {
  timer.expires_after(pause);
  timer.async_wait(std::move(task));
}

}  // namespace sluice::beast

#endif  // SLUICE_SERVICE_HTTP_BEAST_ASIO_H_
