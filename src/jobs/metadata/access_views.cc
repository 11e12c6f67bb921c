// The views of who may read what.
#include "catalog/catalog.h"
#include "catalog/governance/policy.h"
#include "jobs/metadata/views.h"

namespace tarn::jobs::metadata {
namespace {

Status RowAccessPolicies(const Scope& scope, const AddRow& add) {
  return VisitTables(scope, [&](const catalog::Table& table) -> Status {
    TARN_TRY(const std::vector<catalog::ResourcePtr> policies,
             scope.context.services.catalog.ListRowPolicies(scope.context.caller, table.name));
    for (const catalog::ResourcePtr& policy : policies) {
      add(With(NameColumns(table.name),
               {{"row_access_policy_name", policy->id()},
                {"filter_predicate", StringAt(policy->document, "filterPredicate")},
                {"creation_time", policy->created / kMillisecond},
                {"last_modified_time", policy->updated / kMillisecond}}));
    }
    return Ok();
  });
}

void AddBindings(const catalog::Resource& resource, const JsonObject& object, const AddRow& add) {
  catalog::AnyBinding(resource, [&](std::string_view role, std::string_view member) {
    add(With(object, {{"privilege_type", role}, {"grantee", member}}));
    return false;
  });
}

// BigQuery wants a filter that names one object. Here, what the caller may not see is left out.
Status ObjectPrivileges(const Scope& scope, const AddRow& add) {
  const catalog::Caller& caller = scope.context.caller;
  Services& services = scope.context.services;
  for (const catalog::DatasetName& name : scope.datasets) {
    const auto dataset = services.catalog.GetDataset(caller, name);
    const auto tables = services.catalog.ListTables(caller, name);
    if (!dataset.ok()) continue;
    AddBindings(**dataset,
                {{"object_catalog", name.project},
                 {"object_name", name.dataset},
                 {"object_type", "SCHEMA"}},
                add);
    if (!tables.ok()) continue;
    for (const catalog::Table& table : tables->items) {
      if (!services.access.Check(caller, "bigquery.tables.getIamPolicy", table.resource->name)
               .ok()) {
        continue;
      }
      AddBindings(*table.resource,
                  {{"object_catalog", name.project},
                   {"object_schema", name.dataset},
                   {"object_name", table.name.table},
                   {"object_type", KindName(table.definition->kind)}},
                  add);
    }
  }
  return Ok();
}

constexpr View kViews[] = {
    {"ROW_ACCESS_POLICIES", View::kEither,
     "table_catalog STRING, table_schema STRING, table_name STRING, row_access_policy_name STRING, "
     "filter_predicate STRING, creation_time TIMESTAMP, last_modified_time TIMESTAMP",
     RowAccessPolicies},
    {"OBJECT_PRIVILEGES", View::kRegion,
     "object_catalog STRING, object_schema STRING, object_name STRING, object_type STRING, "
     "privilege_type STRING, grantee STRING",
     ObjectPrivileges},
};

}  // namespace

std::span<const View> AccessViews() { return kViews; }

}  // namespace tarn::jobs::metadata
