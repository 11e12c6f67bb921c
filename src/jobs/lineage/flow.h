// What lineage is made of: entities, and the flows of data between them.
#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "catalog/names.h"

namespace tarn::jobs::lineage {

// An entity goes by its fully qualified name: "bigquery:p.d.t", or "gcs:bucket.`path/file.csv`".
// A table's decorator is dropped.
std::string EntityOf(const catalog::TableName& table);
std::string EntityOf(std::string_view storage_uri);

// Each field is a path with dots between its parts: "address.city".
struct ColumnLink {
  std::string target;
  std::string source;
  bool exact = true;  // the value arrives unchanged

  auto operator<=>(const ColumnLink&) const = default;
};

// By entity. One that only picked or counted rows has no column links.
using Sources = std::map<std::string, std::set<ColumnLink>>;
// By target entity.
using Flows = std::map<std::string, Sources>;

struct Period {
  Micros start = INT64_MAX;
  Micros end = 0;
};

// One job that moved data.
struct Process {
  std::string project;
  std::string location;
  std::string job;
  std::string kind;  // "QUERY", "LOAD", "COPY" or "EXTRACT"
  Period period;
  Flows flows;
};

}  // namespace tarn::jobs::lineage
