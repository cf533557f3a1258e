/* The task manager interface of PBS: starts and controls processes on the nodes of the calling job.
 * Link with -ltorque. Types and numbers are those that programs built for Torque expect. */
#ifndef ONEQ_TM_H
#define ONEQ_TM_H

#ifdef __cplusplus
extern "C" {
#endif

/* A line of $PBS_NODEFILE, counted from 0. */
typedef int tm_node_id;
/* A request that tm_poll has yet to answer. */
typedef int tm_event_t;
typedef unsigned int tm_task_id;

#define TM_ERROR_NODE ((tm_node_id)-1)
#define TM_NULL_EVENT ((tm_event_t)0)
#define TM_ERROR_EVENT ((tm_event_t)-1)
#define TM_NULL_TASK ((tm_task_id)0)

#define TM_POLL_NOWAIT 0
#define TM_POLL_WAIT 1

#define TM_SUCCESS 0
#define TM_ESYSTEM 17000
#define TM_ENOEVENT 17001
#define TM_ENOTCONNECTED 17002
#define TM_EUNKNOWNCMD 17003
#define TM_ENOTIMPLEMENTED 17004
#define TM_EBADENVIRONMENT 17005
#define TM_ENOTFOUND 17006
#define TM_BADINIT 17007
#define TM_EPERM 17008

/* Only tm_me and tm_nnodes carry information. */
struct tm_roots {
  tm_task_id tm_me;
  tm_task_id tm_parent;
  int tm_nnodes;
  int tm_ntasks;
  int tm_taskpoolid;
  tm_task_id* tm_tasklist;
};

/* Comes first; `info` is not used. */
int tm_init(void* info, struct tm_roots* roots);
/* The caller frees the list. */
int tm_nodeinfo(tm_node_id** list, int* count);
/* `environment`, which may be null, is added to the job's. `task` is set when tm_poll returns the event. */
int tm_spawn(int argc, char* argv[], char* environment[], tm_node_id where, tm_task_id* task, tm_event_t* event);
/* `status` is set when tm_poll returns the event: the task's exit status, or 256 plus the signal that ended it. */
int tm_obit(tm_task_id task, int* status, tm_event_t* event);
/* Signals the task's process group. */
int tm_kill(tm_task_id task, int signal, tm_event_t* event);
int tm_atnode(tm_task_id task, tm_node_id* node);
/* Gives an event that is complete, and its error; without `wait`, perhaps TM_NULL_EVENT.
 * `wanted` is TM_NULL_EVENT for any. */
int tm_poll(tm_event_t wanted, tm_event_t* event, int wait, int* error);
/* Forgets all events. The tasks go on until they or the job end. */
int tm_finalize(void);

#ifdef __cplusplus
}
#endif

#endif
