// CREATE and DROP, for tables and views of every kind.
#include "jobs/ddl/ddl.h"
#include "jobs/ddl/definitions.h"
#include "jobs/ddl/table_shape.h"
#include "jobs/ddl/targets.h"
#include "jobs/lineage/recorder.h"
#include "jobs/materialized_view.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "jobs/table_write.h"
#include "jobs/write_plan.h"
#include "sql/analyzer/analyzer.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using ast::Object;
using catalog::Table;
using catalog::TableDraft;
using catalog::TableName;
using From = ast::CreateTable::From;

// One CREATE of a table or a view, once its name is known.
struct NewTable {
  const ast::Creation& head;
  TableName name;
  std::optional<Table> existing;
  Operation operation = Operation::kCreate;

  Outcome Report(const Schema& schema) const {
    Outcome outcome = DdlOutcome("CREATE", head.object, operation, name);
    outcome.statistics["schema"] = SchemaToJson(schema);
    return outcome;
  }

  WriteTarget Target(JsonObject settings) const {
    using enum WriteTarget::Disposition;
    return {.name = name,
            .disposition = head.or_replace ? kReplace : kCreate,
            .settings = std::move(settings)};
  }
};

Result<NewTable> Prepare(Context& context, const ast::Creation& head) {
  NewTable table{head};
  TARN_TRY(table.name, ResolveNewTable(context, head));
  TARN_TRY(table.existing, context.services.catalog.FindTable(context.caller, table.name));
  TARN_TRY(table.operation, CreationOperation(head, table.existing.has_value()));
  if (table.existing && table.operation == Operation::kCreate) {
    return MakeError(Reason::kDuplicate, "Already Exists: Table {}", table.name.ToString());
  }
  return table;
}

// Makes a table or a view that starts with no rows.
Result<Outcome> CreateEmpty(Context& context, NewTable& table, const TableDraft& draft) {
  TARN_TRY(WritePlan plan, PlanWrite(context, table.Target(draft.document), draft.schema));
  Outcome outcome = table.Report(plan.definition().schema());
  if (!context.dry_run) TARN_CHECK(CommitWrite(context, std::move(plan), outcome));
  return outcome;
}

Status ApplyClauses(Context& context, const NewTable& table, const ast::TableShape& shape,
                    TableDraft& draft) {
  TARN_CHECK(ApplyShape(context, shape, table.name, draft));
  return ApplyOptions(context, table.head.options, OptionsOfTable(table.head.object),
                      draft.document);
}

// The schema and settings that LIKE takes from its source.
Result<TableDraft> DraftLike(Context& context, const ast::TableName& source) {
  TARN_TRY(const TableName name, ResolveTableName(context, source.path));
  TARN_TRY(const Table table, context.services.catalog.GetTable(context.caller, name));
  const catalog::TableKind kind = table.definition->kind;
  if (kind != catalog::TableKind::kTable && kind != catalog::TableKind::kSnapshot) {
    return SqlError(source.path.at, "CREATE TABLE LIKE needs a table, but {} has type {}",
                    name.ToSql(), KindName(kind));
  }
  TableDraft draft = table.definition->Draft();
  for (const char* own : {"expirationTime", "snapshotDefinition", "cloneDefinition"}) {
    draft.document.erase(own);
  }
  return draft;
}

Result<Outcome> CreateFromQuery(Context& context, NewTable& table,
                                const ast::CreateTable& statement, TableDraft draft) {
  const auto environment = MakeEnvironment(context);
  TARN_TRY(const sql::Query query,
           sql::AnalyzeQuery(*environment, *statement.query,
                             draft.schema.empty() ? nullptr : &draft.schema));
  if (draft.schema.empty()) {
    TARN_TRY(draft.schema, ResultSchema(query, /*named=*/true));
  }
  TARN_CHECK(ApplyClauses(context, table, statement.shape, draft));
  if (const JsonObject& by_time = ObjectAt(draft.document, "timePartitioning");
      !by_time.empty() && !by_time.contains("field")) {
    return QueryError("A table that is partitioned by ingestion time cannot be created AS a query");
  }
  TARN_CHECK(CompleteDraft(context, table.name, draft));
  lineage::NoteQuery(context, query.relation, draft.schema, lineage::EntityOf(table.name));
  return WriteTable(context, table.Target(std::move(draft.document)), draft.schema,
                    [&](const BatchSink& sink) -> Result<Outcome> {
                      Outcome outcome = table.Report(draft.schema);
                      outcome.statement_type = "CREATE_TABLE_AS_SELECT";
                      TARN_TRY(outcome.cost,
                               StreamQuery(context, query.relation, sink, &outcome.statistics));
                      return outcome;
                    });
}

