//! Ten Nexmark queries. Each parses and keeps only the fields that it uses.
//!
//! The tables only grow, so groups use `chain_aggregate`, which stores one value for each key and
//! none of its input.

use std::cmp::{Ordering, Reverse};

use dbsp::{
    RootCircuit,
    algebra::AddByRef,
    utils::{Tup2, Tup3, Tup4},
};
use serde::Deserialize;

use crate::{
    changes::{Tables, bag_table, indexed_table},
    deltas::{Doc, View, bag_view, keyed_view},
    rows::{Text, row},
};

const DAY_MS: i64 = 86_400_000;

row! {
    struct Bid {
        date_time: i64,
        price: i64,
        auction: i64,
        bidder: i64,
        extra: Text,
    }
}

impl Bid {
    fn write_all_but_price<'a, 'b>(&self, doc: &'a mut Doc<'b>) -> &'a mut Doc<'b> {
        doc.field("auction", self.auction)
            .field("bidder", self.bidder)
            .field("date_time", self.date_time)
            .field("extra", &self.extra)
    }

    fn write(&self, doc: &mut Doc) {
        self.write_all_but_price(doc).field("price", self.price);
    }
}

#[derive(Deserialize)]
struct BidPrice {
    auction: i64,
    price: i64,
    date_time: i64,
}

row! {
    struct Auction {
        id: i64,
        item_name: Text,
        description: Text,
        initial_bid: i64,
        reserve: i64,
        date_time: i64,
        expires: i64,
        seller: i64,
        category: i64,
        extra: Text,
    }
}

impl Auction {
    /// Writes the fields whose names no bid shares, but for the id.
    fn write_terms<'a, 'b>(&self, doc: &'a mut Doc<'b>) -> &'a mut Doc<'b> {
        doc.field("item_name", &self.item_name)
            .field("description", &self.description)
            .field("initial_bid", self.initial_bid)
            .field("reserve", self.reserve)
            .field("expires", self.expires)
            .field("seller", self.seller)
            .field("category", self.category)
    }
}

/// Counts in all, and for the low, middle and high rank of price.
type Ranks = Tup4<i64, i64, i64, i64>;

fn ranks(price: i64, count: i64) -> Ranks {
    match price {
        ..10_000 => Tup4(count, count, 0, 0),
        10_000..1_000_000 => Tup4(count, 0, count, 0),
        1_000_000.. => Tup4(count, 0, 0, count),
    }
}

/// Caps each count at one.
fn seen(&Tup4(all, low, middle, high): &Ranks) -> Ranks {
    Tup4(all.min(1), low.min(1), middle.min(1), high.min(1))
}

/// Writes the fields `total_$things`, `rank1_$things` and so on.
macro_rules! write_ranks {
    ($doc:expr, $things:literal, $ranks:expr) => {
        $doc.field(concat!("total_", $things), $ranks.0)
            .field(concat!("rank1_", $things), $ranks.1)
            .field(concat!("rank2_", $things), $ranks.2)
            .field(concat!("rank3_", $things), $ranks.3)
    };
}

/// Every bid.
pub fn q0(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    let (bids, table) = bag_table::<Bid>(circuit, "bid");
    (table, bag_view(&bids, |doc, bid| bid.write(doc)))
}

/// Every bid, in another currency.
pub fn q1(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    let (bids, table) = bag_table::<Bid>(circuit, "bid");
    let converted = bids.map(|bid| Bid {
        price: 908 * bid.price,
        ..bid.clone()
    });
    let view = bag_view(&converted, |doc, bid| {
        bid.write_all_but_price(doc).thousandths("price", bid.price);
    });
    (table, view)
}

/// The bids of a few auctions.
pub fn q2(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    row! {
        struct Bid {
            auction: i64,
            price: i64,
        }
    }
    let (bids, table) = bag_table::<Bid>(circuit, "bid");
    let view = bag_view(&bids.filter(|bid| bid.auction % 123 == 0), |doc, bid| {
        doc.field("auction", bid.auction).field("price", bid.price);
    });
    (table, view)
}

