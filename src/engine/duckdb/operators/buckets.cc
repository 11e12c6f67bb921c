#include "engine/duckdb/operators/buckets.h"

#include <algorithm>
#include <bit>

#include "duckdb/storage/buffer_manager.hpp"
#include "engine/duckdb/session.h"

namespace tarn::engine {
namespace {

constexpr size_t kSmallestBlock = 4096;

}  // namespace

PinnedRows::PinnedRows(duckdb::ClientContext& context, RowBlock block)
    : pin_(duckdb::BufferManager::GetBufferManager(context).Pin(block.handle)),
      words_(block.words) {}

BucketWriter::BucketWriter(duckdb::ClientContext& context, size_t buckets)
    : manager_(duckdb::BufferManager::GetBufferManager(context)), tails_(buckets) {
  // The last block of each bucket cannot spill.
  const Session& session = Session::Of(context);
  largest_block_ =
      std::clamp<size_t>(std::bit_floor(session.memory.limit() / 32 / session.threads / buckets),
                         kSmallestBlock, manager_.GetBlockAllocSize());
}

void BucketWriter::Tail::Close() {
  if (cursor == nullptr) return;
  blocks.push_back(
      {pin.GetBlockHandle(), static_cast<size_t>(cursor - reinterpret_cast<Word*>(pin.Ptr()))});
  pin.Destroy();
  cursor = end = nullptr;
}

void BucketWriter::Extend(Tail& tail, size_t words) {
  tail.Close();
  const size_t header = manager_.GetBlockAllocSize() - manager_.GetBlockSize();
  const size_t usual =
      std::min(kSmallestBlock << std::min<size_t>(tail.blocks.size(), 16), largest_block_);
  const size_t room = std::max((usual - header) / sizeof(Word), words);
  tail.pin =
      manager_.Allocate(duckdb::MemoryTag::HASH_TABLE, room * sizeof(Word), /*can_destroy=*/false);
  tail.cursor = reinterpret_cast<Word*>(tail.pin.Ptr());
  tail.end = tail.cursor + room;
}

size_t Buckets::CountFor(size_t rows) { return std::clamp<size_t>(rows / 32'768, 16, 256); }

void Buckets::Add(BucketWriter writer) {
  const std::lock_guard lock(mutex_);
  buckets_.resize(writer.tails_.size());
  for (size_t i = 0; i < buckets_.size(); ++i) {
    writer.tails_[i].Close();
    std::ranges::move(writer.tails_[i].blocks, std::back_inserter(buckets_[i]));
  }
}

std::vector<RowBlock> Buckets::Take() {
  for (size_t i = next_++; i < buckets_.size(); i = next_++) {
    if (!buckets_[i].empty()) return std::move(buckets_[i]);
  }
  return {};
}

}  // namespace tarn::engine
