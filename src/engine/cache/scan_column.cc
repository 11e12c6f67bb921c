#include "engine/cache/scan_column.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <limits>
#include <string_view>

namespace tarn::engine {
namespace {

constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();
constexpr uint64_t kGreatestCode = std::numeric_limits<uint32_t>::max();
// Below this, packing costs more than it saves.
constexpr size_t kFewestPackedRows = 256;

ScanColumn NewColumn(ScanColumn::Form form, Column values, size_t rows) {
  static std::atomic<uint64_t> next_id = 1;
  ScanColumn column{.form = form, .rows = rows, .values = std::move(values), .id = next_id++};
  column.bytes = sizeof column + column.values.MemoryBytes();
  return column;
}

Keys PlainKeys(const Column& values) {
  const TypeKind kind = values.type.kind();
  if (!HasKeys(kind) || kind == TypeKind::kNumeric || values.data == nullptr) return {};
  if (kind == TypeKind::kBool) return {Keys::Form::kUint8, values.data};
  if (kind == TypeKind::kDate) return {Keys::Form::kInt32, values.data};
  return {kind == TypeKind::kFloat64 ? Keys::Form::kFloat64 : Keys::Form::kInt64, values.data};
}

ScanColumn PlainColumn(Column values) {
  const size_t rows = values.size;
  ScanColumn column = NewColumn(ScanColumn::Form::kPlain, std::move(values), rows);
  column.keys = PlainKeys(column.values);
  return column;
}

template <typename Code>
void StoreCodesAs(Keys::Form form, std::span<const uint32_t> codes, ScanColumn& column) {
  column.codes = std::make_unique_for_overwrite<char[]>(codes.size() * sizeof(Code));
  std::copy(codes.begin(), codes.end(), reinterpret_cast<Code*>(column.codes.get()));
  column.keys = {form, column.codes.get()};
  column.bytes += codes.size() * sizeof(Code);
}

void StoreCodes(std::span<const uint32_t> codes, uint64_t greatest, ScanColumn& column) {
  if (greatest == 0) {
    column.keys = {Keys::Form::kZero};
  } else if (greatest <= std::numeric_limits<uint8_t>::max()) {
    StoreCodesAs<uint8_t>(Keys::Form::kUint8, codes, column);
  } else if (greatest <= std::numeric_limits<uint16_t>::max()) {
    StoreCodesAs<uint16_t>(Keys::Form::kUint16, codes, column);
  } else {
    StoreCodesAs<uint32_t>(Keys::Form::kUint32, codes, column);
  }
}

ScanColumn DictionaryColumn(Column entries, std::span<const uint32_t> codes) {
  const size_t greatest = entries.size - 1;
  ScanColumn column = NewColumn(ScanColumn::Form::kDictionary, std::move(entries), codes.size());
  StoreCodes(codes, greatest, column);
  return column;
}

// ---- Integers as offsets ----

// The values as 64-bit integers, with each NULL a copy of a neighbour. Nothing if all are NULL or
// one does not fit.
std::optional<std::vector<int64_t>> FilledIntegers(const Column& values) {
  size_t first = 0;
  while (first < values.size && values.IsNull(first)) ++first;
  if (first == values.size) return std::nullopt;
  std::vector<int64_t> integers(values.size);
  const auto fill = [&](auto value_at) {
    Int128 value = value_at(first);
    for (size_t row = 0; row < values.size; ++row) {
      if (!values.IsNull(row)) value = value_at(row);
      integers[row] = static_cast<int64_t>(value);
      if (integers[row] != value) return false;
    }
    return true;
  };
  const TypeKind kind = values.type.kind();
  const bool fits = kind == TypeKind::kNumeric
                        ? fill([&](size_t row) { return values.As<Numeric>()[row].scaled; })
                    : kind == TypeKind::kDate
                        ? fill([&](size_t row) { return values.As<Date>()[row].days; })
                        : fill([&](size_t row) { return values.As<int64_t>()[row]; });
  return fits ? std::optional(std::move(integers)) : std::nullopt;
}

// The greatest power of ten that a sample of the keys are apart by: cents, or whole seconds.
int64_t LikelyStep(Keys keys, size_t rows, int64_t base) {
  constexpr size_t kSamples = 64;
  uint64_t step = 1'000'000'000;
  for (size_t row = 0; row < rows; row += rows / kSamples + 1) {
    while ((static_cast<uint64_t>(KeyAt(keys, row)) - base) % step != 0) step /= 10;
  }
  return static_cast<int64_t>(step);
}

// `values` without its data.
Column OnlyNulls(const Column& values) {
  Column nulls{.type = values.type, .size = values.size};
  if (values.validity == nullptr) return nulls;
  auto words = std::make_shared<std::vector<uint64_t>>(values.validity,
                                                       values.validity + (values.size + 63) / 64);
  nulls.validity = words->data();
  nulls.owned_bytes = words->size() * sizeof(uint64_t);
  nulls.owner = std::move(words);
  return nulls;
}

std::optional<ScanColumn> OffsetColumn(const Column& values) {
  Keys keys = PlainKeys(values);
  std::optional<std::vector<int64_t>> filled;
  if (values.validity != nullptr || keys.form == Keys::Form::kNone) {
    filled = FilledIntegers(values);
    if (!filled) return std::nullopt;
    keys = {Keys::Form::kInt64, filled->data()};
  }
  const auto [low, high] = KeyExtremes(keys, 0, values.size);
  const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const auto codes = std::make_unique_for_overwrite<uint32_t[]>(values.size);
  int64_t step = values.type.Is(TypeKind::kDate) ? 1 : LikelyStep(keys, values.size, low);
  for (; step > 0 && span / step <= kGreatestCode; step /= 10) {
    const auto greatest = static_cast<uint32_t>(span / step);
    if (!Narrow(keys, values.size, low, step, greatest, codes.get())) continue;
    ScanColumn column = NewColumn(ScanColumn::Form::kOffsets, OnlyNulls(values), values.size);
    column.base = low;
    column.step = step;
    StoreCodes({codes.get(), values.size}, greatest, column);
    return column;
  }
  return std::nullopt;
}

// ---- Text as a dictionary ----

// A dictionary pays if each entry serves this many rows.
constexpr size_t kRowsPerEntry = 2;

// Gives up early on text that hardly repeats.
std::optional<ScanColumn> FindDictionary(const Column& values) {
  constexpr size_t kMostEntries = 8192;
  constexpr size_t kSlots = kMostEntries * 2;
  constexpr uint32_t kFree = std::numeric_limits<uint32_t>::max();
  std::vector<uint32_t> slots(kSlots + 1, kFree);  // codes; the last slot is NULL's
  std::vector<uint32_t> first_rows;
  std::vector<uint32_t> codes(values.size);
  const auto find_slot = [&](std::string_view text) {
    size_t slot = std::hash<std::string_view>()(text) % kSlots;
    while (slots[slot] != kFree && values.TextAt(first_rows[slots[slot]]) != text) {
      slot = (slot + 1) % kSlots;
    }
    return slot;
  };
  for (size_t row = 0; row < values.size; ++row) {
    uint32_t& code = slots[values.IsNull(row) ? kSlots : find_slot(values.TextAt(row))];
    if (code == kFree) {
      if (first_rows.size() >= std::min(kMostEntries, values.size / kRowsPerEntry)) return {};
      code = static_cast<uint32_t>(first_rows.size());
      first_rows.push_back(static_cast<uint32_t>(row));
    }
    codes[row] = code;
  }
  return DictionaryColumn(values.Take(first_rows), codes);
}

bool HasUsefulDictionary(const DecodedColumn& decoded) {
  return decoded.codes && IsText(decoded.values.type.kind()) && decoded.values.size > 0 &&
         decoded.values.size * kRowsPerEntry <= decoded.codes->size();
}

ScanColumn Pack(DecodedColumn decoded) {
  if (HasUsefulDictionary(decoded)) {
    return DictionaryColumn(std::move(decoded.values), *decoded.codes);
  }
  Column values = decoded.Flat();
  const TypeKind kind = values.type.kind();
  std::optional<ScanColumn> packed;
  if (values.size >= kFewestPackedRows) {
    if (IsText(kind) && !decoded.codes) packed = FindDictionary(values);
    if (HasKeys(kind) && kind != TypeKind::kBool && kind != TypeKind::kFloat64) {
      packed = OffsetColumn(values);
    }
  }
  return packed ? std::move(*packed) : PlainColumn(std::move(values));
}

// ---- Zones ----

Zone TextZone(const Column& values, size_t begin, size_t end) {
  Zone zone{};
  std::string_view low;
  std::string_view high;
  for (size_t row = begin; row < end; ++row) {
    if (values.IsNull(row)) {
      zone.has_null = true;
      continue;
    }
    const std::string_view text = values.TextAt(row);
    if (!zone.has_value || text < low) std::tie(low, zone.low) = std::pair(text, row);
    if (!zone.has_value || text > high) std::tie(high, zone.high) = std::pair(text, row);
    zone.has_value = true;
  }
  return zone;
}

Zone KeyZone(const ScanColumn& column, size_t begin, size_t end) {
  size_t nulls = 0;
  if (column.form != ScanColumn::Form::kDictionary && column.values.validity != nullptr) {
    for (size_t row = begin; row < end; ++row) nulls += column.values.IsNull(row) ? 1 : 0;
  }
  Zone zone{kGreatest, kLeast, nulls > 0, nulls < end - begin};
  if (nulls == 0 || column.form == ScanColumn::Form::kOffsets) {
    std::tie(zone.low, zone.high) = KeyExtremes(column.keys, begin, end - begin);
    return zone;
  }
  for (size_t row = begin; row < end; ++row) {
    if (column.values.IsNull(row)) continue;
    const int64_t key = KeyAt(column.keys, row);
    zone.low = std::min(zone.low, key);
    zone.high = std::max(zone.high, key);
  }
  return zone;
}

void FindZones(ScanColumn& column) {
  const bool keyed = column.keys.form != Keys::Form::kNone;
  if (!keyed && !IsText(column.values.type.kind())) return;
  for (size_t begin = 0; begin < column.rows; begin += kZoneRows) {
    const size_t end = std::min(begin + kZoneRows, column.rows);
    column.zones.push_back(keyed ? KeyZone(column, begin, end)
                                 : TextZone(column.values, begin, end));
  }
  column.bytes += column.zones.capacity() * sizeof(Zone);
}

}  // namespace

Zone ScanColumn::ZoneAt(size_t row) const {
  if (!zones.empty()) return zones[row / kZoneRows];
  if (form == Form::kDictionary) return {0, static_cast<int64_t>(values.size) - 1, false, true};
  return {kLeast, kGreatest, values.validity != nullptr, true};
}

ScanColumn PackColumn(DecodedColumn decoded) {
  ScanColumn column = Pack(std::move(decoded));
  FindZones(column);
  return column;
}

ScanColumn WrapColumn(DecodedColumn decoded) {
  if (!HasUsefulDictionary(decoded)) return PlainColumn(decoded.Flat());
  return DictionaryColumn(std::move(decoded.values), *decoded.codes);
}

ScanColumn ConstantColumn(const Value& value, size_t rows) {
  ScanColumn column = NewColumn(ScanColumn::Form::kDictionary, value.column(), rows);
  column.keys = {Keys::Form::kZero};
  return column;
}

ScanColumn CountingColumn(int64_t first, size_t rows) {
  ScanColumn column = NewColumn(ScanColumn::Form::kOffsets, {.size = rows}, rows);
  column.keys = {Keys::Form::kRowNumber};
  column.base = first;
  return column;
}

bool HasKeys(TypeKind kind) {
  return kind == TypeKind::kBool || kind == TypeKind::kDate || kind == TypeKind::kNumeric ||
         PhysicalWidth(kind) == sizeof(int64_t);
}

Int128 KeyOf(Cell cell) {
  switch (cell.kind()) {
    case TypeKind::kBool:
      return cell.As<bool>() ? 1 : 0;
    case TypeKind::kFloat64:
      return FloatKey(cell.As<double>());
    case TypeKind::kNumeric:
      return cell.As<Numeric>().scaled;
    default:
      return cell.integer();
  }
}

}  // namespace tarn::engine
