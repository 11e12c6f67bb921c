#include "services/dataproc/workload.h"

#include <algorithm>

#include "services/dataproc/fields.h"

namespace tarn::services::dataproc {
namespace {

// Google's public copies of the BigQuery connector, for which Tarn has its own data source.
constexpr std::string_view kConnectorJars = "gs://spark-lib/bigquery/";
constexpr std::string_view kSharedSettings = "args jarFileUris fileUris archiveUris";

// "gs://bucket/name", which "#FOLDER" (for an archive) and "#GENERATION" may follow.
Result<WorkloadFile> ReadFileUri(std::string_view uri) {
  if (uri.starts_with("file:/") && uri.find(',') == std::string_view::npos) {
    return WorkloadFile{std::string(uri)};
  }
  if (!uri.starts_with("gs://")) return Invalid("\"{}\" is not a gs:// or file:// URI", uri);
  std::vector<std::string_view> parts = Split(uri, '#');
  WorkloadFile file;
  TARN_TRY(file.object, catalog::ParseStorageUri(parts.front()));
  if (parts.size() > 1) file.object->generation = ParseInteger(parts.back());
  if (file.object->generation) parts.pop_back();
  file.copy = file.object->name.substr(file.object->name.rfind('/') + 1);
  file.argument = Format("./{}{}{}", file.copy, parts.size() > 1 ? "#" : "",
                         parts.size() > 1 ? parts.back() : "");
  // Spark would read these as lists and patterns.
  if (parts.size() > 2 || file.copy.find_first_not_of('.') == std::string::npos ||
      file.argument.find_first_of(",*?[]{}:\\") != std::string::npos) {
    return Invalid("{} does not end in a plain file name", uri);
  }
  return file;
}

Result<std::string> AddFile(Workload& workload, std::string_view uri) {
  TARN_TRY(WorkloadFile file, ReadFileUri(uri));
  for (const WorkloadFile& other : workload.files) {
    if (file.object && other.copy == file.copy &&
        (other.object->bucket != file.object->bucket || other.object->name != file.object->name)) {
      return Invalid("Two of the job's files are called {}", file.copy);
    }
  }
  return workload.files.emplace_back(std::move(file)).argument;
}

Status AddFileLists(Workload& workload, const JsonObject& program) {
  constexpr std::pair<const char*, const char*> kLists[] = {{"pythonFileUris", "--py-files"},
                                                            {"jarFileUris", "--jars"},
                                                            {"fileUris", "--files"},
                                                            {"archiveUris", "--archives"}};
  for (const auto& [key, flag] : kLists) {
    TARN_TRY(const std::vector<std::string> uris, GetStrings(program, key));
    std::vector<std::string> names;
    for (const std::string& uri : uris) {
      if (uri.starts_with(kConnectorJars)) continue;
      TARN_TRY(names.emplace_back(), AddFile(workload, uri));
    }
    if (!names.empty())
      workload.arguments.insert(workload.arguments.end(), {flag, Join(names, ",")});
  }
  return Ok();
}

Status AddPythonMain(Workload& workload, const JsonObject& program) {
  TARN_TRY(const std::string uri, GetString(program, "mainPythonFileUri"));
  if (uri.empty()) return Invalid("mainPythonFileUri is required");
  TARN_TRY(const std::string main, AddFile(workload, uri));
  if (!main.ends_with(".py")) return Invalid("mainPythonFileUri must name a .py file");
  workload.arguments.push_back(main);
  return Ok();
}

Status AddJavaMain(Workload& workload, const JsonObject& program) {
  TARN_TRY(const std::string jar, GetString(program, "mainJarFileUri"));
  TARN_TRY(const std::string name, GetString(program, "mainClass"));
  if (jar.empty() == name.empty()) return Invalid("Give one of mainJarFileUri and mainClass");
  if (jar.empty()) {
    workload.arguments.insert(workload.arguments.end(), {"--class=" + name, "spark-internal"});
    return Ok();
  }
  TARN_TRY(workload.arguments.emplace_back(), AddFile(workload, jar));
  return Ok();
}

// `kind` is "Job" or "Batch". Gives the member of `document` that holds the program.
Result<const JsonObject*> ReadProgram(const JsonObject& document, std::string_view kind,
                                      std::string_view more_settings, Workload& workload) {
  const std::string python = Format("pyspark{}", kind);
  const std::string java = Format("spark{}", kind);
  const bool is_python = Find(document, python) != nullptr;
  if (is_python == (Find(document, java) != nullptr)) {
    return Invalid("Give one of {} and {}", python, java);
  }
  const std::string known =
      Format("{} {} {}", kSharedSettings, more_settings,
             is_python ? "mainPythonFileUri pythonFileUris" : "mainJarFileUri mainClass");
  TARN_TRY(const JsonObject* program, GetSection(document, is_python ? python : java, known));
  TARN_CHECK(AddFileLists(workload, *program));
  TARN_CHECK(is_python ? AddPythonMain(workload, *program) : AddJavaMain(workload, *program));
  TARN_TRY(const std::vector<std::string> own, GetStrings(*program, "args"));
  workload.arguments.insert(workload.arguments.end(), own.begin(), own.end());
  for (const std::string& argument : workload.arguments) {
    if (argument.find('\0') != std::string::npos) return Invalid("An argument holds a zero byte");
  }
  return program;
}

Result<Properties> ReadLogLevels(const JsonObject& program) {
  constexpr std::string_view kLevels[] = {"ALL",  "TRACE", "DEBUG", "INFO",
                                          "WARN", "ERROR", "FATAL", "OFF"};
  TARN_TRY(const JsonObject* logging, GetSection(program, "loggingConfig", "driverLogLevels"));
  TARN_TRY(Properties levels, GetProperties(*logging, "driverLogLevels"));
  for (const auto& [package, level] : levels) {
    if (std::ranges::count(kLevels, level) == 0) return Invalid("{} is not a log level", level);
  }
  return levels;
}

}  // namespace

Result<Workload> Workload::OfJob(const JsonObject& job) {
  Workload workload;
  TARN_TRY(const JsonObject* program,
           ReadProgram(job, "Job", "properties loggingConfig", workload));
  TARN_TRY(workload.log_levels, ReadLogLevels(*program));
  TARN_TRY(workload.properties, GetProperties(*program, "properties"));
  TARN_CHECK(CheckSparkProperties(workload.properties));
  return workload;
}

Result<Workload> Workload::OfBatch(const JsonObject& batch) {
  Workload workload;
  TARN_CHECK(ReadProgram(batch, "Batch", "", workload));
  TARN_TRY(const JsonObject* runtime, GetSection(batch, "runtimeConfig", "version properties"));
  TARN_TRY(workload.properties, GetProperties(*runtime, "properties"));
  TARN_CHECK(CheckSparkProperties(workload.properties));
  return workload;
}

}  // namespace tarn::services::dataproc
