#include "services/assets/inventory.h"

#include <algorithm>
#include <map>

#include "catalog/governance/roles.h"
#include "services/assets/snapshot.h"
#include "services/logging/export.h"
#include "services/logging/journal.h"

namespace tarn::services::assets {
namespace {

using Documents = std::vector<JsonObject>;

std::string Verb(std::string_view action, Content content) {
  return Format("{}{}", action, content == Content::kIamPolicy ? "IamPolicy" : "Resource");
}

Result<Documents> Describe(jobs::Services& services, const catalog::Caller& caller,
                           const Selection& selection, std::string_view action) {
  TARN_TRY(const std::vector<Asset> assets,
           TakeSnapshot(services, caller, selection, Verb(action, selection.content)));
  Documents documents;
  for (const Asset& asset : assets) {
    if (selection.content == Content::kIamPolicy && PolicyOf(asset).empty()) continue;
    documents.push_back(AssetToJson(services, asset, selection.content));
  }
  return documents;
}

// ---- Search ----

// What both kinds of result say of where an asset is.
JsonObject Whereabouts(const Asset& asset) {
  JsonObject result{{"assetType", asset.TypeName()}, {"organization", catalog::kOrganization}};
  JsonArray folders;
  for (const std::string& container : asset.ancestors) {
    if (container.starts_with("projects/")) result["project"] = NumberedName(container);
    if (container.starts_with("folders/")) folders.emplace_back(container);
  }
  if (!folders.empty()) result["folders"] = std::move(folders);
  return result;
}

JsonObject SearchResult(jobs::Services& services, const Asset& asset) {
  const catalog::Resource& resource = *asset.resource;
  const JsonObject data = DataOf(services, asset);
  JsonObject result = Whereabouts(asset);
  result["name"] = FullResourceName(resource.name);
  const std::string_view title =
      StringAt(data, data.contains("displayName") ? "displayName" : "friendlyName");
  result["displayName"] = title.empty() ? resource.id() : title;
  for (const char* key : {"description", "labels", "state", "location"}) {
    if (const Json* value = Find(data, key)) result[key] = *value;
  }
  result.emplace("location", "global");
  result["createTime"] = FormatRfc3339(resource.created);
  result["updateTime"] = FormatRfc3339(resource.updated);
  if (const ResourceType* parent = TypeOfResource(resource.parent)) {
    result["parentFullResourceName"] = FullResourceName(resource.parent);
    result["parentAssetType"] = Asset{.type = parent}.TypeName();
  }
  return result;
}

// ":" already looks for a part of a text, so the stars of "*part*" add nothing.
Filter::Adapt SearchFields(std::string_view members) {
  return [known = Filter::OnlyMembers(members)](Restriction& restriction) {
    if (restriction.comparator == ":" && restriction.value != "*") {
      if (restriction.value.starts_with('*')) restriction.value.erase(0, 1);
      if (restriction.value.ends_with('*')) restriction.value.pop_back();
    }
    return known(restriction);
  };
}

// ---- Export ----

constexpr std::string_view kTableSchema = R"({"fields": [
  {"name": "name", "type": "STRING"},
  {"name": "asset_type", "type": "STRING"},
  {"name": "resource", "type": "RECORD", "fields": [
    {"name": "discovery_name", "type": "STRING"}, {"name": "parent", "type": "STRING"},
    {"name": "data", "type": "STRING"}, {"name": "location", "type": "STRING"}]},
  {"name": "iam_policy", "type": "RECORD", "fields": [
    {"name": "etag", "type": "STRING"},
    {"name": "bindings", "type": "RECORD", "mode": "REPEATED", "fields": [
      {"name": "role", "type": "STRING"}, {"name": "members", "type": "STRING", "mode": "REPEATED"}]}]},
  {"name": "ancestors", "type": "STRING", "mode": "REPEATED"},
  {"name": "update_time", "type": "TIMESTAMP"}]})";

void Rename(JsonObject& object, std::string_view from, std::string_view to) {
  if (!object.contains(from)) return;
  Json value = std::move(object[from]);
  object.erase(from);
  object[to] = std::move(value);
}

