#include "jobs/cluster/cluster.h"

#include "jobs/cluster/link.h"
#include "storage/data_directory.h"

namespace tarn::jobs {

Status Cluster::Configure(ClusterOptions options) {
  options_ = std::move(options);
  std::string& data = options_.data;
  while (data.size() > 1 && data.ends_with('/')) data.pop_back();
  if (data.starts_with("http://") || data.starts_with("https://")) return Ok();
  // Spark reads a path as a pattern and as a URL.
  if (!data.starts_with('/') || data.find_first_of("*?[]{}\\%#:") != std::string::npos) {
    return Invalid(
        "--cluster-data takes an http or https URL, or the plain, absolute path of a folder");
  }
  TARN_CHECK(directory_.files().CreateFolders(data));
  return ExportFile::RemoveAll(directory_.files(), data);
}

Status Cluster::Attach(std::string_view url, std::optional<int64_t> min_bytes) {
  TARN_TRY(engine::spark::Address address, engine::spark::ParseAddress(url));
  TARN_TRY(std::string scratch, directory_.Folder("tmp"));
  ClusterOptions options = options_;
  options.min_bytes = min_bytes.value_or(options.min_bytes);
  auto link = std::make_shared<ClusterLink>(std::move(address), std::move(options),
                                            directory_.files(), std::move(scratch));
  const std::lock_guard lock(mutex_);
  link_.swap(link);
  return Ok();
}

void Cluster::Detach() {
  std::shared_ptr<ClusterLink> link;  // it goes after the lock is let go
  const std::lock_guard lock(mutex_);
  link_.swap(link);
}

std::shared_ptr<ClusterLink> Cluster::link() const {
  const std::lock_guard lock(mutex_);
  return link_;
}

Result<ReadableFilePtr> Cluster::OpenFile(const std::string& token, std::string_view name) const {
  const std::shared_ptr<ClusterLink> current = link();
  const std::shared_ptr<const Loan> loan = current ? current->FindLoan(token) : nullptr;
  if (!loan) {
    return Error{Reason::kUnauthenticated,
                 "A query's files need the token that came with it, which lasts while it runs."};
  }
  const auto found = loan->files.find(name);
  if (found != loan->files.end()) return found->second->Open();
  return MakeError(Reason::kNotFound, "No such object: {}/{}", kClusterBucket, name);
}

}  // namespace tarn::jobs
