#include "service/http/metrics_text.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#include <fstream>
#include <limits>
#include <utility>
#include <vector>

namespace sluice {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Families = std::vector<MetricFamily>;

ClientMetric Sample(double value, std::vector<ClientMetric::Label> labels = {}) {
  return {.label = std::move(labels), .counter = {value}, .gauge = {value}};
}

ClientMetric Whole(int64_t value, std::vector<ClientMetric::Label> labels = {}) {
  return Sample(static_cast<double>(value), std::move(labels));
}

MetricFamily Counter(const char* name, const char* help, std::vector<ClientMetric> samples = {}) {
  return {name, help, MetricType::Counter, std::move(samples)};
}

MetricFamily Gauge(const char* name, const char* help, ClientMetric sample) {
  return {name, help, MetricType::Gauge, {std::move(sample)}};
}

Families PolicyMetrics(const PolicySet& policies) {
  MetricFamily decisions = Counter("sluice_decisions_total", "Requests decided under a policy.");
  MetricFamily degraded = Counter("sluice_degraded_decisions_total",
                                  "Requests that on_store_error decided as the store had failed.");
  MetricFamily refusals = Counter("sluice_refusals_total", "Refusals that named a limit.");
  MetricFamily shadow =
      Counter("sluice_shadow_refusals_total", "Requests that a shadow limit would have refused.");
  for (const auto& policy : policies.policies()) {
    const ClientMetric::Label label{"policy", policy->name()};
    const Counts& counts = policy->counts();
    decisions.metric.push_back(Whole(counts.allowed, {label, {"result", "allowed"}}));
    decisions.metric.push_back(Whole(counts.refused, {label, {"result", "refused"}}));
    degraded.metric.push_back(Whole(counts.degraded, {label}));
    for (const Limit& limit : policy->limits()) {
      const int64_t refused = limit.shadow ? limit.counts->shadow_refused : limit.counts->refused;
      (limit.shadow ? shadow : refusals)
          .metric.push_back(Whole(refused, {label, {"limit", limit.name}}));
    }
  }
  return {std::move(decisions), std::move(degraded), std::move(refusals), std::move(shadow)};
}

ClientMetric Latency(const Metrics& metrics) {
  ClientMetric sample;
  ClientMetric::Histogram& histogram = sample.histogram;
  for (size_t i = 0; i < metrics.latency_buckets.size(); ++i) {
    histogram.sample_count += metrics.latency_buckets[i];
    histogram.bucket.push_back(
        {histogram.sample_count, i < Metrics::kLatencyBounds.size()
                                     ? static_cast<double>(Metrics::kLatencyBounds[i]) / 1e9
                                     : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = static_cast<double>(metrics.latency_nanos) / 1e9;
  return sample;
}

Families RequestMetrics(const Metrics& metrics) {
  MetricFamily rejections =
      Counter("sluice_rejected_calls_total", "Calls that ended with no answer from the limiter.");
  for (size_t i = 0; i < metrics.rejections.size(); ++i) {
    rejections.metric.push_back(
        Whole(metrics.rejections[i], {{"cause", std::string(Metrics::kRejectionCauses[i].label)}}));
  }
  return {
      std::move(rejections),
      {"sluice_decision_duration_seconds",
       "The time from a call's arrival to its decision.",
       MetricType::Histogram,
       {Latency(metrics)}},
      Counter("sluice_request_errors_total", "Requests that got an error instead of a decision.",
              {Whole(metrics.invalid_requests, {{"cause", "invalid"}}),
               Whole(metrics.failed_requests, {{"cause", "store"}})}),
      Counter("sluice_reloads_total", "Reloads of policies, tokens or certificates.",
              {Whole(metrics.reloads, {{"result", "applied"}}),
               Whole(metrics.failed_reloads, {{"result", "rejected"}})}),
  };
}

Families StoreMetrics(const StoreStatus& store) {
  return {
      Gauge("sluice_store_ready", "1 if the store can decide requests.", Sample(store.ready)),
      Gauge("sluice_store_healthy", "1 if the store reports no problem.",
            Sample(store.problem.empty())),
      Counter("sluice_store_errors_total", "Failed operations on the disk or on Redis.",
              {Whole(store.errors)}),
      Gauge("sluice_tracked_clients", "Counters in memory: one for each client and limit.",
            Whole(store.clients)),
      Gauge("sluice_memory_bytes", "The memory that the counters take.", Whole(store.memory_bytes)),
      Gauge("sluice_max_memory_bytes", "The cap on that memory.", Whole(store.max_memory_bytes)),
      Counter("sluice_overflows_total", "Counters in use that were forgotten for want of memory.",
              {Whole(store.forgotten)}),
      Gauge("sluice_largest_forgotten_share", "The most that one of those had used of its limit.",
            Sample(store.largest_forgotten_share)),
      Gauge("sluice_disk_bytes", "The size of the state directory.", Whole(store.disk_bytes)),
  };
}

Families CertificateMetrics(const Certificates& certificates) {
  if (certificates.expiry() == 0) return {};
  return {Gauge("sluice_certificate_expiry_timestamp_seconds",
                "When the server's certificate expires.", Whole(certificates.expiry()))};
}

Families ConnectionMetrics(const ConnectionCounts& connections, const CallBudget& calls) {
  return {
      Gauge("sluice_call_memory_bytes", "The memory of the calls under way.",
            Whole(calls.used_bytes())),
      Gauge("sluice_max_call_memory_bytes", "The cap on that memory.", Whole(calls.max_bytes())),
      Gauge("sluice_http_connections", "Open HTTP connections.", Whole(connections.open)),
      Counter("sluice_http_dropped_connections_total", "HTTP connections that the server cut off.",
              {Whole(connections.timed_out, {{"cause", "slow"}}),
               Whole(connections.displaced, {{"cause", "full"}})}),
  };
}

Families ProcessMetrics(const StoreStatus& store) {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return {
      Gauge("sluice_build_info", "Always 1. The labels give the release and the kind of store.",
            Sample(1, {{"version", SLUICE_VERSION}, {"store", std::string{store.kind}}})),
      Counter("process_cpu_seconds_total", "User and system CPU time.",
              {Sample(static_cast<double>(std::clock()) / CLOCKS_PER_SEC)}),
      Gauge("process_resident_memory_bytes", "Resident memory.",
            Whole(resident_pages * sysconf(_SC_PAGESIZE))),
  };
}

}  // namespace

std::string MetricsText(Handler& handler, const ConnectionCounts& connections,
                        const Certificates& certificates) {
  const StoreStatus store = handler.limiter().store().status();
  std::string text;
  for (const Families& families :
       {PolicyMetrics(*handler.limiter().policies()), RequestMetrics(handler.metrics()),
        StoreMetrics(store), ConnectionMetrics(connections, handler.call_budget()),
        CertificateMetrics(certificates), ProcessMetrics(store)}) {
    text += prometheus::TextSerializer().Serialize(families);
  }
  return text;
}

}  // namespace sluice