// Exports spell the Asset's own members as its proto does.
void ToExportNames(JsonObject& asset) {
  Rename(asset, "assetType", "asset_type");
  Rename(asset, "updateTime", "update_time");
  Rename(asset, "iamPolicy", "iam_policy");
  if (asset.contains("resource"))
    Rename(MutableObject(asset, "resource"), "discoveryName", "discovery_name");
}

Status CheckPerimeter(const jobs::Services& services, const std::string& scope,
                      const std::string& to) {
  return scope.starts_with("projects/") ? services.access.CheckTransfer("cloudasset", scope, to)
                                        : Ok();
}

Status ExportToTable(jobs::Services& services, const catalog::Caller& caller,
                     const std::string& scope, const JsonObject& destination, Documents rows) {
  TARN_CHECK(RefuseUnknown(destination, "bigqueryDestination", "dataset table force"));
  TARN_TRY(const bool force, GetBool(destination, "force"));
  auto table = catalog::TableName::FromResource(StringAt(destination, "dataset"));
  if (table.parent().Resource() != StringAt(destination, "dataset")) {
    return Invalid("bigqueryDestination.dataset must be projects/PROJECT/datasets/DATASET");
  }
  table.table = StringAt(destination, "table");
  TARN_CHECK(CheckPerimeter(services, scope, table.parent().Resource()));
  for (JsonObject& row : rows) {
    if (!row.contains("resource")) continue;
    Json& data = MutableObject(row, "resource")["data"];
    data = ToText(data);
  }
  JsonObject load{{"writeDisposition", force ? "WRITE_TRUNCATE" : "WRITE_EMPTY"},
                  {"ignoreUnknownValues", true}};
  TARN_TRY(load["schema"], ParseJson(kTableSchema));
  return LoadRows(services, caller, table, rows, std::move(load));
}

Status ExportToObjects(jobs::Services& services, const catalog::Caller& caller,
                       const std::string& scope, const JsonObject& destination, Documents rows) {
  TARN_CHECK(RefuseUnknown(destination, "gcsDestination", "uri uriPrefix"));
  const bool by_type = StringAt(destination, "uri").empty();
  TARN_TRY(const catalog::ObjectName object,
           catalog::ParseStorageUri(StringAt(destination, by_type ? "uriPrefix" : "uri")));
  TARN_CHECK(CheckPerimeter(services, scope, catalog::BucketResource(object.bucket)));
  if (!by_type) return WriteRows(services, caller, object, rows);
  std::map<std::string, Documents> groups;
  const std::string_view slash = object.name.empty() || object.name.ends_with('/') ? "" : "/";
  for (JsonObject& row : rows) {
    groups[Format("{}{}{}/0", object.name, slash, StringAt(row, "asset_type"))].push_back(
        std::move(row));
  }
  for (const auto& [name, group] : groups)
    TARN_CHECK(WriteRows(services, caller, {object.bucket, name}, group));
  return Ok();
}

}  // namespace

Result<Content> ContentFromName(std::string_view name) {
  if (name.empty() || name == "CONTENT_TYPE_UNSPECIFIED") return Content::kNames;
  if (name == "RESOURCE") return Content::kResource;
  if (name == "IAM_POLICY") return Content::kIamPolicy;
  return NotImplemented(Format("the asset content type {}", name));
}

Result<Documents> ListAssets(jobs::Services& services, const catalog::Caller& caller,
                             const Selection& selection) {
  return Describe(services, caller, selection, "list");
}

Result<Documents> ReadHistory(jobs::Services& services, const catalog::Caller& caller,
                              const Selection& selection, std::span<const std::string> full_names,
                              TimeSpan window) {
  constexpr size_t kMostNames = 100;
  TARN_CHECK(CheckScope(services, caller, selection.scope, Verb("export", selection.content)));
  if (full_names.empty() || full_names.size() > kMostNames)
    return Invalid("Name 1 to {} assets", kMostNames);
  if (window.first > window.last) return Invalid("The time window ends before it starts");
  struct State {
    Micros from;
    Asset asset;
    bool deleted;
  };
  std::map<std::string, std::vector<State>> lives;
  TARN_CHECK(ReadChanges(services, selection.scope, INT64_MAX,
                         [&](Micros time, Asset asset, bool deleted) {
                           const std::string name = FullResourceName(asset.resource->name);
                           if (std::ranges::count(full_names, name) > 0)
                             lives[name].push_back({time, std::move(asset), deleted});
                         }));
  Documents history;
  for (const auto& [name, states] : lives) {
    for (size_t i = 0; i < states.size(); ++i) {
      const Micros until = i + 1 < states.size() ? states[i + 1].from : INT64_MAX;
      if (states[i].from > window.last || until <= window.first) continue;
      JsonObject& state = history.emplace_back();
      state["asset"] = AssetToJson(services, states[i].asset,
                                   states[i].deleted ? Content::kNames : selection.content);
      if (states[i].deleted) state["deleted"] = true;
      MutableObject(state, "window")["startTime"] = ExactTime(states[i].from);
      if (until != INT64_MAX) MutableObject(state, "window")["endTime"] = ExactTime(until);
    }
  }
  return history;
}

