#include "services/dataproc/fields.h"

#include <absl/time/time.h>
#include <re2/re2.h>

#include "base/system.h"

namespace tarn::services::dataproc {

Result<const JsonObject*> GetSection(const JsonObject& object, std::string_view key,
                                     std::string_view known) {
  TARN_CHECK(GetObject(object, key));
  TARN_CHECK(RefuseUnknown(ObjectAt(object, key), key, known));
  return &ObjectAt(object, key);
}

Result<std::optional<Micros>> GetDuration(const JsonObject& object, std::string_view key,
                                          Micros least, Micros most) {
  TARN_TRY(const std::string text, GetString(object, key));
  if (text.empty()) return std::nullopt;
  absl::Duration length;
  if (text.ends_with('s') && absl::ParseDuration(text, &length) &&
      length >= absl::Microseconds(least) && length <= absl::Microseconds(most)) {
    return absl::ToInt64Microseconds(length);
  }
  return Invalid("{} must be from {}s to {}s, not {}", key, least / kSecond, most / kSecond, text);
}

Result<int> GetCount(const JsonObject& object, std::string_view key, int fallback) {
  constexpr int64_t kMost = 1'000'000;
  TARN_TRY(const std::optional<int64_t> given, GetInteger(object, key));
  const int64_t count = given.value_or(fallback);
  if (count < 0 || count > kMost) return Invalid("{} must be from 0 to {}", key, kMost);
  return static_cast<int>(count);
}

Status CheckId(std::string_view title, std::string_view id, const char* pattern,
               std::string_view rule) {
  if (RE2::FullMatch(id, pattern)) return Ok();
  return Invalid("Invalid {} \"{}\": use {}", title, id, rule);
}

std::string NewUuid() {
  return Format("{}-{}-4{}-a{}-{}", RandomHex(8), RandomHex(4), RandomHex(3), RandomHex(3),
                RandomHex(12));
}

Name::Name(std::string_view name) {
  std::vector<std::string_view> parts = Split(name, '/');
  parts.resize(6);
  project = parts[1];
  region = parts[3];
  collection = parts[4];
  id = parts[5];
}

std::string Name::InRegion(std::string_view rest) const {
  return Format("projects/{}/regions/{}/{}", project, region, rest);
}

}  // namespace tarn::services::dataproc
