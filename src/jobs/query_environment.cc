#include "jobs/query_environment.h"

#include <algorithm>
#include <map>

#include "catalog/catalog.h"
#include "jobs/change_history.h"
#include "jobs/ddl/definitions.h"
#include "jobs/metadata/information_schema.h"
#include "jobs/remote/remote_function.h"
#include "jobs/result_store.h"
#include "jobs/table_reader.h"
#include "jobs/transaction.h"
#include "jobs/transfer/transfer.h"
#include "sql/functions/function.h"

namespace tarn::jobs {
namespace {

using catalog::TableKind;
using catalog::TableName;

using Opened = std::pair<catalog::Table, catalog::Protection>;

constexpr std::string_view kRead = "bigquery.tables.getData";
constexpr size_t kMostTables = 1000;

// What a statement's environments share, so that it sees each table at one instant.
struct Snapshot {
  Context& context;
  Micros time;
  std::map<std::pair<TableName, std::optional<Micros>>, sql::TablePtr> tables;
};

template <typename Map>
std::optional<Value> Lookup(const Map& map, std::string_view name) {
  const auto found = map.find(ToLower(name));
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

void GuardColumns(plan::ScanTable& table, const catalog::Protection& protection) {
  if (protection.denied.empty()) return;
  table.authorize = [protection](std::span<const size_t> fields) {
    return protection.CheckColumns(fields);
  };
}

class QueryEnvironment final : public sql::Environment {
 public:
  // `home` is the dataset of the view or routine whose body this resolves, if any, and `through`
  // that one's resource name.
  QueryEnvironment(std::shared_ptr<Snapshot> snapshot, std::optional<catalog::DatasetName> home,
                   std::string through = {}, std::optional<Timestamp> as_of = {})
      : snapshot_(std::move(snapshot)),
        context_(snapshot_->context),
        home_(std::move(home)),
        as_of_(as_of),
        reader_(context_.caller) {
    if (home_) reader_.through = std::move(through);  // else that of the running procedure
  }

  Result<sql::TableBinding> FindTable(sql::Path path, std::optional<Timestamp> as_of) override {
    TARN_TRY(const RowsPtr metadata, ReadMetadataView(context_, InHome(path)));
    if (metadata) return Uncached(MakeScanTable(Join(path, "."), metadata));
    const JsonObject& defined = ObjectAt(context_.configuration, "tableDefinitions");
    if (!home_ && path.size() == 1 && defined.contains(path[0]))
      return BindDefined(path[0], ObjectAt(defined, path[0]));
    TARN_TRY(const TableName name, Resolve(path));
    if (ResultStore::Holds(name)) {
      TARN_TRY(const StoredResult result, context_.services.results.Read(context_.caller, name));
      return Uncached(MakeScanTable(name.ToSql(), result.rows));
    }
    TARN_CHECK(context_.UseLocation(name.parent()));
    if (name.table.ends_with('*')) return BindWildcard(name);
    if (!as_of) as_of = as_of_;
    TARN_TRY(const Opened opened, Open(name, as_of, kRead));
    return Bind(opened, as_of);
  }

  Result<sql::TableBinding> FindChanges(sql::Path path, const sql::ChangeRange& range) override {
    TARN_TRY(const TableName name, Resolve(path));
    TARN_CHECK(context_.UseLocation(name.parent()));
    TARN_TRY(const Opened opened, Open(name, std::nullopt, kRead));
    TARN_TRY(std::shared_ptr<plan::ScanTable> changes,
             OpenChanges(context_, reader_, opened.first, range));
    GuardColumns(*changes, opened.second);
    context_.dependencies.reset();
    return Protected(std::move(changes), opened);
  }

  Result<sql::TablePtr> FindTarget(sql::Path path) override {
    TARN_TRY(const TableName name, Resolve(path));
    TARN_CHECK(context_.UseLocation(name.parent()));
    TARN_TRY(const Opened opened, Open(name, std::nullopt, "bigquery.tables.updateData"));
    const catalog::Table& table = opened.first;
    if (table.definition->kind != TableKind::kTable) {
      return QueryError("DML is not allowed on {}, which is a {}", name.ToSql(),
                        KindName(table.definition->kind));
    }
    std::shared_ptr<ManagedTable> target = MakeScanTable(table);
    // Only a statement that changes rows scans its target, and it must see them as they are.
    target->authorize = [&context = context_, name,
                         protection = opened.second](std::span<const size_t> fields) -> Status {
      TARN_CHECK(context.services.access.Check(context.caller, kRead, name.Resource()));
      return protection.CheckRaw(name, fields);
    };
    return target;
  }

  Result<std::shared_ptr<const sql::Routine>> FindRoutine(sql::Path path) override {
    if (path.size() == 1) {
      const auto& temporary = context_.session.temporary_routines;
      const auto found = temporary.find(ToLower(path[0]));
      // A procedure may be authorized to see what its caller's functions must not be handed.
      const bool hides_builtin = !reader_.through.empty() && !sql::FindFunction(path[0]).empty();
      if (!home_ && !hides_builtin && found != temporary.end())
        return BindRemote(context_, found->second);
    }
    const Result<TableName> name = Resolve(path);
    if (!name.ok() || !context_.services.resources.Get(name->Resource("routines"))) return nullptr;
    TARN_CHECK(context_.UseLocation(name->parent()));
    TARN_TRY(const catalog::ResourcePtr stored,
             context_.services.catalog.GetRoutine(reader_, *name));
    TARN_TRY(sql::Routine routine, RoutineFromJson(context_, *name, stored->document));
    routine.environment =
        std::make_shared<QueryEnvironment>(snapshot_, name->parent(), stored->name);
    Depend(stored->etag);
    return BindRemote(context_, std::make_shared<const sql::Routine>(std::move(routine)));
  }

  std::optional<Value> FindParameter(std::string_view name) override {
    return home_ ? std::nullopt : Lookup(context_.parameters.named, name);
  }

  std::optional<Value> FindParameter(size_t position) override {
    const auto& positional = context_.parameters.positional;
    return home_ || position >= positional.size() ? std::nullopt
                                                  : std::optional(positional[position]);
  }

  std::optional<Value> FindVariable(std::string_view name) override {
    return home_ ? std::nullopt : Lookup(context_.session.variables, name);
  }

  std::optional<Value> FindSystemVariable(std::string_view name) override {
    std::optional<Value> value = Lookup(context_.session.system_variables, name);
    if (EqualsIgnoreCase(name, "time_zone")) return resolves_policy_ ? std::nullopt : value;
    if (resolves_policy_) return std::nullopt;
    context_.dependencies.reset();
    if (value) return value;
    const std::string lower = ToLower(name);
    if (lower == "project_id") return Value::String(context_.project);
    if (lower == "current_job_id") return Value::String(context_.job_id);
    if (lower == "location")
      return Value::String(context_.location.empty() ? "US" : context_.location);
    if (lower == "session_id" && !context_.session.id.empty())
      return Value::String(context_.session.id);
    if (lower == "row_count") return Value::Null(TypeKind::kInt64);
    for (const std::string_view unset : {"dataset_id", "dataset_project_id", "last_job_id",
                                         "query_label", "reservation", "session_id"}) {
      if (lower == unset) return Value::Null(TypeKind::kString);
    }
    return std::nullopt;
  }

  Timestamp Now() override {
    const auto& transaction = context_.session.transaction;
    return {transaction ? transaction->start() : context_.statement_time};
  }

  std::string SessionUser() override { return context_.caller.email(); }
  bool Tolerate(std::string_view what) override { return context_.Tolerate(what); }

 private:
  // In a stored body, `dataset.INFORMATION_SCHEMA.VIEW` is in the body's own project.
  std::vector<std::string> InHome(sql::Path path) const {
    std::vector<std::string> whole(path.begin(), path.end());
    if (home_ && whole.size() == 3 && EqualsIgnoreCase(whole[1], "INFORMATION_SCHEMA"))
      whole.insert(whole.begin(), home_->project);
    return whole;
  }

  Result<TableName> Resolve(sql::Path path) const {
    if (!home_ || path.size() > 2) return context_.ResolveTable(path);
    if (path.size() == 2) return TableName{home_->project, path[0], path[1]};
    return Invalid("Table \"{}\" must be qualified with a dataset (e.g. dataset.table).", path[0]);
  }

  void Depend(std::string_view state) {
    if (context_.dependencies) *context_.dependencies += Format("{}\n", state);
  }

  sql::TableBinding Uncached(sql::TablePtr table) {
    context_.dependencies.reset();
    return {.table = std::move(table)};
  }

  Result<Opened> Open(const TableName& name, std::optional<Timestamp> as_of,
                      std::string_view permission) {
    if (name.table.find_first_of("$@") != std::string::npos) {
      return QueryError("Table \"{}\" cannot include a decorator", name.ToSql());
    }
    catalog::Catalog& catalog = context_.services.catalog;
    TARN_TRY(Opened opened, catalog.GetProtectedTable(reader_, name, permission));
    catalog::Table& table = opened.first;
    if (!as_of) {
      const auto& transaction = context_.session.transaction;
      TARN_TRY(table, transaction ? transaction->Read(context_, table)
                                  : catalog.Rewind(table, snapshot_->time));
      return opened;
    }
    if (table.definition->kind == TableKind::kView) return opened;
    TARN_CHECK(RequireRows(table));
    if (as_of->micros > Now().micros) {
      return QueryError("The timestamp of FOR SYSTEM_TIME AS OF cannot be in the future: {}",
                        FormatRfc3339(as_of->micros));
    }
    context_.dependencies.reset();  // the window moves on
    return catalog.GetProtectedTable(reader_, name, permission, as_of->micros);
  }

  // The table with the caller's row filter and masks, which nothing of the session can reach into.
  sql::TableBinding Protected(sql::TablePtr scanned, const Opened& opened) {
    const auto& [table, protection] = opened;
    if (!protection.governed) return {.table = std::move(scanned)};
    context_.dependencies.reset();
    context_.reads_filtered_rows |= !protection.row_filter.empty();
    for (const auto& mask : protection.masks)
      context_.masked_columns.emplace(scanned->name, mask.first);
    auto environment = std::make_shared<QueryEnvironment>(snapshot_, table.name.parent());
    environment->resolves_policy_ = true;
    return {.table = std::move(scanned),
            .row_filter = protection.row_filter,
            .masks = protection.masks,
            .view_environment = std::move(environment)};
  }

  Result<sql::TableBinding> Bind(const Opened& opened, std::optional<Timestamp> as_of) {
    const catalog::Table& table = opened.first;
    const catalog::TableDefinition& definition = *table.definition;
    Depend(Format("{} {} {}", table.resource->etag, table.version->time, table.RowCount()));
    if (definition.kind == TableKind::kView || definition.kind == TableKind::kMaterializedView) {
      sql::TableBinding view{.view_name = table.name.ToSql(),
                             .view_query = std::string(definition.query()),
                             .view_environment = std::make_shared<QueryEnvironment>(
                                 snapshot_, table.name.parent(), table.name.Resource(), as_of)};
      if (BoolAt(ObjectAt(definition.document, "view"), "useExplicitColumnNames")) {
        for (const Field& field : table.schema()) view.view_columns.push_back(field.name);
      }
      return view;
    }
    const std::pair key(table.name, as_of ? std::optional(as_of->micros) : std::nullopt);
    auto& tables = snapshot_->tables;
    if (const auto found = tables.find(key); found != tables.end())
      return Protected(found->second, opened);
    if (const auto other = tables.lower_bound({table.name, std::nullopt});
        other != tables.end() && other->first.first == table.name) {
      return QueryError(
          "If a 'FOR SYSTEM_TIME AS OF' expression is used, all references of a table should "
          "use the same TIMESTAMP value: {}",
          table.name.ToSql());
    }
    if (tables.size() == kMostTables) {
      return MakeError(Reason::kResourcesExceeded,
                       "Too many tables, views and user-defined functions for query: Max: {}",
                       kMostTables);
    }
    if (definition.kind != TableKind::kExternal && opened.second.denied.empty()) {
      return Protected(tables[key] = context_.services.scan_tables.Get(table), opened);
    }
    std::shared_ptr<plan::ScanTable> scanned;
    if (definition.kind == TableKind::kExternal) {
      context_.dependencies.reset();
      TARN_TRY(scanned, OpenExternalTable(context_, table));
    } else {
      scanned = MakeScanTable(table);
    }
    GuardColumns(*scanned, opened.second);
    return Protected(tables[key] = std::move(scanned), opened);
  }

  // An external table that the job's configuration defines for itself.
  Result<sql::TableBinding> BindDefined(const std::string& id, const JsonObject& external) {
    catalog::TableDraft draft{{{"externalDataConfiguration", external}}};
    TARN_CHECK(CompleteExternalDraft(context_, draft));
    TARN_TRY(catalog::TableDefinition definition, catalog::Define(std::move(draft), nullptr));
    const catalog::Table table{
        {context_.project, "_external", id},
        context_.location,
        std::make_shared<const catalog::Resource>(),
        std::make_shared<const catalog::TableDefinition>(std::move(definition)),
        std::make_shared<const storage::Version>()};
    TARN_TRY(sql::TablePtr opened, OpenExternalTable(context_, table));
    return Uncached(std::move(opened));
  }

  Result<sql::TableBinding> BindWildcard(const TableName& pattern) {
    const std::string prefix = pattern.table.substr(0, pattern.table.size() - 1);
    TARN_CHECK(context_.services.access.Check(reader_, "bigquery.tables.list",
                                              pattern.parent().Resource()));
    std::vector<catalog::Table> tables;
    for (const auto& resource : context_.services.resources.Below(
             TableName{pattern.project, pattern.dataset, prefix}.Resource())) {
      const TableName name = TableName::FromResource(resource->name);
      if (name.Resource() != resource->name) continue;
      Result<Opened> opened = Open(name, as_of_, kRead);
      if (opened.Is(Reason::kNotFound)) continue;  // expired
      TARN_CHECK(opened.status());
      TARN_CHECK(opened->second.CheckWhole(opened->first));
      tables.push_back(std::move(opened->first));
    }
    if (tables.empty()) return Invalid("{} does not match any table.", pattern.ToString());
    TARN_TRY(sql::TablePtr table, MakeWildcardTable(pattern, tables));
    return Uncached(std::move(table));
  }

  std::shared_ptr<Snapshot> snapshot_;
  Context& context_;
  std::optional<catalog::DatasetName> home_;
  std::optional<Timestamp> as_of_;  // of the view whose body this resolves
  catalog::Caller reader_;
  bool resolves_policy_ = false;
};

std::shared_ptr<Snapshot> TakeSnapshot(Context& context) {
  return std::make_shared<Snapshot>(context, context.services.catalog.SnapshotTime());
}

}  // namespace

std::shared_ptr<sql::Environment> MakeEnvironment(Context& context) {
  return std::make_shared<QueryEnvironment>(TakeSnapshot(context), std::nullopt);
}

std::shared_ptr<sql::Environment> MakeDefinitionEnvironment(Context& context,
                                                            const catalog::DatasetName& home) {
  return std::make_shared<QueryEnvironment>(TakeSnapshot(context), home);
}

}  // namespace tarn::jobs
