// The HTTP/1.1 server.
//
// Workers wait on one epoll set. The worker that sees a request reads it, runs its handler and
// writes the answer, so a request never changes threads. When the last waiting worker gets busy it
// starts another, so slow requests starve nobody. Idle connections and deferred answers hold none.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/http/message.h"
#include "api/http/transport.h"

namespace tarn::api::http {

// What a server does with its requests. Each is called from many threads at once.
struct Handlers {
  std::function<Response(Request&)> handle;
  // The answer to a request that cannot be handled, such as a malformed one.
  std::function<Response(const Error&)> refuse;
  // Optional. Puts TLS on a socket whose next byte opens a handshake.
  std::function<Result<std::unique_ptr<Transport>>(int socket, bool tunnelled)> secure;
  // Optional. What takes over the socket after `CONNECT authority`; empty to leave it here.
  using TakeSocket = std::function<void(Descriptor socket)>;
  std::function<TakeSocket(std::string_view authority)> tunnel;
};

class Server {
 public:
  // Takes the port. Connections wait until Start.
  static Result<std::unique_ptr<Server>> Bind(const std::string& host, int port);
  // Cuts the remaining connections and waits for running handlers.
  ~Server();

  int port() const;
  size_t connections() const;
  void Start(Handlers handlers);
  // Takes no more requests, and waits up to `timeout` for those under way.
  void Drain(Micros timeout);

 private:
  class Impl;
  explicit Server(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::api::http
