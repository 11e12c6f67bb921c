// One attachment to a cluster: its session, and the files that its workers may read.
#pragma once

#include <map>

#include "base/periodic.h"
#include "engine/spark/connect.h"
#include "jobs/cluster/cluster.h"
#include "jobs/exports/exports.h"

namespace tarn::jobs {

// The files of one query. Its token opens them, and nothing else, for as long as it is held.
struct Loan {
  std::string token;
  std::map<std::string, ExportFilePtr, std::less<>> files;  // by name
};

// Thread-safe.
class ClusterLink {
 public:
  ClusterLink(engine::spark::Address address, ClusterOptions options, FileSystem& files,
              std::string scratch);

  int64_t min_bytes() const { return options_.min_bytes; }
  Exports& exports() { return exports_; }
  // For what only this server reads, and for what workers do.
  const std::string& scratch_folder() const { return scratch_; }
  const std::string& export_folder() const { return is_mounted() ? options_.data : scratch_; }

  // The session, set to compute as the lowering expects.
  Result<engine::spark::Connection*> Connect(const Cancellation& cancellation);

  // Keeps `files` for an hour, so that later queries find them written.
  void Retain(std::span<const ExportFilePtr> files);
  std::shared_ptr<const Loan> Lend(std::span<const ExportFilePtr> files);
  // nullptr if there is none.
  std::shared_ptr<const Loan> FindLoan(const std::string& token);

  // How workers name a file, and the options with which they read those of a loan.
  std::string PathOf(const ExportFile& file) const;
  engine::spark::Settings ReadOptions(const Loan& loan) const;

 private:
  bool is_mounted() const { return options_.data.starts_with('/'); }
  void Expire();

  const engine::spark::Address address_;
  const ClusterOptions options_;
  const std::string scratch_;
  Exports exports_;
  std::mutex mutex_;
  std::unique_ptr<engine::spark::Connection> connection_;
  std::map<ExportFilePtr, Micros> last_used_;
  std::map<std::string, std::weak_ptr<const Loan>> loans_;
  Periodic expiry_{kMinute, [this] { Expire(); }};
};

}  // namespace tarn::jobs
