#include "jobs/ddl/indexes.h"

#include <algorithm>

#include "jobs/ddl/table_shape.h"
#include "jobs/ddl/targets.h"

namespace tarn::jobs {
namespace {

using catalog::Table;

using ast::IndexKind;

std::string_view NameOf(IndexKind kind) { return kind == IndexKind::kSearch ? "Search" : "Vector"; }

std::string IndexResource(const catalog::TableName& table, IndexKind kind) {
  return Format("{}/indexes/{}", table.Resource(), ToLower(NameOf(kind)));
}

Outcome IndexOutcome(std::string_view verb, IndexKind kind, Operation operation,
                     const Table& table) {
  Outcome outcome = DdlOutcome(verb, ast::Object::kTable, operation, table.name);
  outcome.statement_type = Format("{}_{}_INDEX", verb, ToUpper(NameOf(kind)));
  return outcome;
}

Result<Table> OpenIndexed(Context& context, const ast::Path& path, std::string_view permission) {
  TARN_TRY(const catalog::TableName name, ResolveTableName(context, path));
  TARN_TRY(Table table, context.services.catalog.GetTable(context.caller, name, permission));
  if (table.definition->kind == catalog::TableKind::kTable) return table;
  return SqlError(path.at, "A table of type {} cannot have an index",
                  KindName(table.definition->kind));
}

Result<JsonArray> IndexedColumns(const ast::CreateIndex& statement, const Schema& schema,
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

Result<JsonObject> DefineSearchIndex(Context& context, const ast::CreateIndex& statement,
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

Status CheckVectorOptions(const JsonObject& index) {
  const std::string_view type = StringAt(index, "indexType");
  if (type != "IVF" && type != "TREE_AH") return QueryError("index_type must be IVF or TREE_AH");
  const std::string_view distance = StringAt(index, "distanceType");
  if (distance != "EUCLIDEAN" && distance != "COSINE" && distance != "DOT_PRODUCT") {
    return QueryError("distance_type must be EUCLIDEAN, COSINE or DOT_PRODUCT");
  }
  const bool ivf = type == "IVF";
  if (index.contains(ivf ? "treeAhOptions" : "ivfOptions")) {
    return QueryError("An index of type {} takes no {}", type,
                      ivf ? "tree_ah_options" : "ivf_options");
  }
  if (ParseJsonObject(StringAt(index, ivf ? "ivfOptions" : "treeAhOptions")).ok()) return Ok();
  return QueryError("{}_options must be a JSON object", ToLower(type));
}

Result<JsonObject> DefineVectorIndex(Context& context, const ast::CreateIndex& statement,
                                     const Table& table) {
  JsonObject index{{"name", statement.name.name}, {"distanceType", "EUCLIDEAN"}};
  TARN_CHECK(ApplyOptions(context, statement.options, OptionsOf::kVectorIndex, index));
  TARN_CHECK(CheckVectorOptions(index));
  const ast::Identifier& column = statement.columns[0].name;
  const std::optional<size_t> position = FindField(table.schema(), column.name);
  if (statement.columns.size() > 1 || !position ||
      table.schema()[*position].type != Type::Array(TypeKind::kFloat64)) {
    return SqlError(column.at, "A vector index is on one column, of type ARRAY<FLOAT64>");
  }
  for (const ast::Identifier& stored : statement.stored) {
    if (!FindField(table.schema(), stored.name))
      return SqlError(stored.at, "Unrecognized name: {}", stored.name);
  }
  if (statement.partition_by) {
    catalog::TableDraft draft = table.definition->Draft();
    TARN_CHECK(ApplyShape(context, {.partition_by = statement.partition_by}, table.name, draft));
    if (!catalog::Define(std::move(draft), table.definition.get()).ok()) {
      return SqlError(statement.partition_by->at, "An index must be partitioned as its table is");
    }
  }
  index["columns"] = JsonArray{Json(table.schema()[*position].name)};
  return index;
}

bool IsCalled(const catalog::ResourcePtr& index, const ast::Identifier& name) {
  return index && EqualsIgnoreCase(StringAt(index->document, "name"), name.name);
}

}  // namespace

Result<std::vector<TypeKind>> IndexedKinds(const JsonObject& index) {
  TARN_TRY(const std::vector<std::string> names, GetStrings(index, "dataTypes"));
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

catalog::ResourcePtr FindIndex(const Services& services, const catalog::TableName& table,
                               IndexKind kind) {
  return services.resources.Get(IndexResource(table, kind));
}

Result<Outcome> RunCreateIndex(Context& context, const ast::CreateIndex& statement,
                               std::string_view text) {
  Services& services = context.services;
  TARN_TRY(const Table table, OpenIndexed(context, statement.table, "bigquery.tables.createIndex"));
  const IndexKind kind = statement.kind;
  if (statement.or_replace && statement.if_not_exists) {
    return SqlError(statement.name.at,
                    "CREATE INDEX cannot have both OR REPLACE and IF NOT EXISTS");
  }
  TARN_TRY(JsonObject index, kind == IndexKind::kSearch
                                 ? DefineSearchIndex(context, statement, table.schema())
                                 : DefineVectorIndex(context, statement, table));
  index["ddl"] = Format("CREATE {} INDEX `{}` ON `{}`{}", ToUpper(NameOf(kind)),
                        statement.name.name, table.name.ToSql(), statement.definition.In(text));
  Operation operation = Operation::kCreate;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) -> Status {
    if (!services.resources.Get(table.resource->name)) {
      return catalog::TableNotFound(table.name, table.location);
    }
    const catalog::ResourcePtr existing = FindIndex(services, table.name, kind);
    if (IsCalled(existing, statement.name) && (statement.if_not_exists || statement.or_replace)) {
      operation = statement.or_replace ? Operation::kReplace : Operation::kSkip;
    } else if (existing) {
      return MakeError(Reason::kDuplicate, "Already Exists: {} index {} on table {}", NameOf(kind),
                       StringAt(existing->document, "name"), table.name.ToString());
    }
    if (operation != Operation::kSkip && !context.dry_run) {
      services.resources.Put(batch, {IndexResource(table.name, kind), table.resource->name, index});
    }
    return Ok();
  }));
  return IndexOutcome("CREATE", kind, operation, table);
}

Result<Outcome> RunDropIndex(Context& context, const ast::DropIndex& statement) {
  Services& services = context.services;
  TARN_TRY(const Table table, OpenIndexed(context, statement.table, "bigquery.tables.deleteIndex"));
  bool found = false;
  TARN_CHECK(services.meta.Commit([&](storage::WriteBatch& batch) {
    found = IsCalled(FindIndex(services, table.name, statement.kind), statement.name);
    if (found && !context.dry_run)
      services.resources.Erase(batch, IndexResource(table.name, statement.kind));
    return Ok();
  }));
  if (!found && !statement.if_exists) {
    return MakeError(Reason::kNotFound, "Not found: {} index {} on table {}",
                     NameOf(statement.kind), statement.name.name, table.name.ToString());
  }
  return IndexOutcome("DROP", statement.kind, found ? Operation::kDrop : Operation::kSkip, table);
}

}  // namespace tarn::jobs
