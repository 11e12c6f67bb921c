#include "jobs/billing.h"

#include <algorithm>

namespace tarn::jobs {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;
constexpr int64_t kLeastBilled = 10 * kMebibyte;

}  // namespace

Cost CostOf(std::span<const plan::TableUse> uses, bool estimate) {
  Cost cost;
  for (const plan::TableUse& use : uses) {
    if (!use.table->billed) continue;
    cost.referenced_tables.insert(use.table->id);
    cost.bytes_processed += estimate ? use.estimated_bytes : use.bytes;
    cost.partitions_processed += std::ranges::count_if(
        use.shards, [&](size_t shard) { return !use.table->shards[shard].partition.empty(); });
  }
  cost.bytes_billed = BilledBytes(cost);
  return cost;
}

void CreditSkippedBlocks(const engine::Profile& profile, std::span<plan::TableUse> uses) {
  for (plan::TableUse& use : uses) {
    std::optional<int64_t> read;
    for (const engine::Stage& stage : profile.stages) {
      if (stage.table == use.table->name) read = read.value_or(0) + stage.rows_read;
    }
    if (read && read < use.clustered_rows)
      use.bytes = static_cast<int64_t>(Int128{use.bytes} * *read / *use.clustered_rows);
  }
}

int64_t BilledBytes(const Cost& cost) {
  if (cost.bytes_processed == 0) return 0;
  return std::max((cost.bytes_processed + kMebibyte - 1) / kMebibyte * kMebibyte,
                  kLeastBilled * std::ssize(cost.referenced_tables));
}

Status CheckByteLimits(const Context& context, const Cost& estimate) {
  const int64_t budget =
      IntegerAt(ObjectAt(context.configuration, "scriptOptions"), "statementByteBudget");
  if (context.in_script && budget > 0 && estimate.bytes_billed > budget) {
    return MakeError(Reason::kBytesBilledLimitExceeded,
                     "Statement exceeded the limit for bytes billed: {}. {} or higher required.",
                     budget, estimate.bytes_billed);
  }
  const int64_t limit = IntegerAt(context.configuration, "maximumBytesBilled");
  if (limit <= 0 || context.bytes_billed + estimate.bytes_billed <= limit) return Ok();
  return MakeError(Reason::kBytesBilledLimitExceeded,
                   "Query exceeded limit for bytes billed: {}. {} or higher required.", limit,
                   context.bytes_billed + estimate.bytes_billed);
}

}  // namespace tarn::jobs
