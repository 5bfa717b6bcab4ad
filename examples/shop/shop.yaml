# A shop's orders and customers, and three views that follow them.
tables:
  customers: {key: id}
  orders:
    key: id
    columns: {total: "decimal(12,2)", placed_at: timestamp}

views:
  # Each order that still counts, with its customer's name and region.
  order_details:
    inputs: [orders, customers]
    key: id
    ops:
      - "@join": {"@eq": [$.orders.customer_id, $.customers.id]}
      - "@select": {"@neq": [$.orders.status, cancelled]}
      - "@project":
          id: $.orders.id
          name: $.customers.name
          region: $.customers.region
          total: $.orders.total

  # A view on a view, in SQL. Its key is its GROUP BY.
  revenue:
    sql: |
      SELECT region, count(*) AS orders, sum(total) AS total, max(total) AS largest
      FROM order_details GROUP BY region

  units_sold:
    inputs: [orders]
    key: product
    ops:
      - "@select": {"@neq": [$.status, cancelled]}
      - "@unwind": $.items
      - "@group":
          by: {product: $.items.product}
          compute: {units: {"@sum": $.items.qty}}
