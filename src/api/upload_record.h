// What is stored of a resumable upload, so that it can go on after a restart.
#pragma once

#include "api/call.h"

namespace tarn::api {

struct UploadRecord {
  // Describes `call`, which opens the upload, without its credentials.
  static UploadRecord Of(const Call& call, std::string_view body);
  static Result<std::optional<UploadRecord>> Load(jobs::Services& services, const std::string& id);
  // Removes the records that have not been stored for a week, and the files that have no record.
  static Status DropExpired(jobs::Services& services);

  // Makes the opening call again, as its caller, on the server that `later` has reached.
  Result<Response> Replay(const Call& later) const;
  // A fresh place for the upload's bytes, and the place that `file` names.
  std::string NewFile() const;
  Result<std::string> Path(jobs::Services& services) const;

  // Durable if there are any bytes, which must be so already.
  Status Store(jobs::Services& services) const;
  // Removes the record and the file.
  Status Erase(jobs::Services& services) const;

  std::string id;
  JsonObject opening;
  std::string file;  // its first `received` bytes are the upload's
  int64_t received = 0;
};

}  // namespace tarn::api
