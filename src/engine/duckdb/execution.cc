#include "engine/duckdb/execution.h"

#include "base/system.h"
#include "duckdb/execution/executor.hpp"
#include "duckdb/execution/operator/helper/physical_result_collector.hpp"
#include "duckdb/execution/physical_plan_generator.hpp"
#include "duckdb/main/client_context.hpp"
#include "duckdb/main/materialized_query_result.hpp"
#include "duckdb/main/prepared_statement_data.hpp"
#include "duckdb/parallel/interrupt.hpp"
#include "duckdb/parallel/task_scheduler.hpp"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/stages.h"
#include "engine/duckdb/vectors.h"
#include "engine/result_queue.h"
#include "values/column_builder.h"

namespace tarn::engine {
namespace {

using duckdb::ExecutionContext;
using duckdb::make_uniq;
using duckdb::unique_ptr;

// The top of a plan: copies its rows into batches and queues them.
class Collector final : public duckdb::PhysicalResultCollector {
 public:
  Collector(duckdb::PhysicalPlan& physical_plan, duckdb::PreparedStatementData& statement,
            duckdb::ClientContext& context, std::span<const Type> column_types, ResultQueue& queue)
      : PhysicalResultCollector(physical_plan, statement),
        column_types_(column_types),
        queue_(queue),
        ordered_(duckdb::PhysicalPlanGenerator::PreserveInsertionOrder(context, plan)),
        positioned_(ordered_ && duckdb::PhysicalPlanGenerator::UseBatchIndex(context, plan)) {
    for (size_t i = 0; i < column_types.size(); ++i) {
      if (types[i] == EngineType(column_types[i])) continue;
      throw duckdb::InternalException(Format("Column {} is {}, where {} was promised", i,
                                             types[i].ToString(), column_types[i].ToString()));
    }
  }

  bool ParallelSink() const override { return !ordered_ || positioned_; }
  bool SinkOrderDependent() const override { return ordered_ && !positioned_; }
  duckdb::OperatorPartitionInfo RequiredPartitionInfo() const override {
    return duckdb::OperatorPartitionInfo(positioned_);
  }

  unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(
      ExecutionContext& /*context*/) const override {
    auto producer = make_uniq<Producer>();
    for (const Type& type : column_types_) producer->columns.emplace_back(type);
    queue_.Join();
    return producer;
  }

  duckdb::SinkResultType Sink(ExecutionContext& /*context*/, duckdb::DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    constexpr size_t kFewestRows = STANDARD_VECTOR_SIZE / 2;
    constexpr size_t kEnoughBytes = size_t{1} << 20;
    auto& producer = input.local_state.Cast<Producer>();
    const auto make_resume = [&] { return [task = input.interrupt_state] { task.Callback(); }; };
    if (!queue_.HasRoom(producer.position, make_resume)) return duckdb::SinkResultType::BLOCKED;
    size_t bytes = 0;
    for (size_t i = 0; i < column_types_.size(); ++i) {
      producer.columns[i].AppendColumn(LendColumn(chunk.data[i], chunk.size(), column_types_[i]));
      bytes += producer.columns[i].MemoryBytes();
    }
    producer.rows += chunk.size();
    if (producer.rows >= kFewestRows || bytes >= kEnoughBytes) Flush(producer);
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkNextBatchType NextBatch(ExecutionContext& /*context*/,
                                      duckdb::OperatorSinkNextBatchInput& input) const override {
    auto& producer = input.local_state.Cast<Producer>();
    Flush(producer);
    const size_t next = producer.partition_info.batch_index.GetIndex();
    queue_.Move(std::exchange(producer.position, next), next);
    return duckdb::SinkNextBatchType::READY;
  }

  duckdb::SinkCombineResultType Combine(ExecutionContext& /*context*/,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    auto& producer = input.local_state.Cast<Producer>();
    Flush(producer);
    queue_.Leave(producer.position);
    return duckdb::SinkCombineResultType::FINISHED;
  }

  // The rows have gone by way of the queue.
  unique_ptr<duckdb::QueryResult> GetResult(duckdb::GlobalSinkState& /*state*/) override {
    return make_uniq<duckdb::MaterializedQueryResult>(
        statement_type, properties, names,
        make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), types),
        duckdb::ClientProperties());
  }

 private:
  struct Producer final : duckdb::LocalSinkState {
    std::vector<ColumnBuilder> columns;
    size_t rows = 0;
    ResultQueue::Position position = 0;
  };

  void Flush(Producer& producer) const {
    if (producer.rows == 0) return;
    Batch batch{.rows = std::exchange(producer.rows, 0)};
    for (ColumnBuilder& column : producer.columns) batch.columns.push_back(column.Finish());
    queue_.Push(producer.position, std::move(batch));
  }

  const std::span<const Type> column_types_;
  ResultQueue& queue_;
  const bool ordered_;
  const bool positioned_;  // several threads keep the order, by numbering their parts
};

size_t RowsToScan(const Lowered& query) {
  size_t rows = 0;
  for (const ScanSlot& scan : query.scans) {
    for (const plan::Piece& piece : scan.table->pieces) rows += piece.source->rows();
  }
  return rows;
}

class Execution final : public Work {
 public:
  Execution(Session& session, const Lowered& query, std::span<const Type> types,
            const BatchSink& sink, const Cancellation* cancellation)
      : context_(session.context),
        scheduler_(duckdb::TaskScheduler::GetScheduler(context_)),
        query_(query),
        sink_(sink),
        cancellation_(cancellation),
        large_(RowsToScan(query) >= kLargeRows) {
    session.query = &query;
    MeasureStages(context_);
    context_.config.get_result_collector =
        [this, types](duckdb::ClientContext& context,
                      duckdb::PreparedStatementData& statement) -> duckdb::PhysicalOperator& {
      plan_ = &statement.physical_plan->Root();
      return statement.physical_plan->Make<Collector>(statement, context, types, queue_);
    };
  }

