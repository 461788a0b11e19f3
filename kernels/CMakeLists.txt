cudaprobe_layer(kernels ${CMAKE_CURRENT_SOURCE_DIR} CUDA::cudart_static)
# CUDA loads each file's kernels on first use, so small files keep start-up short.
set_target_properties(cudaprobe_kernels PROPERTIES UNITY_BUILD OFF)
