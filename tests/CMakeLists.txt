find_package(GTest REQUIRED)
include(GoogleTest)

# Optimising test code takes longer than running it.
add_compile_options(-O0)

cudaprobe_layer(support ${CMAKE_CURRENT_SOURCE_DIR}/support cudaprobe_run GTest::gmock GTest::gtest)
find_file(CUDAPROBE_STUB_DRIVER libcuda.so NO_DEFAULT_PATH PATH_SUFFIXES stubs
  PATHS ${CUDAToolkit_LIBRARY_DIR} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
target_compile_definitions(cudaprobe_support PRIVATE
  CUDAPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  CUDAPROBE_BINARY_DIR="${PROJECT_BINARY_DIR}"
  CUDAPROBE_STUB_DRIVER="${CUDAPROBE_STUB_DRIVER}")

# A driver that only fails, in the way that its environment variables ask for.
add_library(failing_driver MODULE standins/failing_driver.cpp)
target_link_libraries(failing_driver PRIVATE cudaprobe_warnings)
target_include_directories(failing_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(failing_driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standins)

function(cudaprobe_test_suite name)
  cmake_parse_arguments(suite "" "" "LINKS;PROPERTIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE cudaprobe_support GTest::gtest_main cudaprobe_warnings ${suite_LINKS})
  add_dependencies(${name}_tests cudaprobe failing_driver)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} TIMEOUT 300 ${suite_PROPERTIES})
endfunction()

cudaprobe_test_suite(unit LINKS cudaprobe_probes cudaprobe_render)
cudaprobe_test_suite(cli LINKS util)
cudaprobe_test_suite(gpu LINKS cudaprobe_probes PROPERTIES RESOURCE_LOCK gpu)

# A ready-made cubin for `sweep FILE`.
add_custom_command(OUTPUT increment.cubin DEPENDS data/increment.ptx VERBATIM
  COMMAND ${CMAKE_CUDA_COMPILER} -cubin -arch=sm_90 ${CMAKE_CURRENT_SOURCE_DIR}/data/increment.ptx -o increment.cubin)
add_custom_target(increment_cubin DEPENDS increment.cubin)
add_dependencies(cudaprobe_support increment_cubin)
