#include "engine/duckdb/operators/packed_rows.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "duckdb/common/types/data_chunk.hpp"

namespace tarn::engine {
namespace {

using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::UnifiedVectorFormat;

Word LoadWord(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Fills the last word up with zeros.
void StoreText(const string_t& text, Word* out) {
  const size_t size = text.GetSize();
  const char* bytes = text.GetData();
  if (text.IsInlined()) {  // twelve bytes, of which the spare ones are zero
    if (size > 0) out[0] = LoadWord(bytes);
    if (size > sizeof(Word)) out[1] = LoadWord(bytes + 4) >> 32;
    return;
  }
  const size_t whole = (size - 1) / sizeof(Word);
  for (size_t i = 0; i < whole; ++i) {
    Word word = LoadWord(bytes + i * sizeof(Word));
    asm("" : "+r"(word));  // as in CopyWords
    out[i] = word;
  }
  out[whole] = LoadWord(bytes + size - sizeof(Word)) >> (8 * ((whole + 1) * sizeof(Word) - size));
}

std::string_view TextAt(const Word* row, size_t word) {
  return {reinterpret_cast<const char*>(row + (row[word] >> 32)), static_cast<uint32_t>(row[word])};
}

Int128 WideAt(const Word* row, size_t word) {
  return Int128{static_cast<int64_t>(row[word + 1])} << 64 | row[word];
}

// Calls `body` with a value of the type that stands for `type`.
template <typename Body>
void WithType(PhysicalType type, Body body) {
  switch (type) {
    case PhysicalType::BOOL:
      return body(uint8_t{});
    case PhysicalType::INT32:
      return body(int32_t{});
    case PhysicalType::INT128:
      return body(std::array<Word, 2>{});
    case PhysicalType::VARCHAR:
      return body(string_t{});
    default:
      return body(int64_t{});
  }
}

// Calls `store(row, value)` for each row, with a zero value for NULL.
template <typename T, typename Store>
void PackColumn(const UnifiedVectorFormat& vector, size_t column, PackedRows& out, Store store) {
  const auto* values = reinterpret_cast<const T*>(vector.data);
  const duckdb::sel_t* selection = vector.sel->data();
  const bool all_valid = vector.validity.AllValid();
  const T zero = std::bit_cast<T>(std::array<char, sizeof(T)>{});
  for (size_t i = 0, count = out.count; i < count; ++i) {
    const size_t at = selection == nullptr ? i : selection[i];
    const bool valid = all_valid || vector.validity.RowIsValidUnsafe(at);
    if (!valid) out.starts[i][0] |= Word{1} << (32 + column);
    store(out.starts[i], valid ? values[at] : zero);
  }
}

}  // namespace

WordBuffer::WordBuffer(duckdb::ClientContext& context)
    : allocator_(duckdb::BufferAllocator::Get(context)) {}

void WordBuffer::Reserve(size_t words, size_t kept) {
  if (words * sizeof(Word) <= memory_.GetSize()) return;
  duckdb::AllocatedData larger =
      allocator_.Allocate(std::max<size_t>(words * sizeof(Word), 2 * memory_.GetSize()));
  std::copy_n(data(), kept, reinterpret_cast<Word*>(larger.get()));
  memory_ = std::move(larger);
}

bool RowFormat::CanHold(const duckdb::LogicalType& type) {
  using enum PhysicalType;
  const PhysicalType own = type.InternalType();
  return own == BOOL || own == INT32 || own == INT64 || own == INT128 || own == DOUBLE ||
         own == VARCHAR;
}

bool RowFormat::CanBeKeys(std::span<const duckdb::LogicalType> types,
                          std::span<const size_t> columns) {
  return columns.size() <= kMostColumns && std::ranges::all_of(columns, [&](size_t column) {
           return CanHold(types[column]) && types[column].InternalType() != PhysicalType::DOUBLE;
         });
}

RowFormat::RowFormat(std::span<const duckdb::LogicalType> types, std::vector<size_t> columns)
    : columns_(std::move(columns)) {
  for (const size_t column : columns_) {
    const PhysicalType type = types[column].InternalType();
    places_.push_back({type, fixed_words_});
    if (type == PhysicalType::VARCHAR) last_text_ = fixed_words_;
    fixed_words_ += type == PhysicalType::INT128 ? 2 : 1;
  }
}

// Gives each row its place and an empty header.
void RowFormat::Arrange(std::span<const UnifiedVectorFormat> vectors, PackedRows& out) const {
  const size_t count = out.count;
  std::array<uint32_t, kZoneRows> lengths;
  std::fill_n(lengths.begin(), count, fixed_words_);
  size_t total = count * fixed_words_;
  for (size_t column = 0; column < vectors.size(); ++column) {
    if (places_[column].type != PhysicalType::VARCHAR) continue;
    const UnifiedVectorFormat& vector = vectors[column];
    const auto* texts = reinterpret_cast<const string_t*>(vector.data);
    for (size_t i = 0; i < count; ++i) {
      const size_t at = vector.sel->get_index(i);
      if (!vector.validity.RowIsValid(at)) continue;
      lengths[i] += WordsOf(texts[at].GetSize());
      total += WordsOf(texts[at].GetSize());
      __builtin_prefetch(texts[at].GetData());
    }
  }
  out.buffer.Reserve(total);
  Word* row = out.buffer.data();
  for (size_t i = 0; i < count; row += lengths[i++]) {
    out.starts[i] = row;
    row[0] = 0;
  }
}

void RowFormat::Pack(duckdb::DataChunk& chunk, PackedRows& out) const {
  out.count = chunk.size();
  std::vector<UnifiedVectorFormat> vectors(columns_.size());
  for (size_t i = 0; i < vectors.size(); ++i) {
    chunk.data[columns_[i]].ToUnifiedFormat(out.count, vectors[i]);
  }
  Arrange(vectors, out);
  size_t text_before = 0;
  for (size_t column = 0; column < vectors.size(); ++column) {
    const size_t word = places_[column].word;
    WithType(places_[column].type, [&]<typename T>(T /*type*/) {
      const auto store = [word, text_before, first = fixed_words_](Word* row, const T& value) {
        if constexpr (std::is_same_v<T, string_t>) {
          const size_t at = text_before == 0 ? first : TextEnd(row[text_before]);
          row[word] = at << 32 | value.GetSize();
          StoreText(value, row + at);
        } else if constexpr (std::is_integral_v<T>) {
          row[word] = static_cast<int64_t>(value);
        } else {
          std::ranges::copy(value, row + word);
        }
      };
      PackColumn<T>(vectors[column], column, out, store);
    });
    if (places_[column].type == PhysicalType::VARCHAR) text_before = word;
  }
}

void RowFormat::PackAndHash(duckdb::DataChunk& chunk, PackedRows& out) const {
  constexpr Word kMultiplier = 0x9e3779b97f4a7c15U;
  Pack(chunk, out);
  WithLength([&](auto length_of) {
    for (Word* row : std::span(out.starts).first(out.count)) {
      Word hash = row[0];
      for (size_t i = 1, length = length_of(row); i < length; ++i) {
        hash = (hash ^ row[i]) * kMultiplier;
        hash ^= hash >> 32;
      }
      row[0] |= hash * kMultiplier >> 32;
    }
  });
}

void RowFormat::Unpack(std::span<const Word* const> rows, size_t column,
                       duckdb::Vector& result) const {
  const size_t word = places_[column].word;
  WithType(places_[column].type, [&]<typename T>(T /*type*/) {
    auto* out = reinterpret_cast<T*>(result.GetData());
    for (size_t i = 0; i < rows.size(); ++i) {
      const Word* row = rows[i];
      if (IsNull(row, column)) duckdb::FlatVector::Validity(result).SetInvalid(i);
      if constexpr (std::is_same_v<T, string_t>) {
        const std::string_view text = TextAt(row, word);
        out[i] = string_t(text.begin(), static_cast<uint32_t>(text.size()));
      } else if constexpr (std::is_integral_v<T>) {
        out[i] = static_cast<T>(row[word]);
      } else {
        out[i] = {row[word], row[word + 1]};
      }
    }
  });
}

int RowFormat::Compare(const Word* a, const Word* b, size_t column) const {
  const auto order = [](auto x, auto y) { return x < y ? -1 : y < x ? 1 : 0; };
  const auto [type, word] = places_[column];
  if (type == PhysicalType::VARCHAR) return order(TextAt(a, word).compare(TextAt(b, word)), 0);
  if (type == PhysicalType::INT128) return order(WideAt(a, word), WideAt(b, word));
  return order(Digit(a, column, 0), Digit(b, column, 0));
}

uint64_t RowFormat::Digit(const Word* row, size_t column, size_t place) const {
  using Limits = std::numeric_limits<int64_t>;
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const auto [type, word] = places_[column];
  switch (type) {
    case PhysicalType::VARCHAR:
      if (place >= WordsOf(TextAt(row, word).size())) return 0;
      return __builtin_bswap64(row[(row[word] >> 32) + place]);
    case PhysicalType::INT128:
      if (place > 0) return place == 1 ? row[word + 1] ^ kSign : row[word];
      return static_cast<uint64_t>(
                 std::clamp<Int128>(WideAt(row, word), Limits::min(), Limits::max())) ^
             kSign;
    case PhysicalType::DOUBLE:
      return place > 0 ? 1 : FloatKey(std::bit_cast<double>(row[word])) ^ kSign;
    default:
      return place > 0 ? 1 : row[word] ^ kSign;
  }
}

}  // namespace tarn::engine
