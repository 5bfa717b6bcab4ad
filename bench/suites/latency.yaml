# A join and an aggregate, kept up to date one change at a time.
tables:
  customers: {key: id}
  orders: {key: id}
views:
  region_totals:
    sql: |
      SELECT c.region, count(*) AS orders, sum(o.total) AS revenue
      FROM orders o JOIN customers c ON o.customer_id = c.id
      GROUP BY c.region
