include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/onnxsplit)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(onnxsplit_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(onnxsplit onnxsplit_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS onnxsplit EXPORT onnxsplit)
install(TARGETS onnxsplit_cli)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES third_party/NOTICES.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party)

install(EXPORT onnxsplit NAMESPACE onnxsplit:: FILE onnxsplitConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(onnxsplitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/onnxsplitConfigVersion.cmake DESTINATION ${package_dir})

# The program writes its own manual and completion.
foreach(text manual completion)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:onnxsplit_cli>\" --print-${text}
                OUTPUT_FILE \"${PROJECT_BINARY_DIR}/${text}\" COMMAND_ERROR_IS_FATAL ANY)")
endforeach()
install(FILES ${PROJECT_BINARY_DIR}/manual RENAME onnxsplit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/completion RENAME onnxsplit
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(ONNXSPLIT_BUNDLE)
  # The bundle sets the search paths itself. CMake would pad them with empty entries, which mean the current folder.
  set_target_properties(onnxsplit onnxsplit_cli PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${PROJECT_BINARY_DIR}/src")
  find_file(ONNXSPLIT_ONNXRUNTIME_LIBRARY libonnxruntime.so.1 PATH_SUFFIXES lib REQUIRED)
  configure_file(cmake/Bundle.cmake.in Bundle.cmake.in @ONLY)
  file(GENERATE OUTPUT Bundle.cmake INPUT ${PROJECT_BINARY_DIR}/Bundle.cmake.in)
  install(SCRIPT ${PROJECT_BINARY_DIR}/Bundle.cmake)
  # A program that an older compiler builds needs the newer C++ runtime too.
  target_link_libraries(onnxsplit INTERFACE
    "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/onnxsplit/libstdc++.so.6>")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME onnxsplit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
