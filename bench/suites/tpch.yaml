# TPC-H's 22 queries, with its validation parameters; q11's share is that of scale factor 0.1. A view
# has no order, so ORDER BY stands only before LIMIT, where it also breaks ties. Quotients are rounded.
tables:
  region:
    key: r_regionkey
    columns: {r_regionkey: int, r_name: text, r_comment: text}
  nation:
    key: n_nationkey
    columns: {n_nationkey: int, n_name: text, n_regionkey: int, n_comment: text}
  supplier:
    key: s_suppkey
    columns: {s_suppkey: int, s_name: text, s_address: text, s_nationkey: int, s_phone: text,
              s_acctbal: &decimal "decimal(15,2)", s_comment: text}
  customer:
    key: c_custkey
    columns: {c_custkey: int, c_name: text, c_address: text, c_nationkey: int, c_phone: text,
              c_acctbal: *decimal, c_mktsegment: text, c_comment: text}
  part:
    key: p_partkey
    columns: {p_partkey: int, p_name: text, p_mfgr: text, p_brand: text, p_type: text, p_size: int,
              p_container: text, p_retailprice: *decimal, p_comment: text}
  partsupp:
    key: [ps_partkey, ps_suppkey]
    columns: {ps_partkey: int, ps_suppkey: int, ps_availqty: int, ps_supplycost: *decimal,
              ps_comment: text}
  orders:
    key: o_orderkey
    columns: {o_orderkey: int, o_custkey: int, o_orderstatus: text, o_totalprice: *decimal,
              o_orderdate: date, o_orderpriority: text, o_clerk: text, o_shippriority: int,
              o_comment: text}
  lineitem:
    key: [l_orderkey, l_linenumber]
    columns: {l_orderkey: int, l_linenumber: int, l_partkey: int, l_suppkey: int,
              l_quantity: *decimal, l_extendedprice: *decimal, l_discount: *decimal, l_tax: *decimal,
              l_returnflag: text, l_linestatus: text, l_shipdate: date, l_commitdate: date,
              l_receiptdate: date, l_shipinstruct: text, l_shipmode: text, l_comment: text}
