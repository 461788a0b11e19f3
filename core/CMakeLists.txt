set(core ${CMAKE_CURRENT_SOURCE_DIR})

cudaprobe_layer(model ${core}/model fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_definitions(cudaprobe_model PRIVATE CUDAPROBE_VERSION="${PROJECT_VERSION}")

cudaprobe_layer(io ${core}/io cudaprobe_model)
# spdlog's own header-only target would link the shared fmt.
target_include_directories(cudaprobe_io SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(cudaprobe_io PRIVATE SPDLOG_FMT_EXTERNAL)

cudaprobe_layer(render ${core}/render cudaprobe_model)
cudaprobe_layer(run ${core}/run cudaprobe_io Threads::Threads)
cudaprobe_layer(judge ${core}/judge cudaprobe_run)
cudaprobe_layer(launch_spec ${core}/launch_spec cudaprobe_io)

# The library that runs inside the user's program. cudaprobe carries it within itself, and so stays one file.
set_target_properties(cudaprobe_model cudaprobe_io cudaprobe_launch_spec PROPERTIES POSITION_INDEPENDENT_CODE ON)
cudaprobe_layer(inject ${core}/inject MODULE cudaprobe_launch_spec Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(cudaprobe_inject SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${CUDAPROBE_CUPTI_INCLUDE_DIR})
cudaprobe_self_contained(cudaprobe_inject)
target_link_options(cudaprobe_inject PRIVATE -s LINKER:--version-script=${core}/inject/exports.map)

cudaprobe_layer(cuda ${core}/cuda cudaprobe_kernels cudaprobe_run ${CMAKE_DL_LIBS})
# On another machine these folders are missing, or someone else's.
if(NOT CUDAPROBE_GLIBC)
  target_compile_definitions(cudaprobe_cuda PRIVATE
    CUDAPROBE_TOOLKIT_BIN="${CUDAToolkit_BIN_DIR}" CUDAPROBE_CUPTI_INCLUDE_DIR="${CUDAPROBE_CUPTI_INCLUDE_DIR}")
endif()
target_include_directories(cudaprobe_cuda SYSTEM PRIVATE ${CUDAPROBE_CUPTI_INCLUDE_DIR})
if(CUDAPROBE_NVML_INCLUDE_DIR)
  target_include_directories(cudaprobe_cuda SYSTEM PRIVATE ${CUDAPROBE_NVML_INCLUDE_DIR})
endif()

cudaprobe_layer(probes ${core}/probes cudaprobe_cuda cudaprobe_judge cudaprobe_render)
# A unity build compiles each probe's folder on its own, so that probes need not mind each other's private names.
set_target_properties(cudaprobe_probes PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(probe_sources cudaprobe_probes SOURCES)
foreach(source IN LISTS probe_sources)
  file(RELATIVE_PATH relative ${core}/probes ${source})
  string(REGEX MATCH "^[^/]+/" folder ${relative})
  string(MAKE_C_IDENTIFIER "probes/${folder}" group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

set(embedding ${core}/probes/sweep/capture/injected_library.cpp)
set_source_files_properties(${embedding} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS CUDAPROBE_INJECTED_LIBRARY="$<TARGET_FILE:cudaprobe_inject>"
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/libcudaprobe_inject.so)
