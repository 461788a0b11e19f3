# `cmake --install`, and the tarball, .deb and RPM that `cpack` makes.
include(GNUInstallDirs)

install(TARGETS cudaprobe)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)
include(${CMAKE_CURRENT_LIST_DIR}/notices.cmake)

# The program writes these itself, from the definitions that it parses its command line with.
function(cudaprobe_install_generated kind name destination)
  set(file ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(TARGET cudaprobe POST_BUILD COMMAND cudaprobe generate ${kind} > ${file} VERBATIM)
  install(FILES ${file} DESTINATION ${destination})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
cudaprobe_install_generated(man cudaprobe.1 ${CMAKE_INSTALL_MANDIR}/man1)
cudaprobe_install_generated(bash cudaprobe ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
cudaprobe_install_generated(zsh _cudaprobe ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
cudaprobe_install_generated(fish cudaprobe.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME cudaprobe-${PROJECT_VERSION}-cuda${CUDAToolkit_VERSION_MAJOR}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "cudaprobe" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Measures NVIDIA GPUs")
set(description "Reports a GPU's limits and health, times start-up, transfers, launches, memory
and matmul, and finds the best block size for a kernel.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "${description}")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# Without dpkg to ask, CPack would say i386.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
endif()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)

set(CPACK_RPM_PACKAGE_DESCRIPTION "${description}")
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_PACKAGE_GROUP Development/Tools)
set(CPACK_RPM_PACKAGE_VENDOR cudaprobe)
# Every rpm reads this, whatever the default of the one that builds.
set(CPACK_RPM_COMPRESSION_TYPE gzip)
# Other packages own these folders.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
  man man/man1 bash-completion bash-completion/completions zsh zsh/site-functions fish fish/vendor_completions.d)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/share/)

find_program(CUDAPROBE_SHLIBDEPS dpkg-shlibdeps)
if(CUDAPROBE_GLIBC)
  # The tools that work these out go by this machine's glibc, and cannot see the library within the program.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${CUDAPROBE_GLIBC})")
  set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${CUDAPROBE_GLIBC}")
  set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
elseif(CUDAPROBE_SHLIBDEPS)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libc6)
endif()
include(CPack)
