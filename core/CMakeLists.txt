set(core ${CMAKE_CURRENT_SOURCE_DIR})

cudaprobe_layer(model ${core}/model fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_compile_definitions(cudaprobe_model PRIVATE CUDAPROBE_VERSION="${PROJECT_VERSION}")

cudaprobe_layer(io ${core}/io cudaprobe_model)
# spdlog's own header-only target would link the shared fmt.
target_include_directories(cudaprobe_io SYSTEM PRIVATE
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(cudaprobe_io PRIVATE SPDLOG_FMT_EXTERNAL)

cudaprobe_layer(analysis ${core}/analysis cudaprobe_model)
cudaprobe_layer(render ${core}/render cudaprobe_analysis)
cudaprobe_layer(run ${core}/run cudaprobe_io Threads::Threads)

cudaprobe_layer(cuda ${core}/cuda cudaprobe_kernels cudaprobe_run cudaprobe_analysis ${CMAKE_DL_LIBS})
target_compile_definitions(cudaprobe_cuda PRIVATE CUDAPROBE_TOOLKIT_BIN="${CUDAToolkit_BIN_DIR}")
if(CUDAPROBE_NVML_INCLUDE_DIR)
  target_include_directories(cudaprobe_cuda SYSTEM PRIVATE ${CUDAPROBE_NVML_INCLUDE_DIR})
endif()

cudaprobe_layer(source ${core}/source cudaprobe_cuda)
cudaprobe_layer(probes ${core}/probes cudaprobe_source)
