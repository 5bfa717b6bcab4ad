// The answers to nexmark.yaml.

#include <array>
#include <map>
#include <set>

#include "bench/suites/calendar.h"
#include "bench/suites/nexmark.h"
#include "bench/suites/tally.h"

namespace freshet::suites {
namespace nexmark {
namespace {

constexpr int64_t kWindow = 10'000;
constexpr int64_t kHop = 2'000;

using Bids = std::vector<const Bid*>;

// Each group is in the order of time.
template <class KeyOf>
auto GroupBids(const Events& events, KeyOf key_of) {
  std::map<std::decay_t<std::invoke_result_t<KeyOf, const Bid&>>, Bids> groups;
  for (const Bid& bid : events.bids) groups[std::invoke(key_of, bid)].push_back(&bid);
  return groups;
}

int64_t DayOf(const Bid& bid) { return bid.date_time / 1000 / kSecondsPerDay; }

Tally Prices(const Bids& bids) {
  Tally prices;
  for (const Bid* bid : bids) prices.Add(bid->price);
  return prices;
}

// For each auction, the first of the highest bids made while it was open.
std::map<const Auction*, const Bid*> Winners(const Events& events) {
  std::map<const Auction*, const Bid*> winners;
  for (const Bid& bid : events.bids) {
    const Auction* auction = events.FindAuction(bid.auction);
    if (auction == nullptr || bid.date_time < auction->date_time ||
        bid.date_time > auction->expires)
      continue;
    const Bid*& best = winners[auction];
    if (best == nullptr || bid.price > best->price) best = &bid;
  }
  return winners;
}

// total_NOUN and rank1_NOUN to rank3_NOUN: how many values a field has, in all and by price.
Json CountsByRank(const Bids& bids, std::string_view noun, int64_t Bid::*field) {
  std::array<std::set<int64_t>, 4> values;
  for (const Bid* bid : bids) {
    values[0].insert(bid->*field);
    if (bid->price < 10'000) {
      values[1].insert(bid->*field);
    } else {
      values[bid->price < 1'000'000 ? 2 : 3].insert(bid->*field);
    }
  }
  return Object({{Cat("total_", noun), values[0].size()},
                 {Cat("rank1_", noun), values[1].size()},
                 {Cat("rank2_", noun), values[2].size()},
                 {Cat("rank3_", noun), values[3].size()}});
}

Json BidCounts(const Bids& bids) { return CountsByRank(bids, "bids", &Bid::date_time); }

Json AllCounts(const Bids& bids) {
  return BidCounts(bids) + CountsByRank(bids, "bidders", &Bid::bidder) +
         CountsByRank(bids, "auctions", &Bid::auction);
}

Json Offer(const Bid& bid, const Json& price) {
  return Object({{"auction", bid.auction}, {"bidder", bid.bidder}, {"price", price}});
}

Json ShortBid(const Bid& bid, const Json& price) {
  return Offer(bid, price) + Object({{"date_time", bid.date_time}, {"extra", bid.extra}});
}

void Q0(const Events& events, Output& out) {
  for (const Bid& bid : events.bids) out.Add(ShortBid(bid, bid.price));
}

void Q1(const Events& events, Output& out) {
  for (const Bid& bid : events.bids) out.Add(ShortBid(bid, Fixed{908 * bid.price, 3}));
}

void Q2(const Events& events, Output& out) {
  for (const Bid& bid : events.bids) {
    if (bid.auction % 123 == 0) out.Add({{"auction", bid.auction}, {"price", bid.price}});
  }
}

void Q3(const Events& events, Output& out) {
  for (const Auction& auction : events.auctions) {
    const Person* seller = events.FindPerson(auction.seller);
    if (auction.category != 10 || seller == nullptr) continue;
    if (seller->state != "OR" && seller->state != "ID" && seller->state != "CA") continue;
    out.Add({{"name", seller->name},
             {"city", seller->city},
             {"state", seller->state},
             {"id", auction.id}});
  }
}

void Q4(const Events& events, Output& out) {
  std::map<int64_t, Tally> categories;
  for (const auto& [auction, bid] : Winners(events)) categories[auction->category].Add(bid->price);
  for (const auto& [category, prices] : categories)
    out.Add({{"category", category}, {"mean_price", prices.Mean()}});
}

void Q5(const Events& events, Output& out) {
  std::map<int64_t, std::map<int64_t, int64_t>> windows;
  for (const Bid& bid : events.bids) {
    for (int64_t start = bid.date_time / kHop * kHop; bid.date_time < start + kWindow;
         start -= kHop)
      ++windows[start][bid.auction];
  }
  for (const auto& [start, auctions] : windows) {
    int64_t most = 0;
    for (const auto& [auction, bids] : auctions) most = std::max(most, bids);
    for (const auto& [auction, bids] : auctions) {
      if (bids == most) out.Add({{"window_start", start}, {"auction", auction}, {"bids", bids}});
    }
  }
}

void Q6(const Events& events, Output& out) {
  // Each seller's prices, the last sale first.
  std::map<int64_t, std::map<std::pair<int64_t, int64_t>, int64_t>> sellers;
  for (const auto& [auction, bid] : Winners(events))
    sellers[auction->seller][{-auction->expires, -auction->id}] = bid->price;
  for (const auto& [seller, sales] : sellers) {
    Tally prices;
    for (const auto& [when, price] : sales) {
      if (prices.count < 10) prices.Add(price);
    }
    out.Add({{"seller", seller}, {"mean_price", prices.Mean()}});
  }
}

void Q7(const Events& events, Output& out) {
  const auto window_of = [](const Bid& bid) { return bid.date_time / kWindow; };
  for (const auto& [window, bids] : GroupBids(events, window_of)) {
    const int64_t highest = Prices(bids).max;
    for (const Bid* bid : bids) {
      if (bid->price == highest) out.Add(ShortBid(*bid, bid->price));
    }
  }
}

void Q8(const Events& events, Output& out) {
  std::set<std::pair<int64_t, int64_t>> sold_in;
  for (const Auction& auction : events.auctions)
    sold_in.emplace(auction.seller, auction.date_time / kWindow);
  for (const Person& person : events.people) {
    const int64_t window = person.date_time / kWindow;
    if (sold_in.contains({person.id, window}))
      out.Add({{"id", person.id}, {"name", person.name}, {"window_start", window * kWindow}});
  }
}

void Q9(const Events& events, Output& out) {
  for (const auto& [auction, bid] : Winners(events)) {
    out.Add(DocOf(*auction) + Object({{"bidder", bid->bidder},
                                      {"price", bid->price},
                                      {"bid_date_time", bid->date_time},
                                      {"bid_extra", bid->extra}}));
  }
}

void Q11(const Events& events, Output& out) {
  for (const auto& [bidder, bids] : GroupBids(events, &Bid::bidder)) {
    for (size_t first = 0, last = 0; last < bids.size(); ++last) {
      const int64_t end = bids[last]->date_time + kWindow;
      if (last + 1 < bids.size() && bids[last + 1]->date_time < end) continue;
      out.Add({{"bidder", bidder},
               {"session_start", bids[first]->date_time},
               {"session_end", end},
               {"bids", last + 1 - first}});
      first = last + 1;
    }
  }
}

void Q12(const Events& events, Output& out) {
  const auto key_of = [](const Bid& bid) { return std::pair(bid.bidder, bid.date_time / kWindow); };
  for (const auto& [key, bids] : GroupBids(events, key_of)) {
    out.Add({{"bidder", key.first},
             {"window_start", key.second * kWindow},
             {"window_end", (key.second + 1) * kWindow},
             {"bids", bids.size()}});
  }
}

void Q13(const Events& events, Output& out) {
  std::array<const Auction*, 100> slots{};
  auto next = events.auctions.begin();
  for (const Bid& bid : events.bids) {
    for (; next != events.auctions.end() && next->date_time <= bid.date_time; ++next)
      slots[next->id % slots.size()] = &*next;
    if (const Auction* side = slots[bid.auction % slots.size()]) {
      out.Add(Offer(bid, bid.price) +
              Object({{"date_time", bid.date_time}, {"item_name", side->item_name}}));
    }
  }
}

void Q15(const Events& events, Output& out) {
  for (const auto& [day, bids] : GroupBids(events, DayOf))
    out.Add(Object({{"day", day}}) + AllCounts(bids));
}

void Q16(const Events& events, Output& out) {
  const auto key_of = [](const Bid& bid) { return std::pair(bid.channel, DayOf(bid)); };
  for (const auto& [key, bids] : GroupBids(events, key_of)) {
    const std::string minute = TimeText(bids.back()->date_time / 1000).substr(11, 5);
    out.Add(Object({{"channel", key.first->name}, {"day", key.second}, {"minute", minute}}) +
            AllCounts(bids));
  }
}

void Q17(const Events& events, Output& out) {
  const auto key_of = [](const Bid& bid) { return std::pair(bid.auction, DayOf(bid)); };
  for (const auto& [key, bids] : GroupBids(events, key_of)) {
    const Tally prices = Prices(bids);
    out.Add(Object({{"auction", key.first}, {"day", key.second}}) + BidCounts(bids) +
            Object({{"min_price", prices.min},
                    {"max_price", prices.max},
                    {"mean_price", prices.Mean()},
                    {"sum_price", prices.sum}}));
  }
}

void Q18(const Events& events, Output& out) {
  const auto key_of = [](const Bid& bid) { return std::pair(bid.auction, bid.bidder); };
  for (const auto& [key, bids] : GroupBids(events, key_of)) out.Add(DocOf(*bids.back()));
}

void Q19(const Events& events, Output& out) {
  for (const auto& [auction, bids] : GroupBids(events, &Bid::auction)) {
    std::map<std::pair<int64_t, int64_t>, const Bid*> ranked;
    for (const Bid* bid : bids) ranked[{-bid->price, bid->date_time}] = bid;
    int64_t place = 0;
    for (const auto& [order, bid] : ranked) {
      if (++place <= 10) out.Add(DocOf(*bid) + Object({{"place", place}}));
    }
  }
}

void Q20(const Events& events, Output& out) {
  for (const Bid& bid : events.bids) {
    const Auction* auction = events.FindAuction(bid.auction);
    if (auction == nullptr || auction->category != 10) continue;
    out.Add(DocOf(bid) + Object({{"item_name", auction->item_name},
                                 {"description", auction->description},
                                 {"initial_bid", auction->initial_bid},
                                 {"reserve", auction->reserve},
                                 {"auction_date_time", auction->date_time},
                                 {"expires", auction->expires},
                                 {"seller", auction->seller},
                                 {"category", auction->category},
                                 {"auction_extra", auction->extra}}));
  }
}

void Q21(const Events& events, Output& out) {
  for (const Bid& bid : events.bids) {
    if (!bid.channel->id) continue;
    out.Add(Offer(bid, bid.price) +
            Object({{"channel", bid.channel->name}, {"channel_id", Cat(*bid.channel->id)}}));
  }
}

void Q22(const Events& events, Output& out) {
  for (const Bid& bid : events.bids) {
    const Channel& channel = *bid.channel;
    out.Add(Offer(bid, bid.price) + Object({{"channel", channel.name},
                                            {"dir1", channel.folders[0]},
                                            {"dir2", channel.folders[1]},
                                            {"dir3", channel.folders[2]}}));
  }
}

std::vector<Answer<Events>> Answers() {
  return {{"q0", Q0},   {"q1", Q1},   {"q2", Q2},   {"q3", Q3},   {"q4", Q4},   {"q5", Q5},
          {"q6", Q6},   {"q7", Q7},   {"q8", Q8},   {"q9", Q9},   {"q11", Q11}, {"q12", Q12},
          {"q13", Q13}, {"q15", Q15}, {"q16", Q16}, {"q17", Q17}, {"q18", Q18}, {"q19", Q19},
          {"q20", Q20}, {"q21", Q21}, {"q22", Q22}};
}

}  // namespace
}  // namespace nexmark

Suite NexmarkSuite() {
  return {"nexmark", Suite::kThroughput, 1'000'000, nexmark::Generate, nexmark::Answers()};
}

}  // namespace freshet::suites
