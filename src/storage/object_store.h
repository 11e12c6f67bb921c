// The objects of all buckets: a record in the MetaStore, and immutable bytes named by generation.
//
// 1. An object's file is synced under its final name before the record that names it is committed.
// 2. A file is unlinked only after the commit that removes its record.
// 3. So a crash can leave only a file with no record, which RemoveOrphans finds.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/json.h"
#include "storage/meta_store.h"

namespace tarn::storage {

// One generation of an object.
struct Object {
  std::string bucket;
  std::string name;
  int64_t generation = 0;  // unique among all objects, so it identifies the bytes
  int64_t metageneration = 1;
  int64_t size = 0;
  uint32_t crc32c = 0;
  std::string md5;         // 16 bytes, or empty for a composite object
  int64_t components = 0;  // of a composite object
  Micros created = 0;
  Micros updated = 0;
  Micros superseded = 0;  // when it stopped being the live generation; 0 while it is
  JsonObject document;    // what users set: `contentType`, `metadata`...

  std::string Uri() const { return "gs://" + bucket + "/" + name; }
};

struct ObjectQuery {
  std::string prefix;
  std::string delimiter;  // names that hold it after the prefix are rolled up into `prefixes`
  std::string start;      // the least name
  std::string end;        // above the greatest name; empty for no bound
  bool versions = false;  // superseded generations too
  bool trailing_delimiter = false;                  // an object named as a prefix is also an item
  std::function<bool(std::string_view name)> keep;  // unset to keep all
  std::string page_token;
  size_t page_size = SIZE_MAX;  // items and prefixes together
};

struct ObjectListing {
  std::vector<Object> items;  // by name, then generation
  std::vector<std::string> prefixes;
  std::string next_token;
};

// The bytes of an object that is not yet committed. They go with this unless it is.
class ObjectBytes {
 public:
  ~ObjectBytes();

  // Adds all of `bytes`. After a failure, every later call fails.
  Status Append(std::string_view bytes);
  // As SpoolFile::Keep. The file is gone from there once it is a large object's.
  Status Keep(const std::string& path);
  // Call it before any Append. Md5 is then empty.
  void SkipMd5();

  int64_t size() const;
  uint32_t crc32c() const;
  std::string Md5() const;

 private:
  friend class ObjectStore;
  struct Impl;
  explicit ObjectBytes(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

// The changes that one commit makes to objects.
class ObjectEdit {
 public:
  // Stores the record of a generation whose bytes are stored already.
  void Put(const Object& object);
  // Keeps a live generation as a superseded one, which it returns.
  Object Supersede(Object object, Micros now);
  // Removes a generation and its bytes.
  void Erase(const Object& object);
  WriteBatch& batch() const { return batch_; }

 private:
  friend class ObjectStore;
  explicit ObjectEdit(WriteBatch& batch) : batch_(batch) {}

  WriteBatch& batch_;
  std::vector<int64_t> released_files_;
};

// Thread-safe. It checks no access and knows nothing of buckets but their names.
class ObjectStore {
 public:
  static Result<std::unique_ptr<ObjectStore>> Open(DataDirectory& directory, MetaStore& meta,
                                                   const Clock& clock);

  // That generation, or else the live one.
  Result<std::optional<Object>> Find(std::string_view bucket, std::string_view name,
                                     std::optional<int64_t> generation = {}) const;
  Result<ObjectListing> List(std::string_view bucket, const ObjectQuery& query) const;
  // `notFound` if the generation has since been removed.
  Result<ReadableFilePtr> Read(const Object& object) const;
  // Reads it all; `dataLoss`, naming the file, if it is not what was written.
  Status Verify(const Object& object) const;

  std::unique_ptr<ObjectBytes> NewBytes() const;
  // Commits `bytes` as the live generation of `object`, whose generation, size, CRC and times it
  // sets. `stage` runs in the commit, and must supersede or erase the generation that is live.
  Result<Object> Add(Object object, ObjectBytes& bytes,
                     const std::function<Status(ObjectEdit&, const Object& added)>& stage);
  Status Commit(const std::function<Status(ObjectEdit&)>& stage);

  // Removes the files that a crash of an earlier process left without a record.
  Status RemoveOrphans();

 private:
  ObjectStore(DataDirectory& directory, MetaStore& meta, const Clock& clock)
      : files_(directory.files()), meta_(meta), clock_(clock) {}

  int64_t NextGeneration();
  std::string PathOf(int64_t generation) const;

  FileSystem& files_;
  MetaStore& meta_;
  const Clock& clock_;
  std::string folder_;
  std::string temporary_folder_;
  int64_t inherited_generation_ = 0;  // this process makes only greater ones
  std::atomic<int64_t> last_generation_ = 0;
};

// Gives a range of `file` to `sink` in order, holding little of it at a time.
Status ReadInPieces(const ReadableFile& file, int64_t offset, int64_t length,
                    const std::function<Status(std::string_view)>& sink);

}  // namespace tarn::storage
