// The server's side of TLS.
#pragma once

#include <memory>
#include <string>

#include "api/http/transport.h"

namespace tarn::api::tls {

// Paths of PEM files. Empty to use the local authority.
struct OwnCertificate {
  std::string chain;
  std::string key;
};

enum class Protocol { kHttp, kGrpc };

// Thread-safe. The local authority is not made or read until a handshake needs it.
class Terminator {
 public:
  static Result<std::unique_ptr<Terminator>> Open(std::string data_dir, const OwnCertificate& own);
  ~Terminator();

  // The handshake runs within the first reads. A client that came through CONNECT was set up by
  // `tarn env`, so it is always shown a certificate of the local authority.
  Result<std::unique_ptr<http::Transport>> Secure(int socket, Protocol protocol, bool tunnelled);

 private:
  struct Impl;
  explicit Terminator(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::api::tls
