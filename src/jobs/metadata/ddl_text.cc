#include "jobs/metadata/ddl_text.h"

#include <algorithm>

#include "jobs/ddl/targets.h"
#include "jobs/metadata/views.h"
#include "jobs/remote/remote_function.h"
#include "sql/syntax/lexer.h"
#include "values/text/literal.h"

namespace tarn::jobs::metadata {
namespace {

using catalog::TableKind;
using sql::Routine;
using syntax::QuoteName;

std::string OptionsText(const std::vector<OptionText>& options, bool one_line) {
  std::vector<std::string> items;
  for (const OptionText& option : options)
    items.push_back(Format("{}={}", option.name, option.value));
  if (items.empty()) return "";
  return one_line ? Format(" OPTIONS({})", Join(items, ", "))
                  : Format("\nOPTIONS(\n  {}\n)", Join(items, ",\n  "));
}

std::string ColumnOptions(const Field& field) {
  const JsonObject document{{"description", NullIfEmpty(field.description)},
                            {"roundingMode", NullIfEmpty(field.rounding_mode)}};
  return OptionsText(ReadOptions(OptionsOf::kColumn, document), /*one_line=*/true);
}

std::string LimitsText(const TypeLimits& limits) {
  if (limits.max_length) return Format("({})", *limits.max_length);
  if (!limits.precision) return "";
  return limits.scale.value_or(0) != 0 ? Format("({}, {})", *limits.precision, *limits.scale)
                                       : Format("({})", *limits.precision);
}

std::string ColumnText(const Field& field, bool full);

// `full` adds collations and the options of nested fields.
std::string FieldType(const Field& field, bool full) {
  const bool repeated = field.type.Is(TypeKind::kArray);
  const Type& item = repeated ? field.type.element() : field.type;
  std::string text;
  if (item.Is(TypeKind::kStruct)) {
    std::vector<std::string> fields;
    for (const Field& part : field.fields) fields.push_back(ColumnText(part, full));
    text = Format("STRUCT<{}>", Join(fields, ", "));
  } else {
    text = item.ToString() + LimitsText(field.limits);
    if (full && item.collated()) text += " COLLATE 'und:ci'";
  }
  return repeated ? Format("ARRAY<{}>", text) : text;
}

std::string ColumnText(const Field& field, bool full) {
  std::string text = Format("{} {}", QuoteName(field.name), FieldType(field, full));
  if (!field.default_expression.empty()) text += " DEFAULT " + field.default_expression;
  if (field.required) text += " NOT NULL";
  return full ? text + ColumnOptions(field) : text;
}

std::string NameList(const JsonArray& names) {
  std::vector<std::string> quoted;
  for (const Json& name : names) {
    if (name.is_string()) quoted.push_back(QuoteName(name.get_string()));
  }
  return Join(quoted, ", ");
}

std::string ReferenceText(const JsonObject& table) {
  return QuoteName(Format("{}.{}.{}", StringAt(table, "projectId"), StringAt(table, "datasetId"),
                          StringAt(table, "tableId")));
}

std::string ForeignKeyText(const JsonObject& key) {
  JsonArray own;
  JsonArray referenced;
  for (const JsonObject* pair : ObjectsAt(key, "columnReferences")) {
    own.emplace_back(StringAt(*pair, "referencingColumn"));
    referenced.emplace_back(StringAt(*pair, "referencedColumn"));
  }
  const std::string_view name = StringAt(key, "name");
  const bool named = !name.empty() && !name.starts_with("fk$");
  return Format("{}FOREIGN KEY ({}) REFERENCES {}({}) NOT ENFORCED",
                named ? Format("CONSTRAINT {} ", QuoteName(name)) : "", NameList(own),
                ReferenceText(ObjectAt(key, "referencedTable")), NameList(referenced));
}

std::string ElementsText(const catalog::TableDefinition& table) {
  std::vector<std::string> elements;
  for (const Field& field : table.schema()) elements.push_back(ColumnText(field, /*full=*/true));
  const JsonObject& keys = ObjectAt(table.document, "tableConstraints");
  if (const JsonArray& key = ArrayAt(ObjectAt(keys, "primaryKey"), "columns"); !key.empty()) {
    elements.push_back(Format("PRIMARY KEY ({}) NOT ENFORCED", NameList(key)));
  }
  for (const JsonObject* key : ObjectsAt(keys, "foreignKeys")) {
    elements.push_back(ForeignKeyText(*key));
  }
  return elements.empty() ? "" : Format("\n(\n  {}\n)", Join(elements, ",\n  "));
}

std::string PartitionExpression(const catalog::TableDefinition& table) {
  using Kind = storage::Partitioning::Kind;
  const storage::Partitioning& by = table.layout.partitioning;
  const Field key = by.kind == Kind::kIngestionTime
                        ? MakeField("_PARTITIONTIME", TypeKind::kTimestamp)
                        : table.schema()[by.field];
  const std::string column = QuoteName(key.name);
  if (by.kind == Kind::kIntegerRange) {
    return Format("RANGE_BUCKET({}, GENERATE_ARRAY({}, {}, {}))", column, by.start, by.end,
                  by.interval);
  }
  if (by.unit == storage::Partitioning::Unit::kDay) {
    return key.type.Is(TypeKind::kDate) ? column : Format("DATE({})", column);
  }
  return Format("{}_TRUNC({}, {})", key.type.ToString(), column,
                StringAt(ObjectAt(table.document, "timePartitioning"), "type"));
}

std::string CollationText(const JsonObject& document) {
  const std::string_view collation = StringAt(document, "defaultCollation");
  return collation.empty() ? "" : Format("\nDEFAULT COLLATE {}", QuoteString(collation));
}

std::string LayoutText(const catalog::TableDefinition& table) {
  std::string text;
  if (table.layout.partitioning.kind != storage::Partitioning::Kind::kNone) {
    text += "\nPARTITION BY " + PartitionExpression(table);
  }
  const JsonArray& clustering = ArrayAt(ObjectAt(table.document, "clustering"), "fields");
  return clustering.empty() ? text : Format("{}\nCLUSTER BY {}", text, NameList(clustering));
}

// DDL lists custom hive keys as columns, where the document has them in its prefix:
// "gs://b/t/{day:DATE}". They are taken out of `table`.
std::string TakeHiveColumns(catalog::TableDefinition& table) {
  JsonObject& source = MutableObject(table.document, "externalDataConfiguration");
  if (!source.contains("hivePartitioningOptions")) return "";
  JsonObject& hive = MutableObject(source, "hivePartitioningOptions");
  const std::string prefix(StringAt(hive, "sourceUriPrefix"));
  const size_t keys = prefix.find("/{");
  if (keys == std::string::npos) return "\nWITH PARTITION COLUMNS";
  hive["sourceUriPrefix"] = prefix.substr(0, keys);
  std::vector<std::string> columns;
  std::erase_if(table.layout.schema, [&](const Field& field) {
    if (prefix.find(Format("/{{{}:", field.name)) == std::string::npos) return false;
    columns.push_back(ColumnText(field, /*full=*/false));
    return true;
  });
  return Format("\nWITH PARTITION COLUMNS ({})", Join(columns, ", "));
}

std::string ExternalText(catalog::TableDefinition& table) {
  const std::string hive = TakeHiveColumns(table);
  const std::string_view connection =
      StringAt(ObjectAt(table.document, "externalDataConfiguration"), "connectionId");
  return Format("{}{}{}", ElementsText(table), hive,
                connection.empty() ? "" : "\nWITH CONNECTION " + QuoteName(connection));
}

std::string ViewColumnsText(const catalog::TableDefinition& view) {
  if (!BoolAt(ObjectAt(view.document, "view"), "useExplicitColumnNames")) return "";
  std::vector<std::string> columns;
  for (const Field& field : view.schema()) {
    columns.push_back(QuoteName(field.name) + ColumnOptions(field));
  }
  return Format("\n(\n  {}\n)", Join(columns, ",\n  "));
}

// What comes between a table's name and its options. It leaves `table` as the options should see
// it.
std::string ClausesText(catalog::TableDefinition& table) {
  const JsonObject& document = table.document;
  switch (table.kind) {
    case TableKind::kView:
      return ViewColumnsText(table);
    case TableKind::kMaterializedView:
      return LayoutText(table);
    case TableKind::kExternal:
      return ExternalText(table);
    case TableKind::kSnapshot: {
      const JsonObject& origin = ObjectAt(document, "snapshotDefinition");
      return Format("\nCLONE {}\nFOR SYSTEM_TIME AS OF TIMESTAMP \"{}\"",
                    ReferenceText(ObjectAt(origin, "baseTableReference")),
                    StringAt(origin, "snapshotTime"));
    }
    default:
      return ElementsText(table) + CollationText(document) + LayoutText(table);
  }
}

// Labels are tuples in DDL, though they are STRUCTs in the views of options.
std::string DocumentOptions(OptionsOf owner, const JsonObject& document) {
  std::vector<OptionText> options = ReadOptions(owner, document);
  for (OptionText& option : options) {
    if (option.name != "labels" && option.name != "user_defined_context") continue;
    for (size_t at = 0; (at = option.value.find("STRUCT(", at)) != std::string::npos;) {
      option.value.erase(at, std::string_view("STRUCT").size());
    }
  }
  return OptionsText(options, /*one_line=*/false);
}

}  // namespace

std::string TypeText(const Field& field) { return FieldType(field, /*full=*/false); }

std::string TypeText(const std::optional<Type>& type, bool table) {
  if (!type) return table ? "ANY TABLE" : "ANY TYPE";
  const std::string text = type->ToString();
  return table ? "TABLE" + text.substr(text.find('<')) : text;
}

std::string SchemaDdl(const catalog::DatasetName& name, const JsonObject& document) {
  return Format("CREATE SCHEMA {}{}{};", QuoteName(Format("{}.{}", name.project, name.dataset)),
                CollationText(document), DocumentOptions(OptionsOf::kSchema, document));
}

std::string TableDdl(const catalog::Table& table) {
  catalog::TableDefinition definition = *table.definition;
  const std::string clauses = ClausesText(definition);
  const ast::Object object = ObjectOf(definition.kind);
  const std::string_view query = definition.query();
  return Format("CREATE {} {}{}{}{}{};", ast::ObjectName(object), QuoteName(table.name.ToSql()),
                clauses, DocumentOptions(OptionsOfTable(object), definition.document),
                query.empty() ? "" : "\nAS ", query);
}

std::string_view RoutineKindName(Routine::Kind kind) {
  constexpr std::string_view kNames[] = {"FUNCTION", "AGGREGATE FUNCTION", "TABLE FUNCTION",
                                         "PROCEDURE"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view ModeName(const Routine& routine, const Routine::Parameter& parameter) {
  constexpr std::string_view kNames[] = {"IN", "OUT", "INOUT"};
  return routine.kind == Routine::Kind::kProcedure ? kNames[static_cast<size_t>(parameter.mode)]
                                                   : "";
}

std::string RoutineDdl(const catalog::TableName& name, const Routine& routine,
                       const JsonObject& document) {
  std::vector<std::string> parameters;
  for (const Routine::Parameter& parameter : routine.parameters) {
    const bool output = parameter.mode != Routine::Mode::kIn;
    parameters.push_back(
        Format("{}{} {}{}", output ? Format("{} ", ModeName(routine, parameter)) : "",
               QuoteName(parameter.name), TypeText(parameter.type, parameter.table),
               parameter.aggregated ? "" : " NOT AGGREGATE"));
  }
  std::string text =
      Format("CREATE {} {}.{}.{}({})", RoutineKindName(routine.kind), QuoteName(name.project),
             QuoteName(name.dataset), QuoteName(name.table), Join(parameters, ", "));
  if (routine.result) {
    text += " RETURNS " + TypeText(routine.result, routine.kind == Routine::Kind::kTable);
  }
  if (routine.kind == Routine::Kind::kProcedure) {
    const bool block = StartsWithIgnoreCase(TrimSpace(routine.body), "BEGIN");
    return Format("{}{}\n{};", text, DocumentOptions(OptionsOf::kProcedure, document),
                  block ? routine.body : Format("BEGIN\n{}\nEND", routine.body));
  }
  const std::string options = DocumentOptions(OptionsOf::kFunction, document);
  if (routine.remote) {
    return Format("{}\nREMOTE WITH CONNECTION {}{};", text, QuoteName(ConnectionOf(document)),
                  options);
  }
  const std::string_view level = StringAt(document, "determinismLevel");
  if (routine.javascript && level.ends_with("DETERMINISTIC")) {
    text += level.starts_with("NOT") ? " NOT DETERMINISTIC" : " DETERMINISTIC";
  }
  return routine.javascript
             ? Format("{} LANGUAGE js{}\nAS {};", text, options, QuoteString(routine.body))
             : Format("{}{}\nAS (\n{}\n);", text, options, routine.body);
}

}  // namespace tarn::jobs::metadata
