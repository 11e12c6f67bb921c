#include "jobs/metadata/information_schema.h"

#include <algorithm>

#include "catalog/catalog.h"
#include "jobs/metadata/camel_case.h"
#include "jobs/metadata/views.h"
#include "sql/analyzer/analyzer.h"
#include "sql/syntax/parser.h"
#include "values/column_builder.h"

namespace tarn::jobs {
namespace metadata {

JsonObject With(JsonObject row, const JsonObject& more) {
  for (const auto& member : more) row[member.key()] = member.value();
  return row;
}

Status VisitTables(const Scope& scope, const std::function<Status(const catalog::Table&)>& visit) {
  const Context& context = scope.context;
  for (const catalog::DatasetName& dataset : scope.datasets) {
    TARN_CHECK(
        context.services.access.Check(context.caller, "bigquery.tables.get", dataset.Resource()));
    const auto tables = context.services.catalog.ListTables(context.caller, dataset);
    if (tables.Is(Reason::kNotFound)) continue;  // dropped since it was listed
    TARN_CHECK(tables.status());
    for (const catalog::Table& table : tables->items) TARN_CHECK(visit(table));
  }
  return Ok();
}

JsonObject NameColumns(const catalog::TableName& name) {
  return {
      {"table_catalog", name.project}, {"table_schema", name.dataset}, {"table_name", name.table}};
}

void AddOptions(const AddRow& add, OptionsOf owner, const JsonObject& document) {
  for (const auto& [name, type, value] : ReadOptions(owner, document)) {
    add({{"option_name", name}, {"option_type", type}, {"option_value", value}});
  }
}

Json ProjectNumber(const Scope& scope) {
  const auto project =
      scope.context.services.resources.Get(catalog::ProjectResource(scope.project));
  return project ? Json(IntegerAt(project->document, "projectNumber")) : Json();
}

std::vector<const JsonObject*> ObjectsAt(const JsonObject& object, std::string_view key) {
  std::vector<const JsonObject*> objects;
  for (const Json& item : ArrayAt(object, key)) {
    if (item.is_object()) objects.push_back(&item.get_object());
  }
  return objects;
}

}  // namespace metadata
namespace {

using metadata::Scope;
using metadata::View;

constexpr std::string_view kRegionPrefix = "region-";

// BigQuery's views that Tarn does not have, by how their names start.
constexpr std::string_view kMissingViews[] = {"BI_CAPACIT",    "EFFECTIVE_",     "INSIGHTS",
                                              "ORGANIZATION_", "PROJECT_",       "RECOMMENDATIONS",
                                              "SCHEMATA_",     "SEARCH_INDEX",   "SHARED_DATASET",
                                              "STREAMING_",    "TABLE_STORAGE_", "WRITE_API_"};

std::optional<int64_t> AsInteger(const Json& json) {
  if (json.is_string()) return ParseInteger(json.get_string());
  if (json.is_uint64()) return static_cast<int64_t>(json.get_uint64());
  return json.is_int64() ? std::optional(json.get_int64()) : std::nullopt;
}

void AppendJson(ColumnBuilder& out, const Json* json) {
  const TypeKind kind = out.type().kind();
  const std::optional<int64_t> integer = json == nullptr ? std::nullopt : AsInteger(*json);
  if (kind == TypeKind::kArray) {
    if (json != nullptr && json->is_array()) {
      for (const Json& item : json->get_array()) AppendJson(out.child(0), &item);
    }
    out.CloseNested();
  } else if (json == nullptr) {
    out.AppendNull();
  } else if (kind == TypeKind::kStruct && json->is_object()) {
    for (size_t i = 0; const StructField& field : out.type().fields()) {
      const Json* member = Find(json->get_object(), field.name);
      AppendJson(out.child(i++),
                 member != nullptr ? member : Find(json->get_object(), CamelCase(field.name)));
    }
    out.CloseNested();
  } else if (kind == TypeKind::kString && json->is_string()) {
    out.AppendText(json->get_string());
  } else if (kind == TypeKind::kBool && json->is_bool()) {
    out.Append(json->get_bool());
  } else if (kind == TypeKind::kFloat64 && json->is_number()) {
    out.Append(json->to_number<double>());
  } else if (integer && (kind == TypeKind::kInt64 || kind == TypeKind::kTimestamp)) {
    out.AppendInteger(kind == TypeKind::kTimestamp ? *integer * kMillisecond : *integer);
  } else {
    out.AppendNull();
  }
}

Result<RowsPtr> Produce(const View& view, const Scope& scope) {
  TARN_TRY(const ast::TypePtr columns, ParseType(Format("STRUCT<{}>", view.columns)));
  TARN_TRY(const Type row_type, sql::AnalyzeType(*columns));
  Schema schema = MakeField("", row_type).fields;
  std::vector<ColumnBuilder> builders;
  for (const Field& field : schema) builders.emplace_back(field.type);
  Batch batch;
  TARN_CHECK(view.produce(scope, [&](const JsonObject& row) {
    for (size_t i = 0; i < schema.size(); ++i) AppendJson(builders[i], Find(row, schema[i].name));
    ++batch.rows;
  }));
  for (ColumnBuilder& builder : builders) batch.columns.push_back(builder.Finish());
  return MakeRows(std::move(schema), std::move(batch));
}

Result<const View*> FindView(const std::string& name) {
  for (const std::span<const View> views :
       {metadata::TableViews(), metadata::RoutineViews(), metadata::JobViews(),
        metadata::ReservationViews(), metadata::AccessViews(), metadata::IndexViews(),
        metadata::SessionViews()}) {
    const auto found = std::ranges::find(views, name, &View::name);
    if (found != views.end()) return &*found;
  }
  if (std::ranges::any_of(kMissingViews, [&](auto start) { return name.starts_with(start); })) {
    return NotImplemented(Format("INFORMATION_SCHEMA.{}", name));
  }
  return MakeError(Reason::kNotFound, "Not found: Table INFORMATION_SCHEMA.{}{}", name,
                   name == ToUpper(name) ? "" : ". The names of its views are in upper case");
}

Result<Scope> DatasetScope(Context& context, catalog::DatasetName dataset) {
  TARN_CHECK(context.UseLocation(dataset));
  return Scope{context, dataset.project, context.location, {std::move(dataset)}};
}

Result<Scope> RegionScope(Context& context, const std::string& project, std::string_view region) {
  TARN_TRY(const std::string location, catalog::CanonicalLocation(region));
  if (!context.location.empty() && context.location != location) {
    return MakeError(Reason::kNotFound, "Not found: Dataset {}:{}{} was not found in location {}",
                     project, kRegionPrefix, region, context.location);
  }
  context.location = location;
  Scope scope{context, project, location};
  TARN_TRY(const auto datasets, context.services.catalog.ListDatasets(context.caller, project, {}));
  for (const catalog::ResourcePtr& dataset : datasets.items) {
    if (StringAt(dataset->document, "location") == location) {
      scope.datasets.push_back({project, std::string(dataset->id())});
    }
  }
  return scope;
}

// `qualifier` is what comes before INFORMATION_SCHEMA.
Result<Scope> ScopeOf(Context& context, const View& view, sql::Path qualifier) {
  const bool regional = !qualifier.empty() && StartsWithIgnoreCase(qualifier.back(), kRegionPrefix);
  if (view.name.starts_with("SCHEMATA") && !regional && qualifier.size() <= 1) {
    return RegionScope(context, qualifier.empty() ? context.project : qualifier[0],
                       context.location.empty() ? "US" : context.location);
  }
  if ((view.qualifiers & (regional ? View::kRegion : View::kDataset)) == 0) {
    return Invalid("INFORMATION_SCHEMA.{} must be qualified with {}", view.name,
                   regional ? "a dataset" : "a region, such as `region-us`");
  }
  if (qualifier.empty()) {
    const std::string name = Format("INFORMATION_SCHEMA.{}", view.name);
    TARN_TRY(const catalog::TableName in_default, context.ResolveTable({&name, 1}));
    return DatasetScope(context, in_default.parent());
  }
  TARN_TRY(catalog::DatasetName dataset, context.ResolveDataset(qualifier));
  if (!regional) return DatasetScope(context, std::move(dataset));
  return RegionScope(context, dataset.project, dataset.dataset.substr(kRegionPrefix.size()));
}

}  // namespace

Result<RowsPtr> ReadMetadataView(Context& context, sql::Path path) {
  for (const View& view : metadata::LegacyViews()) {
    if (path.back() != view.name) continue;
    TARN_TRY(const catalog::TableName name, context.ResolveTable(path));
    TARN_TRY(const Scope scope, DatasetScope(context, name.parent()));
    return Produce(view, scope);
  }
  if (path.size() < 2 || path[path.size() - 2] != "INFORMATION_SCHEMA") return nullptr;
  TARN_TRY(const View* view, FindView(path.back()));
  TARN_TRY(const Scope scope, ScopeOf(context, *view, path.first(path.size() - 2)));
  return Produce(*view, scope);
}

}  // namespace tarn::jobs
