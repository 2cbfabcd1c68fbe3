#include "tests/support/http_client.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "tests/support/process.h"

namespace sluice::testing {
namespace {

constexpr char kEndOfHead[] = "\r\n\r\n";

// Removes the status line and the headers from the front of `text`.
HttpReply TakeHead(std::string& text) {
  HttpReply reply;
  const size_t end = text.find(kEndOfHead);
  if (end == std::string::npos) return reply;
  std::istringstream head(text.substr(0, end + 2));
  text.erase(0, end + 4);
  std::string name;
  std::string value;
  std::getline(head >> name >> reply.status, value);
  while (std::getline(head >> std::ws, name, ':') && std::getline(head, value, '\r')) {
    for (char& c : name) c = static_cast<char>(std::tolower(c));
    reply.headers[name] = value.substr(1);
  }
  return reply;
}

}  // namespace

HttpReply Curl(const std::string& url, const std::vector<std::string>& options) {
  std::vector<std::string> command = {"curl", "-q", "-si", "--noproxy", "*", "-m", "30", url};
  command.insert(command.end(), options.begin(), options.end());
  Finished curl = RunToEnd(command);
  if (curl.exit_code == 127) throw std::runtime_error("curl is not installed");
  HttpReply reply = TakeHead(curl.out);
  if (reply.status == 100) reply = TakeHead(curl.out);
  reply.body = curl.out;
  return reply;
}

HttpConnection::HttpConnection(const std::string& address)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const auto port = static_cast<uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
  const sockaddr_in peer{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const timeval patience{.tv_sec = 30};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0) return;
  close(socket_);
  throw std::runtime_error("cannot connect to " + address);
}

HttpConnection::~HttpConnection() { close(socket_); }

void HttpConnection::Send(const std::string& bytes) const {
  send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

bool HttpConnection::Fill() {
  char buffer[16384];
  const ssize_t size = recv(socket_, buffer, sizeof buffer, 0);
  if (size < 0 && errno == EAGAIN) throw std::runtime_error("the server is silent");
  if (size > 0) received_.append(buffer, size);
  return size > 0;
}

HttpReply HttpConnection::Receive() {
  while (received_.find(kEndOfHead) == std::string::npos) {
    if (!Fill()) return {};
  }
  HttpReply reply = TakeHead(received_);
  const size_t size = std::stoul("0" + reply.headers["content-length"]);
  while (received_.size() < size) {
    if (!Fill()) return {};
  }
  reply.body = received_.substr(0, size);
  received_.erase(0, size);
  return reply;
}

std::string HttpConnection::ReceiveSome() {
  if (received_.empty()) Fill();
  return std::exchange(received_, "");
}

std::string HttpConnection::ReceiveToEnd() {
  while (Fill()) {
  }
  return std::exchange(received_, "");
}

HttpReply HttpConnection::Call(const std::string& request, const std::vector<std::string>& headers,
                               const std::string& body) {
  std::string text = request + " HTTP/1.1\r\nContent-Length: " + std::to_string(body.size());
  for (const std::string& header : headers) text += "\r\n" + header;
  Send(text + kEndOfHead + body);
  return Receive();
}

}  // namespace sluice::testing
