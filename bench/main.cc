// Times Tarn through its network interfaces, beside DuckDB's native tables in this process.
#include <curl/curl.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "base/system.h"
#include "bench/measure.h"
#include "bench/report.h"
#include "bench/sections.h"

namespace tarn::bench {
namespace {

struct Section {
  std::string_view name;
  void (*run)(const Settings&);
  bool by_default = true;
};

constexpr Section kSections[] = {
    {"small", SmallWork},
    {"bookings", [](const Settings& all) { Queries(kBookingsWorkload, all.rows, all); }},
    {"taxi", [](const Settings& all) { Queries(kTaxiWorkload, all.rows, all); }},
    {"visits", [](const Settings& all) { Queries(kVisitsWorkload, all.rows / 2, all); }},
    {"parcels", [](const Settings& all) { Queries(kParcelsWorkload, all.rows, all); }},
    {"tpch", [](const Settings& all) { Queries(kTpchWorkload, all.rows / 10 * 3, all); }},
    {"functions", [](const Settings& all) { Queries(kFunctionsWorkload, all.rows / 10, all); }},
    {"writes", Writes},
    {"transfers", Transfers},
    {"automation", Automation},
    {"streams", Streams},
    {"scaling", Scaling},
    {"access", AccessChecks},
    {"soak", Soak, false},
    {"cluster", Distributed, false},
};

int Usage() {
  std::string text =
      "Usage: tarn_bench [OPTION VALUE]... [SECTION...]\n"
      "  --rows    scales every section (10000000; at least 100000)\n"
      "  --folder  where the data goes meanwhile (beside this program)\n"
      "  --keep    a folder where workloads' tables stay for the next run\n"
      "  --only    runs just the queries whose names contain this\n"
      "  --write   a page, such as docs/performance.md, whose figures and chart to rewrite\n"
      "Sections, all but soak and cluster by default:";
  for (const Section& section : kSections) text += Format(" {}", section.name);
  std::fprintf(stderr, "%s\n", text.c_str());
  return 2;
}

int Main(std::span<char*> arguments) {
  Settings settings;
  // Not the system's temporary folder, which may be in memory.
  std::string parent = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::string page;
  std::vector<Section> chosen;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    const Section* section = std::ranges::find(kSections, word, &Section::name);
    if (section != std::end(kSections)) {
      chosen.push_back(*section);
    } else if (word == "--rows" && i + 1 < arguments.size()) {
      settings.rows = ParseInteger(arguments[++i]).value_or(0);
    } else if (word == "--folder" && i + 1 < arguments.size()) {
      parent = arguments[++i];
    } else if (word == "--keep" && i + 1 < arguments.size()) {
      settings.keep = arguments[++i];
    } else if (word == "--only" && i + 1 < arguments.size()) {
      settings.only = arguments[++i];
    } else if (word == "--write" && i + 1 < arguments.size()) {
      page = arguments[++i];
    } else {
      return Usage();
    }
  }
  if (settings.rows < 100'000 || (!page.empty() && !settings.only.empty())) return Usage();
  if (chosen.empty())
    std::ranges::copy_if(kSections, std::back_inserter(chosen), &Section::by_default);
  settings.folder = Format("{}/bench-{}", parent, RandomHex(8));

  curl_global_init(CURL_GLOBAL_DEFAULT);
  std::printf("Measured on %u cores.\n", std::thread::hardware_concurrency());
  int status = 0;
  for (const Section& section : chosen) {
    try {
      TakePrinted();
      section.run(settings);
      if (page.empty()) continue;
      WriteFigures(page, Format("{} {}", section.name, settings.rows), TakePrinted());
    } catch (const std::exception& failure) {
      std::fputs(Format("\n{} failed: {}\n", section.name, failure.what()).c_str(), stderr);
      std::filesystem::remove_all(settings.folder);
      status = 1;
    }
  }
  return status;
}

}  // namespace
}  // namespace tarn::bench

int main(int count, char** arguments) {
  return tarn::bench::Main({arguments, static_cast<size_t>(count)});
}
