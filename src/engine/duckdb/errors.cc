#include "engine/duckdb/errors.h"

#include <cstdlib>

#include "base/system.h"
#include "duckdb/common/error_data.hpp"

namespace tarn::engine {
namespace {

using duckdb::ExceptionType;

// Starts the text of an exception that holds an Error: the reason, line, column and message follow,
// the last in Base64 as DuckDB would alter some bytes.
constexpr std::string_view kRaised = "tarn-error ";

std::optional<Error> Unpack(std::string_view text) {
  const size_t start = text.find(kRaised);
  if (start == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> parts = Split(text.substr(start + kRaised.size()), ' ');
  if (parts.size() < 4) return std::nullopt;
  const auto number = [&](size_t index) {
    return static_cast<int>(ParseInteger(parts[index]).value_or(0));
  };
  return Error{
      static_cast<Reason>(number(0)), FromBase64(parts[3]).value_or(""), {number(1), number(2)}};
}

// "a + b", from "Overflow in addition of INT64 (a + b)!".
std::string_view Operands(std::string_view text) {
  const size_t open = text.rfind('(');
  const size_t close = text.rfind(')');
  return open < close && close != std::string_view::npos ? text.substr(open + 1, close - open - 1)
                                                         : std::string_view();
}

std::optional<Error> Overflow(std::string_view text) {
  if (text.find("DECIMAL") != std::string_view::npos) return QueryError("numeric overflow");
  if (text.starts_with("Overflow in negation")) {
    return QueryError("int64 overflow: -(-9223372036854775808)");
  }
  if (text.starts_with("Overflow on abs")) {
    return QueryError("int64 overflow: ABS({})", Operands(text));
  }
  if (text.starts_with("Overflow in") && text.find("of INT64 (") != std::string_view::npos) {
    return QueryError("int64 overflow: {}", Operands(text));
  }
  if (text.starts_with("Overflow") ||
      text.find("out of range for the destination type INT") != std::string_view::npos) {
    return QueryError("int64 overflow");
  }
  return std::nullopt;
}

bool Mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (text.find(phrase) != std::string_view::npos) return true;
  }
  return false;
}

Error ResourcesExceeded(std::string_view why) {
  return MakeError(Reason::kResourcesExceeded, "Resources exceeded during query execution: {}",
                   why);
}

std::optional<Error> Expected(ExceptionType type, std::string_view text) {
  if (type == ExceptionType::FATAL || type == ExceptionType::INTERNAL) return std::nullopt;
  if (std::optional<Error> raised = Unpack(text)) return raised;
  if (type == ExceptionType::INTERRUPT) return Error{Reason::kStopped, "The query was stopped"};
  if (type == ExceptionType::OUT_OF_MEMORY) {
    return ResourcesExceeded(
        "The query could not be executed in the allotted memory (see --memory-limit)");
  }
  if (type == ExceptionType::IO && Mentions(text, {"No space left", "quota exceeded"})) {
    return ResourcesExceeded("The disk has no room for the query's intermediate results");
  }
  if (Mentions(text, {"Max expression depth", "Maximum recursion depth", "memory exhausted"})) {
    return ResourcesExceeded(
        "Not enough resources for query planning - too many subqueries or query is too complex");
  }
  if (text.starts_with("More than one row returned by a subquery")) {
    return QueryError("Scalar subquery produced more than one element");
  }
  if (type == ExceptionType::OUT_OF_RANGE || type == ExceptionType::CONVERSION) {
    return Overflow(text);
  }
  return std::nullopt;
}

}  // namespace

void Raise(const Error& error) {
  throw duckdb::InvalidInputException(Format("{}{} {} {} {} ", kRaised,
                                             static_cast<int>(error.reason), error.at.line,
                                             error.at.column, ToBase64(error.message)));
}

Error Translate(const duckdb::ErrorData& error) {
  std::optional<Error> expected = Expected(error.Type(), error.RawMessage());
  if (!expected || LogsSql()) {
    Log(expected ? Severity::kInfo : Severity::kError, "Query engine: " + error.Message());
  }
  if (expected) return *std::move(expected);
  if (error.Type() == ExceptionType::NOT_IMPLEMENTED) return NotImplemented("this form of query");
  return {Reason::kInternal,
          "An internal error occurred and the query could not be completed. The server's log has "
          "the details"};
}

bool LogsSql() {
  static const bool logs = [] {
    const char* setting = std::getenv("TARN_LOG_SQL");
    return setting != nullptr && std::string_view(setting) == "1";
  }();
  return logs;
}

}  // namespace tarn::engine
