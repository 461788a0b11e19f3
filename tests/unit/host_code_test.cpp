// Following a constant through host code, which needs no compiler.
#include <fmt/format.h>

#include "base/text.hpp"
#include "compile/build_recipe.hpp"
#include "compile/edited_launch.hpp"
#include "compile/source_constants.hpp"
#include "support/expectations.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {
namespace {

// In its text, W is a macro that is 32.
struct HostSource {
  explicit HostSource(const std::string& text)
      : code({{.path = "app.cu", .text = replace_all(text, "W", tagged_literal(32, 0))}}, {{tagged_literal(32, 0), 0}}),
        launches(read_launches(code)) {}

  // The line, or 0.
  int64_t other_use() const { return follow_constants(code, launches, {0}).other_use.value_or(SourcePlace{}).line; }

  // In the place of k<<<blocks, 32>>>(arguments), or 0 if it is not known.
  int64_t blocks_at(int64_t value, int64_t blocks, const std::vector<std::optional<int64_t>>& arguments = {}) const {
    const auto launch = edited_launch(launches.sites, {"k", {{blocks, 1, 1}, {32, 1, 1}}, arguments},
                                      {{constant_name(0), 32}}, {{constant_name(0), value}});
    return launch && launch->block[0] == value ? launch->grid[0] : 0;
  }

  HostCode code;
  HostLaunches launches;
};

HostSource in_main(const std::string& body) {
  return HostSource("int up(int a, int b) { return (a + b - 1) / b; } int main() { int n = atoi(s);\n" + body + "}");
}

TEST(HostCodes, TheGridAfterAnEditIsTheOneThatTheCodeComputes) {
  for (const char* body :
       {"k<<<(n + W - 1) / W, W>>>(n);", "k<<<up(n, W), W>>>(n);", "k << <n / W + (n % W == 0 ? 0 : 1), W >> >(n);",
        "dim3 b(W), g; g.x = ceil((float)n / b.x); k<<<g, b>>>(n);",
        R"(std::cout << "block " << W << '\n'; printf("%d", W); k<<<up(n, W), W>>>(n);)"}) {
    EXPECT_EQ(in_main(body).blocks_at(16, 32, {1000}), 63) << body;
    EXPECT_EQ(in_main(body).other_use(), 0) << body;
  }
  EXPECT_EQ(in_main("int halo = atoi(t); k<<<up(n, W - 2 * halo), W>>>(n, halo);").blocks_at(64, 36, {1000, 2}), 17);
  EXPECT_EQ(HostSource("template <int T> void go(int n) { k<T><<<n / T, T>>>(); } void f() { go<W>(4096); }")
                .blocks_at(256, 128),
            16);
}

TEST(HostCodes, AGridThatTheLaunchDoesNotSettleIsNotGuessed) {
  const HostSource source = in_main("k<<<up(n, W), W>>>();");
  EXPECT_EQ(source.blocks_at(64, 32), 16);
  EXPECT_EQ(source.blocks_at(16, 32), 0);
  EXPECT_EQ(in_main("if (n) k<<<n / W, W>>>(); else k<<<32, W>>>();").blocks_at(64, 32), 0);
}

TEST(HostCodes, AnyOtherUseOfTheConstantIsFound) {
  for (const char* use : {"cudaMalloc(&sums, 4 * blocks);", "k<<<blocks, W>>>(blocks);", "float tile[W];",
                          "for (int i = 0; i < grid.x; ++i) sum += sums[i];", "if (n % W) exit(1);",
                          R"(printf("%d", 2 * W);)", R"(fprintf(file, "%d", blocks);)", "k<<<choose(n, W), 8>>>();"}) {
    const std::string launch = "int blocks = n / W; dim3 grid(blocks); k<<<grid, W>>>(n);\n";
    EXPECT_EQ(in_main(launch + use).other_use(), 3) << use;
  }
  // The constant decides how many launches there are.
  EXPECT_EQ(in_main("for (int i = 1; i <= n / W; ++i) k<<<i, W>>>(i);").other_use(), 2);
  EXPECT_EQ(in_main("int blocks = n / W; if (n) blocks = 7; k<<<blocks, W>>>(n);").other_use(), 2);
  EXPECT_EQ(HostSource("__attribute__((constant)) const int stride = W; void f() { k<<<1, W>>>(); }").other_use(), 1);
}

TEST(HostCodes, ALaunchMayHoldASystemMacro) {
  const HostCode code({{.text = "void f() { k<<<4, 32, 0, "}, {.text = "__null"}, {.text = ">>>(1); }"}}, {});
  EXPECT_EQ(read_launches(code).sites.size(), 1U);
}

TEST(SourceConstants, AreMacrosConstantsAndTemplateArguments) {
  const std::string text =
      "#define A (64)\n#define N 4096\nconstexpr unsigned b = 128u; // c = 8;\nenum { d = 16 };\n"
      "void f() { k<32><<<n / 32, 32>>>(); }";
  std::vector<std::string> found;
  for (const SourceConstant& one : find_constants("app.cu", text))
    found.push_back(fmt::format("{}={} line {} x{}", one.name, one.value, one.place.line, one.literals.size()));
  EXPECT_THAT(found, ElementsAre("A=64 line 1 x1", "b=128 line 3 x1", "d=16 line 4 x1", "k=32 line 5 x3"));
}

TEST(BuildRecipes, KeepTheFlagsThatDecideDeviceCodeAndNoneThatRunsAProgram) {
  const Scratch scratch;
  scratch.write("build/includes.rsp", "-I../include");
  const std::string database = scratch.write("build/compile_commands.json", R"([{"directory": ".", "file": "../a.cu",
      "command": "nvcc -DTILE=64 -D FAST --options-file includes.rsp --use_fast_math -maxrregcount=40 -ccbin other -c ../a.cu"}])");
  EXPECT_THAT(find_compile_commands({scratch.path()}), Contains(real_path(database)));
  const BuildRecipe recipe = read_compile_commands(database).at(0);
  EXPECT_EQ(recipe.source, real_path(scratch.path("a.cu")));
  EXPECT_EQ(recipe.macros, (Macros{{"FAST", "1"}, {"TILE", "64"}}));
  EXPECT_THAT(recipe.options.include_folders, ElementsAre(real_path(scratch.path("include"))));
  EXPECT_TRUE(recipe.options.fast_math);
  EXPECT_EQ(join(flags_for_nvcc(recipe.options.flags), " "), "-maxrregcount=40");
}

}  // namespace
}  // namespace cudaprobe::test
