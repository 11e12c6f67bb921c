// LIKE, and LIKE with ANY and ALL.
#include "values/text/by_type.h"
#include "values/text/collation.h"
#include "values/text/kernels.h"
#include "values/text/prepared_list.h"

namespace tarn::text_kernels {
namespace {

using std::string_view;

// Literal text and the number of `_` after it.
struct Piece {
  std::string literal;
  size_t wildcards = 0;
};

// What stands between two `%`: never without a piece. It matches a fixed number of units, so its
// earliest match is always the best, and matching never backtracks across a `%`.
using Segment = std::vector<Piece>;

Result<std::vector<Segment>> ParsePattern(string_view pattern) {
  std::vector<Segment> segments(1, Segment(1));
  for (size_t at = 0; at < pattern.size(); ++at) {
    Segment& segment = segments.back();
    if (pattern[at] == '%') {
      segments.emplace_back(1);
    } else if (pattern[at] == '_') {
      ++segment.back().wildcards;
    } else {
      if (pattern[at] == '\\') ++at;
      if (at == pattern.size()) return QueryError("LIKE pattern ends with a backslash");
      if (segment.back().wildcards > 0) segment.emplace_back();
      segment.back().literal += pattern[at];
    }
  }
  return segments;
}

template <typename Units>
class ExactPattern {
 public:
  static Result<ExactPattern> Prepare(string_view text) {
    ExactPattern pattern;
    TARN_TRY(pattern.segments_, ParsePattern(text));
    for (const Piece& piece : pattern.segments_.back()) {
      pattern.last_units_ += Units::Count(piece.literal) + piece.wildcards;
    }
    return pattern;
  }

  bool Matches(string_view text) const {
    size_t at = MatchAt(segments_.front(), text, 0);
    if (segments_.size() == 1) return at == text.size();
    for (size_t i = 1; i + 1 < segments_.size() && at != kNotFound; ++i) {
      at = MatchFrom(segments_[i], text, at);
    }
    if (at == kNotFound) return false;
    if (last_units_ == 0) return true;
    text.remove_prefix(at);
    return MatchAt(segments_.back(), text, Units::Backward(text, last_units_)) == text.size();
  }

 private:
  // These give the offset after the match, or kNotFound.
  static size_t MatchAt(const Segment& segment, string_view text, size_t at) {
    for (const Piece& piece : segment) {
      if (!text.substr(at).starts_with(piece.literal)) return kNotFound;
      at += piece.literal.size();
      for (size_t i = 0; i < piece.wildcards; ++i) {
        if (at == text.size()) return kNotFound;
        at = Units::Next(text, at);
      }
    }
    return at;
  }

  static size_t MatchFrom(const Segment& segment, string_view text, size_t at) {
    const Piece& first = segment.front();
    for (; (at = FindBytes(text, first.literal, at)) != kNotFound; at = Units::Next(text, at)) {
      if (first.wildcards == 0) return at + first.literal.size();
      if (const size_t end = MatchAt(segment, text, at); end != kNotFound) return end;
    }
    return kNotFound;
  }

  std::vector<Segment> segments_;
  size_t last_units_ = 0;
};

class CollatedPattern {
 public:
  static Result<CollatedPattern> Prepare(string_view text) {
    TARN_TRY(std::vector<Segment> segments, ParsePattern(text));
    CollatedPattern pattern;
    for (Segment& segment : segments) {
      if (segment.front().wildcards > 0) {
        return QueryError(
            "LIKE pattern has '_' which is not allowed when its operands have collation: {}", text);
      }
      pattern.parts_.push_back(std::move(segment.front().literal));
    }
    return pattern;
  }

  bool Matches(string_view text) const {
    if (parts_.size() == 1) return CompareCollated(text, parts_.front()) == 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (IsIgnorable(parts_[i])) continue;
      const std::vector<TextSpan> spans = FindCollated(text, parts_[i]);
      if (spans.empty()) return false;
      if (i == 0 && !IsIgnorable(text.substr(0, spans.front().begin))) return false;
      if (i + 1 == parts_.size()) return IsIgnorable(text.substr(spans.back().end));
      text.remove_prefix(spans.front().end);
    }
    return true;
  }

 private:
  std::vector<std::string> parts_;
};

template <typename Pattern>
bool IsLike(string_view text, const Pattern& pattern) {
  return pattern.Matches(text);
}

struct Quantifier {
  bool any;  // else ALL
  bool negated;
};

template <typename Pattern>
Result<std::optional<bool>> Quantify(Cell text, Cell patterns, Quantifier quantifier,
                                     PreparedList<Pattern>& prepared) {
  bool unknown = false;
  for (size_t i = 0; !patterns.is_null() && i < patterns.length(); ++i) {
    if (text.is_null() || patterns[i].is_null()) {
      unknown = true;
      continue;
    }
    const Result<Pattern>& pattern = prepared.At(i, patterns[i].text());
    if (!pattern.ok()) return pattern.status();
    const bool holds = pattern->Matches(text.text()) != quantifier.negated;
    if (holds == quantifier.any) return holds;
  }
  return unknown ? std::nullopt : std::optional(!quantifier.any);
}

template <typename Pattern>
Result<Column> QuantifyRows(const KernelCall& call, Quantifier quantifier) {
  if (call.state.empty()) call.state.push_back(std::make_shared<PreparedList<Pattern>>());
  auto& prepared = *static_cast<PreparedList<Pattern>*>(call.state.front().get());
  ColumnBuilder out(call.result_type, call.rows);
  for (size_t row = 0; row < call.rows; ++row) {
    TARN_CHECK(row_kernel::Write(
        out, Quantify(call.arguments[0][row], call.arguments[1][row], quantifier, prepared)));
  }
  return out.Finish();
}

Result<Column> QuantifiedLike(const KernelCall& call, Quantifier quantifier) {
  if (IsCollated(call)) return QuantifyRows<CollatedPattern>(call, quantifier);
  return ArgumentType(call, 0).Is(TypeKind::kString)
             ? QuantifyRows<ExactPattern<CharacterUnits>>(call, quantifier)
             : QuantifyRows<ExactPattern<ByteUnits>>(call, quantifier);
}

}  // namespace

Result<Column> Like(const KernelCall& call) {
  if (IsCollated(call)) return RowKernel<IsLike<CollatedPattern>>(call);
  return ByType<IsLike<ExactPattern<CharacterUnits>>, IsLike<ExactPattern<ByteUnits>>>(call);
}

Result<Column> LikeAny(const KernelCall& call) {
  return QuantifiedLike(call, {.any = true, .negated = false});
}
Result<Column> LikeAll(const KernelCall& call) {
  return QuantifiedLike(call, {.any = false, .negated = false});
}
Result<Column> NotLikeAny(const KernelCall& call) {
  return QuantifiedLike(call, {.any = true, .negated = true});
}
Result<Column> NotLikeAll(const KernelCall& call) {
  return QuantifiedLike(call, {.any = false, .negated = true});
}

}  // namespace tarn::text_kernels
