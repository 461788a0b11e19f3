# The GPUs that the kernels are built for, unless CMAKE_CUDA_ARCHITECTURES names others.
#
# Each entry is a version of PTX and the machine code made from it. nvcc spends most of its time parsing, once for each
# entry, so an entry is only worth adding where the kernels differ. Machine code also runs on later minor versions of
# its family, and the sm_90 PTX serves every other newer GPU.
if(CUDAToolkit_VERSION VERSION_LESS 13)
  set(cudaprobe_gpu_code "compute_60:sm_60" "compute_70:sm_70,sm_75")
else()
  set(cudaprobe_gpu_code "compute_75:sm_75")
endif()
list(APPEND cudaprobe_gpu_code "compute_80:sm_80,sm_86" "compute_90:compute_90,sm_90")
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  string(APPEND cudaprobe_gpu_code ",sm_100,sm_120")
endif()

function(cudaprobe_use_default_architectures target)
  list(TRANSFORM cudaprobe_gpu_code REPLACE "(.*):(.*)" "--generate-code=arch=\\1,code=[\\2]" OUTPUT_VARIABLE flags)
  target_compile_options(${target} PRIVATE ${flags} -Wno-deprecated-gpu-targets)
endfunction()
