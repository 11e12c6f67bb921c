// Timing, checking answers and printing Markdown tables. Any failure throws, and ends a section.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"

namespace tarn::bench {

[[noreturn]] void Fail(const std::string& message);

// In milliseconds.
struct Timing {
  double wall = 0;
  double cpu = 0;

  void operator+=(Timing more) { *this = {wall + more.wall, cpu + more.cpu}; }
};

// The CPU time is that of `process`; 0 is this one.
Timing TimeOnce(pid_t process, const std::function<void()>& action);
// The medians of `runs` runs, or of three or more that have taken a second.
Timing TimeMedian(pid_t process, int runs, const std::function<void()>& action);

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

// Fails unless the two agree cell by cell, numbers to nine digits.
void CheckAnswer(std::string_view what, const Rows& actual, const Rows& expected);

// Three significant digits, with commas: "0.372", "1,250,000".
std::string Figure(double number);

void PrintHeading(std::string_view title, const Row& columns);
void PrintRow(const Row& cells);
// A row of a rate a second, the wall time and the CPU time.
void PrintRate(const std::string& what, double amount, std::string_view unit, Timing timing);
// All that those have printed since the last call.
std::string TakePrinted();

inline constexpr std::string_view kMeanHeading = "**Geometric mean**";

// A table of Tarn's times beside DuckDB's.
class Comparison {
 public:
  explicit Comparison(std::string_view title);
  void Add(std::string_view name, Timing tarn, Timing duckdb);
  void PrintMean() const;

 private:
  double wall_logs_ = 0;
  double cpu_logs_ = 0;
  int count_ = 0;
};

}  // namespace tarn::bench
