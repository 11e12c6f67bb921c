#include "jobs/transfer/hive.h"

#include <algorithm>

#include "formats/text/values.h"
#include "jobs/transfer/settings.h"
#include "values/cast.h"

namespace tarn::jobs {
namespace {

using Mode = HiveOptions::Mode;

constexpr size_t kMostKeys = 10;
constexpr std::string_view kNullValue = "__HIVE_DEFAULT_PARTITION__";

struct Folder {
  std::string key;
  std::string value;
};

// Hive writes some characters as %XX.
std::string Unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size() && HexDigitValue(text[i + 1]) >= 0 &&
                        HexDigitValue(text[i + 2]) >= 0;
    plain += escape
                 ? static_cast<char>(HexDigitValue(text[i + 1]) * 16 + HexDigitValue(text[i + 2]))
                 : text[i];
    if (escape) i += 2;
  }
  return IsValidUtf8(plain) ? plain : std::string(text);
}

Result<std::vector<Folder>> FoldersOf(const HiveOptions& hive, std::string_view uri) {
  if (!uri.starts_with(hive.prefix)) {
    return Invalid("The file {} is not under the hive partitioning prefix {}", uri, hive.prefix);
  }
  std::vector<std::string_view> names = Split(uri.substr(hive.prefix.size()), '/');
  names.pop_back();
  std::vector<Folder> folders;
  for (const std::string_view name : names) {
    const size_t equals = name.find('=');
    if (equals == kNotFound) break;
    folders.push_back({Unescaped(name.substr(0, equals)), Unescaped(name.substr(equals + 1))});
  }
  if (folders.empty() || folders.size() > kMostKeys) {
    return Invalid(
        "The file {} must lie in 1 to {} folders called key=value, right after the hive "
        "partitioning prefix {}",
        uri, kMostKeys, hive.prefix);
  }
  return folders;
}

Status CheckKeys(const std::vector<Folder>& folders, const Schema& keys, std::string_view uri) {
  if (std::ranges::equal(folders, keys, EqualsIgnoreCase, &Folder::key, &Field::name)) return Ok();
  std::vector<std::string> names;
  for (const Field& key : keys) names.push_back(key.name);
  return Invalid("The hive partition keys of {} are not those of the table: {}", uri,
                 Join(names, ", "));
}

// "{day:DATE}/{site:STRING}"
Result<Schema> ReadCustomKeys(std::string_view text) {
  Schema keys;
  for (const std::string_view part : Split(text, '/')) {
    if (part.empty()) continue;
    const size_t colon = part.find(':');
    const bool framed = part.starts_with('{') && part.ends_with('}') && colon != kNotFound;
    const auto kind =
        framed ? KindFromName(part.substr(colon + 1, part.size() - colon - 2)) : std::nullopt;
    if (!kind || *kind >= TypeKind::kRange)
      return Invalid("The hive partition key {} must be written as {{name:TYPE}}", part);
    keys.push_back(MakeField(std::string(part.substr(1, colon - 1)), *kind));
  }
  return keys;
}

Result<Value> ReadKey(const Field& key, std::string_view text) {
  if (text == kNullValue) return Value::Null(key.type);
  ColumnBuilder out(key.type, 1);
  const formats::ValueOptions options;
  TARN_CHECK(formats::ValueReader(options, 1).Append(out, text, {}));
  return Value(out.Finish());
}

bool IsKeyOf(TypeKind kind, std::string_view text) {
  if (text == kNullValue) return true;
  return kind == TypeKind::kInt64 ? ParseInteger(text).has_value() : ParseValue(kind, text).ok();
}

}  // namespace

Result<std::optional<HiveOptions>> HiveOptionsFromJson(const JsonObject& configuration) {
  TARN_TRY(const JsonObject json,
           GetSettings(configuration, "hivePartitioningOptions",
                       "mode sourceUriPrefix requirePartitionFilter fields"));
  HiveOptions hive;
  TARN_TRY(hive.mode,
           GetChoice<Mode>(
               json, "mode",
               {{"AUTO", Mode::kAuto}, {"STRINGS", Mode::kStrings}, {"CUSTOM", Mode::kCustom}}));
  TARN_TRY(hive.prefix, GetString(json, "sourceUriPrefix"));
  TARN_TRY(hive.require_filter, GetBool(json, "requirePartitionFilter"));
  if (hive.prefix.empty()) {
    if (StringAt(json, "mode").empty() && !hive.require_filter) return std::optional<HiveOptions>();
    return Invalid("Hive partitioning needs a sourceUriPrefix");
  }
  if (hive.mode == Mode::kCustom) {
    const size_t brace = hive.prefix.find('{');
    if (brace == kNotFound)
      return Invalid(
          "With CUSTOM hive partitioning, sourceUriPrefix must end with the keys, as in "
          "{{day:DATE}}");
    TARN_TRY(hive.keys, ReadCustomKeys(std::string_view(hive.prefix).substr(brace)));
    hive.prefix.resize(brace);
  }
  if (!hive.prefix.ends_with('/')) hive.prefix += '/';
  return std::optional(std::move(hive));
}

Result<Schema> FindHiveKeys(const HiveOptions& hive, std::span<const catalog::Object> objects,
                            const Schema& declared) {
  Schema keys = hive.keys;
  std::vector<std::vector<TypeKind>> possible;
  for (const catalog::Object& object :
       objects.first(hive.mode == Mode::kCustom ? 0 : objects.size())) {
    TARN_TRY(const std::vector<Folder> folders, FoldersOf(hive, object.Uri()));
    if (keys.empty()) {
      for (const Folder& folder : folders) keys.push_back(MakeField(folder.key, TypeKind::kString));
      possible.assign(keys.size(), {TypeKind::kInt64, TypeKind::kDate, TypeKind::kTimestamp});
    }
    TARN_CHECK(CheckKeys(folders, keys, object.Uri()));
    for (size_t i = 0; i < keys.size(); ++i) {
      std::erase_if(possible[i], [&](TypeKind kind) { return !IsKeyOf(kind, folders[i].value); });
    }
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (hive.mode == Mode::kAuto && !possible[i].empty()) keys[i].type = possible[i][0];
    const std::optional<size_t> given = FindField(declared, keys[i].name);
    if (given && declared[*given].type.fields().empty()) keys[i] = declared[*given];
  }
  return keys;
}

Result<std::vector<Value>> HiveValues(const HiveOptions& hive, const Schema& keys,
                                      const std::string& uri) {
  TARN_TRY(const std::vector<Folder> folders, FoldersOf(hive, uri));
  TARN_CHECK(CheckKeys(folders, keys, uri));
  std::vector<Value> values;
  for (size_t i = 0; i < keys.size(); ++i) {
    Result<Value> value = ReadKey(keys[i], folders[i].value);
    if (!value.ok()) {
      return Invalid("The hive partition key {} of {} is not a valid {}", keys[i].name, uri,
                     keys[i].type.ToString());
    }
    values.push_back(*std::move(value));
  }
  return values;
}

Schema WithoutKeys(Schema schema, const Schema& keys) {
  std::erase_if(schema,
                [&](const Field& field) { return FindField(keys, field.name).has_value(); });
  return schema;
}

Status CheckKeysNotInFiles(const Schema& in_files, const Schema& keys) {
  for (const Field& key : keys) {
    if (FindField(in_files, key.name))
      return Invalid("The hive partition key {} is also a column of the files", key.name);
  }
  return Ok();
}

}  // namespace tarn::jobs
