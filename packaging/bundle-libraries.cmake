# Those who unpack the tarball cannot install packages, so it carries every library but the C and C++ runtimes.
if(CPACK_GENERATOR STREQUAL TGZ)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${CPACK_TEMPORARY_DIRECTORY}/bin/oneq RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libgcc_s|libstdc\\+\\+)\\.so")
  file(COPY ${libraries} DESTINATION ${CPACK_TEMPORARY_DIRECTORY}/lib/oneq FOLLOW_SYMLINK_CHAIN)
endif()
