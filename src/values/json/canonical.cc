// JSON text to its canonical and its indented form.
#include <charconv>
#include <cmath>
#include <vector>

#include "values/json/json.h"
#include "values/json/scanner.h"
#include "values/kernel.h"
#include "values/text/utf8.h"

namespace tarn {
namespace {

using std::string_view;

template <typename Number>
bool Parses(string_view text, Number& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

// A number's digits from the first to the last that is not 0.
std::string SignificantDigits(string_view number) {
  std::string digits;
  for (const char c : number.substr(0, number.find_first_of("eE"))) {
    if (IsAsciiDigit(c) && (c != '0' || !digits.empty())) digits += c;
  }
  digits.resize(digits.find_last_not_of('0') + 1);
  return digits;
}

void AppendShortest(std::string& out, double value) {
  const bool plain = value == 0 || (std::fabs(value) >= 1e-4 && std::fabs(value) < 1e15);
  char buffer[32];
  const auto notation = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const string_view text(buffer, std::to_chars(buffer, std::end(buffer), value, notation).ptr);
  out += text;
  if (plain && text.find('.') == kNotFound) out += ".0";
}

Status AppendNumber(std::string& out, string_view number, WideNumbers wide) {
  int64_t integer = 0;
  uint64_t natural = 0;
  if (Parses(number, integer) || Parses(number, natural)) {
    out += number == "-0" ? "0" : number;
    return Ok();
  }
  double value = 0;
  if (!Parses(number, value)) value = std::strtod(std::string(number).c_str(), nullptr);
  if (std::isinf(value))
    return QueryError("Invalid input: number overflow parsing '{:.50}'", number);
  const size_t start = out.size();
  AppendShortest(out, value);
  const string_view written = string_view(out).substr(start);
  if (wide == WideNumbers::kRound || written == number ||
      SignificantDigits(written) == SignificantDigits(number)) {
    return Ok();
  }
  return QueryError("Invalid input: number {:.50} cannot round-trip through string representation",
                    number);
}

class Canonicalizer {
 public:
  Canonicalizer(std::string& out, string_view text, WideNumbers wide)
      : out_(out), text_(text), scanner_(text), wide_(wide) {}

  Status Run() {
    if (!IsValidUtf8(text_)) return QueryError("Invalid input: JSON text must be valid UTF-8");
    TARN_CHECK(WriteValue(0));
    scanner_.Peek();
    return scanner_.rest().empty() ? Ok() : SyntaxError("the end of the text");
  }

 private:
  // Offsets into `out_`.
  struct Member {
    size_t begin;
    size_t key_end;
    size_t end;
  };

  Error SyntaxError(string_view expected) const {
    return QueryError("Invalid input: syntax error while parsing JSON at byte {}; expected {}",
                      text_.size() - scanner_.rest().size() + 1, expected);
  }

  Status WriteValue(int depth) {
    const char first = scanner_.Peek();
    if (first == '{' || first == '[') {
      if (depth == kMaxJsonDepth) {
        return QueryError("Invalid input: JSON is nested more than {} deep", kMaxJsonDepth);
      }
      scanner_.Take(first);
      out_ += first;
      return first == '{' ? WriteMembers(depth + 1) : WriteElements(depth + 1);
    }
    const string_view scalar = scanner_.ReadValue();
    if (scalar.empty()) return SyntaxError("a value");
    if (first == '"') return WriteString(scalar);
    if (KindOfJson(scalar) == JsonKind::kNumber) return AppendNumber(out_, scalar, wide_);
    out_ += scalar;
    return Ok();
  }

  Status WriteString(string_view quoted) {
    if (quoted.find('\\') == kNotFound) {
      out_ += quoted;
      return Ok();
    }
    buffer_.clear();
    if (!AppendUnescaped(buffer_, quoted)) return SyntaxError("a whole surrogate pair");
    AppendJsonString(out_, buffer_);
    return Ok();
  }

  bool Copy(char punctuation) {
    if (!scanner_.Take(punctuation)) return false;
    out_ += punctuation;
    return true;
  }

  Status WriteElements(int depth) {
    if (Copy(']')) return Ok();
    do {
      TARN_CHECK(WriteValue(depth));
    } while (Copy(','));
    return Copy(']') ? Ok() : SyntaxError("',' or ']'");
  }

  Status WriteMembers(int depth) {
    if (Copy('}')) return Ok();
    const size_t first = members_.size();
    do {
      const string_view key = scanner_.ReadKey();
      if (key.empty()) return SyntaxError("a key in double quotes and ':'");
      const size_t begin = out_.size();
      TARN_CHECK(WriteString(key));
      const size_t key_end = out_.size();
      out_ += ':';
      TARN_CHECK(WriteValue(depth));
      members_.push_back({begin, key_end, out_.size()});
    } while (Copy(','));
    SortMembers(std::span(members_).subspan(first));
    members_.resize(first);
    return Copy('}') ? Ok() : SyntaxError("',' or '}'");
  }

  std::strong_ordering CompareKeys(const Member& a, const Member& b) {
    const string_view text = out_;
    return Unquoted(text.substr(a.begin, a.key_end - a.begin), buffer_) <=>
           Unquoted(text.substr(b.begin, b.key_end - b.begin), other_buffer_);
  }

  // Rewrites the members, which end `out_`, in order and without those that repeat a key.
  void SortMembers(std::span<Member> members) {
    const auto disordered = [&](const Member& a, const Member& b) {
      return CompareKeys(a, b) >= 0;
    };
    if (std::ranges::adjacent_find(members, disordered) == members.end()) return;
    const size_t start = members.front().begin;
    const size_t end = out_.size();
    std::ranges::sort(members, [&](const Member& a, const Member& b) {
      const std::strong_ordering order = CompareKeys(a, b);
      return order != 0 ? order < 0 : a.begin < b.begin;
    });
    for (size_t i = 0; i < members.size(); ++i) {
      if (i > 0 && CompareKeys(members[i - 1], members[i]) == 0) continue;
      if (i > 0) out_ += ',';
      out_.append(out_, members[i].begin, members[i].end - members[i].begin);
    }
    out_.erase(start, end - start);
  }

  std::string& out_;
  string_view text_;
  JsonScanner scanner_;
  WideNumbers wide_;
  std::vector<Member> members_;  // of every open object
  std::string buffer_;
  std::string other_buffer_;
};

}  // namespace

Status AppendCanonicalJson(std::string& out, string_view text, WideNumbers wide) {
  const size_t start = out.size();
  Status status = Canonicalizer(out, text, wide).Run();
  if (!status.ok()) out.resize(start);
  return status;
}

Result<std::string> CanonicalJson(string_view text, WideNumbers wide) {
  std::string out;
  TARN_CHECK(AppendCanonicalJson(out, text, wide));
  return out;
}

void AppendJsonString(std::string& out, string_view text) {
  out += '"';
  for (const char* at = text.begin();; ++at) {
    const char* plain = at;
    at = FindStringBreak(at, text.end(), '"');
    out.append(plain, at - plain);
    if (at == text.end()) break;
    if (const size_t named = string_view("\"\\\b\f\n\r\t").find(*at); named != kNotFound) {
      out += {'\\', "\"\\bfnrt"[named]};
    } else {
      AppendHexByte(out.append("\\u00"), *at);
    }
  }
  out += '"';
}

Status AppendIndentedJson(std::string& out, string_view json) {
  size_t depth = 0;
  const auto break_line = [&] { out.append("\n").append(2 * depth, ' '); };
  JsonScanner scanner(json);
  while (const char next = scanner.Peek()) {
    if (scanner.rest().starts_with("{}") || scanner.rest().starts_with("[]") ||
        string_view("{}[],:").find(next) == kNotFound) {
      out += scanner.ReadValue();
      continue;
    }
    scanner.Take(next);
    if (next == '}' || next == ']') {
      --depth;
      break_line();
    }
    out += next;
    if (next == ':') out += ' ';
    if (next == '{' || next == '[') ++depth;
    if (next == '{' || next == '[' || next == ',') break_line();
    if (out.size() > kMaxValueBytes) return ValueTooLarge();
  }
  return Ok();
}

}  // namespace tarn
