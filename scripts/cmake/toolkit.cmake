# Finds nvcc, nvml.h and CUPTI's headers.

# scripts/setup.sh puts what the system lacks here.
set(local_prefix ${PROJECT_SOURCE_DIR}/.deps/env)
set(local_nvml ${PROJECT_SOURCE_DIR}/.deps/nvml)
set(local_cupti ${PROJECT_SOURCE_DIR}/.deps/cupti)
list(APPEND CMAKE_PREFIX_PATH ${local_prefix})

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CUDAPROBE_NVCC nvcc PATHS /usr/local/cuda/bin /opt/cuda/bin)
  if(NOT CUDAPROBE_NVCC)
    message(FATAL_ERROR "nvcc was not found. Install the CUDA Toolkit, or let scripts/quickstart.sh do it.")
  endif()
  set(CMAKE_CUDA_COMPILER ${CUDAPROBE_NVCC} CACHE FILEPATH "CUDA compiler")
endif()

# Otherwise nvcc takes the first gcc on PATH, which may be newer than it accepts.
if(CMAKE_CUDA_COMPILER STREQUAL "${local_prefix}/bin/nvcc" AND NOT DEFINED ENV{CUDAHOSTCXX})
  set(CMAKE_CUDA_HOST_COMPILER ${local_prefix}/bin/g++ CACHE FILEPATH "The compiler that nvcc calls")
endif()

if(NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "CUDA architectures; OFF takes those in architectures.cmake")
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12.0 REQUIRED)

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

file(GLOB local_nvml_includes ${local_nvml}/targets/*/include)
find_path(CUDAPROBE_NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${local_nvml_includes})
if(NOT CUDAPROBE_NVML_INCLUDE_DIR)
  message(WARNING "nvml.h was not found, so this build cannot read the PCIe link or the GPU's health. "
                  "scripts/setup.sh installs the header.")
endif()

file(GLOB local_cupti_includes ${local_cupti}/targets/*/include)
find_path(CUDAPROBE_CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
  ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include ${local_cupti_includes} ${local_cupti}/include)
if(NOT CUDAPROBE_CUPTI_INCLUDE_DIR)
  message(FATAL_ERROR "cupti.h was not found. Install the toolkit's cuda-cupti-dev package, or let scripts/setup.sh do it.")
endif()
