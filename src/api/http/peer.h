// The other end of a connection.
#pragma once

#include <optional>
#include <string>

namespace tarn::api::http {

// Used by one thread at a time.
class Peer {
 public:
  explicit Peer(int socket);

  const std::string& address() const { return address_; }
  int port() const { return port_; }
  // True if it is a process of the server's own OS user, connected over loopback.
  bool IsOwnUser();

 private:
  int socket_;
  std::string address_;
  int port_ = 0;
  std::optional<bool> own_user_;
};

}  // namespace tarn::api::http
