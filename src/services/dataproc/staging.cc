#include "services/dataproc/staging.h"

#include "catalog/buckets.h"
#include "catalog/governance/kinds.h"
#include "catalog/names.h"

namespace tarn::services::dataproc {

Result<std::string> StagingBucket(jobs::Services& services, const Caller& caller, const Name& name,
                                  std::string_view given) {
  if (!given.empty()) {
    TARN_CHECK(services.buckets.GetBucket(caller, std::string(given)));
    return std::string(given);
  }
  std::string bucket =
      Format("dataproc-staging-{}-{}", name.region, catalog::ProjectNumber(name.project));
  const auto created = services.buckets.CreateBucket(
      caller, name.project,
      {{"name", bucket}, {"location", name.region == "global" ? "US" : name.region}});
  if (!created.Is(Reason::kConflict)) TARN_CHECK(created);
  // Whoever holds the bucket could change the code that is staged in it.
  TARN_TRY(const ResourcePtr found, services.buckets.GetBucket(caller, bucket));
  if (found->parent == catalog::ProjectResource(name.project)) return bucket;
  return Invalid("The bucket {} belongs to another project; name a staging bucket", bucket);
}

std::string ControlFolder(std::string_view bucket, std::string_view uuid, std::string_view job) {
  return Format("gs://{}/google-cloud-dataproc-metainfo/{}/jobs/{}/", bucket, uuid, job);
}

}  // namespace tarn::services::dataproc
