#include "services/dataproc/dataproc.h"

#include "services/dataproc/batches.h"
#include "services/dataproc/cluster_task.h"
#include "services/dataproc/clusters.h"
#include "services/dataproc/fields.h"

namespace tarn::services::dataproc {
namespace {

bool IsBatch(const Resource& resource) { return Name(resource.name).collection == "batches"; }

}  // namespace

Dataproc::Run::Run(Records& records, const ResourcePtr& started)
    : resource(started), task([&records, started](const std::atomic<bool>& cancelled) {
        (IsBatch(*started) ? RunBatch : RunCluster)(records, *started, cancelled);
      }) {}

Dataproc::~Dataproc() {
  for (auto& [name, run] : runs_) run.task.Cancel();
}

Status Dataproc::Tick() {
  const std::lock_guard lock(mutex_);
  std::erase_if(runs_, [](const auto& run) { return run.second.task.IsOver(); });
  TARN_TRY(const std::set<std::string> names, records_.Watched());
  for (const std::string& name : names) LogFailure(Attend(name));
  for (auto& [name, run] : runs_) {
    const ResourcePtr current = records_.Current(*run.resource);
    if (current == nullptr || IsIn(*current, "STOPPING DELETING CANCELLING")) run.task.Cancel();
  }
  return Ok();
}

Status Dataproc::Attend(const std::string& name) {
  const catalog::ResourceStore& resources = records_.services().resources;
  const ResourcePtr found = resources.Get(name);
  if (found == nullptr) {  // it went with its project
    return records_.Commit([&](Change& change) {
      if (resources.Get(name) == nullptr) records_.Watch(change, name, false);
      return Ok();
    });
  }
  TARN_CHECK(IsBatch(*found) ? ApplyTimeLimit(records_, *found) : ApplyDeadlines(records_, *found));
  const ResourcePtr current = records_.Current(*found);
  if (current != nullptr && !IsIn(*current, "STOPPED ERROR"))
    runs_.try_emplace(name, records_, current);
  return Ok();
}

}  // namespace tarn::services::dataproc
