#include "api/governance/routes.h"

#include "api/bigquery/routes.h"
#include "api/resource_routes.h"
#include "catalog/buckets.h"
#include "catalog/governance/kinds.h"
#include "catalog/governance/perimeter.h"
#include "catalog/governance/policy.h"
#include "catalog/governance/roles.h"
#include "jobs/governance/statements.h"

namespace tarn::api::governance {
namespace {

using catalog::ResourcePtr;

const ResourceStyle kTaxonomies{catalog::kTaxonomyKind, "taxonomies"};
const ResourceStyle kPolicyTags{.kind = catalog::kPolicyTagKind,
                                .list_key = "policyTags",
                                .policy_permissions = "datacatalog.categories"};
const ResourceStyle kDataPolicies{catalog::kDataPolicyKind, "dataPolicies", "dataPolicyId"};
const ResourceStyle kConnections{catalog::kConnectionKind, "connections", "connectionId"};
const ResourceStyle kQuotas{catalog::kQuotaKind, "quotaPreferences", "quotaPreferenceId"};
const ResourceStyle kAccessPolicies{catalog::kAccessPolicyKind, "accessPolicies"};
const ResourceStyle kAccessLevels{
    .kind = catalog::kAccessLevelKind, .list_key = "accessLevels", .long_running = true};
const ResourceStyle kPerimeters{
    .kind = catalog::kPerimeterKind, .list_key = "servicePerimeters", .long_running = true};

// The organization has one, so its id is always the same.
Result<Response> CreateAccessPolicy(Call& call) {
  TARN_TRY(JsonObject body, call.BodyJson());
  const auto name = Split(catalog::kAccessPolicy, '/');
  TARN_TRY(const ResourcePtr created,
           RegistryOf(call).Create(call.caller, catalog::kAccessPolicyKind, name[0], name[1],
                                   std::move(body)));
  return DoneOperation(ResourceJson(*created));
}

Result<Response> TablePolicy(Call& call) {
  const std::string collection = call.Argument("collection");
  if (collection != "tables" && collection != "routines")
    return NoSuchRoute(call.request.method, call.request.path);
  return PolicyMethod(call, "bigquery." + collection, bigquery::TableOf(call).Resource(collection));
}

Result<Response> BucketPolicy(Call& call) {
  const std::string name = catalog::BucketResource(call.Argument("bucket"));
  if (call.request.path.ends_with("/testPermissions")) return TestPermissions(call, name);
  return call.request.method == "PUT" ? SetPolicy(call, "storage.buckets", name)
                                      : GetPolicy(call, "storage.buckets", name);
}

Result<Response> PutRowPolicy(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  const bool replaces = call.request.method == "PUT";
  catalog::RowPolicy policy{
      replaces ? call.Argument("policy")
               : std::string(StringAt(ObjectAt(body, "rowAccessPolicyReference"), "policyId"))};
  TARN_TRY(policy.filter, GetString(body, "filterPredicate"));
  TARN_TRY(policy.grantees, GetStrings(body, "grantees"));
  const catalog::TableName table = bigquery::TableOf(call);
  jobs::DetachedContext detached(call.services, call.caller, table.project);
  TARN_TRY(const ResourcePtr stored,
           jobs::PutRowPolicy(detached.context, table, policy,
                              replaces ? catalog::IfExists::kReplace : catalog::IfExists::kFail));
  return JsonResponse(catalog::RowPolicyToJson(*stored));
}

Result<Response> ListRowPolicies(Call& call) {
  TARN_TRY(const std::vector<ResourcePtr> policies,
           call.services.catalog.ListRowPolicies(call.caller, bigquery::TableOf(call)));
  JsonArray items;
  for (const ResourcePtr& policy : policies) items.emplace_back(catalog::RowPolicyToJson(*policy));
  return JsonResponse(ListJson("", "rowAccessPolicies", std::move(items), ""));
}

// The policy itself, or its grantees as an IAM policy.
Result<Response> GetRowPolicy(Call& call) {
  TARN_TRY(const std::vector<ResourcePtr> policies,
           call.services.catalog.ListRowPolicies(call.caller, bigquery::TableOf(call)));
  for (const ResourcePtr& policy : policies) {
    if (policy->id() != call.Argument("policy")) continue;
    if (call.request.method != "POST") return JsonResponse(catalog::RowPolicyToJson(*policy));
    JsonObject grantees;
    for (const Json& member : ArrayAt(policy->document, "grantees"))
      catalog::AddBinding(grantees, "roles/bigquery.filteredDataViewer", member.as_string());
    return JsonResponse(grantees);
  }
  return MakeError(Reason::kNotFound, "Not found: Row access policy {}", call.Argument("policy"));
}

Result<Response> DeleteRowPolicy(Call& call) {
  TARN_TRY(const bool parameter, call.FlagParameter("force"));
  TARN_TRY(const JsonObject body, call.BodyJson());  // where Terraform's provider puts it
  TARN_TRY(const bool force, GetBool(body, "force", parameter));
  TARN_CHECK(call.services.catalog.DeleteRowPolicies(call.caller, bigquery::TableOf(call),
                                                     call.Argument("policy"), force));
  return NoContent();
}

// Tarn's own: why `member` holds each of `permissions` on `resource`, or which roles would give it.
Result<Response> ExplainAccess(Call& call) {
  TARN_TRY(const JsonObject body, call.BodyJson());
  const catalog::Caller member{std::string(StringAt(body, "member"))};
  const std::string_view resource = StringAt(body, "resource");
  TARN_CHECK(catalog::ValidatePrincipal(member.member));
  TARN_CHECK(
      call.services.access.Check(call.caller, "resourcemanager.projects.getIamPolicy", resource));
  TARN_TRY(const std::vector<std::string> permissions, GetStrings(body, "permissions"));
  JsonArray answers;
  for (const std::string& permission : permissions) {
    JsonObject answer{{"permission", permission}};
    if (const auto grant = call.services.access.Explain(member, permission, resource)) {
      answer["grant"] = JsonObject{
          {"resource", grant->resource}, {"role", grant->role}, {"member", grant->member}};
    } else {
      JsonArray& roles = answer["rolesThatWouldGiveIt"].emplace_array();
      for (const catalog::PredefinedRole& role : catalog::PredefinedRoles()) {
        if (catalog::RoleGives(call.services.resources, role.name, permission))
          roles.emplace_back(role.name);
      }
    }
    answers.emplace_back(std::move(answer));
  }
  return JsonResponse(ListJson("", "permissions", std::move(answers), ""));
}

constexpr Route kDatasetRoutes[] = {
    {"POST", "/{collection}/{table}:getIamPolicy", &TablePolicy},
    {"POST", "/{collection}/{table}:setIamPolicy", &TablePolicy},
    {"POST", "/{collection}/{table}:testIamPermissions", &TablePolicy},
    {"GET", "/tables/{table}/rowAccessPolicies", &ListRowPolicies},
    {"POST", "/tables/{table}/rowAccessPolicies", &PutRowPolicy},
    {"POST", "/tables/{table}/rowAccessPolicies/{policy}:getIamPolicy", &GetRowPolicy},
    {"GET", "/tables/{table}/rowAccessPolicies/{policy}", &GetRowPolicy},
    {"PUT", "/tables/{table}/rowAccessPolicies/{policy}", &PutRowPolicy},
    {"DELETE", "/tables/{table}/rowAccessPolicies/{policy}", &DeleteRowPolicy},
};

constexpr Route kBucketRoutes[] = {
    {"GET", "/b/{bucket}/iam", &BucketPolicy},
    {"PUT", "/b/{bucket}/iam", &BucketPolicy},
    {"GET", "/b/{bucket}/iam/testPermissions", &BucketPolicy},
};

constexpr Route kOtherRoutes[] = {
    {"POST", "/v1/accessPolicies", &CreateAccessPolicy},
    {"GET", "/v1/accessPolicies", &Styled<ListResources, kAccessPolicies>},
    {"GET", "/v1/accessPolicies/{id}", &Styled<GetResource, kAccessPolicies>},
    {"DELETE", "/v1/accessPolicies/{id}", &Styled<DeleteResource, kAccessPolicies>},
    {"POST", "/tarn/v1/access:explain", &ExplainAccess},
};

}  // namespace

void AddRoutes(Router& router) {
  router.Add("/bigquery/v2/projects/{project}/datasets/{dataset}", kDatasetRoutes);
  router.Add("/storage/v1", kBucketRoutes);
  // Node's clients leave the prefixes out.
  router.Add("/projects/{project}/datasets/{dataset}", kDatasetRoutes);
  router.Add("", kBucketRoutes);
  router.Add("", kOtherRoutes);
  router.Add("/v1/projects/{project}/locations/{location}/taxonomies",
             kResourceRoutes<kTaxonomies>);
  router.Add("/v1/projects/{project}/locations/{location}/taxonomies/{taxonomy}/policyTags",
             kResourceRoutes<kPolicyTags>);
  router.Add("/v1/projects/{project}/locations/{location}/dataPolicies",
             kResourceRoutes<kDataPolicies>);
  router.Add("/v1/projects/{project}/locations/{location}/connections",
             kResourceRoutes<kConnections>);
  router.Add("/v1/projects/{project}/locations/global/quotaPreferences", kResourceRoutes<kQuotas>);
  router.Add("/v1/accessPolicies/{policy}/accessLevels", kResourceRoutes<kAccessLevels>);
  router.Add("/v1/accessPolicies/{policy}/servicePerimeters", kResourceRoutes<kPerimeters>);
  AddHierarchyRoutes(router);
  AddIdentityRoutes(router);
}

}  // namespace tarn::api::governance
