#include "jobs/maintenance.h"

#include <chrono>

#include "base/system.h"
#include "catalog/buckets.h"
#include "catalog/catalog.h"
#include "jobs/job_service.h"
#include "jobs/materialized_view.h"
#include "jobs/result_store.h"
#include "jobs/table_locks.h"

namespace tarn::jobs {
namespace {

constexpr std::chrono::seconds kTick(1);
constexpr int kTicksBeforeFirstSweep = 30;
constexpr int kTicksBetweenSweeps = 300;

void LogFailure(const Status& status) {
  if (!status.ok()) Log(Severity::kError, "Maintenance failed: " + status.error().message);
}

}  // namespace

Maintenance::Maintenance(Services& services) : services_(services), thread_([this] { Loop(); }) {}

Maintenance::~Maintenance() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

void Maintenance::Loop() {
  for (int64_t tick = 1;; ++tick) {
    {
      std::unique_lock lock(mutex_);
      if (wake_.wait_for(lock, kTick, [&] { return stopping_; })) return;
    }
    const std::lock_guard lock(work_mutex_);
    LogFailure(Compact());
    if (tick % kTicksBetweenSweeps == kTicksBeforeFirstSweep) LogFailure(Sweep());
  }
}

Status Maintenance::Compact() {
  std::set<std::string> candidates = std::exchange(postponed_, {});
  for (std::string& table : services_.tables.TakeCompactionCandidates())
    candidates.insert(std::move(table));
  for (const std::string& resource : candidates) {
    const catalog::TableName name = catalog::TableName::FromResource(resource);
    if (name.Resource() != resource) continue;
    const TableLock lock = services_.locks.TryAcquire(name);
    if (!lock) {
      postponed_.insert(resource);
      continue;
    }
    const Result<catalog::Table> table = services_.catalog.GetTable(catalog::Caller::Owner(), name);
    if (table.ok())
      LogFailure(services_.tables.Compact(resource, *table->version, table->definition->layout));
  }
  return RefreshDueViews(services_, candidates);
}

Status Maintenance::Sweep() {
  TARN_CHECK(services_.jobs.Maintain());
  TARN_CHECK(services_.results.Maintain());
  TARN_CHECK(services_.buckets.Maintain());
  return services_.catalog.Maintain();
}

Status Maintenance::RunAll() {
  const std::lock_guard lock(work_mutex_);
  TARN_CHECK(Compact());
  return Sweep();
}

}  // namespace tarn::jobs
