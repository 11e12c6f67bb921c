// Projects, datasets, tables and routines. SQL and REST call these same methods, and each checks
// its caller's access. Every change is durable on success, and changes nothing on failure.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "catalog/access.h"
#include "catalog/governance/protection.h"
#include "catalog/table.h"

namespace tarn::catalog {

enum class IfExists { kFail, kSkip, kReplace };

// Changes a document in place. It runs inside the commit, so it must be quick and must not commit.
using EditDocument = std::function<Status(JsonObject& document)>;

// One table's part in a commit.
struct TableChange {
  TableName name;
  // The table as the writer found it, or absent if it found none. The commit is `duplicate`,
  // `notFound` or `kWriteConflict` if it has since been made, dropped, replaced or redefined.
  std::optional<Table> seen;
  // Makes the table, or redefines it. From Catalog::DefineNew or Define.
  std::optional<TableDefinition> definition;
  // The table starts afresh, as in CREATE OR REPLACE: new creation time, no rows, no policies.
  bool replace = false;
  storage::TableEdit edit;  // its `definition` is filled in by the catalog
  // A table that this one is a copy of: a new one gets its row access policies, and may have its
  // tags.
  std::optional<TableName> copy_of;
};

struct RowPolicy {
  std::string id;
  std::string filter;  // SQL that the caller has checked
  std::vector<std::string> grantees;
};

// Thread-safe.
class Catalog {
 public:
  Catalog(storage::MetaStore& meta, ResourceStore& resources, storage::TableStore& tables,
          const Access& access, const Clock& clock);

  // A project exists once the owner names it: for the owner, this makes it if need be.
  Result<ResourcePtr> GetProject(const Caller& caller, const std::string& project);
  Result<Page<ResourcePtr>> ListProjects(const Caller& caller, const PageRequest& page);

  // `document` is a Dataset resource. `duplicate` if it exists.
  Result<ResourcePtr> CreateDataset(const Caller& caller, const DatasetName& name,
                                    JsonObject document);
  Result<ResourcePtr> GetDataset(const Caller& caller, const DatasetName& name);
  // `filter` is datasets.list's: "labels.team:data labels.live".
  Result<Page<ResourcePtr>> ListDatasets(const Caller& caller, const std::string& project,
                                         const PageRequest& page, bool hidden = false,
                                         std::string_view filter = {});
  Result<ResourcePtr> UpdateDataset(const Caller& caller, const DatasetName& name,
                                    std::string_view etag, const EditDocument& edit);
  // `resourceInUse` if it holds anything and `contents` is false.
  Status DeleteDataset(const Caller& caller, const DatasetName& name, bool contents);
  Result<ResourcePtr> UndeleteDataset(const Caller& caller, const DatasetName& name);

  // The definition that `draft` has as a new table of that dataset, with the dataset's defaults.
  Result<TableDefinition> DefineNew(const Caller& caller, const TableName& name, TableDraft draft);
  // A table with no rows. With kSkip, one that exists is returned as it is.
  Result<Table> CreateTable(const Caller& caller, const TableName& name, TableDraft draft,
                            IfExists if_exists = IfExists::kFail);
  // `permission` says what the caller means to do with it. An expired table is `notFound`.
  // Asking for "bigquery.tables.getData" or ".export" also needs the right to every row and column
  // as it is, so that nothing can read past a policy by forgetting it.
  Result<Table> GetTable(const Caller& caller, const TableName& name,
                         std::string_view permission = "bigquery.tables.get");
  // For a query, which applies the protection itself: the table, or its past, and what the caller
  // may see of it.
  Result<std::pair<Table, Protection>> GetProtectedTable(const Caller& caller,
                                                         const TableName& name,
                                                         std::string_view permission,
                                                         std::optional<Micros> time = {});
  // As GetTable, but nothing if the dataset exists and the table does not.
  Result<std::optional<Table>> FindTable(const Caller& caller, const TableName& name,
                                         std::string_view permission = "bigquery.tables.get");
  // Its data as it was at `time`, within the dataset's window, even if dropped since. With `time`
  // absent, the oldest there is.
  Result<Table> GetTableAt(const Caller& caller, const TableName& name, std::optional<Micros> time);
  Result<Page<Table>> ListTables(const Caller& caller, const DatasetName& dataset,
                                 const PageRequest& page = {});
  // Any change of settings or columns; `edit` runs outside the commit and may run again.
  // It is the caller's job to allow only the schema changes that its API allows: see EvolveSchema.
  Result<Table> UpdateTable(const Caller& caller, const TableName& name, std::string_view etag,
                            const std::function<Status(TableDraft&)>& edit);
  Status RenameTable(const Caller& caller, const TableName& name, const std::string& new_id);
  Status DeleteTable(const Caller& caller, const TableName& name);

