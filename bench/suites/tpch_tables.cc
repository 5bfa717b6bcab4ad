// TPC-H's proportions and ranges of values. The rows are not dbgen's: comments come from a short
// list of words, and more suppliers have complaints, so that a small size has some.

#include "bench/suites/calendar.h"
#include "bench/suites/tpch.h"

namespace freshet::suites::tpch {
namespace {

// Days since 1970.
constexpr int64_t kFirstOrderDay = 8035;  // 1992-01-01
constexpr int64_t kLastOrderDay = 10440;  // 1998-08-02
constexpr int64_t kToday = 9298;          // 1995-06-17

constexpr std::array<std::string_view, 5> kRegions = {"AFRICA", "AMERICA", "ASIA", "EUROPE",
                                                      "MIDDLE EAST"};
constexpr auto kNations = std::to_array<Nation>(
    {{"ALGERIA", "AFRICA"},       {"ARGENTINA", "AMERICA"},  {"BRAZIL", "AMERICA"},
     {"CANADA", "AMERICA"},       {"EGYPT", "MIDDLE EAST"},  {"ETHIOPIA", "AFRICA"},
     {"FRANCE", "EUROPE"},        {"GERMANY", "EUROPE"},     {"INDIA", "ASIA"},
     {"INDONESIA", "ASIA"},       {"IRAN", "MIDDLE EAST"},   {"IRAQ", "MIDDLE EAST"},
     {"JAPAN", "ASIA"},           {"JORDAN", "MIDDLE EAST"}, {"KENYA", "AFRICA"},
     {"MOROCCO", "AFRICA"},       {"MOZAMBIQUE", "AFRICA"},  {"PERU", "AMERICA"},
     {"CHINA", "ASIA"},           {"ROMANIA", "EUROPE"},     {"SAUDI ARABIA", "MIDDLE EAST"},
     {"VIETNAM", "ASIA"},         {"RUSSIA", "EUROPE"},      {"UNITED KINGDOM", "EUROPE"},
     {"UNITED STATES", "AMERICA"}});
constexpr std::array kColours = {
    "almond", "azure", "beige",  "black", "blue",  "brown",  "coral",  "cream", "cyan",   "forest",
    "green",  "grey",  "indian", "ivory", "khaki", "lemon",  "lime",   "linen", "maroon", "mint",
    "navy",   "olive", "orange", "peach", "pink",  "plum",   "red",    "rose",  "salmon", "sienna",
    "sky",    "slate", "snow",   "steel", "tan",   "tomato", "violet", "wheat", "white",  "yellow"};
constexpr std::array kGrades = {"STANDARD", "SMALL", "MEDIUM", "LARGE", "ECONOMY", "PROMO"};
constexpr std::array kFinishes = {"ANODIZED", "BURNISHED", "PLATED", "POLISHED", "BRUSHED"};
constexpr std::array kMetals = {"TIN", "NICKEL", "BRASS", "STEEL", "COPPER"};
constexpr std::array kBulks = {"SM", "LG", "MED", "JUMBO", "WRAP"};
constexpr std::array kPackings = {"CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM"};
constexpr std::array kSegments = {"AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLD"};
constexpr std::array kPriorities = {"1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"};
constexpr std::array kInstructions = {"DELIVER IN PERSON", "COLLECT COD", "NONE",
                                      "TAKE BACK RETURN"};
constexpr std::array kModes = {"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"};
constexpr std::array kWords = {"special", "pending", "unusual",  "express",  "final",    "regular",
                               "bold",    "even",    "requests", "packages", "accounts", "deposits",
                               "ideas",   "sleep",   "wake",     "haggle",   "quickly",  "slyly",
                               "above",   "among",   "after",    "the"};

class Generator {
 public:
  Generator(uint64_t seed, Stream& stream) : random_(seed), stream_(stream) {}

