#include "engine/engine.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "engine/cache/column_cache.h"
#include "engine/duckdb/execution.h"

namespace tarn::engine {
namespace {

// Columns of a file, or of a table that has gone, are kept for this long after their last use.
constexpr Micros kOrphanLifetime = kMinute;

EngineOptions WithThreads(EngineOptions options) {
  cpu_set_t cores;
  if (options.threads <= 0 && sched_getaffinity(0, sizeof cores, &cores) == 0) {
    options.threads = CPU_COUNT(&cores);
  }
  options.threads = std::max(options.threads, 1);
  return options;
}

// The rows of a relation that only lists constants, which there is no need to plan.
std::optional<Batch> ListedRows(const sql::Relation& relation) {
  if (const auto* values = relation.As<sql::Values>()) return values->rows;
  if (relation.As<sql::SingleRow>() != nullptr) return Batch{.rows = 1};
  const auto* project = relation.As<sql::Project>();
  if (project == nullptr) return std::nullopt;
  const std::optional<Batch> input = ListedRows(*project->input);
  if (!input) return std::nullopt;
  std::unordered_map<int, const Column*> known;
  for (size_t i = 0; i < input->columns.size(); ++i) {
    known[project->input->columns[i].id] = &input->columns[i];
  }
  for (const sql::Computed& computed : project->computed) {
    const auto* literal = computed.value->As<sql::Literal>();
    const auto* reference = computed.value->As<sql::ColumnRef>();
    if (reference == nullptr && (literal == nullptr || input->rows != 1)) return std::nullopt;
    known[computed.column.id] =
        literal != nullptr ? &literal->value.column() : known[reference->id];
  }
  Batch rows{.rows = input->rows};
  for (const sql::ColumnDef& column : relation.columns) {
    if (known[column.id] == nullptr) return std::nullopt;
    rows.columns.push_back(*known[column.id]);
  }
  return rows;
}

Result<Profile> Deliver(Batch rows, std::span<const Type> types, const BatchSink& sink) {
  for (size_t i = 0; i < types.size(); ++i) rows.columns[i] = rows.columns[i].WithType(types[i]);
  const auto count = static_cast<int64_t>(rows.rows);
  if (count > 0) TARN_CHECK(sink(std::move(rows)));
  return Profile{.stages = {{.name = "Output", .rows_read = count, .rows_written = count}}};
}

}  // namespace

struct Engine::Impl {
  Impl(const EngineOptions& options, MemoryBudget& memory)
      : cache(memory),
        database(options, memory, cache),
        workers(options.threads, [this](bool idle) { Tidy(idle); }),
        warm_up([this] { WarmUp(); }) {}

  void Tidy(bool idle) {
    cache.DropOrphans(SteadyNow() - kOrphanLifetime);
    if (idle) Database::ReleaseFreedMemory();
  }

  // Starts the instance while the rest of the server does. A failure shows at the first query.
  void WarmUp() {
    std::ignore = database.WithSession([](Session&) { return Database::Health::kSound; });
  }

  ColumnCache cache;
  Database database;
  Workers workers;
  std::jthread warm_up;
};

Result<std::unique_ptr<Engine>> Engine::Start(const EngineOptions& options, MemoryBudget& memory) {
  return std::unique_ptr<Engine>(new Engine(std::make_unique<Impl>(WithThreads(options), memory)));
}

Engine::Engine(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Engine::~Engine() = default;

Result<Profile> Engine::Run(const sql::RelationPtr& relation, const RunOptions& options,
                            const BatchSink& sink) {
  if (options.cancellation != nullptr) TARN_CHECK(options.cancellation->Check());
  std::vector<Type> types;
  for (const sql::ColumnDef& column : relation->columns) types.push_back(column.type);
  if (std::optional<Batch> rows = ListedRows(*relation))
    return Deliver(*std::move(rows), types, sink);
  TARN_TRY(const Lowered query, Lower(relation));
  return Execute(impl_->database, impl_->workers, query, types, options, sink);
}

}  // namespace tarn::engine
