#include "jobs/table_write.h"

#include <algorithm>

#include "jobs/column_mapping.h"
#include "jobs/row_writer.h"
#include "jobs/table_reader.h"
#include "jobs/write_plan.h"

namespace tarn::jobs {

using Disposition = WriteTarget::Disposition;

Result<WriteTarget> WriteTargetFromJson(const JsonObject& configuration, std::string_view project,
                                        Disposition fallback) {
  constexpr std::pair<std::string_view, Disposition> kDispositions[] = {
      {"WRITE_APPEND", Disposition::kAppend},
      {"WRITE_EMPTY", Disposition::kEmpty},
      {"WRITE_TRUNCATE", Disposition::kTruncate},
      {"WRITE_TRUNCATE_DATA", Disposition::kTruncateData}};
  WriteTarget target{.disposition = fallback};
  TARN_TRY(target.name,
           catalog::TableNameFromJson(ObjectAt(configuration, "destinationTable"), project));
  TARN_TRY(const std::string write, GetString(configuration, "writeDisposition"));
  if (!write.empty()) {
    const auto* found =
        std::ranges::find(kDispositions, write, &std::pair<std::string_view, Disposition>::first);
    if (found == std::end(kDispositions))
      return Invalid("Invalid value for writeDisposition: {} is not a valid value", write);
    target.disposition = found->second;
  }
  TARN_TRY(const std::string create, GetString(configuration, "createDisposition"));
  target.may_create = create != "CREATE_NEVER";
  if (target.may_create && !create.empty() && create != "CREATE_IF_NEEDED") {
    return Invalid("Invalid value for createDisposition: {} is not a valid value", create);
  }
  TARN_TRY(const std::vector<std::string> options,
           GetStrings(configuration, "schemaUpdateOptions"));
  for (const std::string& option : options) {
    if (option != "ALLOW_FIELD_ADDITION" && option != "ALLOW_FIELD_RELAXATION") {
      return Invalid("Invalid value for schemaUpdateOptions: {} is not a valid value", option);
    }
    (option == "ALLOW_FIELD_ADDITION" ? target.may_add_fields : target.may_relax_fields) = true;
  }
  const bool keeps_schema = target.disposition == Disposition::kAppend ||
                            target.disposition == Disposition::kTruncateData ||
                            (target.disposition == Disposition::kTruncate &&
                             target.name.table.find('$') != std::string::npos);
  if (!options.empty() && !keeps_schema) {
    return Invalid(
        "Schema update options should only be specified with WRITE_APPEND disposition, or with "
        "WRITE_TRUNCATE disposition on a table partition.");
  }
  target.settings = ObjectAt(configuration, "destinationTableProperties");
  for (const std::string_view key : {"timePartitioning", "rangePartitioning", "clustering"}) {
    if (const Json* value = Find(configuration, key)) target.settings[key] = *value;
  }
  DropNulls(target.settings);
  return target;
}

Result<Outcome> WriteTable(Context& context, const WriteTarget& target, const Schema& schema,
                           const RowProducer& produce, const WriteReport& report) {
  Schema columns = schema;
  const bool carries_partition_time =
      !columns.empty() && columns.back().name == kPartitionTimeCarrier;
  if (carries_partition_time) columns.pop_back();
  TARN_TRY(WritePlan plan, PlanWrite(context, target, columns));
  TARN_TRY(const ColumnMapping mapping,
           ColumnMapping::Make(context, columns, plan.definition().schema()));
  RowWriter writer(context, plan.definition(), plan.partition);
  TARN_TRY(Outcome outcome, produce([&](const Batch& batch) -> Status {
             TARN_TRY(Batch mapped, mapping.Apply(batch));
             if (carries_partition_time) mapped.columns.push_back(batch.columns.back());
             return writer.Add(std::move(mapped));
           }));
  outcome.destination = target.name;
  if (context.dry_run) return outcome;
  TARN_TRY(plan.change.edit.added, writer.Finish());
  if (report)
    report(outcome, writer.rows(),
           catalog::LogicalBytes(plan.change.edit.added, plan.definition().schema()));
  TARN_CHECK(CommitWrite(context, std::move(plan), outcome));
  return outcome;
}

}  // namespace tarn::jobs
