#include "jobs/ddl/table_shape.h"

#include <algorithm>

#include "jobs/ddl/targets.h"
#include "sql/analyzer/analyzer.h"

namespace tarn::jobs {
namespace {

using catalog::TableDraft;

Status ApplyTypeOptions(Context& context, const ast::Type& type, Field& field) {
  TARN_CHECK(ApplyColumnOptions(context, type.options, field));
  if (type.kind == ast::Type::Kind::kArray) return ApplyTypeOptions(context, *type.element, field);
  for (size_t i = 0; i < type.fields.size() && i < field.fields.size(); ++i) {
    TARN_CHECK(ApplyTypeOptions(context, *type.fields[i].type, field.fields[i]));
  }
  return Ok();
}

// The column's name as the schema spells it.
Result<std::string> ColumnName(const Schema& schema, const ast::Identifier& column) {
  if (const auto index = FindField(schema, column.name)) return schema[*index].name;
  return SqlError(column.at, "Unrecognized name: {}", column.name);
}

Result<JsonArray> ColumnNames(const Schema& schema, const std::vector<ast::Identifier>& columns) {
  JsonArray names;
  for (const ast::Identifier& column : columns) {
    TARN_TRY(const std::string name, ColumnName(schema, column));
    if (std::ranges::count(names, Json(name)) > 0) {
      return SqlError(column.at, "Column {} is listed more than once", name);
    }
    names.emplace_back(name);
  }
  return names;
}

// ---- PARTITION BY

Error BadPartitioning(const ast::Expr& expr) {
  return SqlError(
      expr.at,
      "PARTITION BY expression must be _PARTITIONDATE, DATE(_PARTITIONTIME), "
      "DATE(<timestamp_column>), DATE(<datetime_column>), DATETIME_TRUNC(<datetime_column>, "
      "DAY/HOUR/MONTH/YEAR), a DATE column, TIMESTAMP_TRUNC(<timestamp_column>, "
      "DAY/HOUR/MONTH/YEAR), DATE_TRUNC(<date_column>, MONTH/YEAR), or "
      "RANGE_BUCKET(<int64_column>, GENERATE_ARRAY(<int64_value>, <int64_value>[, "
      "<int64_value>]))");
}

// A column of the table, or one of the two pseudo-columns, which has no name here.
Result<Field> PartitionKey(const Schema& schema, const ast::Expr& expr) {
  const auto* name = expr.As<ast::Name>();
  if (name == nullptr) return BadPartitioning(expr);
  if (EqualsIgnoreCase(name->name, "_PARTITIONTIME")) return Field{.type = TypeKind::kTimestamp};
  if (EqualsIgnoreCase(name->name, "_PARTITIONDATE")) return Field{.type = TypeKind::kDate};
  TARN_TRY(const std::string column, ColumnName(schema, {expr.at, name->name}));
  return schema[*FindField(schema, column)];
}

bool IsCallOf(const ast::Call* call, std::string_view function) {
  return call != nullptr && EqualsIgnoreCase(call->function.ToString(), function);
}

// The unit that `call`, or the bare column if it is null, cuts a key of type `key` into. Empty if
// that is no way to partition.
std::string PartitionUnit(const ast::Call* call, TypeKind key) {
  const bool date = key == TypeKind::kDate;
  if (call == nullptr) return date ? "DAY" : "";
  if (!date && key != TypeKind::kTimestamp && key != TypeKind::kDatetime) return "";
  if (IsCallOf(call, "DATE")) return call->arguments.size() == 1 && !date ? "DAY" : "";
  const bool truncates =
      IsCallOf(call, "DATE_TRUNC") ||
      (!date && (IsCallOf(call, "TIMESTAMP_TRUNC") || IsCallOf(call, "DATETIME_TRUNC")));
  const auto* part = truncates && call->arguments.size() == 2
                         ? call->arguments[1].value->As<ast::Name>()
                         : nullptr;
  const std::string unit = part == nullptr ? "" : ToUpper(part->name);
  const bool allowed =
      unit == "YEAR" || unit == "MONTH" || unit == "DAY" || (unit == "HOUR" && !date);
  return allowed ? unit : "";
}

Result<JsonObject> PartitionRange(Context& context, const ast::Expr& expr) {
  constexpr std::string_view kMembers[] = {"start", "end", "interval"};
  const auto* call = expr.As<ast::Call>();
  if (!IsCallOf(call, "GENERATE_ARRAY") || call->arguments.size() < 2 ||
      call->arguments.size() > 3) {
    return BadPartitioning(expr);
  }
  JsonObject range;
  range["interval"] = "1";
  for (size_t i = 0; i < call->arguments.size(); ++i) {
    TARN_TRY(const Value value, EvaluateConstant(context, *call->arguments[i].value,
                                                 TypeKind::kInt64, "PARTITION BY"));
    if (value.is_null()) return BadPartitioning(expr);
    range[kMembers[i]] = JsonInteger(value.integer());
  }
  return range;
}

Status ApplyPartitioning(Context& context, const ast::Expr& expr, TableDraft& draft) {
  const auto* call = expr.As<ast::Call>();
  if (call != nullptr && call->arguments.empty()) return BadPartitioning(expr);
  TARN_TRY(const Field key,
           PartitionKey(draft.schema, call == nullptr ? expr : *call->arguments[0].value));
  draft.document.erase("timePartitioning");
  draft.document.erase("rangePartitioning");
  JsonObject partitioning;
  if (!key.name.empty()) partitioning["field"] = key.name;
  if (IsCallOf(call, "RANGE_BUCKET") && call->arguments.size() == 2 &&
      key.type.Is(TypeKind::kInt64)) {
    TARN_TRY(partitioning["range"], PartitionRange(context, *call->arguments[1].value));
    draft.document["rangePartitioning"] = std::move(partitioning);
    return Ok();
  }
  const std::string unit = PartitionUnit(call, key.type.kind());
  if (unit.empty()) return BadPartitioning(expr);
  partitioning["type"] = unit;
  draft.document["timePartitioning"] = std::move(partitioning);
  return Ok();
}

// ---- Keys

const JsonArray& PrimaryKey(const JsonObject& document) {
  return ArrayAt(ObjectAt(ObjectAt(document, "tableConstraints"), "primaryKey"), "columns");
}

Status AddPrimaryKey(const ast::Constraint& constraint, JsonArray columns, JsonObject& document) {
  constexpr size_t kMostColumns = 16;
  if (!constraint.name.empty()) return SqlError(constraint.at, "A primary key cannot be named");
  if (!PrimaryKey(document).empty()) {
    return SqlError(constraint.at, "The table already has a primary key");
  }
  if (columns.size() > kMostColumns) {
    return SqlError(constraint.at, "A primary key can have at most {} columns", kMostColumns);
  }
  MutableObject(MutableObject(document, "tableConstraints"), "primaryKey")["columns"] =
      std::move(columns);
  return Ok();
}

const Json* FindForeignKey(const JsonObject& document, std::string_view name) {
  for (const Json& key : ArrayAt(ObjectAt(document, "tableConstraints"), "foreignKeys")) {
    if (key.is_object() && EqualsIgnoreCase(StringAt(key.get_object(), "name"), name)) return &key;
  }
  return nullptr;
}

// A ForeignKey of the REST API, without its name.
Result<JsonObject> DefineForeignKey(Context& context, const ast::Constraint& constraint,
                                    const JsonArray& columns, const catalog::TableName& owner) {
  TARN_TRY(const catalog::TableName name, ResolveTableName(context, constraint.referenced_table));
  if (name == owner) return SqlError(constraint.at, "A foreign key cannot reference its own table");
  TARN_TRY(const catalog::Table table, context.services.catalog.GetTable(context.caller, name));
  TARN_TRY(const JsonArray referenced, ColumnNames(table.schema(), constraint.referenced_columns));
  if (referenced.size() != columns.size()) {
    return SqlError(constraint.at, "A foreign key must reference as many columns as it has");
  }
  if (!std::ranges::is_permutation(referenced, PrimaryKey(table.definition->document))) {
    return SqlError(constraint.at, "A foreign key must reference the primary key of {}",
                    name.ToSql());
  }
  JsonArray pairs;
  for (size_t i = 0; i < columns.size(); ++i) {
    pairs.emplace_back(
        JsonObject{{"referencingColumn", columns[i]}, {"referencedColumn", referenced[i]}});
  }
  return JsonObject{{"referencedTable", ToJson(name)}, {"columnReferences", std::move(pairs)}};
}

// ---- Files

Status ApplyHiveColumns(Context& context, const std::vector<ast::ColumnDefinition>& columns,
                        JsonObject& hive) {
  std::string prefix(StringAt(hive, "sourceUriPrefix"));
  if (prefix.empty()) {
    return QueryError("Hive partitioning needs the option hive_partition_uri_prefix");
  }
  hive["mode"] = columns.empty() ? "AUTO" : "CUSTOM";
  for (const ast::ColumnDefinition& column : columns) {
    TARN_TRY(const Field field, DefineColumn(context, {column.name, column.type}, ""));
    if (!prefix.ends_with('/')) prefix += '/';
    prefix += Format("{{{}:{}}}", field.name,
                     field.type.Is(TypeKind::kInt64) ? "INTEGER" : field.type.ToString());
  }
  hive["sourceUriPrefix"] = prefix;
  return Ok();
}

// Turns the words that OPTIONS takes into those of the REST API.
void RespellSource(JsonObject& source) {
  if (StringAt(source, "sourceFormat") == "JSON") source["sourceFormat"] = "NEWLINE_DELIMITED_JSON";
  if (const std::string_view kind = StringAt(source, "fileSetSpecType"); !kind.empty()) {
    source["fileSetSpecType"] = Format("FILE_SET_SPEC_TYPE_{}", kind);
  }
  JsonObject& csv = source.contains("csvOptions") ? MutableObject(source, "csvOptions") : source;
  if (std::string encoding(StringAt(csv, "encoding")); !encoding.empty()) {
    std::ranges::replace(encoding, '_', '-');
    if (encoding.starts_with("UTF") && !encoding.starts_with("UTF-")) encoding.insert(3, "-");
    csv["encoding"] = encoding;
    if (&csv != &source && StringAt(source, "sourceFormat") == "NEWLINE_DELIMITED_JSON") {
      csv.erase("encoding");
      MutableObject(source, "jsonOptions")["encoding"] = encoding;
    }
  }
}

}  // namespace

Status ApplyColumnOptions(Context& context, const std::vector<ast::Option>& options, Field& field) {
  if (options.empty()) return Ok();
  JsonObject document{{"description", field.description}, {"roundingMode", field.rounding_mode}};
  TARN_CHECK(ApplyOptions(context, options, OptionsOf::kColumn, document));
  field.description = StringAt(document, "description");
  const std::string& mode = field.rounding_mode = StringAt(document, "roundingMode");
  if (mode.empty()) return Ok();
  const Type& item = field.type.Is(TypeKind::kArray) ? field.type.element() : field.type;
  if (!item.Is(TypeKind::kNumeric) && !item.Is(TypeKind::kBigNumeric)) {
    return SqlError(options[0].name.at, "Only NUMERIC and BIGNUMERIC columns have a rounding_mode");
  }
  if (mode == "ROUND_HALF_AWAY_FROM_ZERO" || mode == "ROUND_HALF_EVEN") return Ok();
  return SqlError(options[0].name.at,
                  "rounding_mode must be ROUND_HALF_AWAY_FROM_ZERO or ROUND_HALF_EVEN");
}

Result<Field> DefineColumn(Context& context, const ast::ColumnDefinition& column,
                           std::string_view text) {
  if (column.type->kind == ast::Type::Kind::kArray && column.type->not_null) {
    return SqlError(column.name.at, "NOT NULL cannot be applied to ARRAY field '{}'",
                    column.name.name);
  }
  TARN_TRY(Field field, sql::AnalyzeColumn(column.name.name, *column.type));
  TARN_CHECK(ApplyTypeOptions(context, *column.type, field));
  if (column.default_value) field.default_expression = column.default_value->span.In(text);
  return field;
}

Result<Schema> DefineColumns(Context& context, const std::vector<ast::ColumnDefinition>& columns,
                             std::string_view text) {
  Schema schema;
  for (const ast::ColumnDefinition& column : columns) {
    TARN_TRY(schema.emplace_back(), DefineColumn(context, column, text));
  }
  if (const Status valid = catalog::ValidateSchema(schema); !valid.ok()) {
    return QueryError("{}", valid.error().message);
  }
  return schema;
}

Status ApplyShape(Context& context, const ast::TableShape& shape, const catalog::TableName& name,
                  TableDraft& draft) {
  if (shape.default_collation) draft.document["defaultCollation"] = *shape.default_collation;
  if (shape.partition_by) TARN_CHECK(ApplyPartitioning(context, *shape.partition_by, draft));
  if (!shape.cluster_by.empty()) {
    TARN_TRY(MutableObject(draft.document, "clustering")["fields"],
             ColumnNames(draft.schema, shape.cluster_by));
  }
  for (const ast::Constraint& constraint : shape.constraints) {
    TARN_CHECK(AddConstraint(context, constraint, name, draft));
  }
  return Ok();
}

Status AddConstraint(Context& context, const ast::Constraint& constraint,
                     const catalog::TableName& name, TableDraft& draft) {
  TARN_TRY(JsonArray columns, ColumnNames(draft.schema, constraint.columns));
  if (constraint.referenced_table.empty()) {
    return AddPrimaryKey(constraint, std::move(columns), draft.document);
  }
  std::string key_name = constraint.name.name;
  for (int n = 1; key_name.empty() || FindForeignKey(draft.document, key_name) != nullptr; ++n) {
    if (constraint.if_not_exists) return Ok();
    if (!constraint.name.empty()) {
      return SqlError(constraint.at, "Constraint {} already exists", key_name);
    }
    key_name = Format("fk${}", n);
  }
  TARN_TRY(JsonObject key, DefineForeignKey(context, constraint, columns, name));
  key["name"] = key_name;
  Json& keys = MutableObject(draft.document, "tableConstraints")["foreignKeys"];
  (keys.is_array() ? keys.get_array() : keys.emplace_array()).emplace_back(std::move(key));
  return Ok();
}

bool RemoveForeignKey(JsonObject& document, std::string_view name) {
  const Json* key = FindForeignKey(document, name);
  if (key == nullptr) return false;
  JsonObject& constraints = MutableObject(document, "tableConstraints");
  JsonArray& keys = constraints["foreignKeys"].get_array();
  keys.erase(key);
  if (keys.empty()) constraints.erase("foreignKeys");
  return true;
}

Status ApplySourceClauses(Context& context, const ast::TableShape& shape, JsonObject& source) {
  for (const auto& [member, option] :
       {std::pair("sourceFormat", "format"), std::pair("sourceUris", "uris")}) {
    if (!source.contains(member)) return QueryError("The option {} is required", option);
  }
  RespellSource(source);
  if (!shape.connection.empty()) source["connectionId"] = shape.connection.ToString();
  if (shape.columns.empty()) source["autodetect"] = true;
  if (shape.hive_columns) {
    return ApplyHiveColumns(context, *shape.hive_columns,
                            MutableObject(source, "hivePartitioningOptions"));
  }
  if (!source.contains("hivePartitioningOptions")) return Ok();
  if (context.Tolerate("hive partitioning without WITH PARTITION COLUMNS")) {
    return ApplyHiveColumns(context, {}, MutableObject(source, "hivePartitioningOptions"));
  }
  return QueryError("The options for hive partitioning need WITH PARTITION COLUMNS");
}

}  // namespace tarn::jobs
