// The server's settings that only tuned the originals' daemons, by the form of their values.
#pragma once

#include <string_view>

namespace oneq::pbs::inert {

inline constexpr std::string_view words =
    "flatuid eligible_time_enable max_concurrent_provision max_job_sequence_id pbs_license_min pbs_license_max "
    "pbs_license_linger_time pbs_license_info power_provisioning python_restart_max_hooks "
    "python_restart_max_objects python_restart_min_interval rpp_retry rpp_highwater rpp_max_pkt_check "
    "jobscript_max_size reserve_retry_time reserve_retry_init resv_post_processing_time job_requeue_timeout "
    "acl_host_moms_enable mailer server_name default_node node_suffix checkpoint_dir lock_file default_gpu_mode "
    "license_count";

inline constexpr std::string_view lists = "acl_hosts authorized_users dont_write_nodes_file";

inline constexpr std::string_view counts =
    "log_events log_level log_file_max_size log_file_roll_depth log_keep_days scheduler_iteration node_ping_rate "
    "node_check_rate tcp_timeout tcp_incoming_timeout job_stat_rate job_start_timeout job_sync_timeout "
    "job_force_cancel_time job_log_keep_days job_log_file_max_size job_log_file_roll_depth job_full_report_time "
    "accounting_keep_days min_threads max_threads thread_idle_seconds nppcu np_default clone_batch_size "
    "clone_batch_delay idle_slot_limit lock_file_check_time lock_file_update_time timeout_for_job_delete "
    "timeout_for_job_requeue email_batch_seconds";

inline constexpr std::string_view flags =
    "acl_host_enable no_mail_force allow_proxy_user auto_node_np poll_jobs mom_job_sync job_nanny down_on_error "
    "node_pack moab_array_compatible record_job_info record_job_script use_jobs_subdirs display_job_server_suffix "
    "disable_server_id_check copy_on_rerun note_append_on_error pass_cpu_clock ghost_array_recovery cgroup_per_task "
    "legacy_vmem job_history_enable disable_automatic_requeue owner_purge interactive_jobs_can_roam";

}  // namespace oneq::pbs::inert
