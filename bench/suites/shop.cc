// A shop's products, customers and orders. The size is the number of changes. Products and the
// first customers are a hundredth each, and every reference is to a document that exists.

#include <array>
#include <cmath>
#include <map>

#include "bench/suites/calendar.h"
#include "bench/suites/suite.h"
#include "bench/suites/tally.h"

namespace freshet::suites {
namespace shop {
namespace {

constexpr std::array kFirstNames = {"Ada",   "Bruno", "Chen", "Dara", "Emil", "Farah",
                                    "Goran", "Hana",  "Ivo",  "Jun",  "Kira", "Luis"};
constexpr std::array kLastNames = {"Abara",   "Berg",   "Costa",  "Dietrich", "Endo",
                                   "Fischer", "Garcia", "Haddad", "Ito",      "Novak"};
constexpr std::array kWords = {"please", "leave", "parcel", "at",       "the",  "front",
                               "door",   "call",  "before", "delivery", "gift", "wrap"};
constexpr std::array kTiers = {"basic", "silver", "gold"};

struct Product {
  std::string category;
  int64_t price_cents;
};

struct Customer {
  std::string name;
  std::string region;
  uint64_t details_seed;
};

struct Item {
  int64_t product_id;
  int64_t qty;
};

struct Order {
  int64_t id;
  int64_t customer_id;
  std::string_view status;
  uint64_t note_seed;  // Text that no view reads is drawn again from a seed, to save memory.
  int64_t total_cents = 0;
  std::vector<Item> items;
};

// A product's or a customer's id is its position, from 1.
struct Tables {
  std::vector<Product> products;
  std::vector<Customer> customers;
  std::vector<Order> orders;  // The live ones.
};

class Generator {
 public:
  Generator(uint64_t seed, Stream& stream) : random_(seed), stream_(stream) {}

  Tables Run(int64_t changes) && {
    const int64_t hundredth = std::max<int64_t>(1, changes / 100);
    for (int64_t i = 0; i < changes; ++i) {
      if (i < hundredth) {
        AddProduct();
      } else if (i < 2 * hundredth) {
        AddCustomer();
      } else {
        ChangeSomething();
      }
    }
    return std::move(tables_);
  }

 private:
  void ChangeSomething() {
    const double roll = random_.Fraction();
    if (roll < 0.040) return AddCustomer();
    if (roll < 0.042) return MoveCustomer();
    if (roll < 0.680 || tables_.orders.empty()) return AddOrder();
    if (roll < 0.952) return EditOrder(random_.Pick(tables_.orders));
    DeleteOrder(random_.Pick(tables_.orders));
  }

