// The cost of one change against the size of the tables. Table a has as many rows as the size. One
// step deletes a row, and the next puts it back with a higher version. The last is not put back.

#include <utility>

#include "bench/suites/suite.h"

namespace freshet::suites {
namespace scaling {
namespace {

// The version of each row of a, by id, if the row is there.
using Versions = std::vector<std::optional<int64_t>>;

struct Scenario {
  Answer<Versions> answer;
  Json (*row)(int64_t id);                                    // Of a.
  void (*load_others)(int64_t id, Stream& stream) = nullptr;  // What comes with that row.
  bool from_the_top = false;  // Always deletes the greatest id, in place of a random one.
};

template <int64_t kSharing>
Json Referring(int64_t id) {
  return Object({{"id", id}, {"ref", id / kSharing}});
}

// Every row and every selector also has the label `env`, which narrows nothing.
template <int64_t kSharing>
Json Labelled(int64_t id) {
  return Object(
      {{"id", id}, {"labels", Object({{"env", "live"}, {"name", Cat("n", id / kSharing)}})}});
}

template <int64_t kSharing>
void Joined(const Versions& rows, Output& out) {
  for (int64_t id = 0; id < std::ssize(rows); ++id) {
    if (rows[id]) out.Add({{"id", id}, {"version", rows[id]}, {"ref", id / kSharing}});
  }
}

void Greatest(const Versions& rows, Output& out) {
  std::optional<int64_t> most;
  for (int64_t id = 0; id < std::ssize(rows); ++id) {
    if (rows[id]) most = id;
  }
  out.Add({{"most", most}});
}

void TopTen(const Versions& rows, Output& out) {
  for (int64_t id = std::ssize(rows) - 1, taken = 0; id >= 0 && taken < 10; --id) {
    if (!rows[id]) continue;
    out.Add({{"id", id}, {"version", rows[id]}});
    ++taken;
  }
}

void Lagged(const Versions& rows, Output& out) {
  std::optional<int64_t> previous;
  for (int64_t id = 0; id < std::ssize(rows); ++id) {
    if (!rows[id]) continue;
    out.Add({{"id", id}, {"version", rows[id]}, {"lag", previous}});
    previous = id;
  }
}

void LoadPartner(int64_t id, Stream& stream) { stream.Upsert("b", Referring<1>(id)); }

void LoadHotPartner(int64_t id, Stream& stream) {
  if (id == 0) LoadPartner(id, stream);
}

void LoadChain(int64_t id, Stream& stream) {
  stream.Upsert("b", Referring<2>(id));
  stream.Upsert("c", Referring<1>(id));
}

void LoadSelector(int64_t id, Stream& stream) {
  if (id % 10 == 0) stream.Upsert("b", Labelled<1>(id / 10));
}

std::vector<Scenario> Scenarios() {
  return {{{"equality_join", Joined<2>}, Referring<2>, LoadPartner},
          {{"hot_key", Joined<INT64_MAX>}, Referring<INT64_MAX>, LoadHotPartner},
          {{"three_way_join", Joined<4>}, Referring<2>, LoadChain},
          {{"selector_join", Joined<10>}, Labelled<10>, LoadSelector},
          {.answer = {"max_deleted", Greatest}, .row = Referring<1>, .from_the_top = true},
          {.answer = {"top_deleted", TopTen}, .row = Referring<1>, .from_the_top = true},
          {{"lag", Lagged}, Referring<1>}};
}

Versions Play(const Scenario& scenario, const Workload& workload, Stream& stream) {
  Random random(workload.seed);
  Versions rows(workload.size);
  const auto put = [&](int64_t id, int64_t version) {
    rows[id] = version;
    stream.Upsert("a", scenario.row(id) + Object({{"version", version}}));
  };
  for (int64_t id = 0; id < workload.size; ++id) {
    put(id, 0);
    if (scenario.load_others != nullptr) scenario.load_others(id, stream);
  }
  stream.BeginSteps();
  for (int64_t left = TimedSteps(workload.size) / 2; left > 0; --left) {
    const int64_t id = scenario.from_the_top ? workload.size - 1 : random.Below(workload.size);
    const int64_t version = *std::exchange(rows[id], std::nullopt);
    stream.Delete("a", Object({{"id", id}}));
    if (left > 1) put(id, version + 1);
  }
  return rows;
}

Versions Generate(const Workload& workload, Stream& stream) {
  const std::vector<Scenario> scenarios = Scenarios();
  const auto view_of = [](const Scenario& scenario) { return scenario.answer.view; };
  return Play(*std::ranges::find(scenarios, workload.views[0], view_of), workload, stream);
}

}  // namespace
}  // namespace scaling

Suite ScalingSuite() {
  std::vector<Answer<scaling::Versions>> answers;
  for (const scaling::Scenario& scenario : scaling::Scenarios()) answers.push_back(scenario.answer);
  return {"scaling", Suite::kScaling, 1'000'000, scaling::Generate, answers};
}

}  // namespace freshet::suites
