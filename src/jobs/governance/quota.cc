#include "jobs/governance/quota.h"

#include "catalog/governance/kinds.h"
#include "jobs/job_record.h"
#include "values/time/zone.h"

namespace tarn::jobs {
namespace {

// The bytes that each member has been billed since `start`, from the jobs' records.
Result<JsonObject> UsageSince(const Context& context, Micros start) {
  JsonObject members;
  TARN_CHECK(JobLog(context.services.meta)
                 .Scan(context.project, {}, std::nullopt,
                       [&](std::string_view /*token*/, const JobRecord& job) {
                         const JsonObject& statistics = ObjectAt(job.resource, "statistics");
                         if (job.created >= start && !statistics.contains("parentJobId")) {
                           const int64_t before = IntegerAt(members, job.member);
                           members[job.member] = before + IntegerAt(ObjectAt(statistics, "query"),
                                                                    "totalBytesBilled");
                         }
                         return job.created >= start;
                       }));
  return members;
}

Status CheckRoom(const catalog::Resource& quota, const JsonObject& members,
                 const std::string& member) {
  const std::string_view id = StringAt(quota.document, "quotaId");
  int64_t used = 0;
  for (const auto& [other, bytes] : members)
    used += id == catalog::kProjectQuota || other == member ? bytes.as_int64() : 0;
  const int64_t mebibytes = IntegerAt(ObjectAt(quota.document, "quotaConfig"), "grantedValue");
  if (mebibytes < 0 || used <= Int128{mebibytes} << 20) return Ok();
  return MakeError(Reason::kQuotaExceeded,
                   "Custom quota exceeded: Your usage exceeded the custom quota for {}, which is "
                   "set by your administrator.",
                   id);
}

}  // namespace

Status ChargeQuota(const Context& context, int64_t bytes) {
  if (bytes == 0) return Ok();
  Services& services = context.services;
  const auto quotas = services.resources.Below(
      Format("projects/{}/locations/global/quotaPreferences/", context.project));
  if (quotas.empty()) return Ok();
  TARN_TRY(const Zone pacific, Zone::Prepare("America/Los_Angeles"));
  const Micros start = pacific.ToInstant(pacific.ToLocal(services.clock.Now()) / kDay * kDay);
  // The count starts again each day, and whenever a quota is made.
  const std::string period = Format("{} {}", start, quotas.front()->created);
  const std::string key = Format("quota/{}", context.project);
  return services.meta.Commit(
      [&](storage::WriteBatch& batch) -> Status {
        TARN_TRY(const std::optional<std::string> stored, services.meta.Get(key));
        TARN_TRY(JsonObject usage, ParseJsonObject(stored.value_or("")));
        if (StringAt(usage, "period") != period) {
          usage["period"] = period;
          TARN_TRY(usage["members"], UsageSince(context, start));
        }
        JsonObject& members = MutableObject(usage, "members");
        const int64_t before = IntegerAt(members, context.caller.member);
        members[context.caller.member] = std::max<int64_t>(before + bytes, 0);
        for (const catalog::ResourcePtr& quota : quotas) {
          if (bytes > 0) TARN_CHECK(CheckRoom(*quota, members, context.caller.member));
        }
        batch.Put(key, ToText(usage));
        return Ok();
      },
      storage::Durability::kUnsynced);
}

}  // namespace tarn::jobs
