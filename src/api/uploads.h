// Google's upload protocols (simple, multipart and resumable), for BigQuery and Cloud Storage.
#pragma once

#include <functional>
#include <memory>

#include "api/expiring_map.h"
#include "api/router.h"

namespace tarn::api {

// Where one upload's bytes go. Nothing is left of it if it goes unfinished.
class Upload {
 public:
  virtual ~Upload() = default;
  virtual Status Append(std::string_view bytes) = 0;
  // Called once, in the call that brings the last byte, which may have no caller.
  virtual Result<Response> Finish(Call& call) = 0;
};

// `metadata` is the resource that came with the upload, and `content_type` is that of the bytes.
using BeginUpload = std::function<Result<std::unique_ptr<Upload>>(JsonObject metadata,
                                                                  std::string_view content_type)>;

// Takes the whole upload, or opens a session for it, as the call's `uploadType` says.
Result<Response> HandleUpload(Call& call, const BeginUpload& begin);
Result<Response> UploadWhole(Call& call, http::Body& bytes, Upload& upload);
// The answer's `Location` takes the bytes. It holds a secret, so it needs no token.
Result<Response> OpenUploadSession(Call& call, std::unique_ptr<Upload> upload);

void AddUploadRoutes(Router& router);

struct UploadSession;

// They last until the server stops.
class UploadSessions {
 public:
  ExpiringMap<UploadSession> open{10'000, 7 * kDay};
  // For a client that missed the last answer.
  ExpiringMap<UploadSession> finished{1'000, kHour};
};

}  // namespace tarn::api
