// The ordered key-value store, in SQLite, that holds all metadata. One commit can change a
// resource, a table's version and a job's record together. Each user keeps to its own key prefix.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/data_directory.h"

namespace tarn::storage {

// The changes of one commit, applied in order.
struct WriteBatch {
  struct Change {
    std::string key;
    std::optional<std::string> value;  // absent to erase
  };

  void Put(std::string key, std::string value) {
    changes.push_back({std::move(key), std::move(value)});
  }
  void Erase(std::string key) { changes.push_back({std::move(key), std::nullopt}); }
  // Runs once the changes are written, before any later commit is staged: where in-memory state
  // is published. It cannot fail.
  void OnCommit(std::function<void()> publish) { publishers.push_back(std::move(publish)); }

  std::vector<Change> changes;
  std::vector<std::function<void()>> publishers;
};

enum class Durability {
  kSynced,    // survives power loss
  kUnsynced,  // survives the process
};

// Thread-safe.
class MetaStore {
 public:
  // With `sync` false nothing is ever synced: for `--ephemeral`.
  static Result<std::unique_ptr<MetaStore>> Open(DataDirectory& directory, bool sync);
  ~MetaStore();

  // Runs `stage` while no other commit is staged, so that what it checks still holds when its
  // batch is written. All of the batch is written or none; none if `stage` fails. `stage` may
  // read this store, and does not see its own batch. Concurrent commits share a sync.
  // A synced commit, even an empty one, makes all earlier commits durable too. If a sync fails,
  // the outcome of the commits that waited for it is unknown, and every later one is refused.
  Status Commit(const std::function<Status(WriteBatch&)>& stage,
                Durability durability = Durability::kSynced);

  Result<std::optional<std::string>> Get(std::string_view key) const;

  // Visits the keys that start with `prefix` and are not less than `from`, in byte order, until
  // `visit` returns false. `visit` must not use this store.
  using Visit = std::function<bool(std::string_view key, std::string_view value)>;
  Status Scan(std::string_view prefix, std::string_view from, const Visit& visit) const;

  // Checks the database's structure and every value's checksum; `dataLoss` names the file.
  Status Verify() const;

 private:
  struct Impl;
  explicit MetaStore(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::storage
