#include "jobs/ddl/search_indexes.h"

#include <algorithm>

#include "jobs/ddl/targets.h"

namespace tarn::jobs {
namespace {

using catalog::Table;

std::string IndexResource(const catalog::TableName& table) {
  return table.Resource() + "/indexes/search";
}

Outcome IndexOutcome(std::string_view verb, Operation operation, const Table& table) {
  Outcome outcome = DdlOutcome(verb, ast::Object::kTable, operation, table.name);
  outcome.statement_type = Format("{}_SEARCH_INDEX", verb);
  return outcome;
}

Result<Table> OpenIndexed(Context& context, const ast::Path& path, std::string_view permission) {
  TARN_TRY(const catalog::TableName name, ResolveTableName(context, path));
  TARN_TRY(Table table, context.services.catalog.GetTable(context.caller, name, permission));
  if (table.definition->kind == catalog::TableKind::kTable) return table;
  return SqlError(path.at, "A table of type {} cannot have a search index",
                  KindName(table.definition->kind));
}

// The kinds of value that an index with these options takes.
Result<std::vector<TypeKind>> IndexedKinds(const JsonObject& options) {
  TARN_TRY(const std::vector<std::string> names, GetStrings(options, "dataTypes"));
  std::vector<TypeKind> kinds = {TypeKind::kJson};
  for (const std::string& name : names) {
    const std::optional<TypeKind> kind = KindFromName(name);
    if (kind != TypeKind::kString && kind != TypeKind::kInt64 && kind != TypeKind::kTimestamp) {
      return QueryError("data_types can hold STRING, INT64 and TIMESTAMP, but not {}", name);
    }
    kinds.push_back(*kind);
  }
  if (names.empty()) kinds.push_back(TypeKind::kString);
  return kinds;
}

Result<JsonArray> IndexedColumns(const ast::CreateSearchIndex& statement, const Schema& schema,
                                 const std::vector<TypeKind>& kinds) {
  const auto indexable = [&](const Field& field) {
    return std::ranges::any_of(kinds, [&](TypeKind kind) { return field.type.Contains(kind); });
  };
  JsonArray columns;
  for (const ast::NamedOptions& column : statement.columns) {
    const std::optional<size_t> index = FindField(schema, column.name.name);
    if (!index) return SqlError(column.name.at, "Unrecognized name: {}", column.name.name);
    if (!indexable(schema[*index])) {
      return SqlError(column.name.at, "Column {} has no data of a type that the index takes",
                      column.name.name);
    }
    if (!statement.all_columns) columns.emplace_back(schema[*index].name);
  }
  for (const Field& field : schema) {
    if (statement.all_columns && indexable(field)) columns.emplace_back(field.name);
  }
  if (!columns.empty()) return columns;
  return SqlError(statement.table.at, "The table has no column that the index takes");
}

Result<JsonObject> DefineIndex(Context& context, const ast::CreateSearchIndex& statement,
                               const Schema& schema) {
  JsonObject index{{"name", statement.name.name}, {"analyzer", "LOG_ANALYZER"}};
  TARN_CHECK(ApplyOptions(context, statement.options, OptionsOf::kSearchIndex, index));
  const std::string_view analyzer = StringAt(index, "analyzer");
  if (analyzer != "LOG_ANALYZER" && analyzer != "NO_OP_ANALYZER" &&
      analyzer != "PATTERN_ANALYZER") {
    return QueryError("analyzer must be LOG_ANALYZER, NO_OP_ANALYZER or PATTERN_ANALYZER");
  }
  for (const ast::NamedOptions& column : statement.columns) {
    JsonObject checked;
    TARN_CHECK(ApplyOptions(context, column.options, OptionsOf::kIndexColumn, checked));
  }
  TARN_TRY(const std::vector<TypeKind> kinds, IndexedKinds(index));
  TARN_TRY(index["columns"], IndexedColumns(statement, schema, kinds));
  return index;
}

bool IsCalled(const catalog::ResourcePtr& index, const ast::Identifier& name) {
  return index && EqualsIgnoreCase(StringAt(index->document, "name"), name.name);
}

}  // namespace

catalog::ResourcePtr FindSearchIndex(const Services& services, const catalog::TableName& table) {
  return services.resources.Get(IndexResource(table));
}

Result<Outcome> RunCreateSearchIndex(Context& context, const ast::CreateSearchIndex& statement,
                                     std::string_view text) {
  Services& services = context.services;
  TARN_TRY(const Table table, OpenIndexed(context, statement.table, "bigquery.tables.createIndex"));
  TARN_TRY(JsonObject index, DefineIndex(context, statement, table.schema()));
  index["ddl"] = Format("CREATE SEARCH INDEX `{}` ON `{}`{}", statement.name.name,
                        table.name.ToSql(), statement.definition.In(text));
  Operation operation = Operation::kCreate;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    if (!services.resources.Get(table.resource->name)) {
      return catalog::TableNotFound(table.name, table.location);
    }
    const catalog::ResourcePtr existing = FindSearchIndex(services, table.name);
    if (statement.if_not_exists && IsCalled(existing, statement.name)) {
      operation = Operation::kSkip;
    } else if (existing) {
      return MakeError(Reason::kDuplicate, "Already Exists: Search index {} on table {}",
                       StringAt(existing->document, "name"), table.name.ToString());
    } else if (!context.dry_run) {
      services.resources.Put(batch, {IndexResource(table.name), table.resource->name, index});
    }
    return Ok();
  }));
  return IndexOutcome("CREATE", operation, table);
}

Result<Outcome> RunDropSearchIndex(Context& context, const ast::DropSearchIndex& statement) {
  Services& services = context.services;
  TARN_TRY(const Table table, OpenIndexed(context, statement.table, "bigquery.tables.deleteIndex"));
  bool found = false;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) {
    found = IsCalled(FindSearchIndex(services, table.name), statement.name);
    if (found && !context.dry_run) services.resources.Erase(batch, IndexResource(table.name));
    return Ok();
  }));
  if (!found && !statement.if_exists) {
    return MakeError(Reason::kNotFound, "Not found: Search index {} on table {}",
                     statement.name.name, table.name.ToString());
  }
  return IndexOutcome("DROP", found ? Operation::kDrop : Operation::kSkip, table);
}

}  // namespace tarn::jobs
