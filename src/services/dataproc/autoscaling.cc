#include "services/dataproc/autoscaling.h"

#include <algorithm>
#include <cmath>

#include "services/dataproc/fields.h"

namespace tarn::services::dataproc {
namespace {

using catalog::Resource;

Result<double> GetFraction(const JsonObject& object, const std::string& key) {
  const Json* given = Find(object, key);
  if (given == nullptr) return 0.0;
  const double fraction = given->is_number() ? given->to_number<double>() : -1;
  if (fraction < 0 || fraction > 1) return Invalid("{} must be from 0.0 to 1.0", key);
  return fraction;
}

Result<AutoscalingPolicy::Direction> GetDirection(const JsonObject& config, std::string_view word) {
  AutoscalingPolicy::Direction direction;
  TARN_TRY(direction.factor, GetFraction(config, Format("scale{}Factor", word)));
  TARN_TRY(direction.least_fraction, GetFraction(config, Format("scale{}MinWorkerFraction", word)));
  return direction;
}

Status GetBounds(const JsonObject& document, std::string_view key, int floor, int& least,
                 int& most) {
  TARN_TRY(const JsonObject* group, GetSection(document, key, "minInstances maxInstances weight"));
  TARN_TRY(least, GetCount(*group, "minInstances", floor));
  TARN_TRY(most, GetCount(*group, "maxInstances", 0));
  if (least >= floor && least <= most) return Ok();
  return Invalid("{}.minInstances must be from {} to its maxInstances", key, floor);
}

Status CompletePolicy(const catalog::ResourceStore& /*resources*/, Resource& policy,
                      const Resource* /*previous*/) {
  TARN_CHECK(CheckId("autoscaling policy ID", policy.id(), "[a-zA-Z0-9][-\\w]{1,48}[a-zA-Z0-9]",
                     "3 to 50 letters, digits, hyphens and underscores"));
  policy.document["id"] = policy.id();
  policy.document["name"] = policy.name;
  return AutoscalingPolicy::Read(policy.document).status();
}

Status CheckPolicyUnused(const catalog::ResourceStore& resources, const Resource& policy) {
  for (const auto& cluster : resources.List(Name(policy.name).InRegion("clusters")).items) {
    const JsonObject& config = ObjectAt(ObjectAt(cluster->document, "config"), "autoscalingConfig");
    if (StringAt(config, "policyUri") == policy.name) {
      return MakeError(Reason::kResourceInUse, "The cluster {} uses the autoscaling policy {}",
                       cluster->id(), policy.id());
    }
  }
  return Ok();
}

int StepOf(const AutoscalingPolicy::Direction& direction, double change, int workers) {
  return change < direction.least_fraction * workers ? 0 : static_cast<int>(change);
}

}  // namespace

const catalog::Kind kAutoscalingPolicyKind{
    .title = "Autoscaling policy",
    .permissions = "dataproc.autoscalingPolicies",
    .settings = "id labels basicAlgorithm workerConfig secondaryWorkerConfig",
    .complete = &CompletePolicy,
    .check_unused = &CheckPolicyUnused};

Result<AutoscalingPolicy> AutoscalingPolicy::Read(const JsonObject& document) {
  AutoscalingPolicy policy;
  TARN_CHECK(GetBounds(document, "workerConfig", 2, policy.least.primary, policy.most.primary));
  TARN_CHECK(GetBounds(document, "secondaryWorkerConfig", 0, policy.least.secondary,
                       policy.most.secondary));
  TARN_TRY(
      const JsonObject* algorithm,
      GetSection(document, "basicAlgorithm", "cooldownPeriod yarnConfig sparkStandaloneConfig"));
  TARN_TRY(const auto cooldown, GetDuration(*algorithm, "cooldownPeriod", 2 * kMinute, kDay));
  policy.cooldown = cooldown.value_or(policy.cooldown);
  const bool is_yarn = algorithm->contains("yarnConfig");
  if (is_yarn == algorithm->contains("sparkStandaloneConfig")) {
    return Invalid("basicAlgorithm needs one of yarnConfig and sparkStandaloneConfig");
  }
  TARN_TRY(const JsonObject* config,
           GetSection(*algorithm, is_yarn ? "yarnConfig" : "sparkStandaloneConfig",
                      "scaleUpFactor scaleDownFactor scaleUpMinWorkerFraction "
                      "scaleDownMinWorkerFraction gracefulDecommissionTimeout "
                      "removeOnlyIdleWorkers"));
  TARN_CHECK(GetDuration(*config, "gracefulDecommissionTimeout", 0, kDay));
  TARN_TRY(policy.up, GetDirection(*config, "Up"));
  TARN_TRY(policy.down, GetDirection(*config, "Down"));
  return policy;
}

WorkerCounts AutoscalingPolicy::Divide(int total) const {
  const int primary =
      std::min(total, std::clamp(total - least.secondary, least.primary, most.primary));
  return {primary, total - primary};
}

int Autoscaler::Step(const AutoscalingPolicy& policy, Micros now, int workers, int demand) {
  if (!watching_since_) watching_since_ = now;
  peak_ = std::max(peak_, demand);
  int target = workers;
  const bool has_watched = now - *watching_since_ >= policy.cooldown;
  if (now >= resting_until_ && demand > workers) {
    target += StepOf(policy.up, std::ceil(policy.up.factor * (demand - workers)), workers);
  } else if (has_watched && peak_ < workers) {
    target -= StepOf(policy.down, std::floor(policy.down.factor * (workers - peak_)), workers);
  }
  target = std::clamp(target, policy.least.total(), policy.most.total());
  if (target != workers) resting_until_ = now + policy.cooldown;
  if (target != workers || has_watched) {
    watching_since_ = now;
    peak_ = demand;
  }
  return target;
}

}  // namespace tarn::services::dataproc
