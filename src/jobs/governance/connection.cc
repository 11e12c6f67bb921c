#include "jobs/governance/connection.h"

#include "catalog/governance/kinds.h"

namespace tarn::jobs {

Result<catalog::Caller> FileReader(const Context& context, const JsonObject& external,
                                   std::string_view project, bool defining) {
  TARN_TRY(const std::string reference, GetString(external, "connectionId"));
  if (reference.empty()) return context.caller;
  TARN_TRY(const std::string name, catalog::ConnectionResource(reference, project));
  if (defining)
    TARN_CHECK(
        context.services.access.Check(context.caller, "bigquery.connections.delegate", name));
  const catalog::ResourcePtr connection = context.services.resources.Get(name);
  if (!connection) return MakeError(Reason::kNotFound, "Not found: Connection {}", reference);
  if (!context.location.empty() && !EqualsIgnoreCase(Split(name, '/')[3], context.location)) {
    return MakeError(Reason::kNotFound, "Not found: Connection {} was not found in location {}",
                     reference, context.location);
  }
  catalog::Caller account = context.caller;
  account.member =
      Format("serviceAccount:{}",
             StringAt(ObjectAt(connection->document, "cloudResource"), "serviceAccountId"));
  return account;
}

}  // namespace tarn::jobs
