#include "plan/planner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "catalog/table.h"
#include "plan/scan_filters.h"
#include "plan/unused_columns.h"
#include "plan/used_leaves.h"
#include "sql/tree_walk.h"

namespace tarn::plan {
namespace {

using sql::ExprPtr;
using sql::Relation;
using sql::RelationPtr;

// One TableScan, and what is known of the rows that it must supply.
class Scan {
 public:
  Scan(const Relation& relation, Conjuncts filters)
      : relation_(relation),
        node_(*relation.As<sql::TableScan>()),
        table_(std::static_pointer_cast<const ScanTable>(node_.table)),
        filters_(std::move(filters)) {
    for (const ExprPtr& filter : filters_) {
      for (const int id : ReferencedColumns(filter)) {
        if (const auto field = FieldOf(id)) filtered_.insert(*field);
      }
    }
  }

  const Relation& relation() const { return relation_; }
  const std::shared_ptr<const ScanTable>& table() const { return table_; }
  const std::vector<size_t>& fields() const { return node_.fields; }
  std::optional<double> sample_percent() const { return node_.sample_percent; }

  Status CheckRequiredFilter() const {
    if (!table_->require_partition_filter || table_->partition_keys.empty()) return Ok();
    const std::vector<KeyColumn> keys = KeyColumns(table_->partition_keys);
    if (!PartitionObstacle(filters_, keys, KeyReach())) return Ok();
    std::vector<std::string> names;
    for (const KeyColumn& key : keys) names.push_back(Format("'{}'", key.name));
    return QueryError(
        "Cannot query over table '{}' without a filter over column(s) {} that can be used "
        "for partition elimination",
        table_->name, Join(names, ", "));
  }

  // Adds what its partitioning and its clustering do for it, given how many shards it `kept`.
  void Explain(size_t kept, std::vector<Pruning>& prunings) const {
    const auto add = [&](std::span<const KeyColumn> keys) -> Pruning& {
      Pruning& pruning = prunings.emplace_back(table_);
      for (const KeyColumn& key : keys) pruning.columns.push_back(key.name);
      return pruning;
    };
    if (const auto keys = KeyColumns(table_->partition_keys); !keys.empty()) {
      Pruning& pruning = add(keys);
      pruning.shards_read = kept;
      if (kept == table_->shards.size()) {
        pruning.obstacle =
            PartitionObstacle(filters_, keys, KeyReach())
                .value_or(Obstacle{
                    "ALL_MATCH",
                    "The filter can prune, but every partition may hold rows that match it."});
      }
    }
    if (const auto keys = KeyColumns(table_->clustering); !keys.empty())
      add(keys).obstacle = ClusteringObstacle(filters_, keys);
  }

  std::vector<size_t> KeptShards() const {
    std::vector<size_t> kept;
    for (size_t i = 0; i < table_->shards.size(); ++i) {
      if (Admits(table_->shards[i].keys, KeyReach())) kept.push_back(i);
    }
    return kept;
  }

  // Whether the statistics of `piece` leave room for a match: of its clustering columns, or of all.
  bool Admits(const Piece& piece, bool clustering_only) const {
    std::vector<KeyRange> ranges;
    for (const size_t field : filtered_) {
      if (!IsStored(piece, field) ||
          (clustering_only && std::ranges::count(table_->clustering, field) == 0))
        continue;
      if (const auto known = piece.source->Statistics(table_->schema[field])) {
        ranges.push_back({field, known->min, known->max, known->null_count > 0,
                          static_cast<size_t>(known->null_count) == piece.source->rows()});
      }
    }
    return ranges.empty() || Admits(ranges, Reach::kMonotone);
  }

  bool FiltersOnClustering() const {
    return std::ranges::any_of(table_->clustering,
                               [&](size_t field) { return filtered_.contains(field); });
  }

  bool IsStored(const Piece& piece, size_t field) const {
    return field != table_->row_id &&
           std::ranges::count(piece.constants, field, &std::pair<size_t, Value>::first) == 0;
  }

 private:
  std::optional<size_t> FieldOf(int id) const {
    const auto column = std::ranges::find(relation_.columns, id, &sql::ColumnDef::id);
    if (column == relation_.columns.end()) return std::nullopt;
    return fields()[column - relation_.columns.begin()];
  }

  std::vector<KeyColumn> KeyColumns(std::span<const size_t> positions) const {
    std::vector<KeyColumn> keys;
    for (const size_t position : positions) {
      KeyColumn& key = keys.emplace_back(table_->schema[position].name);
      if (const auto read = std::ranges::find(fields(), position); read != fields().end())
        key.id = relation_.columns[read - fields().begin()].id;
    }
    return keys;
  }

  Reach KeyReach() const {
    if (table_->integer_range) return Reach::kBareColumn;
    return table_->time_partitioned ? Reach::kMonotone : Reach::kAnything;
  }

