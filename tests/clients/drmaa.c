/* Each argument names a part to run against the cluster at hand. */
#include <drmaa.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define WHY why, sizeof why
#define FOREVER DRMAA_TIMEOUT_WAIT_FOREVER

typedef struct {
  char text[32];
} Id;

static void set(drmaa_job_template_t* job, const char* name, const char* value) {
  OK(drmaa_set_attribute(job, name, value, WHY));
}

static drmaa_job_template_t* shell_job(const char* script) {
  drmaa_job_template_t* job;
  char folder[1024];
  OK(drmaa_allocate_job_template(&job, WHY));
  set(job, DRMAA_REMOTE_COMMAND, "/bin/sh");
  set(job, DRMAA_WD, getcwd(folder, sizeof folder));
  set(job, DRMAA_OUTPUT_PATH, ":/dev/null");
  set(job, DRMAA_JOIN_FILES, "y");
  OK(drmaa_set_vector_attribute(job, DRMAA_V_ARGV, (const char*[]){"-c", script, NULL}, WHY));
  return job;
}

static drmaa_job_template_t* with(drmaa_job_template_t* job, const char* name, const char* value) {
  set(job, name, value);
  return job;
}

static drmaa_job_template_t* held(const char* script) {
  return with(shell_job(script), DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD);
}

static int try_to_run(drmaa_job_template_t* job, Id* id) {
  const int error = drmaa_run_job(id->text, sizeof id->text, job, WHY);
  OK(drmaa_delete_job_template(job, NULL, 0));
  return error;
}

static Id run(drmaa_job_template_t* job) {
  Id id;
  OK(try_to_run(job, &id));
  return id;
}

static int state(Id id) {
  int value;
  OK(drmaa_job_ps(id.text, &value, WHY));
  return value;
}

static void reaches(Id id, int wanted) {
  for (int tries = 0; tries < 3000 && state(id) != wanted; ++tries) usleep(10000);
  SAME(wanted, state(id));
}

static int reap(Id id) {
  int status;
  OK(drmaa_wait(id.text, NULL, 0, &status, 90, NULL, WHY));
  return status;
}

static int decoded(int (*decode)(int*, int, char*, size_t), int status) {
  int value;
  OK(decode(&value, status, WHY));
  return value;
}

static int exit_status(Id id) {
  const int status = reap(id);
  SAME(1, decoded(drmaa_wifexited, status));
  return decoded(drmaa_wexitstatus, status);
}

static void templates(void) {
  OK(system("echo input >in; mkdir -p sub1 sub3 sub5"));
  drmaa_job_template_t* job = shell_job("cat; echo \"$WORDS\"; echo error >&2; exit 3");
  set(job, DRMAA_INPUT_PATH, ":in");
  set(job, DRMAA_OUTPUT_PATH, ":" DRMAA_PLACEHOLDER_WD "/out");
  set(job, DRMAA_ERROR_PATH, ":" DRMAA_PLACEHOLDER_HD "/err");
  set(job, DRMAA_JOIN_FILES, "n");
  OK(drmaa_set_vector_attribute(job, DRMAA_V_ENV, (const char*[]){"WORDS=a, 'b' \"$c\"=d", NULL}, WHY));
  const Id id = run(job);
  reaches(id, DRMAA_PS_DONE);
  drmaa_attr_values_t* usage;
  char item[64];
  int status, has_cpu = 0;
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_wait(id.text, item, 1, &status, 0, NULL, WHY));
  OK(drmaa_wait(id.text, item, sizeof item, &status, DRMAA_TIMEOUT_NO_WAIT, &usage, WHY));
  OK(strcmp(item, id.text));
  SAME(3, decoded(drmaa_wexitstatus, status));
  while (drmaa_get_next_attr_value(usage, item, sizeof item) == 0) has_cpu |= strncmp(item, "cpu=", 4) == 0;
  drmaa_release_attr_values(usage);
  SAME(1, has_cpu);
  HOLDS("out", "input\na, 'b' \"$c\"=d\n");
  OK(system("grep -qx error ~/err && rm ~/err"));
  SAME(DRMAA_ERRNO_INVALID_JOB, drmaa_wait(id.text, NULL, 0, NULL, 0, NULL, WHY));

  char folder[1024];
  job = with(shell_job("basename $PWD"), DRMAA_OUTPUT_PATH, ":../task" DRMAA_PLACEHOLDER_INCR "x");
  set(job, DRMAA_WD, strcat(getcwd(folder, 900), "/sub" DRMAA_PLACEHOLDER_INCR));
  drmaa_job_ids_t* ids;
  OK(drmaa_run_bulk_jobs(&ids, job, 1, 6, 2, WHY));
  OK(drmaa_get_num_job_ids(ids, &status));
  SAME(3, status);
  OK(drmaa_synchronize((const char*[]){DRMAA_JOB_IDS_SESSION_ALL, NULL}, 90, 0, WHY));
  for (Id task; drmaa_get_next_job_id(ids, task.text, sizeof task.text) == 0;) OK(exit_status(task));
  drmaa_release_job_ids(ids);
  OK(drmaa_delete_job_template(job, WHY));
  HOLDS("task1x", "sub1\n");
  HOLDS("task5x", "sub5\n");

  const Id limited = run(with(shell_job("exec sleep 60"), DRMAA_WCT_HLIMIT, "1"));
  const Id homeless = run(with(shell_job("true"), DRMAA_WD, "/no/such/folder"));
  const Id late = run(with(shell_job("true"), DRMAA_START_TIME, "2067/01/02 03:04:05 -07:00"));
  status = reap(run(shell_job("kill -USR1 $$")));
  SAME(1, decoded(drmaa_wifsignaled, status));
  OK(drmaa_wtermsig(item, sizeof item, status, WHY));
  OK(strcmp(item, "SIGUSR1"));
  SAME(1, decoded(drmaa_wifsignaled, reap(limited)));
  SAME(1, decoded(drmaa_wifaborted, reap(homeless)));
  SAME(DRMAA_PS_SYSTEM_ON_HOLD, state(late));
  snprintf(folder, sizeof folder, "ONEQ_DIALECT=torque qstat -f %s | grep -q 'Jan  2 10:04:05 2067'", late.text);
  OK(system(folder));
  OK(drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, DRMAA_CONTROL_TERMINATE, WHY));
  SAME(DRMAA_ERRNO_NO_RUSAGE, drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, &status, 90, &usage, WHY));
  SAME(1, decoded(drmaa_wifaborted, status));
  SAME(DRMAA_ERRNO_INVALID_JOB, drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, FOREVER, NULL, WHY));
}

