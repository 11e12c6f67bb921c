#include "engine/duckdb/operators/grouping.h"

#include <algorithm>
#include <deque>

#include "duckdb/main/client_context.hpp"
#include "duckdb/parallel/base_pipeline_event.hpp"
#include "duckdb/parallel/executor_task.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression/bound_aggregate_expression.hpp"
#include "duckdb/planner/operator/logical_aggregate.hpp"
#include "engine/duckdb/operators/aggregate_states.h"
#include "engine/duckdb/operators/buckets.h"
#include "engine/duckdb/operators/group_table.h"
#include "engine/duckdb/operators/replacement.h"
#include "engine/duckdb/session.h"

namespace tarn::engine {
namespace {

using duckdb::ClientContext;
using duckdb::DataChunk;
using duckdb::ExecutionContext;
using duckdb::make_uniq;
using duckdb::unique_ptr;

// Groups by some columns of the input.
struct TableSpec {
  RowFormat format;
  std::vector<Word> fresh_state;
  // The calls that take a row for each group of this table; of the main one, for each input row.
  std::vector<size_t> calls;
};

struct GroupingSpec {
  duckdb::vector<duckdb::LogicalType> input_types;
  std::vector<PlainAggregate> calls;
  std::vector<TableSpec> tables;  // the main one, which has all the states, and those of DISTINCT
  size_t buckets = 0;
  duckdb::vector<unique_ptr<duckdb::Expression>> expressions;  // they own the calls' bind data
};

// One thread's groups of one table.
class Gatherer {
 public:
  Gatherer(ClientContext& context, const GroupingSpec& spec, size_t table)
      : context_(context),
        spec_(spec),
        format_(spec.tables[table].format),
        most_bytes_(Session::Of(context).memory.limit() / 32 / Session::Of(context).threads),
        keys_(context),
        groups_(context, format_, spec.tables[table].fresh_state),
        runner_(context) {}

  void Add(DataChunk& chunk, std::span<const size_t> calls) {
    format_.PackAndHash(chunk, keys_);
    groups_.Find(keys_.rows(), states_.data());
    for (const size_t call : calls) runner_.Update(spec_.calls[call], chunk, states_.data());
    if (!ShouldGrow()) Flush(spec_.buckets);
  }

  bool IsSmall() const { return !writer_ && groups_.size() <= kFewGroups; }

  BucketWriter Finish(size_t buckets) {
    Flush(buckets);
    return *std::move(writer_);
  }

 private:
  static constexpr size_t kFewGroups = 4096;

  // A table that has outgrown the cache pays if keys often come back. Once the buckets have many
  // groups, it takes less than that, to save memory.
  bool ShouldGrow() const {
    constexpr size_t kCachedGroups = 17'000;
    constexpr size_t kManyGroups = 4'000'000;
    constexpr size_t kMostBytes = size_t{1} << 30;
    const size_t groups_for_repeat = flushed_ < kManyGroups ? 12 : 256;
    return groups_.bytes() <= std::min(most_bytes_, kMostBytes) &&
           (groups_.size() < kCachedGroups ||
            groups_.repeats() > groups_.size() / groups_for_repeat);
  }

  void Flush(size_t buckets) {
    flushed_ += groups_.size();
    BucketWriter& writer = writer_ ? *writer_ : writer_.emplace(context_, buckets);
    for (std::span<const Word> rest = groups_.groups(); !rest.empty();) {
      const size_t length = groups_.Length(rest.data());
      CopyWords(rest.data(), length,
                writer.Add(RowFormat::HashOf(groups_.KeyOf(rest.data())), length));
      rest = rest.subspan(length);
    }
    groups_.Clear();
  }

  ClientContext& context_;
  const GroupingSpec& spec_;
  const RowFormat& format_;
  const size_t most_bytes_;
  PackedRows keys_;
  GroupTable groups_;
  AggregateRunner runner_;
  std::array<Word*, kZoneRows> states_;
  std::optional<BucketWriter> writer_;
  size_t flushed_ = 0;
};

// All threads' groups of one table. If each has few, they all go into one bucket.
class Gathered {
 public:
  explicit Gathered(size_t buckets) : bucket_count_(buckets) {}

  void Add(std::unique_ptr<Gatherer> gatherer) {
    if (!gatherer->IsSmall()) return buckets_.Add(gatherer->Finish(bucket_count_));
    const std::lock_guard lock(mutex_);
    small_.push_back(std::move(gatherer));
  }

