#include "api/call.h"

#include <algorithm>

namespace tarn::api {
namespace {

Response ErrorWithStatus(const Error& error, int status) {
  const ReasonInfo& info = Describe(error.reason);
  std::string message = error.message;
  if (!IsValidUtf8(message)) {  // it quotes bad input
    std::ranges::replace_if(message, [](unsigned char c) { return c >= 0x80; }, '?');
  }
  JsonObject detail{{"message", message}, {"domain", "global"}, {"reason", info.name}};
  if (error.reason == Reason::kInvalidQuery) {
    detail["location"] = "q";
    detail["locationType"] = "parameter";
  }
  JsonObject body{{"code", status}, {"message", message}, {"status", info.status}};
  body["errors"].emplace_array().emplace_back(std::move(detail));
  JsonObject envelope;
  envelope["error"] = std::move(body);
  Response response = JsonResponse(envelope);
  response.status = status;
  if (error.reason == Reason::kUnauthenticated) {
    response.headers.Add("WWW-Authenticate", "Bearer realm=\"tarn\"");
  }
  return response;
}

bool NestsDeeperThan(const Json& json, int levels) {
  if (!json.is_structured()) return false;
  const auto too_deep = [&](const Json& part) { return NestsDeeperThan(part, levels - 1); };
  if (levels == 0) return true;
  if (json.is_array()) return std::ranges::any_of(json.get_array(), too_deep);
  return std::ranges::any_of(json.get_object(),
                             [&](const auto& it) { return too_deep(it.value()); });
}

}  // namespace

std::string Call::Parameter(std::string_view name) const {
  return std::string(request.parameters.Get(name));
}

Result<std::optional<int64_t>> Call::CountParameter(std::string_view name) const {
  const std::string_view text = request.parameters.Get(name);
  if (text.empty()) return std::nullopt;
  if (const auto value = ParseInteger(text); value && *value >= 0) return value;
  return Invalid("Invalid value for '{}': {} is not a non-negative integer", name, text);
}

Result<bool> Call::FlagParameter(std::string_view name) const {
  const std::string_view text = request.parameters.Get(name);
  if (EqualsIgnoreCase(text, "true") || text == "1") return true;
  if (EqualsIgnoreCase(text, "false") || text == "0" || text.empty()) return false;
  return Invalid("Invalid value for '{}': {} is not true or false", name, text);
}

Result<catalog::PageRequest> Call::Page(size_t most) const {
  TARN_TRY(const auto size,
           CountParameter(request.parameters.Has("pageSize") ? "pageSize" : "maxResults"));
  return catalog::PageRequest{Parameter("pageToken"),
                              size.value_or(0) == 0 ? most : std::min<size_t>(*size, most)};
}

std::string_view Call::ExpectedEtag() const {
  const std::string_view etag = request.headers.Get("If-Match");
  if (etag == "*") return {};
  const bool quoted = etag.size() >= 2 && etag.front() == '"' && etag.back() == '"';
  return quoted ? etag.substr(1, etag.size() - 2) : etag;
}

std::function<Status(JsonObject&)> Call::EditWith(const JsonObject& body) const {
  return [&body, replace = request.method == "PUT"](JsonObject& document) {
    if (replace) document.clear();
    MergePatch(document, body);
    return Ok();
  };
}

Result<http::Body*> Call::Body() {
  const std::string_view coding = request.headers.Get("Content-Encoding");
  if (coding.empty() || EqualsIgnoreCase(coding, "identity")) return request.body;
  if (!EqualsIgnoreCase(coding, "gzip")) {
    return Invalid("The only Content-Encoding that Tarn reads is gzip, not {}", coding);
  }
  if (decoded_body == nullptr) decoded_body = http::Gunzip(*request.body);
  return decoded_body.get();
}

Result<std::string> Call::BodyText() {
  TARN_TRY(http::Body * body, Body());
  return body->ReadAll(kMaxJsonBodyBytes);
}

Result<JsonObject> Call::BodyJson() {
  TARN_TRY(const std::string text, BodyText());
  return ParseRequestJson(text);
}

Result<JsonObject> ParseRequestJson(std::string_view text) {
  constexpr int kMostLevels = 100;
  TARN_TRY(Json json, ParseJsonObject(text));
  if (NestsDeeperThan(json, kMostLevels)) {
    return Invalid("Invalid JSON payload received: it is nested more than {} deep", kMostLevels);
  }
  return std::move(json.get_object());
}

Response JsonTextResponse(std::string text) {
  return http::MakeResponse(200, "application/json; charset=UTF-8", std::move(text));
}

Response JsonResponse(const JsonObject& json) { return JsonTextResponse(ToText(json)); }

Response NoContent() { return {.status = 204}; }

Response ErrorResponse(const Error& error) {
  return ErrorWithStatus(error, Describe(error.reason).http_status);
}

Response PromptErrorResponse(const Error& error) {
  return ErrorWithStatus(
      error, error.reason == Reason::kNotImplemented ? 400 : Describe(error.reason).http_status);
}

Response ToResponse(Result<Response> result) {
  return result.ok() ? *std::move(result) : ErrorResponse(result.error());
}

JsonObject ListJson(std::string_view kind, std::string_view key, JsonArray items,
                    std::string_view next_token) {
  JsonObject list;
  if (!kind.empty()) list["kind"] = kind;
  if (!next_token.empty()) list["nextPageToken"] = next_token;
  if (!items.empty()) list[key] = std::move(items);
  return list;
}

JsonObject PickMembers(const JsonObject& source, std::string_view keys) {
  JsonObject picked;
  for (const std::string_view key : Split(keys, ' ')) {
    if (const Json* value = Find(source, key)) picked[key] = *value;
  }
  return picked;
}

}  // namespace tarn::api
