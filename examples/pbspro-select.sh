#!/bin/bash
#PBS -N select
#PBS -l select=1:ncpus=8:mem=100mb
#PBS -j oe
echo "PBS Pro job $PBS_JOBID has $NCPUS cores on $(hostname)"
