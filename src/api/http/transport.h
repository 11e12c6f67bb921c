// TCP sockets, and the stream of bytes that one carries.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/result.h"

namespace tarn::api::http {

// How long the other side may go without sending or taking a byte in the middle of a message.
inline constexpr Micros kStallTimeout = kMinute;

// The first byte that a TLS client sends.
inline constexpr char kTlsHandshake = 0x16;

// Closes its file descriptor when it goes.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int Release() { return std::exchange(number_, -1); }
  bool valid() const { return number_ >= 0; }

 private:
  int number_;
};

// Both give sockets that never block. Port 0 picks a free one.
Result<Descriptor> Listen(const std::string& host, int port);
Result<Descriptor> Connect(const std::string& host, int port);
int LocalPort(int socket);

// Waits for `events` (POLLIN or POLLOUT); `timeout` if they do not come.
Status AwaitSocket(int socket, short events, Micros timeout);

// The bytes on a socket that it does not own. A subclass can put TLS between.
class Transport {
 public:
  explicit Transport(int socket) : socket_(socket) {}
  virtual ~Transport() = default;

  int socket() const { return socket_; }
  // Never waits: 0 means that nothing has arrived. The end of the stream is `stopped`.
  virtual Result<size_t> TryRead(std::span<char> into);
  // True if TryRead has bytes that the socket no longer shows.
  virtual bool HasBuffered() const { return false; }
  // Sends all of both, waiting as it must.
  virtual Status Write(std::string_view first, std::string_view second);

 private:
  int socket_;
};

}  // namespace tarn::api::http
