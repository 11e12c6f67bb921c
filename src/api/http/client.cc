#include "api/http/client.h"

#include <poll.h>

#include "api/http/reader.h"
#include "storage/object_store.h"

namespace tarn::api::http {

Result<Response> Fetch(const std::string& host, int port, std::string_view method,
                       std::string_view target, const Fields& headers, const ReadableFile& body) {
  TARN_TRY(const Descriptor socket, Connect(host, port));
  Transport transport(socket.get());
  std::string head = Format("{} {} HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n", method, target,
                            JoinAuthority(host, port), body.size());
  for (const auto& [name, value] : headers) head += Format("{}: {}\r\n", name, value);
  TARN_CHECK(transport.Write(head, "\r\n"));
  // A server that refuses the request may stop reading it, and its answer then says why.
  Status sent = storage::ReadInPieces(
      body, 0, body.size(), [&](std::string_view piece) { return transport.Write(piece, {}); });
  if (!sent.Is(Reason::kStopped)) TARN_CHECK(sent);

  Reader reader(transport, Reader::Kind::kResponses);
  std::optional<Head> answer;
  while (!answer) {
    TARN_CHECK(AwaitSocket(socket.get(), POLLIN, kDay));
    TARN_TRY(answer, reader.TryReadHead());
  }
  TARN_TRY(std::string text, reader.ReadAll(SIZE_MAX));
  return Response{answer->status, std::move(answer->headers), std::move(text)};
}

}  // namespace tarn::api::http
