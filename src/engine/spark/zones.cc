// Time zones. A query carries the offsets that Tarn has, since each worker's Java has rules of its
// own.
#include "engine/spark/functions.h"
#include "values/time/civil.h"
#include "values/time/zone.h"

namespace tarn::engine::spark {
namespace {

constexpr Micros kFirst = DaysFromCivil(1970, 1, 1) * kDay;
constexpr Micros kEnd = DaysFromCivil(2050, 1, 1) * kDay;

// An offset from UTC, and when it comes into force.
struct Period {
  Micros start;
  Micros offset;
};

// No zone changes its offset twice in a day.
std::vector<Period> PeriodsOf(const Zone& zone) {
  const auto offset_at = [&](Micros instant) { return zone.ToLocal(instant) - instant; };
  std::vector<Period> periods = {{kFirst, offset_at(kFirst)}};
  for (Micros day = kFirst + kDay; day <= kEnd; day += kDay) {
    if (offset_at(day) == periods.back().offset) continue;
    Micros before = day - kDay;
    Micros after = day;
    while (after - before > 1) {
      const Micros middle = before + (after - before) / 2;
      (offset_at(middle) == periods.back().offset ? before : after) = middle;
    }
    periods.push_back({after, offset_at(after)});
  }
  return periods;
}

// A binary search.
std::string OffsetSql(std::span<const Period> periods) {
  if (periods.size() == 1) return Format("({}L)", periods[0].offset);
  const size_t half = periods.size() / 2;
  return Format("IF($0 < {}L, {}, {})", periods[half].start, OffsetSql(periods.first(half)),
                OffsetSql(periods.subspan(half)));
}

}  // namespace

std::optional<Term> InZone(const Term& timestamp, const Term& zone) {
  if (!zone.constant || zone.constant->is_null()) return std::nullopt;
  const Result<Zone> rules = Zone::Prepare(zone.constant->text());
  if (!rules.ok()) return std::nullopt;
  return Apply(Format("IF($0 < {}L OR $0 >= {}L, raise_error('unfit'), $0 + {})", kFirst, kEnd,
                      OffsetSql(PeriodsOf(*rules))),
               timestamp, TypeKind::kDatetime);
}

}  // namespace tarn::engine::spark
