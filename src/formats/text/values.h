// Values as CSV and JSON files spell them: reading them as a type, and guessing their type.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "formats/source.h"
#include "values/number/decimal.h"

namespace tarn::formats {

// What a column's values show of how it writes dates and numbers: a set of these bits.
using Habits = uint16_t;
inline constexpr Habits kDayFirst = 1;
inline constexpr Habits kMonthFirst = 2;
inline constexpr Habits kDecimalPoint = 4;
inline constexpr Habits kDecimalComma = 8;
inline constexpr Habits kNotSerial = 16;      // a number that is no spreadsheet's date
inline constexpr Habits kFirstCurrency = 32;  // and a higher bit for each other currency

// What was noticed while reading a part of a file.
struct Findings {
  std::vector<Habits> habits;  // by column
  // A value's meaning depends on the habits of the whole file, which were not given.
  bool needs_habits = false;
  std::set<std::string_view> tolerated;
  std::set<std::string_view> notes;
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
  Status AppendSpelledNumber(ColumnBuilder& out, std::string_view text, const TextColumn& column);
  Result<int64_t> ReadEpochTime(std::string_view text, size_t column);
  Result<int64_t> ReadTime(TypeKind kind, std::string_view text, size_t column);
  Habits HabitsOf(size_t column, Habits shown);

  const ValueOptions& options_;
  std::span<const Habits> habits_;
  Findings findings_;
};

// The type that autodetection gives a column, from the values added.
class TypeGuess {
 public:
  // Where a value stands. "1,5" is a number only among other delimiters, and "$5" only in CSV.
  enum class Setting { kJson, kAmongCommas, kAmongOtherDelimiters };

  void Add(std::string_view text, const ValueOptions& options, Setting setting);
  TypeKind kind(ReadReport* report = nullptr) const;
  bool empty() const { return empty_; }

  // What a column of numbers shows of its decimal mark.
  Habits decimal_marks() const;
  // Why a column of numbers is STRING, if that is because they have no one reading.
  std::optional<std::string_view> ambiguity() const;
  // True if all values are numbers that a spreadsheet would show as dates of about this time.
  bool may_be_serial_dates() const { return !empty_ && (habits_ & kNotSerial) == 0; }

 private:
  // Both return the kinds that `text` can be.
  uint32_t AddPlainNumber(std::string_view text, const ValueOptions& options);
  uint32_t AddSpelledNumber(std::string_view text, const ValueOptions& options, Setting setting);
  bool is_numbers() const;

  uint32_t possible_ = ~0U;  // a bit for each TypeKind
  Habits habits_ = 0;
  bool empty_ = true;
  bool has_digits_ = false;
  bool ambiguous_ = false;       // "1,234"
  bool small_integers_ = false;  // "950" among commas, beside which "1,234" is a thousand and more
  bool lossy_ = false;           // a number would drop a leading zero or round off digits
};

}  // namespace tarn::formats
