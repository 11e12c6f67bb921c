#include "api/http/transport.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <functional>

namespace tarn::api::http {
namespace {

Error Closed() { return MakeError(Reason::kStopped, "The connection was closed"); }

void Enable(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

// The first socket for one of `host`'s addresses on which `attach` succeeds.
Result<Descriptor> OpenSocket(std::string_view verb, const std::string& host, int port,
                              const std::function<bool(int, const addrinfo&)>& attach) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return Invalid("Cannot {} {}: {}", verb, host, gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, &freeaddrinfo);
  int failure = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Descriptor opened(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (opened.valid() && attach(opened.get(), *address)) {
      Enable(opened.get(), IPPROTO_TCP, TCP_NODELAY);  // accepted sockets inherit it
      fcntl(opened.get(), F_SETFL, O_NONBLOCK);
      return opened;
    }
    failure = errno;
  }
  return Invalid("Cannot {} {}:{}: {}", verb, host, port, std::strerror(failure));
}

}  // namespace

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

Result<Descriptor> Listen(const std::string& host, int port) {
  return OpenSocket("listen on", host, port, [](int socket, const addrinfo& address) {
    Enable(socket, SOL_SOCKET, SO_REUSEADDR);
    return bind(socket, address.ai_addr, address.ai_addrlen) == 0 && listen(socket, SOMAXCONN) == 0;
  });
}

Result<Descriptor> Connect(const std::string& host, int port) {
  return OpenSocket("connect to", host, port, [](int socket, const addrinfo& address) {
    return connect(socket, address.ai_addr, address.ai_addrlen) == 0;
  });
}

int LocalPort(int socket) {
  sockaddr_in6 address{};  // the port is at the same place in both families
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Status AwaitSocket(int socket, short events, Micros timeout) {
  pollfd watched{.fd = socket, .events = events};
  if (poll(&watched, 1, static_cast<int>(timeout / kMillisecond)) != 0) return Ok();
  return MakeError(Reason::kTimeout, "The connection stalled for {} seconds", timeout / kSecond);
}

Result<size_t> Transport::TryRead(std::span<char> into) {
  const ssize_t count = recv(socket_, into.data(), into.size(), 0);
  if (count > 0) return count;
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return Closed();
}

Status Transport::Write(std::string_view first, std::string_view second) {
  while (!first.empty() || !second.empty()) {
    std::array<iovec, 2> pieces = {{{const_cast<char*>(first.data()), first.size()},
                                    {const_cast<char*>(second.data()), second.size()}}};
    const msghdr message{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    const ssize_t sent = sendmsg(socket_, &message, MSG_NOSIGNAL);
    if (sent < 0) {
      if (errno != EAGAIN && errno != EINTR) return Closed();
      TARN_CHECK(AwaitSocket(socket_, POLLOUT, kStallTimeout));
      continue;
    }
    const size_t of_first = std::min<size_t>(sent, first.size());
    first.remove_prefix(of_first);
    second.remove_prefix(sent - of_first);
  }
  return Ok();
}

}  // namespace tarn::api::http
