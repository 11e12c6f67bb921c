#include "services/logging/export.h"

#include "jobs/transfer/transfer.h"

namespace tarn::services {
namespace {

std::string Lines(std::span<const JsonObject> rows) {
  std::string text;
  for (const JsonObject& row : rows) text.append(ToText(row)).push_back('\n');
  return text;
}

}  // namespace

Status LoadRows(jobs::Services& services, const catalog::Caller& caller,
                const catalog::TableName& table, std::span<const JsonObject> rows,
                JsonObject load) {
  load["destinationTable"] = catalog::ToJson(table);
  load["sourceFormat"] = "NEWLINE_DELIMITED_JSON";
  jobs::DetachedContext detached(services, caller, table.project);
  return jobs::RunLoad(detached.context, load, MakeMemoryFile(Lines(rows))).status();
}

Status WriteRows(jobs::Services& services, const catalog::Caller& caller,
                 const catalog::ObjectName& object, std::span<const JsonObject> rows) {
  TARN_TRY(const auto writer,
           services.buckets.WriteObject(caller, object, {{"contentType", "application/json"}},
                                        {.generation_match = 0}));
  TARN_CHECK(writer->Append(Lines(rows)));
  return writer->Finish().status();
}

}  // namespace tarn::services
