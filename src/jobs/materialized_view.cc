// A view's state is a chain of versions named after it. The newest one's definition is a JSON
// object: `shape` says what the partial aggregates were computed from, and `parts` gives, for each
// covered segment of the base table, the ids of the segments that hold its partial aggregates.
// A second chain holds all the parts together, so that a query of a whole table that has not
// changed need not visit each; its definition says which state of the table that is.
#include "jobs/materialized_view.h"

#include <algorithm>
#include <unordered_map>

#include "base/system.h"
#include "catalog/catalog.h"
#include "engine/engine.h"
#include "jobs/billing.h"
#include "jobs/query_environment.h"
#include "jobs/table_reader.h"
#include "plan/rollup.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"

namespace tarn::jobs {
namespace {

using catalog::Caller;
using catalog::TableName;
using storage::LiveSegment;

constexpr Micros kQuietBeforeRefresh = 5 * kMinute;

std::string StateChain(const TableName& view) { return view.Resource() + "/state"; }
std::string WholeChain(const TableName& view) { return view.Resource() + "/whole"; }

// Changes whenever the segment's live rows do.
std::string PartKey(const LiveSegment& live) {
  return Format("{}.{}.{}", live.segment->id(), live.modified, live.deleted.size());
}

std::string ShapeOf(const catalog::Table& view, const catalog::Table& base,
                    const plan::Rollup& rollup) {
  std::string shape(view.definition->query());
  for (const Schema* schema : {&base.schema(), &rollup.schema()}) {
    for (const Field& field : *schema)
      shape += Format("\n{} {} {}", field.id, field.name, field.type.ToString());
  }
  return shape;
}

// A view that aggregates one managed table, and what is stored of it.
struct Stored {
  catalog::Table view;
  catalog::Table base;
  plan::Rollup rollup;
  std::unordered_map<std::string, std::vector<LiveSegment>> parts;  // once LoadParts has run
};

std::optional<plan::Summary> SummarizeView(const sql::Relation& relation) {
  if (const auto* project = relation.As<sql::Project>()) return SummarizeView(*project->input);
  const auto* aggregate = relation.As<sql::Aggregate>();
  return aggregate == nullptr || !aggregate->grouping_sets.empty() ? std::nullopt
                                                                   : plan::Summarize(*aggregate);
}

// Nothing for a view of another form: it is computed from its base tables each time.
Result<std::optional<Stored>> Load(Services& services, catalog::Table view) {
  DetachedContext detached(services, Caller::Owner(), view.name.project);
  TARN_TRY(const sql::Query query,
           sql::AnalyzeQuery(*MakeDefinitionEnvironment(detached.context, view.name.parent()),
                             view.definition->query()));
  const std::optional<plan::Summary> summary = SummarizeView(*query.relation);
  const auto* base = summary ? dynamic_cast<const ManagedTable*>(summary->table.get()) : nullptr;
  // Through another view or a routine, the query's text would not say what was computed.
  if (base == nullptr || std::ranges::count(detached.context.dependencies.value_or(""), '\n') != 1)
    return std::nullopt;
  Stored stored{std::move(view), base->stored, plan::Rollup(*summary)};
  const auto nested = [](const Field& field) { return field.type.Contains(TypeKind::kArray); };
  if (stored.rollup.schema().empty() || std::ranges::any_of(stored.rollup.schema(), nested))
    return std::nullopt;
  return stored;
}

Status LoadParts(Services& services, Stored& stored) {
  TARN_TRY(const storage::VersionPtr version, services.tables.Latest(StateChain(stored.view.name)));
  TARN_TRY(const JsonObject state,
           ParseJsonObject(version->definition ? *version->definition : ""));
  if (StringAt(state, "shape") != ShapeOf(stored.view, stored.base, stored.rollup)) return Ok();
  std::unordered_map<uint64_t, const LiveSegment*> by_id;
  for (const LiveSegment& live : version->segments) by_id[live.segment->id()] = &live;
  for (const auto& [key, ids] : ObjectAt(state, "parts")) {
    std::vector<LiveSegment>& part = stored.parts[key];
    for (const Json& id : ids.as_array()) part.push_back(*by_id.at(id.to_number<uint64_t>()));
  }
  return Ok();
}

// Tells the table's logical states apart. Only expiry changes its rows without a new version.
std::string WholeKey(const Stored& stored, const catalog::Table& base) {
  return Format("{} {}\n{}", base.version->time, base.RowCount(),
                ShapeOf(stored.view, base, stored.rollup));
}

// What of `base` a query reads: stored partial aggregates, and the segments that have none.
struct Coverage {
  std::vector<LiveSegment> partials;
  std::vector<LiveSegment> uncovered;
  bool any_covered = false;
};

// `wanted` is the partitions that the query may need; absent for all.
Result<Coverage> Cover(Services& services, Stored& stored, const catalog::Table& base,
                       const std::optional<std::set<std::string_view>>& wanted) {
  if (!wanted) {
    TARN_TRY(const storage::VersionPtr whole, services.tables.Latest(WholeChain(stored.view.name)));
    if (whole->definition && *whole->definition == WholeKey(stored, base))
      return Coverage{whole->segments, {}, true};
  }
  TARN_CHECK(LoadParts(services, stored));
  Coverage coverage;
  for (const LiveSegment& live : base.version->segments) {
    if (wanted && !wanted->contains(live.segment->partition())) continue;
    if (const auto part = stored.parts.find(PartKey(live)); part != stored.parts.end()) {
      coverage.any_covered = true;
      std::ranges::copy(part->second, std::back_inserter(coverage.partials));
    } else {
      coverage.uncovered.push_back(live);
    }
  }
  return coverage;
}

// `base` with only these segments, and no filter required.
std::shared_ptr<ManagedTable> Narrowed(catalog::Table base, std::vector<LiveSegment> segments) {
  base.version = std::make_shared<const storage::Version>(
      base.version->time, base.version->definition, std::move(segments));
  std::shared_ptr<ManagedTable> table = MakeScanTable(std::move(base));
  table->require_partition_filter = false;
  return table;
}

Result<std::vector<LiveSegment>> ComputePart(Context& context, const Stored& stored,
                                             const LiveSegment& live, Cost& cost) {
  int next_id = sql::kFirstPlanColumnId;
  TARN_TRY(const plan::Plan plan,
           plan::MakePlan(stored.rollup.Partial(Narrowed(stored.base, {live}), next_id), {}));
  const auto writer = context.services.tables.NewWriter({stored.rollup.schema()});
  TARN_TRY(const engine::Profile profile,
           context.services.engine.Run(plan.relation, {.cancellation = &context.cancellation},
                                       [&](Batch batch) { return writer->Add(std::move(batch)); }));
  cost.bytes_processed += CostOf(plan.uses, false).bytes_processed;
  cost.cpu_time += profile.cpu_time;
  return writer->Finish();
}

// The edit of the view's state that covers every segment of the base table.
Result<storage::TableEdit> Recompute(Context& context, Stored& stored, Cost& cost) {
  TARN_CHECK(LoadParts(context.services, stored));
  storage::TableEdit edit{.truncate = true};
  JsonObject parts;
  for (const LiveSegment& live : stored.base.version->segments) {
    const auto [part, missing] = stored.parts.try_emplace(PartKey(live));
    if (missing) {
      TARN_TRY(part->second, ComputePart(context, stored, live, cost));
    }
    JsonArray& ids = parts[part->first].emplace_array();
    for (const LiveSegment& partial : part->second)
      ids.emplace_back(edit.added.emplace_back(partial).segment->id());
  }
  edit.definition = ToText(JsonObject{{"shape", ShapeOf(stored.view, stored.base, stored.rollup)},
                                      {"parts", std::move(parts)}});
  return edit;
}

Result<storage::TableEdit> Gather(Services& services, const Stored& stored,
                                  std::span<const LiveSegment> parts) {
  const auto writer = services.tables.NewWriter({stored.rollup.schema()});
  for (const LiveSegment& part : parts) {
    TARN_CHECK(Rows(stored.rollup.schema(), {{part.segment}}).ReadAll([&](Batch batch) {
      return writer->Add(std::move(batch));
    }));
  }
  storage::TableEdit edit{.definition = WholeKey(stored, stored.base), .truncate = true};
  TARN_TRY(edit.added, writer->Finish());
  return edit;
}

bool IsDue(Services& services, const catalog::Table& view, const JsonObject& progress,
           const std::set<std::string>& compacted) {
  const JsonObject& settings = ObjectAt(view.definition->document, "materializedView");
  if (!view.refreshed) return BoolAt(settings, "enableRefresh");
  const std::string base(StringAt(progress, "base"));
  const Result<storage::VersionPtr> latest = services.tables.Latest(base);
  if (base.empty() || !latest.ok()) return false;
  if ((*latest)->time == IntegerAt(progress, "baseTime")) return compacted.contains(base);
  const Micros now = services.clock.Now();
  const Micros due = *view.refreshed + IntegerAt(settings, "refreshIntervalMs") * kMillisecond;
  // A table that never stops changing waits no longer than one that does.
  return BoolAt(settings, "enableRefresh") &&
         now >= std::max(due, std::min((*latest)->time, due) + kQuietBeforeRefresh);
}

class Rewriter {
 public:
  Rewriter(Context& context, std::vector<catalog::ResourcePtr> views, JsonArray& report)
      : context_(context), views_(std::move(views)), report_(report) {}

