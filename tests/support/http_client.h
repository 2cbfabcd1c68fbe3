#ifndef SLUICE_TESTS_SUPPORT_HTTP_CLIENT_H_
#define SLUICE_TESTS_SUPPORT_HTTP_CLIENT_H_

#include <map>
#include <string>
#include <vector>

namespace sluice::testing {

struct HttpReply {
  int status = 0;                              // 0 if there was no reply.
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::string body;
};

// Calls `url` with curl, which is given the further `options`.
HttpReply Curl(const std::string& url, const std::vector<std::string>& options = {});

// A connection on which a test sends exactly the bytes that it chooses.
class HttpConnection {
 public:
  // `address` is 127.0.0.1:PORT. Throws if nothing listens there.
  explicit HttpConnection(const std::string& address);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  void Send(const std::string& bytes) const;
  // Waits for the next reply, or for the server to close the connection.
  HttpReply Receive();
  // Waits for more bytes. Empty if the server has closed the connection.
  std::string ReceiveSome();
  // All that arrives until the server closes the connection. Throws if it never does.
  std::string ReceiveToEnd();

  // Sends a well-formed request, such as "GET /metrics", and waits for its reply.
  HttpReply Call(const std::string& request, const std::vector<std::string>& headers = {},
                 const std::string& body = "");

 private:
  bool Fill();

  int socket_;
  std::string received_;
};

}  // namespace sluice::testing

#endif  // SLUICE_TESTS_SUPPORT_HTTP_CLIENT_H_
