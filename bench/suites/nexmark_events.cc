// Nexmark's rules, at 1,000 events a second, with a midnight halfway through the stream.

#include <array>
#include <cmath>

#include "bench/suites/calendar.h"
#include "bench/suites/nexmark.h"

namespace freshet::suites::nexmark {
namespace {

// Of each 50 events, one is a person, three are auctions and the others are bids.
constexpr int64_t kRound = 50;
constexpr int64_t kAuctionsPerRound = 3;

constexpr int64_t kFirstId = 1000;
constexpr int64_t kActivePeople = 1000;
constexpr int64_t kOpenAuctions = 100;
constexpr int64_t kIdLead = 10;   // An event may name an id that is still to come.
constexpr int64_t kHotRun = 100;  // The hot id moves on after this many.
constexpr int64_t kColdChannels = 10'000;

constexpr std::array kHotChannels = {"Apple", "Google", "Facebook", "Baidu"};
constexpr std::array kFirstNames = {"Peter", "Paul",  "Luke",  "John",   "Saul",  "Vicky",
                                    "Kate",  "Julie", "Sarah", "Deiter", "Walter"};
constexpr std::array kLastNames = {"Shultz", "Abrams", "Spencer", "White", "Bartels",
                                   "Walton", "Smith",  "Jones",   "Noris"};
constexpr std::array kCities = {"Phoenix", "Los Angeles", "San Francisco", "Boise", "Portland",
                                "Bend",    "Redmond",     "Seattle",       "Kent",  "Cheyenne"};
constexpr std::array kStates = {"AZ", "CA", "ID", "OR", "WA", "WY"};

template <class Row>
const Row* WithId(const std::vector<Row>& rows, int64_t id) {
  return id - kFirstId < std::ssize(rows) ? &rows[id - kFirstId] : nullptr;
}

class Generator {
 public:
  Generator(uint64_t seed, Stream& stream) : random_(seed), stream_(stream) {}

  Events Run(int64_t count) && {
    for (const char* name : kHotChannels) AddChannel(name, std::ssize(events_.channels), false);
    for (int64_t i = 0; i < kColdChannels; ++i) {
      const std::optional<int64_t> id = random_.Below(INT32_MAX);
      AddChannel(Cat("channel-", i), random_.Chance(0.9) ? id : std::nullopt, true);
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t now = kStartOf2025 * 1000 - count / 2 + i;
      if (i % kRound == 0) {
        AddPerson(now);
      } else if (i % kRound <= kAuctionsPerRound) {
        AddAuction(now);
      } else {
        AddBid(now);
      }
    }
    return std::move(events_);
  }

 private:
  std::string Letters(int64_t most) { return random_.Text(random_.Between(3, most)); }

  // What brings a record to its average size, give or take a fifth. A number counts as 8 bytes.
  std::string Extra(size_t average, size_t numbers, size_t letters) {
    const auto lacking = static_cast<int64_t>(average - 8 * numbers - letters);
    return random_.Text(random_.Between(lacking - lacking / 5, lacking + lacking / 5));
  }

  // From a dollar to a million, in cents, and even on a log scale.
  int64_t Price() { return std::llround(100 * std::pow(10.0, 6 * random_.Fraction())); }

  // The hot id with this chance, or else one of the latest.
  int64_t IdAmong(size_t count, int64_t latest, double hot_chance, int64_t hot_offset = 0) {
    const auto last = static_cast<int64_t>(count) - 1;
    if (random_.Chance(hot_chance)) return kFirstId + last / kHotRun * kHotRun + hot_offset;
    return kFirstId + random_.Between(std::max<int64_t>(0, last + 1 - latest), last + kIdLead);
  }

