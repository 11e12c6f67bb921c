#include "jobs/sessions.h"

#include "base/system.h"
#include "catalog/catalog.h"

namespace tarn::jobs {

Result<std::unique_ptr<Session>> Sessions::Take(const catalog::Caller& caller,
                                                const std::string& id, bool keep) {
  if (id.empty() && !keep) return std::make_unique<Session>();
  const std::lock_guard lock(mutex_);
  if (id.empty()) {
    auto session = std::make_unique<Session>(RandomHex(40));
    entries_[session->id] = {caller.member, services_.clock.Now(), services_.clock.Now()};
    return session;
  }
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.member != caller.member) {
    return Invalid("Session {} has expired and is no longer available.", id);
  }
  if (!found->second.idle) return Invalid("Concurrent jobs in the same session are not allowed.");
  return std::move(found->second.idle);
}

void Sessions::Return(const std::string& id, std::unique_ptr<Session> session) {
  const bool ends = session->id.empty();
  if (ends) End(*session);
  if (id.empty()) return;
  const std::lock_guard lock(mutex_);
  if (ends) {
    entries_.erase(id);
    return;
  }
  Entry& entry = entries_.at(id);
  entry.used = services_.clock.Now();
  entry.idle = std::move(session);
}

Status Sessions::Abort(const catalog::Caller& caller, const std::string& id) {
  TARN_TRY(std::unique_ptr<Session> session, Take(caller, id, false));
  session->id.clear();
  Return(id, std::move(session));
  return Ok();
}

std::optional<Micros> Sessions::Expiry(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? std::nullopt : std::optional(found->second.expiry());
}

void Sessions::End(Session& session) {
  session.transaction.reset();
  if (!session.temporary_dataset) return;
  const Status dropped =
      services_.catalog.DeleteDataset(catalog::Caller::Owner(), *session.temporary_dataset, true);
  if (!dropped.ok())
    Log(Severity::kWarning, "Could not drop temporary tables: " + dropped.error().message);
}

void Sessions::Maintain() {
  const Micros now = services_.clock.Now();
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& item) {
    const Entry& entry = item.second;
    const bool over = entry.idle && now > entry.expiry();
    if (over) End(*entry.idle);
    return over;
  });
}

Status Sessions::DropLeftovers() {
  for (const catalog::ResourcePtr& project : services_.resources.List("projects").items) {
    for (const auto& resource : services_.resources.Below(
             Format("{}/datasets/{}", project->name, catalog::kTemporaryDatasetPrefix))) {
      const catalog::DatasetName name = catalog::TableName::FromResource(resource->name).parent();
      if (name.Resource() == resource->name)
        TARN_CHECK(services_.catalog.DeleteDataset(catalog::Caller::Owner(), name, true));
    }
  }
  return Ok();
}

}  // namespace tarn::jobs
