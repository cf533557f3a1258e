# The q-commands are links to qsub. Those under libexec/oneq/DIALECT/bin always answer in that dialect.
set(commands
  canceljob checkjob checknode diagnose pbs_tmrsh pbsdsh pbsnodes qacct qalter qconf qdel qdisable qenable qhold qhost qlogin
  qmgr qmod qmove qorder qquota qrdel qrerun qresub qrls qrsh qrun qselect qsig qstart qstat qstop qterm qrstat qrsub
  pbs_rdel pbs_rstat pbs_rsub releaseres setres showbf showq showres showstart tracejob)

install(TARGETS oneq qsub RUNTIME DESTINATION bin)

function(oneq_link folder name target)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
endfunction()

foreach(command IN LISTS commands)
  oneq_link(bin ${command} qsub)
endforeach()
foreach(dialect torque pbspro sge)
  foreach(command qsub ${commands})
    oneq_link(libexec/oneq/${dialect}/bin ${command} ../../../../bin/qsub)
  endforeach()
endforeach()
