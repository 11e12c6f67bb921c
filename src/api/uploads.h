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
  // As storage::SpoolFile::Keep.
  virtual Status Keep(const std::string& path) = 0;
  // Called once, in the call that brings the last byte, which may have no caller.
  virtual Result<Response> Finish(Call& call) = 0;
};

// `metadata` is the resource that came with the upload, and `content_type` is that of the bytes.
using BeginUpload = std::function<Result<std::unique_ptr<Upload>>(JsonObject metadata,
                                                                  std::string_view content_type)>;

// Takes the whole upload, or opens a session for it, as the call's `uploadType` says.
Result<Response> HandleUpload(Call& call, const BeginUpload& begin);
Result<Response> UploadWhole(Call& call, http::Body& bytes, Upload& upload);
// The answer's `Location` takes the bytes. It holds a secret, so it needs no token. After a restart
// the call is made again, with `body`, and its new upload is given the bytes that were
// acknowledged.
Result<Response> OpenUploadSession(Call& call, std::unique_ptr<Upload> upload,
                                   std::string_view body = {});

void AddUploadRoutes(Router& router);

struct UploadSession;

// Those in memory. Each open one also has an UploadRecord, from which it can be revived.
class UploadSessions {
 public:
  // Lets go of those that have been abandoned.
  void Expire(jobs::Services& services);

  std::mutex reviving;
  ExpiringMap<UploadSession> open{1'000, kHour};
  // For a client that missed the last answer.
  ExpiringMap<UploadSession> finished{1'000, kHour};
};

}  // namespace tarn::api
