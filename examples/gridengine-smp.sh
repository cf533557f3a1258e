#!/bin/bash
#$ -N smp
#$ -cwd -j y
#$ -pe smp 6
#$ -l h_rt=0:05:00
echo "Grid Engine job $JOB_ID has $NSLOTS slots on $(hostname)"
sleep 1
