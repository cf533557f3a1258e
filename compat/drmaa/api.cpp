// The C functions. No exception leaves them.

#include <unistd.h>

#include <cstring>

#include "compat/drmaa/failure.hpp"
#include "compat/drmaa/news.hpp"
#include "compat/drmaa/session.hpp"
#include "model/names.hpp"
#include "parsers/values.hpp"

using namespace oneq;
using namespace oneq::drmaa;

namespace {

using Shape = JobTemplate::Shape;

struct List {
  Names items;
  std::size_t next = 0;
};

/// False if it had to be cut.
bool copy_out(std::string_view text, char* buffer, std::size_t size) noexcept {
  if (buffer == nullptr || size == 0) return false;
  buffer[text.copy(buffer, size - 1)] = '\0';
  return text.size() < size;
}

void give(std::string_view text, char* buffer, std::size_t size) {
  if (!copy_out(text, buffer, size))
    fail_with(DRMAA_ERRNO_INVALID_ARGUMENT, "the result needs a buffer of {} bytes", text.size() + 1);
}

template <class T>
T* required(T* pointer) {
  if (pointer == nullptr) fail_with(DRMAA_ERRNO_INVALID_ARGUMENT, "an argument is a null pointer");
  return pointer;
}

Names names_in(const char* const* texts) {
  Names names;
  for (required(texts); *texts != nullptr; ++texts) names.emplace_back(*texts);
  return names;
}

template <class Action>
int guarded(char* why, std::size_t why_size, const Action& action) noexcept {
  try {
    action();
    return DRMAA_ERRNO_SUCCESS;
  } catch (const Failure& failure) {
    copy_out(failure.what(), why, why_size);
    return failure.error;
  } catch (const std::bad_alloc& error) {
    copy_out(error.what(), why, why_size);
    return DRMAA_ERRNO_NO_MEMORY;
  } catch (const std::exception& error) {
    copy_out(error.what(), why, why_size);
    return DRMAA_ERRNO_INTERNAL_ERROR;
  }
}

struct Slot {
  std::mutex mutex;
  std::shared_ptr<Session> session;
};

/// Never destroyed: a program may exit with its session open, and a forked child lacks the session's thread.
Slot*& slot() {
  static Slot* current = [] {
    ::pthread_atfork(nullptr, nullptr, [] { slot() = new Slot; });
    return new Slot;
  }();
  return current;
}

std::shared_ptr<Session> session_if_any() {
  const std::lock_guard lock(slot()->mutex);
  return slot()->session;
}

std::shared_ptr<Session> active(std::shared_ptr<Session> session = session_if_any()) {
  if (!session) fail_with(DRMAA_ERRNO_NO_ACTIVE_SESSION, "there is no session; drmaa_init starts one");
  return session;
}

Session::Timeout timeout_of(long seconds) {
  if (seconds < DRMAA_TIMEOUT_WAIT_FOREVER) fail_with(DRMAA_ERRNO_INVALID_ARGUMENT, "{} is not a timeout", seconds);
  return seconds == DRMAA_TIMEOUT_WAIT_FOREVER ? Session::Timeout() : Seconds{seconds};
}

/// An item that does not fit is passed too, so that a loop which waits for the end reaches it.
int next_of(List* list, char* item, std::size_t size) {
  if (list == nullptr) return DRMAA_ERRNO_INVALID_ARGUMENT;
  if (list->next == list->items.size()) return DRMAA_ERRNO_NO_MORE_ELEMENTS;
  return copy_out(list->items[list->next++], item, size) ? DRMAA_ERRNO_SUCCESS : DRMAA_ERRNO_INVALID_ARGUMENT;
}

int count_of(const List* list, int* count) {
  return guarded(nullptr, 0, [&] { *required(count) = static_cast<int>(required(list)->items.size()); });
}

int give_number(int value, int* result, char* why, std::size_t why_size) {
  return guarded(why, why_size, [&] { *required(result) = value; });
}

}  // namespace

struct drmaa_attr_names_s : List {};
struct drmaa_attr_values_s : List {};
struct drmaa_job_ids_s : List {};
struct drmaa_job_template_s : JobTemplate {};

