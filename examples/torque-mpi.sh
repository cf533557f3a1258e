#!/bin/bash
#PBS -N mpi
#PBS -l nodes=2:ppn=4:ib,walltime=00:05:00
#PBS -j oe
echo "Torque job $PBS_JOBID has $PBS_NP slots on $(sort -u "$PBS_NODEFILE" | xargs)"
sleep 1
