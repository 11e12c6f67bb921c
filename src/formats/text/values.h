// Values as CSV and JSON files spell them: reading them as a type, and guessing their type.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "formats/source.h"
#include "values/number/decimal.h"

namespace tarn::formats {

// What a column's values show of how it writes dates and numbers: a set of these bits.
using Habits = uint8_t;
inline constexpr Habits kDayFirst = 1;
inline constexpr Habits kMonthFirst = 2;
inline constexpr Habits kDecimalPoint = 4;
inline constexpr Habits kDecimalComma = 8;

// What was noticed while reading a part of a file.
struct Findings {
  std::vector<Habits> habits;  // by column
  // A value's meaning depends on the habits of the whole file, which were not given.
  bool needs_habits = false;
  std::set<std::string_view> tolerated;
};

// A column, or a leaf of a nested one.
struct TextColumn {
  TextColumn() = default;
  TextColumn(const Field& field, size_t number);

  size_t index = 0;
  Rounding rounding = Rounding::kHalfAwayFromZero;
};

// Not thread-safe.
class ValueReader {
 public:
  // `habits` has those of the whole file for each of the `columns`, or is empty.
  ValueReader(const ValueOptions& options, size_t columns, std::span<const Habits> habits = {});

  // Appends the valid UTF-8 `text` as the builder's type, which is not nested.
  Status Append(ColumnBuilder& out, std::string_view text, const TextColumn& column) {
    if (!out.type().Is(TypeKind::kString)) return AppendOther(out, text, column);
    out.AppendText(text);
    return Ok();
  }

  Findings& findings() { return findings_; }

 private:
  Status AppendOther(ColumnBuilder& out, std::string_view text, const TextColumn& column);
  Status AppendNumber(ColumnBuilder& out, std::string_view text, const TextColumn& column);
  Result<int64_t> ReadTime(TypeKind kind, std::string_view text, size_t column);
  Habits HabitsOf(size_t column, Habits shown);

  const ValueOptions& options_;
  std::span<const Habits> habits_;
  Findings findings_;
};

// The type that autodetection gives a column, from the values added.
class TypeGuess {
 public:
  // With `comma_is_decimal` false, "1,5" is taken for a list.
  void Add(std::string_view text, const ValueOptions& options, bool comma_is_decimal);
  TypeKind kind(ReadReport* report = nullptr) const;
  bool empty() const { return empty_; }

 private:
  uint32_t possible_ = ~0U;  // a bit for each TypeKind
  Habits habits_ = 0;
  bool empty_ = true;
  bool has_digits_ = false;
  bool ambiguous_ = false;  // "1,234"
  bool lossy_ = false;      // a number would drop a leading zero or round off digits
};

}  // namespace tarn::formats
