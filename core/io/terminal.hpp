// What a stream can show, and the progress bar.
#pragma once

#include <string>
#include <string_view>

namespace cudaprobe {

// A terminal that understands escape sequences, with NO_COLOR unset.
bool shows_colour(int descriptor);
// A terminal in a UTF-8 locale.
bool shows_unicode(int descriptor);
// 80 when the stream is not a terminal.
size_t terminal_columns(int descriptor);

// One line on stderr that rewrites itself. Shown only on a terminal, and not under -q or -v.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted = true);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(size_t done, size_t total, std::string_view label);
  void clear();

 private:
  bool enabled_;
  bool visible_ = false;
};

}  // namespace cudaprobe