Result<std::optional<Micros>> SourceTime(Context& context, const ast::TableName& source) {
  if (!source.system_time) return std::nullopt;
  TARN_TRY(const Value time, EvaluateConstant(context, *source.system_time, TypeKind::kTimestamp,
                                              "FOR SYSTEM_TIME AS OF"));
  if (!time.is_null()) return time.integer();
  return SqlError(source.system_time->at, "FOR SYSTEM_TIME AS OF cannot be NULL");
}

// COPY, CLONE and CREATE SNAPSHOT TABLE.
Result<Outcome> CreateByReference(Context& context, NewTable& table,
                                  const ast::CreateTable& statement) {
  const bool snapshot = table.head.object == Object::kSnapshotTable;
  if (snapshot && table.head.or_replace) {
    return SqlError(table.head.name.at, "A snapshot cannot replace a table");
  }
  if (statement.shape.partition_by || !statement.shape.cluster_by.empty()) {
    return SqlError(statement.source.path.at,
                    "COPY and CLONE keep the partitioning and clustering of their source");
  }
  TARN_TRY(const TableName name, ResolveTableName(context, statement.source.path));
  TARN_TRY(const std::optional<Micros> as_of, SourceTime(context, statement.source));
  catalog::Catalog& catalog = context.services.catalog;
  TARN_TRY(const Table source, as_of ? catalog.GetTableAt(context.caller, name, as_of)
                                     : catalog.GetTable(context.caller, name));
  // The source's partitioning is there for the options that depend on it.
  TableDraft draft{.schema = source.schema()};
  if (const Json* by_time = Find(source.definition->document, "timePartitioning")) {
    draft.document["timePartitioning"] = *by_time;
  }
  TARN_CHECK(ApplyClauses(context, table, statement.shape, draft));
  const CopyKind kind = snapshot                        ? CopyKind::kSnapshot
                        : statement.from == From::kCopy ? CopyKind::kCopy
                                                        : CopyKind::kClone;
  TARN_TRY(const Outcome copied,
           CopyTables(context, kind, {&name, 1}, as_of, table.Target(std::move(draft.document))));
  Outcome outcome = table.Report(source.schema());
  outcome.cost = copied.cost;
  return outcome;
}

Status CheckClauses(const ast::CreateTable& statement) {
  const ast::TableShape& shape = statement.shape;
  const SourceLocation at = statement.head.name.at;
  if (statement.from != From::kNothing && !shape.columns.empty()) {
    return SqlError(at, "LIKE, COPY and CLONE cannot be used with a list of columns");
  }
  if (statement.head.object == Object::kExternalTable) {
    return statement.from == From::kNothing
               ? Ok()
               : SqlError(at, "An external table cannot be made with LIKE, COPY or CLONE");
  }
  if (shape.hive_columns) return SqlError(at, "WITH PARTITION COLUMNS is for external tables");
  if (!shape.connection.empty()) return NotImplemented("managed tables WITH CONNECTION");
  if (statement.from == From::kNothing && shape.columns.empty() && !statement.query) {
    return SqlError(at, "No column definitions in CREATE TABLE");
  }
  return Ok();
}

Result<Outcome> Create(Context& context, NewTable& table, const ast::CreateTable& statement,
                       std::string_view text) {
  if (statement.from == From::kCopy || statement.from == From::kClone) {
    return CreateByReference(context, table, statement);
  }
  TableDraft draft;
  if (statement.from == From::kLike) {
    TARN_TRY(draft, DraftLike(context, statement.source));
  } else {
    TARN_TRY(draft.schema, DefineColumns(context, statement.shape.columns, text));
  }
  if (statement.query) return CreateFromQuery(context, table, statement, std::move(draft));
  TARN_CHECK(ApplyClauses(context, table, statement.shape, draft));
  if (table.head.object == Object::kExternalTable) {
    TARN_CHECK(ApplySourceClauses(context, statement.shape,
                                  MutableObject(draft.document, "externalDataConfiguration")));
  }
  TARN_CHECK(CompleteDraft(context, table.name, draft));
  TARN_TRY(const std::vector<std::string> files,
           GetStrings(ObjectAt(draft.document, "externalDataConfiguration"), "sourceUris"));
  lineage::NoteFiles(context, files, draft.schema, table.name);
  return CreateEmpty(context, table, draft);
}

