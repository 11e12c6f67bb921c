#include "jobs/warehouse.h"

#include <unistd.h>

#include <fstream>

#include "base/allocator.h"
#include "catalog/buckets.h"
#include "catalog/catalog.h"
#include "engine/engine.h"
#include "jobs/cluster/cluster.h"
#include "jobs/job_service.h"
#include "jobs/maintenance.h"
#include "jobs/remote/endpoints.h"
#include "jobs/result_store.h"
#include "jobs/table_locks.h"
#include "jobs/table_reader.h"
#include "jobs/transfer/external_cache.h"

namespace tarn::jobs {
namespace {

// Present only in a directory made with --test-clock: how far the clock has been moved.
constexpr std::string_view kClockKey = "setting/clock-offset";

// Three quarters of the machine's memory, or of its control group's.
size_t DefaultMemoryLimit() {
  size_t bytes =
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (size_t allowed = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> allowed)
    bytes = std::min(bytes, allowed);
  return bytes / 4 * 3;
}

}  // namespace

// In the order in which they depend on each other.
struct Warehouse::Impl {
  explicit Impl(size_t memory_limit) : memory(memory_limit) {}

  Status StoreClock(Micros offset) const {
    return meta->Commit([&](storage::WriteBatch& batch) {
      batch.Put(std::string(kClockKey), std::to_string(offset));
      return Ok();
    });
  }

  Status OpenClock(bool test_clock) {
    if (test_clock && directory->is_new()) TARN_CHECK(StoreClock(0));
    TARN_TRY(const std::optional<std::string> offset, meta->Get(kClockKey));
    if (test_clock && !offset)
      return Invalid("--test-clock needs a new data directory, since it could expire real data");
    movable_clock = offset.has_value();
    if (offset) clock.Advance(ParseInteger(*offset).value_or(0));
    return Ok();
  }

  Clock clock;
  bool movable_clock = false;
  std::mutex clock_mutex;
  MemoryBudget memory;
  std::unique_ptr<FileSystem> files;
  std::unique_ptr<storage::DataDirectory> directory;
  std::unique_ptr<storage::MetaStore> meta;
  std::unique_ptr<storage::TableStore> tables;
  std::unique_ptr<catalog::ResourceStore> resources;
  std::optional<catalog::Access> access;
  std::optional<catalog::Catalog> catalog;
  std::unique_ptr<catalog::Buckets> buckets;
  std::unique_ptr<engine::Engine> engine;
  std::optional<ResultStore> results;
  TableLocks locks;
  ExternalCache external_files;
  ScanTableCache scan_tables;
  std::optional<Cluster> cluster;
  RemoteEndpoints remote_endpoints;
  std::optional<Services> services;
  JobService jobs;
  std::optional<Maintenance> maintenance;
};

Warehouse::Warehouse(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Warehouse::~Warehouse() = default;

Result<std::unique_ptr<Warehouse>> Warehouse::Open(const WarehouseOptions& options) {
  auto impl = std::make_unique<Impl>(options.memory_limit != 0 ? options.memory_limit
                                                               : DefaultMemoryLimit());
  FitAllocatorsTo(impl->memory.limit());
  Impl& parts = *impl;
  parts.files = MakeLocalFileSystem(!options.ephemeral);
  TARN_TRY(parts.directory,
           storage::DataDirectory::Open(options.files != nullptr ? *options.files : *parts.files,
                                        options.data_dir));
  TARN_TRY(parts.meta, storage::MetaStore::Open(*parts.directory, !options.ephemeral));
  TARN_CHECK(parts.OpenClock(options.test_clock));
  TARN_TRY(parts.tables,
           storage::TableStore::Open(*parts.directory, *parts.meta, parts.clock, parts.memory));
  TARN_TRY(parts.resources, catalog::ResourceStore::Open(*parts.meta, parts.clock));
  parts.access.emplace(*parts.resources);
  parts.catalog.emplace(*parts.meta, *parts.resources, *parts.tables, *parts.access, parts.clock);
  TARN_TRY(parts.buckets, catalog::Buckets::Open(*parts.directory, *parts.meta, *parts.resources,
                                                 *parts.access, parts.clock));
  TARN_TRY(const std::string spill_folder, parts.directory->Folder("tmp"));
  TARN_TRY(parts.engine, engine::Engine::Start({.spill_folder = spill_folder}, parts.memory));
  parts.results.emplace(*parts.directory, *parts.meta, parts.clock);
  parts.cluster.emplace(*parts.directory);
  parts.services.emplace(options.strict, parts.clock, parts.memory, *parts.directory, *parts.meta,
                         *parts.tables, *parts.resources, *parts.access, *parts.catalog,
                         *parts.buckets, *parts.engine, *parts.results, parts.locks, parts.jobs,
                         parts.external_files, parts.scan_tables, *parts.cluster,
                         parts.remote_endpoints);
  TARN_CHECK(parts.jobs.Start(*parts.services));
  parts.maintenance.emplace(*parts.services);
  return std::unique_ptr<Warehouse>(new Warehouse(std::move(impl)));
}

Services& Warehouse::services() { return *impl_->services; }

Status Warehouse::AdvanceClock(Micros by) {
  constexpr Micros kFurthest = 36'500 * kDay;
  if (!impl_->movable_clock)
    return Invalid("The clock moves only in a data directory that was created with --test-clock");
  const std::lock_guard lock(impl_->clock_mutex);
  if (by < 0 || by > kFurthest - impl_->clock.offset())
    return Invalid("The clock moves forward only, by at most 100 years in all");
  TARN_CHECK(impl_->StoreClock(impl_->clock.offset() + by));
  impl_->clock.Advance(by);
  return impl_->maintenance->RunAll();
}

}  // namespace tarn::jobs