/// Who sells in one category, in three states.
pub fn q3(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    #[derive(Deserialize)]
    struct Auction {
        id: i64,
        seller: i64,
        category: i64,
    }
    #[derive(Deserialize)]
    struct Person {
        id: i64,
        name: Text,
        city: Text,
        state: Text,
    }
    let (auctions, auction_table) = indexed_table(circuit, "auction", |auction: Auction| {
        (auction.seller, Tup2(auction.id, auction.category))
    });
    let (people, person_table) = indexed_table(circuit, "person", |person: Person| {
        (person.id, Tup3(person.name, person.city, person.state))
    });
    let locals = people.filter(|(_, Tup3(.., state))| matches!(state.as_str(), "OR" | "ID" | "CA"));
    let offers = auctions
        .filter(|(_, &Tup2(_, category))| category == 10)
        .join(&locals, |_, &Tup2(id, _), seller| Tup2(id, seller.clone()));
    let view = bag_view(&offers, |doc, Tup2(id, Tup3(name, city, state))| {
        doc.field("name", name)
            .field("city", city)
            .field("state", state)
            .field("id", id);
    });
    ((auction_table, person_table), view)
}

/// The mean winning price of each category.
pub fn q4(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    #[derive(Deserialize)]
    struct Auction {
        id: i64,
        category: i64,
        date_time: i64,
        expires: i64,
    }
    let (bids, bid_table) = indexed_table(circuit, "bid", |bid: BidPrice| {
        (bid.auction, Tup2(bid.price, bid.date_time))
    });
    let (auctions, auction_table) = indexed_table(circuit, "auction", |auction: Auction| {
        let terms = Tup3(auction.category, auction.date_time, auction.expires);
        (auction.id, terms)
    });
    let means = bids
        .join_index(&auctions, |&id, &Tup2(price, time), auction| {
            let &Tup3(category, opens, expires) = auction;
            let in_time = (opens..=expires).contains(&time);
            in_time.then_some((Tup2(id, category), price))
        })
        .chain_aggregate(|&price, _| price, |best, &price, _| best.max(price))
        .map_index(|(&Tup2(_, category), &price)| (category, price))
        .aggregate_linear_postprocess(|&price| Tup2(price, 1_i64), |Tup2(sum, count)| sum / count);
    let view = keyed_view(&means, |doc, category, mean| {
        doc.field("category", category).field("mean_price", mean);
    });
    ((bid_table, auction_table), view)
}

/// The highest bids of each ten seconds.
pub fn q7(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    let (bids, table) = indexed_table(circuit, "bid", |bid: Bid| (bid.date_time / 10_000, bid));
    let copies = |bid: &Bid, count: i64| vec![bid.clone(); count as usize];
    let highest = bids
        .chain_aggregate(copies, move |best, bid, count| {
            match bid.price.cmp(&best[0].price) {
                Ordering::Less => best,
                Ordering::Equal => [best, copies(bid, count)].concat(),
                Ordering::Greater => copies(bid, count),
            }
        })
        .flat_map(|(_, best)| best.clone());
    (table, bag_view(&highest, |doc, bid| bid.write(doc)))
}

/// Each auction with its winning bid.
pub fn q9(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    let (bids, bid_table) = indexed_table(circuit, "bid", |bid: Bid| (bid.auction, bid));
    let (auctions, auction_table) =
        indexed_table(circuit, "auction", |auction: Auction| (auction.id, auction));
    let place = |bid: &Bid| (Reverse(bid.price), bid.date_time, bid.bidder);
    // Only the winners are widened with their auction, whose id is unique.
    let winners = bids
        .join_index(&auctions, |&id, bid, auction| {
            let in_time = (auction.date_time..=auction.expires).contains(&bid.date_time);
            in_time.then(|| (id, bid.clone()))
        })
        .chain_aggregate(
            |bid, _| bid.clone(),
            move |best, bid, _| {
                let outbids = place(bid) < place(&best);
                if outbids { bid.clone() } else { best }
            },
        )
        .join(&auctions, |_, bid, auction| {
            Tup2(bid.clone(), auction.clone())
        });
    let view = bag_view(&winners, |doc, Tup2(bid, auction)| {
        auction
            .write_terms(doc)
            .field("id", auction.id)
            .field("date_time", auction.date_time)
            .field("extra", &auction.extra)
            .field("bidder", bid.bidder)
            .field("price", bid.price)
            .field("bid_date_time", bid.date_time)
            .field("bid_extra", &bid.extra);
    });
    ((bid_table, auction_table), view)
}

