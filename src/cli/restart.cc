#include "cli/restart.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <vector>

namespace tarn::cli {

Error RestartOn(int port, int grpc_port) {
  std::vector<std::string> words;
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) {
    const std::string flag = word.substr(0, word.find('='));
    if (flag != "--port" && flag != "--grpc-port") {
      words.push_back(word);
    } else if (flag == word) {
      std::getline(command_line, word, '\0');  // its value
    }
  }
  words.push_back(Format("--port={}", port));
  words.push_back(Format("--grpc-port={}", grpc_port));

  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  execv("/proc/self/exe", arguments.data());
  return MakeError(Reason::kInternal, "Could not restart: {}", std::strerror(errno));
}

}  // namespace tarn::cli