const char* drmaa_strerror(int error) {
  static constexpr std::array<const char*, DRMAA_NO_ERRNO> texts{"success",
                                                                 "internal error",
                                                                 "the server cannot be reached",
                                                                 "not authorised",
                                                                 "invalid argument",
                                                                 "no active session",
                                                                 "out of memory",
                                                                 "invalid contact string",
                                                                 "the default contact string cannot be used",
                                                                 "no contact string was chosen",
                                                                 "the session could not be started",
                                                                 "a session is already active",
                                                                 "the session could not be ended",
                                                                 "an attribute has the wrong format",
                                                                 "an attribute has an invalid value",
                                                                 "attributes conflict",
                                                                 "try again later",
                                                                 "the server refused the job",
                                                                 "no such job",
                                                                 "the job is not suspended",
                                                                 "the job is not running",
                                                                 "the job cannot be held",
                                                                 "the job is not held",
                                                                 "timed out",
                                                                 "the job ended without a record of its usage",
                                                                 "the list has no more elements"};
  return error >= 0 && error < DRMAA_NO_ERRNO ? texts.at(error) : "unknown error";
}

int drmaa_init(const char* contact, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    const std::lock_guard lock(slot()->mutex);
    if (slot()->session) fail_with(DRMAA_ERRNO_ALREADY_ACTIVE_SESSION, "drmaa_exit must end the session first");
    slot()->session = std::make_shared<Session>(contact != nullptr ? contact : "");
  });
}

int drmaa_exit(char* why, size_t why_size) {
  return guarded(why, why_size, [] {
    const std::lock_guard lock(slot()->mutex);
    active(std::exchange(slot()->session, nullptr))->close();
  });
}

int drmaa_get_contact(char* contact, size_t size, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    const std::shared_ptr<Session> session = session_if_any();
    give(session ? session->contact() : "@" + Home::for_commands().path, contact, size);
  });
}

int drmaa_version(unsigned int* major, unsigned int* minor, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    *required(major) = 1;
    *required(minor) = 0;
  });
}

int drmaa_get_DRM_system(char* name, size_t size, char* why, size_t why_size) {
  return guarded(why, why_size, [&] { give("oneq " ONEQ_VERSION, name, size); });
}

int drmaa_get_DRMAA_implementation(char* name, size_t size, char* why, size_t why_size) {
  return drmaa_get_DRM_system(name, size, why, why_size);
}

int drmaa_get_next_attr_name(drmaa_attr_names_t* list, char* item, size_t size) { return next_of(list, item, size); }
int drmaa_get_next_attr_value(drmaa_attr_values_t* list, char* item, size_t size) { return next_of(list, item, size); }
int drmaa_get_next_job_id(drmaa_job_ids_t* list, char* item, size_t size) { return next_of(list, item, size); }
int drmaa_get_num_attr_names(drmaa_attr_names_t* list, int* count) { return count_of(list, count); }
int drmaa_get_num_attr_values(drmaa_attr_values_t* list, int* count) { return count_of(list, count); }
int drmaa_get_num_job_ids(drmaa_job_ids_t* list, int* count) { return count_of(list, count); }
void drmaa_release_attr_names(drmaa_attr_names_t* list) { delete list; }
void drmaa_release_attr_values(drmaa_attr_values_t* list) { delete list; }
void drmaa_release_job_ids(drmaa_job_ids_t* list) { delete list; }

int drmaa_allocate_job_template(drmaa_job_template_t** job, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    active();
    required(job);
    *job = new drmaa_job_template_t;
  });
}

int drmaa_delete_job_template(drmaa_job_template_t* job, char* why, size_t why_size) {
  return guarded(why, why_size, [&] { delete required(job); });
}

int drmaa_set_attribute(drmaa_job_template_t* job, const char* name, const char* value, char* why, size_t why_size) {
  return guarded(why, why_size, [&] { required(job)->set(Shape::scalar, required(name), {required(value)}); });
}

int drmaa_get_attribute(drmaa_job_template_t* job, const char* name, char* value, size_t size, char* why,
                        size_t why_size) {
  return guarded(why, why_size,
                 [&] { give(join(required(job)->get(Shape::scalar, required(name)), ""), value, size); });
}

int drmaa_set_vector_attribute(drmaa_job_template_t* job, const char* name, const char* values[], char* why,
                               size_t why_size) {
  return guarded(why, why_size, [&] { required(job)->set(Shape::vector, required(name), names_in(values)); });
}

