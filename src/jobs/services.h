// The long-lived parts of a server that jobs work with. All are thread-safe.
#pragma once

namespace tarn {
class Clock;
class MemoryBudget;
}  // namespace tarn
namespace tarn::storage {
class DataDirectory;
class MetaStore;
class TableStore;
}  // namespace tarn::storage
namespace tarn::catalog {
class Access;
class Buckets;
class Catalog;
class ResourceStore;
}  // namespace tarn::catalog
namespace tarn::engine {
class Engine;
}

namespace tarn::jobs {

class Cluster;
class ExternalCache;
class JobService;
class RemoteEndpoints;
class ResultStore;
class ScanTableCache;
class TableLocks;

struct Services {
  bool strict;
  Clock& clock;
  MemoryBudget& memory;
  storage::DataDirectory& directory;
  storage::MetaStore& meta;
  storage::TableStore& tables;
  catalog::ResourceStore& resources;
  catalog::Access& access;
  catalog::Catalog& catalog;
  catalog::Buckets& buckets;
  engine::Engine& engine;
  ResultStore& results;
  TableLocks& locks;
  JobService& jobs;
  ExternalCache& external_files;
  ScanTableCache& scan_tables;
  Cluster& cluster;
  RemoteEndpoints& remote_endpoints;
};

}  // namespace tarn::jobs