  bool Admits(std::span<const KeyRange> ranges, Reach reach) const {
    const BoundsOf bounds = [&](int id) -> const KeyRange* {
      const auto range =
          std::ranges::find(ranges, FieldOf(id).value_or(SIZE_MAX), &KeyRange::field);
      return range == ranges.end() ? nullptr : &*range;
    };
    return MayMatch(filters_, bounds, reach);
  }

  const Relation& relation_;
  const sql::TableScan& node_;
  std::shared_ptr<const ScanTable> table_;
  Conjuncts filters_;
  std::set<size_t> filtered_;  // the fields that the filters mention
};

std::vector<Scan> FindScans(const RelationPtr& root) {
  std::vector<const Relation*> found;
  sql::Walk(root, {.relation = [&](const RelationPtr& relation) {
              if (relation->As<sql::TableScan>() != nullptr) found.push_back(relation.get());
            }});
  if (found.empty()) return {};
  auto filters = FindScanFilters(root);
  std::vector<Scan> scans;
  for (const Relation* relation : found)
    scans.emplace_back(*relation, std::move(filters[relation]));
  return scans;
}

struct Located {
  size_t shard;
  size_t index;  // in its shard
  Piece piece;
};

// TABLESAMPLE SYSTEM takes whole blocks, and so all of a table that has only one.
void Sample(std::vector<Located>& pieces, double percent) {
  std::ranges::shuffle(pieces, std::mt19937(std::random_device()()));
  pieces.resize(std::min(pieces.size(), static_cast<size_t>(std::ceil(
                                            static_cast<double>(pieces.size()) * percent / 100))));
}

class Planner {
 public:
  explicit Planner(const PlanOptions& options) : options_(options) {}

  Result<Plan> Run(const RelationPtr& root) {
    const std::vector<Scan> scans = FindScans(root);
    for (const Scan& scan : scans) ++scan_counts_[scan.table().get()];
    if (!options_.check_only) FindLeaves(root, scans);
    std::vector<std::vector<size_t>> kept;
    for (const Scan& scan : scans) {
      if (scan.table()->authorize) TARN_CHECK(scan.table()->authorize(scan.fields()));
      TARN_CHECK(scan.CheckRequiredFilter());
      TARN_CHECK(Estimate(scan, kept.emplace_back(options_.check_only ? std::vector<size_t>()
                                                                      : scan.KeptShards())));
      if (!options_.check_only) scan.Explain(kept.back().size(), plan_.prunings);
    }
    if (options_.approve) TARN_CHECK(options_.approve(plan_.uses));
    if (options_.dry_run || options_.check_only) return std::move(plan_);
    for (size_t i = 0; i < scans.size(); ++i) TARN_CHECK(Bind(scans[i], kept[i]));
    plan_.relation = scans.empty() ? root : Replace(root);
    return std::move(plan_);
  }

 private:
  void FindLeaves(const RelationPtr& root, const std::vector<Scan>& scans) {
    std::optional<std::unordered_map<int, Leaves>> used;
    for (const Scan& scan : scans) {
      for (size_t i = 0; i < scan.fields().size(); ++i) {
        const sql::ColumnDef& column = scan.relation().columns[i];
        const size_t count = CountLeaves(column.type);
        if (count < 2) continue;
        if (!used) used = FindUsedLeaves(root);
        Leaves& own = (*used)[column.id];
        own.resize(count);
        AddLeaves(own, leaves_[{scan.table().get(), scan.fields()[i]}]);
      }
    }
    // Even to count an array's elements takes one leaf.
    for (auto& [field, leaves] : leaves_) {
      if (std::ranges::count(leaves, true) == 0) leaves[0] = true;
    }
  }

  int64_t BytesOf(const Scan& scan, const Piece& piece, size_t position) const {
    const Field& field = scan.table()->schema[position];
    const int64_t whole = catalog::LiveBytes(*piece.source, piece.deleted, field);
    const auto leaves = leaves_.find({scan.table().get(), position});
    if (leaves == leaves_.end() || whole == 0) return whole;
    const std::optional<ColumnStatistics> known = piece.source->Statistics(field);
    if (known->leaf_bytes.size() != leaves->second.size()) return whole;
    Int128 read = 0;
    for (size_t i = 0; i < known->leaf_bytes.size(); ++i)
      read += leaves->second[i] ? known->leaf_bytes[i] : 0;
    return static_cast<int64_t>(read * whole / known->logical_bytes);
  }

  TableUse& UseOf(const Scan& scan) {
    const auto use = std::ranges::find(plan_.uses, scan.table(), &TableUse::table);
    return use != plan_.uses.end() ? *use : plan_.uses.emplace_back(scan.table());
  }