  // After the last Add.
  void Seal() {
    const size_t count = std::max<size_t>(buckets_.size(), 1);
    for (const auto& gatherer : std::exchange(small_, {})) buckets_.Add(gatherer->Finish(count));
  }

  Buckets& buckets() { return buckets_; }

 private:
  const size_t bucket_count_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Gatherer>> small_;
  Buckets buckets_;
};

// Gives the finished groups of one bucket after another. For one thread.
class Merger {
 public:
  Merger(ClientContext& context, const GroupingSpec& spec, size_t table, Buckets& buckets)
      : context_(context),
        calls_(table == 0 ? std::span(spec.calls) : std::span<const PlainAggregate>()),
        format_(spec.tables[table].format),
        buckets_(buckets),
        groups_(context, format_, spec.tables[table].fresh_state),
        runner_(context) {}

  // Moves on to the next groups, at most kZoneRows, and returns their number: 0 at the end.
  size_t Next() {
    if (unread_.empty()) MergeBucket();
    return List(unread_);
  }
  void WriteKey(size_t key, duckdb::Vector& result) const {
    format_.Unpack({keys_.data(), count_}, key, result);
  }
  void WriteCall(size_t call, duckdb::Vector& result) {
    runner_.Finish(calls_[call], {states_.data(), count_}, result);
  }

 private:
  // Takes groups from the front of `words`.
  size_t List(std::span<Word>& words) {
    size_t count = 0;
    for (; count < kZoneRows && !words.empty(); ++count) {
      states_[count] = words.data();
      keys_[count] = groups_.KeyOf(words.data());
      words = words.subspan(groups_.Length(words.data()));
    }
    return count_ = count;
  }

  void MergeBucket() {
    std::vector<RowBlock> blocks = buckets_.Take();
    if (blocks.empty()) return;
    groups_.Clear();
    for (RowBlock& block : blocks) {
      if (context_.interrupted) throw duckdb::InterruptException();
      PinnedRows pinned(context_, std::move(block));
      for (std::span<Word> rest = pinned.words(); List(rest) > 0;) {
        groups_.Find({keys_.data(), count_}, totals_.data());
        for (const PlainAggregate& call : calls_) {
          runner_.Merge(call, {states_.data(), count_}, totals_.data());
        }
      }
    }
    unread_ = groups_.groups();
  }

  ClientContext& context_;
  const std::span<const PlainAggregate> calls_;
  const RowFormat& format_;
  Buckets& buckets_;
  GroupTable groups_;
  AggregateRunner runner_;
  std::span<Word> unread_;
  size_t count_ = 0;
  std::array<const Word*, kZoneRows> keys_;
  std::array<Word*, kZoneRows> states_;
  std::array<Word*, kZoneRows> totals_;
};

struct SharedGroups final : duckdb::GlobalSinkState {
  explicit SharedGroups(const GroupingSpec& grouping) : spec(grouping) {
    for (size_t i = 0; i < spec.tables.size(); ++i) tables.emplace_back(spec.buckets);
  }

  const GroupingSpec& spec;
  std::deque<Gathered> tables;
};

// Feeds distinct values to the calls that want them.
class DistinctTask final : public duckdb::ExecutorTask {
 public:
  DistinctTask(ClientContext& context, duckdb::shared_ptr<duckdb::Event> owner,
               const duckdb::PhysicalOperator& grouping)
      : ExecutorTask(context, std::move(owner), grouping),
        context_(context),
        shared_(grouping.sink_state->Cast<SharedGroups>()) {}

  duckdb::TaskExecutionResult ExecuteTask(duckdb::TaskExecutionMode /*mode*/) override {
    constexpr int kChunksInTurn = 50;
    if (totals_ == nullptr) {
      totals_ = std::make_unique<Gatherer>(context_, shared_.spec, 0);
      chunk_.Initialize(context_, shared_.spec.input_types);
    }
    for (int i = 0; i < kChunksInTurn && table_ < shared_.tables.size(); ++i) FeedChunk();
    if (table_ < shared_.tables.size()) return duckdb::TaskExecutionResult::TASK_NOT_FINISHED;
    shared_.tables[0].Add(std::move(totals_));
    event->FinishTask();
    return duckdb::TaskExecutionResult::TASK_FINISHED;
  }

