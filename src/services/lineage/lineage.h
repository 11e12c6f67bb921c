// Searching lineage, in the terms of the Data Lineage API.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/access.h"
#include "catalog/resource_store.h"
#include "jobs/lineage/link_store.h"
#include "jobs/services.h"

namespace tarn::services::lineage {

using jobs::lineage::Period;
using jobs::lineage::ProcessRecord;
using jobs::lineage::Side;

// A whole entity or, with a `field`, one of its columns. To a search, a STRUCT's path means each
// field inside it, and "*" every column.
struct Reference {
  std::string entity;
  std::string field;

  auto operator<=>(const Reference&) const = default;
};

struct Link {
  std::string id;
  Reference source;
  Reference target;
  Period period;
  // Of a link between columns; different jobs may make both true.
  bool copied = false;
  bool derived = false;
  int depth = 1;  // counted from where a Traverse began
};

// A process that made some of the links that were asked about.
struct ProcessLinks {
  std::string project;
  std::string id;
  std::map<std::string, Period> links;  // by id
};

struct Traversal {
  Side from = Side::kSource;  // the side that the roots are on
  std::vector<Reference> roots;
  int most_depth = 0;
  size_t most_links = 0;
  // Only links that it takes are listed and followed.
  std::function<bool(const Link&)> keep;
};

// What one caller sees in one location: the lineage of the jobs of those projects where they hold
// `datalineage.events.get`.
class Search {
 public:
  Search(jobs::Services& services, catalog::Caller caller, std::string location);

  // The links that have one of `wanted`, which all name the same entity, on that side. By id.
  Result<catalog::Page<Link>> Links(Side side, std::span<const Reference> wanted,
                                    const catalog::PageRequest& page);
  // Breadth first, each link once.
  Result<std::vector<Link>> Traverse(const Traversal& traversal);
  // The newest first.
  Result<catalog::Page<ProcessLinks>> Processes(std::span<const std::string> link_ids,
                                                const catalog::PageRequest& page);
  Result<std::vector<Link>> LinksOf(const ProcessRecord& process);

 private:
  Result<std::vector<jobs::lineage::Edge>> VisibleEdges(std::string_view pair);

  jobs::Services& services_;
  const jobs::lineage::LinkStore store_;
  const catalog::Caller caller_;
  const std::string location_;
  std::map<std::string, bool> visible_;  // by project
};

}  // namespace tarn::services::lineage
