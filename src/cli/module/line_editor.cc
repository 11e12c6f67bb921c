#include "cli/line_editor.h"

#include <editline/readline.h>

#include <clocale>
#include <cstdlib>

namespace tarn::cli {
namespace {

constexpr int kHistoryEntries = 1000;

bool Read(const char* prompt, std::string& line) {
  char* text = readline(prompt);
  if (text == nullptr) return false;
  line = text;
  std::free(text);
  return true;
}

void LoadHistory(const char* path) {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  using_history();
  stifle_history(kHistoryEntries);
  read_history(path);
}

void Remember(const char* entry, const char* path) {
  add_history(entry);
  write_history(path);
}

}  // namespace

const LineEditor kTarnLineEditor = {&Read, &LoadHistory, &Remember};

}  // namespace tarn::cli