static void control(void) {
  const Id id = run(held("exec sleep 60"));
  SAME(DRMAA_PS_USER_ON_HOLD, state(id));
  SAME(DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE, drmaa_control(id.text, DRMAA_CONTROL_SUSPEND, WHY));
  SAME(DRMAA_ERRNO_EXIT_TIMEOUT, drmaa_synchronize((const char*[]){id.text, NULL}, 1, 1, WHY));
  OK(drmaa_control(id.text, DRMAA_CONTROL_RELEASE, WHY));
  reaches(id, DRMAA_PS_RUNNING);
  SAME(DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE, drmaa_control(id.text, DRMAA_CONTROL_RELEASE, WHY));
  SAME(DRMAA_ERRNO_HOLD_INCONSISTENT_STATE, drmaa_control(id.text, DRMAA_CONTROL_HOLD, WHY));
  SAME(DRMAA_ERRNO_RESUME_INCONSISTENT_STATE, drmaa_control(id.text, DRMAA_CONTROL_RESUME, WHY));
  OK(drmaa_control(id.text, DRMAA_CONTROL_SUSPEND, WHY));
  SAME(DRMAA_PS_USER_SUSPENDED, state(id));
  OK(drmaa_control(id.text, DRMAA_CONTROL_RESUME, WHY));
  OK(drmaa_control(id.text, DRMAA_CONTROL_TERMINATE, WHY));
  SAME(1, decoded(drmaa_wifaborted, reap(id)));
  SAME(DRMAA_PS_FAILED, state(id));
}

static void native(void) {
  OK(system("echo 'wide.cat -pe smp 3' >~/.qtask"));
  const char* slots = "exit $NSLOTS$PBS_NP$NCPUS";
  SAME(2, exit_status(run(with(shell_job(slots), DRMAA_NATIVE_SPECIFICATION, "-pe smp 2 -N 'a#b'"))));
  SAME(3, exit_status(run(with(shell_job(slots), DRMAA_NATIVE_SPECIFICATION, "-l nodes=1:ppn=3"))));
  SAME(4, exit_status(run(with(shell_job(slots), DRMAA_NATIVE_SPECIFICATION, "-l select=1:ncpus=4"))));
  SAME(3, exit_status(run(with(shell_job(slots), DRMAA_JOB_CATEGORY, "wide.cat"))));
}

static void bad_input(void) {
  Id id;
  int number;
  drmaa_job_ids_t* ids;
  drmaa_job_template_t* job = held("true");
  SAME(DRMAA_ERRNO_ALREADY_ACTIVE_SESSION, drmaa_init(NULL, WHY));
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_set_attribute(job, "colour", "red", id.text, 4));
  SAME(3, strlen(id.text));
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_set_attribute(NULL, DRMAA_WD, "/", NULL, 0));
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_set_attribute(job, DRMAA_V_ARGV, "x", WHY));
  SAME(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, drmaa_set_attribute(job, DRMAA_JS_STATE, "asleep", WHY));
  SAME(DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT, drmaa_set_attribute(job, DRMAA_START_TIME, "noon", WHY));
  SAME(DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT, drmaa_set_attribute(job, DRMAA_OUTPUT_PATH, "no-colon", WHY));
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_get_attribute(job, DRMAA_REMOTE_COMMAND, id.text, 5, WHY));
  OK(strcmp(id.text, "/bin"));
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_run_bulk_jobs(&ids, job, 3, 1, 1, WHY));
  SAME(DRMAA_ERRNO_INVALID_ARGUMENT, drmaa_run_job(id.text, 1, job, WHY));
  SAME(DRMAA_ERRNO_INVALID_JOB, drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, WHY));
  SAME(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, try_to_run(with(job, DRMAA_REMOTE_COMMAND, ""), &id));
  const char* wrong[] = {"--nonsense", "stray", "-", "-N", "-pe", "-sync y", "-t 1-3", "-I", NULL};
  for (const char** text = wrong; *text != NULL; ++text)
    SAME(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, try_to_run(with(held("true"), DRMAA_NATIVE_SPECIFICATION, *text), &id));
  SAME(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, try_to_run(with(held("true"), DRMAA_JOB_CATEGORY, "none"), &id));
  SAME(DRMAA_ERRNO_DENIED_BY_DRM, try_to_run(with(held("true"), DRMAA_NATIVE_SPECIFICATION, "-q nowhere"), &id));
  const char* unknown[] = {"99999", "", "-x", "99999999999999999999999", NULL};
  for (const char** text = unknown; *text != NULL; ++text) {
    SAME(DRMAA_ERRNO_INVALID_JOB, drmaa_job_ps(*text, &number, WHY));
    SAME(DRMAA_ERRNO_INVALID_JOB, drmaa_wait(*text, NULL, 0, NULL, FOREVER, NULL, WHY));
  }
}