  // `table` as it was at `time`, or as it is if it did not exist then. For one who already has it.
  Table Rewind(Table table, Micros time);

  // Applies all the changes, and whatever `also` stages, as one commit. Returns the tables after
  // it.
  Result<std::vector<Table>> Commit(const Caller& caller, std::vector<TableChange> changes,
                                    const std::function<Status(storage::WriteBatch&)>& also = {});

  // `document` is a Routine resource whose body the caller has checked. `name.table` is its id.
  Result<ResourcePtr> CreateRoutine(const Caller& caller, const TableName& name,
                                    JsonObject document, IfExists if_exists = IfExists::kFail);
  Result<ResourcePtr> GetRoutine(const Caller& caller, const TableName& name);
  Result<Page<ResourcePtr>> ListRoutines(const Caller& caller, const DatasetName& dataset,
                                         const PageRequest& page = {});
  Status DeleteRoutine(const Caller& caller, const TableName& name);

  Result<ResourcePtr> PutRowPolicy(const Caller& caller, const TableName& name,
                                   const RowPolicy& policy, IfExists if_exists);
  Result<std::vector<ResourcePtr>> ListRowPolicies(const Caller& caller, const TableName& name);
  // The one called `id`, or all. Deleting the last by its id opens the table, so needs `even_last`.
  Status DeleteRowPolicies(const Caller& caller, const TableName& name,
                           const std::optional<std::string>& id, bool even_last = false);

  // The location of a dataset, which tells nothing else of it and so needs no permission.
  Result<std::string> LocationOf(const DatasetName& name) const;

  // A time such that every commit of several tables is wholly visible before it, or wholly after.
  Micros SnapshotTime();

  // Drops expired tables and partitions, and forgets history past its window. Visits every table.
  Status Maintain();

 private:
  Result<ResourcePtr> FindDataset(const DatasetName& name) const;
  // Checks access, and then that the dataset exists.
  Result<ResourcePtr> ReachDataset(const Caller& caller, const DatasetName& name,
                                   std::string_view permission);
  Status CheckChange(const Caller& caller, const TableChange& change);
  Result<Table> Assemble(const TableName& name, ResourcePtr resource, storage::VersionPtr version,
                         Micros now);
  Result<ResourcePtr> FindRoutine(const Caller& caller, const TableName& name,
                                  std::string_view permission);
  Result<std::optional<Table>> LoadTable(const TableName& name);
  Result<std::shared_ptr<const TableDefinition>> DefinitionOf(const storage::Version& version);
  Result<Table> StageChange(storage::WriteBatch& batch, TableChange& change, std::string_view by);
  Result<Table> LoadPast(const TableName& name, std::optional<Micros> time);
  Result<std::pair<Table, Protection>> ProtectPast(const Caller& caller, const TableName& name,
                                                   std::optional<Micros> time);
  Status StageDrop(storage::WriteBatch& batch, const std::string& table_resource,
                   std::string_view by);
  Micros HistoryHorizon(const DatasetName& name) const;
  Status ExpireTable(const TableName& name);
  Status ForgetDeletedDatasets();

  storage::MetaStore& meta_;
  ResourceStore& resources_;
  storage::TableStore& tables_;
  const Access& access_;
  const Clock& clock_;
  std::mutex joint_commit_mutex_;
  std::atomic<Micros> last_commit_time_ = 0;
  std::mutex definitions_mutex_;
  // Parsed definitions, by the text that versions share.
  std::unordered_map<std::shared_ptr<const std::string>, std::shared_ptr<const TableDefinition>>
      definitions_;
};

Error TableNotFound(const TableName& name, std::string_view location);

// The Dataset or Routine resource as the API gives it, but for `selfLink`.
JsonObject DatasetToJson(const Resource& dataset);
JsonObject RoutineToJson(const Resource& routine);
JsonObject RowPolicyToJson(const Resource& policy);

// `wanted` with the ids of `current`'s fields, if tables.patch and schema update options allow the
// change: fields may be added (not as REQUIRED), relaxed and described, never dropped or retyped.
Result<Schema> EvolveSchema(const Schema& current, Schema wanted, bool may_add = true,
                            bool may_relax = true);

}  // namespace tarn::catalog
