// The CUDA Toolkit that scripts/setup.sh chooses, given what nvidia-smi says.
#include "support/expectations.hpp"
#include "support/program.hpp"

namespace cudaprobe::test {
namespace {

Finished toolkit_for(const std::string& driver_supports, const std::string& compute_capabilities) {
  return Running({"/usr/bin/env", "bash", "-euc", R"(
                    source "$0/packages.sh"; source "$0/toolkit.sh"
                    nvidia-smi() { if (($#)); then echo "$CAPABILITIES"; else echo "| CUDA Version: $SUPPORTED |"; fi; }
                    suitable_toolkit)",
                  source_path("scripts/lib")},
                 {{"SUPPORTED", driver_supports}, {"CAPABILITIES", compute_capabilities}})
      .finish();
}

TEST(ToolkitChoice, FollowsTheDriver) {
  EXPECT_EQ(toolkit_for("12.4", "9.0").out, "12.4\n");
  EXPECT_EQ(toolkit_for("12.9", "9.0").out, "12.9\n");
  EXPECT_EQ(toolkit_for("13.1", "7.5\n12.0").out, "13.0\n");
  const Finished too_old = toolkit_for("11.8", "8.0");
  EXPECT_EQ(too_old.status, 1);
  EXPECT_THAT(too_old.err, HasSubstr("supports only CUDA 11.8"));
}

TEST(ToolkitChoice, IsCuda12ForPascalAndVoltaWhateverTheDriverSupports) {
  EXPECT_EQ(toolkit_for("13.0", "6.1").out, "12.9\n");
  EXPECT_EQ(toolkit_for("13.0", "9.0\n7.0").out, "12.9\n");
}

TEST(ToolkitChoice, KeepsAnNvccOnlyIfItKnowsTheGpu) {
  const auto keeps = [](const std::string& release, const std::string& capability) {
    return Running({"/usr/bin/env", "bash", "-euc", R"(
                      source "$0/toolkit.sh"
                      nvidia-smi() { echo "$CAPABILITY"; }
                      nvcc_release() { echo "$RELEASE"; }
                      has_usable_nvcc 13.0)",
                    source_path("scripts/lib")},
                   {{"RELEASE", release}, {"CAPABILITY", capability}})
               .finish()
               .status == 0;
  };
  EXPECT_TRUE(keeps("12.0", "9.0"));
  EXPECT_FALSE(keeps("11.8", "9.0"));
  EXPECT_FALSE(keeps("12.0", "10.0"));
  EXPECT_FALSE(keeps("12.6", "12.0"));
  EXPECT_TRUE(keeps("12.8", "12.0"));
  EXPECT_FALSE(keeps("12.8", "10.3"));
  EXPECT_FALSE(keeps("12.9", "11.0"));
}

TEST(DefaultArchitectures, HaveJetsonsOwnOnArmOnly) {
  const Scratch scratch;
  const std::string script =
      scratch.write("show.cmake", "include(\"" + source_path("scripts/cmake/architectures.cmake") +
                                      "\")\nmessage(\"${cudaprobe_gpu_code}\")\n");
  const auto built_on = [&](const std::string& processor) {
    return Running(
               {CUDAPROBE_CMAKE, "-DCUDAToolkit_VERSION=13.0", "-DCMAKE_SYSTEM_PROCESSOR=" + processor, "-P", script})
        .finish()
        .err;
  };
  EXPECT_THAT(built_on("aarch64"), AllOf(HasSubstr("sm_86,sm_87"), HasSubstr("sm_110")));
  EXPECT_THAT(built_on("x86_64"), AllOf(HasSubstr("sm_86"), Not(HasSubstr("sm_87"))));
}

}  // namespace
}  // namespace cudaprobe::test
