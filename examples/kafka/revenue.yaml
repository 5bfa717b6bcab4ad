# Keeps the revenue of each region in a compacted topic, from a topic of orders.
pipeline:
  read: {module: kafka, config: {brokers: "${KAFKA_BROKERS}", topic: orders}}
  write: {module: kafka, inputs: [revenue], config: {brokers: "${KAFKA_BROKERS}", topic: revenue}}
tables:
  orders: {key: id, columns: {total: "decimal(12,2)"}, inputs: [read]}
views:
  revenue:
    sql: SELECT region, count(*) AS orders, sum(total) AS total FROM orders GROUP BY region
