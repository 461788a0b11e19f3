// The command line's definitions as plain values, from which the help, the man page and the completions are made.
#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace cudaprobe {

// What a shell can offer for a value.
struct Suggestions {
  enum class Paths { none, files, folders };

  Paths paths = Paths::none;
  std::vector<std::string> words;
};

struct OptionOutline {
  std::string group;
  std::vector<std::string> names;  // "-o", "--output"
  std::string placeholder;         // empty if it takes no value
  std::string help;
  Suggestions suggestions;

  // "-o, --output FILE"
  std::string syntax() const;
};

struct ArgumentOutline {
  std::string syntax;  // "FILE..."
  std::string help;
};

struct CommandOutline {
  std::string name;
  std::string summary;
  std::string usage;
  std::vector<ArgumentOutline> arguments;
  Suggestions argument_suggestions;
  std::vector<OptionOutline> options;  // those of one group are together
  std::vector<CommandOutline> commands;
  std::vector<std::string> examples;
};

CommandOutline outline_of(const CLI::App& command);

}  // namespace cudaprobe
