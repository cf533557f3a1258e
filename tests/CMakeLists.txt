find_package(Catch2 2 REQUIRED)
include(Catch)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${unit_sources})
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(unit-tests PRIVATE -O0)
target_compile_definitions(unit-tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(unit-tests compat providers web Catch2::Catch2)
catch_discover_tests(unit-tests TEST_PREFIX "unit: ")

add_executable(cluster-simulation simulation/main.cpp)
set_target_properties(cluster-simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cluster-simulation server)
add_test(NAME "simulation: 500 seeds" COMMAND cluster-simulation 1 500)
add_test(NAME "simulation: a planted fault is caught" COMMAND cluster-simulation 1 20 --hasty-server)
set_tests_properties("simulation: a planted fault is caught" PROPERTIES PASS_REGULAR_EXPRESSION "acknowledged, and is lost")

# Compiled always, so that it cannot rot; only scripts/fuzz links it.
add_library(fuzz-entry OBJECT fuzz/main.cpp)
target_link_libraries(fuzz-entry parsers protocol)

function(command_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin)
endfunction()

file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} conformance/*/*.sh)
foreach(case IN LISTS cases)
  command_test(${case} ${CMAKE_CURRENT_SOURCE_DIR}/conformance/run ${CMAKE_CURRENT_SOURCE_DIR}/${case})
endforeach()
# It looks at a $TMPDIR whose name every other first job of Grid Engine's has too.
set_tests_properties(conformance/sge/job-environment.sh PROPERTIES RUN_SERIAL ON)

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} scenarios/* commands/* cluster/* clients/*)
list(FILTER scripts EXCLUDE REGEX "\\.(sh|c|h|py)$")
foreach(script IN LISTS scripts)
  command_test(${script} ${CMAKE_CURRENT_SOURCE_DIR}/as-quser ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endforeach()

command_test(packaged ${CMAKE_CURRENT_SOURCE_DIR}/as-quser ${CMAKE_CURRENT_SOURCE_DIR}/packaged ${PROJECT_BINARY_DIR})

# Real users and cgroups need real privilege, so these skip themselves without it.
foreach(script many-users many-hosts-many-users control-group)
  command_test(${script} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${script} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
command_test(slurm/pilots ${CMAKE_CURRENT_SOURCE_DIR}/slurm/cluster pilots)
set_tests_properties(slurm/pilots PROPERTIES SKIP_RETURN_CODE 77)
