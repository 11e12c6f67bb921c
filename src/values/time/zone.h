// Time zones, from the tz database that Tarn was built with and never from the host's settings.
#pragma once

#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace tarn {

struct ZoneRules;

// Immutable and cheap to copy. A "local" time is a DATETIME's microseconds.
class Zone {
 public:
  Zone() = default;  // UTC
  static Zone Fixed(Micros offset) { return {nullptr, offset}; }
  // From a tz database name, or an offset such as "+05:30", "-8" or "UTC+1". Else `invalidQuery`.
  static Result<Zone> Prepare(std::string_view name);

  bool fixed() const { return rules_ == nullptr; }
  // How far local time is ahead of UTC at `instant`.
  Micros OffsetAt(Micros instant) const { return fixed() ? offset_ : LookUpOffset(instant); }
  Micros ToLocal(Micros instant) const { return instant + OffsetAt(instant); }
  // A local time that was skipped or repeated is read with the offset from before the change.
  Micros ToInstant(Micros local) const { return fixed() ? local - offset_ : LookUpInstant(local); }
  // The offset in whole minutes, as text shows it. Before standard time, zones had odd seconds.
  Micros PrintedOffsetAt(Micros instant) const { return OffsetAt(instant) / kMinute * kMinute; }

 private:
  Zone(const ZoneRules* rules, Micros offset) : rules_(rules), offset_(offset) {}
  Micros LookUpOffset(Micros instant) const;
  Micros LookUpInstant(Micros local) const;

  const ZoneRules* rules_ = nullptr;
  Micros offset_ = 0;
};

}  // namespace tarn
