CREATE TABLE customers (id integer PRIMARY KEY, region text NOT NULL);
CREATE TABLE orders (
  id integer PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers,
  total numeric(12, 2) NOT NULL
);

INSERT INTO customers VALUES (1, 'north'), (2, 'west');
INSERT INTO orders VALUES (1, 1, 150.00), (2, 1, 19.90), (3, 2, 120.00);