  void AddProduct() {
    const Product product{"category-" + Padded(random_.Below(200), 3),
                          random_.Between(100, 20'000)};
    tables_.products.push_back(product);
    stream_.Upsert("products", Object({{"id", tables_.products.size()},
                                       {"name", random_.Words(kWords, 2, 4)},
                                       {"category", product.category},
                                       {"price_cents", product.price_cents}}));
  }

  std::string AnyRegion() { return "region-" + Padded(random_.Below(50), 2); }

  void AddCustomer() {
    const char* const first = random_.Pick(kFirstNames);
    tables_.customers.push_back(
        {Cat(first, " ", random_.Pick(kLastNames)), AnyRegion(), random_.Bits()});
    WriteCustomer(std::ssize(tables_.customers));
  }

  void MoveCustomer() {
    const int64_t at = random_.Below(tables_.customers.size());
    tables_.customers[at].region = AnyRegion();
    WriteCustomer(at + 1);
  }

  void WriteCustomer(int64_t id) {
    const Customer& customer = tables_.customers[id - 1];
    std::string mailbox = customer.name;
    for (char& letter : mailbox)
      letter = letter == ' ' ? '.' : static_cast<char>(std::tolower(letter));
    Random details(customer.details_seed);
    const int64_t house = details.Between(1, 999);
    const Json address = Object({{"street", Cat(house, " ", details.Pick(kLastNames), " Street")},
                                 {"city", Cat("City ", details.Below(500))},
                                 {"zip", details.Digits("#####")}});
    stream_.Upsert("customers", Object({{"id", id},
                                        {"name", customer.name},
                                        {"email", Cat(mailbox, id, "@example.com")},
                                        {"region", customer.region},
                                        {"tier", details.Pick(kTiers)},
                                        {"address", address}}));
  }

  void FillBasket(Order& order) {
    order.total_cents = 0;
    order.items.resize(random_.Between(1, 4));
    for (Item& item : order.items) {
      item = {1 + random_.Below(tables_.products.size()), random_.Between(1, 5)};
      order.total_cents += tables_.products[item.product_id - 1].price_cents * item.qty;
    }
  }

  void AddOrder() {
    // A mild skew: the oldest tenth of the customers place 22% of the orders.
    const double age = random_.Fraction();
    const double customer = static_cast<double>(tables_.customers.size()) * age * std::sqrt(age);
    Order order{.id = ++last_order_id_,
                .customer_id = 1 + static_cast<int64_t>(customer),
                .status = random_.Chance(0.6) ? "new" : "paid",
                .note_seed = random_.Bits()};
    FillBasket(order);
    WriteOrder(order);
    tables_.orders.push_back(std::move(order));
  }

  void EditOrder(Order& order) {
    const double roll = random_.Fraction();
    const bool open = order.status == "new" || order.status == "paid";
    if (open && roll < 0.1) {
      order.status = "cancelled";
    } else if (open && roll < 0.6) {
      order.status = order.status == "new" ? "paid" : "shipped";
    } else if (roll >= 0.6 && roll < 0.75) {
      FillBasket(order);
    } else {
      order.note_seed = random_.Bits();
    }
    WriteOrder(order);
  }

  void DeleteOrder(Order& order) {
    stream_.Delete("orders", Object({{"id", order.id}}));
    std::swap(order, tables_.orders.back());
    tables_.orders.pop_back();
  }

  void WriteOrder(const Order& order) {
    std::vector<Json> items;
    items.reserve(order.items.size());
    for (const Item& item : order.items)
      items.push_back(Object({{"product_id", item.product_id}, {"qty", item.qty}}));
    stream_.Upsert("orders", Object({{"id", order.id},
                                     {"customer_id", order.customer_id},
                                     {"status", order.status},
                                     {"created_at", TimeText(kStartOf2025 + order.id)},
                                     {"note", Random(order.note_seed).Words(kWords, 4, 16)},
                                     {"total_cents", order.total_cents},
                                     {"items", List(items)}}));
  }

  Random random_;
  Stream& stream_;
  Tables tables_;
  int64_t last_order_id_ = 0;
};

Tables Generate(const Workload& workload, Stream& stream) {
  return Generator(workload.seed, stream).Run(workload.size);
}

void PaidOrders(const Tables& tables, Output& out) {
  for (const Order& order : tables.orders) {
    if (order.status != "paid") continue;
    out.Add(
        {{"id", order.id}, {"customer_id", order.customer_id}, {"total_cents", order.total_cents}});
  }
}

void OrderDetails(const Tables& tables, Output& out) {
  for (const Order& order : tables.orders) {
    const Customer& customer = tables.customers[order.customer_id - 1];
    out.Add({{"id", order.id},
             {"name", customer.name},
             {"region", customer.region},
             {"total_cents", order.total_cents}});
  }
}

void RegionRevenue(const Tables& tables, Output& out) {
  std::map<std::string_view, Tally> regions;
  for (const Order& order : tables.orders) {
    if (order.status != "cancelled")
      regions[tables.customers[order.customer_id - 1].region].Add(order.total_cents);
  }
  for (const auto& [region, cents] : regions) {
    out.Add({{"region", region},
             {"orders", cents.count},
             {"revenue_cents", cents.sum},
             {"max_cents", cents.max}});
  }
}

void CategoryUnits(const Tables& tables, Output& out) {
  std::map<std::string_view, int64_t> categories;
  for (const Order& order : tables.orders) {
    for (const Item& item : order.items)
      categories[tables.products[item.product_id - 1].category] += item.qty;
  }
  for (const auto& [category, units] : categories)
    out.Add({{"category", category}, {"units", units}});
}

}  // namespace
}  // namespace shop

Suite ShopSuite() {
  return {"shop",
          Suite::kThroughput,
          1'000'000,
          shop::Generate,
          {{"paid_orders", shop::PaidOrders},
           {"order_details", shop::OrderDetails},
           {"region_revenue", shop::RegionRevenue},
           {"category_units", shop::CategoryUnits},
           {"paid_orders_sql", shop::PaidOrders},
           {"order_details_sql", shop::OrderDetails},
           {"region_revenue_sql", shop::RegionRevenue},
           {"category_units_sql", shop::CategoryUnits}}};
}

}  // namespace freshet::suites
