// The Data Transfer API's configs: their rules, and who may do what with them.
#pragma once

#include <vector>

#include "services/transfer/scheduler.h"

namespace tarn::services::transfer {

// One caller's view of the configs. Each method checks access, and each change is durable.
class TransferConfigs {
 public:
  TransferConfigs(jobs::Services& services, Scheduler& scheduler, const catalog::Caller& caller)
      : services_(services), scheduler_(scheduler), caller_(caller) {}

  // With no `location`, it is where its destination dataset is, or else in the US.
  Result<catalog::ResourcePtr> Create(const std::string& project, std::string_view location,
                                      JsonObject document, std::string_view service_account);
  Result<catalog::ResourcePtr> Get(const std::string& name) const;
  // With no `location`, those of all locations.
  Result<std::vector<catalog::ResourcePtr>> List(const std::string& project,
                                                 std::string_view location) const;
  // A change of what it does, or a `service_account`, sets who it runs as anew.
  Result<catalog::ResourcePtr> Update(const std::string& name,
                                      const std::function<void(JsonObject&)>& edit,
                                      std::string_view service_account);
  Status Delete(const std::string& name);

  Result<std::vector<catalog::ResourcePtr>> StartRun(const std::string& name, Micros time);
  // A run for each time from `start` up to `end` that the schedule has.
  Result<std::vector<catalog::ResourcePtr>> Backfill(const std::string& name, Micros start,
                                                     Micros end);
  Status DeleteRun(const std::string& config, const std::string& run);

 private:
  Result<catalog::ResourcePtr> GetToChange(const std::string& name) const;
  Status Complete(catalog::Resource& config) const;

  jobs::Services& services_;
  Scheduler& scheduler_;
  const catalog::Caller& caller_;
};

// The first time at or after `from` that the config is to run.
std::optional<Micros> NextConfigRun(const catalog::Resource& config, Micros from);

}  // namespace tarn::services::transfer
