#include "api/saved_queries/routes.h"

#include "api/resource_routes.h"
#include "services/saved_queries/repositories.h"

namespace tarn::api::saved_queries {
namespace {

constexpr ResourceStyle kStyle{services::saved_queries::kRepositoryKind, "repositories",
                               "repositoryId"};

services::saved_queries::Repositories RepositoriesOf(Call& call) {
  return {call.services, call.caller};
}

Result<Response> Create(Call& call) {
  TARN_TRY(const std::string collection, NameInPath(call));
  TARN_TRY(JsonObject document, call.BodyJson());
  TARN_TRY(
      const catalog::ResourcePtr created,
      RepositoriesOf(call).Create(collection, call.Parameter(kStyle.id_key), std::move(document)));
  return JsonResponse(ResourceJson(*created));
}

Result<Response> Delete(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_CHECK(RepositoriesOf(call).Delete(name));
  return JsonResponse({});
}

Result<Response> Commit(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const JsonObject request, call.BodyJson());
  TARN_TRY(const std::string commit, RepositoriesOf(call).Commit(name, request));
  return JsonResponse({{"commitSha", commit}});
}

Result<Response> ReadFile(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(
      const std::string contents,
      RepositoriesOf(call).ReadFile(name, call.Parameter("commitSha"), call.Parameter("path")));
  return JsonResponse({{"contents", contents}});
}

Result<Response> FetchHistory(Call& call) {
  TARN_TRY(const std::string name, NameInPath(call));
  TARN_TRY(const catalog::PageRequest request, call.Page(1000));
  TARN_TRY(const auto page, RepositoriesOf(call).History(name, request));
  return JsonResponse(
      ListJson("", "commits", JsonArray(page.items.begin(), page.items.end()), page.next_token));
}

// These come before the standard methods, and so replace two of them.
constexpr Route kRoutes[] = {
    {"POST", "", &Create},
    {"DELETE", "/{id}", &Delete},
    {"POST", "/{id}:commit", &Commit},
    {"GET", "/{id}:readFile", &ReadFile},
    {"GET", "/{id}:fetchHistory", &FetchHistory},
};

}  // namespace

void AddRoutes(Router& router) {
  for (const std::string_view collection :
       {"/v1/projects/{project}/locations/{location}/repositories",
        "/v1beta1/projects/{project}/locations/{location}/repositories"}) {
    router.Add(collection, kRoutes, &PromptErrorResponse);
    router.Add(collection, kResourceRoutes<kStyle>, &PromptErrorResponse);
  }
}

}  // namespace tarn::api::saved_queries
