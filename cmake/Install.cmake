# The component "program" is a user's copy, and "wheel" is the folder _native of the Python package.
install(TARGETS onnxsplit_cli COMPONENT program)
install(FILES README.md LICENSE TYPE DOC COMPONENT program)
install(DIRECTORY docs TYPE DOC COMPONENT program)
install(FILES third_party/NOTICES.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party COMPONENT program)
install(TARGETS onnxsplit_cli onnxsplit_core DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL)

if(ONNXSPLIT_BUILD_LIBRARY)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/onnxsplit)
  install(TARGETS onnxsplit EXPORT onnxsplit COMPONENT program)
  install(DIRECTORY include/ TYPE INCLUDE COMPONENT program)
  install(EXPORT onnxsplit NAMESPACE onnxsplit:: FILE onnxsplitConfig.cmake DESTINATION ${package_dir} COMPONENT program)
  write_basic_package_version_file(onnxsplitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES ${PROJECT_BINARY_DIR}/onnxsplitConfigVersion.cmake DESTINATION ${package_dir} COMPONENT program)
  set(library onnxsplit)
endif()

# The program writes its own manual and completion.
if(NOT CMAKE_CROSSCOMPILING)
  foreach(text manual completion)
    install(CODE "execute_process(COMMAND \"$<TARGET_FILE:onnxsplit_cli>\" --print-${text}
                  OUTPUT_FILE \"${PROJECT_BINARY_DIR}/${text}\" COMMAND_ERROR_IS_FATAL ANY)" COMPONENT program)
  endforeach()
  install(FILES ${PROJECT_BINARY_DIR}/manual RENAME onnxsplit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
          COMPONENT program)
  install(FILES ${PROJECT_BINARY_DIR}/completion RENAME onnxsplit
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT program)
endif()

if(NOT ONNXSPLIT_SOURCES)
  set_target_properties(onnxsplit_cli ${library} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  return()
endif()

# A copy has its ONNX Runtime in lib/onnxsplit.
set(runtime_path "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/../lib/onnxsplit")
set_target_properties(onnxsplit_cli ${library} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${runtime_path}")
if(NOT CMAKE_CROSSCOMPILING)
  # conda-forge's compiler adds its environment to the search path, and an installed copy must not look there.
  set(prefix "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}")
  foreach(file bin/onnxsplit lib/libonnxsplit.so.${PROJECT_VERSION})
    install(CODE "file(RPATH_SET FILE \"${prefix}/${file}\" NEW_RPATH \"${runtime_path}\")" COMPONENT program)
  endforeach()
  foreach(file onnxsplit onnxsplit_core.so)
    install(CODE "file(RPATH_REMOVE FILE \"${prefix}/${file}\")" COMPONENT wheel EXCLUDE_FROM_ALL)
  endforeach()
endif()
