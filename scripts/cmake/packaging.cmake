# `cmake --install`, and the tarball and .deb that `cpack` makes.
include(GNUInstallDirs)

install(TARGETS cudaprobe)
# conda-forge's GCC adds its own folder as an RPATH, from which another machine must not load libraries.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_BINDIR BASE_DIRECTORY "\${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE installed_in)
install(CODE "file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}${installed_in}/cudaprobe\")")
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
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Reports a GPU's limits and health, times start-up, transfers, launches, memory
and matmul, and finds the best block size for a kernel.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
find_program(CUDAPROBE_SHLIBDEPS dpkg-shlibdeps)
if(CUDAPROBE_SHLIBDEPS)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libc6)
endif()
include(CPack)
