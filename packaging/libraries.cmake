# The C libraries that other programs link against.

# They take their code from the commands' own libraries. Hidden symbols keep that as fast as it is in a program.
set_target_properties(model base encoding parsers protocol compat client PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

function(oneq_c_library name version header)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(GET header STEM prefix)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} SHARED ${sources})
  string(REGEX MATCH "^[0-9]+" major ${version})
  set_target_properties(${name} PROPERTIES VERSION ${version} SOVERSION ${major} PUBLIC_HEADER ${header}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  # Only the C functions are exported, so that nothing collides with the host program's own C++.
  file(CONFIGURE OUTPUT ${name}.exports CONTENT "{ global: ${prefix}_*; local: *; };\n")
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${PROJECT_BINARY_DIR}/${name}.exports LINKER:-z,nodelete)
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name} LIBRARY DESTINATION lib PUBLIC_HEADER DESTINATION include)
  configure_file(${header} include/${prefix}.h COPYONLY)
endfunction()

oneq_c_library(drmaa 1.0 compat/drmaa/drmaa.h $<TARGET_FILE:client> $<TARGET_FILE:compat> protocol parsers)
add_dependencies(drmaa client)
oneq_c_library(torque 2.0.0 compat/tm/tm.h base)
