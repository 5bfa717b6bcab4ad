// A load of orders, as many as the size, and a tenth as many customers in 50 regions. Of the steps,
// half update an order, a quarter insert one and a quarter delete one.

#include <map>

#include "bench/suites/suite.h"
#include "bench/suites/tally.h"

namespace freshet::suites {
namespace latency {
namespace {

constexpr int64_t kMostTotal = 100'000;

struct Order {
  int64_t id;
  int64_t customer_id;
  int64_t total;
};

struct Tables {
  std::vector<std::string> regions;  // Of each customer, whose id is the position from 1.
  std::vector<Order> orders;         // The live ones.
};

Tables Generate(const Workload& workload, Stream& stream) {
  Random random(workload.seed);
  Tables tables;
  auto& orders = tables.orders;
  const auto write = [&](const Order& order) {
    stream.Upsert(
        "orders",
        Object({{"id", order.id}, {"customer_id", order.customer_id}, {"total", order.total}}));
  };
  int64_t last_id = 0;
  const auto insert = [&] {
    orders.push_back(
        {++last_id, 1 + random.Below(tables.regions.size()), random.Between(1, kMostTotal)});
    write(orders.back());
  };

  for (int64_t id = 1; id <= std::max<int64_t>(1, workload.size / 10); ++id) {
    tables.regions.push_back("region-" + Padded(random.Below(50), 2));
    stream.Upsert("customers", Object({{"id", id}, {"region", tables.regions.back()}}));
  }
  while (last_id < workload.size) insert();

  stream.BeginSteps();
  for (int64_t step = 0; step < TimedSteps(workload.size); ++step) {
    const double roll = random.Fraction();
    if (roll < 0.25 || orders.empty()) {
      insert();
    } else if (Order& order = random.Pick(orders); roll < 0.75) {
      order.total = 1 + (order.total + random.Below(kMostTotal - 1)) % kMostTotal;  // Any other.
      write(order);
    } else {
      stream.Delete("orders", Object({{"id", order.id}}));
      order = orders.back();
      orders.pop_back();
    }
  }
  return tables;
}

void RegionTotals(const Tables& tables, Output& out) {
  std::map<std::string_view, Tally> regions;
  for (const Order& order : tables.orders)
    regions[tables.regions[order.customer_id - 1]].Add(order.total);
  for (const auto& [region, totals] : regions)
    out.Add({{"region", region}, {"orders", totals.count}, {"revenue", totals.sum}});
}

}  // namespace
}  // namespace latency

Suite LatencySuite() {
  return {"latency",
          Suite::kLatency,
          1'000'000,
          latency::Generate,
          {{"region_totals", latency::RegionTotals}}};
}

}  // namespace freshet::suites
