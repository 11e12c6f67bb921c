#include "bench/measure.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <utility>

namespace tarn::bench {
namespace {

std::string printed;

void Print(const std::string& text) {
  printed += text;
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

double Milliseconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

std::optional<double> Number(const std::string& cell) {
  char* end = nullptr;
  const double number = std::strtod(cell.c_str(), &end);
  return !cell.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

bool Agree(const std::string& a, const std::string& b) {
  if (a == b) return true;
  const std::optional<double> x = Number(a);
  const std::optional<double> y = Number(b);
  return x && y && std::abs(*x - *y) <= 1e-9 * std::max(1.0, std::abs(*y));
}

}  // namespace

void Fail(const std::string& message) { throw std::runtime_error(message); }

Timing TimeOnce(pid_t process, const std::function<void()>& action) {
  clockid_t cpu_clock{};
  if (clock_getcpuclockid(process, &cpu_clock) != 0) Fail("The server has gone");
  const double cpu = Milliseconds(cpu_clock);
  const double start = Milliseconds(CLOCK_MONOTONIC);
  action();
  return {Milliseconds(CLOCK_MONOTONIC) - start, Milliseconds(cpu_clock) - cpu};
}

Timing TimeMedian(pid_t process, int runs, const std::function<void()>& action) {
  std::vector<double> walls;
  std::vector<double> cpus;
  double total = 0;
  for (int run = 0; run < runs && (run < 3 || total < 1000); ++run) {
    const Timing timing = TimeOnce(process, action);
    walls.push_back(timing.wall);
    cpus.push_back(timing.cpu);
    total += timing.wall;
  }
  return {Median(walls), Median(cpus)};
}

void CheckAnswer(std::string_view what, const Rows& actual, const Rows& expected) {
  if (actual.size() != expected.size()) {
    Fail(Format("{}: {} rows, where {} are right", what, actual.size(), expected.size()));
  }
  for (size_t row = 0; row < actual.size(); ++row) {
    if (std::ranges::equal(actual[row], expected[row], Agree)) continue;
    Fail(Format("{}: row {} is ({}), where ({}) is right", what, row + 1, Join(actual[row], ", "),
                Join(expected[row], ", ")));
  }
}

std::string Figure(double number) {
  if (number <= 0) return "0";
  const int magnitude = static_cast<int>(std::floor(std::log10(number)));
  if (magnitude < 2) return Format("{:.{}f}", number, 2 - magnitude);
  const double unit = std::pow(10, magnitude - 2);
  std::string digits = Format("{:.0f}", std::round(number / unit) * unit);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

void PrintHeading(std::string_view title, const Row& columns) {
  Print(Format("\n### {}\n\n", title));
  PrintRow(columns);
  Row rules(columns.size(), "--:");
  rules[0] = "---";
  PrintRow(rules);
}

void PrintRow(const Row& cells) { Print(Format("| {} |\n", Join(cells, " | "))); }

void PrintRate(const std::string& what, double amount, std::string_view unit, Timing timing) {
  PrintRow({what, Format("{} {}/s", Figure(amount / timing.wall * 1000), unit), Figure(timing.wall),
            Figure(timing.cpu)});
}

std::string TakePrinted() { return std::exchange(printed, {}); }

Comparison::Comparison(std::string_view title) {
  PrintHeading(title, {"", "Tarn, ms", "DuckDB, ms", "Speed", "Tarn, CPU ms", "DuckDB, CPU ms",
                       "Speed by CPU"});
}

void Comparison::Add(std::string_view name, Timing tarn, Timing duckdb) {
  const double by_wall = duckdb.wall / tarn.wall;
  const double by_cpu = duckdb.cpu / tarn.cpu;
  PrintRow({std::string(name), Figure(tarn.wall), Figure(duckdb.wall), Figure(by_wall) + "×",
            Figure(tarn.cpu), Figure(duckdb.cpu), Figure(by_cpu) + "×"});
  wall_logs_ += std::log(by_wall);
  cpu_logs_ += std::log(by_cpu);
  ++count_;
}

void Comparison::PrintMean() const {
  const auto mean = [&](double logs) { return Format("**{}×**", Figure(std::exp(logs / count_))); };
  PrintRow({std::string(kMeanHeading), "", "", mean(wall_logs_), "", "", mean(cpu_logs_)});
}

}  // namespace tarn::bench
