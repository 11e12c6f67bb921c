// ValidateSchema and EvolveSchema: which schemas a table may have, and may change to.
#include <algorithm>
#include <unordered_set>

#include "catalog/catalog.h"

namespace tarn::catalog {
namespace {

constexpr size_t kMostColumns = 10'000;
constexpr int kMostLevels = 15;
constexpr size_t kLongestName = 300;

Status ValidateCharacters(const std::string& name) {
  constexpr std::string_view kForbidden = "!\"$()*,./;?@[\\]^`{}~";
  const bool bad_character = std::ranges::any_of(name, [&](char c) {
    return static_cast<unsigned char>(c) < ' ' || kForbidden.find(c) != std::string_view::npos;
  });
  if (name.empty() || bad_character || name.size() > kLongestName * 4 ||
      std::ranges::count_if(name, [](char c) { return (c & 0xC0) != 0x80; }) >
          int64_t{kLongestName}) {
    return Invalid(
        "Invalid field name \"{}\". Fields must contain the allowed characters, and be at most {} "
        "characters long.",
        name, kLongestName);
  }
  return Ok();
}

Status ValidateName(const std::string& name) {
  TARN_CHECK(ValidateCharacters(name));
  for (const std::string_view prefix :
       {"_PARTITION", "_TABLE_", "_FILE_", "_ROW_TIMESTAMP", "__ROOT__", "_COLIDENTIFIER"}) {
    if (StartsWithIgnoreCase(name, prefix)) {
      return Invalid(
          "Invalid field name \"{}\". Field names are not allowed to start with the "
          "(case-insensitive) prefix {}",
          name, prefix);
    }
  }
  return Ok();
}

Status ValidateLevel(const Schema& schema, int level, size_t& columns) {
  if (level > kMostLevels + 1)
    return Invalid("The schema is nested more than {} levels deep", kMostLevels);
  columns += schema.size();
  if (columns > kMostColumns)
    return Invalid("Too many total leaf fields: the maximum is {}", kMostColumns);
  std::unordered_set<std::string> seen;
  for (const Field& field : schema) {
    TARN_CHECK(ValidateName(field.name));
    if (!seen.insert(ToLower(field.name)).second)
      return Invalid("Field {} already exists in schema", field.name);
    const Type& item = field.type.Is(TypeKind::kArray) ? field.type.element() : field.type;
    if (item.Is(TypeKind::kStruct) && field.fields.empty()) {
      return Invalid("Field {} is type RECORD but has no schema", field.name);
    }
    TARN_CHECK(ValidateLevel(field.fields, level + 1, columns));
  }
  return Ok();
}

std::string_view Mode(const Field& field) {
  return field.type.Is(TypeKind::kArray) ? "REPEATED" : field.required ? "REQUIRED" : "NULLABLE";
}

std::string ItemName(const Field& field) {
  const Type& item = field.type.Is(TypeKind::kArray) ? field.type.element() : field.type;
  return item.Is(TypeKind::kStruct) ? "RECORD" : item.ToString();
}

// True if every value that `before` allows is stored unchanged under `after`.
bool Widens(const TypeLimits& before, const TypeLimits& after) {
  if (after.max_length && after.max_length < before.max_length.value_or(INT64_MAX)) return false;
  if (!after.precision) return true;
  const auto whole = [](const TypeLimits& limits) {
    return *limits.precision - limits.scale.value_or(0);
  };
  return before.precision && whole(after) >= whole(before) &&
         after.scale.value_or(0) >= before.scale.value_or(0);
}

Status Evolve(const Schema& current, Schema& wanted, const std::string& prefix, bool may_add,
              bool may_relax) {
  for (const Field& old : current) {
    if (!FindField(wanted, old.name))
      return Invalid("Field {}{} is missing in new schema", prefix, old.name);
  }
  for (Field& field : wanted) {
    const std::string path = prefix + field.name;
    const auto index = FindField(current, field.name);
    if (!index) {
      if (!may_add) return Invalid("Cannot add fields (field: {})", path);
      if (field.required)
        return Invalid("Cannot add required fields to an existing schema. (field: {})", path);
      field.id = 0;
      continue;
    }
    const Field& old = current[*index];
    if (ItemName(old) != ItemName(field)) {
      return Invalid("Field {} has changed type from {} to {}", path, ItemName(old),
                     ItemName(field));
    }
    if (Mode(old) != Mode(field) && !(may_relax && old.required && Mode(field) == "NULLABLE")) {
      return Invalid("Field {} has changed mode from {} to {}", path, Mode(old), Mode(field));
    }
    if (!Widens(old.limits, field.limits))
      return Invalid("Field {} has narrower type parameters than before", path);
    field.id = old.id;
    if (old.fields.empty()) field.type = old.type;  // keeps its collation
    TARN_CHECK(Evolve(old.fields, field.fields, path + ".", may_add, may_relax));
    RebuildType(field);
  }
  return Ok();
}

}  // namespace

Status ValidateResultNames(const Schema& schema) {
  for (const Field& field : schema) {
    TARN_CHECK(ValidateCharacters(field.name));
    TARN_CHECK(ValidateResultNames(field.fields));
  }
  return Ok();
}

Status ValidateSchema(const Schema& schema) {
  size_t columns = 0;
  return ValidateLevel(schema, 1, columns);
}

Result<Schema> EvolveSchema(const Schema& current, Schema wanted, bool may_add, bool may_relax) {
  if (current.empty()) return wanted;
  if (const Status evolved = Evolve(current, wanted, "", may_add, may_relax); !evolved.ok()) {
    return Invalid("Provided Schema does not match Table. {}", evolved.error().message);
  }
  return wanted;
}

}  // namespace tarn::catalog
