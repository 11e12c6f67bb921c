#include "engine/duckdb/database.h"

#include <malloc.h>

#include "core_functions_extension.hpp"
#include "duckdb/main/client_context_state.hpp"
#include "duckdb/storage/buffer/buffer_pool.hpp"
#include "engine/duckdb/aggregate_adapter.h"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/functions.h"
#include "engine/duckdb/plan_rules.h"
#include "engine/duckdb/query_slots.h"
#include "engine/duckdb/scan.h"

namespace tarn::engine {
namespace {

using duckdb::Allocator;
using duckdb::OptimizerType;

constexpr size_t kMostIdleSessions = 32;
// Past what the analyzer lets through, and within what a thread's stack holds.
constexpr size_t kMaxExpressionDepth = 10'000;
constexpr const char* kSessionKey = "tarn";

struct SessionState final : duckdb::ClientContextState {
  explicit SessionState(Session initial) : session(initial) {}
  Session session;
};

// Counts DuckDB's allocations in Tarn's budget.
struct Budgeted final : duckdb::PrivateAllocatorData {
  explicit Budgeted(MemoryBudget& budget) : memory(budget) {}

  static uint8_t* Allocate(PrivateAllocatorData* self, duckdb::idx_t size) {
    return Reallocate(self, nullptr, 0, size);
  }
  static uint8_t* Reallocate(PrivateAllocatorData* self, uint8_t* old, duckdb::idx_t old_size,
                             duckdb::idx_t size) {
    MemoryBudget& memory = static_cast<Budgeted*>(self)->memory;
    OrRaise(memory.Acquire(size));
    uint8_t* made = old == nullptr ? Allocator::DefaultAllocate(nullptr, size)
                                   : Allocator::DefaultReallocate(nullptr, old, old_size, size);
    memory.Release(made == nullptr ? size : old_size);
    return made;
  }
  static void Free(PrivateAllocatorData* self, uint8_t* data, duckdb::idx_t size) {
    Allocator::DefaultFree(nullptr, data, size);
    static_cast<Budgeted*>(self)->memory.Release(size);
  }

  MemoryBudget& memory;
};

// DuckDB's operators go well past the memory that they plan for before they have spilled, so they
// are told of less than there is.
struct CautiousPool final : duckdb::BufferPool {
  explicit CautiousPool(size_t bytes) : BufferPool(bytes, false, bytes / 8) {}
  duckdb::idx_t GetQueryMaxMemory() const override { return GetMaxMemory() / 5 * 2; }
};

void Configure(const EngineOptions& engine, MemoryBudget& memory, duckdb::DBConfig& config) {
  duckdb::DBConfigOptions& options = config.options;
  options.enable_external_access = false;
  options.load_extensions = false;
  options.autoload_known_extensions = false;
  options.autoinstall_known_extensions = false;
  options.allow_community_extensions = false;
  options.lock_configuration = true;
  // One query's fault must not fail the others.
  options.disable_database_invalidation = true;
  // DuckDB starts no thread: Tarn's workers run its tasks.
  options.maximum_threads = engine.threads;
  options.external_threads = engine.threads;
  // DuckDB spills before it has used the whole budget, which writers and results need too.
  options.maximum_memory = memory.limit() / 10 * 7;
  config.buffer_pool = duckdb::make_shared_ptr<CautiousPool>(options.maximum_memory);
  options.use_temporary_directory = !engine.spill_folder.empty();
  options.temporary_directory = engine.spill_folder;
  options.disabled_optimizers = {
      // It hoists a shared expression out of the condition that guards it.
      OptimizerType::COMMON_SUBEXPRESSIONS,
      // SUM(x + 1) as SUM(x) + COUNT(x) misses an overflow.
      OptimizerType::SUM_REWRITER,
      // Narrowing keys around sorts and aggregates costs as much as it saves, and more to plan.
      OptimizerType::COMPRESSED_MATERIALIZATION,
      // These find nothing in Tarn's queries.
      OptimizerType::REGEX_RANGE, OptimizerType::SAMPLING_PUSHDOWN,
      OptimizerType::LATE_MATERIALIZATION};
  config.allocator =
      duckdb::make_uniq<Allocator>(Budgeted::Allocate, Budgeted::Free, Budgeted::Reallocate,
                                   duckdb::make_uniq<Budgeted>(memory));
}

}  // namespace

struct Database::Instance {
  explicit Instance(duckdb::DBConfig& config) : database(":memory:", &config) {
    database.LoadStaticExtension<duckdb::CoreFunctionsExtension>();
    duckdb::ExtensionLoader loader(*database.instance, "tarn");
    RegisterScalarFunctions(loader);
    RegisterAggregateAdapter(loader);
    RegisterScan(loader);
    RegisterPlanRules(duckdb::DBConfig::GetConfig(*database.instance));
  }

  duckdb::DuckDB database;
};

struct Database::Connection {
  Connection(std::shared_ptr<Instance> owner, MemoryBudget& memory, ColumnCache& cache,
             size_t threads)
      : instance(std::move(owner)), connection(instance->database) {
    duckdb::ClientContext& context = *connection.context;
    context.config.max_expression_depth = kMaxExpressionDepth;
    context.config.enable_progress_bar = false;
    session =
        &context.registered_state
             ->GetOrCreate<SessionState>(kSessionKey, Session{context, memory, cache, threads})
             ->session;
  }

  std::shared_ptr<Instance> instance;
  duckdb::Connection connection;
  Session* session;
};

Session& Session::Of(duckdb::ClientContext& context) {
  return context.registered_state->Get<SessionState>(kSessionKey)->session;
}

const Lowered& CurrentQuery(duckdb::ClientContext& context) { return *Session::Of(context).query; }

Database::Database(EngineOptions options, MemoryBudget& memory, ColumnCache& cache)
    : options_(std::move(options)), memory_(memory), cache_(cache) {}

Database::~Database() = default;

Status Database::WithSession(const std::function<Health(Session&)>& use) {
  TARN_TRY(std::unique_ptr<Connection> connection, Take());
  const Health health = use(*connection->session);
  const std::lock_guard lock(mutex_);
  if (connection->instance != instance_) return Ok();
  if (health == Health::kInstanceBroken) {
    idle_.clear();
    instance_ = nullptr;
  } else if (health == Health::kSound && idle_.size() < kMostIdleSessions) {
    idle_.push_back(std::move(connection));
  }
  return Ok();
}

Result<std::unique_ptr<Database::Connection>> Database::Take() {
  const std::lock_guard lock(mutex_);
  if (!idle_.empty()) {
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }
  try {
    if (instance_ == nullptr) {
      EngineOptions options = options_;
      // Queries may still be spilling in the instance that this one replaces.
      if (instances_started_++ > 0 && !options.spill_folder.empty()) {
        options.spill_folder += Format("/{}", instances_started_);
      }
      duckdb::DBConfig config;
      Configure(options, memory_, config);
      instance_ = std::make_shared<Instance>(config);
    }
    return std::make_unique<Connection>(instance_, memory_, cache_, options_.threads);
  } catch (const std::exception& exception) {
    return Translate(duckdb::ErrorData(exception));
  }
}

void Database::ReleaseFreedMemory() {
  Allocator::FlushAll();
  malloc_trim(0);
}

}  // namespace tarn::engine
