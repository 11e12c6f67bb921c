#include "api/composer/routes.h"

#include "api/resource_routes.h"
#include "services/composer/composer.h"

namespace tarn::api::composer {
namespace {

using catalog::Resource;
using catalog::ResourcePtr;
using services::composer::Airflow;
using services::composer::AirflowCommand;
using services::composer::Composer;
using services::composer::Health;
using services::composer::kEnvironmentKind;

constexpr std::string_view kTypePrefix =
    "type.googleapis.com/google.cloud.orchestration.airflow.service.v1.";
constexpr std::string_view kCollection = "/environments/";

Composer& ComposerOf(const Call& call) { return call.backend.background.Get<Composer>(); }

std::string_view StateOf(const Resource& environment, const Health& health) {
  if (health.port != 0) return "RUNNING";
  if (!health.failure.empty()) return "ERROR";
  return environment.created == environment.updated ? "CREATING" : "UPDATING";
}

JsonObject EnvironmentJson(const Call& call, const Resource& environment) {
  const Health health = ComposerOf(call).HealthOf(environment.name);
  JsonObject json = ResourceJson(environment);
  json.erase("etag");
  json["uuid"] = services::composer::UuidOf(environment);
  json["state"] = StateOf(environment, health);
  JsonObject& config = MutableObject(json, "config");
  config["dagGcsPrefix"] = Format("gs://{}/dags", services::composer::BucketOf(environment));
  if (health.port != 0) {
    const std::string_view host = services::composer::HasAllowedAddresses(environment)
                                      ? http::SplitAuthority(call.request.host).host
                                      : "127.0.0.1";
    config["airflowUri"] = "http://" + http::JoinAuthority(host, health.port);
  }
  return json;
}

// Nothing is stored of an operation. Its id is "VERB-ENVIRONMENT", and it is done once that
// environment's Airflow has started or failed to.
Response OperationResponse(const Call& call, std::string_view verb, const std::string& name,
                           Micros patience = 0) {
  const size_t at = name.rfind(kCollection);
  JsonObject operation{{"name", Format("{}/operations/{}-{}", name.substr(0, at), verb,
                                       name.substr(at + kCollection.size()))}};
  operation["metadata"] = JsonObject{{"@type", Format("{}OperationMetadata", kTypePrefix)},
                                     {"operationType", ToUpper(verb)},
                                     {"resource", name}};
  const Health health = verb == "delete" ? Health() : ComposerOf(call).HealthOf(name, patience);
  const ResourcePtr environment = call.services.resources.Get(name);
  if (verb == "delete") {
    MutableObject(operation, "response")["@type"] = "type.googleapis.com/google.protobuf.Empty";
  } else if (environment == nullptr || !health.failure.empty()) {
    operation["error"] = JsonObject{
        {"code", Describe(Reason::kInvalid).rpc_code},
        {"message", environment == nullptr ? "The environment is deleted" : health.failure}};
  } else if (health.port != 0) {
    operation["response"] = EnvironmentJson(call, *environment);
    MutableObject(operation, "response")["@type"] = Format("{}Environment", kTypePrefix);
  }
  const bool done = operation.contains("response") || operation.contains("error");
  operation["done"] = done;
  return JsonResponse(operation);
}

Result<Response> GetOperation(Call& call) {
  TARN_TRY(const std::string path, NameInPath(call));
  TARN_CHECK(call.services.access.Check(call.caller, "composer.operations.get", path));
  const std::string id = call.Argument("id");
  for (const std::string_view verb : {"create", "update", "delete"}) {
    if (!id.starts_with(Format("{}-", verb))) continue;
    const std::string name = Format("{}{}{}", path.substr(0, path.rfind("/operations/")),
                                    kCollection, id.substr(verb.size() + 1));
    return OperationResponse(call, verb, name, 5 * kSecond);
  }
  return MakeError(Reason::kNotFound, "Not found: Operation {}", id);
}

Result<Response> Create(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(JsonObject document, call.BodyJson());
  const std::string_view given = StringAt(document, "name");
  std::string name = Format("{}/{}", collection, given.substr(given.rfind('/') + 1));
  TARN_TRY(const ResourcePtr created,
           ComposerOf(call).Create(call.caller, std::move(name), std::move(document)));
  return OperationResponse(call, "create", created->name);
}

Result<Response> Get(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const ResourcePtr environment,
           RegistryOf(call).Get(call.caller, kEnvironmentKind, name));
  return JsonResponse(EnvironmentJson(call, *environment));
}

// All on one page.
Result<Response> List(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  const std::vector<std::string_view> parts = Split(collection, '/');
  TARN_TRY(const auto environments, ComposerOf(call).List(call.caller, parts[1], parts[3]));
  JsonArray items;
  for (const ResourcePtr& environment : environments)
    items.emplace_back(EnvironmentJson(call, *environment));
  return JsonResponse(ListJson("", "environments", std::move(items), ""));
}

Result<Response> Update(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject given, call.BodyJson());
  TARN_CHECK(ComposerOf(call).Update(call.caller, name, [&](JsonObject& document) {
    ApplyMask(document, given, call.Parameter("updateMask"));
  }));
  return OperationResponse(call, "update", name);
}

Result<Response> Delete(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_CHECK(ComposerOf(call).Delete(call.caller, name));
  return OperationResponse(call, "delete", name);
}

Result<std::shared_ptr<Airflow>> FindAirflow(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  return ComposerOf(call).Reach(call.caller, name);
}

// Tarn's own, since Google's web interface is behind Google's login.
Result<Response> GetLogin(Call& call) {
  TARN_TRY(const auto airflow, FindAirflow(call));
  return JsonResponse({{"user", services::composer::kAirflowUser},
                       {"password", services::composer::PasswordOf(airflow->environment())}});
}

Result<Response> ExecuteCommand(Call& call) {
  TARN_TRY(const auto airflow, FindAirflow(call));
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(std::vector<std::string> words, GetStrings(body, "parameters"));
  for (const char* key : {"subcommand", "command"}) {
    TARN_TRY(std::string word, GetString(body, key));
    if (!word.empty()) words.insert(words.begin(), std::move(word));
  }
  TARN_TRY(const std::string id, airflow->Execute(words));
  return JsonResponse({{"executionId", id}});
}

Result<std::shared_ptr<AirflowCommand>> FindCommand(Call& call, const JsonObject& body) {
  TARN_TRY(const auto airflow, FindAirflow(call));
  return airflow->FindCommand(std::string(StringAt(body, "executionId")));
}

Result<Response> PollCommand(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const auto command, FindCommand(call, body));
  return JsonResponse(command->Poll(IntegerAt(body, "nextLineNumber")));
}

Result<Response> StopCommand(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  TARN_TRY(const auto command, FindCommand(call, body));
  command->Stop();
  return JsonResponse({{"isDone", command->HasEnded()}});
}

constexpr Route kRoutes[] = {
    {"GET", "/operations/{id}", &GetOperation},
    {"POST", "/environments", &Create},
    {"GET", "/environments", &List},
    {"POST", "/environments/{id}:getLogin", &GetLogin},
    {"POST", "/environments/{id}:executeAirflowCommand", &ExecuteCommand},
    {"POST", "/environments/{id}:pollAirflowCommand", &PollCommand},
    {"POST", "/environments/{id}:stopAirflowCommand", &StopCommand},
    {"GET", "/environments/{id}", &Get},
    {"PATCH", "/environments/{id}", &Update},
    {"DELETE", "/environments/{id}", &Delete},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("/v1/projects/{project}/locations/{location}", kRoutes, &PromptErrorResponse);
}

}  // namespace tarn::api::composer
