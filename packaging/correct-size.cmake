# CPack counts each link at the size of its target, and so states thirty times the room that the package takes.
if(CPACK_GENERATOR STREQUAL DEB)
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_QUIET COMMAND sh -ec [[
    dpkg-deb --raw-extract "$0" "$0.files"
    sed -i "s/^Installed-Size:.*/Installed-Size: $(du -sk "$0.files" | cut -f1)/" "$0.files/DEBIAN/control"
    dpkg-deb --root-owner-group -Zgzip --build "$0.files" "$0"
    rm -r "$0.files"]] ${CPACK_PACKAGE_FILES})
endif()
