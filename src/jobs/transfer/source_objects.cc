#include "jobs/transfer/source_objects.h"

#include <algorithm>

#include "values/text/utf8.h"

namespace tarn::jobs {
namespace {

// True if a bucket there counts as being in the dataset's `location`.
bool Colocated(std::string_view bucket, std::string_view location) {
  constexpr std::pair<std::string_view, std::string_view> kDualRegions[] = {
      {"NAM4", "US US-CENTRAL1 US-EAST1"},   {"EUR4", "EU EUROPE-NORTH1 EUROPE-WEST4"},
      {"EUR5", "EUROPE-WEST1 EUROPE-WEST2"}, {"EUR7", "EUROPE-WEST2 EUROPE-WEST3"},
      {"EUR8", "EUROPE-WEST3 EUROPE-WEST6"}, {"ASIA1", "ASIA-NORTHEAST1 ASIA-NORTHEAST2"}};
  for (const auto& [name, members] : kDualRegions) {
    if (bucket == name) return std::ranges::count(Split(members, ' '), location) > 0;
  }
  const bool outside_union = bucket == "EUROPE-WEST2" || bucket == "EUROPE-WEST6";
  return bucket == location || (location == "US" && bucket.starts_with("US-")) ||
         (location == "EU" && bucket.starts_with("EUROPE-") && !outside_union);
}

Result<std::vector<catalog::Object>> Match(Context& context, const catalog::Caller& reader,
                                           std::string_view uri) {
  TARN_TRY(std::vector<catalog::Object> objects,
           context.services.buckets.MatchObjects(reader, uri));
  if (objects.empty()) return MakeError(Reason::kNotFound, "Not found: URI {}", uri);
  TARN_CHECK(CheckBucketLocation(context, uri, true));
  return objects;
}

Result<std::vector<std::string>> ReadManifests(Context& context, const SourceConfig& config) {
  constexpr int64_t kLargestManifest = 64 << 20;
  std::vector<std::string> listed;
  for (const std::string& uri : config.uris) {
    TARN_TRY(const std::vector<catalog::Object> manifests, Match(context, config.reader, uri));
    for (const catalog::Object& manifest : manifests) {
      TARN_TRY(const formats::SourceFile file, OpenSourceObject(context, config.reader, manifest));
      TARN_TRY(const std::string text,
               ReadRange(*file.bytes, 0, std::min(manifest.size, kLargestManifest)));
      if (manifest.size > kLargestManifest || !IsValidUtf8(text)) {
        return Invalid("The manifest {} must be UTF-8 text of at most 64 MB", file.name);
      }
      for (const std::string_view line : Split(text, '\n')) {
        if (!TrimSpace(line).empty()) listed.emplace_back(TrimSpace(line));
      }
    }
  }
  return listed;
}

}  // namespace

Status CheckBucketLocation(Context& context, std::string_view uri, bool reading) {
  TARN_TRY(const catalog::ObjectName name, catalog::ParseStorageUri(uri));
  TARN_TRY(const catalog::ResourcePtr bucket,
           context.services.buckets.GetBucket(catalog::Caller::Owner(), name.bucket));
  const std::string_view there = StringAt(bucket->document, "location");
  if (context.location.empty() || Colocated(there, ToUpper(context.location))) return Ok();
  const std::string spelled = there.find('-') == kNotFound ? std::string(there) : ToLower(there);
  return Invalid("Cannot read and write in different locations: source: {}, destination: {}",
                 reading ? spelled : context.location, reading ? context.location : spelled);
}

Result<std::vector<catalog::Object>> FindSourceObjects(Context& context,
                                                       const SourceConfig& config) {
  TARN_TRY(const std::vector<std::string> uris,
           config.uris_are_manifests ? ReadManifests(context, config) : config.uris);
  std::vector<catalog::Object> found;
  for (const std::string& uri : uris) {
    TARN_TRY(std::vector<catalog::Object> objects, Match(context, config.reader, uri));
    // A wildcard also matches the empty objects that stand for folders or mark a finished job.
    const bool wildcard = uri.find('*') != kNotFound;
    for (catalog::Object& object : objects) {
      if (!wildcard || object.size > 0) found.push_back(std::move(object));
    }
  }
  return found;
}

Result<formats::SourceFile> OpenSourceObject(Context& context, const catalog::Caller& reader,
                                             const catalog::Object& object) {
  TARN_TRY(ReadableFilePtr bytes, context.services.buckets.ReadObject(reader, object));
  return formats::SourceFile{object.Uri(), std::move(bytes)};
}

Result<Schema> DetectSourceSchema(Context& context, const SourceConfig& config,
                                  const std::vector<catalog::Object>& objects, const Schema& known,
                                  formats::ReadReport& report) {
  std::vector<catalog::Object> reference;
  std::span<const catalog::Object> candidates = objects;
  if (!config.reference_uri.empty()) {
    TARN_TRY(reference, Match(context, config.reader, config.reference_uri));
    candidates = reference;
  }
  if (!config.options.is_text() && !candidates.empty()) {
    candidates = {std::ranges::max_element(candidates, {}, &catalog::Object::Uri), 1};
  }
  // A file that has only a header counts if no other has rows.
  Result<Schema> fallback = Schema();
  for (const catalog::Object& object : candidates) {
    TARN_TRY(const formats::SourceFile file, OpenSourceObject(context, config.reader, object));
    Result<Schema> schema = formats::DetectSchema(file, config.options, known, report);
    if (std::exchange(report.only_header, false)) {
      fallback = std::move(schema);
    } else if (!schema.ok() || !schema->empty()) {
      return schema;
    }
  }
  return fallback;
}

void NoteTolerated(Context& context, const formats::ReadReport& report) {
  for (const std::string_view what : report.tolerated) context.Tolerate(what);
}

}  // namespace tarn::jobs
