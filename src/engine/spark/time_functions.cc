// Dates and times. A DATE is Spark's own, and the others are counts of microseconds.
#include "engine/spark/functions.h"
#include "values/time/civil.h"

namespace tarn::engine::spark {
namespace {

using enum TypeKind;
using Part = DatePart;

constexpr std::pair<Part, std::string_view> kDateFields[] = {
    {Part::kDay, "day($0)"},
    {Part::kDayOfWeek, "dayofweek($0)"},
    {Part::kDayOfYear, "dayofyear($0)"},
    {Part::kIsoWeek, "weekofyear($0)"},
    {Part::kMonth, "month($0)"},
    {Part::kQuarter, "quarter($0)"},
    {Part::kYear, "year($0)"},
    {Part::kIsoYear, "extract(YEAROFWEEK FROM $0)"}};

constexpr std::pair<std::string_view, Micros> kEpochUnits[] = {
    {"SECONDS", kSecond}, {"MILLIS", kMillisecond}, {"MICROS", 1}, {"DATE", kDay}};

Part PartOf(const Term& term) { return static_cast<Part>(term.constant->integer()); }

int MonthsIn(Part part) {
  return part == Part::kMonth ? 1 : part == Part::kQuarter ? 3 : part == Part::kYear ? 12 : 0;
}

// 0 for Sunday, if `part` is a kind of week.
std::optional<int> FirstWeekday(Part part) {
  if (part == Part::kIsoWeek) return 1;
  if (part < Part::kWeek || part > Part::kWeekSaturday) return std::nullopt;
  return static_cast<int>(part) - static_cast<int>(Part::kWeek);
}

// Of a part from MICROSECOND to a week, or else 0.
Micros LengthOf(Part part) { return FirstWeekday(part) ? 7 * kDay : MicrosIn(part); }

Term MicrosOf(const Term& time) {
  if (!time.type.Is(kDate)) return time.As(kDatetime);
  return Apply(Format("unix_date($0) * {}L", kDay), time, kDatetime);
}

Term DateOf(const Term& time) {
  return time.type.Is(kDate) ? time : Apply("date(timestamp_micros($0))", time, kDate);
}

// A count of microseconds that may be out of the range of `type`.
Term Checked(const Term& micros, const Type& type) {
  if (type.Is(kTime)) return ConvertTime(micros, kTime);
  const std::string text =
      Format("IF($0 NOT BETWEEN {}L AND {}L, raise_error('unfit'), $0)", kMinMicros, kMaxMicros);
  return ConvertTime(Apply(text, micros, kDatetime), type.kind());
}

// The first microsecond of the `part` that holds `time`.
std::optional<Term> StartOf(const Term& time, Part part) {
  if (const Micros length = LengthOf(part); length > 0) {
    const Micros shift = FirstWeekday(part) ? (4 - *FirstWeekday(part)) * kDay : 0;
    return Apply(Format("$0 - pmod($0 + {}L, {}L)", shift, length), MicrosOf(time), kDatetime);
  }
  if (MonthsIn(part) == 0) return std::nullopt;
  return MicrosOf(Apply(Format("trunc($0, '{}')", DatePartName(part)), DateOf(time), kDate));
}

std::optional<Term> Extract(const Term& time, Part part) {
  for (const auto& [known, text] : kDateFields) {
    if (part == known) return Apply(Format("bigint({})", text), DateOf(time), kInt64);
  }
  if (const std::optional<int> first = FirstWeekday(part)) {
    return Apply(Format("(dayofyear($0) + 6 - pmod(unix_date($0) + {}, 7)) div 7", 4 - *first),
                 DateOf(time), kInt64);
  }
  if (MicrosIn(part) == 0) return std::nullopt;
  const Micros cycle =
      part < Part::kSecond ? kSecond : MicrosIn(static_cast<Part>(static_cast<int>(part) + 1));
  return Apply(Format("pmod($0, {}L) div {}L", cycle, MicrosIn(part)), time, kInt64);
}

Term Add(const Term& time, char sign, const Term& count, Part part) {
  const Term micros = MicrosOf(time);
  if (const Micros length = LengthOf(part); length > 0) {
    return Checked(Apply(Format("$0 {} $1 * {}L", sign, length), {{micros, count}}, kDatetime),
                   time.type);
  }
  const Term day = Apply(Format("add_months($0, int({}$1 * {}))", sign, MonthsIn(part)),
                         {{DateOf(time), count}}, kDate);
  return Checked(Apply("$0 + $1", {{MicrosOf(day), ConvertTime(micros, kTime)}}, kDatetime),
                 time.type);
}

// Timestamps count whole units. The others count the boundaries between them.
std::optional<Term> Difference(const Term& a, const Term& b, Part part) {
  if (const Micros length = LengthOf(part); length > 0) {
    const auto from = [&](const Term& time) {
      return time.type.Is(kTimestamp) ? time : *StartOf(time, part);
    };
    return Apply(Format("($0 - $1) div {}L", length), {{from(a), from(b)}}, kInt64);
  }
  if (MonthsIn(part) == 0) return std::nullopt;
  const std::string index = Format("(year($0) * 12 + month($0) - 1) div {}", MonthsIn(part));
  return Apply("$0 - $1", {{Apply(index, DateOf(a), kInt64), Apply(index, DateOf(b), kInt64)}},
               kInt64);
}

// UNIX_SECONDS and TIMESTAMP_SECONDS, and their kin.
std::optional<Term> ConvertEpoch(std::string_view name, const Term& value, const Type& result) {
  for (const auto& [unit, length] : kEpochUnits) {
    if (name == Format("UNIX_{}", unit)) {
      return Apply(Format("($0 - pmod($0, {0}L)) div {0}L", length), MicrosOf(value), kInt64);
    }
    if (name == Format("TIMESTAMP_{}", unit) || name == Format("DATE_FROM_UNIX_{}", unit)) {
      return Checked(Apply(Format("$0 * {}L", length), value, kDatetime), result);
    }
  }
  return std::nullopt;
}

bool IsTime(const Term& term) {
  return term.type.kind() >= kDate && term.type.kind() <= kTimestamp;
}

std::optional<Term> LowerInUtc(std::string_view name, Terms arguments, const Type& result) {
  if (name.starts_with("FORMAT_") && arguments.size() == 2 && name != "FORMAT_TIME") {
    return FormatTime(arguments[0], arguments[1]);
  }
  const Term& time = arguments[0];
  if (arguments.size() == 1) {
    const bool converts = name == KindName(result.kind()) || name.starts_with("$extract_");
    if (converts && IsTime(time) && !result.Is(kString)) return ConvertTime(time, result.kind());
    return ConvertEpoch(name, time, result);
  }
  if (!IsTime(time) || !arguments.back().type.Is(kInt64)) return std::nullopt;
  if (name == "$add" || name == "$subtract") {
    return Add(time, name == "$add" ? '+' : '-', arguments[1], Part::kDay);
  }
  if (!arguments.back().constant) return std::nullopt;
  const Part part = PartOf(arguments.back());
  if (name == "$extract") return Extract(time, part);
  if (name == "LAST_DAY" && part == Part::kMonth) return Apply("last_day($0)", DateOf(time), kDate);
  if (name.ends_with("_ADD")) return Add(time, '+', arguments[1], part);
  if (name.ends_with("_SUB")) return Add(time, '-', arguments[1], part);
  if (name.ends_with("_DIFF")) return Difference(time, arguments[1], part);
  if (!name.ends_with("_TRUNC")) return std::nullopt;
  const std::optional<Term> start = StartOf(time, part);
  if (!start) return std::nullopt;
  return FirstWeekday(part) ? Checked(*start, result) : ConvertTime(*start, result.kind());
}

}  // namespace

Term ConvertTime(const Term& value, TypeKind to) {
  if (to == kDate) return DateOf(value);
  return to == kTime ? Apply(Format("pmod($0, {}L)", kDay), value, kTime) : MicrosOf(value).As(to);
}

std::optional<Term> LowerTimeFunction(std::string_view name, Terms arguments, const Type& result) {
  if (arguments.empty()) return std::nullopt;
  const Term& zone = arguments.back();
  if (arguments.size() == 1 || !zone.type.Is(kString)) return LowerInUtc(name, arguments, result);
  std::vector<Term> rest(arguments.begin(), arguments.end() - 1);
  if (zone.constant && !zone.constant->is_null() && zone.constant->text() == "UTC") {
    return LowerInUtc(name, rest, result);
  }
  // What reads a timestamp on a zone's clock is the same function of that reading.
  Term& time = name.starts_with("FORMAT_") ? rest.back() : rest.front();
  if (!time.type.Is(kTimestamp) || result.Is(kTimestamp)) return std::nullopt;
  const std::optional<Term> local = InZone(time, zone);
  if (!local) return std::nullopt;
  time = *local;
  return LowerInUtc(name, rest, result);
}

}  // namespace tarn::engine::spark