  // The fields of `scan` that nothing has yet counted for this part of its table.
  enum class Tally { kEstimate, kActual };
  std::vector<size_t> Uncounted(Tally tally, const Scan& scan, size_t shard, size_t piece) {
    if (scan_counts_[scan.table().get()] == 1) return scan.fields();
    std::vector<size_t>& counted = counted_[{tally, scan.table().get(), shard, piece}];
    std::vector<size_t> fresh;
    for (const size_t field : scan.fields()) {
      if (std::ranges::count(counted, field) == 0) fresh.push_back(counted.emplace_back(field));
    }
    return fresh;
  }

  int64_t Count(Tally tally, const Scan& scan, const Located& at) {
    int64_t bytes = 0;
    for (const size_t field : Uncounted(tally, scan, at.shard, at.index)) {
      if (scan.IsStored(at.piece, field)) bytes += BytesOf(scan, at.piece, field);
    }
    return bytes;
  }

  Status Open(const Scan& scan, size_t shard) {
    TARN_TRY(std::vector<Piece> pieces, scan.table()->shards[shard].open(scan.fields()));
    for (size_t i = 0; i < pieces.size(); ++i)
      opened_[&scan].push_back({shard, i, std::move(pieces[i])});
    return Ok();
  }

  // Opens only the shards whose size their pieces' statistics must tell, which is cheap.
  Status Estimate(const Scan& scan, std::span<const size_t> shards) {
    TableUse& use = UseOf(scan);
    use.fields.insert(scan.fields().begin(), scan.fields().end());
    use.shards.insert(shards.begin(), shards.end());
    for (const size_t shard : shards) {
      const auto& measure = scan.table()->shards[shard].bytes;
      if (!measure) {
        TARN_CHECK(Open(scan, shard));
      } else if (const bool first =
                     !counted_.contains({Tally::kEstimate, scan.table().get(), shard, 0});
                 first) {
        TARN_TRY(const int64_t bytes, measure(Uncounted(Tally::kEstimate, scan, shard, 0)));
        use.estimated_bytes += bytes;
        use.bytes += bytes;
      }
    }
    std::vector<Located>& pieces = opened_[&scan];
    if (scan.sample_percent()) Sample(pieces, *scan.sample_percent());
    for (const Located& at : pieces) use.estimated_bytes += Count(Tally::kEstimate, scan, at);
    std::erase_if(pieces, [&](const Located& at) { return !scan.Admits(at.piece, true); });
    if (!scan.FiltersOnClustering()) use.clustered_rows.reset();
    for (const Located& at : pieces) {
      use.bytes += Count(Tally::kActual, scan, at);
      if (use.clustered_rows) *use.clustered_rows += static_cast<int64_t>(at.piece.source->rows());
    }
    return Ok();
  }

  Status Bind(const Scan& scan, std::span<const size_t> shards) {
    const ScanTable& table = *scan.table();
    const bool measured = opened_[&scan].empty();
    for (const size_t shard : shards) {
      if (table.shards[shard].bytes) TARN_CHECK(Open(scan, shard));
    }
    if (measured && scan.sample_percent()) Sample(opened_[&scan], *scan.sample_percent());
    auto bound = std::make_shared<ScanTable>();
    static_cast<sql::Table&>(*bound) = table;
    bound->clustering = table.clustering;
    for (Located& at : opened_[&scan]) {
      if (scan.Admits(at.piece, false)) bound->pieces.push_back(std::move(at.piece));
    }
    bound_[&scan.relation()] =
        sql::MakeRelation(scan.relation().columns, sql::TableScan{std::move(bound), scan.fields()});
    return Ok();
  }

  ExprPtr Replace(const ExprPtr& expr) { return sql::MapChildren(expr, replace_); }

  RelationPtr Replace(const RelationPtr& relation) {
    const auto found = bound_.find(relation.get());
    return found != bound_.end() ? found->second : sql::MapChildren(relation, replace_);
  }

  const PlanOptions& options_;
  Plan plan_;
  std::map<std::tuple<Tally, const ScanTable*, size_t, size_t>, std::vector<size_t>> counted_;
  std::map<const ScanTable*, int> scan_counts_;
  std::map<std::pair<const ScanTable*, size_t>, Leaves> leaves_;  // over all scans of a field
  std::map<const Scan*, std::vector<Located>> opened_;
  std::map<const Relation*, RelationPtr> bound_;
  const sql::Rewriter replace_{[this](const ExprPtr& expr) { return Replace(expr); },
                               [this](const RelationPtr& relation) { return Replace(relation); }};
};

}  // namespace

Result<Plan> MakePlan(const RelationPtr& relation, const PlanOptions& options) {
  return Planner(options).Run(DropUnusedColumns(relation));
}

}  // namespace tarn::plan
