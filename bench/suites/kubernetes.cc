// A cluster's Services and Pods, about as wide as an API server gives them. The size is the number
// of pods. An app has ten on average, and a namespace 25 apps, whose names come again in the next.
// Each app has a service, and every fifth a second one for its canaries. After the load come four
// changes for each pod, most of them to its status.

#include <map>
#include <set>

#include "bench/suites/calendar.h"
#include "bench/suites/suite.h"

namespace freshet::suites {
namespace kubernetes {
namespace {

constexpr int64_t kAppsPerNamespace = 25;
constexpr std::string_view kHex = "0123456789abcdef";

struct Resource {
  std::string name_space;
  std::string name;
  std::string app;
  std::string_view track;  // A service with none selects every track.
  bool live = false;
  uint64_t seed = 0;  // Of what is fixed from its creation until it is deleted.
  int64_t created = 0;
};

struct Pod : Resource {
  std::string ip;
  bool ready = false;
  int64_t ready_changed = 0;
  int64_t restarts = 0;
};

struct Tables {
  std::vector<Resource> services;
  std::vector<Pod> pods;
};

std::string Address(std::string_view network, int64_t host) {
  return Cat(network, ".", host >> 16 & 255, ".", host >> 8 & 255, ".", host & 255);
}

std::string Uid(Random& random) { return random.Digits("########-####-4###-a###-############"); }

Json Identity(const Resource& resource) {
  return Object({{"namespace", resource.name_space}, {"name", resource.name}});
}

Json Metadata(const Resource& resource, int64_t version, Random& fixed) {
  return Identity(resource) + Object({{"uid", Uid(fixed)},
                                      {"resourceVersion", Cat(version)},
                                      {"creationTimestamp", TimeText(resource.created)}});
}

Json ServiceDoc(const Resource& service, int64_t version) {
  Random fixed(service.seed);
  Json selector = Object({{"app", service.app}});
  if (!service.track.empty()) selector = selector + Object({{"track", service.track}});
  const Json ports =
      Json::Raw(R"([{"name":"http","protocol":"TCP","port":80,"targetPort":"http"},)"
                R"({"name":"metrics","protocol":"TCP","port":9090,"targetPort":9090}])");
  const Json kind = Object({{"apiVersion", "v1"}, {"kind", "Service"}});
  const Json spec = Object({{"ports", ports}, {"selector", selector}});
  const Json applied = kind + Object({{"metadata", Identity(service)}, {"spec", spec}});
  const Json notes =
      Object({{"labels", Object({{"app", service.app}, {"env", "production"}})},
              {"annotations",
               Object({{"kubectl.kubernetes.io/last-applied-configuration", applied.text()}})}});
  const std::string ip = Address("172", fixed.Below(1 << 20) + (16 << 16));
  return kind + Object({{"metadata", Metadata(service, version, fixed) + notes},
                        {"spec", spec + Object({{"type", "ClusterIP"},
                                                {"clusterIP", ip},
                                                {"clusterIPs", List({ip})},
                                                {"ipFamilies", List({"IPv4"})},
                                                {"ipFamilyPolicy", "SingleStack"},
                                                {"internalTrafficPolicy", "Cluster"},
                                                {"sessionAffinity", "None"}})},
                        {"status", Json::Raw(R"({"loadBalancer":{}})")}});
}

Json PodNotes(const Pod& pod, Random& fixed) {
  const std::string hash = fixed.Text(10, kHex);
  const Json owner = Object({{"apiVersion", "apps/v1"},
                             {"kind", "ReplicaSet"},
                             {"name", Cat(pod.app, "-", hash)},
                             {"uid", Uid(fixed)},
                             {"controller", true},
                             {"blockOwnerDeletion", true}});
  return Object({{"labels", Object({{"app", pod.app},
                                    {"app.kubernetes.io/managed-by", "Helm"},
                                    {"env", "production"},
                                    {"pod-template-hash", hash},
                                    {"track", pod.track}})},
                 {"annotations", Object({{"checksum/config", fixed.Text(64, kHex)},
                                         {"prometheus.io/port", "9090"},
                                         {"prometheus.io/scrape", "true"}})},
                 {"ownerReferences", List({owner})}});
}

Json PodSpec(const std::string& image, int64_t node) {
  const Json container_defaults = Json::Raw(
      R"({"imagePullPolicy":"IfNotPresent","args":["--config=/etc/app/config.yaml"],)"
      R"("ports":[{"name":"http","containerPort":8080,"protocol":"TCP"},)"
      R"({"name":"metrics","containerPort":9090,"protocol":"TCP"}],)"
      R"("env":[{"name":"LOG_LEVEL","value":"info"},{"name":"POD_NAME",)"
      R"("valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}],)"
      R"("resources":{"limits":{"cpu":"1","memory":"512Mi"},)"
      R"("requests":{"cpu":"250m","memory":"256Mi"}},)"
      R"("readinessProbe":{"httpGet":{"path":"/ready","port":"http","scheme":"HTTP"},)"
      R"("timeoutSeconds":1,"periodSeconds":10,"successThreshold":1,"failureThreshold":3},)"
      R"("volumeMounts":[{"name":"config","readOnly":true,"mountPath":"/etc/app"}],)"
      R"("terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"})");
  const Json defaults = Json::Raw(
      R"({"volumes":[{"name":"config","configMap":{"name":"settings","defaultMode":420}}],)"
      R"("restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst",)"
      R"("serviceAccountName":"default","securityContext":{"runAsNonRoot":true},)"
      R"("schedulerName":"default-scheduler","priority":0,"enableServiceLinks":true,)"
      R"("tolerations":[{"key":"node.kubernetes.io/not-ready","operator":"Exists",)"
      R"("effect":"NoExecute","tolerationSeconds":300},{"key":"node.kubernetes.io/unreachable",)"
      R"("operator":"Exists","effect":"NoExecute","tolerationSeconds":300}]})");
  const Json container = Object({{"name", "main"}, {"image", image}}) + container_defaults;
  return Object({{"containers", List({container})}, {"nodeName", Cat("node-", node)}}) + defaults;
}

