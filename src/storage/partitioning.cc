#include "storage/partitioning.h"

#include <absl/time/civil_time.h>

#include <algorithm>
#include <limits>

#include "base/clock.h"

namespace tarn::storage {
namespace {

using Unit = Partitioning::Unit;
using Span = std::pair<int64_t, int64_t>;

constexpr absl::CivilHour kEpoch(1970, 1, 1, 0);
// Times outside these are __UNPARTITIONED__.
constexpr absl::CivilHour kFirstHour(1960, 1, 1, 0);
constexpr absl::CivilHour kEndHour(2160, 1, 1, 0);
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();

absl::CivilHour HourOf(TypeKind key, int64_t value) {
  if (key == TypeKind::kDate) return kEpoch + value * 24;
  return kEpoch + (value / kHour - (value % kHour < 0 ? 1 : 0));
}

int64_t ValueOf(TypeKind key, absl::CivilHour hour) {
  return key == TypeKind::kDate ? (hour - kEpoch) / 24 : (hour - kEpoch) * kHour;
}

// The start of the unit that lies `steps` after the one that holds `hour`.
absl::CivilHour UnitStart(Unit unit, absl::CivilHour hour, int steps) {
  switch (unit) {
    case Unit::kHour:
      return hour + steps;
    case Unit::kDay:
      return absl::CivilDay(hour) + steps;
    case Unit::kMonth:
      return absl::CivilMonth(hour) + steps;
    default:
      return absl::CivilYear(hour) + steps;
  }
}

std::string TimeId(Unit unit, absl::CivilHour hour) {
  return Format("{:04}{:02}{:02}{:02}", hour.year(), hour.month(), hour.day(), hour.hour())
      .substr(0, 10 - 2 * static_cast<size_t>(unit));
}

bool IsIntegerRange(const Partitioning& partitioning) {
  return partitioning.kind == Partitioning::Kind::kIntegerRange;
}

// The values that have a partition of their own.
Span Covered(const Partitioning& partitioning, TypeKind key) {
  if (IsIntegerRange(partitioning)) return {partitioning.start, partitioning.end - 1};
  return {ValueOf(key, kFirstHour), ValueOf(key, kEndHour) - 1};
}

std::string IdOf(const Partitioning& partitioning, TypeKind key, int64_t value) {
  const auto [least, greatest] = Covered(partitioning, key);
  if (value < least || value > greatest) return std::string(kUnpartitioned);
  if (!IsIntegerRange(partitioning)) return TimeId(partitioning.unit, HourOf(key, value));
  return std::to_string(PartitionSpan(partitioning, key, value).first);
}

}  // namespace

std::string PartitionOf(const Partitioning& partitioning, Cell key) {
  if (partitioning.kind == Partitioning::Kind::kNone) return {};
  if (key.is_null()) return std::string(kNullPartition);
  return IdOf(partitioning, key.kind(), key.integer());
}

Span PartitionSpan(const Partitioning& partitioning, TypeKind key, int64_t value) {
  const auto [least, greatest] = Covered(partitioning, key);
  if (value < least) return {kLeast, least - 1};
  if (value > greatest) return {greatest + 1, kGreatest};
  if (IsIntegerRange(partitioning)) {
    const Int128 first = value - (Int128{value} - least) % partitioning.interval;
    const Int128 last = std::min<Int128>(first + partitioning.interval - 1, greatest);
    return {static_cast<int64_t>(first), static_cast<int64_t>(last)};
  }
  const absl::CivilHour hour = HourOf(key, value);
  return {ValueOf(key, UnitStart(partitioning.unit, hour, 0)),
          std::max(value, ValueOf(key, UnitStart(partitioning.unit, hour, 1)) - 1)};
}

std::optional<Span> PartitionBounds(const Partitioning& partitioning, TypeKind key,
                                    std::string_view id) {
  if (partitioning.kind == Partitioning::Kind::kNone) return std::nullopt;
  std::optional<int64_t> value = ParseInteger(id);
  if (!value) return std::nullopt;
  if (!IsIntegerRange(partitioning)) {
    if (id.size() > 10) return std::nullopt;
    const auto part = [&](size_t at, size_t digits, int64_t absent) {
      return at < id.size() ? ParseInteger(id.substr(at, digits)).value_or(absent) : absent;
    };
    value =
        ValueOf(key, absl::CivilHour(part(0, 4, 0), part(4, 2, 1), part(6, 2, 1), part(8, 2, 0)));
  }
  if (IdOf(partitioning, key, *value) != id) return std::nullopt;
  return PartitionSpan(partitioning, key, *value);
}

}  // namespace tarn::storage
