#include "engine/engine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <unordered_map>

#include "engine/cache/column_cache.h"
#include "engine/duckdb/execution.h"

namespace tarn::engine {
namespace {

// Columns of a file, or of a table that has gone, are kept for this long after their last use.
constexpr Micros kOrphanLifetime = kMinute;
constexpr Micros kLongestWaitForMemory = kMinute;
constexpr auto kMemoryPollInterval = std::chrono::milliseconds(20);

// The cores that the process may run on, as far as a container's quota lets it use them.
size_t UsableCores() {
  cpu_set_t allowed;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  size_t quota = 0;
  if (size_t period = 0; std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, (quota + period - 1) / period);
  }
  return cores;
}

EngineOptions WithThreads(EngineOptions options, const MemoryBudget& memory) {
  // To spill a large aggregate or join, DuckDB needs about this much for each thread.
  constexpr size_t kBytesPerThread = size_t{192} << 20;
  if (options.threads > 0) return options;
  const size_t threads = std::min(UsableCores(), memory.limit() / kBytesPerThread);
  options.threads = std::max(static_cast<int>(threads), 1);
  return options;
}

size_t ResidentBytes() {
  size_t mapped_pages = 0;
  size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize();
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
      : memory(memory),
        cache(memory),
        database(options, memory, cache),
        workers(options.threads, [this](bool idle) { Tidy(idle); }),
        warm_up([this] { WarmUp(); }) {}

  void Tidy(bool idle) {
    if (const Micros now = SteadyNow(); idle || now >= next_sweep) {
      cache.DropOrphans(now - kOrphanLifetime);
      next_sweep = now + kOrphanLifetime / 4;
    }
    // The allocators keep what is freed, which the budget does not count.
    if (idle || ResidentBytes() > memory.limit()) Database::ReleaseFreedMemory();
  }

  // A query that runs out of memory beside others, and has given no row yet, queues for a second
  // try once most of the memory is free.
  Result<Profile> Run(const Lowered& query, std::span<const Type> types, const RunOptions& options,
                      const BatchSink& sink) {
    bool delivered = false;
    ++running;
    Result<Profile> first = Execute(database, workers, query, types, options, [&](Batch batch) {
      delivered = true;
      return sink(std::move(batch));
    });
    if (--running == 0 || delivered || !first.Is(Reason::kResourcesExceeded)) return first;
    std::unique_lock turn(second_try, std::defer_lock);
    const Micros patience = SteadyNow() + kLongestWaitForMemory;
    while (!turn.owns_lock() || memory.used() > cache.bytes() + memory.limit() / 8) {
      if (options.cancellation != nullptr) TARN_CHECK(options.cancellation->Check());
      if (SteadyNow() > patience) return first;
      if (turn.owns_lock() || !turn.try_lock()) std::this_thread::sleep_for(kMemoryPollInterval);
    }
    return Execute(database, workers, query, types, options, sink);
  }

  // Starts the instance while the rest of the server does. A failure shows at the first query.
  void WarmUp() {
    std::ignore = database.WithSession([](Session&) { return Database::Health::kSound; });
  }

  const MemoryBudget& memory;
  std::atomic<int> running = 0;
  std::mutex second_try;
  Micros next_sweep = 0;
  ColumnCache cache;
  Database database;
  Workers workers;
  std::jthread warm_up;
};

Result<std::unique_ptr<Engine>> Engine::Start(const EngineOptions& options, MemoryBudget& memory) {
  return std::unique_ptr<Engine>(
      new Engine(std::make_unique<Impl>(WithThreads(options, memory), memory)));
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
  return impl_->Run(query, types, options, sink);
}

}  // namespace tarn::engine
