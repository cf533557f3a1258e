# Nodes on demand and the status page. Their other tests are in cluster/ and unit/.
target_link_libraries(unit-tests providers web)

command_test(slurm/pilots ${PROJECT_SOURCE_DIR}/tests/slurm/cluster pilots)
set_tests_properties(slurm/pilots PROPERTIES SKIP_RETURN_CODE 77)
