#include "api/upload_record.h"

#include <set>

#include "api/router.h"
#include "base/system.h"

namespace tarn::api {
namespace {

constexpr std::string_view kPrefix = "upload/";
constexpr std::string_view kFolder = "uploads";
constexpr Micros kLifetime = 7 * kDay;

std::string KeyOf(std::string_view id) { return Format("{}{}", kPrefix, id); }

// As one form, which holds any bytes.
std::string Encode(const http::Fields& fields,
                   const std::function<bool(const std::string&)>& keep) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : fields) {
    if (keep(ToLower(name)))
      pairs.push_back(http::PercentEncode(name) + "=" + http::PercentEncode(value));
  }
  return Join(pairs, "&");
}

}  // namespace

UploadRecord UploadRecord::Of(const Call& call, std::string_view body) {
  const auto keep = [&](const std::string& name) {
    return !name.ends_with("authorization") && name != "cookie" && name != "access_token" &&
           (body.empty() || name != "content-encoding");  // `body` is decoded already
  };
  UploadRecord record{.id = RandomHex(32),
                      .opening = {{"path", ToBase64(call.request.path)},
                                  {"parameters", Encode(call.request.parameters, keep)},
                                  {"headers", Encode(call.request.headers, keep)},
                                  {"body", body},
                                  {"member", call.caller.member},
                                  {"address", call.caller.address},
                                  {"anonymous", call.caller.anonymous}}};
  record.file = record.NewFile();
  return record;
}

Result<std::optional<UploadRecord>> UploadRecord::Load(jobs::Services& services,
                                                       const std::string& id) {
  TARN_TRY(const std::optional<std::string> text, services.meta.Get(KeyOf(id)));
  if (!text) return std::nullopt;
  TARN_TRY(const JsonObject stored, ParseJsonObject(*text));
  return UploadRecord{id, ObjectAt(stored, "opening"), std::string(StringAt(stored, "file")),
                      IntegerAt(stored, "received")};
}

Status UploadRecord::DropExpired(jobs::Services& services) {
  // The files are listed first, since a record is stored before its file is made.
  TARN_TRY(const std::string folder, services.directory.Folder(kFolder));
  TARN_TRY(const std::vector<std::string> files, services.directory.files().List(folder));
  std::set<std::string> live;
  const auto stage = [&](storage::WriteBatch& batch) {
    return services.meta.Scan(kPrefix, {}, [&](std::string_view key, std::string_view text) {
      const Result<JsonObject> stored = ParseJsonObject(text);
      if (stored.ok() && IntegerAt(*stored, "used") + kLifetime > services.clock.Now()) {
        live.emplace(key.substr(kPrefix.size()));
      } else {
        batch.Erase(std::string(key));
      }
      return true;
    });
  };
  TARN_CHECK(services.meta.Commit(stage, storage::Durability::kUnsynced));
  for (const std::string& name : files) {
    if (!live.contains(name.substr(0, name.find('.'))))
      (void)services.directory.files().Remove(Format("{}/{}", folder, name));
  }
  return Ok();
}

Result<Response> UploadRecord::Replay(const Call& later) const {
  http::MemoryBody body(StringAt(opening, "body"));
  http::Request request{.method = "POST",
                        .host = later.request.host,
                        .path = FromBase64(StringAt(opening, "path")).value_or("/"),
                        .body = &body,
                        .peer = later.request.peer};
  TARN_TRY(request.parameters, http::ParseForm(StringAt(opening, "parameters")));
  TARN_TRY(request.headers, http::ParseForm(StringAt(opening, "headers")));
  const catalog::Caller caller{std::string(StringAt(opening, "member")),
                               std::string(StringAt(opening, "address")),
                               BoolAt(opening, "anonymous")};
  Call call{later.backend, later.services, request, caller, later.base_url};
  TARN_TRY(const Route* route,
           call.backend.router.Find(request.method, request.path, call.arguments));
  return route->handle(call);
}

std::string UploadRecord::NewFile() const { return Format("{}.{}", id, RandomHex(8)); }

Result<std::string> UploadRecord::Path(jobs::Services& services) const {
  TARN_TRY(const std::string folder, services.directory.Folder(kFolder));
  return Format("{}/{}", folder, file);
}

Status UploadRecord::Store(jobs::Services& services) const {
  const JsonObject stored{
      {"opening", opening}, {"file", file}, {"received", received}, {"used", services.clock.Now()}};
  const auto stage = [&](storage::WriteBatch& batch) {
    batch.Put(KeyOf(id), ToText(stored));
    return Ok();
  };
  return services.meta.Commit(
      stage, received > 0 ? storage::Durability::kSynced : storage::Durability::kUnsynced);
}

Status UploadRecord::Erase(jobs::Services& services) const {
  const auto stage = [&](storage::WriteBatch& batch) {
    batch.Erase(KeyOf(id));
    return Ok();
  };
  TARN_CHECK(services.meta.Commit(stage, storage::Durability::kUnsynced));
  if (received == 0) return Ok();
  TARN_TRY(const std::string path, Path(services));
  (void)services.directory.files().Remove(path);  // an object may have taken it
  return Ok();
}

}  // namespace tarn::api
