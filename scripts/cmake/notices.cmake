# The program holds code from libraries whose licences ask for their notices to travel with it. Each notice is the one
# that was installed beside the library.

# conda leaves a package's licence in its cache, and records where.
function(cudaprobe_find_conda_licences result prefix library)
  string(TOLOWER ${library} package)
  file(GLOB records "${prefix}/conda-meta/${package}-[0-9]*.json")
  set(${result} "" PARENT_SCOPE)
  foreach(record IN LISTS records)
    file(READ "${record}" text)
    string(JSON folder ERROR_VARIABLE ignored GET "${text}" extracted_package_dir)
    set(${result} "${folder}/info/licenses" PARENT_SCOPE)
  endforeach()
endfunction()

# `config_dir` is where find_package found the library.
function(cudaprobe_install_notice library config_dir debian_package)
  string(REGEX REPLACE "/(share|lib|lib64)/.*" "" prefix "${config_dir}")
  cudaprobe_find_conda_licences(conda_licences "${prefix}" ${library})
  set(setting CUDAPROBE_${library}_NOTICE)
  find_file(${setting} NAMES doc/${debian_package}/copyright licenses/${library}/LICENSE LICENSE LICENSE.MIT
    PATHS ${conda_licences} "${prefix}/share" NO_DEFAULT_PATH
    DOC "The licence of ${library}, to install with the program")
  # A copy, since conda's cache may be emptied.
  set(notice ${PROJECT_BINARY_DIR}/notices/${library}.txt)
  if(EXISTS "${${setting}}")
    file(READ "${${setting}}" text)
    file(WRITE ${notice} "${text}")
  endif()
  if(EXISTS ${notice})
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices)
  elseif(CUDAPROBE_GLIBC)
    message(FATAL_ERROR "No licence of ${library} was found in conda's cache, and the packages must carry it. "
                        "Remove ${prefix}, and run scripts/package.sh again.")
  else()
    install(CODE "message(WARNING \"No licence of ${library} was found. To pass this build on to others, \
configure with -DCUDAPROBE_${library}_NOTICE=FILE.\")")
  endif()
endfunction()

cudaprobe_install_notice(CLI11 "${CLI11_DIR}" libcli11-dev)
cudaprobe_install_notice(nlohmann_json "${nlohmann_json_DIR}" nlohmann-json3-dev)
cudaprobe_install_notice(fmt "${fmt_DIR}" libfmt-dev)
cudaprobe_install_notice(spdlog "${spdlog_DIR}" libspdlog-dev)
