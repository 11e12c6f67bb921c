#include "services/lineage/lineage.h"

#include <algorithm>
#include <set>

namespace tarn::services::lineage {
namespace {

using jobs::lineage::ColumnLink;
using jobs::lineage::Edge;

using LinkMap = std::map<std::string, Link>;  // by id

// A link's id is that of its pair of entities, with a dash and more after it for columns.
std::string PairOf(std::string_view id) {
  return std::string(id.substr(0, id.find_first_of("-/")));
}

void AddLinks(const Edge& edge, LinkMap& links) {
  const auto add = [&](const std::string& id, const ColumnLink& columns) -> Link& {
    Link& link = links
                     .try_emplace(id, id, Reference{edge.source, columns.source},
                                  Reference{edge.target, columns.target})
                     .first->second;
    link.period = {std::min(link.period.start, edge.period.start),
                   std::max(link.period.end, edge.period.end)};
    return link;
  };
  const std::string pair = PairOf(edge.id);
  if (edge.source != edge.target) add(pair, {});
  for (const ColumnLink& columns : edge.columns) {
    Link& link =
        add(Format("{}-{}", pair, jobs::lineage::StableId({{columns.source, columns.target}})),
            columns);
    (columns.exact ? link.copied : link.derived) = true;
  }
}

bool Selects(std::string_view wanted, std::string_view field) {
  if (wanted.empty() || field.empty()) return wanted == field;
  return wanted == "*" || (StartsWithIgnoreCase(field, wanted) &&
                           (field.size() == wanted.size() || field[wanted.size()] == '.'));
}

}  // namespace

Search::Search(jobs::Services& services, catalog::Caller caller, std::string location)
    : services_(services),
      store_(services.meta),
      caller_(std::move(caller)),
      location_(std::move(location)) {}

Result<std::vector<Edge>> Search::VisibleEdges(std::string_view pair) {
  TARN_TRY(std::vector<Edge> edges, store_.EdgesOfPair(pair));
  std::erase_if(edges, [&](const Edge& edge) {
    const auto [known, fresh] = visible_.try_emplace(edge.project);
    if (fresh) {
      const std::string project = catalog::ProjectResource(edge.project);
      known->second = services_.access.Check(caller_, "datalineage.events.get", project).ok();
    }
    return !known->second;
  });
  return edges;
}

Result<catalog::Page<Link>> Search::Links(Side side, std::span<const Reference> wanted,
                                          const catalog::PageRequest& page) {
  catalog::Page<Link> found;
  for (std::string from = PairOf(page.token);;) {
    TARN_TRY(const std::optional<std::string> pair,
             store_.NextPair(location_, side, wanted[0].entity, from));
    if (!pair) return found;
    from = *pair + '~';
    TARN_TRY(const std::vector<Edge> edges, VisibleEdges(*pair));
    LinkMap links;
    for (const Edge& edge : edges) AddLinks(edge, links);
    for (auto& [id, link] : links) {
      const std::string& field = (side == Side::kSource ? link.source : link.target).field;
      const auto selects = [&](const Reference& one) { return Selects(one.field, field); };
      if (id < page.token || std::ranges::none_of(wanted, selects)) continue;
      if (found.items.size() == page.size) {
        found.next_token = id;
        return found;
      }
      found.items.push_back(std::move(link));
    }
  }
}

Result<std::vector<Link>> Search::Traverse(const Traversal& traversal) {
  std::vector<Link> found;
  std::set<std::string> listed;
  std::set<Reference> reached(traversal.roots.begin(), traversal.roots.end());
  std::map<std::string, std::vector<Reference>> next;  // by entity
  for (const Reference& root : reached) next[root.entity].push_back(root);
  for (int depth = 1; depth <= traversal.most_depth; ++depth) {
    for (const auto& [entity, references] : std::exchange(next, {})) {
      TARN_TRY(catalog::Page<Link> links, Links(traversal.from, references, {}));
      for (Link& link : links.items) {
        if (!traversal.keep(link) || !listed.insert(link.id).second) continue;
        const Reference& far = traversal.from == Side::kSource ? link.target : link.source;
        if (reached.insert(far).second) next[far.entity].push_back(far);
        link.depth = depth;
        found.push_back(std::move(link));
        if (found.size() == traversal.most_links) return found;
      }
    }
  }
  return found;
}

Result<catalog::Page<ProcessLinks>> Search::Processes(std::span<const std::string> link_ids,
                                                      const catalog::PageRequest& page) {
  std::map<std::string, std::set<std::string>> by_pair;
  for (const std::string& id : link_ids) by_pair[PairOf(id)].insert(id);
  std::map<std::string, ProcessLinks> processes;
  for (const auto& [pair, ids] : by_pair) {
    TARN_TRY(const std::vector<Edge> edges, VisibleEdges(pair));
    for (const Edge& edge : edges) {
      LinkMap made;
      AddLinks(edge, made);
      std::erase_if(made, [&](const auto& entry) { return !ids.contains(entry.first); });
      if (made.empty()) continue;
      TARN_TRY(const auto uses, store_.Uses(edge.id, page.token, page.size + 1));
      for (const auto& [process, period] : uses) {
        ProcessLinks& entry = processes.try_emplace(process, edge.project, process).first->second;
        for (const auto& [id, link] : made) entry.links[id] = period;
      }
    }
  }
  catalog::Page<ProcessLinks> found;
  for (auto& [id, process] : processes) {
    if (found.items.size() == page.size) {
      found.next_token = id;
      break;
    }
    found.items.push_back(std::move(process));
  }
  return found;
}

Result<std::vector<Link>> Search::LinksOf(const ProcessRecord& process) {
  LinkMap links;
  for (const std::string& id : process.edges) {
    TARN_TRY(const std::optional<Edge> edge, store_.FindEdge(id));
    if (edge) AddLinks(*edge, links);
  }
  std::vector<Link> ordered;
  for (auto& [id, link] : links) ordered.push_back(std::move(link));
  return ordered;
}

}  // namespace tarn::services::lineage
