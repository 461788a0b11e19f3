cudaprobe_layer(kernels ${CMAKE_CURRENT_SOURCE_DIR} CUDA::cudart_static cudaprobe_base)
# CUDA loads each file's kernels on first use, so small files keep start-up short.
set_target_properties(cudaprobe_kernels PROPERTIES UNITY_BUILD OFF)
if(NOT CMAKE_CUDA_ARCHITECTURES)
  cudaprobe_use_default_architectures(cudaprobe_kernels)
endif()

# wgmma exists on sm_90a alone, so its files are built for that whatever the list of architectures says.
set(wgmma_sources ${CMAKE_CURRENT_SOURCE_DIR}/matmul/wgmma.cu ${CMAKE_CURRENT_SOURCE_DIR}/matmul/wgmma_flex.cu)
add_library(cudaprobe_wgmma OBJECT ${wgmma_sources})
set_target_properties(cudaprobe_wgmma PROPERTIES UNITY_BUILD OFF CUDA_ARCHITECTURES OFF)
target_compile_options(cudaprobe_wgmma PRIVATE -gencode=arch=compute_90a,code=sm_90a)
target_include_directories(cudaprobe_wgmma PRIVATE $<TARGET_PROPERTY:cudaprobe_kernels,INCLUDE_DIRECTORIES>)
target_link_libraries(cudaprobe_wgmma PRIVATE cudaprobe_warnings)

get_target_property(portable_sources cudaprobe_kernels SOURCES)
# core/inject builds its own kernels, since it has no CUDA runtime.
list(REMOVE_ITEM portable_sources ${wgmma_sources} ${CMAKE_CURRENT_SOURCE_DIR}/inject/memory_regions.cu)
set_target_properties(cudaprobe_kernels PROPERTIES SOURCES "${portable_sources}")
target_sources(cudaprobe_kernels PRIVATE $<TARGET_OBJECTS:cudaprobe_wgmma>)
