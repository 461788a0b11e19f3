find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(fuzz)

# Optimising test code takes longer than running it.
add_compile_options(-O0)

cudaprobe_layer(support ${CMAKE_CURRENT_SOURCE_DIR}/support cudaprobe_run cudaprobe_launch cudaprobe_trace GTest::gmock GTest::gtest)
find_file(CUDAPROBE_STUB_DRIVER libcuda.so NO_DEFAULT_PATH PATH_SUFFIXES stubs
  PATHS ${CUDAToolkit_LIBRARY_DIR} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
target_compile_definitions(cudaprobe_support PRIVATE
  CUDAPROBE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  CUDAPROBE_BINARY_DIR="${PROJECT_BINARY_DIR}"
  CUDAPROBE_STUB_DRIVER="${CUDAPROBE_STUB_DRIVER}")

# Libraries that only fail, in the ways that their environment variables ask for.
add_custom_target(all_standins)
function(cudaprobe_standin name library folder)
  add_library(${name} MODULE standins/${name}.cpp)
  target_link_libraries(${name} PRIVATE cudaprobe_warnings)
  target_include_directories(${name} SYSTEM PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${library} SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_dependencies(all_standins ${name})
endfunction()

cudaprobe_standin(failing_driver cuda standins ${CUDAToolkit_INCLUDE_DIRS})
cudaprobe_standin(host_memory_driver cuda standins/host_memory ${CUDAToolkit_INCLUDE_DIRS})
target_link_options(host_memory_driver PRIVATE LINKER:-soname,libcudaprobe_driver.so)
cudaprobe_standin(calling_program program standins/program ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(calling_program PRIVATE -gdwarf-4)
cudaprobe_standin(refusing_cupti cupti standins/cupti ${CUDAPROBE_CUPTI_INCLUDE_DIR})
if(CUDAPROBE_NVML_INCLUDE_DIR)
  cudaprobe_standin(scripted_nvml nvidia-ml standins/nvml ${CUDAPROBE_NVML_INCLUDE_DIR})
  cudaprobe_standin(linked_nvml nvidia-ml standins/linked_nvml ${CUDAPROBE_NVML_INCLUDE_DIR})
endif()

function(cudaprobe_test_suite name)
  cmake_parse_arguments(suite "" "" "LINKS;PROPERTIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE cudaprobe_support GTest::gtest_main cudaprobe_warnings ${suite_LINKS})
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${name} TIMEOUT 300 ${suite_PROPERTIES})
endfunction()

cudaprobe_test_suite(unit LINKS cudaprobe_app cudaprobe_inject)
cudaprobe_test_suite(cli LINKS util)
if(CMAKE_CUDA_ARCHITECTURES)
  set(has_default_architectures false)
else()
  set(has_default_architectures true)
endif()
math(EXPR toolkit_version "${CUDAToolkit_VERSION_MAJOR} * 100 + ${CUDAToolkit_VERSION_MINOR}")
target_compile_definitions(cli_tests PRIVATE
  CUDAPROBE_CMAKE="${CMAKE_COMMAND}"
  CUDAPROBE_NVCC="${CMAKE_CUDA_COMPILER}"
  CUDAPROBE_NVRTC="${CUDA_nvrtc_LIBRARY}"
  CUDAPROBE_CPACK="${CMAKE_CPACK_COMMAND}"
  CUDAPROBE_TOOLKIT_VERSION=${toolkit_version}
  CUDAPROBE_IS_SANITIZED=$<IF:$<BOOL:${CUDAPROBE_SANITIZE}>,true,false>
  CUDAPROBE_HAS_DEFAULT_ARCHITECTURES=${has_default_architectures})
cudaprobe_test_suite(gpu LINKS cudaprobe_app PROPERTIES RESOURCE_LOCK gpu)
add_dependencies(unit_tests all_standins)
add_dependencies(cli_tests cudaprobe all_standins)
add_dependencies(gpu_tests cudaprobe all_standins)

# Traces are mostly padding, so they are kept compressed.
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/data/traces/events.tar.xz DESTINATION ${PROJECT_BINARY_DIR}/traces)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS data/traces/events.tar.xz)

# A ready-made cubin for `sweep FILE`.
add_custom_command(OUTPUT increment.cubin DEPENDS data/increment.ptx VERBATIM
  COMMAND ${CMAKE_CUDA_COMPILER} -cubin -arch=sm_90 ${CMAKE_CURRENT_SOURCE_DIR}/data/increment.ptx -o increment.cubin)
add_custom_target(increment_cubin DEPENDS increment.cubin)
add_dependencies(cudaprobe_support increment_cubin)

add_executable(captured_program programs/captured_program.cu)
target_link_libraries(captured_program PRIVATE Threads::Threads cudaprobe_warnings)
set_target_properties(captured_program PROPERTIES CUDA_ARCHITECTURES "75-virtual;90-real")
add_dependencies(gpu_tests captured_program)

# With debug information, so that `profile` can name its lines.
add_executable(wasteful_program programs/wasteful_program.cu)
target_link_libraries(wasteful_program PRIVATE Threads::Threads cudaprobe_warnings)
target_compile_options(wasteful_program PRIVATE -g -Xcompiler=-O2)
set_target_properties(wasteful_program PROPERTIES CUDA_ARCHITECTURES "75-virtual;90-real" UNITY_BUILD OFF)
set(forms ptx machine_code)
set(form_architectures 75-virtual 90)
foreach(form architecture IN ZIP_LISTS forms form_architectures)
  add_library(long_kernel_${form} OBJECT programs/long_kernel.cu)
  target_compile_definitions(long_kernel_${form} PRIVATE RUN=run_from_${form})
  set_target_properties(long_kernel_${form} PROPERTIES CUDA_ARCHITECTURES ${architecture} UNITY_BUILD OFF)
  target_link_libraries(wasteful_program PRIVATE long_kernel_${form})
endforeach()
add_dependencies(gpu_tests wasteful_program)
