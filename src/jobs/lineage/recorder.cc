#include "jobs/lineage/recorder.h"

#include "jobs/result_store.h"
#include "jobs/table_reader.h"
#include "plan/column_origins.h"

namespace tarn::jobs::lineage {

// What a session has noted.
struct Notes {
  Flows statement;
  Flows temporary;  // what has gone into each temporary table
  std::vector<Process> uncommitted;
};

namespace {

// Past this, a statement leaves links between whole tables and files only.
constexpr size_t kMostColumnLinks = 20'000;

bool IsTemporary(const std::string& entity) {
  static const std::string marker = Format(".{}", catalog::kTemporaryDatasetPrefix);
  return entity.starts_with("bigquery:") && entity.find(marker) != std::string::npos;
}

void AddLeaves(const Field& field, const std::string& path, std::vector<std::string>& leaves) {
  if (field.fields.empty()) leaves.push_back(path);
  for (const Field& part : field.fields) AddLeaves(part, Format("{}.{}", path, part.name), leaves);
}

// The paths of a column's innermost fields, in the order of plan::Origins.
std::vector<std::string> LeavesOf(const Field& field) {
  std::vector<std::string> leaves;
  AddLeaves(field, field.name, leaves);
  return leaves;
}

std::set<ColumnLink> SameNames(const Schema& schema) {
  std::set<ColumnLink> links;
  for (const Field& field : schema) {
    for (const std::string& leaf : LeavesOf(field)) links.insert({leaf, leaf});
  }
  return links;
}

Notes& NotesOf(Context& context) {
  std::shared_ptr<Notes>& notes = context.session.lineage;
  if (!notes) notes = std::make_shared<Notes>();
  return *notes;
}

void Merge(Sources& into, Sources more) {
  for (auto& [entity, links] : more) into[entity].merge(links);
}

// Gathers what flows into one target.
class Inflow {
 public:
  Inflow(Context& context, std::string target) : context_(context), target_(std::move(target)) {}

  void AddFile(std::string_view uri, const std::set<ColumnLink>& links) {
    const std::string entity = EntityOf(uri);
    sources_.try_emplace(entity);
    for (auto link = links.begin(); link != links.end() && HasRoom(); ++link) Link(entity, *link);
  }

  void AddTable(const catalog::TableName& table, const std::set<ColumnLink>& links) {
    if (ResultStore::Holds(table)) return;
    if (table.dataset == "_external") return AddDefined(table.table, links);
    const std::string entity = EntityOf(table);
    if (table.parent().temporary()) return AddThrough(entity, links);
    sources_.try_emplace(entity);
    for (const ColumnLink& link : links) Link(entity, link);
  }

  void AddQuery(const plan::Origins& origins, const Schema& schema) {
    std::map<const sql::Table*, std::set<ColumnLink>> links;
    std::map<std::pair<const sql::Table*, uint32_t>, std::vector<std::string>> known_leaves;
    for (size_t i = 0; i < std::min(origins.columns.size(), schema.size()); ++i) {
      const std::vector<std::string> targets = LeavesOf(schema[i]);
      for (size_t leaf = 0; leaf < std::min(targets.size(), origins.columns[i].size()); ++leaf) {
        for (const plan::Origin& origin : origins.columns[i][leaf]) {
          std::vector<std::string>& leaves = known_leaves[{origin.table, origin.field}];
          if (leaves.empty()) leaves = LeavesOf(origin.table->schema[origin.field]);
          links[origin.table].insert({targets[leaf], leaves[origin.leaf], origin.exact});
        }
      }
    }
    for (const sql::Table* table : origins.tables) {
      const auto& scanned = static_cast<const plan::ScanTable&>(*table);
      if (scanned.billed) AddTable(scanned.id, links[table]);
    }
  }

  void Finish() {
    if (!HasRoom()) {
      for (auto& [entity, links] : sources_) links.clear();
    }
    if (const auto self = sources_.find(target_); self != sources_.end() && self->second.empty()) {
      sources_.erase(self);
    }
    if (!sources_.empty()) Merge(NotesOf(context_).statement[target_], std::move(sources_));
  }

 private:
  bool HasRoom() const { return column_links_ <= kMostColumnLinks; }

  void Link(const std::string& entity, const ColumnLink& link) {
    if (!HasRoom() || (entity == target_ && link.source == link.target)) return;
    column_links_ += sources_[entity].insert(link).second ? 1 : 0;
  }