 private:
  void FeedChunk() {
    if (!merger_) merger_.emplace(context_, shared_.spec, table_, shared_.tables[table_].buckets());
    chunk_.Reset();
    chunk_.SetCardinality(merger_->Next());
    if (chunk_.size() == 0) {
      merger_.reset();
      ++table_;
      return;
    }
    const TableSpec& table = shared_.spec.tables[table_];
    const std::vector<size_t>& columns = table.format.columns();
    for (size_t i = 0; i < columns.size(); ++i) merger_->WriteKey(i, chunk_.data[columns[i]]);
    totals_->Add(chunk_, table.calls);
  }

  ClientContext& context_;
  SharedGroups& shared_;
  std::unique_ptr<Gatherer> totals_;
  size_t table_ = 1;
  std::optional<Merger> merger_;
  DataChunk chunk_;
};

class DistinctEvent final : public duckdb::BasePipelineEvent {
 public:
  DistinctEvent(duckdb::Pipeline& before, const duckdb::PhysicalOperator& grouping, size_t tasks)
      : BasePipelineEvent(before), grouping_(grouping), tasks_(tasks) {}

  void Schedule() override {
    duckdb::vector<duckdb::shared_ptr<duckdb::Task>> tasks;
    while (tasks.size() < tasks_) {
      tasks.push_back(
          duckdb::make_shared_ptr<DistinctTask>(GetClientContext(), shared_from_this(), grouping_));
    }
    SetTasks(std::move(tasks));
  }
  void FinishEvent() override { grouping_.sink_state->Cast<SharedGroups>().tables[0].Seal(); }

 private:
  const duckdb::PhysicalOperator& grouping_;
  const size_t tasks_;
};

class PhysicalGrouping final : public BlockingOperator {
 public:
  PhysicalGrouping(duckdb::PhysicalPlan& plan, duckdb::LogicalOperator& node,
                   std::shared_ptr<const GroupingSpec> spec)
      : BlockingOperator(plan, node), spec_(std::move(spec)) {}

  const char* stage() const override { return "Aggregate"; }

  unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& /*context*/) const override {
    return make_uniq<SharedGroups>(*spec_);
  }

  unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(ExecutionContext& context) const override {
    auto local = make_uniq<Writer>();
    for (size_t i = 0; i < spec_->tables.size(); ++i) {
      local->tables.push_back(std::make_unique<Gatherer>(context.client, *spec_, i));
    }
    return local;
  }