Json Condition(std::string_view type, bool holds, int64_t since) {
  return Object({{"type", type},
                 {"status", holds ? "True" : "False"},
                 {"lastTransitionTime", TimeText(since)}});
}

Json PodDoc(const Pod& pod, int64_t version) {
  Random fixed(pod.seed);
  const Json notes = PodNotes(pod, fixed);
  const std::string image = Cat("registry.example.com/", pod.app, fixed.Digits(":1.#.#"));
  const int64_t node = fixed.Below(200);
  const std::string started = TimeText(pod.created);
  const Json container = Object({{"name", "main"},
                                 {"state", Object({{"running", Object({{"startedAt", started}})}})},
                                 {"ready", pod.ready},
                                 {"restartCount", pod.restarts},
                                 {"image", image},
                                 {"imageID", "sha256:" + fixed.Text(64, kHex)},
                                 {"containerID", "containerd://" + fixed.Text(64, kHex)}});
  const Json status =
      Object({{"phase", "Running"},
              {"conditions", List({Condition("Initialized", true, pod.created),
                                   Condition("Ready", pod.ready, pod.ready_changed),
                                   Condition("ContainersReady", pod.ready, pod.ready_changed),
                                   Condition("PodScheduled", true, pod.created)})},
              {"hostIP", Cat("192.168.0.", node + 1)},
              {"podIP", pod.ip},
              {"podIPs", List({Object({{"ip", pod.ip}})})},
              {"startTime", started},
              {"containerStatuses", List({container})},
              {"qosClass", "Burstable"}});
  return Object({{"apiVersion", "v1"},
                 {"kind", "Pod"},
                 {"metadata", Metadata(pod, version, fixed) + notes},
                 {"spec", PodSpec(image, node)},
                 {"status", status}});
}

class Generator {
 public:
  Generator(uint64_t seed, Stream& stream) : random_(seed), stream_(stream) {}

