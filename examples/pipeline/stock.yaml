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
      SELECT sku, name, sum(quantity) - on_hand AS missing
      FROM orders JOIN stock USING (sku)
      GROUP BY sku, name, on_hand
      HAVING sum(quantity) > on_hand
