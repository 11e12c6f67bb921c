#include "services/lineage/lineage.h"

#include <algorithm>
#include <set>

#include "catalog/buckets.h"
#include "catalog/table.h"
#include "jobs/job_service.h"

namespace tarn::services::lineage {
namespace {

constexpr Micros kRetention = 30 * kDay;

std::string Segment(std::string_view text) {
  return text.find_first_of(".: \t") == std::string_view::npos ? std::string(text)
                                                               : Format("`{}`", text);
}

struct Entity {
  std::string name;
  bool hidden = false;  // a temporary table, or a query's anonymous result
};

// What one job read and wrote.
struct Flow {
  std::vector<Entity> sources;
  std::vector<Entity> targets;
  std::string process;
  Period period;
};

// Adds what the member `key` names: a table, a URI, or a list of either.
void AddEntities(const JsonObject& holder, std::string_view key, std::vector<Entity>& entities) {
  const Json* member = Find(holder, key);
  if (member == nullptr) return;
  for (const Json& item :
       member->is_array() ? std::span<const Json>(member->get_array()) : std::span(member, 1)) {
    if (item.is_string()) {
      const Result<catalog::ObjectName> file = catalog::ParseStorageUri(item.get_string());
      if (file.ok())
        entities.push_back({Format("gcs:{}.{}", Segment(file->bucket), Segment(file->name))});
    } else if (item.is_object()) {
      const JsonObject& table = item.get_object();
      const std::string_view id = StringAt(table, "tableId");
      const std::string_view dataset = StringAt(table, "datasetId");
      entities.push_back({Format("bigquery:{}.{}.{}", Segment(StringAt(table, "projectId")),
                                 dataset, Segment(id.substr(0, id.find_first_of("$@")))),
                          dataset.starts_with('_')});
    }
  }
}

Flow FlowOf(const JsonObject& job) {
  const JsonObject& configuration = ObjectAt(job, "configuration");
  const JsonObject& settings = ObjectAt(configuration, ToLower(StringAt(configuration, "jobType")));
  const JsonObject& statistics = ObjectAt(job, "statistics");
  const JsonObject& reference = ObjectAt(job, "jobReference");
  Flow flow{.process = ProcessName(StringAt(reference, "projectId"),
                                   StringAt(reference, "location"), StringAt(reference, "jobId")),
            .period = {IntegerAt(statistics, "startTime") * kMillisecond,
                       IntegerAt(statistics, "endTime") * kMillisecond}};
  AddEntities(ObjectAt(statistics, "query"), "referencedTables", flow.sources);
  for (const char* key : {"sourceUris", "sourceTable", "sourceTables"})
    AddEntities(settings, key, flow.sources);
  for (const char* key : {"destinationTable", "destinationUris", "destinationUri"}) {
    AddEntities(settings, key, flow.targets);
  }
  return flow;
}

// The flows of a project's successful jobs, the oldest first.
Result<std::vector<Flow>> FlowsOf(jobs::Services& services, const std::string& project,
                                  std::string_view location) {
  constexpr size_t kJobsAtOnce = 1000;
  const jobs::JobFilter filter{.all_users = true,
                               .with_children = true,
                               .states = {"DONE"},
                               .created_from = services.clock.Now() - kRetention};
  std::vector<Flow> flows;
  catalog::PageRequest request{.size = kJobsAtOnce};
  do {
    TARN_TRY(const auto page,
             services.jobs.List(catalog::Caller::Owner(), project, filter, request));
    for (const JsonObject& job : page.items) {
      if (ObjectAt(job, "status").contains("errorResult") ||
          !EqualsIgnoreCase(StringAt(ObjectAt(job, "jobReference"), "location"), location)) {
        continue;
      }
      if (Flow flow = FlowOf(job); !flow.sources.empty()) flows.push_back(std::move(flow));
    }
    request.token = page.next_token;
  } while (!request.token.empty());
  std::ranges::reverse(flows);
  return flows;
}

void Widen(Period& period, const Period& more) {
  period = {std::min(period.start, more.start), std::max(period.end, more.end)};
}

void AddLinks(const std::vector<Flow>& flows, std::map<std::string, Link>& links) {
  std::map<std::string, std::set<std::string>> origins;  // of each hidden table
  for (const Flow& flow : flows) {
    std::set<std::string> sources;
    for (const Entity& source : flow.sources) {
      if (!source.hidden) sources.insert(source.name);
      if (source.hidden) sources.insert(origins[source.name].begin(), origins[source.name].end());
    }
    for (const Entity& target : flow.targets) {
      if (target.hidden) origins[target.name].insert(sources.begin(), sources.end());
      for (const std::string& source : sources) {
        if (target.hidden || source == target.name) continue;
        const std::string id =
            Format("{:016x}", std::hash<std::string>()(source + '\n' + target.name));
        Link& link = links.try_emplace(id, id, source, target.name).first->second;
        Widen(link.period, flow.period);
        link.processes[flow.process] = flow.period;
      }
    }
  }
}

}  // namespace

std::string ProcessName(std::string_view project, std::string_view location, std::string_view job) {
  return Format("projects/{}/locations/{}/processes/{}", project, ToLower(location), job);
}

Result<std::vector<Link>> FindLinks(jobs::Services& services, const catalog::Caller& caller,
                                    std::string_view location) {
  std::map<std::string, Link> links;
  for (const catalog::ResourcePtr& project : services.resources.List("projects").items) {
    if (!services.access.Check(caller, "datalineage.events.get", project->name).ok()) continue;
    TARN_TRY(const std::vector<Flow> flows,
             FlowsOf(services, std::string(project->id()), location));
    AddLinks(flows, links);
  }
  std::vector<Link> ordered;
  for (auto& [id, link] : links) ordered.push_back(std::move(link));
  return ordered;
}

bool SameEntity(std::string_view a, std::string_view b) {
  const auto bare = [](std::string_view name) {
    std::string text(name);
    std::erase(text, '`');
    return text;
  };
  return bare(a) == bare(b);
}

}  // namespace tarn::services::lineage
