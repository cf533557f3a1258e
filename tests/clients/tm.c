/* Runs in a job on n1 and n2, with two lines for each in its node file. */
#include <signal.h>
#include <stddef.h>
#include <sys/wait.h>
#include <tm.h>
#include <unistd.h>

#include "check.h"

_Static_assert(offsetof(struct tm_roots, tm_nnodes) == 8 && offsetof(struct tm_roots, tm_taskpoolid) == 16 &&
                   sizeof(struct tm_roots) == (sizeof(void*) == 8 ? 32 : 24),
               "Torque's layout");

static int error_of(tm_event_t expected) {
  tm_event_t event;
  int error;
  OK(tm_poll(TM_NULL_EVENT, &event, 1, &error));
  SAME(expected, event);
  return error;
}

static tm_task_id start(tm_node_id node, char* script, char** environment) {
  tm_task_id task = TM_NULL_TASK;
  tm_event_t event;
  OK(tm_spawn(3, (char*[]){"sh", "-c", script}, environment, node, &task, &event));
  SAME(TM_NULL_TASK, task);
  OK(error_of(event));
  SAME(1, task != TM_NULL_TASK);
  return task;
}

static int end_of(tm_task_id task) {
  int status;
  tm_event_t event;
  OK(tm_obit(task, &status, &event));
  OK(error_of(event));
  return status;
}

int main(int count, char** words) {
  struct tm_roots roots;
  tm_node_id* nodes;
  tm_event_t event, obituary;
  tm_task_id task;
  int number, error;
  SAME(TM_BADINIT, tm_nodeinfo(&nodes, &number));
  if (count > 1) {
    SAME(atoi(words[1]), tm_init(NULL, &roots));
    return 0;
  }
  OK(tm_init(NULL, &roots));
  SAME(TM_BADINIT, tm_init(NULL, &roots));
  SAME(4, roots.tm_nnodes);
  OK(tm_nodeinfo(&nodes, &number));
  SAME(4, number);
  SAME(TM_ENOTFOUND, tm_poll(TM_NULL_EVENT, &event, 1, &error));

  for (int at = 0; at < number; ++at) {
    char* environment[] = {"WORDS=a b=c", NULL};
    task = start(nodes[at], "echo $(hostname) $PBS_VNODENUM $WORDS; exit $PBS_VNODENUM", at % 2 ? environment : NULL);
    SAME(at, end_of(task));
    SAME(at, end_of(task));
    OK(tm_atnode(task, &error));
    SAME(at, error);
  }
  free(nodes);
  SAME(-1, wait(NULL));

  SAME(TM_ENOTFOUND, tm_spawn(1, (char*[]){"true"}, NULL, 4, &task, &event));
  SAME(TM_ENOTFOUND, tm_kill(999, SIGTERM, &event));
  OK(tm_spawn(1, (char*[]){"/no/such/program"}, NULL, 2, &task, &event));
  SAME(TM_ESYSTEM, error_of(event));

  /* A signal reaches one task only, also after a crash of the server. */
  const tm_task_id victim = start(3, "exec sleep 60", NULL);
  start(3, "until [ -e $PBS_O_WORKDIR/finalized ]; do sleep 0.05; done; echo late >$PBS_O_WORKDIR/outlived", NULL);
  OK(tm_obit(victim, &number, &obituary));
  OK(tm_poll(TM_NULL_EVENT, &event, 0, &error));
  SAME(TM_NULL_EVENT, event);
  OK(system("touch started; until [ -e crashed ]; do sleep 0.05; done"));
  OK(tm_kill(victim, SIGTERM, &event));
  OK(tm_poll(event, &event, 1, &error));
  OK(error);
  OK(error_of(obituary));
  SAME(256 + SIGTERM, number);
  HOLDS("outlived", "");
  OK(tm_finalize());
  SAME(TM_BADINIT, tm_finalize());
  return 0;
}
