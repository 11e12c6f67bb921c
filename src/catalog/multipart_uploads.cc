#include "catalog/multipart_uploads.h"

#include <algorithm>

#include "base/system.h"
#include "catalog/bucket_rules.h"

namespace tarn::catalog {
namespace {

// An upload's record is the empty object "BUCKET/ID" of kRecords, whose document has the `name`
// and the `document` of the result. Its parts are "BUCKET/ID/NUMBER" of kParts.
constexpr std::string_view kRecords = ".uploads";
constexpr std::string_view kParts = ".parts";

constexpr std::string_view kPermission = "storage.objects.create";
constexpr int64_t kMostParts = 10'000;
constexpr int64_t kSmallestPart = 5 << 20;

MultipartUpload UploadOf(const Object& record) {
  const size_t slash = record.name.find('/');
  return {{record.name.substr(0, slash), std::string(StringAt(record.document, "name"))},
          record.name.substr(slash + 1),
          record.created};
}

// One that is older than its bucket was begun in a deleted one of the same name.
bool BelongsTo(const Object& record, const Resource& bucket) {
  return IntegerAt(record.document, "bucketCreated") == bucket.created;
}

Result<std::vector<Object>> Choose(const MultipartUploads::Parts& parts,
                                   std::span<const MultipartUploads::ChosenPart> chosen) {
  if (chosen.empty()) return Invalid("A multipart upload must have at least one part");
  std::vector<Object> sources;
  for (int64_t last = 0; const auto& [number, md5] : chosen) {
    const auto part = parts.find(number);
    if (part == parts.end() || !EqualsIgnoreCase(ToHex(part->second.md5), md5))
      return Invalid("Invalid part {}: it has not been uploaded with that ETag", number);
    if (number <= std::exchange(last, number))
      return Invalid("The parts are not in ascending order");
    if (!sources.empty() && sources.back().size < kSmallestPart)
      return Invalid("A part is too small: each but the last must have at least 5 MiB");
    sources.push_back(part->second);
  }
  return sources;
}

}  // namespace

Result<std::string> MultipartUploads::Start(const Caller& caller, const ObjectName& name,
                                            JsonObject document) {
  TARN_TRY(const ResourcePtr bucket, buckets_.Reach(caller, name.bucket, kPermission));
  TARN_TRY(const auto writer, buckets_.WriteObject(caller, name, std::move(document)));
  std::string id = RandomHex(32);
  const Object record{.bucket = std::string(kRecords),
                      .name = Format("{}/{}", name.bucket, id),
                      .document = {{"name", name.name},
                                   {"bucketCreated", bucket->created},
                                   {"document", writer->object_.document}}};
  TARN_CHECK(buckets_.objects_->Add(record, *writer->bytes_,
                                    [](storage::ObjectEdit&, const Object&) { return Ok(); }));
  return id;
}

Result<std::unique_ptr<ObjectWriter>> MultipartUploads::WritePart(const Caller& caller,
                                                                  const MultipartUpload& upload,
                                                                  int64_t number) {
  TARN_TRY(const Object record, FindRecord(caller, upload));
  if (number < 1 || number > kMostParts)
    return Invalid("A part's number must lie between 1 and {}", kMostParts);
  std::unique_ptr<ObjectWriter> writer(new ObjectWriter(buckets_));
  writer->object_ = {.bucket = std::string(kParts), .name = Format("{}/{}", record.name, number)};
  writer->bytes_ = buckets_.objects_->NewBytes();
  writer->stage_ = [*this, caller, upload](storage::ObjectEdit& edit,
                                           const Object& added) -> Status {
    TARN_CHECK(FindRecord(caller, upload));
    TARN_TRY(const auto earlier, buckets_.objects_->Find(kParts, added.name));
    if (earlier) edit.Erase(*earlier);
    return Ok();
  };
  return writer;
}

Result<MultipartUploads::Parts> MultipartUploads::ListParts(const Caller& caller,
                                                            const MultipartUpload& upload) {
  TARN_TRY(const Object record, FindRecord(caller, upload));
  return PartsOf(record);
}

Result<Object> MultipartUploads::Complete(const Caller& caller, const MultipartUpload& upload,
                                          std::span<const ChosenPart> chosen,
                                          const Preconditions& preconditions) {
  TARN_TRY(const Object record, FindRecord(caller, upload));
  TARN_TRY(const Parts parts, PartsOf(record));
  TARN_TRY(const std::vector<Object> sources, Choose(parts, chosen));
  TARN_TRY(const auto writer,
           buckets_.WriteObject(caller, upload.name, ObjectAt(record.document, "document"),
                                preconditions));
  writer->bytes_->SkipMd5();
  for (const Object& source : sources) TARN_CHECK(buckets_.AppendObject(source, *writer));
  writer->stage_ = [&, publish = writer->stage_](storage::ObjectEdit& edit,
                                                 const Object& added) -> Status {
    TARN_CHECK(FindRecord(caller, upload));
    TARN_CHECK(Erase(edit, record));
    return publish(edit, added);
  };
  return writer->Finish();
}

Status MultipartUploads::Abort(const Caller& caller, const MultipartUpload& upload) {
  return buckets_.objects_->Commit([&](storage::ObjectEdit& edit) -> Status {
    TARN_TRY(const Object record, FindRecord(caller, upload));
    return Erase(edit, record);
  });
}

Result<std::vector<MultipartUpload>> MultipartUploads::List(const Caller& caller,
                                                            const std::string& bucket) {
  TARN_TRY(const ResourcePtr found, buckets_.Reach(caller, bucket, "storage.objects.list"));
  TARN_TRY(const auto records, buckets_.objects_->List(kRecords, {.prefix = bucket + "/"}));
  std::vector<MultipartUpload> uploads;
  for (const Object& record : records.items) {
    if (BelongsTo(record, *found)) uploads.push_back(UploadOf(record));
  }
  std::ranges::stable_sort(uploads, {}, [](const MultipartUpload& upload) -> const std::string& {
    return upload.name.name;
  });
  return uploads;
}

Status MultipartUploads::DropAbandoned() {
  TARN_TRY(const auto records, buckets_.objects_->List(kRecords, {}));
  for (const Object& record : records.items) {
    const MultipartUpload upload = UploadOf(record);
    const ResourcePtr bucket = buckets_.resources_.Get(BucketResource(upload.name.bucket));
    if (bucket && BelongsTo(record, *bucket) &&
        !LifecycleActs(bucket->document, "AbortIncompleteMultipartUpload",
                       {.name = upload.name.name, .created = upload.started}, 0,
                       buckets_.clock_.Now())) {
      continue;
    }
    TARN_CHECK(
        buckets_.objects_->Commit([&](storage::ObjectEdit& edit) { return Erase(edit, record); }));
  }
  return Ok();
}

Result<Object> MultipartUploads::FindRecord(const Caller& caller,
                                            const MultipartUpload& upload) const {
  TARN_TRY(const ResourcePtr bucket, buckets_.Reach(caller, upload.name.bucket, kPermission));
  TARN_TRY(auto record,
           buckets_.objects_->Find(kRecords, Format("{}/{}", upload.name.bucket, upload.id)));
  if (record && BelongsTo(*record, *bucket) && UploadOf(*record).name.name == upload.name.name)
    return *std::move(record);
  return MakeError(Reason::kNotFound, "No such upload: it may have been completed or aborted");
}

Result<MultipartUploads::Parts> MultipartUploads::PartsOf(const Object& record) const {
  TARN_TRY(auto listing, buckets_.objects_->List(kParts, {.prefix = record.name + "/"}));
  Parts parts;
  for (Object& part : listing.items) {
    const int64_t number = ParseInteger(part.name.substr(record.name.size() + 1)).value_or(0);
    parts.emplace(number, std::move(part));
  }
  return parts;
}

Status MultipartUploads::Erase(storage::ObjectEdit& edit, const Object& record) const {
  TARN_TRY(const Parts parts, PartsOf(record));
  for (const auto& [number, part] : parts) edit.Erase(part);
  edit.Erase(record);
  return Ok();
}

}  // namespace tarn::catalog