Result<Outcome> Create(Context& context, NewTable& table, const ast::CreateView& statement,
                       std::string_view text) {
  const bool materialized = table.head.object == Object::kMaterializedView;
  if (materialized && !statement.columns.empty()) {
    return SqlError(table.head.name.at, "A materialized view cannot have a list of columns");
  }
  // Analyzed where it stands first, so that an error has its place in the statement.
  TARN_TRY(const sql::Query query,
           sql::AnalyzeQuery(*MakeDefinitionEnvironment(context, table.name.parent()),
                             *statement.query));
  TableDraft draft;
  JsonObject& view = MutableObject(draft.document, materialized ? "materializedView" : "view");
  view["query"] = ast::Unparenthesized(*statement.query).span.In(text);
  if (statement.columns.empty()) {
    TARN_TRY(draft.schema, ResultSchema(query, /*named=*/true));
  } else {
    view["useExplicitColumnNames"] = true;
  }
  for (const ast::NamedOptions& column : statement.columns) {
    draft.schema.push_back({.name = column.name.name});
    TARN_CHECK(ApplyColumnOptions(context, column.options, draft.schema.back()));
  }
  TARN_CHECK(ApplyClauses(context, table, statement.shape, draft));
  TARN_CHECK(CompleteDraft(context, table.name, draft));
  lineage::NoteQuery(context, query.relation, draft.schema, lineage::EntityOf(table.name));
  TARN_TRY(Outcome outcome, CreateEmpty(context, table, draft));
  if (materialized && !context.dry_run) {
    // As in BigQuery, the view exists whether or not its first refresh succeeds.
    const Result<Outcome> refreshed = RefreshMaterializedView(context, table.name);
    if (refreshed.ok()) outcome.cost = refreshed->cost;
  }
  return outcome;
}

// The columns that a statement declares, which the job reports even if it is skipped.
Result<Schema> DeclaredSchema(Context& context, const ast::CreateTable& statement,
                              std::string_view text) {
  if (!statement.query || !statement.shape.columns.empty()) {
    return DefineColumns(context, statement.shape.columns, text);
  }
  TARN_TRY(const sql::Query query, sql::AnalyzeQuery(*MakeEnvironment(context), *statement.query));
  return ResultSchema(query, /*named=*/true);
}

Result<Schema> DeclaredSchema(Context& /*context*/, const ast::CreateView& /*statement*/,
                              std::string_view /*text*/) {
  return Schema();
}

template <typename Statement>
Result<Outcome> CreateUnlessExists(Context& context, const Statement& statement,
                                   std::string_view text) {
  TARN_TRY(NewTable table, Prepare(context, statement.head));
  if (table.operation != Operation::kSkip) {
    Result<Outcome> outcome = Create(context, table, statement, text);
    if (!outcome.Is(Reason::kDuplicate) || !table.head.if_not_exists) return outcome;
    table.operation = Operation::kSkip;  // another job has just made it
  }
  TARN_TRY(const Schema declared, DeclaredSchema(context, statement, text));
  return table.Report(declared.empty() && table.existing ? table.existing->schema() : declared);
}

}  // namespace

Result<Outcome> RunCreateTable(Context& context, const ast::CreateTable& statement,
                               std::string_view text) {
  TARN_CHECK(CheckClauses(statement));
  TARN_TRY(Outcome outcome, CreateUnlessExists(context, statement, text));
  if (statement.query) outcome.statement_type = "CREATE_TABLE_AS_SELECT";
  return outcome;
}

Result<Outcome> RunCreateView(Context& context, const ast::CreateView& statement,
                              std::string_view text) {
  return CreateUnlessExists(context, statement, text);
}

Result<Outcome> RunDropTable(Context& context, const ast::Drop& statement) {
  catalog::Catalog& catalog = context.services.catalog;
  const auto report = [&](Operation operation, const TableName& name) {
    return DdlOutcome("DROP", statement.object, operation, name);
  };
  const std::vector<std::string>& parts = statement.name.parts;
  // Without a default dataset, or in _SESSION, it can only mean a temporary table.
  if (statement.if_exists && parts.size() <= 2 && !context.ResolveTable(parts).ok()) {
    return report(Operation::kSkip, {context.project, "_SESSION", parts.back()});
  }
  TARN_TRY(const TableName name, ResolveTableName(context, statement.name));
  const Result<Table> table = catalog.GetTable(context.caller, name, "bigquery.tables.delete");
  Status dropped = table.ok() ? CheckKind("DROP", statement.object, *table) : table.status();
  if (dropped.ok() && !context.dry_run) dropped = catalog.DeleteTable(context.caller, name);
  if (dropped.Is(Reason::kNotFound) && statement.if_exists) return report(Operation::kSkip, name);
  TARN_CHECK(dropped);
  return report(Operation::kDrop, name);
}

}  // namespace tarn::jobs
