// What Google calls each of Tarn's kinds of resource, and where a resource stands.
#pragma once

#include <string>
#include <vector>

#include "catalog/resource_store.h"

namespace tarn::services {

struct ResourceType {
  std::string_view collection;  // the last in its name: "tables"
  std::string_view service;     // "bigquery", before ".googleapis.com"
  std::string_view noun;        // "Table"
  std::string_view interface;   // what its methods' names start with
  bool is_asset = true;         // Asset Inventory shows it, document and all

  std::string Host() const { return Format("{}.googleapis.com", service); }
};

// nullptr for Tarn's own bookkeeping, and for the datasets of scripts and what they hold.
const ResourceType* TypeOfResource(std::string_view name);
// "//bigquery.googleapis.com/projects/p/datasets/d". Requires a resource that has a type.
std::string FullResourceName(std::string_view name);

// The project, folder or organization that a resource is, or is in. `parent` is its own.
std::string ContainerOf(std::string_view name, std::string_view parent);
// `container` and those above it today, up to the organization.
std::vector<std::string> Ancestry(const catalog::ResourceStore& resources, std::string container);
std::vector<std::string> AllContainers(const catalog::ResourceStore& resources);
// `invalid` unless `name` has the form of a project's, a folder's or the organization's.
Status CheckContainerName(std::string_view name);

}  // namespace tarn::services
