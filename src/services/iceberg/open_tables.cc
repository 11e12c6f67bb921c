#include "services/iceberg/open_tables.h"

#include "base/system.h"
#include "catalog/catalog.h"
#include "jobs/table_reader.h"
#include "storage/data_directory.h"

namespace tarn::services::iceberg {
namespace {

constexpr std::string_view kPermission = "bigquery.tables.getData";
constexpr Micros kLeaseLifetime = kHour;
constexpr size_t kMostLeases = 100'000;

}  // namespace

OpenTables::OpenTables(const Host& host)
    : services_(host.services), exports_(host.services.directory.files()) {}

Result<Lease> OpenTables::Load(const catalog::Caller& caller, const catalog::TableName& name) {
  TARN_TRY(const catalog::Table table, services_.catalog.GetTable(caller, name, kPermission));
  TARN_CHECK(jobs::RequireRows(table));
  Lease lease{.token = RandomHex(48),
              .caller = caller,
              .table = name,
              .table_created = table.resource->created};
  TARN_TRY(lease.files, Export(table));
  const std::lock_guard lock(mutex_);
  lease.expires = services_.clock.Now() + kLeaseLifetime;
  tokens_.push_back(lease.token);
  return leases_[lease.token] = lease;
}

Result<ReadableFilePtr> OpenTables::Open(const std::string& token, std::string_view object) {
  TARN_TRY(const Lease lease, FindLease(token));
  TARN_TRY(const catalog::Table table,
           services_.catalog.GetTable(lease.caller, lease.table, kPermission));
  if (table.resource->created != lease.table_created) {
    return MakeError(Reason::kNotFound, "Table {} was replaced. Load it again.",
                     lease.table.ToString());
  }
  return lease.files->Open(object);
}

Status OpenTables::Tick() {
  std::vector<Lease> ended;  // their files are removed after the lock is let go
  const std::lock_guard lock(mutex_);
  const Micros now = services_.clock.Now();
  while (!tokens_.empty() &&
         (tokens_.size() > kMostLeases || leases_.at(tokens_.front()).expires <= now)) {
    ended.push_back(std::move(leases_.extract(tokens_.front()).mapped()));
    tokens_.pop_front();
  }
  std::erase_if(latest_, [](const auto& entry) {
    const std::shared_ptr<Latest>& latest = entry.second;
    if (latest.use_count() > 1) return false;
    const std::lock_guard idle(latest->mutex);
    return latest->files.expired();
  });
  return Ok();
}

Result<std::shared_ptr<const TableExport>> OpenTables::Export(const catalog::Table& table) {
  std::shared_ptr<Latest> latest;
  {
    const std::lock_guard lock(mutex_);
    latest = latest_.try_emplace(table.name, std::make_shared<Latest>()).first->second;
  }
  const std::lock_guard lock(latest->mutex);
  TARN_TRY(auto made, TableExport::Make(services_, exports_, table, latest->files.lock()));
  latest->files = made;
  return made;
}

Result<Lease> OpenTables::FindLease(const std::string& token) {
  const std::lock_guard lock(mutex_);
  const auto found = leases_.find(token);
  if (found != leases_.end() && found->second.expires > services_.clock.Now()) return found->second;
  return Error{Reason::kUnauthenticated,
               "An Iceberg table's files need the token that came with the table, which lasts an "
               "hour. Load the table again."};
}

}  // namespace tarn::services::iceberg