  Tables Run(int64_t pods) && {
    const int64_t apps = std::max<int64_t>(1, pods / 10);
    for (int64_t app = 0; app < apps; ++app) {
      AddService(Named(app, ""), "");
      if (app % 5 == 0) AddService(Named(app, "-canary"), "canary");
    }
    for (int64_t i = 0; i < pods; ++i) {
      tables_.pods.push_back({Named(random_.Below(apps), "-" + Padded(i, 6))});
      CreatePod(tables_.pods.back(), random_.Chance(0.9));
    }
    for (int64_t i = 0; i < 4 * pods; ++i) {
      if (random_.Chance(0.02)) {
        ChangeService(random_.Pick(tables_.services));
      } else {
        ChangePod(random_.Pick(tables_.pods));
      }
    }
    return std::move(tables_);
  }

 private:
  static std::string AppName(int64_t app) { return "app-" + Padded(app % kAppsPerNamespace, 2); }

  static Resource Named(int64_t app, const std::string& suffix) {
    return {Cat("team-", app / kAppsPerNamespace), AppName(app) + suffix, AppName(app)};
  }

  int64_t Now() const { return kStartOf2025 + version_; }

  void Create(Resource& resource) {
    resource.live = true;
    resource.seed = random_.Bits();
    resource.created = Now();
  }

  void Delete(std::string_view kind, Resource& resource) {
    resource.live = false;
    stream_.Delete(kind, Object({{"metadata", Identity(resource)}}));
  }

  void AddService(Resource service, std::string_view track) {
    service.track = track;
    ChangeService(tables_.services.emplace_back(std::move(service)));
  }

  void ChangeService(Resource& service) {
    if (!service.live) {
      Create(service);
    } else if (random_.Chance(0.2)) {
      return Delete("Service", service);
    } else {
      service.track = service.track.empty() ? "stable" : "";
    }
    stream_.Upsert("Service", ServiceDoc(service, ++version_));
  }

  void CreatePod(Pod& pod, bool ready) {
    Create(pod);
    pod.track = random_.Chance(0.2) ? "canary" : "stable";
    pod.ip = Address("10", version_);
    pod.ready = ready;
    pod.ready_changed = Now();
    pod.restarts = 0;
    stream_.Upsert("Pod", PodDoc(pod, ++version_));
  }

  void ChangePod(Pod& pod) {
    if (!pod.live) return CreatePod(pod, false);
    const double roll = random_.Fraction();
    if (roll < 0.08) return Delete("Pod", pod);
    if (roll < 0.16) {
      pod.track = pod.track == "stable" ? "canary" : "stable";
    } else if (roll < 0.20) {
      pod.app = AppName(random_.Below(kAppsPerNamespace));
    } else if (roll < 0.45 || !pod.ready) {
      pod.ready = !pod.ready;
      pod.ready_changed = Now();
    } else {
      ++pod.restarts;
    }
    stream_.Upsert("Pod", PodDoc(pod, ++version_));
  }

  Random random_;
  Stream& stream_;
  Tables tables_;
  int64_t version_ = 0;
};

Tables Generate(const Workload& workload, Stream& stream) {
  return Generator(workload.seed, stream).Run(workload.size);
}

void Endpoints(const Tables& tables, Output& out) {
  std::map<std::string_view, std::vector<const Pod*>> ready_in;
  for (const Pod& pod : tables.pods) {
    if (pod.live && pod.ready) ready_in[pod.name_space].push_back(&pod);
  }
  for (const Resource& service : tables.services) {
    std::multiset<std::string_view> addresses;
    for (const Pod* pod : ready_in[service.name_space]) {
      if (pod->app == service.app && (service.track.empty() || service.track == pod->track))
        addresses.insert(pod->ip);
    }
    if (!service.live || addresses.empty()) continue;
    out.Add({{"metadata", Identity(service)},
             {"addresses", List(std::vector<Json>(addresses.begin(), addresses.end()))}});
  }
}

}  // namespace
}  // namespace kubernetes

Suite KubernetesSuite() {
  return {"kubernetes",
          Suite::kThroughput,
          5'000,
          kubernetes::Generate,
          {{"endpoints", kubernetes::Endpoints}}};
}

}  // namespace freshet::suites
