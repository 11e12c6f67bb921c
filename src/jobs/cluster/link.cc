#include "jobs/cluster/link.h"

#include <algorithm>

#include "base/system.h"

namespace tarn::jobs {
namespace {

using engine::spark::Settings;

constexpr Micros kRetention = kHour;
constexpr int64_t kMostRetainedBytes = int64_t{64} << 30;

// Those that change answers, whatever the cluster's defaults are.
Settings SqlSettings() {
  return {{"spark.sql.ansi.enabled", "true"},
          {"spark.sql.session.timeZone", "UTC"},
          {"spark.sql.decimalOperations.allowPrecisionLoss", "false"},
          {"spark.sql.legacy.nullInEmptyListBehavior", "false"},
          {"spark.sql.legacy.statisticalAggregate", "false"},
          {"spark.sql.parser.escapedStringLiterals", "false"},
          {"spark.sql.variable.substitute", "false"},
          {"spark.sql.files.ignoreCorruptFiles", "false"},
          {"spark.sql.files.ignoreMissingFiles", "false"},
          {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"},
          // A file's bounds leave out NaN, and Tarn has pruned already.
          {"spark.sql.parquet.filterPushdown", "false"}};
}

// With these, the Cloud Storage connector asks nobody for credentials and reaches only `root`.
Settings ConnectorSettings(const std::string& root) {
  return {{"fs.gs.impl", "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"},
          {"fs.gs.impl.disable.cache", "true"},  // a cached one would keep another query's token
          {"fs.gs.storage.root.url", root},
          {"fs.gs.auth.type", "UNAUTHENTICATED"},
          {"fs.gs.auth.service.account.enable", "false"},
          {"fs.gs.auth.null.enable", "true"},
          {"fs.gs.status.parallel.enable", "false"},  // it would list the bucket
          {"fs.gs.http.max.retry", "2"}};
}

}  // namespace

ClusterLink::ClusterLink(engine::spark::Address address, ClusterOptions options, FileSystem& files,
                         std::string scratch)
    : address_(std::move(address)),
      options_(std::move(options)),
      scratch_(std::move(scratch)),
      exports_(files) {}

Result<engine::spark::Connection*> ClusterLink::Connect(const Cancellation& cancellation) {
  {
    const std::lock_guard lock(mutex_);
    if (!connection_) {
      TARN_TRY(connection_, engine::spark::Connection::Open(address_));
    }
  }
  Settings settings = SqlSettings();
  if (!is_mounted()) settings.merge(ConnectorSettings(options_.data + "/"));
  TARN_CHECK(connection_->Configure(settings, cancellation));
  return connection_.get();
}

void ClusterLink::Retain(std::span<const ExportFilePtr> files) {
  {
    const std::lock_guard lock(mutex_);
    for (const ExportFilePtr& file : files) last_used_[file] = SteadyNow();
  }
  Expire();
}

std::shared_ptr<const Loan> ClusterLink::Lend(std::span<const ExportFilePtr> files) {
  auto loan = std::make_shared<Loan>(RandomHex(48));
  for (const ExportFilePtr& file : files) loan->files[file->name()] = file;
  const std::lock_guard lock(mutex_);
  loans_[loan->token] = loan;
  return loan;
}

std::shared_ptr<const Loan> ClusterLink::FindLoan(const std::string& token) {
  const std::lock_guard lock(mutex_);
  const auto found = loans_.find(token);
  return found == loans_.end() ? nullptr : found->second.lock();
}

std::string ClusterLink::PathOf(const ExportFile& file) const {
  return is_mounted() ? "file://" + file.path() : Format("gs://{}/{}", kClusterBucket, file.name());
}

Settings ClusterLink::ReadOptions(const Loan& loan) const {
  return is_mounted() ? Settings()
                      : ConnectorSettings(Format("{}/t/{}/", options_.data, loan.token));
}

void ClusterLink::Expire() {
  std::vector<std::pair<Micros, ExportFilePtr>> files;  // removed after the lock is let go
  const std::lock_guard lock(mutex_);
  std::erase_if(loans_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [file, time] : last_used_) files.emplace_back(time, file);
  std::ranges::sort(files, std::greater<>());
  const Micros oldest = SteadyNow() - kRetention;
  int64_t bytes = 0;
  for (const auto& [time, file] : files) {
    bytes += file->bytes();
    if (time < oldest || bytes > kMostRetainedBytes) last_used_.erase(file);
  }
}

}  // namespace tarn::jobs
