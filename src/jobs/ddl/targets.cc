#include "jobs/ddl/targets.h"

#include <algorithm>

#include "jobs/script/scoped_value.h"

namespace tarn::jobs {
namespace {

using ast::Object;
using catalog::TableName;

Status CheckSpelling(Context& context, const ast::Path& path) {
  if (!path.legacy_colon || context.Tolerate("project:dataset.table in SQL")) return Ok();
  return SqlError(path.at, "Syntax error: Unexpected \":\"; write the name as `{}`",
                  path.ToString());
}

bool InSession(const ast::Path& path) {
  return path.parts.size() == 2 && EqualsIgnoreCase(path.parts[0], "_SESSION");
}

}  // namespace

Result<TableName> ResolveTableName(Context& context, const ast::Path& path) {
  TARN_CHECK(CheckSpelling(context, path));
  TARN_TRY(TableName name, context.ResolveTable(path.parts));
  TARN_CHECK(context.UseLocation(name.parent()));
  return name;
}

Result<TableName> ResolveStoredName(Context& context, const ast::Path& path) {
  if (InSession(path)) return SqlError(path.at, "Only temporary tables can be in _SESSION");
  const ScopedValue hidden(context.session.temporary_dataset, std::nullopt);
  return ResolveTableName(context, path);
}

Result<TableName> ResolveNewTable(Context& context, const ast::Creation& head) {
  if (!head.temporary) return ResolveStoredName(context, head.name);
  if (head.object != Object::kTable) {
    return SqlError(head.name.at, "A {} cannot be temporary", ast::ObjectName(head.object));
  }
  if (!context.in_script && context.session.id.empty()) {
    return QueryError("Use of CREATE TEMPORARY TABLE requires a script or session");
  }
  if (head.name.parts.size() > 1 && !InSession(head.name)) {
    return SqlError(head.name.at, "Temporary tables may not be qualified with a dataset name");
  }
  TARN_TRY(const catalog::DatasetName home, context.TemporaryDataset());
  return TableName{home.project, home.dataset, head.name.parts.back()};
}

Result<catalog::DatasetName> ResolveDatasetName(Context& context, const ast::Path& path) {
  TARN_CHECK(CheckSpelling(context, path));
  return context.ResolveDataset(path.parts);
}

Result<Operation> CreationOperation(const ast::Creation& head, bool exists) {
  if (head.or_replace && head.if_not_exists) {
    return SqlError(head.name.at, "CREATE {} cannot have both OR REPLACE and IF NOT EXISTS",
                    ast::ObjectName(head.object));
  }
  if (exists && head.or_replace) return Operation::kReplace;
  return exists && head.if_not_exists ? Operation::kSkip : Operation::kCreate;
}

catalog::IfExists IfExistsOf(const ast::Creation& head) {
  return head.or_replace      ? catalog::IfExists::kReplace
         : head.if_not_exists ? catalog::IfExists::kSkip
                              : catalog::IfExists::kFail;
}

Outcome DdlOutcome(std::string_view verb, Object object, Operation operation,
                   const TableName& target) {
  constexpr std::string_view kOperations[] = {"CREATE", "REPLACE", "SKIP", "ALTER", "DROP"};
  Outcome outcome{.statement_type = Format("{} {}", verb, ast::ObjectName(object))};
  std::ranges::replace(outcome.statement_type, ' ', '_');
  outcome.statistics["ddlOperationPerformed"] = kOperations[static_cast<size_t>(operation)];
  JsonObject reference{{"projectId", target.project}, {"datasetId", target.dataset}};
  if (object == Object::kSchema) {
    outcome.statistics["ddlTargetDataset"] = std::move(reference);
  } else if (object >= Object::kFunction) {
    reference["routineId"] = target.table;
    outcome.statistics["ddlTargetRoutine"] = std::move(reference);
  } else {
    outcome.statistics["ddlTargetTable"] = ToJson(target);
    outcome.destination = target;
  }
  return outcome;
}

Object ObjectOf(catalog::TableKind kind) {
  constexpr Object kObjects[] = {Object::kTable, Object::kView, Object::kMaterializedView,
                                 Object::kExternalTable, Object::kSnapshotTable};
  return kObjects[static_cast<size_t>(kind)];
}

Status CheckKind(std::string_view verb, Object object, const catalog::Table& table) {
  const Object actual = ObjectOf(table.definition->kind);
  const bool counts_as_table =
      actual == Object::kExternalTable || (actual == Object::kSnapshotTable && verb == "ALTER");
  if (object == actual || (object == Object::kTable && counts_as_table)) return Ok();
  return Invalid("Cannot use {0} {1} on {2}, which has type {3}. Did you mean {0} {4}?", verb,
                 ast::ObjectName(object), table.name.ToString(), KindName(table.definition->kind),
                 ast::ObjectName(actual));
}

OptionsOf OptionsOfTable(Object object) {
  switch (object) {
    case Object::kExternalTable:
      return OptionsOf::kExternalTable;
    case Object::kSnapshotTable:
      return OptionsOf::kSnapshot;
    case Object::kView:
      return OptionsOf::kView;
    case Object::kMaterializedView:
      return OptionsOf::kMaterializedView;
    default:
      return OptionsOf::kTable;
  }
}

}  // namespace tarn::jobs
