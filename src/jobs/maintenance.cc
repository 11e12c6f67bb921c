#include "jobs/maintenance.h"

#include "base/system.h"
#include "catalog/buckets.h"
#include "catalog/catalog.h"
#include "jobs/job_service.h"
#include "jobs/materialized_view.h"
#include "jobs/result_store.h"
#include "jobs/table_locks.h"
#include "jobs/table_reader.h"

namespace tarn::jobs {
namespace {

constexpr int kTicksBeforeFirstSweep = 30;
constexpr int kTicksBetweenSweeps = 300;

void LogFailure(const Status& status) {
  if (!status.ok()) Log(Severity::kError, "Maintenance failed: " + status.error().message);
}

}  // namespace

Maintenance::Maintenance(Services& services)
    : services_(services), ticker_(kSecond, [this] { Tick(); }) {}

void Maintenance::Tick() {
  const std::lock_guard lock(work_mutex_);
  LogFailure(Compact());
  if (++ticks_ % kTicksBetweenSweeps == kTicksBeforeFirstSweep) LogFailure(Sweep());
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
  services_.scan_tables.Clear();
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
