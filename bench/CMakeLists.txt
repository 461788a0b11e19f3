find_package(benchmark 1.6 REQUIRED)

add_executable(cudaprobe-bench main.cpp)
target_link_libraries(cudaprobe-bench PRIVATE cudaprobe_probes benchmark::benchmark cudaprobe_warnings)
