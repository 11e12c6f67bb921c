#include "bench/report.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "bench/systems.h"

namespace tarn::bench {
namespace {

constexpr std::string_view kMarker = "<!-- figures: ";
constexpr std::string_view kLastMarker = "<!-- figures: end -->";

// A table of comparisons.
struct Series {
  std::string title;
  std::vector<double> speeds;
  double mean = 0;
};

std::vector<Series> FindSeries(std::string_view page) {
  constexpr size_t kSpeedCell = 4;
  std::vector<Series> all;
  Series series;
  for (const std::string_view line : Split(page, '\n')) {
    if (line.starts_with("### ")) series = {std::string(line.substr(4))};
    const std::vector<std::string_view> cells = Split(line, '|');
    if (cells.size() <= kSpeedCell || cells[kSpeedCell].find("×") == std::string::npos) continue;
    std::string digits(cells[kSpeedCell]);
    std::erase_if(digits, [](char c) { return c == '*' || c == ','; });
    const double speed = std::strtod(digits.c_str(), nullptr);
    if (TrimSpace(cells[1]) == kMeanHeading) {
      series.mean = speed;
      all.push_back(series);
    } else {
      series.speeds.push_back(speed);
    }
  }
  return all;
}

// A row of dots for each series, on a logarithmic scale.
class Chart {
 public:
  explicit Chart(std::span<const Series> all) : bottom_(kTop + kRowHeight * std::ssize(all)) {
    svg_ = Format(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" )"
                  R"(font-family="sans-serif" font-size="13" fill="#222">)"
                  "\n"
                  R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
                  "\n",
                  kWidth, bottom_ + kRowHeight);
    Text(kMargin, 22, "start", "Tarn's speed over DuckDB's. A dot is a query; a bar is the mean.");
    Text(kWidth - kMargin, kTop - 4, "end", "Mean");
    for (int power = kLeastPower; power <= kMostPower; ++power) Gridline(std::ldexp(1, power));
    int64_t y = kTop + kRowHeight / 2;
    for (const Series& series : all) Draw(series, std::exchange(y, y + kRowHeight));
  }

  std::string Finish() const { return svg_ + "</svg>\n"; }

 private:
  static constexpr int kWidth = 860;
  static constexpr int kMargin = 12;
  static constexpr int kLeft = 300;
  static constexpr int kOctave = 70;
  static constexpr int kTop = 40;
  static constexpr int kRowHeight = 30;
  static constexpr int kLeastPower = -2;
  static constexpr int kMostPower = 5;

  static double X(double speed) {
    return kLeft +
           kOctave * (std::clamp<double>(std::log2(speed), kLeastPower, kMostPower) - kLeastPower);
  }

  void Text(double x, int64_t y, std::string_view anchor, std::string_view text) {
    svg_ +=
        Format("<text x=\"{:.0f}\" y=\"{}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor, text);
  }

  void Gridline(double speed) {
    svg_ += Format("<path d=\"M{:.0f} {}V{}\" stroke=\"{}\"/>\n", X(speed), kTop, bottom_,
                   speed == 1 ? "#222" : "#ddd");
    const bool last = speed == 1 << kMostPower;
    Text(X(speed), bottom_ + 18, "middle", Format("{}{}×", last ? "≥ " : "", speed));
  }

  void Draw(const Series& series, int64_t y) {
    Text(kMargin, y + 4, "start", series.title);
    for (const double speed : series.speeds) {
      svg_ += Format("<circle cx=\"{:.0f}\" cy=\"{}\" r=\"5\" fill=\"#1f77b4\" opacity=\".55\"/>\n",
                     X(speed), y);
    }
    svg_ += Format("<path d=\"M{:.0f} {}v22\" stroke=\"#d95f02\" stroke-width=\"3\"/>\n",
                   X(series.mean), y - 11);
    Text(kWidth - kMargin, y + 4, "end", Figure(series.mean) + "×");
  }

  const int64_t bottom_;
  std::string svg_;
};

void WriteFile(const std::string& path, std::string_view text) {
  if (!(std::ofstream(path) << text).flush()) Fail("Could not write " + path);
}

}  // namespace

void WriteFigures(const std::string& path, std::string_view label, std::string_view tables) {
  std::string page = ReadFile(path);
  const size_t last = page.find(kLastMarker);
  if (last == std::string::npos) Fail(Format("{} has no line {}", path, kLastMarker));
  const std::string marker = Format("{}{} -->\n", kMarker, label);
  const size_t begin = std::min(page.find(marker), last);
  const size_t end = begin == last ? last : page.find(kMarker, begin + 1);
  page.replace(begin, end - begin, Format("{}{}\n", marker, tables));
  WriteFile(path, page);
  WriteFile(path.substr(0, path.rfind('.')) + ".svg", Chart(FindSeries(page)).Finish());
}

}  // namespace tarn::bench
