#include "catalog/names.h"

#include <algorithm>

namespace tarn::catalog {
namespace {

bool IsAlphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

// Letters, digits and the characters of `others`; with `unicode`, all beyond ASCII too.
bool MadeOf(std::string_view id, std::string_view others, size_t longest, bool unicode = false) {
  return !id.empty() && id.size() <= longest && IsValidUtf8(id) &&
         std::ranges::all_of(id, [&](char c) {
           return IsAlphanumeric(c) || others.find(c) != std::string_view::npos ||
                  (unicode && static_cast<unsigned char>(c) >= 0x80);
         });
}

}  // namespace

std::string ProjectResource(std::string_view project) { return Format("projects/{}", project); }

std::string ServiceAccountResource(std::string_view email) {
  std::string_view project = email.substr(email.find('@') + 1);
  if (project.ends_with(kServiceAccountDomain)) project.remove_suffix(kServiceAccountDomain.size());
  return Format("projects/{}/serviceAccounts/{}", project, email);
}

std::string DatasetName::Resource() const {
  return Format("projects/{}/datasets/{}", project, dataset);
}
std::string DatasetName::ToString() const { return Format("{}:{}", project, dataset); }

std::string TableName::Resource(std::string_view collection) const {
  return Format("projects/{}/datasets/{}/{}/{}", project, dataset, collection, table);
}
std::string TableName::ToString() const { return Format("{}:{}.{}", project, dataset, table); }
std::string TableName::ToSql() const { return Format("{}.{}.{}", project, dataset, table); }

TableName TableName::FromResource(std::string_view resource) {
  std::vector<std::string_view> parts = Split(resource, '/');
  parts.resize(6);
  return {std::string(parts[1]), std::string(parts[3]), std::string(parts[5])};
}

Status ValidateProjectId(std::string_view id) {
  if (MadeOf(id, "-_.:", 128) && IsAlphanumeric(id.front())) return Ok();
  return Invalid("Invalid project ID '{}'. Project IDs are made of letters, digits and dashes.",
                 id);
}

Status ValidateDatasetId(std::string_view id) {
  if (MadeOf(id, "_", 1024)) return Ok();
  return Invalid(
      "Invalid dataset ID \"{}\". Dataset IDs must be alphanumeric (plus underscores) and must be "
      "at most 1024 characters long.",
      id);
}

Status ValidateTableId(std::string_view id) {
  if (MadeOf(id, "_- ", 1024, true)) return Ok();
  return Invalid(
      "Invalid table ID \"{}\". Table IDs are made of letters, digits, underscores, dashes and "
      "spaces, and must be at most 1024 bytes long.",
      id);
}

Status ValidateRoutineId(std::string_view id) {
  if (MadeOf(id, "_", 256)) return Ok();
  return Invalid(
      "Invalid routine ID \"{}\". Routine IDs must be alphanumeric (plus underscores) and must be "
      "at most 256 characters long.",
      id);
}

Result<std::string> CanonicalLocation(std::string_view location) {
  if (EqualsIgnoreCase(location, "US") || EqualsIgnoreCase(location, "EU"))
    return ToUpper(location);
  // A region is a part of the world, a direction and a number, such as europe-west2.
  if (MadeOf(location, "-", 64) && location.find('-') != std::string_view::npos)
    return ToLower(location);
  return Invalid("Invalid value for location: {} is not a valid value", location);
}

}  // namespace tarn::catalog
