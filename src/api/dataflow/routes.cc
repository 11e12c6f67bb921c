#include "api/dataflow/routes.h"

#include <algorithm>

#include "api/resource_routes.h"
#include "services/dataflow/dataflow.h"

namespace tarn::api::dataflow {
namespace {

using catalog::ResourcePtr;
using services::dataflow::Dataflow;

constexpr size_t kLargestPage = 1000;

Dataflow& DataflowOf(const Call& call) { return call.backend.background.Get<Dataflow>(); }

Result<std::string> ProjectOf(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  return std::string(Split(name, '/')[1]);
}

// A path with no location, or with "-", is for every location.
bool IsInPlace(const Call& call, const JsonObject& job) {
  const std::string location = ToLower(call.Argument("location"));
  return location.empty() || location == "-" || location == StringAt(job, "location");
}

Result<ResourcePtr> FindJob(Call& call, std::string_view permission) {
  TARN_TRY(const std::string project, ProjectOf(call));
  const std::string name =
      Format("{}/{}", services::dataflow::JobCollection(project), call.Argument("id"));
  TARN_CHECK(call.services.access.Check(call.caller, permission, name));
  ResourcePtr job = call.services.resources.Get(name);
  if (job != nullptr && IsInPlace(call, job->document)) return job;
  return MakeError(Reason::kNotFound, "Not found: Job {} in that project and region",
                   call.Argument("id"));
}

Result<Response> Run(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(
      RefuseUnknown(body, "jobs.run", "name serviceAccountEmail folder arguments variables"));
  services::dataflow::Program program{.location = ToLower(call.Argument("location"))};
  TARN_TRY(program.project, ProjectOf(call));
  TARN_TRY(program.name, GetString(body, "name"));
  TARN_TRY(program.account, GetString(body, "serviceAccountEmail"));
  TARN_TRY(program.folder, GetString(body, "folder"));
  TARN_TRY(program.arguments, GetStrings(body, "arguments"));
  TARN_CHECK(GetObject(body, "variables"));
  const JsonObject& variables = ObjectAt(body, "variables");
  for (const auto& [name, value] : variables) {
    TARN_TRY(program.variables[name], GetString(variables, name));
  }
  TARN_TRY(const ResourcePtr job, DataflowOf(call).Launch(call.caller, std::move(program)));
  return JsonResponse(job->document);
}

Result<Response> Create(Call& call) {
  TARN_TRY(const std::string path, NameInPath(call));
  TARN_CHECK(call.services.access.Check(call.caller, "dataflow.jobs.create", path));
  return NotImplemented(
      "submitting a job from DataflowRunner: start the program with `tarn beam run`");
}

// The token is the id of the page's first job.
Result<Response> List(Call& call) {
  TARN_TRY(const std::string project, ProjectOf(call));
  TARN_TRY(const catalog::PageRequest page, call.Page(kLargestPage));
  TARN_TRY(std::vector<ResourcePtr> jobs, DataflowOf(call).List(call.caller, project));
  const std::string filter = call.Parameter("filter");
  if (std::ranges::count(Split("ALL UNKNOWN ACTIVE TERMINATED ", ' '), filter) == 0)
    return Invalid("Invalid filter \"{}\": use ALL, ACTIVE or TERMINATED", filter);
  const std::string name = call.Parameter("name");
  JsonArray items;
  auto job = page.token.empty() ? jobs.begin()
                                : std::ranges::find(jobs, page.token, &catalog::Resource::id);
  for (; job != jobs.end() && items.size() < page.size; ++job) {
    const JsonObject& summary = (*job)->document;
    if (IsInPlace(call, summary) && (name.empty() || name == StringAt(summary, "name")) &&
        filter != (services::dataflow::HasEnded(summary) ? "ACTIVE" : "TERMINATED")) {
      items.emplace_back(summary);
    }
  }
  return JsonResponse(
      ListJson("", "jobs", std::move(items), job == jobs.end() ? "" : (*job)->id()));
}

Result<Response> Get(Call& call) {
  TARN_TRY(const ResourcePtr job, FindJob(call, "dataflow.jobs.get"));
  const std::string view = call.Parameter("view");
  const bool whole = view == "JOB_VIEW_ALL" || view == "JOB_VIEW_DESCRIPTION";
  return JsonResponse(whole ? services::dataflow::DescribeJob(*job) : job->document);
}

// Clients send a whole Job, of which only the requested state is read.
Result<Response> Update(Call& call) {
  TARN_TRY(const ResourcePtr job, FindJob(call, "dataflow.jobs.cancel"));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const ResourcePtr changed,
           DataflowOf(call).Request(call.caller, job->name, StringAt(body, "requestedState")));
  return JsonResponse(changed->document);
}

Result<Response> GetMetrics(Call& call) {
  TARN_TRY(const ResourcePtr job, FindJob(call, "dataflow.metrics.get"));
  return JsonResponse(services::dataflow::JobMetrics(*job));
}

Result<std::optional<Micros>> TimeParameter(const Call& call, std::string_view name) {
  const std::string text = call.Parameter(name);
  const std::optional<Micros> time = ParseRfc3339(text);
  if (!text.empty() && !time) return Invalid("Invalid {}: \"{}\"", name, text);
  return time;
}

// A job has few, so all are on one page.
Result<Response> ListMessages(Call& call) {
  TARN_TRY(const ResourcePtr job, FindJob(call, "dataflow.messages.list"));
  TARN_TRY(const JsonArray messages,
           services::dataflow::ListMessages(call.services, job->document));
  TARN_TRY(const std::optional<Micros> start, TimeParameter(call, "startTime"));
  TARN_TRY(const std::optional<Micros> end, TimeParameter(call, "endTime"));
  const std::string least = call.Parameter("minimumImportance");
  const bool errors_only = least == "JOB_MESSAGE_WARNING" || least == "JOB_MESSAGE_ERROR";
  JsonArray items;
  for (const Json& message : messages) {
    const Micros time = ParseRfc3339(StringAt(message.as_object(), "time")).value_or(0);
    const bool is_error = StringAt(message.as_object(), "messageImportance") == "JOB_MESSAGE_ERROR";
    if ((is_error || !errors_only) && time >= start.value_or(0) && time < end.value_or(INT64_MAX))
      items.push_back(message);
  }
  return JsonResponse(ListJson("", "jobMessages", std::move(items), ""));
}

constexpr Route kJobRoutes[] = {
    {"POST", "/jobs", &Create},
    {"GET", "/jobs", &List},
    {"GET", "/jobs/{id}", &Get},
    {"PUT", "/jobs/{id}", &Update},
    {"GET", "/jobs/{id}/metrics", &GetMetrics},
    {"GET", "/jobs/{id}/messages", &ListMessages},
};

constexpr Route kProjectRoutes[] = {
    {"GET", "/jobs:aggregated", &List},
    {"POST", "/locations/{location}/jobs:run", &Run},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("/v1b3/projects/{project}", kProjectRoutes, &PromptErrorResponse);
  router.Add("/v1b3/projects/{project}", kJobRoutes, &PromptErrorResponse);
  router.Add("/v1b3/projects/{project}/locations/{location}", kJobRoutes, &PromptErrorResponse);
}

}  // namespace tarn::api::dataflow
