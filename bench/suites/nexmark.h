// Nexmark: people who open auctions and bid in them. The size is the number of events.
#pragma once

#include "bench/suites/suite.h"

namespace freshet::suites::nexmark {

// Times are milliseconds since 1970, and no two events have the same one.

struct Person {
  int64_t id;
  std::string name;
  std::string_view city;
  std::string_view state;
  int64_t date_time;
};

struct Auction {
  int64_t id;
  std::string item_name;
  std::string description;
  int64_t initial_bid;
  int64_t reserve;
  int64_t date_time;
  int64_t expires;
  int64_t seller;
  int64_t category;
  std::string extra;
};

struct Channel {
  std::string name;
  std::vector<std::string> folders;  // Of its address.
  std::optional<int64_t> id;
  std::string url;
};

struct Bid {
  int64_t auction;
  int64_t bidder;
  int64_t price;
  const Channel* channel;
  int64_t date_time;
  std::string extra;
};

// Each list is in the order of time.
struct Events {
  // Null for an id that was named ahead of its time, and never came.
  const Person* FindPerson(int64_t id) const;
  const Auction* FindAuction(int64_t id) const;

  std::vector<Channel> channels;
  std::vector<Person> people;
  std::vector<Auction> auctions;
  std::vector<Bid> bids;
};

Events Generate(const Workload& workload, Stream& stream);

Json DocOf(const Auction& auction);
Json DocOf(const Bid& bid);

}  // namespace freshet::suites::nexmark
