// Cloud Storage's buckets and objects. The APIs and jobs call these same methods, and each checks
// its caller's access. Every change is durable on success, and changes nothing on failure.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/access.h"
#include "catalog/resource_store.h"
#include "storage/object_store.h"

namespace tarn::catalog {

using storage::Object;

struct ObjectName {
  std::string bucket;
  std::string name;
  std::optional<int64_t> generation;  // absent for the live one
};

// Splits "gs://bucket/name". The name may be empty.
Result<ObjectName> ParseStorageUri(std::string_view uri);
std::string BucketResource(std::string_view bucket);
int64_t MetagenerationOf(const Resource& bucket);
// A checksum as Cloud Storage writes it: big-endian, in base64.
std::string EncodeCrc32c(uint32_t crc);
// The Object resource as the API gives it, but for its links; and its `etag`.
JsonObject ObjectToJson(const Object& object);
std::string MetadataEtag(const Object& object);

enum class ObjectChange { kFinalized, kDeleted, kArchived, kMetadataUpdated };
// Runs inside the commit that makes the change, and may add to it.
using ObjectWatcher = std::function<void(storage::WriteBatch&, ObjectChange, const Object&)>;

// A generation of 0 stands for "there is no live object".
struct Preconditions {
  std::optional<int64_t> generation_match;
  std::optional<int64_t> generation_not_match;
  std::optional<int64_t> metageneration_match;
  std::optional<int64_t> metageneration_not_match;
};

class Buckets;

// Streams one new object. Nothing is visible until Finish, and nothing is left if it goes without.
class ObjectWriter {
 public:
  Status Append(std::string_view bytes) { return bytes_->Append(bytes); }
  Status Keep(const std::string& path) { return bytes_->Keep(path); }
  int64_t size() const { return bytes_->size(); }
  // Finish fails as `invalid` unless the bytes have these checksums, in base64; empty for none.
  void Expect(std::string_view md5, std::string_view crc32c);
  // Call it once. It checks access and the preconditions again.
  Result<Object> Finish();

 private:
  friend class Buckets;
  friend class MultipartUploads;
  explicit ObjectWriter(Buckets& buckets) : buckets_(buckets) {}

  Buckets& buckets_;
  Caller caller_;
  Object object_;
  Preconditions preconditions_;
  std::string expected_md5_;
  std::string expected_crc32c_;
  std::unique_ptr<storage::ObjectBytes> bytes_;
  // Makes room for the object, inside its commit.
  std::function<Status(storage::ObjectEdit&, const Object& added)> stage_;
};

// Thread-safe.
class Buckets {
 public:
  using Edit = std::function<Status(JsonObject& document)>;

  static Result<std::unique_ptr<Buckets>> Open(storage::DataDirectory& directory,
                                               storage::MetaStore& meta, ResourceStore& resources,
                                               const Access& access, const Clock& clock);

  // `document` is a Bucket resource. The project must exist. `conflict` if the name is taken.
  Result<ResourcePtr> CreateBucket(const Caller& caller, const std::string& project,
                                   JsonObject document);
  // Its `document["location"]` is upper case: "US", "EUROPE-WEST1".
  Result<ResourcePtr> GetBucket(const Caller& caller, const std::string& bucket,
                                const Preconditions& preconditions = {});
  Result<Page<ResourcePtr>> ListBuckets(const Caller& caller, const std::string& project,
                                        std::string_view prefix, const PageRequest& page);
  Result<ResourcePtr> UpdateBucket(const Caller& caller, const std::string& bucket,
                                   const Preconditions& preconditions, const Edit& edit);
  // `conflict` if it holds any object.
  Status DeleteBucket(const Caller& caller, const std::string& bucket,
                      const Preconditions& preconditions = {});

  Result<Object> GetObject(const Caller& caller, const ObjectName& name,
                           const Preconditions& preconditions = {});
  Result<storage::ObjectListing> ListObjects(const Caller& caller, const std::string& bucket,
                                             const storage::ObjectQuery& query);
  // The live objects, by name, that a BigQuery source URI means: `*` matches any text, slashes
  // too. Empty if none matches, but `notFound` if the bucket does not exist.
  Result<std::vector<Object>> MatchObjects(const Caller& caller, std::string_view uri);
  // The stored bytes, which stay readable while they are held, whatever becomes of the object.
  Result<ReadableFilePtr> ReadObject(const Caller& caller, const Object& object);

  // `document` is an Object resource: `contentType`, `metadata` and the like.
  Result<std::unique_ptr<ObjectWriter>> WriteObject(const Caller& caller, const ObjectName& name,
                                                    JsonObject document = {},
                                                    const Preconditions& preconditions = {});
  // Writes the bytes of `sources`, one after another, as a new object.
  enum class Assembly { kCopy, kCompose };
  Result<Object> AssembleObject(const Caller& caller, Assembly assembly,
                                std::span<const Object> sources, const ObjectName& name,
                                JsonObject document, const Preconditions& preconditions);
  Result<Object> UpdateObject(const Caller& caller, const ObjectName& name,
                              const Preconditions& preconditions, const Edit& edit);
  Status DeleteObject(const Caller& caller, const ObjectName& name,
                      const Preconditions& preconditions = {});

  // Sets the one watcher, or with nullptr none. The last one is not running once this returns.
  void Watch(ObjectWatcher watcher);

  // Applies the buckets' lifecycle rules, and once removes what a crash left behind.
  Status Maintain();
  // Reads every object, and reports each one that is damaged. Returns how many it read.
  Result<int64_t> Verify(const std::function<void(const Error&)>& report);

 private:
  friend class MultipartUploads;
  friend class ObjectWriter;
  Buckets(storage::MetaStore& meta, ResourceStore& resources, const Access& access,
          const Clock& clock)
      : meta_(meta), resources_(resources), access_(access), clock_(clock) {}

  // The bucket, if it exists and `caller` holds `permission` on it.
  Result<ResourcePtr> Reach(const Caller& caller, const std::string& bucket,
                            std::string_view permission) const;
  Result<Object> FindObject(const ObjectName& name, const Preconditions& preconditions) const;
  Status AppendObject(const Object& source, ObjectWriter& writer) const;
  Result<std::optional<Object>> CheckWrite(const ObjectWriter& writer) const;
  void Retire(storage::ObjectEdit& edit, const Object& live) const;
  void Announce(storage::ObjectEdit& edit, ObjectChange change, const Object& object) const;
  Status ApplyLifecycle(const Resource& bucket);
  Status SetStorageClass(const Object& listed, std::string_view storage_class);

  storage::MetaStore& meta_;
  ResourceStore& resources_;
  const Access& access_;
  const Clock& clock_;
  std::unique_ptr<storage::ObjectStore> objects_;
  mutable std::mutex watcher_mutex_;
  ObjectWatcher watcher_;
  std::atomic<bool> orphans_removed_ = false;
  std::atomic<Micros> next_lifecycle_ = 0;
};

}  // namespace tarn::catalog
