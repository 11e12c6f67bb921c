// What the files of this folder share: how a metadata view is defined.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catalog/table.h"
#include "jobs/context.h"
#include "jobs/ddl/options.h"

namespace tarn::jobs::metadata {

// What a view's qualifier selects.
struct Scope {
  Context& context;
  std::string project;
  std::string location;
  std::vector<catalog::DatasetName> datasets;  // one, or all of the project's in `location`
};

// Takes a row as an object with a member for each column that is not NULL. Values are as the REST
// API spells them: an integer may be a string, a time is in milliseconds, and a nested field may be
// in camel case.
using AddRow = std::function<void(const JsonObject& row)>;

struct View {
  enum Qualifiers : uint8_t { kDataset = 1, kRegion = 2, kEither = kDataset | kRegion };

  std::string_view name;
  Qualifiers qualifiers;
  std::string_view columns;  // as in CREATE TABLE
  Status (*produce)(const Scope& scope, const AddRow& add);
};

// Datasets, tables and their columns, options and keys.
std::span<const View> TableViews();
std::span<const View> LegacyViews();  // __TABLES__ and its kin, which stand in a dataset
std::span<const View> RoutineViews();
std::span<const View> JobViews();
std::span<const View> ReservationViews();
std::span<const View> AccessViews();
std::span<const View> IndexViews();
std::span<const View> SessionViews();

// Each table of the scope. `accessDenied` unless the caller may list and describe them.
Status VisitTables(const Scope& scope, const std::function<Status(const catalog::Table&)>& visit);
// table_catalog, table_schema and table_name.
JsonObject NameColumns(const catalog::TableName& name);

inline const char* YesNo(bool yes) { return yes ? "YES" : "NO"; }
inline Json NullIfEmpty(std::string_view text) { return text.empty() ? Json() : Json(text); }
// `row` with the members of `more`.
JsonObject With(JsonObject row, const JsonObject& more);
// A row of option_name, option_type and option_value for each that `document` has set.
void AddOptions(const AddRow& add, OptionsOf owner, const JsonObject& document);
Json ProjectNumber(const Scope& scope);
// The `labels` of a resource, as an array of keys and values.
JsonArray LabelsOf(const JsonObject& resource);
// The objects in the array at `key`.
std::vector<const JsonObject*> ObjectsAt(const JsonObject& object, std::string_view key);

}  // namespace tarn::jobs::metadata