  sql::RelationPtr Rewrite(const sql::RelationPtr& relation) {
    const auto* aggregate = relation->As<sql::Aggregate>();
    const std::optional<plan::Summary> query =
        aggregate == nullptr ? std::nullopt : plan::Summarize(*aggregate);
    const sql::RelationPtr answer = query ? Cheapest(*relation, *query) : nullptr;
    return answer ? answer : sql::MapChildren(relation, children_);
  }

 private:
  struct Candidate {
    sql::RelationPtr answer;
    int64_t rows = 0;  // that it reads
  };

  sql::RelationPtr Cheapest(const sql::Relation& aggregate, const plan::Summary& query) {
    const auto* base = dynamic_cast<const ManagedTable*>(query.table.get());
    if (base == nullptr) return nullptr;
    std::optional<size_t> chosen;
    Candidate best;
    for (const catalog::ResourcePtr& progress : views_) {
      if (StringAt(progress->internal, "base") != base->stored.name.Resource()) continue;
      const TableName name = catalog::MaterializedViewOf(*progress);
      if (name.project != context_.project && name.project != base->stored.name.project) continue;
      const Result<Candidate> candidate = Consider(name, *base, aggregate, query);
      if (candidate.Is(Reason::kNotFound)) continue;
      if (candidate.ok() && (!chosen || candidate->rows < best.rows)) {
        best = *candidate;
        chosen = report_.size();
      }
      const std::string why =
          candidate.ok() ? "another view holds fewer rows" : candidate.error().message;
      report_.emplace_back(
          JsonObject{{"tableReference", ToJson(name)},
                     {"chosen", false},
                     {"explanation", why},
                     {"rejectedReason", candidate.ok()       ? "COST"
                                        : why == kAllChanged ? "BASE_TABLE_DATA_CHANGE"
                                                             : "REJECTED_REASON_UNSPECIFIED"}});
    }
    if (chosen)
      report_[*chosen] =
          JsonObject{{"tableReference", report_[*chosen].at("tableReference")}, {"chosen", true}};
    return best.answer;
  }

