#include "api/storage/objects.h"
#include "api/storage/routes.h"
#include "catalog/catalog.h"

namespace tarn::api::gcs {
namespace {

using catalog::ResourcePtr;

std::string_view LocationType(const catalog::Resource& bucket) {
  const std::string_view location = StringAt(bucket.document, "location");
  return location.find('-') == std::string_view::npos ? "multi-region" : "region";
}

JsonObject BucketJson(const Call& call, const catalog::Resource& bucket) {
  JsonObject json{{"kind", "storage#bucket"},
                  {"selfLink", Format("{}/storage/v1/b/{}", call.base_url, bucket.id())},
                  {"id", bucket.id()},
                  {"name", bucket.id()},
                  {"generation", JsonInteger(bucket.created)},
                  {"metageneration", JsonInteger(catalog::MetagenerationOf(bucket))},
                  {"etag", bucket.etag},
                  {"timeCreated", FormatRfc3339(bucket.created)},
                  {"updated", FormatRfc3339(bucket.updated)},
                  {"locationType", LocationType(bucket)}};
  if (const ResourcePtr project = call.services.resources.Get(bucket.parent)) {
    json["projectNumber"] = StringAt(project->document, "projectNumber");
  }
  JsonObject& access = MutableObject(json, "iamConfiguration");
  MutableObject(access, "uniformBucketLevelAccess")["enabled"] = true;
  access["publicAccessPrevention"] = "inherited";
  MergePatch(json, bucket.document);
  return json;
}

Result<std::string> ProjectParameter(const Call& call) {
  std::string project = call.Parameter("project");
  if (project.empty()) return MakeError(Reason::kRequired, "Required parameter: project");
  return project;
}

Result<Response> InsertBucket(Call& call) {
  TARN_CHECK(RefuseUnsupportedOptions(call));
  TARN_TRY(const std::string project, ProjectParameter(call));
  TARN_TRY(JsonObject body, call.BodyJson());
  TARN_CHECK(call.services.catalog.GetProject(call.caller, project));
  TARN_TRY(const ResourcePtr bucket,
           call.services.buckets.CreateBucket(call.caller, project, std::move(body)));
  return JsonResponse(BucketJson(call, *bucket));
}

Result<ResourcePtr> RequestedBucket(const Call& call) {
  TARN_CHECK(RefuseUnsupportedOptions(call));
  TARN_TRY(const catalog::Preconditions preconditions, PreconditionsOf(call));
  return call.services.buckets.GetBucket(call.caller, call.Argument("bucket"), preconditions);
}

Result<Response> GetBucket(Call& call) {
  TARN_TRY(const ResourcePtr bucket, RequestedBucket(call));
  return JsonResponse(BucketJson(call, *bucket));
}

Result<Response> ListBuckets(Call& call) {
  TARN_CHECK(RefuseUnsupportedOptions(call));
  TARN_TRY(const std::string project, ProjectParameter(call));
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const auto page, call.services.buckets.ListBuckets(call.caller, project,
                                                              call.Parameter("prefix"), request));
  JsonArray items;
  for (const ResourcePtr& bucket : page.items) items.emplace_back(BucketJson(call, *bucket));
  return JsonResponse(ListJson("storage#buckets", "items", std::move(items), page.next_token));
}

Result<Response> UpdateBucket(Call& call) {
  TARN_CHECK(RefuseUnsupportedOptions(call));
  TARN_TRY(const catalog::Preconditions preconditions, PreconditionsOf(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const ResourcePtr bucket,
           call.services.buckets.UpdateBucket(call.caller, call.Argument("bucket"), preconditions,
                                              call.EditWith(body)));
  return JsonResponse(BucketJson(call, *bucket));
}

Result<Response> DeleteBucket(Call& call) {
  TARN_TRY(const catalog::Preconditions preconditions, PreconditionsOf(call));
  TARN_CHECK(
      call.services.buckets.DeleteBucket(call.caller, call.Argument("bucket"), preconditions));
  return NoContent();
}

Result<Response> GetLayout(Call& call) {
  TARN_TRY(const ResourcePtr bucket, RequestedBucket(call));
  JsonObject layout{{"kind", "storage#storageLayout"},
                    {"bucket", bucket->id()},
                    {"location", StringAt(bucket->document, "location")},
                    {"locationType", LocationType(*bucket)}};
  MutableObject(layout, "hierarchicalNamespace")["enabled"] = false;
  return JsonResponse(layout);
}

// For collections to which nothing can be added, but which clients list before they delete.
Result<Response> ListNothing(Call& call) {
  TARN_CHECK(RequestedBucket(call));
  return JsonResponse({});
}

Result<Response> Unsupported(Call& call) {
  TARN_CHECK(RequestedBucket(call));
  return NotImplemented(Format("Cloud Storage's {}", call.Argument("feature")));
}

constexpr Route kRoutes[] = {
    {"POST", "/b", &InsertBucket},
    {"GET", "/b", &ListBuckets},
    {"GET", "/b/{bucket}", &GetBucket},
    {"PATCH", "/b/{bucket}", &UpdateBucket},
    {"PUT", "/b/{bucket}", &UpdateBucket},
    {"DELETE", "/b/{bucket}", &DeleteBucket},
    {"GET", "/b/{bucket}/storageLayout", &GetLayout},
    {"GET", "/b/{bucket}/managedFolders", &ListNothing},
    {"GET", "/b/{bucket}/folders", &ListNothing},
    {"GET", "/b/{bucket}/anywhereCaches", &ListNothing},
    {"GET", "/b/{bucket}/notificationConfigs", &ListNothing},
    {"GET", "/b/{bucket}/{feature}", &Unsupported},
    {"POST", "/b/{bucket}/{feature}", &Unsupported},
    {"PUT", "/b/{bucket}/{feature}", &Unsupported},
};

}  // namespace

std::span<const Route> BucketRoutes() { return kRoutes; }

}  // namespace tarn::api::gcs
