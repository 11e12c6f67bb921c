// HTTP requests and responses, apart from how they travel.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace tarn::api::http {

// Headers or query parameters, in order. Names match in any letter case.
class Fields {
 public:
  using Field = std::pair<std::string, std::string>;

  void Add(std::string_view name, std::string_view value) { fields_.emplace_back(name, value); }
  std::optional<std::string_view> Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name).has_value(); }
  // The first value, or empty.
  std::string_view Get(std::string_view name) const { return Find(name).value_or(""); }
  std::vector<std::string> All(std::string_view name) const;

  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

using ByteSink = std::function<Status(std::string_view)>;

// Bytes that are read once, in order.
class Body {
 public:
  virtual ~Body() = default;
  // The next piece, valid until the next call. Empty only at the end.
  virtual Result<std::string_view> Next() = 0;

  Status CopyTo(const ByteSink& sink);
  // `requestTooLarge` past `limit` bytes.
  Result<std::string> ReadAll(size_t limit);
};

// `bytes` must outlive it.
class MemoryBody final : public Body {
 public:
  explicit MemoryBody(std::string_view bytes) : bytes_(bytes) {}
  Result<std::string_view> Next() override { return std::exchange(bytes_, {}); }

 private:
  std::string_view bytes_;
};

// The bytes that the gzip stream `compressed`, which must outlive the result, stands for.
std::unique_ptr<Body> Gunzip(Body& compressed);

class Peer;

struct Request {
  std::string method;
  std::string scheme = "http";
  std::string host;  // as the client named this server, with any port
  std::string path;  // still percent-encoded
  Fields parameters;
  Fields headers;
  Body* body = nullptr;
  Peer* peer = nullptr;

  // Sets `path` and `parameters` and, if the target is absolute, `host`.
  Status SetTarget(std::string_view target);
};

struct Response;

// An answer that is not ready. Waiting for it takes no thread.
struct Deferral {
  Micros timeout = 0;
  // Is given a function to call, from any thread and at any time, when the answer is ready.
  std::function<void(std::function<void()> ready)> subscribe;
  // Called once, when the answer is ready or the time is up. It may not defer again.
  std::function<Response()> answer;
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;
  // Writes the body, in place of `body`. It is sent in chunks unless `stream_length` is known.
  std::function<Status(const ByteSink&)> stream;
  std::optional<int64_t> stream_length;
  // If set, nothing else counts.
  std::optional<Deferral> deferral;
};

Response MakeResponse(int status, std::string_view content_type, std::string body);
// The status line and the response's own headers. A header that cannot be sent is left out.
std::string FormatHead(const Response& response);

Result<std::string> PercentDecode(std::string_view text);
// Escapes all but letters, digits and `-._~`.
std::string PercentEncode(std::string_view text);
// A query string or a form body.
Result<Fields> ParseForm(std::string_view text);
// "Sat, 01 Mar 2025 08:00:00 GMT".
std::string FormatDate(Micros time);

// "[::1]:80" has the host "::1". The port is empty if there is none.
struct Authority {
  std::string_view host;
  std::string_view port;
};
Authority SplitAuthority(std::string_view authority);
std::string JoinAuthority(std::string_view host, int port);
// True for the names and addresses that can only mean this machine.
bool IsLoopbackHost(std::string_view host);

}  // namespace tarn::api::http