  Result<Candidate> Consider(const TableName& name, const ManagedTable& base,
                             const sql::Relation& aggregate, const plan::Summary& query) {
    TARN_TRY(catalog::Table view, context_.services.catalog.GetTable(Caller::Owner(), name));
    if (view.definition->kind != catalog::TableKind::kMaterializedView)
      return catalog::TableNotFound(name, view.location);
    TARN_TRY(std::optional<Stored> stored, Load(context_.services, std::move(view)));
    if (!stored || !SameRows(*stored->base.definition, *base.stored.definition))
      return Invalid("the base table's columns have changed");
    TARN_TRY(Coverage coverage,
             Cover(context_.services, *stored, base.stored, WantedPartitions(query)));
    std::vector<LiveSegment>& uncovered = coverage.uncovered;
    Candidate candidate;
    std::vector<plan::Piece> pieces;
    for (const LiveSegment& live : coverage.partials) {
      pieces.push_back({live.segment});
      candidate.rows += live.live_rows();
    }
    for (const LiveSegment& live : uncovered) candidate.rows += live.live_rows();
    auto partials = std::make_shared<plan::ScanTable>();
    partials->name = name.ToSql();
    partials->id = name;
    partials->schema = stored->rollup.schema();
    partials->shards.push_back(
        {.open = [pieces](std::span<const size_t> /*fields*/) { return pieces; }});
    sql::RelationPtr input = sql::ScanAll(partials, next_id_);
    if (!uncovered.empty()) {
      std::vector<sql::ColumnDef> columns = input->columns;
      for (sql::ColumnDef& column : columns) column.id = next_id_++;
      input = sql::MakeRelation(
          std::move(columns),
          sql::SetOperation{sql::SetOperation::Kind::kUnion,
                            false,
                            {input, stored->rollup.Partial(
                                        Narrowed(base.stored, std::move(uncovered)), next_id_)}});
    }
    TARN_TRY(candidate.answer, stored->rollup.Answer(aggregate, query, input, next_id_));
    if (!coverage.any_covered) return Error{Reason::kInvalid, std::string(kAllChanged)};
    return candidate;
  }

