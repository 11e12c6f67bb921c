// The views of routines.
#include "catalog/catalog.h"
#include "jobs/ddl/definitions.h"
#include "jobs/ddl/options.h"
#include "jobs/metadata/ddl_text.h"
#include "jobs/metadata/views.h"
#include "jobs/remote/remote_function.h"

namespace tarn::jobs::metadata {
namespace {

using sql::Routine;

struct StoredRoutine {
  catalog::TableName name;
  const catalog::Resource& resource;
  Routine routine;

  Json ResultType() const {
    if (!routine.result) return {};
    return Json(TypeText(routine.result, routine.kind == Routine::Kind::kTable));
  }
};

template <void (*kRows)(const StoredRoutine&, const AddRow&)>
Status ForRoutines(const Scope& scope, const AddRow& add) {
  for (const catalog::DatasetName& dataset : scope.datasets) {
    TARN_CHECK(scope.context.services.access.Check(scope.context.caller, "bigquery.routines.get",
                                                   dataset.Resource()));
    const auto listed = scope.context.services.catalog.ListRoutines(scope.context.caller, dataset);
    if (listed.Is(Reason::kNotFound)) continue;  // dropped since it was listed
    TARN_CHECK(listed.status());
    for (const catalog::ResourcePtr& resource : listed->items) {
      StoredRoutine stored{{dataset.project, dataset.dataset, std::string(resource->id())},
                           *resource};
      TARN_TRY(stored.routine, DescribeRoutine(stored.name, resource->document));
      const JsonObject name{{"specific_catalog", dataset.project},
                            {"specific_schema", dataset.dataset},
                            {"specific_name", stored.name.table}};
      kRows(stored, [&](const JsonObject& row) { add(With(name, row)); });
    }
  }
  return Ok();
}

void Routines(const StoredRoutine& stored, const AddRow& add) {
  const auto& [name, resource, routine] = stored;
  const std::string_view level = StringAt(resource.document, "determinismLevel");
  add({{"routine_catalog", name.project},
       {"routine_schema", name.dataset},
       {"routine_name", name.table},
       {"routine_type", RoutineKindName(routine.kind)},
       {"data_type", stored.ResultType()},
       {"routine_body", routine.javascript || routine.remote ? "EXTERNAL" : "SQL"},
       {"routine_definition", routine.body},
       {"external_language", NullIfEmpty(routine.javascript ? "JAVASCRIPT" : "")},
       {"is_deterministic", NullIfEmpty(level.empty() ? "" : YesNo(level == "DETERMINISTIC"))},
       {"connection", NullIfEmpty(ConnectionOf(resource.document))},
       {"created", resource.created / kMillisecond},
       {"last_altered", resource.updated / kMillisecond},
       {"ddl", RoutineDdl(name, routine, resource.document)}});
}

void RoutineOptions(const StoredRoutine& stored, const AddRow& add) {
  const bool procedure = stored.routine.kind == Routine::Kind::kProcedure;
  AddOptions(add, procedure ? OptionsOf::kProcedure : OptionsOf::kFunction,
             stored.resource.document);
}

void Parameters(const StoredRoutine& stored, const AddRow& add) {
  if (stored.routine.result) {
    add({{"ordinal_position", 0}, {"is_result", "YES"}, {"data_type", stored.ResultType()}});
  }
  for (int position = 1; const Routine::Parameter& parameter : stored.routine.parameters) {
    add({{"ordinal_position", position++},
         {"parameter_mode", NullIfEmpty(ModeName(stored.routine, parameter))},
         {"is_result", "NO"},
         {"parameter_name", parameter.name},
         {"data_type", TypeText(parameter.type, parameter.table)}});
  }
}

constexpr View kViews[] = {
    {"ROUTINES", View::kEither,
     "specific_catalog STRING, specific_schema STRING, specific_name STRING, "
     "routine_catalog STRING, routine_schema STRING, routine_name STRING, routine_type STRING, "
     "data_type STRING, routine_body STRING, routine_definition STRING, external_language STRING, "
     "is_deterministic STRING, security_type STRING, created TIMESTAMP, last_altered TIMESTAMP, "
     "ddl STRING, connection STRING",
     ForRoutines<Routines>},
    {"ROUTINE_OPTIONS", View::kEither,
     "specific_catalog STRING, specific_schema STRING, specific_name STRING, option_name STRING, "
     "option_type STRING, option_value STRING",
     ForRoutines<RoutineOptions>},
    {"PARAMETERS", View::kEither,
     "specific_catalog STRING, specific_schema STRING, specific_name STRING, "
     "ordinal_position INT64, parameter_mode STRING, is_result STRING, parameter_name STRING, "
     "data_type STRING, parameter_default STRING, is_aggregate STRING",
     ForRoutines<Parameters>},
};

}  // namespace

std::span<const View> RoutineViews() { return kViews; }

}  // namespace tarn::jobs::metadata
