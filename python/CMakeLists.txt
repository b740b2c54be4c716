# The extension module, and the rest of the wheel. tools/setup/wheel_backend.py drives this.
cmake_minimum_required(VERSION 3.26)
project(onnxsplit_python LANGUAGES CXX)

set(ONNXSPLIT_PREFIX "" CACHE PATH "Where onnxsplit is installed, with the libraries that it needs")
find_package(onnxsplit CONFIG REQUIRED PATHS "${ONNXSPLIT_PREFIX}" NO_DEFAULT_PATH)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
set(ONNXSPLIT_UNITY_BUILD ON)
include(../cmake/Flags.cmake)

# With nanobind's backend in a package of its own, one wheel serves every Python from 3.10 on.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS ${sources})
onnxsplit_set_flags(_core)
onnxsplit_build_by_folder(_core)
target_link_libraries(_core PRIVATE onnxsplit::onnxsplit)

install(FILES _onnxsplit_command.py DESTINATION .)
install(TARGETS _core DESTINATION onnxsplit)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/../tools/setup/vendor.py\"
  \"${ONNXSPLIT_PREFIX}\" \"\${CMAKE_INSTALL_PREFIX}/onnxsplit/$<TARGET_FILE_NAME:_core>\")")

set(licences "${SKBUILD_METADATA_DIR}/licenses/third_party")
install(DIRECTORY "${ONNXSPLIT_PREFIX}/share/doc/onnxsplit/third_party/" DESTINATION "${licences}"
        PATTERN NOTICES.md EXCLUDE PATTERN onnxruntime-cpp EXCLUDE)
install(FILES "${nanobind_DIR}/../../nanobind-${nanobind_VERSION}.dist-info/licenses/LICENSE"
        DESTINATION "${licences}/nanobind")
