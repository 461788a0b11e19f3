# Finds nvcc and nvml.h, and chooses the GPU architectures.

# scripts/setup.sh puts what the system lacks here.
set(local_prefix ${PROJECT_SOURCE_DIR}/.deps/env)
set(local_nvml ${PROJECT_SOURCE_DIR}/.deps/nvml)
list(APPEND CMAKE_PREFIX_PATH ${local_prefix})

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CUDAPROBE_NVCC nvcc PATHS /usr/local/cuda/bin /opt/cuda/bin)
  if(NOT CUDAPROBE_NVCC)
    message(FATAL_ERROR "nvcc was not found. Install the CUDA Toolkit, or let scripts/quickstart.sh do it.")
  endif()
  set(CMAKE_CUDA_COMPILER ${CUDAPROBE_NVCC} CACHE FILEPATH "CUDA compiler")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(choose_architectures ON)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12.0 REQUIRED)

if(choose_architectures)
  # Machine code also runs on later minor versions of its family; the sm_90 PTX serves every other newer GPU.
  set(architectures 75-real 80-real 86-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures" FORCE)
endif()
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

file(GLOB local_nvml_includes ${local_nvml}/targets/*/include)
find_path(CUDAPROBE_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${local_nvml_includes})
if(NOT CUDAPROBE_NVML_INCLUDE_DIR)
  message(WARNING "nvml.h was not found, so this build cannot read the PCIe link or the GPU's health. "
                  "scripts/setup.sh installs the header.")
endif()
