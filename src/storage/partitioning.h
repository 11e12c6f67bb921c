// Which partition a row belongs to, and which values a partition holds.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "values/schema.h"
#include "values/value.h"

namespace tarn::storage {

inline constexpr std::string_view kNullPartition = "__NULL__";
inline constexpr std::string_view kUnpartitioned = "__UNPARTITIONED__";

struct Partitioning {
  enum class Kind { kNone, kTimeColumn, kIngestionTime, kIntegerRange };
  enum class Unit { kHour, kDay, kMonth, kYear };

  Kind kind = Kind::kNone;
  size_t field = 0;  // of a time column or an integer range: its position in the schema
  Unit unit = Unit::kDay;
  int64_t start = 0;
  int64_t end = 0;
  int64_t interval = 0;

  bool operator==(const Partitioning&) const = default;
};

// A partition's id is its decorator ("20250301", "100", "__NULL__"); "" when there are none.
std::string PartitionOf(const Partitioning& partitioning, Cell key);

// Which values of a `key` column share a partition with the non-NULL `value`: at least those from
// `first` to `second`. It spares a writer from naming the partition of each row.
std::pair<int64_t, int64_t> PartitionSpan(const Partitioning& partitioning, TypeKind key,
                                          int64_t value);

// The least and greatest key that partition `id` can hold, in the unit of a `key` column.
// Nothing for the two special partitions, or for text that is no id of this partitioning.
std::optional<std::pair<int64_t, int64_t>> PartitionBounds(const Partitioning& partitioning,
                                                           TypeKind key, std::string_view id);

// How a table's rows are arranged.
struct Layout {
  Schema schema;  // with field ids
  Partitioning partitioning;
  std::vector<size_t> clustering;  // positions in `schema`
};

}  // namespace tarn::storage
