#include "api/storage/glob.h"

#include <re2/re2.h>

namespace tarn::api::gcs {
namespace {

constexpr size_t kMaxGlobBytes = 1024;

// Takes the rest of a `[...]` from `glob`.
std::string TakeClass(std::string_view& glob) {
  std::string pattern = "[";
  if (glob.starts_with('!') || glob.starts_with('^')) {
    pattern += '^';
    glob.remove_prefix(1);
  }
  for (; !glob.empty(); glob.remove_prefix(1)) {
    if (glob.front() == ']') {
      glob.remove_prefix(1);
      return pattern + ']';
    }
    pattern += glob.front() == '-' ? "-" : RE2::QuoteMeta(glob.substr(0, 1));
  }
  return pattern;  // unclosed, which RE2 refuses
}

std::string ToPattern(std::string_view glob) {
  std::string pattern;
  int open_braces = 0;
  const auto take = [&](std::string_view text) {
    const bool found = glob.starts_with(text);
    if (found) glob.remove_prefix(text.size());
    return found;
  };
  while (!glob.empty()) {
    if ((pattern.empty() || pattern.ends_with('/')) && take("**/")) {
      pattern += "(?:.*/)?";
    } else if (take("**")) {
      pattern += ".*";
    } else if (take("*")) {
      pattern += "[^/]*";
    } else if (take("?")) {
      pattern += "[^/]";
    } else if (take("[")) {
      pattern += TakeClass(glob);
    } else if (take("{")) {
      pattern += "(?:";
      ++open_braces;
    } else if (open_braces > 0 && take(",")) {
      pattern += '|';
    } else if (open_braces > 0 && take("}")) {
      pattern += ')';
      --open_braces;
    } else {
      if (glob.size() > 1) take("\\");
      pattern += RE2::QuoteMeta(glob.substr(0, 1));
      glob.remove_prefix(1);
    }
  }
  return pattern;
}

}  // namespace

Result<std::function<bool(std::string_view)>> CompileGlob(std::string_view glob) {
  if (glob.size() > kMaxGlobBytes) return Invalid("matchGlob is over {} bytes", kMaxGlobBytes);
  const auto pattern = std::make_shared<const RE2>(ToPattern(glob), RE2::Quiet);
  if (!pattern->ok()) return Invalid("Invalid value for 'matchGlob': {}", glob);
  return [pattern](std::string_view name) { return RE2::FullMatch(name, *pattern); };
}

}  // namespace tarn::api::gcs