/// Each day's bids, distinct bidders and distinct auctions, by rank of price.
pub fn q15(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    #[derive(Deserialize)]
    struct Bid {
        auction: i64,
        bidder: i64,
        price: i64,
        date_time: i64,
    }
    let (bids, table) = indexed_table(circuit, "bid", |bid: Bid| {
        let day = bid.date_time / DAY_MS;
        (Tup2(day, bid.auction), Tup2(bid.bidder, bid.price))
    });
    // One aggregate for each auction, and one for each bidder, serve all eight distinct counts.
    let bids_and_auctions = bids
        .chain_aggregate(
            |&Tup2(_, price), count| ranks(price, count),
            |sum, &Tup2(_, price), count| sum.add_by_ref(&ranks(price, count)),
        )
        .map_index(|(&Tup2(day, _), &bids)| (day, bids))
        .aggregate_linear(|bids| Tup2(*bids, seen(bids)));
    let bidders = bids
        .map_index(|(&Tup2(day, _), &Tup2(bidder, price))| (Tup2(day, bidder), price))
        .chain_aggregate(
            |&price, _| ranks(price, 1),
            |before, &price, _| seen(&before.add_by_ref(&ranks(price, 1))),
        )
        .map_index(|(&Tup2(day, _), &seen)| (day, seen))
        .aggregate_linear(|&seen| seen);
    let days = bids_and_auctions.join_index(&bidders, |&day, &Tup2(bids, auctions), &bidders| {
        Some((day, Tup3(bids, bidders, auctions)))
    });
    let view = keyed_view(&days, |doc, day, Tup3(bids, bidders, auctions)| {
        doc.field("day", day);
        write_ranks!(doc, "bids", bids);
        write_ranks!(doc, "bidders", bidders);
        write_ranks!(doc, "auctions", auctions);
    });
    (table, view)
}

/// Each auction's bids and prices, by day.
pub fn q17(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    let (prices, table) = indexed_table(circuit, "bid", |bid: BidPrice| {
        (Tup2(bid.auction, bid.date_time / DAY_MS), bid.price)
    });
    let summaries = prices.chain_aggregate(
        |&price, count| Tup4(ranks(price, count), price, price, price * count),
        |Tup4(bids, min, max, sum), &price, count| {
            let bids = bids.add_by_ref(&ranks(price, count));
            Tup4(bids, min.min(price), max.max(price), sum + price * count)
        },
    );
    let view = keyed_view(&summaries, |doc, key, Tup4(bids, min, max, sum)| {
        let Tup2(auction, day) = key;
        write_ranks!(doc, "bids", bids)
            .field("auction", auction)
            .field("day", day)
            .field("min_price", min)
            .field("max_price", max)
            .field("mean_price", sum / bids.0)
            .field("sum_price", sum);
    });
    (table, view)
}

/// The bids in one category, each with its auction.
pub fn q20(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    row! {
        struct Bid {
            date_time: i64,
            price: i64,
            auction: i64,
            bidder: i64,
            channel: Text,
            url: Text,
            extra: Text,
        }
    }
    let (bids, bid_table) = indexed_table(circuit, "bid", |bid: Bid| (bid.auction, bid));
    let (auctions, auction_table) =
        indexed_table(circuit, "auction", |auction: Auction| (auction.id, auction));
    let chosen = auctions.filter(|(_, auction)| auction.category == 10);
    let pairs = bids.join(&chosen, |_, bid, auction| {
        Tup2(bid.clone(), auction.clone())
    });
    let view = bag_view(&pairs, |doc, Tup2(bid, auction)| {
        auction
            .write_terms(doc)
            .field("auction_date_time", auction.date_time)
            .field("auction_extra", &auction.extra)
            .field("auction", bid.auction)
            .field("bidder", bid.bidder)
            .field("price", bid.price)
            .field("channel", &bid.channel)
            .field("url", &bid.url)
            .field("date_time", bid.date_time)
            .field("extra", &bid.extra);
    });
    ((bid_table, auction_table), view)
}
