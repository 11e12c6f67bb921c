#include "values/time/zone.h"

#include <absl/time/time.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include "base/installation.h"
#include "values/scanner.h"
#include "values/time/civil.h"

namespace tarn {

struct ZoneRules {
  absl::TimeZone zone;
};

namespace {

// (+|-)H[H][[:]M[M]]
std::optional<Micros> ParseOffset(Scanner in) {
  constexpr Micros kLargestOffset = 14 * kHour + 59 * kMinute;
  const bool negative = in.Take('-');
  int64_t hours = 0;
  int64_t minutes = 0;
  if ((!negative && !in.Take('+')) || !in.TakeNumber(1, 2, hours)) return std::nullopt;
  if ((in.Take(':') || !in.done()) && !in.TakeNumber(1, 2, minutes)) return std::nullopt;
  const Micros offset = MicrosFromCivil(hours, minutes, 0);
  if (!in.done() || minutes > 59 || offset > kLargestOffset) return std::nullopt;
  return negative ? -offset : offset;
}

// Without dots or doubled slashes, a name stays inside the database and has one spelling.
bool IsZoneName(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '_' || c == '-' || c == '+';
  };
  return !name.empty() && std::isupper(static_cast<unsigned char>(name.front())) != 0 &&
         std::ranges::all_of(name, allowed) && name.find("//") == std::string_view::npos;
}

// The rules last as long as the process. nullptr if there is no such zone.
const ZoneRules* FindRules(std::string_view name) {
  static std::shared_mutex mutex;
  static auto& loaded = *new std::map<std::string, ZoneRules, std::less<>>;
  {
    const std::shared_lock lock(mutex);
    if (const auto found = loaded.find(name); found != loaded.end()) return &found->second;
  }
  if (!IsZoneName(name)) return nullptr;
  // Abseil remembers each name that it fails to load, so it is asked only for files that exist.
  static const std::string folder = InstalledPath("zoneinfo");
  const std::string path = Format("{}/{}", folder, name);
  struct stat file = {};
  ZoneRules rules;
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) ||
      !absl::LoadTimeZone(path, &rules.zone)) {
    return nullptr;
  }
  const std::unique_lock lock(mutex);
  return &loaded.emplace(name, rules).first->second;
}

}  // namespace

Result<Zone> Zone::Prepare(std::string_view name) {
  Scanner in(name);
  if (in.TakeWord("UTC") && in.done()) return Zone();
  if (const std::optional<Micros> offset = ParseOffset(in)) return Fixed(*offset);
  if (const ZoneRules* rules = FindRules(name)) return Zone(rules, 0);
  if (name.empty()) return QueryError("Invalid empty time zone");
  return QueryError("Invalid time zone: {}", name);
}

Micros Zone::LookUpOffset(Micros instant) const {
  return rules_->zone.At(absl::FromUnixSeconds(FloorDiv(instant, kSecond))).offset * kSecond;
}

Micros Zone::LookUpInstant(Micros local) const {
  const CivilDate date = CivilFromDays(DayOf(local));
  const CivilTime time = CivilFromMicros(TimeOfDay(local));
  const absl::CivilSecond civil(date.year, date.month, date.day, time.hour, time.minute,
                                time.second);
  return absl::ToUnixSeconds(rules_->zone.At(civil).pre) * kSecond + time.micros;
}

}  // namespace tarn
