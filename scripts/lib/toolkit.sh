# shellcheck shell=bash
# Chooses the CUDA Toolkit.

# The parts that the build needs, by conda-forge's names, and a compiler that every nvcc accepts.
# shellcheck disable=SC2034
conda_toolkit=(cuda-nvcc cuda-cudart-static cuda-driver-dev cuda-nvml-dev cuda-nvrtc-dev cuda-cupti-dev libcublas-dev
  'gxx=12')

# CUDA 13 cannot compile for anything older than Turing, though the last drivers for those GPUs report it.
has_gpu_older_than_turing() {
  grep -qE '^([3-6]\.|7\.[0-2])' <<<"$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null)"
}

# The toolkit that this machine's driver and GPUs can run. Without a driver, the current one.
suitable_toolkit() {
  local supported
  supported=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\.[0-9]*\).*/\1/p') || true
  case $supported in
    12.[0-3]) echo 12.2 ;;
    12.[45]) echo 12.4 ;;
    12.[67]) echo 12.6 ;;
    12.8) echo 12.8 ;;
    12.*) echo 12.9 ;;
    ? | ?.* | 1[01].*) fail "this driver supports only CUDA $supported. Upgrade it to version 525 or later." ;;
    *) if has_gpu_older_than_turing; then echo 12.9; else echo 13.0; fi ;;
  esac
}

# The first toolkit that can compile for every GPU here. An older one builds PTX that runs, but cannot sweep a file.
oldest_toolkit_for_gpus() {
  local capabilities
  capabilities=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || true
  if grep -qE '^(11\.|1[3-9]\.)' <<<"$capabilities"; then
    echo 13.0
  elif grep -qE '^1[02]\.[1-9]' <<<"$capabilities"; then
    echo 12.9
  elif grep -qE '^1[02]\.' <<<"$capabilities"; then
    echo 12.8
  else
    echo 12.0
  fi
}

# Such as 12.9, or nothing.
nvcc_release() {
  "${CUDACXX:-nvcc}" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p' || true
}

# has_usable_nvcc VERSION [exactly]: a driver also runs what other minor versions and older toolkits build.
has_usable_nvcc() {
  local release
  release=$(nvcc_release)
  [[ -n $release ]] || return 1
  if [[ -n ${2:-} ]]; then
    [[ $release == "$1" ]]
  else
    # What would be installed in its place always counts, even where a GPU is newer than both.
    ((${release%.*} <= ${1%.*})) &&
      { [[ $release == "$1" ]] || printf '%s\n' "$(oldest_toolkit_for_gpus)" "$release" | sort -C -V; }
  fi
}

# is_configured_for_nvcc BUILD_FOLDER
is_configured_for_nvcc() {
  grep -qs "CMAKE_CUDA_COMPILER_VERSION \"$(nvcc_release)\." "$1"/CMakeFiles/*/CMakeCUDACompiler.cmake
}
