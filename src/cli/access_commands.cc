// `tarn authorize` and `tarn explain-access`.
#include <algorithm>

#include "api/bigquery/paths.h"
#include "catalog/buckets.h"
#include "catalog/table.h"
#include "cli/client.h"
#include "cli/terminal.h"

namespace tarn::cli {
namespace {

struct Subject {
  std::string resource;
  std::vector<std::string> usual_permissions;
};

// "gs://BUCKET", a resource name, "[PROJECT:]DATASET" or "[PROJECT.]DATASET.TABLE".
Result<Subject> ParseSubject(const Client& client, const std::string& text) {
  if (text.starts_with("gs://")) {
    TARN_TRY(const catalog::ObjectName name, catalog::ParseStorageUri(text));
    return Subject{catalog::BucketResource(name.bucket),
                   {"storage.objects.list", "storage.objects.get", "storage.objects.create"}};
  }
  if (text.find('/') != std::string::npos) return Subject{text};
  if (text.find('.') == std::string::npos) {
    return Subject{client.DatasetNamed(text).Resource(),
                   {"bigquery.tables.list", "bigquery.tables.getData", "bigquery.tables.create"}};
  }
  TARN_TRY(const catalog::TableName table, client.TableNamed(text));
  return Subject{table.Resource(), {"bigquery.tables.getData", "bigquery.tables.updateData"}};
}

Status Explain(const Client& client, const std::string& member, const std::string& resource,
               const std::vector<std::string>& permissions) {
  JsonObject question{{"member", member}, {"resource", resource}};
  question["permissions"] = JsonArray(permissions.begin(), permissions.end());
  TARN_TRY(const JsonObject reply, client.Call("POST", "/tarn/v1/access:explain", question));
  for (const Json& item : ArrayAt(reply, "permissions")) {
    const JsonObject& answer = item.get_object();
    const JsonObject& grant = ObjectAt(answer, "grant");
    const std::string_view permission = StringAt(answer, "permission");
    if (!grant.empty()) {
      Print(Format("yes  {}: {} has {} on {}\n", permission, StringAt(grant, "member"),
                   StringAt(grant, "role"), StringAt(grant, "resource")));
      continue;
    }
    TARN_TRY(const auto roles, GetStrings(answer, "rolesThatWouldGiveIt"));
    Print(Format("no   {}: {}\n", permission,
                 roles.empty() ? "no predefined role gives it"
                               : Format("on {} it needs one of {}", resource, Join(roles, ", "))));
  }
  return Ok();
}

}  // namespace

Status Authorize(const ClientOptions& client, const std::string& view, const std::string& dataset) {
  TARN_TRY(const Client found, Client::Find(client));
  TARN_TRY(const catalog::TableName name, found.TableNamed(view));
  TARN_TRY(const JsonObject table, found.Call("GET", api::bigquery::PathOf(name.Resource())));
  if (!StringAt(table, "type").ends_with("VIEW")) return Invalid("{} is not a view", name.ToSql());
  const catalog::DatasetName source = found.DatasetNamed(dataset);
  const std::string path = api::bigquery::PathOf(source.Resource());
  TARN_TRY(const JsonObject current, found.Call("GET", path));
  JsonObject patch;
  JsonArray& access = patch["access"].emplace_array() = ArrayAt(current, "access");
  const auto is_the_view = [&](const Json& entry) {
    return ObjectAt(entry.get_object(), "view") == catalog::ToJson(name);
  };
  if (std::ranges::none_of(access, is_the_view)) {
    access.emplace_back(JsonObject{{"view", catalog::ToJson(name)}});
    api::http::Fields headers;
    headers.Add("If-Match", StringAt(current, "etag"));
    TARN_CHECK(found.Send("PATCH", path, *MakeMemoryFile(ToText(patch)), std::move(headers)));
  }
  Print(Format("{} may read {}\n", name.ToSql(), source.ToString()));
  return Ok();
}

Status ExplainAccess(const ClientOptions& client, const ExplainOptions& options) {
  TARN_TRY(const Client found, Client::Find(client));
  TARN_TRY(const Subject subject, ParseSubject(found, options.resource));
  if (!options.permissions.empty()) {
    return Explain(found, options.member, subject.resource, options.permissions);
  }
  if (subject.usual_permissions.empty()) return Invalid("Name a permission with --permission");
  TARN_CHECK(Explain(found, options.member, subject.resource, subject.usual_permissions));
  if (!subject.resource.starts_with("projects/")) return Ok();
  return Explain(found, options.member, catalog::ProjectResource(found.project()),
                 {"bigquery.jobs.create"});
}

}  // namespace tarn::cli
