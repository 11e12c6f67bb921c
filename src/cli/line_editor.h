// Reading a line with editing and history. It is a module so that no other command loads it.
#pragma once

#include <string>

namespace tarn::cli {

struct LineEditor {
  // False at the end of input.
  bool (*read)(const char* prompt, std::string& line);
  void (*load_history)(const char* path);
  void (*remember)(const char* entry, const char* path);
};

extern "C" const LineEditor kTarnLineEditor;

}  // namespace tarn::cli
