// Reading HTTP/1.1 messages from a transport, one after another.
#pragma once

#include <memory>
#include <string>

#include "api/http/message.h"
#include "api/http/transport.h"

namespace tarn::api::http {

inline constexpr size_t kMaxHeadBytes = 64 << 10;

struct Head {
  std::string method;  // of a request
  std::string target;
  int status = 0;  // of a response
  Fields headers;
  bool keep_alive = false;
  bool http_1_1 = false;
};

// As a Body it is that of the message whose head was read last. Malformed text is `badRequest`.
class Reader final : public Body {
 public:
  enum class Kind { kRequests, kResponses };
  Reader(Transport& transport, Kind kind);
  ~Reader() override;

  // The next head, or nothing yet; it never waits. Requires that the last body is done.
  Result<std::optional<Head>> TryReadHead();
  Result<std::string_view> Next() override;

  // True if no message is partly read.
  bool done() const;
  // True if bytes have arrived that are not yet read.
  bool HasBuffered() const;
  // Gives up the buffer if it is empty, so that an idle connection is cheap.
  void Rest();
  // Sends `100 Continue` when the body is first asked for.
  void OweContinue() { owes_continue_ = true; }
  bool owes_continue() const { return owes_continue_; }

  class Parser;

 private:
  Result<std::string_view> ReadPiece();
  Result<bool> Fill();
  Result<bool> Parse();

  Transport& transport_;
  const Kind kind_;
  std::unique_ptr<Parser> parser_;
  std::unique_ptr<char[]> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool owes_continue_ = false;
  Status failure_;  // a body that has failed stays so
};

}  // namespace tarn::api::http
