#include "engine/engine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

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
    const BatchSink deliver = [&](Batch batch) {
      delivered = true;
      return sink(std::move(batch));
    };
    const auto attempt = [&] {
      ++started;
      Result<Profile> outcome = Execute(database, workers, query, types, options, deliver);
      ++ended;
      return outcome;
    };
    const size_t ended_before = ended;
    Result<Profile> first = attempt();
    const bool alone = started == ended_before + 1;
    if (alone || delivered || !first.Is(Reason::kResourcesExceeded)) return first;
    std::unique_lock turn(second_try, std::defer_lock);
    const Micros patience = SteadyNow() + kLongestWaitForMemory;
    while (!turn.owns_lock() || memory.used() > cache.bytes() + memory.limit() / 8) {
      if (options.cancellation != nullptr) TARN_CHECK(options.cancellation->Check());
      if (SteadyNow() > patience) return first;
      if (turn.owns_lock() || !turn.try_lock()) std::this_thread::sleep_for(kMemoryPollInterval);
    }
    return attempt();
  }

  // Starts the instance while the rest of the server does. A failure shows at the first query.
  void WarmUp() {
    std::ignore = database.WithSession([](Session&) { return Database::Health::kSound; });
  }

  const MemoryBudget& memory;
  std::atomic<size_t> started = 0;
  std::atomic<size_t> ended = 0;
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

size_t Engine::threads() const { return impl_->workers.count(); }

Result<Profile> Engine::Run(const sql::RelationPtr& relation, const RunOptions& options,
                            const BatchSink& sink) {
  if (options.cancellation != nullptr) TARN_CHECK(options.cancellation->Check());
  std::vector<Type> types;
  for (const sql::ColumnDef& column : relation->columns) types.push_back(column.type);
  TARN_TRY(const Lowered query, Lower(relation));
  return impl_->Run(query, types, options, sink);
}

}  // namespace tarn::engine
