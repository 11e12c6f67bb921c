#include "services/logging/table_rows.h"

#include <algorithm>
#include <cctype>

#include "services/logging/audit.h"
#include "services/logging/log_store.h"

namespace tarn::services::logging {
namespace {

constexpr int kDeepestRecord = 13;
constexpr size_t kLongestName = 128;
constexpr size_t kMostFields = 1000;  // in one record

std::string ColumnName(std::string_view key, bool lower) {
  std::string name = PlainName(lower ? ToLower(key) : std::string(key)).substr(0, kLongestName);
  if (key == "@type") return name;
  name.erase(0, name.find_first_not_of('_'));
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "_" + name : name;
}

// Null if nothing is left of it.
Json Tidied(const Json& value, bool lower) {
  if (value.is_array()) {
    JsonArray items;
    for (const Json& item : value.get_array()) {
      if (Json tidied = Tidied(item, lower); !tidied.is_null()) items.push_back(std::move(tidied));
    }
    return items.empty() ? Json() : Json(std::move(items));
  }
  if (!value.is_object()) return value;
  JsonObject members;
  for (const auto& [key, member] : value.get_object()) {
    Json tidied =
        Tidied(member, lower || key == "labels" || key == "jsonPayload" || key == "protoPayload");
    if (!tidied.is_null()) members[ColumnName(key, lower)] = std::move(tidied);
  }
  return members.empty() ? Json() : Json(std::move(members));
}

std::string_view TypeOf(const Json& value, std::string_view name, int depth) {
  if (value.is_object()) return "RECORD";
  if (value.is_bool()) return "BOOLEAN";
  if (value.is_number()) return "FLOAT";
  return depth == 0 && (name == "timestamp" || name == "receiveTimestamp") ? "TIMESTAMP" : "STRING";
}

bool FitRecord(JsonArray& fields, const JsonObject& record, int depth) {
  if (depth > kDeepestRecord) return false;
  for (const auto& [name, value] : record) {
    const auto items = value.is_array()
                           ? std::span(value.get_array().data(), value.get_array().size())
                           : std::span(&value, 1);
    auto* found = std::ranges::find_if(fields, [&](const Json& field) {
      return EqualsIgnoreCase(StringAt(field.get_object(), "name"), name);
    });
    if (found == fields.end()) {
      if (fields.size() == kMostFields) return false;
      found =
          &fields.emplace_back(JsonObject{{"name", name},
                                          {"type", TypeOf(items.front(), name, depth)},
                                          {"mode", value.is_array() ? "REPEATED" : "NULLABLE"}});
    }
    JsonObject& field = found->get_object();
    if ((StringAt(field, "mode") == "REPEATED") != value.is_array()) return false;
    for (const Json& item : items) {
      if (item.is_array() || StringAt(field, "type") != TypeOf(item, name, depth)) return false;
      if (!item.is_object()) continue;
      if (!FitRecord(field.emplace("fields", JsonArray()).first->value().get_array(),
                     item.get_object(), depth + 1)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::string PlainName(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

JsonObject RowOfEntry(const JsonObject& entry) {
  JsonObject row = entry;
  if (LogIdOfEntry(entry).starts_with(kAuditLogs)) {
    JsonObject audit = ObjectAt(entry, "protoPayload");
    audit.erase("@type");
    for (const char* key : {"metadata", "response"}) {
      if (!audit.contains(key)) continue;
      const std::string text = ToText(audit[key]);
      audit.erase(key);
      audit[Format("{}Json", key)] = text;
    }
    row.erase("protoPayload");
    row["protopayload_auditlog"] = std::move(audit);
  }
  return Tidied(Json(std::move(row)), false).as_object();
}

bool FitRow(JsonArray& fields, const JsonObject& row) {
  JsonArray grown = fields;
  if (!FitRecord(grown, row, 0)) return false;
  fields = std::move(grown);
  return true;
}

}  // namespace tarn::services::logging