int drmaa_get_vector_attribute(drmaa_job_template_t* job, const char* name, drmaa_attr_values_t** values, char* why,
                               size_t why_size) {
  return guarded(why, why_size, [&] {
    required(values);
    *values = new drmaa_attr_values_t{{required(job)->get(Shape::vector, required(name))}};
  });
}

static int give_attribute_names(Shape shape, drmaa_attr_names_t** names, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    required(names);
    *names = new drmaa_attr_names_t{{JobTemplate::attribute_names(shape)}};
  });
}

int drmaa_get_attribute_names(drmaa_attr_names_t** names, char* why, size_t why_size) {
  return give_attribute_names(Shape::scalar, names, why, why_size);
}

int drmaa_get_vector_attribute_names(drmaa_attr_names_t** names, char* why, size_t why_size) {
  return give_attribute_names(Shape::vector, names, why, why_size);
}

int drmaa_run_job(char* id, size_t size, const drmaa_job_template_t* job, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    const std::shared_ptr<Session> session = active();
    give("", id, size);
    give(session->run(*required(job), std::nullopt, size - 1).front(), id, size);
  });
}

int drmaa_run_bulk_jobs(drmaa_job_ids_t** ids, const drmaa_job_template_t* job, int first, int last, int step,
                        char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    const std::shared_ptr<Session> session = active();
    required(ids);
    if (first < 1 || last < first || step < 1)
      fail_with(DRMAA_ERRNO_INVALID_ARGUMENT, "a bulk job's indices go upwards from 1 or more, not {} to {} by {}",
                first, last, step);
    *ids = new drmaa_job_ids_t{{session->run(*required(job), Bulk{first, last, step}, DRMAA_JOBNAME_BUFFER)}};
  });
}

int drmaa_control(const char* id, int action, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    const std::shared_ptr<Session> session = active();
    if (action < DRMAA_CONTROL_SUSPEND || action > DRMAA_CONTROL_TERMINATE)
      fail_with(DRMAA_ERRNO_INVALID_ARGUMENT, "{} is not an action", action);
    session->control(required(id), action);
  });
}

int drmaa_job_ps(const char* id, int* state, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    *required(state) = DRMAA_PS_UNDETERMINED;
    *state = active()->state(required(id));
  });
}

int drmaa_synchronize(const char* ids[], signed long timeout, int dispose, char* why, size_t why_size) {
  return guarded(why, why_size, [&] { active()->synchronize(names_in(ids), timeout_of(timeout), dispose != 0); });
}

int drmaa_wait(const char* id, char* ended_id, size_t size, int* status, signed long timeout,
               drmaa_attr_values_t** usage, char* why, size_t why_size) {
  return guarded(why, why_size, [&] {
    bool lacks_usage = false;
    active()->wait(required(id), timeout_of(timeout), [&](const Ending& ending) {
      if (ended_id != nullptr) give(ending.id, ended_id, size);
      if (status != nullptr) *status = ending.status;
      lacks_usage = usage != nullptr && ending.usage.empty();
      if (usage != nullptr) *usage = lacks_usage ? nullptr : new drmaa_attr_values_t{{ending.usage}};
    });
    if (lacks_usage) fail_with(DRMAA_ERRNO_NO_RUSAGE, "the job ended before it ran");
  });
}

int drmaa_wifexited(int* has_exited, int status, char* why, size_t why_size) {
  return give_number((status & exited) != 0 ? 1 : 0, has_exited, why, why_size);
}

int drmaa_wexitstatus(int* exit_status, int status, char* why, size_t why_size) {
  return give_number((status & exited) != 0 ? status & detail_mask : 0, exit_status, why, why_size);
}

int drmaa_wifsignaled(int* was_signaled, int status, char* why, size_t why_size) {
  return give_number((status & signalled) != 0 ? 1 : 0, was_signaled, why, why_size);
}

int drmaa_wtermsig(char* name, size_t size, int status, char* why, size_t why_size) {
  return guarded(why, why_size,
                 [&] { give((status & signalled) != 0 ? signal_name(status & detail_mask) : "", name, size); });
}

// A job's record does not say whether it left a core image.
int drmaa_wcoredump(int* core_dumped, int /*status*/, char* why, size_t why_size) {
  return give_number(0, core_dumped, why, why_size);
}

int drmaa_wifaborted(int* was_aborted, int status, char* why, size_t why_size) {
  return give_number((status & aborted) != 0 ? 1 : 0, was_aborted, why, why_size);
}
