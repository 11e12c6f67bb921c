// The Storage Transfer API. Its operations are the runs of its jobs.
#include <algorithm>

#include "api/resource_routes.h"
#include "api/transfer/camel_body.h"
#include "api/transfer/routes.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "services/transfer/bucket_transfers.h"

namespace tarn::api::transfer {
namespace {

namespace rules = services::transfer;
using catalog::Resource;
using catalog::ResourcePtr;

constexpr std::string_view kOperationPrefix = "transferJobs-";

rules::Scheduler& Scheduler(Call& call) { return call.backend.background.Get<rules::Scheduler>(); }

Status Check(const Call& call, std::string_view permission, std::string_view project_resource) {
  return call.services.access.Check(call.caller, Format("storagetransfer.{}", permission),
                                    project_resource);
}

Result<ResourcePtr> FindJob(const Call& call, std::string_view id, std::string_view permission) {
  const std::string name = Format("{}{}", rules::kTransferJobs, id);
  ResourcePtr job =
      id.find('/') == std::string_view::npos ? call.services.resources.Get(name) : nullptr;
  TARN_CHECK(Check(call, permission, job ? std::string_view(job->parent) : catalog::kOrganization));
  if (job) return job;
  return MakeError(Reason::kNotFound, "Not found: Transfer job {}", name);
}

std::string OperationName(const Resource& job, const Resource& run) {
  return Format("transferOperations/{}{}-{}", kOperationPrefix, job.id(), run.id());
}

JsonObject JobJson(const Call& call, const Resource& job) {
  JsonObject json = job.document;
  json["name"] = job.name;
  json["creationTime"] = FormatRfc3339(job.created);
  json["lastModificationTime"] = FormatRfc3339(IntegerAt(job.internal, "edited"));
  for (const ResourcePtr& run :
       call.services.resources.List(rules::RunsOf(job.name), {.size = 1}).items) {
    json["latestOperationName"] = OperationName(job, *run);
  }
  return json;
}

std::string_view StatusOf(const Resource& run) {
  const std::string_view state = StringAt(run.document, "state");
  return state == "PENDING"     ? "QUEUED"
         : state == "RUNNING"   ? "IN_PROGRESS"
         : state == "SUCCEEDED" ? "SUCCESS"
                                : state;
}

JsonObject OperationJson(const Resource& job, const Resource& run) {
  JsonObject metadata = PickMembers(run.document, "startTime endTime");
  MergePatch(metadata, PickMembers(job.document, "projectId transferSpec"));
  metadata["@type"] = "type.googleapis.com/google.storagetransfer.v1.TransferOperation";
  metadata["name"] = OperationName(job, run);
  metadata["transferJobName"] = job.name;
  metadata["status"] = StatusOf(run);
  metadata["counters"] = ObjectAt(run.internal, "counters");
  JsonObject operation{{"name", OperationName(job, run)},
                       {"metadata", std::move(metadata)},
                       {"done", rules::IsFinished(run)}};
  if (const Json* error = Find(run.document, "errorStatus")) {
    operation["error"] = *error;
  } else if (rules::IsFinished(run)) {
    operation["response"] = JsonObject{{"@type", "type.googleapis.com/google.protobuf.Empty"}};
  }
  return operation;
}

Result<Response> CreateJob(Call& call) {
  TARN_TRY(const JsonObject body, CamelBody(call));
  const std::string project(StringAt(body, "projectId"));
  TARN_CHECK(catalog::ValidateProjectId(project));
  TARN_CHECK(Check(call, "jobs.create", catalog::ProjectResource(project)));
  TARN_CHECK(call.services.catalog.GetProject(catalog::Caller::Owner(), project));
  TARN_TRY(std::string name, GetString(body, "name"));
  if (name.empty()) name = Format("{}{}", rules::kTransferJobs, RandomHex(16));
  constexpr size_t kLongestName = 128;
  const auto allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (!name.starts_with(rules::kTransferJobs) || name == rules::kTransferJobs ||
      name.size() > kLongestName ||
      !std::ranges::all_of(name.substr(rules::kTransferJobs.size()), allowed)) {
    return Invalid(
        "A job's name is transferJobs/ and then letters, digits, dashes, dots and underscores");
  }
  TARN_TRY(const ResourcePtr created,
           Scheduler(call).Save(name, call.caller.member, [&](Resource& job) -> Status {
             if (!job.etag.empty())
               return MakeError(Reason::kDuplicate, "Already Exists: Transfer job {}", name);
             job.parent = catalog::ProjectResource(project);
             job.document = body;
             return rules::CompleteBucketTransfer(call.services, call.caller, job, nullptr);
           }));
  return JsonResponse(JobJson(call, *created));
}

Result<Response> GetJob(Call& call) {
  TARN_TRY(const ResourcePtr job, FindJob(call, call.Argument("job"), "jobs.get"));
  return JsonResponse(JobJson(call, *job));
}

Result<ResourcePtr> ChangeJob(Call& call, const JsonObject& from, std::string_view mask) {
  const std::string id = call.Argument("job");
  const bool deletes = StringAt(from, "status") == "DELETED";
  TARN_TRY(const ResourcePtr found, FindJob(call, id, deletes ? "jobs.delete" : "jobs.update"));
  return Scheduler(call).Save(found->name, call.caller.member, [&](Resource& job) -> Status {
    const Resource before = job;
    if (job.etag.empty() || StringAt(job.document, "status") == "DELETED") {
      return Invalid("Transfer job {} has been deleted", job.name);
    }
    ApplyMask(job.document, from, mask);
    job.document["projectId"] = StringAt(before.document, "projectId");
    return rules::CompleteBucketTransfer(call.services, call.caller, job, &before);
  });
}

Result<Response> UpdateJob(Call& call) {
  TARN_TRY(const JsonObject body, CamelBody(call));
  const JsonObject& given = ObjectAt(body, "transferJob");
  // Without a mask, each member that is given is replaced whole.
  std::vector<std::string> members;
  for (const auto& member : given) members.emplace_back(member.key());
  TARN_TRY(const std::string mask,
           GetString(body, "updateTransferJobFieldMask", Join(members, ",")));
  TARN_TRY(const ResourcePtr job, ChangeJob(call, given, mask));
  return JsonResponse(JobJson(call, *job));
}

Result<Response> DeleteJob(Call& call) {
  TARN_CHECK(ChangeJob(call, {{"status", "DELETED"}}, "status"));
  return JsonResponse({});
}

Result<Response> RunJob(Call& call) {
  TARN_TRY(const ResourcePtr job, FindJob(call, call.Argument("job"), "jobs.run"));
  if (StringAt(job->document, "status") != "ENABLED")
    return Invalid("Transfer job {} is not enabled", job->name);
  const Micros now = call.services.clock.Now();
  TARN_TRY(const std::vector<ResourcePtr> runs, Scheduler(call).Start(job->name, {&now, 1}));
  return JsonResponse(OperationJson(*job, *runs[0]));
}

// True if the list at `key` of a filter is empty, or has `value`.
bool Selects(const JsonObject& filter, std::string_view key, std::string_view value) {
  const JsonArray& wanted = ArrayAt(filter, key);
  return wanted.empty() || std::ranges::any_of(wanted, [&](const Json& item) {
           return item.is_string() && EqualsIgnoreCase(item.get_string(), value);
         });
}

// Lists jobs, or their operations.
Result<Response> List(Call& call) {
  const bool operations = call.request.path.ends_with("/transferOperations");
  TARN_TRY(const JsonObject filter, ParseJsonObject(call.Parameter("filter")));
  TARN_CHECK(RefuseUnknown(filter, "filter",
                           operations ? "projectId jobNames operationNames transferStatuses"
                                      : "projectId jobNames jobStatuses"));
  if (StringAt(filter, "projectId").empty()) return Invalid("The filter needs a projectId");
  const std::string project = catalog::ProjectResource(StringAt(filter, "projectId"));
  TARN_CHECK(Check(call, operations ? "operations.list" : "jobs.list", project));
  JsonArray items;
  for (const ResourcePtr& job : call.services.resources.List("transferJobs").items) {
    if (job->parent != project || !Selects(filter, "jobNames", job->name)) continue;
    if (!operations) {
      if (Selects(filter, "jobStatuses", StringAt(job->document, "status")))
        items.emplace_back(JobJson(call, *job));
      continue;
    }
    for (const ResourcePtr& run : call.services.resources.List(rules::RunsOf(job->name)).items) {
      if (Selects(filter, "transferStatuses", StatusOf(*run)) &&
          Selects(filter, "operationNames", OperationName(*job, *run))) {
        items.emplace_back(OperationJson(*job, *run));
      }
    }
  }
  return JsonResponse(
      ListJson("", operations ? "operations" : "transferJobs", std::move(items), ""));
}

Result<Response> GetOperation(Call& call) {
  const std::string id = call.Argument("operation");
  const size_t dash = id.rfind('-');
  const bool formed = id.starts_with(kOperationPrefix) && dash >= kOperationPrefix.size();
  TARN_TRY(const ResourcePtr job,
           FindJob(call,
                   formed ? id.substr(kOperationPrefix.size(), dash - kOperationPrefix.size()) : "",
                   "operations.get"));
  const ResourcePtr run =
      call.services.resources.Get(Format("{}/{}", rules::RunsOf(job->name), id.substr(dash + 1)));
  if (!run) return MakeError(Reason::kNotFound, "Not found: Transfer operation {}", id);
  return JsonResponse(OperationJson(*job, *run));
}

constexpr Route kRoutes[] = {
    {"POST", "/transferJobs", &CreateJob},
    {"GET", "/transferJobs", &List},
    {"POST", "/transferJobs/{job}:run", &RunJob},
    {"GET", "/transferJobs/{job}", &GetJob},
    {"PATCH", "/transferJobs/{job}", &UpdateJob},
    {"DELETE", "/transferJobs/{job}", &DeleteJob},
    {"GET", "/transferOperations", &List},
    {"GET", "/transferOperations/{operation}", &GetOperation},
};

}  // namespace

void AddStorageTransferRoutes(Router& router) { router.Add("/v1", kRoutes, &PromptErrorResponse); }

}  // namespace tarn::api::transfer
