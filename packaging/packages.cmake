# What is installed beside the programs, and the packages that `cpack` makes of it all.
set(manuals ${PROJECT_BINARY_DIR}/manuals)
add_custom_command(OUTPUT ${manuals}/oneq
  COMMAND oneq write-manuals ${manuals}
  COMMAND sed -e "/# WORDS/{r ${manuals}/completion-words" -e "d}" ${CMAKE_CURRENT_LIST_DIR}/completion > ${manuals}/oneq
  DEPENDS oneq ${CMAKE_CURRENT_LIST_DIR}/completion VERBATIM)
add_custom_target(manuals ALL DEPENDS ${manuals}/oneq)

install(DIRECTORY ${manuals}/man1 DESTINATION share/man)
install(FILES ${manuals}/oneq DESTINATION share/bash-completion/completions)
foreach(command qsub ${commands})
  oneq_link(share/bash-completion/completions ${command} oneq)
endforeach()
install(FILES packaging/oneq-server.service packaging/oneq-agent.service DESTINATION lib/systemd/system)
install(DIRECTORY packaging/opennebula examples DESTINATION share/oneq USE_SOURCE_PERMISSIONS)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/oneq)
install(DIRECTORY docs DESTINATION share/doc/oneq)

# An RPATH, unlike a RUNPATH, also serves the bundled libraries' own needs.
set_target_properties(oneq PROPERTIES INSTALL_RPATH $ORIGIN/../lib/oneq)
target_link_options(oneq PRIVATE LINKER:--disable-new-dtags)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/bundle-libraries.cmake)
set(CPACK_POST_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/correct-size.cmake)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The oneq developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "One batch server for Torque/Maui, PBS Pro and Grid Engine jobs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Runs the scripts and site files of all three unchanged, on one scheduler.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS curl)
# They have commands or libraries of the same names.
set(CPACK_DEBIAN_PACKAGE_CONFLICTS "gridengine-client, gridengine-drmaa1.0, gridengine-drmaa-dev, libtorque2, \
libtorque2-dev, openpbs-client, openpbs-execution, openpbs-server, slurm-wlm-torque, torque-client, torque-client-x11")
# So that Debian's DRMAA bindings stay installed.
set(CPACK_DEBIAN_PACKAGE_PROVIDES "gridengine-drmaa1.0, gridengine-drmaa-dev")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/debian/*)
include(CPack)
