// Packed rows shared out by their hashes, so that each share can be worked on alone, in the
// processor's cache. They lie in DuckDB's blocks, which spill when memory is short.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "duckdb/storage/buffer/buffer_handle.hpp"
#include "engine/duckdb/operators/packed_rows.h"

namespace duckdb {
class BufferManager;
}

namespace tarn::engine {

struct RowBlock {
  duckdb::shared_ptr<duckdb::BlockHandle> handle;
  size_t words = 0;
};

// A block that stays in memory while this lives.
class PinnedRows {
 public:
  PinnedRows(duckdb::ClientContext& context, RowBlock block);
  std::span<Word> words() { return {reinterpret_cast<Word*>(pin_.Ptr()), words_}; }

 private:
  duckdb::BufferHandle pin_;
  size_t words_;
};

// One thread's rows.
class BucketWriter {
 public:
  BucketWriter(duckdb::ClientContext& context, size_t buckets);

  // Room for a row of this many words.
  Word* Add(uint32_t hash, size_t words) {
    Tail& tail = tails_[uint64_t{hash} * tails_.size() >> 32];
    if (static_cast<size_t>(tail.end - tail.cursor) < words) Extend(tail, words);
    __builtin_prefetch(tail.cursor + 16, 1);
    return std::exchange(tail.cursor, tail.cursor + words);
  }

 private:
  friend class Buckets;
  struct Tail {
    Word* cursor = nullptr;
    Word* end = nullptr;
    duckdb::BufferHandle pin;
    std::vector<RowBlock> blocks;

    void Close();
  };

  void Extend(Tail& tail, size_t words);

  duckdb::BufferManager& manager_;
  size_t largest_block_;
  std::vector<Tail> tails_;
};

// All threads' rows. Thread-safe, but all must be added before any is taken.
class Buckets {
 public:
  // How many buckets suit this many rows.
  static size_t CountFor(size_t rows);

  void Add(BucketWriter writer);
  size_t size() const { return buckets_.size(); }
  // The blocks of a bucket that nobody has taken yet; none if there is no more.
  std::vector<RowBlock> Take();

 private:
  std::mutex mutex_;
  std::vector<std::vector<RowBlock>> buckets_;
  std::atomic<size_t> next_ = 0;
};

}  // namespace tarn::engine
