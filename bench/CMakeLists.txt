find_package(benchmark 1.6 REQUIRED)

add_executable(cudaprobe-bench main.cpp)
target_link_libraries(cudaprobe-bench PRIVATE cudaprobe_app benchmark::benchmark cudaprobe_warnings)

add_executable(cudaprobe-matmul-bench matmul.cpp matmul_fit.cpp)
target_link_libraries(cudaprobe-matmul-bench PRIVATE cudaprobe_app CLI11::CLI11)
cudaprobe_self_contained(cudaprobe-matmul-bench)

add_executable(cudaprobe-fleet-bench fleet.cpp)
target_link_libraries(cudaprobe-fleet-bench PRIVATE cudaprobe_run benchmark::benchmark cudaprobe_warnings)
target_compile_definitions(cudaprobe-fleet-bench PRIVATE
  CUDAPROBE_PROGRAM="$<TARGET_FILE:cudaprobe>"
  CUDAPROBE_RECORDED_RUN="${PROJECT_SOURCE_DIR}/examples/h200.json")
add_dependencies(cudaprobe-fleet-bench cudaprobe)

if(CUDAPROBE_TESTS)
  add_executable(cudaprobe-profile-bench profile.cpp)
  target_link_libraries(cudaprobe-profile-bench PRIVATE cudaprobe_run benchmark::benchmark cudaprobe_warnings)
  target_compile_definitions(cudaprobe-profile-bench PRIVATE
    CUDAPROBE_PROGRAM="$<TARGET_FILE:cudaprobe>" WASTEFUL_PROGRAM="$<TARGET_FILE:wasteful_program>")
  add_dependencies(cudaprobe-profile-bench cudaprobe wasteful_program)
endif()
