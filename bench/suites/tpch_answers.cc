// The answers to tpch.yaml.

#include <map>
#include <set>
#include <tuple>

#include "bench/suites/tally.h"
#include "bench/suites/tpch.h"

namespace freshet::suites {
namespace tpch {
namespace {

using Text = std::string_view;

std::vector<std::pair<const Order&, const Line&>> Lines(const Tables& tables) {
  std::vector<std::pair<const Order&, const Line&>> lines;
  for (const Order& order : tables.orders) {
    for (const Line& line : order.lines) lines.emplace_back(order, line);
  }
  return lines;
}

bool Within(Text date, Text first, Text last) { return first <= date && date <= last; }
int YearOf(const std::string& date) { return std::stoi(date); }

template <class T>
bool Among(const T& item, std::initializer_list<std::type_identity_t<T>> items) {
  return std::ranges::count(items, item) != 0;
}

// LIKE '%first%second%'
bool Mentions(Text text, Text first, Text second = "") {
  const size_t at = text.find(first);
  return at != text.npos && text.find(second, at + first.size()) != text.npos;
}

Fixed Revenue(int64_t units) { return {units, 4}; }
Fixed Quantity(int64_t whole) { return {100 * whole, 2}; }

// Of positive numbers, with halves rounded up.
Fixed Quotient(int64_t dividend, int64_t divisor, int places) {
  __int128 scaled = dividend;
  for (int i = 0; i < places; ++i) scaled *= 10;
  return {static_cast<int64_t>((scaled + divisor / 2) / divisor), places};
}

// An aggregate of no rows is null.
std::optional<Fixed> IfAny(const Tally& rows, Fixed value) {
  return rows.count == 0 ? std::nullopt : std::optional(value);
}

// Documents by what they are sorted on, the first first.
template <class... Keys>
using Ranking = std::map<std::tuple<Keys...>, Json>;

template <class... Keys>
void AddFirst(int limit, const Ranking<Keys...>& ranking, Output& out) {
  for (const auto& [rank, doc] : ranking) {
    if (limit-- > 0) out.Add(doc);
  }
}

void Q1(const Tables& tables, Output& out) {
  struct Sums {
    int64_t lines, quantity, price, revenue, charge, discount;
  };
  std::map<std::pair<Text, Text>, Sums> groups;
  for (const auto& [order, line] : Lines(tables)) {
    if (line.shipped > "1998-09-02") continue;
    Sums& sums = groups[{line.return_flag, line.status}];
    ++sums.lines;
    sums.quantity += line.quantity;
    sums.price += line.price;
    sums.revenue += line.Revenue();
    sums.charge += line.Charge();
    sums.discount += line.discount;
  }
  for (const auto& [key, sums] : groups) {
    out.Add({{"l_returnflag", key.first},
             {"l_linestatus", key.second},
             {"quantity", Quantity(sums.quantity)},
             {"price", Money(sums.price)},
             {"revenue", Revenue(sums.revenue)},
             {"charge", Fixed{sums.charge, 6}},
             {"mean_quantity", Quotient(sums.quantity, sums.lines, 4)},
             {"mean_price", Quotient(sums.price, 100 * sums.lines, 4)},
             {"mean_discount", Quotient(sums.discount, 100 * sums.lines, 4)},
             {"lines", sums.lines}});
  }
}

void Q2(const Tables& tables, Output& out) {
  Ranking<int64_t, Text, Text, int64_t> ranking;
  for (const Part& part : tables.parts) {
    if (part.size != 15 || !part.type.ends_with("BRASS")) continue;
    std::map<int64_t, std::vector<const Company*>> by_cost;
    for (const Supply& supply : part.supplies) {
      if (supply.supplier->nation->region == "EUROPE")
        by_cost[supply.cost].push_back(supply.supplier);
    }
    if (by_cost.empty()) continue;
    for (const Company* supplier : by_cost.begin()->second) {
      ranking.insert({{-supplier->balance, supplier->nation->name, supplier->name, part.key},
                      Object({{"s_acctbal", Money(supplier->balance)},
                              {"s_name", supplier->name},
                              {"n_name", supplier->nation->name},
                              {"p_partkey", part.key},
                              {"p_mfgr", part.maker},
                              {"s_address", supplier->address},
                              {"s_phone", supplier->phone},
                              {"s_comment", supplier->comment}})});
    }
  }
  AddFirst(100, ranking, out);
}

void Q3(const Tables& tables, Output& out) {
  std::map<const Order*, int64_t> orders;
  for (const auto& [order, line] : Lines(tables)) {
    if (order.customer->segment == "BUILDING" && order.date < "1995-03-15" &&
        line.shipped > "1995-03-15")
      orders[&order] += line.Revenue();
  }
  Ranking<int64_t, Text, int64_t> ranking;
  for (const auto& [order, revenue] : orders) {
    ranking.insert({{-revenue, order->date, order->key},
                    Object({{"o_orderkey", order->key},
                            {"revenue", Revenue(revenue)},
                            {"o_orderdate", order->date},
                            {"o_shippriority", 0}})});
  }
  AddFirst(10, ranking, out);
}

void Q4(const Tables& tables, Output& out) {
  std::map<Text, int64_t> priorities;
  for (const Order& order : tables.orders) {
    if (Within(order.date, "1993-07-01", "1993-09-30") &&
        std::ranges::any_of(order.lines, &Line::IsLate))
      ++priorities[order.priority];
  }
  for (const auto& [priority, orders] : priorities)
    out.Add({{"o_orderpriority", priority}, {"orders", orders}});
}

void Q5(const Tables& tables, Output& out) {
  std::map<Text, int64_t> nations;
  for (const auto& [order, line] : Lines(tables)) {
    const Nation* nation = order.customer->nation;
    if (line.supplier()->nation == nation && nation->region == "ASIA" && YearOf(order.date) == 1994)
      nations[nation->name] += line.Revenue();
  }
  for (const auto& [nation, revenue] : nations)
    out.Add({{"n_name", nation}, {"revenue", Revenue(revenue)}});
}

void Q6(const Tables& tables, Output& out) {
  Tally forgone;
  for (const auto& [order, line] : Lines(tables)) {
    if (YearOf(line.shipped) == 1994 && Among(line.discount, {5, 6, 7}) && line.quantity < 24)
      forgone.Add(line.price * line.discount);
  }
  out.Add({{"revenue", IfAny(forgone, Revenue(forgone.sum))}});
}

void Q7(const Tables& tables, Output& out) {
  std::map<std::tuple<Text, Text, int>, int64_t> flows;
  for (const auto& [order, line] : Lines(tables)) {
    const Text seller = line.supplier()->nation->name;
    const Text buyer = order.customer->nation->name;
    const int year = YearOf(line.shipped);
    if (Among(std::pair(seller, buyer), {{"FRANCE", "GERMANY"}, {"GERMANY", "FRANCE"}}) &&
        Among(year, {1995, 1996}))
      flows[{seller, buyer, year}] += line.Revenue();
  }
  for (const auto& [key, revenue] : flows) {
    const auto& [seller, buyer, year] = key;
    out.Add({{"seller", seller}, {"buyer", buyer}, {"year", year}, {"revenue", Revenue(revenue)}});
  }
}

void Q8(const Tables& tables, Output& out) {
  std::map<int, int64_t> all;
  std::map<int, int64_t> brazil;
  for (const auto& [order, line] : Lines(tables)) {
    const int year = YearOf(order.date);
    if (order.customer->nation->region != "AMERICA" ||
        line.part->type != "ECONOMY ANODIZED STEEL" || !Among(year, {1995, 1996}))
      continue;
    all[year] += line.Revenue();
    if (line.supplier()->nation->name == "BRAZIL") brazil[year] += line.Revenue();
  }
  for (const auto& [year, revenue] : all)
    out.Add({{"year", year}, {"share", Quotient(brazil[year], revenue, 4)}});
}

void Q9(const Tables& tables, Output& out) {
  std::map<std::pair<Text, int>, int64_t> profits;
  for (const auto& [order, line] : Lines(tables)) {
    if (!Mentions(line.part->name, "green")) continue;
    profits[{line.supplier()->nation->name, YearOf(order.date)}] +=
        line.Revenue() - 100 * line.supply->cost * line.quantity;
  }
  for (const auto& [key, profit] : profits)
    out.Add({{"n_name", key.first}, {"year", key.second}, {"profit", Revenue(profit)}});
}

void Q10(const Tables& tables, Output& out) {
  std::map<const Company*, int64_t> customers;
  for (const auto& [order, line] : Lines(tables)) {
    if (Within(order.date, "1993-10-01", "1993-12-31") && line.return_flag == "R")
      customers[order.customer] += line.Revenue();
  }
  Ranking<int64_t, int64_t> ranking;
  for (const auto& [customer, revenue] : customers) {
    ranking.insert({{-revenue, customer->key},
                    Object({{"c_custkey", customer->key},
                            {"c_name", customer->name},
                            {"revenue", Revenue(revenue)},
                            {"c_acctbal", Money(customer->balance)},
                            {"n_name", customer->nation->name},
                            {"c_address", customer->address},
                            {"c_phone", customer->phone},
                            {"c_comment", customer->comment}})});
  }
  AddFirst(20, ranking, out);
}

void Q11(const Tables& tables, Output& out) {
  std::map<int64_t, int64_t> parts;
  int64_t total = 0;
  for (const Part& part : tables.parts) {
    for (const Supply& supply : part.supplies) {
      if (supply.supplier->nation->name != "GERMANY") continue;
      parts[part.key] += supply.cost * supply.available;
      total += supply.cost * supply.available;
    }
  }
  for (const auto& [key, worth] : parts) {
    if (1000 * worth > total) out.Add({{"ps_partkey", key}, {"worth", Money(worth)}});
  }
}

void Q12(const Tables& tables, Output& out) {
  std::map<Text, Tally> modes;  // Of 1 for a pressing order, and 0 for another.
  for (const auto& [order, line] : Lines(tables)) {
    if (Among(line.mode, {"MAIL", "SHIP"}) && line.shipped < line.committed && line.IsLate() &&
        YearOf(line.received) == 1994)
      modes[line.mode].Add(Among(order.priority, {"1-URGENT", "2-HIGH"}) ? 1 : 0);
  }
  for (const auto& [mode, lines] : modes)
    out.Add({{"l_shipmode", mode}, {"pressing", lines.sum}, {"others", lines.count - lines.sum}});
}

void Q13(const Tables& tables, Output& out) {
  std::map<const Company*, int64_t> orders_of;
  for (const Order& order : tables.orders) {
    if (!Mentions(order.comment, "special", "requests")) ++orders_of[order.customer];
  }
  std::map<int64_t, int64_t> histogram;
  for (const Company& customer : tables.customers) ++histogram[orders_of[&customer]];
  for (const auto& [orders, customers] : histogram)
    out.Add({{"orders", orders}, {"customers", customers}});
}

void Q14(const Tables& tables, Output& out) {
  int64_t all = 0;
  int64_t promoted = 0;
  for (const auto& [order, line] : Lines(tables)) {
    if (!line.shipped.starts_with("1995-09")) continue;
    all += line.Revenue();
    if (line.part->type.starts_with("PROMO")) promoted += line.Revenue();
  }
  out.Add({{"percent", all == 0 ? std::nullopt : std::optional(Quotient(100 * promoted, all, 4))}});
}

void Q15(const Tables& tables, Output& out) {
  std::map<const Company*, int64_t> suppliers;
  int64_t most = 0;
  for (const auto& [order, line] : Lines(tables)) {
    if (Within(line.shipped, "1996-01-01", "1996-03-31"))
      most = std::max(most, suppliers[line.supplier()] += line.Revenue());
  }
  for (const auto& [supplier, revenue] : suppliers) {
    if (revenue != most) continue;
    out.Add({{"s_suppkey", supplier->key},
             {"s_name", supplier->name},
             {"s_address", supplier->address},
             {"s_phone", supplier->phone},
             {"revenue", Revenue(revenue)}});
  }
}

void Q16(const Tables& tables, Output& out) {
  std::map<std::tuple<Text, Text, int64_t>, std::set<const Company*>> kinds;
  for (const Part& part : tables.parts) {
    if (part.brand == "Brand#45" || part.type.starts_with("MEDIUM POLISHED") ||
        !Among(part.size, {3, 9, 14, 19, 23, 36, 45, 49}))
      continue;
    for (const Supply& supply : part.supplies) {
      if (!Mentions(supply.supplier->comment, "Customer", "Complaints"))
        kinds[{part.brand, part.type, part.size}].insert(supply.supplier);
    }
  }
  for (const auto& [kind, suppliers] : kinds) {
    const auto& [brand, type, size] = kind;
    out.Add(
        {{"p_brand", brand}, {"p_type", type}, {"p_size", size}, {"suppliers", suppliers.size()}});
  }
}

void Q17(const Tables& tables, Output& out) {
  std::map<const Part*, Tally> quantities;
  for (const auto& [order, line] : Lines(tables)) quantities[line.part].Add(line.quantity);
  Tally prices;
  for (const auto& [order, line] : Lines(tables)) {
    if (line.part->brand != "Brand#23" || line.part->container != "MED BOX") continue;
    const Tally& usual = quantities[line.part];
    if (5 * line.quantity * usual.count < usual.sum) prices.Add(line.price);
  }
  out.Add({{"yearly", IfAny(prices, Quotient(prices.sum, 700, 2))}});
}

void Q18(const Tables& tables, Output& out) {
  Ranking<int64_t, Text, int64_t> ranking;
  for (const Order& order : tables.orders) {
    int64_t quantity = 0;
    for (const Line& line : order.lines) quantity += line.quantity;
    if (quantity <= 300) continue;
    ranking.insert({{-order.total, order.date, order.key},
                    Object({{"c_name", order.customer->name},
                            {"c_custkey", order.customer->key},
                            {"o_orderkey", order.key},
                            {"o_orderdate", order.date},
                            {"o_totalprice", Money(order.total)},
                            {"quantity", Quantity(quantity)}})});
  }
  AddFirst(100, ranking, out);
}

bool IsOfKind(const Line& line, Text brand, std::initializer_list<Text> containers,
              int64_t least_quantity, int64_t most_size) {
  return line.part->brand == brand && Among<Text>(line.part->container, containers) &&
         line.quantity >= least_quantity && line.quantity <= least_quantity + 10 &&
         line.part->size <= most_size;
}

void Q19(const Tables& tables, Output& out) {
  Tally revenue;
  for (const auto& [order, line] : Lines(tables)) {
    if (!Among(line.mode, {"AIR", "AIR REG"}) || line.instruction != "DELIVER IN PERSON") continue;
    if (IsOfKind(line, "Brand#12", {"SM CASE", "SM BOX", "SM PACK", "SM PKG"}, 1, 5) ||
        IsOfKind(line, "Brand#23", {"MED BAG", "MED BOX", "MED PACK", "MED PKG"}, 10, 10) ||
        IsOfKind(line, "Brand#34", {"LG CASE", "LG BOX", "LG PACK", "LG PKG"}, 20, 15))
      revenue.Add(line.Revenue());
  }
  out.Add({{"revenue", IfAny(revenue, Revenue(revenue.sum))}});
}

void Q20(const Tables& tables, Output& out) {
  std::map<const Supply*, int64_t> shipped;
  for (const auto& [order, line] : Lines(tables)) {
    if (line.part->name.starts_with("forest") && YearOf(line.shipped) == 1994)
      shipped[line.supply] += line.quantity;
  }
  std::set<const Company*> suppliers;
  for (const auto& [supply, quantity] : shipped) {
    if (2 * supply->available > quantity && supply->supplier->nation->name == "CANADA")
      suppliers.insert(supply->supplier);
  }
  for (const Company* supplier : suppliers)
    out.Add({{"s_name", supplier->name}, {"s_address", supplier->address}});
}

void Q21(const Tables& tables, Output& out) {
  std::map<const Company*, int64_t> suppliers;
  for (const auto& [order, line] : Lines(tables)) {
    if (line.supplier()->nation->name != "SAUDI ARABIA" || order.status != "F" || !line.IsLate())
      continue;
    Tally others_late;
    for (const Line& other : order.lines) {
      if (other.supplier() != line.supplier()) others_late.Add(other.IsLate() ? 1 : 0);
    }
    if (others_late.count > 0 && others_late.sum == 0) ++suppliers[line.supplier()];
  }
  Ranking<int64_t, Text> ranking;
  for (const auto& [supplier, waits] : suppliers)
    ranking.insert(
        {{-waits, supplier->name}, Object({{"s_name", supplier->name}, {"waits", waits}})});
  AddFirst(100, ranking, out);
}

void Q22(const Tables& tables, Output& out) {
  std::map<const Company*, Text> abroad;
  Tally in_credit;
  for (const Company& customer : tables.customers) {
    const Text code = Text(customer.phone).substr(0, 2);
    if (!Among(code, {"13", "17", "18", "23", "29", "30", "31"})) continue;
    abroad[&customer] = code;
    if (customer.balance > 0) in_credit.Add(customer.balance);
  }
  for (const Order& order : tables.orders) abroad.erase(order.customer);
  std::map<Text, Tally> codes;
  for (const auto& [customer, code] : abroad) {
    if (customer->balance * in_credit.count > in_credit.sum) codes[code].Add(customer->balance);
  }
  for (const auto& [code, balances] : codes)
    out.Add({{"code", code}, {"customers", balances.count}, {"balance", Money(balances.sum)}});
}

std::vector<Answer<Tables>> Answers() {
  return {{"q1", Q1},   {"q2", Q2},   {"q3", Q3},   {"q4", Q4},   {"q5", Q5},   {"q6", Q6},
          {"q7", Q7},   {"q8", Q8},   {"q9", Q9},   {"q10", Q10}, {"q11", Q11}, {"q12", Q12},
          {"q13", Q13}, {"q14", Q14}, {"q15", Q15}, {"q16", Q16}, {"q17", Q17}, {"q18", Q18},
          {"q19", Q19}, {"q20", Q20}, {"q21", Q21}, {"q22", Q22}};
}

}  // namespace
}  // namespace tpch

Suite TpchSuite() { return {"tpch", Suite::kThroughput, 150'000, tpch::Generate, tpch::Answers()}; }

}  // namespace freshet::suites
