// TPC-H's wholesaler. The size is the number of orders, so 1,500,000 is scale factor 1.
#pragma once

#include <array>
#include <deque>

#include "bench/suites/suite.h"

namespace freshet::suites::tpch {

// Money is in cents, rates are in percent, and dates are text. A foreign key is a pointer.

struct Nation {
  std::string_view name;
  std::string_view region;
};

// A supplier or a customer.
struct Company {
  int64_t key;
  std::string name;
  std::string address;
  const Nation* nation;
  std::string phone;
  int64_t balance;
  std::string comment;
  std::string_view segment;  // Of a customer.
};

struct Supply {
  const Company* supplier;
  int64_t available;
  int64_t cost;
};

struct Part {
  int64_t key;
  std::string name;
  std::string maker;
  std::string brand;
  std::string type;
  int64_t size;
  std::string container;
  int64_t price;
  std::array<Supply, 4> supplies;
};

struct Line {
  // In hundredths of a cent, and then in hundredths of those.
  int64_t Revenue() const { return price * (100 - discount); }
  int64_t Charge() const { return Revenue() * (100 + tax); }
  bool IsLate() const { return received > committed; }
  const Company* supplier() const { return supply->supplier; }

  const Part* part;
  const Supply* supply;
  int64_t quantity;
  int64_t price;
  int64_t discount;
  int64_t tax;
  std::string_view return_flag;
  std::string_view status;
  std::string shipped;
  std::string committed;
  std::string received;
  std::string_view instruction;
  std::string_view mode;
};

struct Order {
  int64_t key;
  const Company* customer;
  std::string date;
  std::string_view priority;
  std::string comment;
  std::string_view status;
  int64_t total = 0;
  std::vector<Line> lines;
};

struct Tables {
  std::deque<Company> suppliers;
  std::deque<Company> customers;
  std::deque<Part> parts;
  std::deque<Order> orders;  // The live ones, the oldest first.
};

// The load, and then for each five orders of it one new order in and the oldest one out.
Tables Generate(const Workload& workload, Stream& stream);

inline Fixed Money(int64_t cents) { return {cents, 2}; }

}  // namespace freshet::suites::tpch
