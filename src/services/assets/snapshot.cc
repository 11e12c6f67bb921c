#include "services/assets/snapshot.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "catalog/catalog.h"
#include "catalog/governance/kinds.h"
#include "catalog/governance/policy.h"
#include "catalog/settings.h"
#include "services/logging/journal.h"
#include "services/logging/log_store.h"

namespace tarn::services::assets {
namespace {

using catalog::ResourcePtr;

std::optional<Asset> AssetIn(const jobs::Services& services, const std::string& scope,
                             ResourcePtr resource) {
  const ResourceType* type = TypeOfResource(resource->name);
  if (type == nullptr || !type->is_asset || BoolAt(resource->internal, "deleted"))
    return std::nullopt;
  std::vector<std::string> ancestors =
      Ancestry(services.resources, ContainerOf(resource->name, resource->parent));
  if (std::ranges::count(ancestors, scope) == 0) return std::nullopt;
  return Asset{std::move(resource), type, std::move(ancestors)};
}

Result<std::vector<Asset>> AssetsAt(jobs::Services& services, const Selection& selection) {
  std::vector<Asset> assets;
  if (!selection.time) {
    for (const char* prefix :
         {"accessPolicies/", "buckets/", "folders/", "organizations/", "projects/"}) {
      for (ResourcePtr& resource : services.resources.Below(prefix)) {
        if (auto asset = AssetIn(services, selection.scope, std::move(resource)))
          assets.push_back(*std::move(asset));
      }
    }
    return assets;
  }
  const Micros now = services.clock.Now();
  if (*selection.time > now + kMinute ||
      *selection.time < now - logging::kRequiredRetentionDays * kDay) {
    return Invalid("The time must be within the last {} days", logging::kRequiredRetentionDays);
  }
  std::map<std::string, Asset> by_name;
  TARN_CHECK(ReadChanges(services, selection.scope, *selection.time,
                         [&](Micros /*time*/, Asset asset, bool deleted) {
                           const std::string name = asset.resource->name;
                           by_name.erase(name);
                           if (!deleted) by_name.emplace(name, std::move(asset));
                         }));
  for (auto& [name, asset] : by_name) assets.push_back(std::move(asset));
  return assets;
}

}  // namespace

Result<std::vector<Asset>> TakeSnapshot(jobs::Services& services, const catalog::Caller& caller,
                                        const Selection& selection, std::string_view verb) {
  TARN_CHECK(CheckScope(services, caller, selection.scope, verb));
  TARN_TRY(std::vector<Asset> assets, AssetsAt(services, selection));
  if (selection.types.empty()) return assets;
  const RE2 wanted(Join(selection.types, "|"), RE2::Quiet);
  if (!wanted.ok()) return Invalid("Invalid asset type: {}", wanted.error());
  std::erase_if(assets,
                [&](const Asset& asset) { return !RE2::FullMatch(asset.TypeName(), wanted); });
  return assets;
}

Status CheckScope(const jobs::Services& services, const catalog::Caller& caller,
                  const std::string& scope, std::string_view verb) {
  TARN_CHECK(CheckContainerName(scope));
  return services.access.Check(caller, Format("cloudasset.assets.{}", verb), scope);
}

Status ReadChanges(jobs::Services& services, const std::string& scope, Micros last,
                   const std::function<void(Micros, Asset, bool)>& visit) {
  return ReadJournal(services.meta, catalog::kHistoryPrefix, {0, last},
                     [&](const JournalRecord& record) -> Result<bool> {
                       TARN_TRY(JsonObject change, ParseJsonObject(record.value));
                       const bool deleted = !change.contains("resource");
                       JsonObject state = std::move(MutableObject(change, "resource"));
                       state["parent"] = StringAt(change, "parent");
                       auto resource =
                           std::make_shared<const catalog::Resource>(catalog::ResourceFromJson(
                               std::string(StringAt(change, "name")), std::move(state)));
                       if (auto asset = AssetIn(services, scope, std::move(resource)))
                         visit(record.time, *std::move(asset), deleted);
                       return true;
                     });
}

JsonObject DataOf(jobs::Services& services, const Asset& asset) {
  const catalog::Resource& resource = *asset.resource;
  const std::string_view collection = asset.type->collection;
  if (collection == "datasets") return catalog::DatasetToJson(resource);
  if (collection == "routines") return catalog::RoutineToJson(resource);
  if (collection != "tables") {
    JsonObject data = resource.document;
    data["name"] = asset.type->service == "storage" ? resource.id() : resource.name;
    return data;
  }
  const auto name = catalog::TableName::FromResource(resource.name);
  const Result<catalog::Table> table = services.catalog.GetTable(catalog::Caller::Owner(), name);
  JsonObject data{{"kind", "bigquery#table"}, {"id", name.ToString()}};
  data["tableReference"] = ToJson(name);
  if (!table.ok() || table->resource->etag != resource.etag) return data;
  // What changes with the rows is not the asset's, and a row policy would hide it.
  data = ToJson(*table);
  catalog::EraseMembers(data,
                        "lastModifiedTime numRows numBytes numPartitions numTotalLogicalBytes "
                        "numActiveLogicalBytes numLongTermBytes numLongTermLogicalBytes");
  return data;
}

JsonObject PolicyOf(const Asset& asset) {
  JsonObject policy = catalog::PolicyToJson(*asset.resource);
  return ArrayAt(policy, "bindings").empty() ? JsonObject() : policy;
}

std::string NumberedName(std::string_view container) {
  constexpr std::string_view kProjects = "projects/";
  if (!container.starts_with(kProjects)) return std::string(container);
  return Format("{}{}", kProjects, catalog::ProjectNumber(container.substr(kProjects.size())));
}

JsonObject AssetToJson(jobs::Services& services, const Asset& asset, Content content) {
  const catalog::Resource& resource = *asset.resource;
  JsonObject json{{"name", FullResourceName(resource.name)}, {"assetType", asset.TypeName()}};
  if (resource.updated != 0) json["updateTime"] = ExactTime(resource.updated);
  JsonArray& ancestors = json["ancestors"].emplace_array();
  for (const std::string& container : asset.ancestors)
    ancestors.emplace_back(NumberedName(container));
  if (content == Content::kIamPolicy) json["iamPolicy"] = PolicyOf(asset);
  if (content != Content::kResource) return json;
  JsonObject data = DataOf(services, asset);
  JsonObject& described = json["resource"].emplace_object();
  described["discoveryName"] = asset.type->noun;
  if (TypeOfResource(resource.parent) != nullptr)
    described["parent"] = FullResourceName(resource.parent);
  if (const Json* location = Find(data, "location")) described["location"] = *location;
  described["data"] = std::move(data);
  return json;
}

}  // namespace tarn::services::assets