  void Start() override {
    const Cancellation::Current current(cancellation_);
    Plan();
    // DuckDB can lose the column that numbers the outer rows of nested subqueries over a list.
    // With its optimizer off it needs no such column.
    if (!error_.HasError() || error_.RawMessage().find("delim_index") == std::string::npos) return;
    error_ = {};
    context_.config.enable_optimizer = false;
    Plan();
    context_.config.enable_optimizer = true;
  }

  bool IsLarge() const override { return large_; }
  bool HasWaitingTasks() const override {
    return scheduler_.GetTaskCountForProducer(executor_->GetToken()) > 0;
  }
  bool HasOutput() const override { return queue_.NeedsTaking(); }
  bool IsFinished() const override {
    return executor_ == nullptr || executor_->ExecutionIsFinished();
  }
  void Interrupt() override { context_.Interrupt(); }

  void RunTasks(Micros deadline, const std::function<void()>& ask_for_help) override {
    const Cancellation::Current current(cancellation_);
    duckdb::ProducerToken& token = executor_->GetToken();
    duckdb::shared_ptr<duckdb::Task> task;
    while (task != nullptr || scheduler_.GetTaskFromProducer(token, task)) {
      if (HasWaitingTasks()) ask_for_help();
      const auto outcome = task->Execute(duckdb::TaskExecutionMode::PROCESS_PARTIAL);
      if (outcome == duckdb::TaskExecutionResult::TASK_BLOCKED) task->Deschedule();
      if (outcome != duckdb::TaskExecutionResult::TASK_NOT_FINISHED) task = nullptr;
      if (SteadyNow() >= deadline || HasOutput()) break;
    }
    if (task != nullptr) scheduler_.ScheduleTask(token, std::move(task));
  }

  void DeliverOutput() override {
    for (Batch& batch : queue_.Take()) {
      if (!delivery_.ok() || executor_->HasError()) return;
      try {
        delivery_ = sink_(std::move(batch));
      } catch (const std::exception& exception) {  // it must not unwind past running tasks
        delivery_ = Translate(duckdb::ErrorData(exception));
      }
      if (!delivery_.ok()) Interrupt();
    }
  }

  // Ends the query, leaving the session ready for another.
  Result<std::vector<Stage>> Finish() {
    std::vector<Stage> stages;
    try {
      if (executor_ != nullptr) {
        if (!executor_->HasError()) stages = DescribeStages(context_, *plan_);
        const unique_ptr<duckdb::QueryResult> result = pending_->Execute();
        if (result->HasError()) error_ = result->GetErrorObject();
      }
    } catch (const std::exception& exception) {
      error_ = duckdb::ErrorData(exception);
    }
    TARN_CHECK(delivery_);
    if (!error_.HasError()) return stages;
    if (cancellation_ != nullptr) TARN_CHECK(cancellation_->Check());
    return Translate(error_);
  }

  Database::Health health() const {
    if (!error_.HasError()) return Database::Health::kSound;
    if (error_.Type() == duckdb::ExceptionType::FATAL) return Database::Health::kInstanceBroken;
    return error_.Type() == duckdb::ExceptionType::INTERNAL ? Database::Health::kSessionBroken
                                                            : Database::Health::kSound;
  }

 private:
  static constexpr size_t kLargeRows = 50'000;

  void Plan() {
    try {
      pending_ = context_.PendingQuery(query_.sql, false);
      if (pending_->HasError()) {
        error_ = pending_->GetErrorObject();
      } else {
        executor_ = &context_.GetExecutor();
      }
    } catch (const std::exception& exception) {
      error_ = duckdb::ErrorData(exception);
    }
  }

  duckdb::ClientContext& context_;
  duckdb::TaskScheduler& scheduler_;
  const Lowered& query_;
  const BatchSink& sink_;
  const Cancellation* cancellation_;
  const bool large_;
  ResultQueue queue_;
  unique_ptr<duckdb::PendingQueryResult> pending_;
  const duckdb::PhysicalOperator* plan_ = nullptr;
  duckdb::Executor* executor_ = nullptr;  // set once there are tasks
  duckdb::ErrorData error_;
  Status delivery_;
};

}  // namespace

Result<Profile> Execute(Database& database, Workers& workers, const Lowered& query,
                        std::span<const Type> types, const RunOptions& options,
                        const BatchSink& sink) {
  if (LogsSql()) Log(Severity::kInfo, query.sql);
  Share own_share;
  Micros cpu_time = 0;
  std::optional<Result<std::vector<Stage>>> stages;
  TARN_CHECK(database.WithSession([&](Session& session) {
    Execution execution(session, query, types, sink, options.cancellation);
    cpu_time = workers.Run(execution, options.share != nullptr ? *options.share : own_share,
                           options.cancellation);
    stages.emplace(execution.Finish());
    return execution.health();
  }));
  TARN_CHECK(stages->status());
  return Profile{cpu_time, **std::move(stages)};
}

}  // namespace tarn::engine
