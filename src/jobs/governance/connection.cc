#include "jobs/governance/connection.h"

#include "catalog/governance/kinds.h"

namespace tarn::jobs {

Result<catalog::Caller> ConnectionAccount(const Context& context, std::string_view reference,
                                          std::string_view project, std::string_view verb) {
  TARN_TRY(const std::string name, catalog::ConnectionResource(reference, project));
  if (!verb.empty()) {
    TARN_CHECK(context.services.access.Check(context.caller,
                                             Format("bigquery.connections.{}", verb), name));
  }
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

Result<catalog::Caller> FileReader(const Context& context, const JsonObject& external,
                                   std::string_view project, bool defining) {
  TARN_TRY(const std::string reference, GetString(external, "connectionId"));
  if (reference.empty()) return context.caller;
  return ConnectionAccount(context, reference, project, defining ? "delegate" : "");
}

}  // namespace tarn::jobs
