//! The latency suite's view.

use dbsp::{RootCircuit, utils::Tup2};
use serde::Deserialize;

use crate::{
    changes::{Tables, keyed_table},
    deltas::{View, keyed_view},
    rows::Text,
};

pub fn region_totals(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    #[derive(Deserialize)]
    struct Order {
        id: i64,
        customer_id: i64,
        total: i64,
    }
    #[derive(Deserialize)]
    struct Customer {
        id: i64,
        region: Text,
    }
    let (orders, order_table) = keyed_table(circuit, "orders", |order: Order| {
        (order.id, Tup2(order.customer_id, order.total))
    });
    let (regions, customer_table) = keyed_table(circuit, "customers", |customer: Customer| {
        (customer.id, customer.region)
    });
    let totals = orders
        .map_index(|(_, &Tup2(customer_id, total))| (customer_id, total))
        .join_index(&regions, |_, &total, region| Some((region.clone(), total)))
        .aggregate_linear(|&total| Tup2(1_i64, total));
    let view = keyed_view(&totals, |doc, region, Tup2(orders, revenue)| {
        doc.field("region", region)
            .field("orders", orders)
            .field("revenue", revenue);
    });
    ((order_table, customer_table), view)
}
