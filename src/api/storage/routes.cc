#include "api/storage/routes.h"

#include "api/auth/identity.h"
#include "api/http/multipart.h"
#include "base/system.h"

namespace tarn::api::gcs {
namespace {

constexpr std::string_view kPrefix = "/storage/v1";
constexpr size_t kMaxBatchCalls = 100;

struct BatchPart {
  std::string id;
  std::string text;  // an HTTP request
};

// Each call of a batch is made as the batch's caller.
Result<Response> RunPart(const Call& batch, std::string_view text) {
  const std::vector<std::string_view> start = Split(http::TakeLine(text), ' ');
  if (start.size() < 2) return Invalid("A part of a batch must be an HTTP request");
  http::Request request{.method = std::string(start[0]),
                        .headers = http::TakeHeaders(text),
                        .peer = batch.request.peer};
  http::MemoryBody body(text);
  request.body = &body;
  TARN_CHECK(request.SetTarget(start[1]));
  TakeEndpointToken(request.path);
  if (!request.path.starts_with(kPrefix) || request.parameters.Get("alt") == "media") {
    return Invalid("A batch can hold only Cloud Storage calls, and no uploads or downloads");
  }
  Call call{batch.backend, batch.services, request, batch.caller, batch.base_url};
  TARN_TRY(const Route* route,
           batch.backend.router.Find(request.method, request.path, call.arguments));
  return route->Run(call);
}

Result<std::vector<BatchPart>> ReadBatch(Call& call) {
  TARN_TRY(const std::string text, call.BodyText());
  http::MemoryBody body(text);
  TARN_TRY(const auto reader,
           http::MultipartReader::Open(body, call.request.headers.Get("Content-Type")));
  std::vector<BatchPart> parts;
  while (true) {
    TARN_TRY(const std::optional<http::Fields> headers, reader->NextPart());
    if (!headers) return parts;
    if (parts.size() == kMaxBatchCalls) {
      return Invalid("A batch can hold at most {} calls", kMaxBatchCalls);
    }
    BatchPart& part = parts.emplace_back(std::string(headers->Get("Content-ID")));
    std::erase_if(part.id, [](char c) { return c == '<' || c == '>' || c == '\r'; });
    TARN_TRY(part.text, reader->ReadAll(text.size()));
  }
}

Result<Response> RunBatch(Call& call) {
  TARN_TRY(const std::vector<BatchPart> parts, ReadBatch(call));
  const std::string boundary = "batch_" + RandomHex(24);
  std::string text;
  for (const BatchPart& part : parts) {
    const Response answer = ToResponse(RunPart(call, part.text));
    text += Format("--{}\r\nContent-Type: application/http\r\n", boundary);
    if (!part.id.empty()) text += Format("Content-ID: <response-{}>\r\n", part.id);
    text += Format("\r\n{}Content-Length: {}\r\n\r\n{}\r\n", http::FormatHead(answer),
                   answer.body.size(), answer.body);
  }
  return http::MakeResponse(200, "multipart/mixed; boundary=" + boundary,
                            text + Format("--{}--\r\n", boundary));
}

constexpr Route kBatchRoutes[] = {{"POST", "/batch/storage/v1", &RunBatch}};

}  // namespace

void AddRoutes(Router& router) {
  // Node's client leaves the prefix out when it is given an endpoint.
  for (const std::string_view prefix : {kPrefix, std::string_view()}) {
    router.Add(prefix, ObjectRoutes(), &PromptErrorResponse);
    router.Add(prefix, BucketRoutes(), &PromptErrorResponse);
    router.Add(prefix, HmacKeyRoutes(), &PromptErrorResponse);
  }
  router.Add("/upload/storage/v1", ObjectUploadRoutes(), &PromptErrorResponse);
  router.Add("/resumable/upload/storage/v1", ObjectUploadRoutes(), &PromptErrorResponse);
  router.Add("/download/storage/v1", DownloadRoutes(), &PromptErrorResponse);
  router.Add("", kBatchRoutes);
  AddXmlRoutes(router);
}

}  // namespace tarn::api::gcs
