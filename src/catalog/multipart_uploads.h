// The XML API's multipart uploads. An upload and its parts are objects of a bucket that no caller
// can name, so they are as durable as any, and the commit that joins them also removes them.
#pragma once

#include <map>

#include "catalog/buckets.h"

namespace tarn::catalog {

struct MultipartUpload {
  ObjectName name;
  std::string id;
  Micros started = 0;
};

// Each method checks its caller's access, and is `notFound` for an upload that is not open.
// Thread-safe and cheap to make.
class MultipartUploads {
 public:
  using Parts = std::map<int64_t, Object>;  // by number

  struct ChosenPart {
    int64_t number = 0;
    std::string md5;  // in hexadecimal
  };

  explicit MultipartUploads(Buckets& buckets) : buckets_(buckets) {}

  // `document` is the Object resource of the result. Returns the upload's id.
  Result<std::string> Start(const Caller& caller, const ObjectName& name, JsonObject document);
  // Finishing the writer replaces any part of that number.
  Result<std::unique_ptr<ObjectWriter>> WritePart(const Caller& caller,
                                                  const MultipartUpload& upload, int64_t number);
  Result<Parts> ListParts(const Caller& caller, const MultipartUpload& upload);
  // Makes the object from `chosen`, whose numbers must rise.
  Result<Object> Complete(const Caller& caller, const MultipartUpload& upload,
                          std::span<const ChosenPart> chosen, const Preconditions& preconditions);
  Status Abort(const Caller& caller, const MultipartUpload& upload);
  // The bucket's open uploads, by name and then by id.
  Result<std::vector<MultipartUpload>> List(const Caller& caller, const std::string& bucket);

  // Removes the uploads whose bucket is gone, or has a lifecycle rule against them.
  Status DropAbandoned();

 private:
  Result<Object> FindRecord(const Caller& caller, const MultipartUpload& upload) const;
  Result<Parts> PartsOf(const Object& record) const;
  Status Erase(storage::ObjectEdit& edit, const Object& record) const;

  Buckets& buckets_;
};

}  // namespace tarn::catalog
