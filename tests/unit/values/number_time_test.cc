// Properties of decimals, casts and the calendar.
#include <absl/time/civil_time.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>

#include "values/cast.h"
#include "values/number/decimal_math.h"
#include "values/number/number_text.h"
#include "values/time/calendar.h"
#include "values/time/format_model.h"
#include "values/time/interval.h"
#include "values/time/pattern.h"
#include "values/time/time_text.h"

namespace tarn {
namespace {

using Exact = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                            boost::multiprecision::et_off>;

// Uniform in [low, high], whatever size rapidcheck has reached.
int64_t Between(int64_t low, int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

template <typename T>
constexpr int kScale = std::is_same_v<T, Numeric> ? kNumericScale : kBigNumericScale;

Exact PowerOfTen(int exponent) { return pow(Exact(10), exponent); }

template <typename T>
Result<T> FromScaled(const Exact& scaled) {
  const std::string text = Format("{}e-{}", scaled.str(), kScale<T>);
  if constexpr (std::is_same_v<T, Numeric>) {
    return ParseNumeric(text);
  } else {
    return ParseBigNumeric(text);
  }
}

// Of any length, and rich in the digits that make carries and ties.
template <typename T>
Exact AnyScaled() {
  Exact scaled = 0;
  for (int64_t digits = Between(0, std::is_same_v<T, Numeric> ? 38 : 76); digits > 0; --digits) {
    scaled = scaled * 10 + ("0000599123456789"[Between(0, 15)] - '0');
  }
  return Between(0, 1) == 0 ? scaled : -scaled;
}

Exact RoundedQuotient(const Exact& a, const Exact& b) {
  return (2 * abs(a) + abs(b)) / (2 * abs(b)) * a.sign() * b.sign();
}

template <typename T>
void AssertIs(const Result<T>& actual, const Exact& scaled) {
  const Result<T> expected = FromScaled<T>(scaled);
  RC_ASSERT(actual.ok() == expected.ok());
  if (actual.ok()) RC_ASSERT(ToString(*actual) == ToString(*expected));
}

template <typename T>
void CheckArithmetic() {
  const Exact x = AnyScaled<T>();
  const Exact y = AnyScaled<T>();
  const Exact one = PowerOfTen(kScale<T>);
  const T a = *FromScaled<T>(x);
  const T b = *FromScaled<T>(y);
  RC_ASSERT((a < b) == (x < y));
  AssertIs(Add(a, b), x + y);
  AssertIs(Subtract(a, b), x - y);
  AssertIs(Multiply(a, b), RoundedQuotient(x * y, one));
  const auto digits = static_cast<int>(Between(-40, kScale<T>));
  const Exact unit = PowerOfTen(kScale<T> - digits);
  AssertIs(Round(a, digits, Rounding::kHalfAwayFromZero), RoundedQuotient(x, unit) * unit);
  AssertIs(Round(a, digits, Rounding::kTowardZero), x / unit * unit);
  RC_ASSERT(ToDouble(a) == *ParseFloat64(ToString(a)));
  if (y == 0) return;
  AssertIs(Divide(a, b), RoundedQuotient(x * one, y));
  AssertIs(Quotient(a, b), x / y * one);
  AssertIs(Remainder(a, b), x % y);
}

TEST(Decimal, AgreesWithUnboundedIntegers) {
  EXPECT_TRUE(rc::check([] {
    for (int i = 0; i < 5; ++i) {
      CheckArithmetic<Numeric>();
      CheckArithmetic<BigNumeric>();
    }
  }));
}

TEST(Decimal, StoredBytesSortAsTheNumbersDo) {
  EXPECT_TRUE(rc::check([] {
    const BigNumeric a = *FromScaled<BigNumeric>(AnyScaled<BigNumeric>());
    const BigNumeric b = *FromScaled<BigNumeric>(AnyScaled<BigNumeric>());
    const std::string stored_a(a.Stored().data(), 32);
    RC_ASSERT((stored_a < std::string(b.Stored().data(), 32)) == (a < b));
    RC_ASSERT(ToString(BigNumeric::FromStored(stored_a)) == ToString(a));
  }));
}

TEST(Decimal, SumsMayPassTheRangeOnTheWay) {
  EXPECT_TRUE(rc::check([] {
    NumericSum halves[2];
    Exact total = 0;
    const int64_t count = Between(1, 12);
    for (int64_t i = 0; i < count; ++i) {
      const Exact term = AnyScaled<Numeric>() * PowerOfTen(30) % PowerOfTen(38);
      halves[i % 2].Add(*FromScaled<Numeric>(term));
      total += term;
    }
    halves[0].Merge(halves[1]);
    AssertIs(halves[0].Total(), total);
    AssertIs(halves[0].Average(count), RoundedQuotient(total, count));
  }));
}

// NUMERIC has shortcuts through hardware arithmetic, and BIGNUMERIC has none.
TEST(Decimal, ShortcutsAgreeWithTheLongWay) {
  EXPECT_TRUE(rc::check([] {
    const Numeric x = {Between(1, kPowersOfTen[Between(1, 18)])};
    const Numeric y = {Between(-3 * kNumericOne, 3 * kNumericOne)};
    const auto same = [](const Result<Numeric>& quick, const Result<BigNumeric>& slow) {
      if (quick.ok()) RC_ASSERT(ToString(*quick) == ToString(*ToNumeric(*slow)));
    };
    using Quick = DecimalMath<Numeric>;
    using Slow = DecimalMath<BigNumeric>;
    same(Quick::Sqrt(x), Slow::Sqrt(ToBigNumeric(x)));
    same(Quick::Pow(x, y), Slow::Pow(ToBigNumeric(x), ToBigNumeric(y)));
    same(Quick::Exp(y), Slow::Exp(ToBigNumeric(y)));
    const double real = ToDouble(x) / 7;
    same(ToNumeric(real), ToBigNumeric(real));
  }));
}

void AssertSurvivesText(const Value& value) {
  const Result<Value> text = CastValue(value, TypeKind::kString);
  const Result<Value> back = CastValue(*text, value.type());
  RC_ASSERT(back.ok());
  RC_ASSERT(Compare(back->cell(), value.cell()) == 0);
}

TEST(Cast, ValuesSurviveTheirText) {
  EXPECT_TRUE(rc::check([](int64_t integer) {
    AssertSurvivesText(Value::Int64(integer));
    AssertSurvivesText(
        Value::Float64(std::bit_cast<double>(integer * uint64_t{0x9E3779B97F4A7C15})));
    AssertSurvivesText(Value::Float64(static_cast<double>(integer) / 1000));
    AssertSurvivesText(Value::Integer(TypeKind::kDate, Between(kMinDays, kMaxDays)));
    AssertSurvivesText(Value::Integer(TypeKind::kTime, Between(0, kDay - 1)));
    AssertSurvivesText(Value::Integer(TypeKind::kDatetime, Between(kMinMicros, kMaxMicros)));
    AssertSurvivesText(Value::Integer(TypeKind::kTimestamp, Between(kMinMicros, kMaxMicros)));
  }));
}

TEST(Cast, IntervalsSurviveBothTheirTexts) {
  EXPECT_TRUE(rc::check([] {
    const Interval value = *CheckedInterval(Between(-120'000, 120'000), Between(-9, 9),
                                            Between(-kMaxMicros, kMaxMicros) >> Between(0, 60));
    std::string iso;
    AppendIsoInterval(iso, value);
    RC_ASSERT(ToString(*ParseInterval(iso)) == ToString(value));
    RC_ASSERT(ParseInterval(ToString(value))->TotalMicros() == value.TotalMicros());
  }));
}

TEST(Calendar, AgreesWithAbseil) {
  const absl::CivilDay epoch(1970, 1, 1);
  for (int32_t days = kMinDays - 400; days <= kMaxDays + 400; days += days / 2000 == 0 ? 1 : 97) {
    const absl::CivilDay expected = epoch + days;
    const CivilDate date = CivilFromDays(days);
    ASSERT_EQ(absl::CivilDay(date.year, date.month, date.day), expected);
    ASSERT_EQ(DaysFromCivil(date.year, date.month, date.day), days);
    ASSERT_EQ(DayOfYear(days), absl::GetYearDay(expected));
    ASSERT_EQ(Weekday(days), (static_cast<int>(absl::GetWeekday(expected)) + 1) % 7);
  }
}

TEST(Calendar, APeriodStartsWhereItsNumberChanges) {
  EXPECT_TRUE(rc::check([] {
    const Micros local = Between(kMinMicros, kMaxMicros);
    for (auto part = DatePart::kMicrosecond; part <= DatePart::kIsoYear;
         part = static_cast<DatePart>(static_cast<int>(part) + 1)) {
      if (part == DatePart::kDayOfWeek || part == DatePart::kDayOfYear) continue;
      const Micros start = TruncateLocal(local, part);
      RC_ASSERT(start <= local);
      RC_ASSERT(NumberOfLocal(start, part) == NumberOfLocal(local, part));
      RC_ASSERT(NumberOfLocal(start - 1, part) == NumberOfLocal(local, part) - 1);
    }
  }));
}

TEST(Calendar, PatternsReadWhatTheyPrint) {
  constexpr TypeKind kKind = TypeKind::kTimestamp;
  EXPECT_TRUE(rc::check([] {
    const Micros instant = Between(kMinMicros + kDay, kMaxMicros - kDay) >> Between(0, 8);
    const Zone zone = *Zone::Prepare(*rc::gen::element("UTC", "-03:30", "Australia/Lord_Howe"));
    for (const char* text : {"%F %H:%M:%E*S %Ez", "%E4Y%j %I%M%E6S%p %Z", "%G-%V-%u %R:%E*S%z",
                             "%C%y %U %a %R:%E*S%z", "%Y %W %w %R:%E*S%z", "%G %J %R:%E*S%z"}) {
      const TimePattern pattern = *TimePattern::Prepare(text);
      std::string printed;
      pattern.Print(printed, instant, kKind, zone);
      const Result<int64_t> read = pattern.Parse(printed, kKind, Zone());
      RC_ASSERT((read.ok() ? *read : 0) == instant);
    }
    const TimeFormatModel model = *TimeFormatModel::Prepare("Month DD YYYY HH:MI:SS.FF6 am TZHTZM");
    RC_ASSERT(*model.Parse(*model.Print(instant, kKind, zone), kKind) == instant);
    std::string canonical;
    AppendTimestamp(canonical, {instant}, zone);
    RC_ASSERT(ParseTimestamp(canonical)->micros == instant);
  }));
}

}  // namespace
}  // namespace tarn
