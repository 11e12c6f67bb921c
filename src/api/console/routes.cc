#include "api/console/routes.h"

#include <ranges>

#include "api/bigquery/routes.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "sql/functions/function.h"

namespace tarn {
extern const std::string_view kConsolePage;
extern const std::string_view kConsoleScript;
extern const std::string_view kConsoleStyle;
extern const std::string_view kConsoleIcon;
}  // namespace tarn

namespace tarn::api::console {
namespace {

Response File(std::string_view content_type, std::string_view content) {
  Response response = http::MakeResponse(200, content_type, std::string(content));
  response.headers.Add("Cache-Control", "no-cache");
  return response;
}

// Relative, so that an endpoint that is bound to a member stays bound.
Result<Response> RedirectToPage(Call& /*call*/) {
  Response response{.status = 302};
  response.headers.Add("Location", "console/");
  return response;
}

// The editor writes a style sheet at run time, which the nonce lets through.
Result<Response> GetPage(Call& call) {
  if (!call.request.path.ends_with('/')) return RedirectToPage(call);
  constexpr std::string_view kPlaceholder = "STYLE_NONCE";
  const std::string nonce = RandomHex(32);
  Response response = File("text/html; charset=utf-8", kConsolePage);
  response.body.replace(response.body.find(kPlaceholder), kPlaceholder.size(), nonce);
  response.headers.Add(
      "Content-Security-Policy",
      Format("default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{}'; img-src 'self'; "
             "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
             "require-trusted-types-for 'script'",
             nonce));
  response.headers.Add("Referrer-Policy", "no-referrer");
  return response;
}

Result<Response> GetScript(Call& /*call*/) { return File("text/javascript", kConsoleScript); }
Result<Response> GetStyle(Call& /*call*/) { return File("text/css", kConsoleStyle); }
Result<Response> GetIcon(Call& /*call*/) { return File("image/svg+xml", kConsoleIcon); }

Result<Response> GetCaller(Call& call) { return JsonResponse({{"member", call.caller.member}}); }

// Each built-in function's name, with its first signature.
Result<Response> ListFunctions(Call& /*call*/) {
  JsonObject signatures;
  for (const sql::FunctionFamily& family : sql::FunctionFamilies()) {
    for (const sql::Function& function : family.functions) {
      for (const std::string_view name : Split(function.names, ' ')) {
        if (!name.starts_with('$')) signatures.emplace(name, function.signature);
      }
    }
  }
  return JsonResponse({{"signatures", std::move(signatures)}});
}

// The newest versions that the caller could read with FOR SYSTEM_TIME AS OF.
Result<Response> ListVersions(Call& call) {
  constexpr size_t kMostVersions = 100;
  catalog::Catalog& catalog = call.services.catalog;
  const catalog::TableName name = bigquery::TableOf(call);
  TARN_TRY(const catalog::Table table, catalog.GetTableAt(call.caller, name, std::nullopt));
  TARN_TRY(const std::vector<Micros> times, call.services.tables.History(name.Resource()));
  JsonArray versions;
  for (const Micros time : times | std::views::reverse | std::views::take(kMostVersions)) {
    const Result<catalog::Table> past =
        time == table.version->time ? table : catalog.GetTableAt(call.caller, name, time);
    if (!past.ok()) continue;  // it was dropped then, or that is past the window
    versions.emplace_back(JsonObject{{"timeMicros", JsonInteger(time)},
                                     {"numRows", JsonInteger(past->RowCount())},
                                     {"numBytes", JsonInteger(past->LogicalBytes())}});
  }
  return JsonResponse(ListJson("", "versions", std::move(versions), ""));
}

constexpr Route kRoutes[] = {
    {"GET", "/console", &GetPage, Audience::kPublic},
    {"GET", "/console/main.js", &GetScript, Audience::kPublic},
    {"GET", "/console/main.css", &GetStyle, Audience::kPublic},
    {"GET", "/console/icon.svg", &GetIcon, Audience::kPublic},
    {"GET", "/tarn/v1/caller", &GetCaller},
    {"GET", "/tarn/v1/functions", &ListFunctions},
    {"GET", "/tarn/v1/projects/{project}/datasets/{dataset}/tables/{table}/versions",
     &ListVersions},
};

}  // namespace

void AddRoutes(Router& router) { router.Add("", kRoutes); }

}  // namespace tarn::api::console
