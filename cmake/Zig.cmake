# A toolchain file: zig at ONNXSPLIT_ZIG compiles for ONNXSPLIT_TRIPLE, such as x86_64-windows-gnu, on any system.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ONNXSPLIT_ZIG ONNXSPLIT_TRIPLE)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${ONNXSPLIT_TRIPLE})
if(ONNXSPLIT_TRIPLE MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
elseif(ONNXSPLIT_TRIPLE MATCHES macos)
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_INSTALL_NAME_TOOL unused)  # CMake insists on one
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()

set(CMAKE_C_COMPILER "${ONNXSPLIT_ZIG}" cc -target ${ONNXSPLIT_TRIPLE})
set(CMAKE_CXX_COMPILER "${ONNXSPLIT_ZIG}" c++ -target ${ONNXSPLIT_TRIPLE})
foreach(language C CXX)
  # Unasked, zig adds debug information, and a sanitizer to code that is not optimized.
  set(CMAKE_${language}_FLAGS_INIT "-O2 -g0 -fno-sanitize=undefined")
  set(CMAKE_${language}_ARCHIVE_CREATE "\"${ONNXSPLIT_ZIG}\" ar qcs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_APPEND "\"${ONNXSPLIT_ZIG}\" ar qs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL Darwin)
  # With modules, Apple's math.h takes a part of float.h in a way that hides the rest.
  string(APPEND CMAKE_CXX_FLAGS_INIT " -fno-cxx-modules")
endif()
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
# Zig builds its C++ library anew for each level of optimizing that it links at.
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-O2 -s")
endforeach()
