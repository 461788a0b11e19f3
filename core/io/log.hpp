// Messages for the person at the terminal. They go to stderr, since stdout carries results only.
#pragma once

#include <string_view>

namespace cudaprobe::log {

enum class Verbosity { quiet, normal, verbose };

void set_verbosity(Verbosity level);
Verbosity verbosity();

void debug(std::string_view message);
void note(std::string_view message);
void warn(std::string_view message);
// Even under --quiet.
void warn_always(std::string_view message);

}  // namespace cudaprobe::log
