// Row access policies, policy tags and masks: what of a table a reader of it may see.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "catalog/access.h"
#include "catalog/table.h"

namespace tarn::catalog {

struct Protection {
  // A BOOL in SQL that picks the caller's rows. Empty if they may see all.
  std::string row_filter;
  // Columns by position: those that the caller sees through a SQL expression, and those not at all.
  std::vector<std::pair<size_t, std::string>> masks;
  std::vector<std::pair<size_t, Error>> denied;
  // True if the table has a row access policy or a tagged column, whatever the caller may see.
  bool governed = false;

  // `accessDenied` if any of these columns is denied.
  Status CheckColumns(std::span<const size_t> fields) const;
  // For work that cannot filter or mask: `accessDenied` unless the caller sees all the rows, and
  // these columns, as they are.
  Status CheckRaw(const TableName& table, std::span<const size_t> fields) const;
  Status CheckWhole(const Table& table) const;
};

// With `past`, a column is also protected by every tag that it has been given since.
Protection Protect(const ResourceStore& resources, const Access& access, const Caller& caller,
                   const Table& table, bool past = false);

// The collection of a table's row access policies, whose documents hold `filterPredicate` and
// `grantees`.
std::string RowPolicies(const TableName& table);
// A resource that exists once a table of this name has had one, since its past is then protected
// too.
std::string RowPolicyMark(const TableName& table);

// Remembers the tags of a table's columns, for its past, even once they are gone.
void RememberTags(ResourceStore& resources, storage::WriteBatch& batch, const TableName& table,
                  const Schema& schema);

// Checks that the tags of `after` exist and are on leaf columns, and that the caller may change
// them.
Status CheckPolicyTags(const ResourceStore& resources, const Access& access, const Caller& caller,
                       const TableName& table, const Schema& before, const Schema& after);

Status ValidateDataPolicy(const ResourceStore& resources, const Resource& policy);

}  // namespace tarn::catalog
