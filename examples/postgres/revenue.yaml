# Follows two tables, and keeps a third equal to a view of them. The server needs wal_level=logical.
#
#   createdb -h localhost -U postgres shop
#   export DATABASE_URL=postgresql://postgres@localhost/shop
#   psql "$DATABASE_URL" -f examples/postgres/shop.sql
#   ./dev run examples/postgres/revenue.yaml
pipeline:
  db: {module: postgres, config: {url: "${DATABASE_URL}"}}
  keep: {module: postgres, inputs: [revenue], config: {url: "${DATABASE_URL}", table: revenue}}
  print: {module: stdout, inputs: [revenue]}
tables:
  customers: {inputs: [db]}
  orders: {inputs: [db]}
views:
  revenue:
    sql: |
      SELECT c.region, count(*) AS orders, sum(o.total) AS total
      FROM orders o JOIN customers c ON c.id = o.customer_id
      GROUP BY c.region
