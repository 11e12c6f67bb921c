// What access checks and audit entries add to a small query.
#include <algorithm>
#include <array>

#include "bench/sections.h"
#include "bench/workload.h"

namespace tarn::bench {
namespace {

constexpr std::string_view kReader = "reader@bench.iam.gserviceaccount.com";
constexpr std::string_view kOrders = R"(-- Orders
-- table orders
CREATE TABLE d.orders (id INT64, shop INT64, amount INT64)
-- duckdb
SELECT i AS id, pick(i, 0, 20) AS shop, pick(i, 1, 500) AS amount FROM range($rows) t(i)
-- query A lookup
SELECT amount FROM d.orders WHERE id = 42
-- query An aggregate
SELECT shop, SUM(amount) FROM d.orders WHERE amount > 10 GROUP BY shop ORDER BY shop
)";

// A policy in which the group of readers comes after fifty others in each of two roles.
JsonObject CrowdedPolicy(bool with_readers) {
  JsonArray members;
  for (int i = 0; i < 50; ++i) members.emplace_back(Format("user:someone{}@example.com", i));
  if (with_readers) members.emplace_back("group:readers@example.com");
  JsonArray bindings;
  for (const char* role : {"roles/bigquery.dataViewer", "roles/bigquery.jobUser"}) {
    bindings.emplace_back(JsonObject{{"role", role}, {"members", members}});
  }
  JsonObject policy;
  policy["bindings"] = std::move(bindings);
  return policy;
}

void SetPolicy(Client& owner, const std::string& resource, JsonObject policy) {
  JsonObject body;
  body["policy"] = std::move(policy);
  owner.Call("POST", Format("/v1/{}:setIamPolicy", resource), body);
}

// Returns the token of a member who has its roles through a group, on the organization.
std::string AdmitReader(Client& owner) {
  owner.Call("POST", "/v1/projects/bench/serviceAccounts", {{"accountId", "reader"}});
  owner.Send("POST", "/v1/groups", R"({"groupKey": {"id": "readers@example.com"}})");
  owner.Send("POST", "/v1/groups/readers@example.com/memberships",
             Format(R"({{"preferredMemberKey": {{"id": "{}"}}}})", kReader));
  SetPolicy(owner, "projects/bench", CrowdedPolicy(false));
  SetPolicy(owner, "organizations/1", CrowdedPolicy(true));
  const std::string path = Format("/v1/projects/-/serviceAccounts/{}:generateAccessToken", kReader);
  return std::string(StringAt(owner.Call("POST", path, {{"lifetime", "3600s"}}), "accessToken"));
}

// How much longer `with` takes than `without`, and how long that takes. They take turns, so that
// whatever else slows the machine slows both.
std::pair<double, double> Extra(const std::function<void()>& with,
                                const std::function<void()>& without) {
  constexpr size_t kRounds = 21;
  std::array<double, kRounds> extras{};
  std::array<double, kRounds> bases{};
  for (size_t round = 0; round < kRounds; ++round) {
    bases[round] = TimeMedian(0, 50, without).wall;
    extras[round] = TimeMedian(0, 50, with).wall - bases[round];
  }
  std::ranges::sort(extras);
  std::ranges::sort(bases);
  return {extras[kRounds / 2], bases[kRounds / 2]};
}

// A job's entry is one more key in the commit that stores the job, and cannot be turned off. One
// more entry in a call that writes several stands in for it.
double CostOfAnEntry(Client& owner) {
  const auto write = [&](int count) {
    const std::vector<std::string> entries(count, R"({"textPayload": "x"})");
    owner.Send("POST", "/v2/entries:write",
               Format(R"({{"logName": "projects/bench/logs/a", "resource": {{"type": "global"}}, )"
                      R"("entries": [{}]}})",
                      Join(entries, ",")));
  };
  return Extra([&] { write(11); }, [&] { write(1); }).first / 10;
}

}  // namespace

void AccessChecks(const Settings& settings) {
  PrintHeading("Access checks and audit entries",
               {"", "As the owner, ms", "Checks add, ms", "An entry adds, ms", "Together"});
  Arena arena(settings.folder);
  const Workload orders = ParseWorkload(kOrders, 1000);
  arena.Fill(orders);
  Client& owner = arena.tarn();
  Client reader(arena.server(), AdmitReader(owner));
  const double entry = CostOfAnEntry(owner);
  for (const Statement& query : orders.queries) {
    CheckAnswer(query.name, reader.Query(query.tarn), owner.Query(query.tarn));
    const auto [checks, base] =
        Extra([&] { reader.Query(query.tarn); }, [&] { owner.Query(query.tarn); });
    PrintRow({query.name, Figure(base), Figure(checks), Figure(entry),
              Figure((checks + entry) / (base - entry) * 100) + "%"});
  }
}

}  // namespace tarn::bench