views:
  q1:  # What was shipped, by status.
    sql: |
      SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice) AS price,
             sum(l_extendedprice * (1 - l_discount)) AS revenue,
             sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge,
             round(avg(l_quantity), 4) AS mean_quantity, round(avg(l_extendedprice), 4) AS mean_price,
             round(avg(l_discount), 4) AS mean_discount, count(*) AS lines
      FROM lineitem WHERE l_shipdate <= date '1998-09-02' GROUP BY 1, 2
  q2:  # The cheapest European suppliers of some parts.
    sql: |
      WITH offer AS (
        SELECT ps_partkey, ps_supplycost, s_acctbal, s_name, n_name, s_address, s_phone, s_comment
        FROM partsupp JOIN supplier ON s_suppkey = ps_suppkey JOIN nation ON n_nationkey = s_nationkey
             JOIN region ON r_regionkey = n_regionkey
        WHERE r_name = 'EUROPE')
      SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
      FROM part JOIN offer ON ps_partkey = p_partkey
      WHERE p_size = 15 AND p_type LIKE '%BRASS'
        AND ps_supplycost = (SELECT min(o.ps_supplycost) FROM offer o WHERE o.ps_partkey = p_partkey)
      ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100
  q3:  # The largest orders still to be shipped.
    sql: |
      SELECT o_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
      FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
      WHERE c_mktsegment = 'BUILDING'
        AND o_orderdate < date '1995-03-15' AND l_shipdate > date '1995-03-15'
      GROUP BY 1, 3, 4 ORDER BY revenue DESC, o_orderdate, o_orderkey LIMIT 10
  q4:  # Orders with a late line, by priority.
    sql: |
      SELECT o_orderpriority, count(*) AS orders FROM orders
      WHERE o_orderdate BETWEEN date '1993-07-01' AND date '1993-09-30'
        AND EXISTS (SELECT 1 FROM lineitem
                    WHERE l_orderkey = o_orderkey AND l_receiptdate > l_commitdate)
      GROUP BY 1
  q5:  # Trade within each nation of Asia.
    sql: |
      SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
      FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
           JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
           JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
      WHERE r_name = 'ASIA' AND o_orderdate BETWEEN date '1994-01-01' AND date '1994-12-31'
      GROUP BY 1
  q6:  # What some discounts cost.
    sql: |
      SELECT sum(l_extendedprice * l_discount) AS revenue FROM lineitem
      WHERE l_shipdate BETWEEN date '1994-01-01' AND date '1994-12-31'
        AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24
  q7:  # Trade between two nations.
    sql: |
      SELECT seller.n_name AS seller, buyer.n_name AS buyer, extract(year FROM l_shipdate) AS year,
             sum(l_extendedprice * (1 - l_discount)) AS revenue
      FROM supplier JOIN lineitem ON l_suppkey = s_suppkey JOIN orders ON o_orderkey = l_orderkey
           JOIN customer ON c_custkey = o_custkey
           JOIN nation seller ON seller.n_nationkey = s_nationkey
           JOIN nation buyer ON buyer.n_nationkey = c_nationkey
      WHERE (seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY'
             OR seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE')
        AND l_shipdate BETWEEN date '1995-01-01' AND date '1996-12-31'
      GROUP BY 1, 2, 3
  q8:  # Brazil's share of one market.
    sql: |
      SELECT year, round(sum(CASE WHEN seller = 'BRAZIL' THEN revenue ELSE 0 END) / sum(revenue), 4) AS share
      FROM (SELECT extract(year FROM o_orderdate) AS year, seller.n_name AS seller,
                   l_extendedprice * (1 - l_discount) AS revenue
            FROM part JOIN lineitem ON l_partkey = p_partkey JOIN supplier ON s_suppkey = l_suppkey
                 JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
                 JOIN nation buyer ON buyer.n_nationkey = c_nationkey
                 JOIN region ON r_regionkey = buyer.n_regionkey
                 JOIN nation seller ON seller.n_nationkey = s_nationkey
            WHERE r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
              AND o_orderdate BETWEEN date '1995-01-01' AND date '1996-12-31') sale
      GROUP BY 1
  q9:  # The profit on green parts.
    sql: |
      SELECT n_name, extract(year FROM o_orderdate) AS year,
             sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) AS profit
      FROM part JOIN lineitem ON l_partkey = p_partkey JOIN supplier ON s_suppkey = l_suppkey
           JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
           JOIN orders ON o_orderkey = l_orderkey JOIN nation ON n_nationkey = s_nationkey
      WHERE p_name LIKE '%green%' GROUP BY 1, 2
  q10:  # The customers who return the most.
    sql: |
      SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue, c_acctbal, n_name,
             c_address, c_phone, c_comment
      FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
           JOIN nation ON n_nationkey = c_nationkey
      WHERE o_orderdate BETWEEN date '1993-10-01' AND date '1993-12-31' AND l_returnflag = 'R'
      GROUP BY 1, 2, 4, 5, 6, 7, 8 ORDER BY revenue DESC, c_custkey LIMIT 20
  q11:  # The parts that make up most of Germany's stock.
    sql: |
      WITH stock AS (
        SELECT ps_partkey, ps_supplycost * ps_availqty AS worth
        FROM partsupp JOIN supplier ON s_suppkey = ps_suppkey JOIN nation ON n_nationkey = s_nationkey
        WHERE n_name = 'GERMANY')
      SELECT ps_partkey, sum(worth) AS worth FROM stock
      GROUP BY 1 HAVING sum(worth) > (SELECT 0.001 * sum(worth) FROM stock)
  q12:  # Lines that left in time and came late.
    sql: |
      SELECT l_shipmode,
             count(*) FILTER (WHERE o_orderpriority IN ('1-URGENT', '2-HIGH')) AS pressing,
             count(*) FILTER (WHERE o_orderpriority NOT IN ('1-URGENT', '2-HIGH')) AS others
      FROM orders JOIN lineitem ON l_orderkey = o_orderkey
      WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_shipdate < l_commitdate AND l_receiptdate > l_commitdate
        AND l_receiptdate BETWEEN date '1994-01-01' AND date '1994-12-31'
      GROUP BY 1
  q13:  # Customers by their number of orders.
    sql: |
      SELECT orders, count(*) AS customers
      FROM (SELECT count(o_orderkey) AS orders
            FROM customer LEFT JOIN orders
                 ON o_custkey = c_custkey AND o_comment NOT LIKE '%special%requests%'
            GROUP BY c_custkey) counted
      GROUP BY 1
  q14:  # The share of promotions in one month.
    sql: |
      SELECT round(100 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount) ELSE 0 END)
                   / sum(l_extendedprice * (1 - l_discount)), 4) AS percent
      FROM lineitem JOIN part ON p_partkey = l_partkey
      WHERE l_shipdate BETWEEN date '1995-09-01' AND date '1995-09-30'
  q15:  # The top supplier of one quarter.
    sql: |
      WITH sold AS (
        SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS revenue FROM lineitem
        WHERE l_shipdate BETWEEN date '1996-01-01' AND date '1996-03-31' GROUP BY 1)
      SELECT s_suppkey, s_name, s_address, s_phone, revenue
      FROM supplier JOIN sold ON l_suppkey = s_suppkey
      WHERE revenue = (SELECT max(revenue) FROM sold)
  q16:  # How many sound suppliers each kind of part has.
    sql: |
      SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
      FROM part JOIN partsupp ON ps_partkey = p_partkey
      WHERE p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
        AND p_size IN (3, 9, 14, 19, 23, 36, 45, 49)
        AND ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
      GROUP BY 1, 2, 3
  q17:  # What small lines of some parts bring in a year.
    sql: |
      SELECT round(sum(l_extendedprice) / 7, 2) AS yearly
      FROM lineitem JOIN part ON p_partkey = l_partkey
      WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX'
        AND l_quantity < (SELECT 0.2 * avg(l.l_quantity) FROM lineitem l WHERE l.l_partkey = p_partkey)
  q18:  # The bulkiest orders.
    sql: |
      SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) AS quantity
      FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
      WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
      GROUP BY 1, 2, 3, 4, 5 ORDER BY o_totalprice DESC, o_orderdate, o_orderkey LIMIT 100
  q19:  # The revenue of three kinds of line.
    sql: |
      SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue
      FROM lineitem JOIN part ON p_partkey = l_partkey
      WHERE l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON'
        AND (p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
               AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5
             OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PACK', 'MED PKG')
               AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10
             OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
               AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15)
  q20:  # Canadian suppliers with too much of some part.
    sql: |
      SELECT s_name, s_address FROM supplier JOIN nation ON n_nationkey = s_nationkey
      WHERE n_name = 'CANADA' AND s_suppkey IN (
        SELECT ps_suppkey FROM partsupp
        WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%')
          AND ps_availqty > (SELECT 0.5 * sum(l_quantity) FROM lineitem
                             WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
                               AND l_shipdate BETWEEN date '1994-01-01' AND date '1994-12-31'))
  q21:  # Saudi suppliers who alone kept a shared order waiting.
    sql: |
      SELECT s_name, count(*) AS waits
      FROM supplier JOIN lineitem own ON own.l_suppkey = s_suppkey
           JOIN orders ON o_orderkey = own.l_orderkey JOIN nation ON n_nationkey = s_nationkey
      WHERE n_name = 'SAUDI ARABIA' AND o_orderstatus = 'F' AND own.l_receiptdate > own.l_commitdate
        AND EXISTS (SELECT 1 FROM lineitem l
                    WHERE l.l_orderkey = own.l_orderkey AND l.l_suppkey <> own.l_suppkey)
        AND NOT EXISTS (SELECT 1 FROM lineitem l
                        WHERE l.l_orderkey = own.l_orderkey AND l.l_suppkey <> own.l_suppkey
                          AND l.l_receiptdate > l.l_commitdate)
      GROUP BY 1 ORDER BY waits DESC, s_name LIMIT 100
  q22:  # Rich customers with no order, by dialling code.
    sql: |
      WITH abroad AS (
        SELECT c_custkey, c_acctbal, left(c_phone, 2) AS code FROM customer
        WHERE left(c_phone, 2) IN ('13', '17', '18', '23', '29', '30', '31'))
      SELECT code, count(*) AS customers, sum(c_acctbal) AS balance FROM abroad
      WHERE c_acctbal > (SELECT avg(c_acctbal) FROM abroad WHERE c_acctbal > 0)
        AND NOT EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey)
      GROUP BY 1
