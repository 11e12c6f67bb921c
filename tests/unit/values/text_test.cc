// Properties of the text and JSON kernels, against plain reference implementations.
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <cstdio>
#include <numeric>

#include "base/json.h"
#include "values/json/json.h"
#include "values/json/kernels.h"
#include "values/text/collation.h"
#include "values/text/kernels.h"

namespace tarn {
namespace {

using Pieces = std::vector<std::string>;

Pieces Draw(const Pieces& alphabet) {
  return *rc::gen::scale(0.1, rc::gen::container<Pieces>(rc::gen::elementOf(alphabet)));
}

int64_t Between(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

Value StringOf(const Pieces& pieces) { return Value::String(Join(pieces, "")); }

Value Apply(Kernel kernel, const Type& result, const std::vector<Value>& arguments) {
  const Result<Value> value = Invoke(kernel, arguments, result);
  RC_ASSERT(value.ok());
  return *value;
}

bool SlowLike(std::span<const std::string> text, std::span<const std::string> pattern) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == "%") {
    return SlowLike(text, pattern.subspan(1)) ||
           (!text.empty() && SlowLike(text.subspan(1), pattern));
  }
  return !text.empty() && (pattern[0] == "_" || pattern[0] == text[0]) &&
         SlowLike(text.subspan(1), pattern.subspan(1));
}

RC_GTEST_PROP(Like, AgreesWithBacktracking, ()) {
  for (int round = 0; round < 20; ++round) {
    const Pieces text = Draw({"a", "å"});
    const Pieces pattern = Draw({"a", "å", "%", "%", "_"});
    RC_ASSERT(
        Apply(text_kernels::Like, TypeKind::kBool, {StringOf(text), StringOf(pattern)}).boolean() ==
        SlowLike(text, pattern));
  }
}

int64_t SlowDistance(const Pieces& a, const Pieces& b) {
  std::vector<int64_t> above(b.size() + 1);
  std::iota(above.begin(), above.end(), 0);
  for (const std::string& character : a) {
    std::vector<int64_t> row = {above[0] + 1};
    for (size_t j = 0; j < b.size(); ++j) {
      row.push_back(
          std::min({row[j] + 1, above[j + 1] + 1, above[j] + (character == b[j] ? 0 : 1)}));
    }
    above = row;
  }
  return above.back();
}

RC_GTEST_PROP(EditDistance, IsTheFullTableCutOffAtTheLimit, ()) {
  const Pieces a = Draw({"a", "b", "å"});
  const Pieces b = Draw({"a", "b", "å"});
  for (int64_t limit = 0; limit < 12; ++limit) {
    const Value distance = Apply(text_kernels::EditDistance, TypeKind::kInt64,
                                 {StringOf(a), StringOf(b), Value::Int64(limit)});
    RC_ASSERT(distance.integer() == std::min(SlowDistance(a, b), limit));
  }
}

RC_GTEST_PROP(Format, WritesFloatsAsPrintfDoes, (double number)) {
  const std::string format =
      Format("%{}{}.{}{}", Join(Draw({"-", "+", " ", "0"}), ""), Between(1, 30), Between(0, 20),
             *rc::gen::element('f', 'e', 'E', 'g', 'G'));
  char expected[400];
  std::snprintf(expected, sizeof expected, format.c_str(), number);
  const Value text = Apply(text_kernels::Format, TypeKind::kString,
                           {Value::String(format), Value::Float64(number)});
  RC_ASSERT(std::string(text.text()) == expected);
}

RC_GTEST_PROP(Base32, RoundTrips, (const std::string& bytes)) {
  const Value text =
      Apply(text_kernels::ToBase32, TypeKind::kString, {Value::OfText(TypeKind::kBytes, bytes)});
  RC_ASSERT(std::string(Apply(text_kernels::FromBase32, TypeKind::kBytes, {text}).text()) == bytes);
}

RC_GTEST_PROP(Collation, KeysSortAsTheirStringsCompare, ()) {
  const Pieces alphabet = {"a", "A", "å", "Å", "b", " ", "\x01", "😀"};
  const std::string a = Join(Draw(alphabet), "");
  const std::string b = Join(Draw(alphabet), "");
  std::string key_a;
  std::string key_b;
  AppendCollationKey(key_a, a);
  AppendCollationKey(key_b, b);
  RC_ASSERT((key_a < key_b) == (CompareCollated(a, b) < 0));
  RC_ASSERT((key_a == key_b) == (CompareCollated(a, b) == 0));
  for (const TextSpan span : FindCollated(a, b.substr(0, b.find('b')))) {
    RC_ASSERT(CompareCollated(a.substr(span.begin, span.end - span.begin),
                              b.substr(0, b.find('b'))) == 0);
  }
}

Json DrawJson(int depth) {
  const Pieces characters = {"a", "b", "\"", "\\", "\n", "\x01", "å", "😀", "]", ","};
  const int64_t kind = Between(0, depth == 0 ? 3 : 7);
  if (kind == 0) return nullptr;
  if (kind == 1) return *rc::gen::arbitrary<int64_t>();
  if (kind == 2) return static_cast<double>(Between(-999, 999)) / 8;
  if (kind == 3) return Json(Join(Draw(characters), ""));
  JsonArray array;
  JsonObject object;
  for (int64_t count = Between(0, 4); count > 0; --count) {
    if (kind < 6) array.push_back(DrawJson(depth - 1));
    if (kind >= 6) object[Join(Draw(characters), "")] = DrawJson(depth - 1);
  }
  return kind < 6 ? Json(array) : Json(object);
}

RC_GTEST_PROP(CanonicalJson, KeepsTheValueAndIsAFixedPoint, ()) {
  const Json json = DrawJson(3);
  const Result<std::string> canonical = CanonicalJson(ToText(json));
  RC_ASSERT(canonical.ok());
  RC_ASSERT(*ParseJson(*canonical) == json);
  std::string indented;
  RC_ASSERT(AppendIndentedJson(indented, *canonical).ok());
  RC_ASSERT(*CanonicalJson(indented) == *canonical);
}

RC_GTEST_PROP(CanonicalJson, TakesWhatAnotherParserTakes, ()) {
  std::string text = ToText(DrawJson(2));
  text.erase(Between(0, std::ssize(text) - 1), 1);
  RC_ASSERT(CanonicalJson(text, WideNumbers::kRound).ok() == ParseJson(text).ok());
}

RC_GTEST_PROP(JsonEdits, LeaveCanonicalText, ()) {
  Value json = Value::OfText(TypeKind::kJson, *CanonicalJson(ToText(DrawJson(3))));
  for (int round = 0; round < 20; ++round) {
    const Pieces steps = {".a", ".b", ".\"\"", "[0]", "[2]"};
    const Value path = Value::String("$" + *rc::gen::elementOf(steps) +
                                     (Between(0, 1) == 0 ? "" : *rc::gen::elementOf(steps)));
    const Value option = Value::Bool(Between(0, 3) > 0);
    const Kernel edit = *rc::gen::element<Kernel>(json_kernels::Set, json_kernels::ArrayAppend,
                                                  json_kernels::ArrayInsert);
    const Kernel cut = Between(0, 1) == 0 ? json_kernels::Remove : json_kernels::StripNulls;
    std::vector<Value> arguments = {json, path};
    const bool cuts = Between(0, 3) == 0;
    if (!cuts) arguments.insert(arguments.end(), {Value::Int64(round), option});
    if (cuts && cut == json_kernels::StripNulls)
      arguments.insert(arguments.end(), {option, option});
    json = Apply(cuts ? cut : edit, TypeKind::kJson, arguments);
    const Result<std::string> canonical = CanonicalJson(json.text());
    RC_ASSERT(canonical.ok() && *canonical == json.text());
  }
}

}  // namespace
}  // namespace tarn
