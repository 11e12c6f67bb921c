#include "services/dataproc/driver.h"

#include <algorithm>

#include "base/system.h"
#include "services/dataproc/driver_output.h"
#include "services/engines/work_files.h"

namespace tarn::services::dataproc {
namespace {

Status CopyObject(jobs::Services& services, const catalog::Caller& reader,
                  const catalog::ObjectName& name, const std::string& path) {
  constexpr int64_t kPiece = 4 << 20;
  TARN_TRY(const catalog::Object object, services.buckets.GetObject(reader, name));
  TARN_TRY(const ReadableFilePtr source, services.buckets.ReadObject(reader, object));
  const std::unique_ptr<FileSystem> files = MakeLocalFileSystem(false);
  TARN_TRY(const auto copy, files->Create(path));
  for (int64_t at = 0; at < source->size(); at += kPiece) {
    TARN_TRY(const std::string piece,
             ReadRange(*source, at, std::min(kPiece, source->size() - at)));
    TARN_CHECK(copy->Append(piece));
  }
  return Ok();
}

Result<ChildProcess::Command> Prepare(jobs::Services& services, const SparkCluster& spark,
                                      const DriverRun& run, const std::string& folder) {
  const Workload& workload = run.workload;
  TARN_TRY(ChildProcess::Command command,
           spark.PrepareDriver(folder, workload.properties, workload.log_levels));
  for (const WorkloadFile& file : workload.files) {
    if (!file.object) continue;
    TARN_CHECK(CopyObject(services, {"serviceAccount:" + run.account}, *file.object,
                          Format("{}/{}", command.folder, file.copy)));
  }
  command.arguments.insert(command.arguments.end(), workload.arguments.begin(),
                           workload.arguments.end());
  return command;
}

Status Run(jobs::Services& services, ChildProcess::Command command, const DriverRun& run,
           const std::atomic<bool>& cancelled) {
  DriverOutput output(services, run.output_uri);
  ProcessLog log(services, run.log);
  const auto print = [&](std::string_view lines, bool is_error) {
    output.Add(lines);
    log.Printed(lines, is_error);
  };
  TARN_TRY(const auto driver, Daemon::Start({.command = std::move(command), .print = print}));
  while (!driver->HasEnded(500 * kMillisecond)) {
    if (cancelled) driver->Stop();
    output.Flush();
  }
  output.Flush();
  Status outcome = driver->Wait();
  if (!outcome.Is(Reason::kInvalid)) return outcome;
  return Invalid("{}. The driver's output is in {}.*", Split(outcome.error().message, '\n').front(),
                 run.output_uri);
}

}  // namespace

Status RunDriver(jobs::Services& services, const SparkCluster& spark, const DriverRun& run,
                 const std::atomic<bool>& cancelled) {
  const std::string folder = Format("{}/driver-{}", spark.folder(), RandomHex(12));
  Result<ChildProcess::Command> command = Prepare(services, spark, run, folder);
  Status outcome =
      command.ok() ? Run(services, *std::move(command), run, cancelled) : command.status();
  RemoveWorkFolder(folder);
  return outcome;
}

ProcessLog::Source DataprocLog(const std::string& project, const std::string& log,
                               std::string_view type, JsonObject labels) {
  ProcessLog::Source source{
      .project = project, .output_log = log, .error_log = log, .system_log = log};
  labels["project_id"] = project;
  source.resource["type"] = type;
  source.resource["labels"] = std::move(labels);
  return source;
}

}  // namespace tarn::services::dataproc
