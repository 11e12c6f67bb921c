#include "services/dataproc/spark_settings.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/system.h"
#include "services/engines/work_files.h"

namespace tarn::services::dataproc {
namespace {

// Each is a property, or the start of several.
constexpr std::string_view kReserved =
    "spark.api.mode spark.authenticate spark.connect.authenticate spark.connect.grpc.binding "
    "spark.dataproc spark.deploy spark.driver.bindAddress spark.driver.host "
    "spark.hadoop.fs.gs.auth spark.hadoop.fs.gs.client.type spark.hadoop.fs.gs.grpc "
    "spark.hadoop.fs.gs.impl spark.hadoop.fs.gs.proxy spark.hadoop.fs.gs.storage "
    "spark.hadoop.fs.gs.token spark.hadoop.google.cloud spark.kubernetes spark.master "
    "spark.network.crypto spark.org.apache.spark.ui spark.remote spark.shuffle.service spark.ssl "
    "spark.submit.deployMode spark.ui.enabled spark.ui.filters spark.worker spark.yarn";

bool IsReserved(std::string_view name) {
  return std::ranges::any_of(Split(kReserved, ' '), [&](std::string_view start) {
    return name.starts_with(start) && (name.size() == start.size() || name[start.size()] == '.');
  });
}

Status CheckCount(const Properties& properties, const char* name, int most) {
  const auto found = properties.find(name);
  if (found == properties.end()) return Ok();
  const int64_t count = ParseInteger(found->second).value_or(0);
  if (count >= 1 && count <= most) return Ok();
  return Invalid("{} must be from 1 to {} on this machine, not {}", name, most, found->second);
}

// As java.util.Properties reads it.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : text) {
    if (c <= ' ' || std::string_view("\\=:#!").find(c) != std::string_view::npos) {
      escaped += Format("\\u{:04x}", c);
    } else {
      escaped += static_cast<char>(c);
    }
  }
  return escaped;
}

Status WriteProperties(const std::string& path, const Properties& properties) {
  std::string text;
  for (const auto& [name, value] : properties) {
    text += Format("{}={}\n", Escaped(name), Escaped(value));
  }
  return WriteWorkFile(path, text);
}

Properties LogSettings(Properties levels) {
  // SparkProcess follows what the first three say.
  levels.insert({{"org.apache.spark.deploy.master.Master", "INFO"},
                 {"org.apache.spark.deploy.worker.Worker", "INFO"},
                 {"org.apache.spark.sql.connect.service.SparkConnectServer", "INFO"},
                 {"org.apache.hadoop.util.NativeCodeLoader", "ERROR"},
                 {"root", "WARN"}});
  Properties settings = {
      {"rootLogger.level", levels.extract("root").mapped()},
      {"rootLogger.appenderRef.console.ref", "console"},
      {"appender.console.type", "Console"},
      {"appender.console.name", "console"},
      {"appender.console.target", "SYSTEM_ERR"},
      {"appender.console.layout.type", "PatternLayout"},
      {"appender.console.layout.pattern", "%d{yy/MM/dd HH:mm:ss} %p %c{1}: %m%n%ex"}};
  for (const auto& [package, level] : levels) {
    const std::string logger = Format("logger.l{}", settings.size());
    settings.insert({{logger + ".name", package}, {logger + ".level", level}});
  }
  return settings;
}

}  // namespace

Result<Properties> GetProperties(const JsonObject& object, std::string_view key) {
  TARN_CHECK(GetObject(object, key));
  const JsonObject& given = ObjectAt(object, key);
  Properties properties;
  for (const auto& member : given) {
    TARN_TRY(properties[member.key()], GetString(given, member.key()));
  }
  return properties;
}

Status CheckSparkProperties(const Properties& properties) {
  for (const auto& [name, value] : properties) {
    if (!name.starts_with("spark.") || IsReserved(name)) {
      return NotImplemented(Format("setting the property {}", name));
    }
  }
  TARN_CHECK(CheckCount(properties, kExecutorInstances, MostWorkers()));
  return CheckCount(properties, kExecutorCores, 1024);
}

int CountProperty(const Properties& properties, const char* name, int fallback) {
  const auto found = properties.find(name);
  return found == properties.end() ? fallback : static_cast<int>(*ParseInteger(found->second));
}

int MostWorkers() {
  constexpr int64_t kBytesOfAWorker = int64_t{1} << 30;
  return std::max<int>(2, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kBytesOfAWorker);
}

int MachineCores() { return std::max<int>(1, std::thread::hardware_concurrency()); }

std::string ExecutorMemory(int cores) { return Format("{}m", 512 * (cores + 1)); }

Properties DefaultProperties() {
  return {{"spark.dynamicAllocation.enabled", "true"},
          {"spark.dynamicAllocation.initialExecutors", "1"},
          {"spark.dynamicAllocation.shuffleTracking.enabled", "true"},
          {"spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"},
          {"spark.sql.shuffle.partitions", std::to_string(2 * MachineCores())},
          {"spark.ui.showConsoleProgress", "false"},
          // The connector's own buffers of 64 MB would soon fill a small heap.
          {"spark.hadoop.fs.gs.outputstream.upload.chunk.size", "8388608"}};
}

Properties FixedProperties(const std::string& secret, const std::string& storage_endpoint) {
  return {{"spark.authenticate", "true"},
          {"spark.authenticate.secret", secret},
          {"spark.driver.host", "127.0.0.1"},
          {"spark.driver.bindAddress", "127.0.0.1"},
          {"spark.master.rest.enabled", "false"},
          {"spark.deploy.maxExecutorRetries", "-1"},
          {"spark.ui.enabled", "false"},
          // A master and a worker always serve pages, so those ask for a key that no one is given.
          {"spark.ui.filters", "org.apache.spark.ui.JWSFilter"},
          {"spark.org.apache.spark.ui.JWSFilter.param.secretKey", RandomHex(64)},
          {"spark.hadoop.fs.gs.impl", "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"},
          {"spark.hadoop.fs.AbstractFileSystem.gs.impl",
           "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFS"},
          {"spark.hadoop.fs.gs.storage.root.url", storage_endpoint + "/"},
          // The endpoint says who is calling, so the connector looks for no credentials.
          {"spark.hadoop.fs.gs.auth.service.account.enable", "false"},
          {"spark.hadoop.fs.gs.auth.null.enable", "true"}};
}

Status WriteSparkConfiguration(const std::string& folder, const Properties& properties,
                               const Properties& log_levels) {
  TARN_CHECK(WriteProperties(folder + "/spark-defaults.conf", properties));
  return WriteProperties(folder + "/log4j2.properties", LogSettings(log_levels));
}

}  // namespace tarn::services::dataproc
