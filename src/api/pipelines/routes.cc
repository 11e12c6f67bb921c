#include "api/pipelines/routes.h"

#include "api/resource_routes.h"
#include "services/pipelines/pipeline.h"
#include "services/pipelines/runner.h"

namespace tarn::api::pipelines {
namespace {

using services::pipelines::Compilation;
using services::pipelines::CompiledNode;
using services::pipelines::kPipelineKind;

constexpr ResourceStyle kStyle{kPipelineKind, "pipelines", "pipelineId"};

services::pipelines::Runner RunnerOf(Call& call, std::string_view name) {
  return {call.services, call.caller, std::string(Split(name, '/')[1])};
}

Response CompilationResponse(const Compilation& compilation, std::string_view id) {
  JsonArray nodes;
  for (const CompiledNode& compiled : compilation.nodes) {
    JsonObject node{{"name", compiled.name}};
    if (!compiled.schema.empty()) node["schema"] = compiled.schema;
    if (compiled.error) node["error"] = compiled.error->message;
    nodes.emplace_back(std::move(node));
  }
  JsonObject json;
  json["nodes"] = std::move(nodes);
  if (const Status status = compilation.Check(); status.ok()) {
    json["script"] = compilation.Script(id);
  } else {
    json["error"] = status.error().message;
  }
  return JsonResponse(json);
}

Result<Response> CompileGiven(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(const JsonObject pipeline, call.BodyJson());
  TARN_TRY(const Compilation compilation, RunnerOf(call, collection).Compile(pipeline));
  const std::string_view name = StringAt(pipeline, "name");
  return CompilationResponse(compilation, name.substr(name.rfind('/') + 1));
}

Result<Response> CompileStored(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const catalog::ResourcePtr pipeline,
           RegistryOf(call).Get(call.caller, kPipelineKind, name));
  TARN_TRY(const Compilation compilation, RunnerOf(call, name).Compile(pipeline->document));
  return CompilationResponse(compilation, pipeline->id());
}

Result<Response> Preview(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(const JsonObject pipeline, call.BodyJson());
  TARN_TRY(const jobs::JobPtr job,
           RunnerOf(call, collection).Preview(pipeline, call.Parameter("node")));
  return JsonResponse(job->ToJson());
}

Result<Response> Run(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_CHECK(RefuseUnknown(body, "run", ""));
  TARN_TRY(const jobs::JobPtr job, RunnerOf(call, name).Run(name));
  return JsonResponse(job->ToJson());
}

constexpr Route kRoutes[] = {
    {"POST", "/pipelines:compile", &CompileGiven},
    {"POST", "/pipelines:preview", &Preview},
    {"POST", "/pipelines/{id}:compile", &CompileStored},
    {"POST", "/pipelines/{id}:run", &Run},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("/tarn/v1/projects/{project}", kRoutes);
  router.Add("/tarn/v1/projects/{project}/pipelines", kResourceRoutes<kStyle>);
}

}  // namespace tarn::api::pipelines
