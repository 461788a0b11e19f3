// C++ source as words and signs. No preprocessor runs, so what is learnt from them is a hint that the compiler
// confirms.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace cudaprobe {

using Tokens = std::span<const std::string_view>;

// Both point into the text.
struct TokenizedSource {
  std::vector<std::string_view> tokens;      // words and single signs, without comments, literals and directives
  std::vector<std::string_view> directives;  // each from its # to its line break
};

TokenizedSource tokenize(std::string_view text);

// What follows the #: "define", "N", "4".
std::vector<std::string_view> directive_words(std::string_view directive);

// The position of the bracket that closes the one at `open`, or the end.
size_t closing_token(Tokens tokens, size_t open);

bool has_token(Tokens tokens, std::string_view token);

bool is_identifier(std::string_view text);

}  // namespace cudaprobe
