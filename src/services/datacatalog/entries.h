// Data Catalog's entries: one for each dataset, table, routine and bucket, made when it is asked
// for. A caller sees an entry only if it may get the resource itself.
#pragma once

#include <string>
#include <vector>

#include "catalog/access.h"
#include "catalog/resource_store.h"
#include "jobs/services.h"

namespace tarn::services::datacatalog {

struct Entry {
  catalog::ResourcePtr resource;
  std::string tag_permission;  // what tagging it takes
  JsonObject json;             // the Entry resource

  std::string_view name() const { return StringAt(json, "name"); }
  // True if it has a column of that path, such as "address.city".
  bool HasColumn(std::string_view path) const;
};

// By the resource's name, by the entry's, and by whichever of entries.lookup's names is not empty.
Result<Entry> EntryOfResource(jobs::Services& services, const catalog::Caller& caller,
                              const std::string& resource);
Result<Entry> GetEntry(jobs::Services& services, const catalog::Caller& caller,
                       std::string_view name);
Result<Entry> LookUpEntry(jobs::Services& services, const catalog::Caller& caller,
                          std::string_view linked_resource, std::string_view sql_resource,
                          std::string_view fully_qualified_name);

// catalog.search, by name: SearchCatalogResult resources. `request` has the scope and the query.
Result<std::vector<JsonObject>> Search(jobs::Services& services, const catalog::Caller& caller,
                                       const JsonObject& request);

}  // namespace tarn::services::datacatalog
