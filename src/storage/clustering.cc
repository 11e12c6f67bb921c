// A value is cut into 64-bit words that compare as it does. Rows are sorted by one word, and each
// run of equals then by the next, so no comparison looks at a column.
#include "storage/clustering.h"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

#include "values/column_builder.h"

namespace tarn::storage {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr size_t kTextBytesPerWord = 7;
constexpr size_t kMostTextWords = 1024 / kTextBytesPerWord;

struct Entry {
  uint64_t word;
  RowRef ref;
};

// Seven bytes, and then how many are left, counting to eight.
uint64_t TextWord(std::string_view text, size_t index) {
  text.remove_prefix(index * kTextBytesPerWord);
  uint64_t word = std::min(text.size(), kTextBytesPerWord + 1);
  for (size_t i = 0; i < std::min(text.size(), kTextBytesPerWord); ++i) {
    word |= uint64_t{static_cast<uint8_t>(text[i])} << (56 - 8 * i);
  }
  return word;
}

uint64_t Word(Cell cell, size_t index) {
  if (IsText(cell.kind())) return TextWord(cell.text(), index);
  switch (cell.kind()) {
    case TypeKind::kBool:
      return cell.As<bool>() ? 1 : 0;
    case TypeKind::kFloat64: {
      const auto bits = std::bit_cast<uint64_t>(cell.As<double>());
      if (std::isnan(cell.As<double>())) return 0;
      return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
    }
    case TypeKind::kNumeric:
    case TypeKind::kRange: {
      const Int128 value = cell.As<Numeric>().scaled;
      return index == 0 ? static_cast<uint64_t>(value >> 64) ^ kSignBit
                        : static_cast<uint64_t>(value);
    }
    case TypeKind::kInterval:
    case TypeKind::kArray:
    case TypeKind::kStruct:
      return 0;  // never clustering columns
    default:
      return static_cast<uint64_t>(cell.integer()) ^ kSignBit;
  }
}

bool HasNextWord(TypeKind kind, uint64_t word, size_t index) {
  if (IsText(kind)) return (word & 0xFF) > kTextBytesPerWord && index < kMostTextWords;
  return (kind == TypeKind::kNumeric || kind == TypeKind::kRange) && index == 0;
}

// Sorts rows that are equal before word `index` of `keys[0]`, and that are in their first order.
void SortFrom(std::span<const Batch> batches, std::span<const size_t> keys, size_t index,
              std::span<Entry> entries) {
  if (keys.empty() || entries.size() < 2) return;
  const auto cell = [&](const Entry& entry) {
    return Cell(batches[entry.ref.batch].columns[keys[0]], entry.ref.row);
  };
  const auto is_null = [&](const Entry& entry) { return cell(entry).is_null(); };
  if (index == 0 && std::ranges::any_of(entries, is_null)) {
    const size_t nulls = std::ranges::stable_partition(entries, is_null).begin() - entries.begin();
    SortFrom(batches, keys.subspan(1), 0, entries.first(nulls));
    entries = entries.subspan(nulls);
  }
  for (Entry& entry : entries) entry.word = Word(cell(entry), index);
  boost::sort::pdqsort_branchless(entries.begin(), entries.end(),
                                  [](const Entry& a, const Entry& b) {
                                    const auto key = [](const Entry& entry) {
                                      return static_cast<unsigned __int128>(entry.word) << 64 |
                                             uint64_t{entry.ref.batch} << 32 | entry.ref.row;
                                    };
                                    return key(a) < key(b);
                                  });
  const TypeKind kind = batches[0].columns[keys[0]].type.kind();
  while (!entries.empty()) {
    const uint64_t word = entries[0].word;
    size_t equal = 1;
    while (equal < entries.size() && entries[equal].word == word) ++equal;
    const bool more = HasNextWord(kind, word, index);
    SortFrom(batches, more ? keys : keys.subspan(1), more ? index + 1 : 0, entries.first(equal));
    entries = entries.subspan(equal);
  }
}

template <typename T>
void GatherAs(ColumnBuilder& out, std::span<const Batch> batches, size_t column,
              std::span<const RowRef> rows) {
  for (const RowRef ref : rows) {
    const Column& from = batches[ref.batch].columns[column];
    if (from.IsNull(ref.row)) {
      out.AppendNull();
    } else if constexpr (std::is_same_v<T, Cell>) {
      out.AppendCell({from, ref.row});
    } else {
      out.Append(from.As<T>()[ref.row]);
    }
  }
}

}  // namespace

void SortRows(std::span<const Batch> batches, std::span<const size_t> keys,
              std::span<RowRef> rows) {
  if (keys.empty()) return;
  std::vector<Entry> entries(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) entries[i].ref = rows[i];
  SortFrom(batches, keys, 0, entries);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = entries[i].ref;
}

Column Gather(std::span<const Batch> batches, size_t column, std::span<const RowRef> rows) {
  ColumnBuilder out(batches[0].columns[column].type, rows.size());
  const TypeKind kind = out.type().kind();
  if (IsText(kind)) {
    GatherAs<Text>(out, batches, column, rows);
  } else if (kind == TypeKind::kDate) {
    GatherAs<Date>(out, batches, column, rows);
  } else if (PhysicalWidth(kind) == sizeof(int64_t)) {
    GatherAs<int64_t>(out, batches, column, rows);
  } else {
    GatherAs<Cell>(out, batches, column, rows);
  }
  return out.Finish();
}

}  // namespace tarn::storage
