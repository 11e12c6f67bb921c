#include "sql/functions/signature.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <mutex>
#include <unordered_map>

#include "values/date_part.h"

namespace tarn::sql {
namespace {

using Kind = TypePattern::Kind;

// Makes a nested pattern exact if all of its parts are.
TypePattern Simplify(TypePattern pattern) {
  std::vector<StructField> fields;
  for (const TypePattern& part : pattern.parts) {
    if (part.kind != Kind::kExact) return pattern;
    fields.push_back({part.field_name, part.type});
  }
  if (pattern.kind == Kind::kArray) return {.type = Type::Array(fields[0].type)};
  if (pattern.kind == Kind::kRange) return {.type = Type::Range(fields[0].type)};
  return {.type = Type::Struct(std::move(fields))};
}

class SignatureReader {
 public:
  explicit SignatureReader(std::string_view text) : text_(text), rest_(text) {}

  Result<Signature> Read() {
    Signature signature;
    TARN_CHECK(Expect("("));
    if (!Take(")")) {
      do {
        TARN_TRY(signature.parameters.emplace_back(), ReadParameter());
      } while (Take(","));
      TARN_CHECK(Expect(")"));
    }
    TARN_CHECK(Expect("->"));
    TARN_TRY(signature.result, ReadPattern());
    if (!TrimSpace(rest_).empty()) return Malformed();
    return signature;
  }

 private:
  Error Malformed() const {
    return MakeError(Reason::kInternal, "Malformed signature {} before '{}'", text_, rest_);
  }

  bool Take(std::string_view token) {
    rest_ = TrimSpace(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Status Expect(std::string_view token) { return Take(token) ? Ok() : Malformed(); }

  // Letters, digits, underscores and any of `others`.
  std::string_view TakeWord(std::string_view others = "") {
    rest_ = TrimSpace(rest_);
    const auto end = std::ranges::find_if(rest_, [&](char c) {
      return std::isalnum(c) == 0 && c != '_' && others.find(c) == std::string_view::npos;
    });
    const std::string_view word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    return word;
  }

  Result<Signature::Parameter> ReadParameter() {
    Signature::Parameter parameter;
    const std::string_view start = rest_;
    const std::string_view name = TakeWord();
    parameter.named_only = Take("=>");
    if (parameter.named_only || Take(":")) {
      parameter.name = name;
    } else {
      rest_ = start;
    }
    parameter.constant = Take("const ");
    TARN_TRY(parameter.pattern, ReadPattern());
    parameter.repeated = Take("...");
    if (Take("=")) {
      TARN_TRY(parameter.default_value, ReadDefault(parameter.pattern.kind));
    }
    return parameter;
  }

  Result<Value> ReadDefault(Kind kind) {
    if (Take("'")) {
      const std::string_view text = rest_.substr(0, rest_.find('\''));
      rest_.remove_prefix(text.size());
      TARN_CHECK(Expect("'"));
      return Value::String(text);
    }
    const std::string_view word = TakeWord("+-.");
    if (word == "NULL") return Value();
    if (kind == Kind::kWord) return Value::String(word);
    if (kind == Kind::kPart) {
      const auto part = DatePartFromName(word);
      if (!part) return Malformed();
      return Value::Int64(static_cast<int64_t>(*part));
    }
    if (word == "TRUE" || word == "FALSE") return Value::Bool(word == "TRUE");
    if (const auto integer = ParseInteger(word)) return Value::Int64(*integer);
    double number = 0;
    if (std::from_chars(word.begin(), word.end(), number).ec != std::errc()) return Malformed();
    return Value::Float64(number);
  }

  Result<TypePattern> ReadPattern() {
    const std::string_view word = TakeWord();
    if (word == "T" || word == "U") {
      return TypePattern{.kind = Kind::kVariable, .variable = word == "T" ? 0U : 1U};
    }
    if (word == "ANY") return TypePattern{.kind = Kind::kAny};
    if (word == "PART") return TypePattern{.kind = Kind::kPart};
    if (word == "WORD") return TypePattern{.kind = Kind::kWord};
    if (word == "ARRAY") return ReadNested(Kind::kArray);
    if (word == "RANGE") return ReadNested(Kind::kRange);
    if (word == "STRUCT") return ReadNested(Kind::kStruct);
    const auto kind = KindFromName(word);
    if (!kind) return Malformed();
    return TypePattern{.type = *kind};
  }

  Result<TypePattern> ReadNested(Kind kind) {
    TypePattern pattern{.kind = kind};
    TARN_CHECK(Expect("<"));
    do {
      const std::string_view start = rest_;
      std::string_view name = TakeWord();
      if (TakeWord().empty()) name = "";
      rest_ = start;
      if (!name.empty()) TakeWord();
      TARN_TRY(pattern.parts.emplace_back(), ReadPattern());
      pattern.parts.back().field_name = name;
    } while (kind == Kind::kStruct && Take(","));
    TARN_CHECK(Expect(">"));
    return Simplify(std::move(pattern));
  }

  std::string_view text_;
  std::string_view rest_;
};

struct CachedSignature {
  std::once_flag parsed;
  Signature signature;
};

std::unordered_map<const Function*, CachedSignature> EmptyCache() {
  std::unordered_map<const Function*, CachedSignature> cache;
  for (const FunctionFamily& family : FunctionFamilies()) {
    for (const Function& function : family.functions) cache.try_emplace(&function);
  }
  return cache;
}

}  // namespace

std::string TypePattern::ToString() const {
  std::vector<std::string> texts;
  for (const TypePattern& part : parts) {
    texts.push_back(part.field_name + (part.field_name.empty() ? "" : " ") + part.ToString());
  }
  switch (kind) {
    case Kind::kExact:
      return type.ToString();
    case Kind::kVariable:
      return Format("T{}", variable + 1);
    case Kind::kAny:
      return "ANY";
    case Kind::kPart:
      return "DATE_TIME_PART";
    case Kind::kWord:
      return "MODE";
    case Kind::kArray:
      return Format("ARRAY<{}>", texts[0]);
    case Kind::kRange:
      return Format("RANGE<{}>", texts[0]);
    case Kind::kStruct:
      break;
  }
  return Format("STRUCT<{}>", tarn::Join(texts, ", "));
}

bool Signature::TakesIntervalAt(size_t index) const {
  if (index == 0 || index + 1 >= parameters.size()) return false;
  const TypePattern& count = parameters[index].pattern;
  return count.kind == Kind::kExact && count.type.Is(TypeKind::kInt64) &&
         parameters[index + 1].pattern.kind == Kind::kPart;
}

std::string Signature::DescribeParameters() const {
  std::vector<std::string> texts;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    std::string text = parameter.pattern.ToString();
    if (TakesIntervalAt(i)) text = "INTERVAL INT64 " + parameters[++i].pattern.ToString();
    if (parameter.named_only) text = Format("{} => {}", parameter.name, text);
    if (parameter.repeated) text += ", ...";
    texts.push_back(parameter.repeated || parameter.default_value ? Format("[{}]", text) : text);
  }
  return tarn::Join(texts, ", ");
}

Result<Signature> ParseSignature(std::string_view text) { return SignatureReader(text).Read(); }

const Signature& SignatureOf(const Function& function) {
  static auto cache = EmptyCache();
  CachedSignature& entry = cache.at(&function);
  std::call_once(entry.parsed, [&] {
    Result<Signature> parsed = ParseSignature(function.signature);
    TARN_ASSERT(parsed.ok());
    entry.signature = *std::move(parsed);
  });
  return entry.signature;
}

}  // namespace tarn::sql
