cmake_minimum_required(VERSION 3.25)
project(oneq VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The build tree's bin folder works like an installed one.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers that name only some fields are the house style.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 raises it falsely for a literal added to a string (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
add_link_options(-Wl,--gc-sections)
add_compile_definitions(ONEQ_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(pegtl REQUIRED)
find_library(BOOST_JSON libboost_json.a REQUIRED)
pkg_check_modules(mpack REQUIRED mpack)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(edit REQUIRED IMPORTED_TARGET libedit)

# A folder's sources are one library, which may include only the libraries named here.
function(oneq_library name folders)
  list(TRANSFORM folders APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${folders})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

oneq_library(model model)
oneq_library(base base model)
oneq_library(encoding encoding model Boost::headers ${mpack_LIBRARIES})
oneq_library(parsers parsers model Boost::headers taocpp::pegtl)
oneq_library(protocol protocol base encoding)
oneq_library(db db encoding SQLite::SQLite3)
oneq_library(core daemon/core model)
oneq_library(scheduler daemon/scheduler core)
oneq_library(io daemon/io protocol)
oneq_library(agent daemon/agent io parsers PkgConfig::hwloc)
oneq_library(compat "compat;compat/pbs;compat/maui;compat/sge;compat/native" protocol parsers scheduler db ${BOOST_JSON})
target_precompile_headers(compat PRIVATE <algorithm> <chrono> <deque> <functional> <map> <memory> <queue> <set> <string> <unordered_map> <variant> <fmt/format.h>)
oneq_library(client compat/client compat)
oneq_library(server daemon/server compat io)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(oneq ${cli_sources})
target_link_libraries(oneq server agent client CLI11::CLI11 PkgConfig::edit)

# Loading shared libraries would take longer than all the rest of a submission. Only the parts of the libraries that
# a command uses are linked in, and SQLite is not among them.
add_executable(qsub compat/client/main/main.cpp)
target_link_libraries(qsub $<TARGET_FILE:client> $<TARGET_FILE:compat> protocol parsers)
add_dependencies(qsub client)
target_link_options(qsub PRIVATE -static)

include(packaging/commands.cmake)

option(ONEQ_TESTS "Build the tests" OFF)
if(ONEQ_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
