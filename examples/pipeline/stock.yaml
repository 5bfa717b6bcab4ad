# Joins a Debezium stream of orders with a spreadsheet's export, and prints what is short as CSV.
pipeline:
  events: {module: file, config: {path: orders.jsonl, format: debezium}}
  sheet: {module: file, config: {path: stock.csv}}
  report: {module: stdout, inputs: [short], config: {format: csv}}
tables:
  orders: {key: id, inputs: [events]}
  stock: {key: sku, inputs: [sheet]}
views:
  short:
    key: sku
    sql: |
      SELECT sku, s.name, sum(o.quantity) - s.on_hand AS missing
      FROM orders o JOIN stock s USING (sku)
      GROUP BY sku, s.name, s.on_hand
      HAVING sum(o.quantity) > s.on_hand
