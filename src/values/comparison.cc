#include "values/comparison.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "values/text/collation.h"

namespace tarn {
namespace {

constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();

bool IsNested(Cell cell) {
  return cell.kind() == TypeKind::kStruct || cell.kind() == TypeKind::kArray;
}

template <typename T>
void AppendBytes(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// The length goes first, so that the keys of neighbouring parts cannot run together.
void AppendTextKey(std::string& out, Cell cell) {
  const size_t start = out.size();
  AppendBytes(out, uint32_t{0});
  if (cell.type().collated()) {
    AppendCollationKey(out, cell.text());
  } else {
    out += cell.text();
  }
  const auto length = static_cast<uint32_t>(out.size() - start);
  std::memcpy(&out[start], &length, sizeof length);
}

}  // namespace

bool IsNan(Cell cell) {
  return cell.kind() == TypeKind::kFloat64 && !cell.is_null() && std::isnan(cell.As<double>());
}

std::optional<bool> Equals(Cell a, Cell b) {
  if (a.is_null() || b.is_null()) return std::nullopt;
  if (!IsNested(a)) return !IsNan(a) && CompareForSorting(a, b) == 0;
  if (a.length() != b.length()) return false;
  std::optional<bool> result = true;
  for (size_t i = 0; i < a.length(); ++i) {
    const std::optional<bool> part = Equals(a[i], b[i]);
    if (part == false) return false;
    if (!part) result.reset();
  }
  return result;
}

int CompareForSorting(Cell a, Cell b) {
  if (a.is_null() || b.is_null()) return Compare(a, b);
  if (a.type().collated() || b.type().collated()) return CompareCollated(a.text(), b.text());
  if (!IsNested(a)) return Compare(a, b);
  for (size_t i = 0; i < std::min(a.length(), b.length()); ++i) {
    if (const int order = CompareForSorting(a[i], b[i]); order != 0) return order;
  }
  return static_cast<int>(a.length() > b.length()) - static_cast<int>(a.length() < b.length());
}

void AppendGroupKey(std::string& out, Cell cell) {
  out += cell.is_null() ? '\0' : '\1';
  if (cell.is_null()) return;
  if (IsNested(cell)) {
    AppendBytes(out, static_cast<uint32_t>(cell.length()));
    for (size_t i = 0; i < cell.length(); ++i) AppendGroupKey(out, cell[i]);
  } else if (IsText(cell.kind())) {
    AppendTextKey(out, cell);
  } else if (cell.kind() == TypeKind::kFloat64) {
    AppendBytes(out, OrderedBits(cell.As<double>()));
  } else if (cell.kind() == TypeKind::kInterval) {
    AppendBytes(out, cell.As<Interval>().TotalMicros());
  } else {
    const size_t width = PhysicalWidth(cell.kind());
    out.append(cell.column().As<char>() + cell.row() * width, width);
  }
}

bool EqualsItself(Cell cell) {
  if (cell.is_null() || IsNan(cell)) return false;
  for (size_t i = 0; IsNested(cell) && i < cell.length(); ++i) {
    if (!EqualsItself(cell[i])) return false;
  }
  return true;
}

int64_t OrderedBits(double value) {
  if (std::isnan(value)) return kLowest;
  const auto magnitude = std::bit_cast<int64_t>(std::fabs(value));
  return value < 0 ? -magnitude : magnitude;
}

double FromOrderedBits(int64_t bits) {
  if (bits == kLowest) return std::numeric_limits<double>::quiet_NaN();
  return bits < 0 ? -std::bit_cast<double>(-bits) : std::bit_cast<double>(bits);
}

}  // namespace tarn
