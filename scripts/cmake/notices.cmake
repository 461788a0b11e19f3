# The program holds code from libraries whose licences ask for their notices to travel with it. Each notice is the one
# that was installed beside the library.

# `config_dir` is where find_package found the library.
function(cudaprobe_install_notice library config_dir debian_package)
  string(REGEX REPLACE "/(share|lib|lib64)/.*" "" prefix "${config_dir}")
  find_file(CUDAPROBE_${library}_NOTICE
    NAMES doc/${debian_package}/copyright licenses/${library}/LICENSE
    PATHS "${prefix}/share" NO_DEFAULT_PATH
    DOC "The licence of ${library}, to install with the program")
  if(CUDAPROBE_${library}_NOTICE)
    file(REAL_PATH "${CUDAPROBE_${library}_NOTICE}" notice)
    install(FILES "${notice}" DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${library}.txt)
  else()
    install(CODE "message(WARNING \"No licence of ${library} was found. To pass this build on to others, \
configure with -DCUDAPROBE_${library}_NOTICE=FILE.\")")
  endif()
endfunction()

cudaprobe_install_notice(CLI11 "${CLI11_DIR}" libcli11-dev)
cudaprobe_install_notice(nlohmann_json "${nlohmann_json_DIR}" nlohmann-json3-dev)
cudaprobe_install_notice(fmt "${fmt_DIR}" libfmt-dev)
cudaprobe_install_notice(spdlog "${spdlog_DIR}" libspdlog-dev)