  Tables Run(int64_t orders) && {
    AddPlaces();
    for (int64_t key = 1; key <= std::max<int64_t>(10, orders / 150); ++key) AddSupplier(key);
    for (int64_t key = 1; key <= std::max<int64_t>(1, orders / 10); ++key) AddCustomer(key);
    for (int64_t key = 1; key <= std::max<int64_t>(1, orders * 2 / 15); ++key) AddPart(key);
    for (int64_t i = 0; i < orders + orders / 5; ++i) {
      AddOrder(i / 8 * 32 + i % 8 + 1);  // Of each 32 keys, 8 are used.
      if (i >= orders) DeleteOldestOrder();
    }
    return std::move(tables_);
  }

 private:
  std::string Comment(int64_t most_words) {
    return random_.Words(kWords, (most_words + 3) / 4, most_words);
  }

  template <class... Lists>
  std::string OneOfEach(const Lists&... lists) {
    std::string text;
    (text.append(" ").append(random_.Pick(lists)), ...);
    return text.substr(1);
  }

  void AddPlaces() {
    for (size_t key = 0; key < kRegions.size(); ++key) {
      stream_.Insert(
          "region",
          Object({{"r_regionkey", key}, {"r_name", kRegions[key]}, {"r_comment", Comment(16)}}));
    }
    for (size_t key = 0; key < kNations.size(); ++key) {
      const auto region = std::ranges::find(kRegions, kNations[key].region) - kRegions.begin();
      stream_.Insert("nation", Object({{"n_nationkey", key},
                                       {"n_name", kNations[key].name},
                                       {"n_regionkey", region},
                                       {"n_comment", Comment(16)}}));
    }
  }

  Company MakeCompany(std::string_view kind, int64_t key) {
    const int64_t nation = random_.Below(kNations.size());
    return {.key = key,
            .name = Cat(kind, "#", Padded(key, 9)),
            .address = random_.Text(random_.Between(10, 40)),
            .nation = &kNations[nation],
            .phone = Cat(10 + nation, random_.Digits("-###-###-####")),
            .balance = random_.Between(-99'999, 999'999),
            .comment = Comment(15)};
  }

  static Json Columns(const std::string& prefix, const Company& company) {
    return Object({{prefix + "name", company.name},
                   {prefix + "address", company.address},
                   {prefix + "nationkey", company.nation - kNations.data()},
                   {prefix + "phone", company.phone},
                   {prefix + "acctbal", Money(company.balance)},
                   {prefix + "comment", company.comment}});
  }

  void AddSupplier(int64_t key) {
    Company& supplier = tables_.suppliers.emplace_back(MakeCompany("Supplier", key));
    if (random_.Chance(0.01)) supplier.comment = "Customer " + supplier.comment + " Complaints";
    stream_.Insert("supplier", Object({{"s_suppkey", key}}) + Columns("s_", supplier));
  }

  void AddCustomer(int64_t key) {
    Company& customer = tables_.customers.emplace_back(MakeCompany("Customer", key));
    customer.segment = random_.Pick(kSegments);
    stream_.Insert("customer", Object({{"c_custkey", key}, {"c_mktsegment", customer.segment}}) +
                                   Columns("c_", customer));
  }