  void AddChannel(std::string name, std::optional<int64_t> id, bool id_in_url) {
    Channel channel{std::move(name), {Letters(5), Letters(5), Letters(5)}, id};
    channel.url = "https://www.example.com/";
    for (const std::string& folder : channel.folders) channel.url += folder + '/';
    channel.url += "item.htm?query=1";
    if (id && id_in_url) channel.url += Cat("&channel_id=", *id);
    events_.channels.push_back(std::move(channel));
  }

  void AddPerson(int64_t now) {
    const char* const first = random_.Pick(kFirstNames);
    const Person person{.id = kFirstId + std::ssize(events_.people),
                        .name = Cat(first, " ", random_.Pick(kLastNames)),
                        .city = random_.Pick(kCities),
                        .state = random_.Pick(kStates),
                        .date_time = now};
    const std::string mailbox = Letters(7);
    const std::string email = Cat(mailbox, "@", Letters(5), ".com");
    const std::string card = random_.Digits("#### #### #### ####");
    const size_t letters = Cat(person.name, email, card, person.city, person.state).size();
    stream_.Insert("person", Object({{"id", person.id},
                                     {"name", person.name},
                                     {"email_address", email},
                                     {"credit_card", card},
                                     {"city", person.city},
                                     {"state", person.state},
                                     {"date_time", now},
                                     {"extra", Extra(200, 1, letters)}}));
    events_.people.push_back(person);
  }

  void AddAuction(int64_t now) {
    constexpr int64_t kMeanLength = kOpenAuctions * kRound / kAuctionsPerRound;
    const int64_t initial_bid = Price();
    Auction auction{.id = kFirstId + std::ssize(events_.auctions),
                    .item_name = Letters(20),
                    .description = Letters(100),
                    .initial_bid = initial_bid,
                    .reserve = initial_bid + Price(),
                    .date_time = now,
                    .expires = now + random_.Between(1, 2 * kMeanLength),
                    .seller = IdAmong(events_.people.size(), kActivePeople, 0.75),
                    .category = random_.Between(10, 14)};
    auction.extra = Extra(500, 6, auction.item_name.size() + auction.description.size());
    stream_.Insert("auction", DocOf(auction));
    events_.auctions.push_back(std::move(auction));
  }

  void AddBid(int64_t now) {
    const size_t channel = random_.Chance(0.5) ? random_.Below(kHotChannels.size())
                                               : kHotChannels.size() + random_.Below(kColdChannels);
    // The hot bidder is the one after the hot seller.
    events_.bids.push_back({.auction = IdAmong(events_.auctions.size(), kOpenAuctions, 0.5),
                            .bidder = IdAmong(events_.people.size(), kActivePeople, 0.75, 1),
                            .price = Price(),
                            .channel = &events_.channels[channel],
                            .date_time = now,
                            .extra = Extra(100, 4, 0)});
    stream_.Insert("bid", DocOf(events_.bids.back()));
  }

  Random random_;
  Stream& stream_;
  Events events_;
};

}  // namespace

const Person* Events::FindPerson(int64_t id) const { return WithId(people, id); }
const Auction* Events::FindAuction(int64_t id) const { return WithId(auctions, id); }

Events Generate(const Workload& workload, Stream& stream) {
  return Generator(workload.seed, stream).Run(workload.size);
}

Json DocOf(const Auction& auction) {
  return Object({{"id", auction.id},
                 {"item_name", auction.item_name},
                 {"description", auction.description},
                 {"initial_bid", auction.initial_bid},
                 {"reserve", auction.reserve},
                 {"date_time", auction.date_time},
                 {"expires", auction.expires},
                 {"seller", auction.seller},
                 {"category", auction.category},
                 {"extra", auction.extra}});
}

Json DocOf(const Bid& bid) {
  return Object({{"auction", bid.auction},
                 {"bidder", bid.bidder},
                 {"price", bid.price},
                 {"channel", bid.channel->name},
                 {"url", bid.channel->url},
                 {"date_time", bid.date_time},
                 {"extra", bid.extra}});
}

}  // namespace freshet::suites::nexmark
