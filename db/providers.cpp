#include "db/providers.hpp"

#include "db/registry.hpp"
#include "encoding/model_fields.hpp"

namespace oneq {

ONEQ_FIELDS(Lease, node, phase, token, ordered, expected, started, handle, remark, has_run_a_job)
ONEQ_FIELDS(NodeShape, cores, memory, lifetime, properties, groups)
ONEQ_FIELDS(ProviderTerms, max_nodes, backlog, idle_timeout, boot_timeout, call_timeout, retry_delay)
ONEQ_FIELDS(Provider, name, kind, tag, arguments, server, shape, terms, seen_hardware, seen_lifetime, leases,
            next_number, awaits_list, failures, failed_at, error, error_at, obstacle, paused, removed)

namespace {

std::string provider_fact(std::string_view name) { return "provider " + std::string(name); }

}  // namespace

std::optional<Provider> ProviderBook::find(std::string_view name) {
  return store_.record<Provider>(provider_fact(name));
}

std::vector<Provider> ProviderBook::all() { return store_.records<Provider>(provider_fact("")); }

void ProviderBook::put(const Provider& provider) {
  const std::string fact = provider_fact(provider.name);
  if (const std::string bytes = encode(provider); store_.fact(fact) != bytes) store_.put_fact(fact, bytes);
}

void ProviderBook::erase(const Provider& provider) {
  for (const Lease& lease : provider.leases) close(lease);
  store_.erase_fact(provider_fact(provider.name));
}

void ProviderBook::close(const Lease& lease) {
  Registry registry(store_);
  registry.revoke_token(lease.token);
  if (const std::optional<Member> member = registry.member(lease.node); member && member->key_digest.empty())
    registry.erase_member(lease.node);
}

}  // namespace oneq