enum { workers = 6, jobs_each = 10 };

static void* submit_and_reap(void* sum) {
  for (int number = 0; number < jobs_each; ++number) {
    char script[32];
    snprintf(script, sizeof script, "exit %d", number);
    run(shell_job(script));
    *(int*)sum += exit_status((Id){DRMAA_JOB_IDS_SESSION_ANY});
  }
  return NULL;
}

static void* outlast_the_session(void* id) {
  SAME(DRMAA_ERRNO_NO_ACTIVE_SESSION, drmaa_wait(id, NULL, 0, NULL, FOREVER, NULL, WHY));
  return NULL;
}

static void threads(void) {
  pthread_t thread[workers];
  int sums[workers] = {0}, total = 0;
  for (int at = 0; at < workers; ++at) OK(pthread_create(&thread[at], NULL, submit_and_reap, &sums[at]));
  for (int at = 0; at < workers; ++at) {
    OK(pthread_join(thread[at], NULL));
    total += sums[at];
  }
  SAME(workers * 45, total);

  Id id = run(held("exit 5"));
  if (fork() == 0) _exit(drmaa_wait(id.text, NULL, 0, NULL, FOREVER, NULL, WHY));
  wait(&total);
  SAME(DRMAA_ERRNO_NO_ACTIVE_SESSION, WEXITSTATUS(total));

  char contact[DRMAA_CONTACT_BUFFER];
  OK(drmaa_get_contact(contact, sizeof contact, WHY));
  OK(pthread_create(thread, NULL, outlast_the_session, id.text));
  usleep(200000);
  OK(drmaa_exit(WHY));
  OK(pthread_join(thread[0], NULL));
  OK(drmaa_init(contact, WHY));
  OK(drmaa_control(id.text, DRMAA_CONTROL_RELEASE, WHY));
  SAME(5, exit_status(id));
}

static void* crash_and_return(void* unused) {
  OK(system("sleep 0.3; kill -KILL $(cat $ONEQ_HOME/server.pid); touch go; sleep 1; oneq up >/dev/null"));
  return unused;
}

static void restart(void) {
  const Id id = run(shell_job("until [ -e go ]; do sleep 0.05; done; exit 4"));
  reaches(id, DRMAA_PS_RUNNING);
  pthread_t thread;
  OK(pthread_create(&thread, NULL, crash_and_return, NULL));
  SAME(4, exit_status(id));
  OK(pthread_join(thread, NULL));

  Id waiting = run(held("true"));
  int number;
  OK(system("oneq down >/dev/null"));
  SAME(DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE, drmaa_job_ps(waiting.text, &number, WHY));
  SAME(DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE, drmaa_wait(waiting.text, NULL, 0, NULL, 1, NULL, WHY));
  SAME(DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE, try_to_run(held("true"), &waiting));
  OK(drmaa_exit(WHY));
  SAME(DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE, drmaa_init(NULL, WHY));
  OK(system("oneq up >/dev/null"));
  OK(drmaa_init(NULL, WHY));
}

int main(int count, char** words) {
  const struct {
    const char* name;
    void (*run)(void);
  } parts[] = {{"templates", templates}, {"control", control}, {"native", native},
               {"bad-input", bad_input}, {"threads", threads}, {"restart", restart}};
  int ran = 0;
  SAME(DRMAA_ERRNO_NO_ACTIVE_SESSION, drmaa_exit(WHY));
  SAME(DRMAA_ERRNO_INVALID_CONTACT_STRING, drmaa_init("elsewhere", WHY));
  for (int at = 1; at < count; ++at) {
    for (size_t part = 0; part < sizeof parts / sizeof *parts; ++part) {
      if (strcmp(words[at], parts[part].name) != 0) continue;
      OK(drmaa_init(NULL, WHY));
      parts[part].run();
      OK(drmaa_exit(WHY));
      ++ran;
    }
  }
  SAME(count - 1, ran);
  return 0;
}
