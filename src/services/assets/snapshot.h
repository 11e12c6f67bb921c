// The resources that are assets, now and in the past, and their forms in the API.
#pragma once

#include <functional>

#include "catalog/resource_store.h"
#include "services/assets/inventory.h"
#include "services/logging/resource_types.h"

namespace tarn::services::assets {

struct Asset {
  // "bigquery.googleapis.com/Table".
  std::string TypeName() const { return Format("{}/{}", type->Host(), type->noun); }

  catalog::ResourcePtr resource;
  const ResourceType* type;
  std::vector<std::string> ancestors;  // its containers as they stand today, the nearest first
};

// Fails unless `caller` holds `cloudasset.assets.VERB` on `scope`.
Status CheckScope(const jobs::Services& services, const catalog::Caller& caller,
                  const std::string& scope, std::string_view verb);
// The selected assets, by name, after CheckScope.
Result<std::vector<Asset>> TakeSnapshot(jobs::Services& services, const catalog::Caller& caller,
                                        const Selection& selection, std::string_view verb);

// Visits each change up to `last`, oldest first, of an asset in the scope. A deletion gives the
// asset's name and parent only.
Status ReadChanges(jobs::Services& services, const std::string& scope, Micros last,
                   const std::function<void(Micros time, Asset asset, bool deleted)>& visit);

// As its own API shows it. A table's is whole only if it has not been redefined since.
JsonObject DataOf(jobs::Services& services, const Asset& asset);
// Empty if it binds nothing.
JsonObject PolicyOf(const Asset& asset);
// A container's name as assets spell it: a project's has its number.
std::string NumberedName(std::string_view container);
JsonObject AssetToJson(jobs::Services& services, const Asset& asset, Content content);

}  // namespace tarn::services::assets
