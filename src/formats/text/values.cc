#include "formats/text/values.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "formats/text/spellings.h"
#include "values/cast.h"
#include "values/number/number_text.h"
#include "values/text/utf8.h"
#include "values/time/civil.h"
#include "values/time/time_text.h"

namespace tarn::formats {
namespace {

using enum TypeKind;

constexpr Habits kDateHabits = kDayFirst | kMonthFirst;
constexpr Habits kNumberHabits = kDecimalPoint | kDecimalComma;
constexpr Habits kCurrencies = static_cast<Habits>(~(kFirstCurrency - 1));
constexpr std::array kTimeKinds = {kDate, kTime, kDatetime, kTimestamp};

constexpr std::string_view kFullWidth = "full-width digits";

constexpr uint32_t Bit(TypeKind kind) { return 1U << static_cast<int>(kind); }
size_t TimeIndex(TypeKind kind) { return static_cast<size_t>(kind) - static_cast<size_t>(kDate); }

std::string_view Trimmed(std::string_view text) {
  return !text.empty() && text.front() > ' ' && text.back() > ' ' ? text : TrimSpace(text);
}

// The caller's message names the value and the type; this adds advice, if there is any.
Error Unreadable(std::string advice = {}) { return {Reason::kInvalid, std::move(advice)}; }

Error UnreadableTime(TypeKind kind, std::string_view why = "If it is spelled in another way") {
  return Unreadable(Format("{}, set {}Format", why, ToLower(KindName(kind))));
}

Error SerialDate() {
  return Unreadable(
      "It looks like a spreadsheet's serial number for a date; format the cells as dates and save "
      "the file again, or give the column the type FLOAT64 in the schema");
}

bool MixesCurrencies(Habits habits) { return std::popcount<Habits>(habits & kCurrencies) > 1; }

Habits HabitOfMark(char mark) {
  if (mark == 0) return 0;
  return mark == ',' ? kDecimalComma : kDecimalPoint;
}

std::optional<bool> ReadBool(std::string_view text) {
  for (const std::string_view word : {"true", "t", "yes", "y", "1"}) {
    if (EqualsIgnoreCase(text, word)) return true;
  }
  for (const std::string_view word : {"false", "f", "no", "n", "0"}) {
    if (EqualsIgnoreCase(text, word)) return false;
  }
  return std::nullopt;
}

template <typename T>
bool ReadsWhole(std::string_view text, T& value) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  return failure == std::errc() && end == text.data() + text.size();
}

template <typename T>
bool AppendIfRead(ColumnBuilder& out, const Result<T>& value) {
  if (value.ok()) out.Append(*value);
  return value.ok();
}

bool AppendPlainNumber(ColumnBuilder& out, std::string_view text, Rounding rounding) {
  if (out.type().Is(kInt64)) {
    int64_t value = 0;
    if (!ReadsWhole(text, value)) return AppendIfRead(out, ParseInt64(text));
    out.Append(value);
    return true;
  }
  if (out.type().Is(kFloat64)) return AppendIfRead(out, ParseFloat64(text));
  if (out.type().Is(kNumeric)) return AppendIfRead(out, ParseNumeric(text, rounding));
  const Result<BigNumeric> value = ParseBigNumeric(text, rounding);
  if (value.ok()) value->AppendTo(out);
  return value.ok();
}

// "12" from "12.0". Not from "1.000", which is a thousand in many countries.
std::optional<std::string_view> WholePart(std::string_view text) {
  const size_t point = text.find('.');
  if (point == kNotFound || text.size() - point == 4) return std::nullopt;
  if (text.find_first_not_of('0', point + 1) != kNotFound) return std::nullopt;
  return text.substr(0, point);
}

// "3046" from "3.046E+03". Not from "1.23457E+11", where a spreadsheet has dropped digits.
std::optional<std::string> WholeFromExponent(std::string_view text) {
  const size_t mark = text.find_first_of("eE");
  if (mark == kNotFound) return std::nullopt;
  const Result<Numeric> number = ParseNumeric(text);
  if (!number.ok() || number->scaled % kNumericOne != 0) return std::nullopt;
  std::string whole = ToString(*number);
  const auto digits = [](std::string_view of) { return std::ranges::count_if(of, IsAsciiDigit); };
  return digits(whole) <= digits(text.substr(0, mark)) ? std::optional(whole) : std::nullopt;
}

std::optional<int64_t> ReadCanonicalTime(TypeKind kind, std::string_view text, const Zone& zone) {
  if (kind == kDate) {
    const Result<Date> date = ParseDate(text);
    return date.ok() ? std::optional<int64_t>(date->days) : std::nullopt;
  }
  const auto micros = [](const auto& read) {
    return read.ok() ? std::optional(read->micros) : std::nullopt;
  };
  if (kind == kTime) return micros(ParseTime(text));
  return kind == kDatetime ? micros(ParseDatetime(text)) : micros(ParseTimestamp(text, zone));
}

// Seconds since the epoch or, if there are too many, milliseconds or microseconds.
std::optional<int64_t> ReadEpoch(std::string_view text) {
  const Result<Numeric> count = ParseNumeric(text);
  if (!count.ok()) return std::nullopt;
  for (const int64_t per_micro : {1000, 1'000'000, 1'000'000'000}) {
    const Int128 micros =
        (count->scaled + (count->scaled < 0 ? -per_micro : per_micro) / 2) / per_micro;
    if (micros >= kMinMicros && micros <= kMaxMicros) return static_cast<int64_t>(micros);
  }
  return std::nullopt;
}

// A date or a time of day, or both, that CAST does not read.
struct Respelled {
  std::optional<SpelledDate> date;
  std::optional<SpelledTime> time;

  static std::optional<Respelled> Read(TypeKind kind, std::string_view text) {
    Respelled parts;
    if (kind != kTime) {
      parts.date = ReadSpelledDate(text);
      if (!parts.date) return std::nullopt;
      text = parts.date->rest;
      if (text.empty()) return parts;
      text = TrimSpace(text.substr(text[0] == 'T' || text[0] == ',' ? 1 : 0));
    }
    parts.time = ReadSpelledTime(text);
    return parts.time ? std::optional(parts) : std::nullopt;
  }

  bool BigQueryReads(TypeKind kind) const {
    return kind != kDate && (!date || date->year_first) && time && !time->twelve_hour;
  }

  std::string Text(bool day_first) const {
    if (!date) return time->time;
    const std::string& day = day_first ? date->if_day_first : date->if_month_first;
    return time ? day + " " + time->time : day;
  }
};

bool CanBeTime(TypeKind kind, std::string_view text, const ValueOptions& options) {
  if (const auto& format = options.formats[TimeIndex(kind)]) {
    return format->Parse(text, kind, options.zone).ok();
  }
  if (kind == kDatetime || text.size() > 64) return false;
  if (ReadCanonicalTime(kind, text, options.zone)) return true;
  // "12:30" may as well be a score or a length of time.
  const std::optional<Respelled> parts = kind == kTime ? std::nullopt : Respelled::Read(kind, text);
  if (!parts || (!options.lenient && !parts->BigQueryReads(kind))) return false;
  return ReadCanonicalTime(kind, parts->Text(parts->date->shown() != kMonthFirst), options.zone)
      .has_value();
}

}  // namespace

TextColumn::TextColumn(const Field& field, size_t number)
    : index(number),
      rounding(RoundingFromName(field.rounding_mode).value_or(Rounding::kHalfAwayFromZero)) {}

ValueReader::ValueReader(const ValueOptions& options, size_t columns,
                         std::span<const Habits> habits)
    : options_(options), habits_(habits), findings_{std::vector<Habits>(columns)} {}

Status ValueReader::AppendOther(ColumnBuilder& out, std::string_view text,
                                const TextColumn& column) {
  const TypeKind kind = out.type().kind();
  text = Trimmed(text);
  switch (kind) {
    case kInt64:
    case kFloat64:
    case kNumeric:
    case kBigNumeric:
      return AppendNumber(out, text, column);
    case kDate:
    case kTime:
    case kDatetime:
    case kTimestamp: {
      TARN_TRY(const int64_t value, ReadTime(kind, text, column.index));
      out.AppendInteger(value);
      return Ok();
    }
    case kBool: {
      const std::optional<bool> value = ReadBool(text);
      if (!value) return Unreadable();
      out.Append(*value);
      return Ok();
    }
    case kBytes: {
      const std::optional<std::string> bytes = FromBase64(text);
      if (!bytes) return Unreadable("It must be in base64");
      out.AppendText(*bytes);
      return Ok();
    }
    case kRange:
      return AppendIfRead(out, ParseRange(text, out.type().element().kind(), options_.zone))
                 ? Ok()
                 : Unreadable();
    default:
      return AppendParsed(out, text);
  }
}

Habits ValueReader::HabitsOf(size_t column, Habits shown) {
  findings_.habits[column] |= shown;
  findings_.needs_habits |= habits_.empty();
  return habits_.empty() ? shown : habits_[column];
}

Status ValueReader::AppendNumber(ColumnBuilder& out, std::string_view text,
                                 const TextColumn& column) {
  const bool grouped = options_.decimal_mark == ',' && MayBeThousands(text);
  if (!grouped && AppendPlainNumber(out, text, column.rounding)) [[likely]] {
    Habits& habits = findings_.habits[column.index];
    if ((habits & kDecimalPoint) == 0 && !out.type().Is(kInt64) && text.find('.') != kNotFound)
      habits |= kDecimalPoint;
    return Ok();
  }
  if (!options_.lenient) return Unreadable();
  if (const auto narrow = IsAscii(text) ? std::nullopt : Narrowed(text)) {
    findings_.tolerated.insert(kFullWidth);
    return AppendNumber(out, TrimSpace(*narrow), column);
  }
  const std::optional<Amount> amount = ReadAmount(text);
  if (!amount || ReadAmount(amount->number)) return AppendSpelledNumber(out, text, column);
  if (MixesCurrencies(HabitsOf(column.index, amount->currency))) {
    return Unreadable(
        "The column's values are in several currencies; give it the type STRING in the schema");
  }
  findings_.tolerated.insert("numbers with a currency's symbol");
  return AppendNumber(out, amount->number, column);
}

Status ValueReader::AppendSpelledNumber(ColumnBuilder& out, std::string_view text,
                                        const TextColumn& column) {
  if (const auto whole = WholePart(text);
      whole && AppendPlainNumber(out, *whole, column.rounding)) {
    findings_.tolerated.insert("whole numbers with a decimal point");
    return Ok();
  }
  if (const auto whole = WholeFromExponent(text);
      whole && AppendPlainNumber(out, *whole, column.rounding)) {
    findings_.tolerated.insert("whole numbers with an exponent");
    return Ok();
  }
  const std::optional<SpelledNumber> number = ReadSpelledNumber(text);
  if (!number) return Unreadable();
  Habits habits = HabitsOf(column.index, number->shown()) & kNumberHabits;
  if (habits == 0) habits = HabitOfMark(options_.decimal_mark);
  if (habits == 0 && (out.type().Is(kInt64) || number->if_point == number->if_comma))
    habits = kDecimalPoint;
  if (habits == 0 || habits == kNumberHabits) {
    return Unreadable(Format(
        "The column's values {} whether the decimal mark is a point or a comma; write them with a "
        "point and no other mark, or give the column the type STRING in the schema",
        habits == 0 ? "do not show" : "disagree on"));
  }
  findings_.tolerated.insert("numbers with a decimal comma or marks between thousands");
  const std::string& plain = habits == kDecimalPoint ? number->if_point : number->if_comma;
  return AppendPlainNumber(out, plain, column.rounding) ? Ok() : Unreadable();
}

// As seconds, a spreadsheet's dates would all fall on the first day of 1970.
Result<int64_t> ValueReader::ReadEpochTime(std::string_view text, size_t column) {
  const std::optional<int64_t> epoch = ReadEpoch(text);
  if (!epoch) return UnreadableTime(kTimestamp);
  if (!options_.lenient || !MayBeSerialDate(text)) {
    findings_.habits[column] |= kNotSerial;
  } else if ((HabitsOf(column, 0) & kNotSerial) == 0) {
    return SerialDate();
  }
  return *epoch;
}

Result<int64_t> ValueReader::ReadTime(TypeKind kind, std::string_view text, size_t column) {
  if (const auto& format = options_.formats[TimeIndex(kind)])
    return format->Parse(text, kind, options_.zone);
  if (const auto value = ReadCanonicalTime(kind, text, options_.zone)) return *value;
  if (const auto narrow = !options_.lenient || IsAscii(text) ? std::nullopt : Narrowed(text)) {
    findings_.tolerated.insert(kFullWidth);
    return ReadTime(kind, TrimSpace(*narrow), column);
  }
  const std::optional<Respelled> parts = Respelled::Read(kind, text);
  if (!parts && kind == kTimestamp) return ReadEpochTime(text, column);
  if (!parts && kind != kTime && MayBeSerialDate(text)) return SerialDate();
  if (!parts || (!options_.lenient && !parts->BigQueryReads(kind))) return UnreadableTime(kind);
  if (!parts->BigQueryReads(kind)) findings_.tolerated.insert("dates and times in other spellings");

  Habits order = kDayFirst;
  if (const auto& date = parts->date; date && date->if_day_first != date->if_month_first) {
    order = HabitsOf(column, date->shown()) & kDateHabits;
  }
  if (order == 0 || order == kDateHabits) {
    return UnreadableTime(kind,
                          Format("The file's values {} whether the day or the month comes first",
                                 order == 0 ? "do not show" : "disagree on"));
  }
  const auto value = ReadCanonicalTime(kind, parts->Text(order == kDayFirst), options_.zone);
  if (!value) return UnreadableTime(kind);
  return *value;
}

void TypeGuess::Add(std::string_view text, const ValueOptions& options, Setting setting) {
  text = TrimSpace(text);
  if (text.empty() || possible_ == 0) return;
  if (const auto narrow = !options.lenient || IsAscii(text) ? std::nullopt : Narrowed(text);
      narrow && std::ranges::any_of(*narrow, IsAsciiDigit)) {
    return Add(*narrow, options, setting);
  }
  empty_ = false;
  const bool any_digit = std::ranges::any_of(text, IsAsciiDigit);
  has_digits_ |= any_digit;
  if (!MayBeSerialDate(text)) habits_ |= kNotSerial;
  const std::optional<Amount> amount =
      options.lenient && setting != Setting::kJson ? ReadAmount(text) : std::nullopt;
  if (amount) habits_ |= amount->currency;
  const std::string_view number = amount ? amount->number : text;
  uint32_t possible = AddPlainNumber(number, options);
  small_integers_ |= setting == Setting::kAmongCommas && (possible & Bit(kInt64)) != 0;
  if (possible == 0 && options.lenient) possible = AddSpelledNumber(number, options, setting);
  if (!any_digit && ReadBool(text)) possible |= Bit(kBool);
  for (const TypeKind kind : kTimeKinds) {
    if (any_digit && (possible_ & Bit(kind)) != 0 && CanBeTime(kind, text, options))
      possible |= Bit(kind);
  }
  possible_ &= possible;
}

uint32_t TypeGuess::AddPlainNumber(std::string_view text, const ValueOptions& options) {
  const std::string_view digits =
      text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (StartsWithIgnoreCase(digits, "0x") || !ParseFloat64(text).ok()) return 0;
  const bool grouped = MayBeThousands(text);
  if (grouped && options.decimal_mark == ',') return Bit(kFloat64) | Bit(kInt64);
  const bool is_integer = ParseInt64(text).ok();
  if (!grouped && text.find('.') != kNotFound) habits_ |= kDecimalPoint;
  const bool leading_zero = digits.size() > 1 && digits[0] == '0' && IsAsciiDigit(digits[1]);
  const bool too_long = !is_integer && std::ranges::all_of(digits, IsAsciiDigit);
  lossy_ |= options.lenient && (leading_zero || too_long);
  return Bit(kFloat64) | (is_integer ? Bit(kInt64) : 0);
}

uint32_t TypeGuess::AddSpelledNumber(std::string_view text, const ValueOptions& options,
                                     Setting setting) {
  const std::optional<SpelledNumber> number = ReadSpelledNumber(text);
  if (!number) return 0;
  habits_ |= number->shown();
  const bool either = number->shown() == 0 && number->if_point != number->if_comma;
  ambiguous_ |= either && options.decimal_mark == 0;
  const bool comma_read = options.decimal_mark == ',' && !number->if_comma.empty();
  const std::string& plain = comma_read ? number->if_comma : number->if_point;
  // "1.234.567" is more often a version or an address.
  const bool with_comma = setting == Setting::kAmongOtherDelimiters && text.find(',') != kNotFound;
  return (!plain.empty() || with_comma ? Bit(kFloat64) : 0) |
         (ParseInteger(plain) ? Bit(kInt64) : 0);
}

bool TypeGuess::is_numbers() const { return (possible_ & Bit(kFloat64)) != 0 && has_digits_; }

Habits TypeGuess::decimal_marks() const { return is_numbers() ? habits_ & kNumberHabits : 0; }

std::optional<std::string_view> TypeGuess::ambiguity() const {
  if (!is_numbers()) return std::nullopt;
  if (MixesCurrencies(habits_)) return "are in several currencies";
  if (decimal_marks() == kNumberHabits)
    return "disagree on whether the decimal mark is a point or a comma";
  if (ambiguous_ && decimal_marks() == 0 && !(small_integers_ && (possible_ & Bit(kInt64)) != 0))
    return "do not show whether the decimal mark is a point or a comma";
  return std::nullopt;
}

TypeKind TypeGuess::kind(ReadReport* report) const {
  if (empty_) return kString;
  for (const TypeKind kind : {kBool, kDate, kTime, kDatetime, kTimestamp}) {
    if ((possible_ & Bit(kind)) != 0) return kind;
  }
  if (!is_numbers() || ambiguity()) return kString;
  if (!lossy_) return (possible_ & Bit(kInt64)) != 0 ? kInt64 : kFloat64;
  if (report != nullptr)
    report->tolerated.insert("digits that a number would lose, kept as STRING");
  return kString;
}

}  // namespace tarn::formats
