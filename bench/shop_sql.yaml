# The views of shop.yaml, in SQL.
tables:
  customers: {key: id}
  products: {key: id}
  orders: {key: id}
views:
  paid_orders:
    key: id
    sql: SELECT id, customer_id, total_cents FROM orders WHERE status = 'paid'
  order_details:
    key: id
    sql: |
      SELECT o.id, c.name, c.region, o.total_cents
      FROM orders o JOIN customers c ON o.customer_id = c.id
  region_revenue:
    sql: |
      SELECT c.region, count(*) AS orders, sum(o.total_cents) AS revenue_cents,
             max(o.total_cents) AS max_cents
      FROM orders o JOIN customers c ON o.customer_id = c.id
      WHERE o.status <> 'cancelled'
      GROUP BY c.region
  category_units:
    sql: |
      SELECT p.category, sum((item->>'qty')::int) AS units
      FROM orders o, jsonb_array_elements(o.items) AS item, products p
      WHERE p.id = (item->>'product_id')::int
      GROUP BY p.category