  static std::optional<std::set<std::string_view>> WantedPartitions(const plan::Summary& query) {
    if (query.filters.empty()) return std::nullopt;
    std::set<std::string_view> wanted;
    for (const plan::Shard& shard : query.table->shards) {
      const auto bounds = [&](int id) {
        const auto key =
            std::ranges::find(shard.keys, plan::SummaryField(id), &plan::KeyRange::field);
        return key == shard.keys.end() ? nullptr : &*key;
      };
      if (plan::MayMatch(query.filters, bounds, plan::Reach::kMonotone))
        wanted.insert(shard.partition);
    }
    if (wanted.size() == query.table->shards.size()) return std::nullopt;
    return wanted;
  }

  static constexpr std::string_view kAllChanged =
      "all the rows that the query reads have changed since the view was refreshed";

  Context& context_;
  std::vector<catalog::ResourcePtr> views_;
  JsonArray& report_;
  int next_id_ = sql::kFirstPlanColumnId + 1;
  const sql::Rewriter children_{
      [this](const sql::ExprPtr& expr) { return sql::MapChildren(expr, children_); },
      [this](const sql::RelationPtr& relation) { return Rewrite(relation); }};
};

}  // namespace

Result<Outcome> RefreshMaterializedView(Context& context, const TableName& name) {
  Services& services = context.services;
  TARN_CHECK(context.UseLocation(name.parent()));
  TARN_TRY(catalog::Table view,
           services.catalog.GetTable(context.caller, name, "bigquery.tables.updateData"));
  if (view.definition->kind != catalog::TableKind::kMaterializedView)
    return QueryError("{} is not a materialized view", name.ToSql());
  Outcome outcome{.statement_type = "CALL"};
  if (context.dry_run) return outcome;
  TARN_TRY(std::optional<Stored> stored, Load(services, std::move(view)));
  JsonObject progress{{"refreshed", services.clock.Now()}};
  storage::TableEdit edit{.drop = true};
  storage::TableEdit whole = edit;
  if (stored) {
    TARN_TRY(edit, Recompute(context, *stored, outcome.cost));
    TARN_TRY(whole, Gather(services, *stored, edit.added));
    progress["base"] = stored->base.name.Resource();
    progress["baseTime"] = stored->base.version->time;
    outcome.cost.referenced_tables = {stored->base.name};
    outcome.cost.bytes_billed = BilledBytes(outcome.cost);
  }
  // Losing this loses no data: the view would be computed again.
  TARN_CHECK(services.meta.Commit(
      [&](storage::WriteBatch& batch) -> Status {
        services.resources.Put(
            batch, {.name = catalog::ProgressResource(name), .internal = std::move(progress)});
        TARN_CHECK(services.tables.Stage(batch, WholeChain(name), whole));
        return services.tables.Stage(batch, StateChain(name), edit).status();
      },
      storage::Durability::kUnsynced));
  return outcome;
}

Status RefreshDueViews(Services& services, const std::set<std::string>& compacted) {
  for (const catalog::ResourcePtr& progress : services.resources.Below(catalog::kProgressPrefix)) {
    const TableName name = catalog::MaterializedViewOf(*progress);
    const Result<catalog::Table> view = services.catalog.GetTable(Caller::Owner(), name);
    if (!view.ok() && !view.Is(Reason::kNotFound)) return view.status();
    const bool gone = !view.ok() || view->definition->kind != catalog::TableKind::kMaterializedView;
    if (!gone && !IsDue(services, *view, progress->internal, compacted)) continue;
    DetachedContext detached(services, Caller::Owner(), name.project);
    const Status refreshed = gone ? Ok() : RefreshMaterializedView(detached.context, name).status();
    if (!gone && refreshed.ok()) continue;
    if (!gone)
      Log(Severity::kWarning,
          Format("Could not refresh {}: {}", name.ToString(), refreshed.error().message));
    // Forget a view that is gone, and let one that failed wait for its next turn.
    TARN_CHECK(services.meta.Commit(
        [&](storage::WriteBatch& batch) -> Status {
          if (services.resources.Get(progress->name) != progress) return Ok();
          if (gone) {
            services.resources.Erase(batch, progress->name);
            TARN_CHECK(services.tables.Stage(batch, WholeChain(name), {.drop = true}));
            return services.tables.Stage(batch, StateChain(name), {.drop = true}).status();
          }
          catalog::Resource retry = *progress;
          retry.internal["refreshed"] = services.clock.Now();
          services.resources.Put(batch, std::move(retry));
          return Ok();
        },
        storage::Durability::kUnsynced));
  }
  return Ok();
}

Result<sql::RelationPtr> UseMaterializedViews(Context& context, const sql::RelationPtr& relation,
                                              JsonArray& report) {
  std::vector<catalog::ResourcePtr> views =
      context.services.resources.Below(catalog::kProgressPrefix);
  if (views.empty() || context.session.transaction) return relation;
  return Rewriter(context, std::move(views), report).Rewrite(relation);
}

}  // namespace tarn::jobs
