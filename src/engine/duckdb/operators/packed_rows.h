// Rows as runs of 64-bit words that hold no pointer, so that they can be hashed, compared, moved
// and spilled as they are.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "duckdb/common/allocator.hpp"
#include "duckdb/common/types/vector.hpp"
#include "engine/cache/keys.h"

namespace duckdb {
class DataChunk;
}

namespace tarn::engine {

using Word = uint64_t;

inline void CopyWords(const Word* from, size_t count, Word* to) {
  for (size_t i = 0; i < count; ++i) {
    Word word = from[i];
    asm("" : "+r"(word));  // or the loop becomes a call, which costs more than a short row does
    to[i] = word;
  }
}

// Memory that counts towards DuckDB's limit.
class WordBuffer {
 public:
  explicit WordBuffer(duckdb::ClientContext& context);

  Word* data() { return reinterpret_cast<Word*>(memory_.get()); }
  // Makes room for `words`, keeping the first `kept`.
  void Reserve(size_t words, size_t kept = 0);

 private:
  duckdb::Allocator& allocator_;
  duckdb::AllocatedData memory_;
};

// Up to kZoneRows rows.
struct PackedRows {
  explicit PackedRows(duckdb::ClientContext& context) : buffer(context) {}

  std::span<const Word* const> rows() const { return {starts.data(), count}; }

  WordBuffer buffer;
  std::array<Word*, kZoneRows> starts;
  size_t count = 0;
};

// A row is a header, a word or two for each column, and then the bytes of its texts. The header
// has a hash in its low half and a bit for each NULL in its high half. A text's word has its size
// in its low half and its position in the high half. Rows that are not distinct have equal words,
// unless they hold a FLOAT64.
class RowFormat {
 public:
  static constexpr size_t kMostColumns = 32;
  static bool CanHold(const duckdb::LogicalType& type);
  static bool CanBeKeys(std::span<const duckdb::LogicalType> types,
                        std::span<const size_t> columns);

  // For these `columns` of chunks with these `types`. Below, a `column` is an index into them.
  RowFormat(std::span<const duckdb::LogicalType> types, std::vector<size_t> columns);

  const std::vector<size_t>& columns() const { return columns_; }

  static uint32_t HashOf(const Word* row) { return static_cast<uint32_t>(row[0]); }
  static bool IsNull(const Word* row, size_t column) { return (row[0] >> (32 + column) & 1) != 0; }
  // In words.
  size_t Length(const Word* row) const {
    return last_text_ == 0 ? fixed_words_ : TextEnd(row[last_text_]);
  }

  // Calls `body` with a function that does the same, and is quicker in a loop.
  template <typename Body>
  [[gnu::always_inline]] void WithLength(Body body) const {
    if (last_text_ != 0)
      return body([text = last_text_](const Word* row) { return TextEnd(row[text]); });
    if (fixed_words_ == 2) return body([](const Word* /*row*/) { return size_t{2}; });
    if (fixed_words_ == 3) return body([](const Word* /*row*/) { return size_t{3}; });
    body([words = fixed_words_](const Word* /*row*/) { return words; });
  }

  // Leaves the hashes zero.
  void Pack(duckdb::DataChunk& chunk, PackedRows& out) const;
  void PackAndHash(duckdb::DataChunk& chunk, PackedRows& out) const;
  // `result` is fresh from a reset chunk. Its texts point into the rows.
  void Unpack(std::span<const Word* const> rows, size_t column, duckdb::Vector& result) const;

  // These require values that are not NULL, and order them as the engine does. Of two values
  // whose earlier digits are equal, the one with the lesser digit is less. The first digit tells
  // most values apart.
  int Compare(const Word* a, const Word* b, size_t column) const;
  uint64_t Digit(const Word* row, size_t column, size_t place) const;

 private:
  struct Place {
    duckdb::PhysicalType type;
    size_t word;
  };

  static size_t WordsOf(size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }
  static size_t TextEnd(Word text) { return (text >> 32) + WordsOf(static_cast<uint32_t>(text)); }
  void Arrange(std::span<const duckdb::UnifiedVectorFormat> vectors, PackedRows& out) const;

  std::vector<size_t> columns_;
  std::vector<Place> places_;
  size_t fixed_words_ = 1;
  size_t last_text_ = 0;  // its word, if there is one
};

}  // namespace tarn::engine
