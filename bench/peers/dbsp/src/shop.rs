//! The shop suite's views. Each parses and keeps only the fields that it uses.

use dbsp::{
    RootCircuit,
    operator::Max,
    utils::{Tup2, Tup3},
};
use serde::Deserialize;

use crate::{
    changes::{Tables, keyed_table},
    deltas::{View, keyed_view},
    rows::{Text, row},
};

row! {
    #[derive(Copy)]
    #[serde(rename_all = "lowercase")]
    enum Status {
        Paid,
        Cancelled,
        #[default]
        #[serde(other)]
        Other,
    }
}

#[derive(Deserialize)]
struct OrderWithStatus {
    id: i64,
    customer_id: i64,
    total_cents: i64,
    status: Status,
}

impl OrderWithStatus {
    fn split(self) -> (i64, Tup3<i64, i64, Status>) {
        (
            self.id,
            Tup3(self.customer_id, self.total_cents, self.status),
        )
    }
}

pub fn paid_orders(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    let (orders, table) = keyed_table(circuit, "orders", OrderWithStatus::split);
    let paid = orders.filter(|(_, Tup3(_, _, status))| *status == Status::Paid);
    let view = keyed_view(&paid, |doc, id, Tup3(customer_id, cents, _)| {
        doc.field("id", id)
            .field("customer_id", customer_id)
            .field("total_cents", cents);
    });
    (table, view)
}

pub fn order_details(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    #[derive(Deserialize)]
    struct Order {
        id: i64,
        customer_id: i64,
        total_cents: i64,
    }
    #[derive(Deserialize)]
    struct Customer {
        id: i64,
        name: Text,
        region: Text,
    }
    let (orders, order_table) = keyed_table(circuit, "orders", |order: Order| {
        (order.id, Tup2(order.customer_id, order.total_cents))
    });
    let (customers, customer_table) = keyed_table(circuit, "customers", |customer: Customer| {
        (customer.id, Tup2(customer.name, customer.region))
    });
    let details = orders
        .map_index(|(&id, &Tup2(customer_id, cents))| (customer_id, Tup2(id, cents)))
        .join_index(&customers, |_, &Tup2(id, cents), Tup2(name, region)| {
            Some((id, Tup3(cents, name.clone(), region.clone())))
        });
    let view = keyed_view(&details, |doc, id, Tup3(cents, name, region)| {
        doc.field("id", id)
            .field("name", name)
            .field("region", region)
            .field("total_cents", cents);
    });
    ((order_table, customer_table), view)
}

pub fn region_revenue(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    #[derive(Deserialize)]
    struct Customer {
        id: i64,
        region: Text,
    }
    let (orders, order_table) = keyed_table(circuit, "orders", OrderWithStatus::split);
    let (regions, customer_table) = keyed_table(circuit, "customers", |customer: Customer| {
        (customer.id, customer.region)
    });
    let sales = orders
        .flat_map_index(|(_, &Tup3(customer_id, cents, status))| {
            (status != Status::Cancelled).then_some((customer_id, cents))
        })
        .join_index(&regions, |_, &cents, region| Some((region.clone(), cents)));
    let revenue = sales
        .aggregate_linear(|&cents| Tup2(1_i64, cents))
        .join_index(&sales.aggregate(Max), |region, &Tup2(count, sum), &max| {
            Some((region.clone(), Tup3(count, sum, max)))
        });
    let view = keyed_view(&revenue, |doc, region, Tup3(count, sum, max)| {
        doc.field("region", region)
            .field("orders", count)
            .field("revenue_cents", sum)
            .field("max_cents", max);
    });
    ((order_table, customer_table), view)
}

pub fn category_units(circuit: &RootCircuit) -> (impl Tables + use<>, impl View + use<>) {
    row! {
        struct Item {
            product_id: i64,
            qty: i64,
        }
    }
    #[derive(Deserialize)]
    struct Order {
        id: i64,
        items: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Product {
        id: i64,
        category: Text,
    }
    let (baskets, order_table) =
        keyed_table(circuit, "orders", |order: Order| (order.id, order.items));
    let (categories, product_table) = keyed_table(circuit, "products", |product: Product| {
        (product.id, product.category)
    });
    let units = baskets
        .flat_map_index(|(_, items)| {
            items
                .clone()
                .into_iter()
                .map(|item| (item.product_id, item.qty))
        })
        .join_index(&categories, |_, &qty, category| {
            Some((category.clone(), qty))
        })
        // The count keeps a group whose sum is zero.
        .aggregate_linear_postprocess(|&qty| Tup2(1_i64, qty), |Tup2(_, units)| units);
    let view = keyed_view(&units, |doc, category, units| {
        doc.field("category", category).field("units", units);
    });
    ((order_table, product_table), view)
}
