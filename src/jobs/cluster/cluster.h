// The Spark cluster that large queries go to, if there is one.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/file_system.h"

namespace tarn::storage {
class DataDirectory;
}

namespace tarn::jobs {

// The bucket in the gs:// URLs that workers read. No real bucket can have this name.
inline constexpr std::string_view kClusterBucket = "_cluster";

struct ClusterOptions {
  // A query that reads less runs locally.
  int64_t min_bytes = int64_t{10} << 30;
  // Where workers read: this server's URL as they reach it, or the absolute path of a folder that
  // they have mounted there too, and that no other server uses.
  std::string data;
};

class ClusterLink;

// Costs nothing until Attach. Thread-safe.
class Cluster {
 public:
  explicit Cluster(storage::DataDirectory& directory) : directory_(directory) {}

  // Call it once, before the rest.
  Status Configure(ClusterOptions options);

  // Sends later queries to the Spark Connect server at `url`, which need not be up yet.
  Status Attach(std::string_view url, std::optional<int64_t> min_bytes = {});
  // Queries that are on the cluster lose their files, and then run locally.
  void Detach();
  // nullptr unless attached.
  std::shared_ptr<ClusterLink> link() const;

  // An object of kClusterBucket, if it is lent under `token` to a query that is still running.
  Result<ReadableFilePtr> OpenFile(const std::string& token, std::string_view name) const;

 private:
  storage::DataDirectory& directory_;
  ClusterOptions options_;
  mutable std::mutex mutex_;
  std::shared_ptr<ClusterLink> link_;
};

}  // namespace tarn::jobs
