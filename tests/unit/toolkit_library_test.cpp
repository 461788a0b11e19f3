#include "cuda/toolkit_library.hpp"

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include "run/case.hpp"
#include "support/paths.hpp"

namespace cudaprobe::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(ToolkitLibrary, ALaterToolkitServesWhereTheDriverRunsIt) {
  if (CUDART_VERSION >= 13000) {
    EXPECT_THAT(usable_majors(14000), ElementsAre(13));
    return;
  }
  EXPECT_THAT(usable_majors(12090), ElementsAre(12));
  for (const int driver_version : {0, 13000, 14000}) {
    EXPECT_THAT(usable_majors(driver_version), ElementsAre(12, 13));
  }
}

TEST(ToolkitLibrary, TakesTheFirstNameThatLoadsFromAnyFolder) {
  const Scratch scratch;
  scratch.write("near/libpart.so.1", "not a library");
  for (const std::string file : {"far/libpart.so.2", "near/libpart.so.3"}) {
    scratch.write(file, contents_of(build_path("standins/cupti/libcupti.so.1")));
  }
  const SharedLibrary library({"libpart.so.1", "libpart.so.2", "libpart.so.3"},
                              {scratch.path("near"), scratch.path("far")}, "");
  EXPECT_EQ(library.path(), scratch.path("far/libpart.so.2"));
}

TEST(ToolkitLibrary, RefusalNamesEachFileTheOneThatIsBrokenAndWhatToInstall) {
  const Scratch scratch;
  const std::string broken = scratch.write("libpart.so.1", "not a library");
  const SharedLibrary library({"libpart.so.1", "libpart.so.2"}, {scratch.path()}, "install it");
  EXPECT_THAT([&] { library.require<void()>("call"); },
              ::testing::ThrowsMessage<Refusal>(
                  AllOf(HasSubstr("libpart.so.1 or libpart.so.2"), HasSubstr(broken), HasSubstr("; install it"))));
}

TEST(ToolkitLibrary, AMissingOneIsNamedWithItsPipCommand) {
  const SharedLibrary library = open_toolkit_library({"Part", "libpart", "libpart-more", "cuda-part", "cuda-part"});
  const char* const command =
      CUDART_VERSION < 13000 ? "'pip install nvidia-cuda-part-cu12'" : "'pip install nvidia-cuda-part~=13.0'";
  EXPECT_THAT([&] { library.require<void()>("call"); },
              ::testing::ThrowsMessage<Refusal>(AllOf(HasSubstr("libpart.so.1"), HasSubstr(command))));
}

}  // namespace
}  // namespace cudaprobe::test