  void AddPart(int64_t key) {
    const int64_t maker = random_.Between(1, 5);
    Part& part =
        tables_.parts.emplace_back(Part{.key = key,
                                        .name = random_.Words(kColours, 5, 5),
                                        .maker = Cat("Manufacturer#", maker),
                                        .brand = Cat("Brand#", maker, random_.Between(1, 5)),
                                        .type = OneOfEach(kGrades, kFinishes, kMetals),
                                        .size = random_.Between(1, 50),
                                        .container = OneOfEach(kBulks, kPackings),
                                        .price = 90'000 + key / 10 % 20'001 + key % 1000 * 100});
    stream_.Insert("part", Object({{"p_partkey", key},
                                   {"p_name", part.name},
                                   {"p_mfgr", part.maker},
                                   {"p_brand", part.brand},
                                   {"p_type", part.type},
                                   {"p_size", part.size},
                                   {"p_container", part.container},
                                   {"p_retailprice", Money(part.price)},
                                   {"p_comment", Comment(3)}}));
    const size_t suppliers = tables_.suppliers.size();
    size_t at = key;
    for (Supply& supply : part.supplies) {
      supply = {&tables_.suppliers[at % suppliers], random_.Between(1, 9999),
                random_.Between(100, 100'000)};
      at += random_.Between(1, static_cast<int64_t>(suppliers / 4));  // So that all four differ.
      stream_.Insert("partsupp", Object({{"ps_partkey", key},
                                         {"ps_suppkey", supply.supplier->key},
                                         {"ps_availqty", supply.available},
                                         {"ps_supplycost", Money(supply.cost)},
                                         {"ps_comment", Comment(28)}}));
    }
  }

  Line MakeLine(int64_t order_day) {
    const Part& part = random_.Pick(tables_.parts);
    const int64_t quantity = random_.Between(1, 50);
    const int64_t shipped = order_day + random_.Between(1, 121);
    const int64_t received = shipped + random_.Between(1, 30);
    const std::string_view returned_or_accepted = random_.Chance(0.5) ? "R" : "A";
    return {.part = &part,
            .supply = &random_.Pick(part.supplies),
            .quantity = quantity,
            .price = quantity * part.price,
            .discount = random_.Between(0, 10),
            .tax = random_.Between(0, 8),
            .return_flag = received <= kToday ? returned_or_accepted : "N",
            .status = shipped > kToday ? "O" : "F",
            .shipped = DateText(shipped),
            .committed = DateText(order_day + random_.Between(30, 90)),
            .received = DateText(received),
            .instruction = random_.Pick(kInstructions),
            .mode = random_.Pick(kModes)};
  }

  void AddOrder(int64_t key) {
    const Company* customer = &random_.Pick(tables_.customers);
    while (customer->key % 3 == 0)
      customer = &random_.Pick(tables_.customers);  // A third never buy.
    const int64_t day = random_.Between(kFirstOrderDay, kLastOrderDay);
    Order& order = tables_.orders.emplace_back(
        Order{key, customer, DateText(day), random_.Pick(kPriorities), Comment(11)});
    order.lines.resize(random_.Between(1, 7));
    for (Line& line : order.lines) {
      line = MakeLine(day);
      order.total += line.Charge() / 10'000;
      order.status = order.status.empty() || order.status == line.status ? line.status : "P";
    }
    WriteOrder(order);
  }

  static Json LineKey(const Order& order, const Line& line) {
    return Object({{"l_orderkey", order.key}, {"l_linenumber", &line - order.lines.data() + 1}});
  }

  void WriteOrder(const Order& order) {
    stream_.Insert("orders", Object({{"o_orderkey", order.key},
                                     {"o_custkey", order.customer->key},
                                     {"o_orderstatus", order.status},
                                     {"o_totalprice", Money(order.total)},
                                     {"o_orderdate", order.date},
                                     {"o_orderpriority", order.priority},
                                     {"o_clerk", "Clerk#" + Padded(random_.Between(1, 1000), 9)},
                                     {"o_shippriority", 0},
                                     {"o_comment", order.comment}}));
    for (const Line& line : order.lines) {
      const Json columns = Object({{"l_partkey", line.part->key},
                                   {"l_suppkey", line.supplier()->key},
                                   {"l_quantity", line.quantity},
                                   {"l_extendedprice", Money(line.price)},
                                   {"l_discount", Fixed{line.discount, 2}},
                                   {"l_tax", Fixed{line.tax, 2}},
                                   {"l_returnflag", line.return_flag},
                                   {"l_linestatus", line.status},
                                   {"l_shipdate", line.shipped},
                                   {"l_commitdate", line.committed},
                                   {"l_receiptdate", line.received},
                                   {"l_shipinstruct", line.instruction},
                                   {"l_shipmode", line.mode},
                                   {"l_comment", Comment(6)}});
      stream_.Insert("lineitem", LineKey(order, line) + columns);
    }
  }

  void DeleteOldestOrder() {
    const Order& order = tables_.orders.front();
    for (const Line& line : order.lines) stream_.Delete("lineitem", LineKey(order, line));
    stream_.Delete("orders", Object({{"o_orderkey", order.key}}));
    tables_.orders.pop_front();
  }

  Random random_;
  Stream& stream_;
  Tables tables_;
};

}  // namespace

Tables Generate(const Workload& workload, Stream& stream) {
  return Generator(workload.seed, stream).Run(workload.size);
}

}  // namespace freshet::suites::tpch