  // An external table that only the job's configuration defines stands for its files.
  void AddDefined(const std::string& id, const std::set<ColumnLink>& links) {
    const JsonObject& table = ObjectAt(ObjectAt(context_.configuration, "tableDefinitions"), id);
    for (const Json& uri : ArrayAt(table, "sourceUris")) {
      if (uri.is_string()) AddFile(uri.get_string(), links);
    }
  }

  void AddThrough(const std::string& temporary, const std::set<ColumnLink>& links) {
    for (const auto& [entity, earlier] : NotesOf(context_).temporary[temporary]) {
      sources_.try_emplace(entity);
      for (const ColumnLink& link : links) {
        for (auto into = earlier.lower_bound({link.source, "", false});
             into != earlier.end() && into->target == link.source; ++into) {
          Link(entity, {link.target, into->source, link.exact && into->exact});
        }
      }
    }
  }

  Context& context_;
  const std::string target_;
  Sources sources_;
  size_t column_links_ = 0;
};

}  // namespace

void NoteQuery(Context& context, const sql::RelationPtr& relation, const Schema& schema,
               const std::string& target) {
  if (context.dry_run) return;
  Inflow inflow(context, target);
  inflow.AddQuery(plan::FindOrigins(relation), schema);
  inflow.Finish();
}

void NoteMutation(Context& context, const sql::Mutation& mutation) {
  if (context.dry_run) return;
  const plan::Origins origins = plan::FindOrigins(mutation);
  if (origins.tables.empty()) return;
  const catalog::Table& table = static_cast<const ManagedTable&>(*mutation.target).stored;
  Inflow inflow(context, EntityOf(table.name));
  inflow.AddQuery(origins, table.schema());
  inflow.Finish();
}

void NoteCopy(Context& context, const catalog::TableName& source, const Schema& schema,
              const std::string& target) {
  if (context.dry_run) return;
  Inflow inflow(context, target);
  inflow.AddTable(source, SameNames(schema));
  inflow.Finish();
}

void NoteFiles(Context& context, std::span<const std::string> uris, const Schema& schema,
               const catalog::TableName& target) {
  if (context.dry_run || uris.empty()) return;
  Inflow inflow(context, EntityOf(target));
  const std::set<ColumnLink> links = SameNames(schema);
  for (const std::string& uri : uris) inflow.AddFile(uri, links);
  inflow.Finish();
}

std::vector<Process> IfSuccessful(const Context& context, const JobRecord& job) {
  if (!context.session.lineage) return {};
  Flows flows = context.session.lineage->statement;
  std::erase_if(flows, [](const auto& flow) { return IsTemporary(flow.first); });
  if (flows.empty()) return {};
  const Micros start = IntegerAt(ObjectAt(job.resource, "statistics"), "startTime") * kMillisecond;
  return {{.project = context.project,
           .location = context.location.empty() ? "US" : context.location,
           .job = job.name.id,
           .kind = std::string(StringAt(ObjectAt(job.resource, "configuration"), "jobType")),
           .period = {start, context.services.clock.Now()},
           .flows = std::move(flows)}};
}

std::vector<Process> EndStatement(Context& context, const JobRecord& job,
                                  const Result<Outcome>& outcome) {
  if (!context.session.lineage) return {};
  Notes& notes = *context.session.lineage;
  std::vector<Process> made = IfSuccessful(context, job);
  Flows noted = std::exchange(notes.statement, {});
  if (!outcome.ok()) return {};
  const std::string& type = outcome->statement_type;
  const std::string_view operation = StringAt(outcome->statistics, "ddlOperationPerformed");
  if (operation == "SKIP") return {};
  const bool emptied = type == "TRUNCATE_TABLE" || operation == "CREATE" || operation == "REPLACE";
  if (emptied && outcome->destination) notes.temporary.erase(EntityOf(*outcome->destination));
  for (auto& [target, sources] : noted) {
    if (IsTemporary(target)) Merge(notes.temporary[target], std::move(sources));
  }
  if (type == "BEGIN_TRANSACTION") notes.uncommitted.clear();
  if (type == "COMMIT_TRANSACTION") return std::exchange(notes.uncommitted, {});
  if (!context.session.transaction || type == "EXPORT_DATA") return made;
  std::ranges::move(made, std::back_inserter(notes.uncommitted));
  return {};
}

}  // namespace tarn::jobs::lineage
