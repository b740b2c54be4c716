# The language, warnings and sanitizers for one of our own targets.
function(onnxsplit_set_flags target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY "${ONNXSPLIT_BIN_DIR}")
  if(WIN32)
    target_compile_definitions(${target} PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS)
  endif()
  if(MSVC)
    target_compile_options(${target} PRIVATE /utf-8 /bigobj /permissive- /Zc:preprocessor)
    return()
  endif()

  # Designated initializers leave fields at their defaults on purpose.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
  # Arm would fuse a product with a sum, and round it otherwise. Its char has no sign.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fsigned-char)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # An RPATH, unlike a RUNPATH, also serves the libraries of libraries, and outranks LD_LIBRARY_PATH.
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags LINKER:--as-needed)
  endif()
  if(ONNXSPLIT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${ONNXSPLIT_SANITIZE} -fno-sanitize-recover=all -g1)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
      # With these, GCC cannot compare a function's address at compile time, which Abseil does.
      target_compile_options(${target} PRIVATE -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute)
    endif()
    target_compile_options(${target} PRIVATE "-include${PROJECT_SOURCE_DIR}/cmake/unsanitized_layouts.h")
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PRIVATE -fsanitize=${ONNXSPLIT_SANITIZE})
  endif()
endfunction()

function(onnxsplit_skip_optimizing target)
  target_compile_options(${target} PRIVATE $<IF:$<BOOL:${MSVC}>,/Od,-O0>)
endfunction()

# What is built from the pinned sources needs nothing but the system's C library. Zig links so by itself.
function(onnxsplit_seal target)
  if(ONNXSPLIT_SOURCES AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL LINKER:--gc-sections)
  endif()
endfunction()

# Compiles each folder of a target as one unit. Most of the time goes into the headers of protobuf, JSON and
# CLI11, so this is several times faster. Private names must then be unique within a folder.
# Further arguments are headers to precompile.
function(onnxsplit_build_by_folder target)
  if(ONNXSPLIT_UNITY_BUILD AND ARGN)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ONNXSPLIT_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
