#include "services/logging/resource_types.h"

#include <algorithm>

#include "catalog/access.h"
#include "catalog/governance/kinds.h"
#include "catalog/names.h"

namespace tarn::services {
namespace {

constexpr std::string_view kSecrets = "google.cloud.secretmanager.v1.SecretManagerService.";
constexpr std::string_view kCatalog = "google.cloud.datacatalog.v1.DataCatalog.";
constexpr std::string_view kPolicyTags = "google.cloud.datacatalog.v1.PolicyTagManager.";
constexpr std::string_view kContext =
    "google.identity.accesscontextmanager.v1.AccessContextManager.";
constexpr std::string_view kReservations =
    "google.cloud.bigquery.reservation.v1.ReservationService.";
constexpr std::string_view kGroups = "google.apps.cloudidentity.groups.v1.GroupsService.";
constexpr std::string_view kIam = "google.iam.admin.v1.";
constexpr std::string_view kLogging = "google.logging.v2.ConfigServiceV2.";

constexpr ResourceType kTypes[] = {
    {"organizations", "cloudresourcemanager", "Organization", ""},
    {"folders", "cloudresourcemanager", "Folder", ""},
    {"projects", "cloudresourcemanager", "Project", ""},
    {"datasets", "bigquery", "Dataset", "google.cloud.bigquery.v2.DatasetService."},
    {"tables", "bigquery", "Table", "google.cloud.bigquery.v2.TableService."},
    {"routines", "bigquery", "Routine", "google.cloud.bigquery.v2.RoutineService."},
    {"rowAccessPolicies", "bigquery", "RowAccessPolicy",
     "google.cloud.bigquery.v2.RowAccessPolicyService.", false},
    {"connections", "bigqueryconnection", "Connection",
     "google.cloud.bigquery.connection.v1.ConnectionService."},
    {"dataPolicies", "bigquerydatapolicy", "DataPolicy",
     "google.cloud.bigquery.datapolicies.v1.DataPolicyService."},
    {"transferConfigs", "bigquerydatatransfer", "TransferConfig",
     "google.cloud.bigquery.datatransfer.v1.DataTransferService.", false},
    {"reservations", "bigqueryreservation", "Reservation", kReservations},
    {"assignments", "bigqueryreservation", "Assignment", kReservations},
    {"capacityCommitments", "bigqueryreservation", "CapacityCommitment", kReservations},
    {"buckets", "storage", "Bucket", "storage.buckets."},
    {"hmacKeys", "storage", "HmacKey", "storage.hmacKeys.", false},
    {"serviceAccounts", "iam", "ServiceAccount", kIam},
    {"keys", "iam", "ServiceAccountKey", kIam, false},
    {"roles", "iam", "Role", kIam},
    {"groups", "cloudidentity", "Group", kGroups, false},
    {"memberships", "cloudidentity", "Membership", kGroups, false},
    {"secrets", "secretmanager", "Secret", kSecrets},
    {"versions", "secretmanager", "SecretVersion", kSecrets},
    {"sinks", "logging", "LogSink", kLogging},
    {"taxonomies", "datacatalog", "Taxonomy", kPolicyTags, false},
    {"policyTags", "datacatalog", "PolicyTag", kPolicyTags, false},
    {"tagTemplates", "datacatalog", "TagTemplate", kCatalog, false},
    {"tags", "datacatalog", "Tag", kCatalog, false},
    {"accessPolicies", "accesscontextmanager", "AccessPolicy", kContext},
    {"accessLevels", "accesscontextmanager", "AccessLevel", kContext},
    {"servicePerimeters", "accesscontextmanager", "ServicePerimeter", kContext},
    {"quotaPreferences", "cloudquotas", "QuotaPreference", "google.api.cloudquotas.v1.CloudQuotas.",
     false},
    {"repositories", "dataform", "Repository", "google.cloud.dataform.v1.Dataform."},
    {"pipelines", "datafusion", "Pipeline", "tarn.v1.Pipelines.", false},
    {"dataflowJobs", "dataflow", "Job", "google.dataflow.v1beta3.JobsV1Beta3.", false},
    {"environments", "composer", "Environment",
     "google.cloud.orchestration.airflow.service.v1.Environments."},
    {"clusters", "dataproc", "Cluster", "google.cloud.dataproc.v1.ClusterController."},
    {"batches", "dataproc", "Batch", "google.cloud.dataproc.v1.BatchController."},
    {"autoscalingPolicies", "dataproc", "AutoscalingPolicy",
     "google.cloud.dataproc.v1.AutoscalingPolicyService."},
    {"functions", "cloudfunctions", "Function", "google.cloud.functions.v2.FunctionService."},
};
// The collections whose names are used twice.
constexpr ResourceType kLogBucket = {"buckets", "logging", "LogBucket", kLogging};
constexpr ResourceType kDataprocJob = {"jobs", "dataproc", "Job",
                                       "google.cloud.dataproc.v1.JobController."};

}  // namespace

const ResourceType* TypeOfResource(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, '/');
  if (parts.size() % 2 != 0 ||
      name.find(Format("/datasets/{}", catalog::kTemporaryDatasetPrefix)) != std::string_view::npos)
    return nullptr;
  const std::string_view collection = parts[parts.size() - 2];
  if (collection == "buckets" && parts.size() > 2) return &kLogBucket;
  if (collection == "jobs" && parts.size() > 2 && parts[2] == "regions") return &kDataprocJob;
  const auto* type = std::ranges::find(kTypes, collection, &ResourceType::collection);
  return type == std::end(kTypes) ? nullptr : type;
}

std::string FullResourceName(std::string_view name) {
  const ResourceType& type = *TypeOfResource(name);
  const std::string_view id = name.substr(name.rfind('/') + 1);
  if (type.service == "storage") return Format("//{}/{}", type.Host(), id);
  if (type.collection == "projects")
    return Format("//{}/projects/{}", type.Host(), catalog::ProjectNumber(id));
  return Format("//{}/{}", type.Host(), name);
}

std::string ContainerOf(std::string_view name, std::string_view parent) {
  for (const std::string_view candidate : {name, parent}) {
    if (candidate.starts_with("projects/") || candidate.starts_with("folders/")) {
      return std::string(candidate.substr(0, candidate.find('/', candidate.find('/') + 1)));
    }
  }
  return std::string(catalog::kOrganization);
}

std::vector<std::string> Ancestry(const catalog::ResourceStore& resources, std::string container) {
  std::vector<std::string> chain = {std::move(container)};
  while (chain.back() != catalog::kOrganization) {
    const catalog::ResourcePtr resource = resources.Get(chain.back());
    chain.push_back(ContainerOf(resource ? resource->parent : "", ""));
  }
  return chain;
}

std::vector<std::string> AllContainers(const catalog::ResourceStore& resources) {
  std::vector<std::string> names = {std::string(catalog::kOrganization)};
  for (const char* collection : {"folders", "projects"}) {
    for (const catalog::ResourcePtr& item : resources.List(collection).items)
      names.push_back(item->name);
  }
  return names;
}

Status CheckContainerName(std::string_view name) {
  if (ContainerOf(name, "") == name && !name.ends_with('/')) return Ok();
  return Invalid("\"{}\" is not projects/ID, folders/ID or {}", name, catalog::kOrganization);
}

}  // namespace tarn::services
