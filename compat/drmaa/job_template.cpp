#include "compat/drmaa/job_template.hpp"

#include <array>

#include "compat/drmaa/failure.hpp"
#include "compat/drmaa/translation.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/values.hpp"

namespace oneq::drmaa {
namespace {

using Shape = JobTemplate::Shape;

void check_nothing(const std::string& /*value*/) {}
void check_boolean(const std::string& value) { parse_boolean(value); }
void check_duration(const std::string& value) { parse_duration(value, Notation::pbs); }

void check_path(const std::string& value) {
  if (!contains(value, ':') || value.ends_with(':')) refuse("\"{}\" is not of the form [host]:path", value);
}

void check_state(const std::string& value) {
  if (value != DRMAA_SUBMISSION_STATE_ACTIVE && value != DRMAA_SUBMISSION_STATE_HOLD)
    refuse("\"{}\" is not {} or {}", value, DRMAA_SUBMISSION_STATE_ACTIVE, DRMAA_SUBMISSION_STATE_HOLD);
}

void check_assignment(const std::string& value) {
  if (!contains(value, '=') || value.starts_with('=')) refuse("\"{}\" is not of the form name=value", value);
}

struct Attribute {
  std::string_view name;
  void (*check)(const std::string&) = check_nothing;
  int error = DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT;
  Shape shape = Shape::scalar;
};

constexpr std::array attributes{
    Attribute{DRMAA_BLOCK_EMAIL, check_boolean, DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE},
    Attribute{DRMAA_DURATION_HLIMIT, check_duration},
    Attribute{DRMAA_DURATION_SLIMIT, check_duration},
    Attribute{DRMAA_ERROR_PATH, check_path},
    Attribute{DRMAA_INPUT_PATH, check_path},
    Attribute{DRMAA_JOB_CATEGORY},
    Attribute{DRMAA_JOB_NAME},
    Attribute{DRMAA_JOIN_FILES, check_boolean, DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE},
    Attribute{DRMAA_JS_STATE, check_state, DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE},
    Attribute{DRMAA_NATIVE_SPECIFICATION, [](const std::string& value) { words_in(value); }},
    Attribute{DRMAA_OUTPUT_PATH, check_path},
    Attribute{DRMAA_REMOTE_COMMAND},
    Attribute{DRMAA_START_TIME, [](const std::string& value) { parse_start_time(value); }},
    Attribute{DRMAA_WCT_HLIMIT, check_duration},
    Attribute{DRMAA_WCT_SLIMIT, check_duration},
    Attribute{DRMAA_WD},
    Attribute{.name = DRMAA_V_ARGV, .shape = Shape::vector},
    Attribute{.name = DRMAA_V_EMAIL, .shape = Shape::vector},
    Attribute{.name = DRMAA_V_ENV, .check = check_assignment, .shape = Shape::vector},
};

const Attribute& attribute_named(Shape shape, const std::string& name) {
  const Attribute* found = find_named(attributes, name);
  if (found == nullptr || found->shape != shape) {
    fail_with(DRMAA_ERRNO_INVALID_ARGUMENT, "\"{}\" is not a supported {} attribute", name,
              shape == Shape::scalar ? "scalar" : "vector");
  }
  return *found;
}

}  // namespace

Names JobTemplate::attribute_names(Shape shape) {
  Names names;
  for (const Attribute& attribute : attributes) {
    if (attribute.shape == shape) names.emplace_back(attribute.name);
  }
  return names;
}

void JobTemplate::set(Shape shape, const std::string& name, Names values) {
  const Attribute& attribute = attribute_named(shape, name);
  try {
    if (shape == Shape::vector || !values.front().empty()) std::ranges::for_each(values, attribute.check);
  } catch (const Refusal& refusal) {
    fail_with(attribute.error, "{}: {}", name, refusal.what());
  }
  const std::lock_guard lock(mutex_);
  values_[name] = std::move(values);
}

Names JobTemplate::get(Shape shape, const std::string& name) const {
  attribute_named(shape, name);
  const std::lock_guard lock(mutex_);
  const Names* values = find_in(values_, name);
  return values != nullptr ? *values : Names{};
}

Submission JobTemplate::submission(const Home& home, const std::string& key, const std::optional<Bulk>& bulk) const {
  std::unique_lock lock(mutex_);
  ByName<Names> values = values_;
  lock.unlock();
  try {
    return translate(std::move(values), home, key, bulk);
  } catch (const Failure&) {
    throw;
  } catch (const std::runtime_error& error) {
    fail_with(DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE, "{}", error.what());
  }
}

}  // namespace oneq::drmaa
