// Catalog's routines.
#include "catalog/catalog.h"
#include "catalog/governance/policy.h"
#include "catalog/settings.h"

namespace tarn::catalog {

Result<ResourcePtr> Catalog::CreateRoutine(const Caller& caller, const TableName& name,
                                           JsonObject document, IfExists if_exists) {
  TARN_CHECK(ValidateRoutineId(name.table));
  const std::string resource = name.Resource("routines");
  EraseMembers(document, "etag routineReference creationTime lastModifiedTime");
  DropNulls(document);
  TARN_CHECK(ValidateDescriptive(document));
  ResourcePtr stored;
  TARN_CHECK(meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    stored = resources_.Get(resource);
    const bool replaces = stored && if_exists == IfExists::kReplace;
    TARN_TRY(const ResourcePtr dataset,
             ReachDataset(caller, name.parent(),
                          replaces ? "bigquery.routines.update" : "bigquery.routines.create"));
    if (stored && if_exists == IfExists::kSkip) return Ok();
    if (stored && !replaces)
      return MakeError(Reason::kDuplicate, "Already Exists: Routine {}", name.ToString());
    WithdrawAuthorizations(resources_, batch, resource, caller.member);
    stored = resources_.Put(batch,
                            {.name = resource,
                             .parent = dataset->name,
                             .document = std::move(document),
                             .created = stored ? stored->created : 0},
                            caller.member);
    return Ok();
  }));
  return stored;
}

Result<ResourcePtr> Catalog::FindRoutine(const Caller& caller, const TableName& name,
                                         std::string_view permission) {
  TARN_CHECK(ValidateRoutineId(name.table));
  TARN_CHECK(access_.Check(caller, permission, name.Resource("routines")));
  TARN_CHECK(FindDataset(name.parent()));
  if (ResourcePtr routine = resources_.Get(name.Resource("routines"))) return routine;
  return MakeError(Reason::kNotFound, "Not found: Routine {}", name.ToString());
}

Result<ResourcePtr> Catalog::GetRoutine(const Caller& caller, const TableName& name) {
  return FindRoutine(caller, name, "bigquery.routines.get");
}

Result<Page<ResourcePtr>> Catalog::ListRoutines(const Caller& caller, const DatasetName& dataset,
                                                const PageRequest& page) {
  TARN_CHECK(ReachDataset(caller, dataset, "bigquery.routines.list"));
  return resources_.List(dataset.Resource() + "/routines", page);
}

Status Catalog::DeleteRoutine(const Caller& caller, const TableName& name) {
  return meta_.Commit([&](storage::WriteBatch& batch) -> Status {
    TARN_TRY(const ResourcePtr routine, FindRoutine(caller, name, "bigquery.routines.delete"));
    resources_.Erase(batch, routine->name, caller.member);
    return Ok();
  });
}

JsonObject RoutineToJson(const Resource& routine) {
  const TableName name = TableName::FromResource(routine.name);
  JsonObject json = routine.document;
  json["etag"] = routine.etag;
  json["routineReference"] = JsonObject{
      {"projectId", name.project}, {"datasetId", name.dataset}, {"routineId", name.table}};
  json["creationTime"] = JsonInteger(routine.created / kMillisecond);
  json["lastModifiedTime"] = JsonInteger(routine.updated / kMillisecond);
  return json;
}

}  // namespace tarn::catalog