  duckdb::SinkResultType Sink(ExecutionContext& /*context*/, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    const auto& tables = input.local_state.Cast<Writer>().tables;
    // Otherwise every group reaches the main table by way of the others.
    if (tables.size() == 1 || !spec_->tables[0].calls.empty()) {
      tables[0]->Add(chunk, spec_->tables[0].calls);
    }
    for (size_t i = 1; i < tables.size(); ++i) tables[i]->Add(chunk, {});
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkCombineResultType Combine(ExecutionContext& /*context*/,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    auto& tables = input.local_state.Cast<Writer>().tables;
    for (size_t i = 0; i < tables.size(); ++i) shared().tables[i].Add(std::move(tables[i]));
    return duckdb::SinkCombineResultType::FINISHED;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline& pipeline, duckdb::Event& event,
                                    ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& /*input*/) const override {
    std::deque<Gathered>& tables = shared().tables;
    if (key_count() == 0) AddGroupOfAll(context);
    size_t buckets = 0;
    for (size_t i = 1; i < tables.size(); ++i) {
      tables[i].Seal();
      buckets += tables[i].buckets().size();
    }
    if (buckets == 0) {
      tables[0].Seal();
    } else {
      event.InsertEvent(duckdb::make_shared_ptr<DistinctEvent>(
          pipeline, *this, std::min(buckets, Session::Of(context).threads)));
    }
    return duckdb::SinkFinalizeType::READY;
  }

  unique_ptr<duckdb::LocalSourceState> GetLocalSourceState(
      ExecutionContext& context, duckdb::GlobalSourceState& /*state*/) const override {
    return make_uniq<Reader>(context.client, *spec_, 0, buckets());
  }

  duckdb::SourceResultType GetData(ExecutionContext& /*context*/, DataChunk& chunk,
                                   duckdb::OperatorSourceInput& input) const override {
    auto& reader = input.local_state.Cast<Reader>();
    chunk.SetCardinality(reader.Next());
    if (chunk.size() == 0) return duckdb::SourceResultType::FINISHED;
    for (size_t i = 0; i < key_count(); ++i) reader.WriteKey(i, chunk.data[i]);
    for (size_t i = 0; i < spec_->calls.size(); ++i) {
      reader.WriteCall(i, chunk.data[key_count() + i]);
    }
    return duckdb::SourceResultType::HAVE_MORE_OUTPUT;
  }

 private:
  struct Writer final : duckdb::LocalSinkState {
    std::vector<std::unique_ptr<Gatherer>> tables;
  };
  struct Reader final : duckdb::LocalSourceState, Merger {
    using Merger::Merger;
  };

  SharedGroups& shared() const { return sink_state->Cast<SharedGroups>(); }
  Buckets& buckets() const override { return shared().tables[0].buckets(); }
  size_t key_count() const { return spec_->tables[0].format.columns().size(); }

  // Without keys there is one group, even of no rows.
  void AddGroupOfAll(ClientContext& context) const {
    auto gatherer = std::make_unique<Gatherer>(context, *spec_, 0);
    DataChunk one_row;
    one_row.SetCardinality(1);
    gatherer->Add(one_row, {});
    shared().tables[0].Add(std::move(gatherer));
  }

  const std::shared_ptr<const GroupingSpec> spec_;
};

// The table that has these keys, which it adds if need be; nullptr if they cannot be keys.
TableSpec* TableFor(GroupingSpec& spec, const Replacement& input, std::vector<size_t> keys,
                    size_t first) {
  for (size_t i = first; i < spec.tables.size(); ++i) {
    if (spec.tables[i].format.columns() == keys) return &spec.tables[i];
  }
  if (!RowFormat::CanBeKeys(input.types(), keys)) return nullptr;
  return &spec.tables.emplace_back(RowFormat(input.types(), std::move(keys)));
}

bool AddCall(GroupingSpec& spec, Replacement& input, const duckdb::BoundAggregateExpression& call) {
  constexpr size_t kMostStateWords = 128;
  if (call.filter != nullptr || call.order_bys != nullptr) return false;
  const std::vector<size_t> arguments = input.Columns(call.children);
  auto plain = PlainAggregate::Make(call.function, call.bind_info.get(), input.types(), arguments);
  if (!plain) return false;
  std::vector<Word>& state = spec.tables[0].fresh_state;
  plain->offset = state.size();
  state.insert(state.end(), plain->fresh_state.begin(), plain->fresh_state.end());
  if (state.size() > kMostStateWords) return false;
  std::vector<size_t> keys = spec.tables[0].format.columns();
  keys.insert(keys.end(), arguments.begin(), arguments.end());
  TableSpec* table = call.IsDistinct() ? TableFor(spec, input, keys, 1) : spec.tables.data();
  if (table == nullptr) return false;
  table->calls.push_back(spec.calls.size());
  spec.calls.push_back(*std::move(plain));
  return true;
}

}  // namespace

void UseOwnGrouping(unique_ptr<duckdb::LogicalOperator>& node, size_t rows,
                    duckdb::Binder& binder) {
  constexpr size_t kBytesOfGroup = 256;
  constexpr size_t kMostTables = 5;
  auto& aggregate = node->Cast<duckdb::LogicalAggregate>();
  const auto& sets = aggregate.grouping_sets;
  if (sets.size() > 1 || (sets.size() == 1 && sets[0].size() != aggregate.groups.size()) ||
      !aggregate.grouping_functions.empty()) {
    return;
  }
  auto spec = std::make_shared<GroupingSpec>();
  spec->buckets = Buckets::CountFor(rows);
  // Each thread has to hold a bucket whole.
  const Session& session = Session::Of(binder.context);
  if (rows / spec->buckets > session.memory.limit() / 4 / session.threads / kBytesOfGroup) return;

  Replacement input;
  const std::vector<size_t> keys = input.Columns(aggregate.groups);
  if (TableFor(*spec, input, keys, 0) == nullptr) return;
  for (const auto& call : aggregate.expressions) {
    if (!AddCall(*spec, input, call->Cast<duckdb::BoundAggregateExpression>())) return;
  }
  if (spec->tables.size() > kMostTables || (keys.empty() && spec->tables.size() == 1)) return;
  spec->input_types = input.types();
  spec->expressions = std::move(input).Apply<PhysicalGrouping>(node, binder, spec);
}

}  // namespace tarn::engine
