#include "api/logging/lists.h"

#include <algorithm>
#include <ranges>

#include "api/resource_routes.h"

namespace tarn::api {

Result<std::string> NameUpTo(Call& call, size_t parts) {
  TARN_TRY(const std::string name, NameInPath(call));
  const std::vector<std::string_view> all = Split(name, '/');
  if (all.size() < parts) return Invalid("Invalid resource name: {}", name);
  return name.substr(0, all[parts - 1].end() - name.data());
}

Result<catalog::PageRequest> PageInBody(const JsonObject& body, size_t usual, size_t most) {
  TARN_TRY(std::string token, GetString(body, "pageToken"));
  TARN_TRY(const std::optional<int64_t> size, GetInteger(body, "pageSize"));
  if (size.value_or(0) < 0) return Invalid("pageSize cannot be negative");
  return catalog::PageRequest{std::move(token),
                              size.value_or(0) == 0 ? usual : std::min<size_t>(*size, most)};
}

Status SortResults(std::vector<JsonObject>& results, std::string_view order,
                   std::string_view sortable) {
  if (order.empty()) return Ok();
  const std::vector<std::string_view> keys = Split(order, ',');
  for (const std::string_view key : keys | std::views::reverse) {
    const std::vector<std::string_view> words = Split(TrimSpace(key), ' ');
    const bool descending = words.size() == 2 && EqualsIgnoreCase(words[1], "desc");
    const bool ascending =
        words.size() == 1 || (words.size() == 2 && EqualsIgnoreCase(words[1], "asc"));
    if ((!ascending && !descending) || std::ranges::count(Split(sortable, ' '), words[0]) == 0) {
      return Invalid("Invalid orderBy \"{}\": use one of {}, then asc or desc", key, sortable);
    }
    std::ranges::stable_sort(results, [&](const JsonObject& a, const JsonObject& b) {
      return StringAt(descending ? b : a, words[0]) < StringAt(descending ? a : b, words[0]);
    });
  }
  return Ok();
}

Result<Response> PageOfResults(std::string_view key, std::vector<JsonObject> results,
                               const catalog::PageRequest& page, bool counted) {
  const std::optional<int64_t> start = page.token.empty() ? 0 : ParseInteger(page.token);
  if (!start || *start < 0) return Invalid("Invalid page token");
  JsonArray items;
  auto at = static_cast<size_t>(*start);
  for (; at < results.size() && items.size() < page.size; ++at)
    items.emplace_back(std::move(results[at]));
  JsonObject json =
      ListJson("", key, std::move(items), at < results.size() ? std::to_string(at) : "");
  if (counted) json["totalSize"] = results.size();
  return JsonResponse(json);
}

}  // namespace tarn::api