Result<Documents> SearchResources(jobs::Services& services, const catalog::Caller& caller,
                                  const Selection& selection, std::string_view query) {
  TARN_TRY(const std::vector<Asset> assets,
           TakeSnapshot(services, caller, selection, "searchAllResources"));
  TARN_TRY(
      const Filter filter,
      Filter::Parse(
          query,
          SearchFields("name displayName description location labels state createTime updateTime "
                       "project folders organization parentFullResourceName parentAssetType")));
  Documents results;
  for (const Asset& asset : assets) {
    if (JsonObject result = SearchResult(services, asset); filter.Matches(result))
      results.push_back(std::move(result));
  }
  return results;
}

// Each binding is tested by itself, and a result shows those that pass.
Result<Documents> SearchPolicies(jobs::Services& services, const catalog::Caller& caller,
                                 const Selection& selection, std::string_view query) {
  TARN_TRY(const std::vector<Asset> assets,
           TakeSnapshot(services, caller, selection, "searchAllIamPolicies"));
  std::vector<std::string> permissions;  // that the query asks about
  const Filter::Adapt known =
      SearchFields("policy roles memberTypes resource project folders organization");
  TARN_TRY(const Filter filter, Filter::Parse(query, [&](Restriction& restriction) {
             if (Join(restriction.path, ".") != "policy.role.permissions")
               return known(restriction);
             if (restriction.value.find('*') != std::string::npos)
               return Status(NotImplemented("wildcards in policy.role.permissions"));
             permissions.push_back(restriction.value);
             restriction = {{"permissions"}, "=", restriction.value};
             return Ok();
           }));
  Documents results;
  for (const Asset& asset : assets) {
    const JsonObject policy = PolicyOf(asset);
    JsonObject result = Whereabouts(asset);
    result["resource"] = FullResourceName(asset.resource->name);
    JsonArray matching;
    for (const Json& binding : ArrayAt(policy, "bindings")) {
      const std::string_view role = StringAt(binding.get_object(), "role");
      JsonArray member_types;
      for (const Json& member : ArrayAt(binding.get_object(), "members")) {
        member_types.emplace_back(Split(member.get_string(), ':').front());
      }
      JsonArray given;
      for (const std::string& permission : permissions) {
        if (catalog::RoleGives(services.resources, role, permission))
          given.emplace_back(permission);
      }
      JsonObject searched = result;
      searched["policy"] = binding;
      searched["roles"] = role;
      searched["memberTypes"] = std::move(member_types);
      searched["permissions"] = std::move(given);
      if (filter.Matches(searched)) matching.push_back(binding);
    }
    if (matching.empty()) continue;
    MutableObject(result, "policy")["bindings"] = std::move(matching);
    results.push_back(std::move(result));
  }
  return results;
}

Status Export(jobs::Services& services, const catalog::Caller& caller, const Selection& selection,
              const JsonObject& output) {
  TARN_TRY(Documents rows, Describe(services, caller, selection, "export"));
  std::ranges::for_each(rows, ToExportNames);
  const JsonObject& table = ObjectAt(output, "bigqueryDestination");
  const JsonObject& objects = ObjectAt(output, "gcsDestination");
  if (table.empty() == objects.empty())
    return Invalid("outputConfig needs a gcsDestination or a bigqueryDestination");
  return table.empty()
             ? ExportToObjects(services, caller, selection.scope, objects, std::move(rows))
             : ExportToTable(services, caller, selection.scope, table, std::move(rows));
}

}  // namespace tarn::services::assets
