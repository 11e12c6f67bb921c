#include "api/uploads.h"

#include "api/http/multipart.h"
#include "api/upload_record.h"
#include "storage/object_store.h"

namespace tarn::api {

struct UploadSession {
  std::mutex mutex;
  std::unique_ptr<Upload> upload;  // unset once there is an `outcome`
  Response outcome;
  int64_t received = 0;
  std::optional<int64_t> total;
  UploadRecord record;  // what has been acknowledged
};

namespace {

constexpr std::string_view kIdHeader = "X-GUploader-UploadID";

// Which bytes of the upload a request brings.
struct Chunk {
  std::optional<int64_t> first;  // absent if it brings none
  std::optional<int64_t> end;    // absent if it runs to the end of the upload
  std::optional<int64_t> total;
};

// "bytes 0-99/200", with `*` for the range, its end or the total.
Result<Chunk> ParseContentRange(std::optional<std::string_view> header) {
  constexpr std::string_view kUnit = "bytes ";
  if (!header) return Chunk{.first = 0};
  const Error malformed = Invalid("Failed to parse the Content-Range header: {}", *header);
  if (!header->starts_with(kUnit)) return malformed;
  const std::vector<std::string_view> halves = Split(header->substr(kUnit.size()), '/');
  if (halves.size() != 2) return malformed;
  Chunk chunk{.total = ParseInteger(halves[1])};
  if (halves[1] != "*" && chunk.total.value_or(-1) < 0) return malformed;
  if (halves[0] == "*") return chunk;
  const size_t dash = halves[0].find('-');
  chunk.first = ParseInteger(halves[0].substr(0, dash));
  if (dash == std::string_view::npos || !chunk.first) return malformed;
  if (halves[0].substr(dash + 1) == "*") return chunk;
  const std::optional<int64_t> last = ParseInteger(halves[0].substr(dash + 1));
  if (!last || *last < *chunk.first - 1 || *last >= chunk.total.value_or(INT64_MAX)) {
    return malformed;
  }
  chunk.end = *last + 1;
  return chunk;
}

Status CheckChunk(const Call& call, const UploadSession& session, const Chunk& chunk) {
  if (chunk.total &&
      (*chunk.total < session.received || *chunk.total != session.total.value_or(*chunk.total))) {
    return Invalid("The upload's size, {}, contradicts an earlier request", *chunk.total);
  }
  if (chunk.first > session.received) {
    return Invalid("The chunk starts at byte {}, but only {} bytes have been uploaded",
                   *chunk.first, session.received);
  }
  const http::Fields& headers = call.request.headers;
  const std::optional<int64_t> length = ParseInteger(headers.Get("Content-Length"));
  if (length && !headers.Has("Content-Encoding") && (!chunk.first || chunk.end) &&
      *length != chunk.end.value_or(0) - chunk.first.value_or(0)) {
    return Invalid("There are {} bytes in the request body, which its Content-Range contradicts",
                   *length);
  }
  return Ok();
}

// Bytes that the session already has are skipped. Those that arrive before a failure are kept.
Status Receive(Call& call, UploadSession& session, const Chunk& chunk) {
  TARN_TRY(http::Body * body, call.Body());
  const int64_t end = std::min(chunk.end.value_or(INT64_MAX), session.total.value_or(INT64_MAX));
  int64_t position = *chunk.first;
  return body->CopyTo([&](std::string_view piece) -> Status {
    position += std::ssize(piece);
    if (position > end) return Invalid("The request brings more bytes than were declared");
    if (position <= session.received) return Ok();
    TARN_CHECK(session.upload->Append(piece.substr(piece.size() - (position - session.received))));
    session.received = position;
    return Ok();
  });
}

Response Incomplete(const Call& call, int64_t received) {
  Response response{.status = 308};
  if (received > 0) response.headers.Add("Range", Format("bytes=0-{}", received - 1));
  if (call.request.headers.Has("X-GUploader-No-308")) {  // for clients that take 308 as a redirect
    response.status = 200;
    response.headers.Add("X-Http-Status-Code-Override", "308");
  }
  return response;
}

// Makes the bytes that have arrived durable, before they are acknowledged.
Status Persist(jobs::Services& services, UploadSession& session) {
  if (session.record.received == session.received) return Ok();
  UploadRecord next = session.record;
  next.received = session.received;
  TARN_TRY(const std::string path, next.Path(services));
  TARN_CHECK(session.upload->Keep(path));
  TARN_CHECK(next.Store(services));
  session.record = std::move(next);
  return Ok();
}

Error NoSuchSession() {
  return MakeError(Reason::kNotFound, "No such upload session: start the upload again");
}

// Opens the upload afresh under its old id, and gives it the bytes that were acknowledged.
Result<std::shared_ptr<UploadSession>> Revive(const Call& call, const UploadRecord& record) {
  FileSystem& files = call.services.directory.files();
  TARN_TRY(const std::string path, record.Path(call.services));
  const Result<ReadableFilePtr> bytes = record.received > 0 ? files.Open(path) : MakeMemoryFile({});
  if (bytes.Is(Reason::kNotFound)) return NoSuchSession();
  TARN_CHECK(bytes.status());
  TARN_TRY(const Response opened, record.Replay(call));
  const std::string new_id(opened.headers.Get(kIdHeader));
  std::shared_ptr<UploadSession> session = call.backend.uploads.open.Find(new_id);
  if (session == nullptr) return NoSuchSession();
  call.backend.uploads.open.Erase(new_id);
  TARN_CHECK(session->record.Erase(call.services));
  session->record = {record.id, record.opening, record.NewFile()};
  session->received = record.received;
  TARN_CHECK(storage::ReadInPieces(**bytes, 0, record.received, [&](std::string_view piece) {
    return session->upload->Append(piece);
  }));
  TARN_CHECK(Persist(call.services, *session));
  (void)files.Remove(path);
  call.backend.uploads.open.Add(session, record.id);
  return session;
}

Result<std::shared_ptr<UploadSession>> FindSession(const Call& call) {
  UploadSessions& sessions = call.backend.uploads;
  const std::string id = call.Parameter("upload_id");
  const auto in_memory = [&] {
    auto session = sessions.open.Find(id);
    return session ? session : sessions.finished.Find(id);
  };
  if (auto session = in_memory()) return session;
  const std::lock_guard lock(sessions.reviving);
  if (auto session = in_memory()) return session;
  TARN_TRY(const std::optional<UploadRecord> record, UploadRecord::Load(call.services, id));
  return record ? Revive(call, *record) : NoSuchSession();
}

void CloseSession(Call& call, const std::shared_ptr<UploadSession>& session, Response outcome) {
  session->outcome = std::move(outcome);
  session->upload.reset();
  (void)session->record.Erase(call.services);  // or else it expires
  call.backend.uploads.finished.Add(session, call.Parameter("upload_id"));
  call.backend.uploads.open.Erase(call.Parameter("upload_id"));
}

Result<Response> ContinueUpload(Call& call) {
  TARN_TRY(const auto session, FindSession(call));
  TARN_TRY(const Chunk chunk, ParseContentRange(call.request.headers.Find("Content-Range")));
  const std::lock_guard lock(session->mutex);
  if (session->upload == nullptr) return session->outcome;
  TARN_CHECK(CheckChunk(call, *session, chunk));
  if (chunk.total) session->total = chunk.total;
  if (chunk.first) TARN_CHECK(Receive(call, *session, chunk));
  if (chunk.first && !chunk.end && !session->total) session->total = session->received;
  if (session->total != session->received) {
    TARN_CHECK(Persist(call.services, *session));
    return Incomplete(call, session->received);
  }
  CloseSession(call, session, ToResponse(session->upload->Finish(call)));
  return session->outcome;
}

Result<Response> CancelUpload(Call& call) {
  TARN_TRY(const auto session, FindSession(call));
  const std::lock_guard lock(session->mutex);
  if (session->upload != nullptr) {
    CloseSession(call, session, ErrorResponse({Reason::kStopped, "The upload was cancelled"}));
  }
  return session->outcome;
}

Result<Response> UploadMultipart(Call& call, const BeginUpload& begin) {
  const Error wrong_parts = Invalid("A multipart upload has two parts: the metadata and the data");
  TARN_TRY(http::Body * body, call.Body());
  TARN_TRY(const auto parts,
           http::MultipartReader::Open(*body, call.request.headers.Get("Content-Type")));
  TARN_TRY(std::optional<http::Fields> headers, parts->NextPart());
  if (!headers) return wrong_parts;
  TARN_TRY(const std::string text, parts->ReadAll(kMaxJsonBodyBytes));
  TARN_TRY(JsonObject metadata, ParseRequestJson(text));
  TARN_TRY(headers, parts->NextPart());
  if (!headers) return wrong_parts;
  if (EqualsIgnoreCase(headers->Get("Content-Transfer-Encoding"), "base64")) {
    return NotImplemented("uploads in base64");
  }
  TARN_TRY(const auto upload, begin(std::move(metadata), headers->Get("Content-Type")));
  TARN_CHECK(parts->CopyTo([&](std::string_view piece) { return upload->Append(piece); }));
  TARN_TRY(headers, parts->NextPart());
  if (headers) return wrong_parts;
  return upload->Finish(call);
}

constexpr std::string_view kSessionPath = "/upload/session";

constexpr Route kRoutes[] = {
    {"PUT", kSessionPath, &ContinueUpload, Audience::kPublic},
    {"POST", kSessionPath, &ContinueUpload, Audience::kPublic},
    {"DELETE", kSessionPath, &CancelUpload, Audience::kPublic},
};

}  // namespace

Result<Response> HandleUpload(Call& call, const BeginUpload& begin) {
  const http::Fields& headers = call.request.headers;
  std::string type = call.Parameter("uploadType");
  if (type.empty()) {
    type = headers.Get("Content-Type").starts_with("multipart/related") ? "multipart" : "media";
  }
  if (type == "multipart") return UploadMultipart(call, begin);
  if (type == "resumable") {
    TARN_TRY(const JsonObject metadata, call.BodyJson());
    TARN_TRY(auto upload, begin(metadata, headers.Get("X-Upload-Content-Type")));
    return OpenUploadSession(call, std::move(upload), ToText(metadata));
  }
  if (type != "media") return Invalid("uploadType must be media, multipart or resumable");
  TARN_TRY(http::Body * body, call.Body());
  TARN_TRY(const auto upload, begin({}, headers.Get("Content-Type")));
  return UploadWhole(call, *body, *upload);
}

Result<Response> UploadWhole(Call& call, http::Body& bytes, Upload& upload) {
  TARN_CHECK(bytes.CopyTo([&](std::string_view piece) { return upload.Append(piece); }));
  return upload.Finish(call);
}

Result<Response> OpenUploadSession(Call& call, std::unique_ptr<Upload> upload,
                                   std::string_view body) {
  const auto session = std::make_shared<UploadSession>();
  session->upload = std::move(upload);
  if (const auto declared = call.request.headers.Find("X-Upload-Content-Length")) {
    session->total = ParseInteger(*declared);
    if (session->total < 0) return Invalid("Invalid X-Upload-Content-Length: {}", *declared);
  }
  session->record = UploadRecord::Of(call, body);
  TARN_CHECK(session->record.Store(call.services));
  const std::string id = call.backend.uploads.open.Add(session, session->record.id);
  Response response;
  response.headers.Add("Location", Format("{}{}?uploadType=resumable&upload_id={}", call.base_url,
                                          kSessionPath, id));
  response.headers.Add(kIdHeader, id);
  return response;
}

void UploadSessions::Expire(jobs::Services& services) {
  open.Expire();
  finished.Expire();
  if (const Status dropped = UploadRecord::DropExpired(services); !dropped.ok())
    Log(Severity::kError, dropped.error().message);
}

void AddUploadRoutes(Router& router) { router.Add("", kRoutes); }

}  // namespace tarn::api
