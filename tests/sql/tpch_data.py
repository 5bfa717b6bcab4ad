"""TPC-H's tables, queries and answers, all from DuckDB, and a round of changes to the tables."""

import importlib
import re
import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from answers import Json

# Later wheels leave the tpch extension out, and download it when it is first used.
DUCKDB_VERSION = "1.1.3"
SCALE_FACTOR = 0.01
KEYS = {
    "region": ["r_regionkey"],
    "nation": ["n_nationkey"],
    "supplier": ["s_suppkey"],
    "customer": ["c_custkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "orders": ["o_orderkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
}

# `pick(key, n)` holds for about one key in n. New rows are altered copies, under keys above NEW.
NEW = 1_000_000
CHANGES = f"""
INSERT INTO supplier SELECT * REPLACE (s_suppkey + {NEW} AS s_suppkey, s_name || 'b' AS s_name)
  FROM supplier WHERE pick(s_suppkey, 3);
INSERT INTO customer SELECT * REPLACE (c_custkey + {NEW} AS c_custkey)
  FROM customer WHERE pick(c_custkey, 20);
INSERT INTO part SELECT * REPLACE (p_partkey + {NEW} AS p_partkey)
  FROM part WHERE pick(p_partkey, 10);
-- At this scale no part is one that query 17 asks for.
UPDATE part SET p_brand = 'Brand#23', p_container = 'MED BOX' WHERE pick(p_partkey + 1, 40);
-- Queries 2, 8 and 20 read so few rows that chance alone would miss them.
UPDATE part SET p_size = 15 WHERE pick(p_partkey + 2, 20);
UPDATE part SET p_type = 'ECONOMY ANODIZED STEEL' WHERE pick(p_partkey + 3, 20);
UPDATE part SET p_name = 'forest ' || p_name WHERE pick(p_partkey + 4, 10);
INSERT INTO partsupp SELECT * REPLACE (ps_partkey + {NEW} AS ps_partkey)
  FROM partsupp WHERE pick(ps_partkey, 10);
INSERT INTO partsupp SELECT * REPLACE (ps_suppkey + {NEW} AS ps_suppkey)
  FROM partsupp WHERE pick(ps_suppkey, 3) AND ps_partkey < {NEW};
INSERT INTO orders SELECT * REPLACE (o_orderkey + {NEW} AS o_orderkey)
  FROM orders WHERE pick(o_orderkey, 8) OR o_totalprice > 400000;
INSERT INTO lineitem SELECT * REPLACE (
    l_orderkey + {NEW} AS l_orderkey,
    l_partkey + if(pick(l_partkey, 10), {NEW}, 0) AS l_partkey,
    l_suppkey + if(pick(l_suppkey, 3) AND NOT pick(l_partkey, 10), {NEW}, 0) AS l_suppkey)
  FROM lineitem WHERE l_orderkey + {NEW} IN (SELECT o_orderkey FROM orders);
DELETE FROM orders WHERE o_orderkey < {NEW} AND pick(-o_orderkey, 10);
DELETE FROM lineitem WHERE l_orderkey NOT IN (SELECT o_orderkey FROM orders);
DELETE FROM customer WHERE pick(-c_custkey, 30);
DELETE FROM part WHERE pick(-p_partkey, 30);
DELETE FROM supplier WHERE pick(-s_suppkey, 25);
DELETE FROM partsupp WHERE pick(ps_partkey * 101 + ps_suppkey, 30);
"""


@dataclass(frozen=True)
class Answer:
    rows: list[Json]  # in order and without the LIMIT; columns are named by position
    order: list[str]  # the columns of ORDER BY
    limit: int


def by_position(values: list[Json]) -> Json:
    return {str(position): value for position, value in enumerate(values, start=1)}


def as_json(value: object) -> Json:
    if isinstance(value, float):
        return Decimal(repr(value))
    return value.isoformat() if isinstance(value, date) else value


def as_written(number: int, text: str) -> str:
    """DuckDB's texts have the standard's constant arithmetic worked out. Put it back."""

    def period(found: re.Match[str]) -> str:
        start, end = date.fromisoformat(found[2]), date.fromisoformat(found[3])
        months = (end.year - start.year) * 12 + end.month - start.month
        length = "'1' year" if months == 12 else f"'{months}' month"
        return f"{found[1]}date '{start}' + interval {length}"

    text = re.sub(r"CAST\(('[-\d]+') AS date\)", r"date \1", text.strip().removesuffix(";"))
    text = re.sub(r"(>= date '([-\d]+)'\s+AND \w+ < )date '([-\d]+)'", period, text)
    if number == 1:
        text = text.replace("date '1998-09-02'", "date '1998-12-01' - interval '90' day")
    if number == 6:
        text = re.sub(r"0\.05\s+AND 0\.07", "0.06 - 0.01 AND 0.06 + 0.01", text)
    return text


class Tpch:
    def __init__(self) -> None:
        try:
            duckdb = importlib.import_module("duckdb")
        except ImportError:
            duckdb = None
        if not duckdb or duckdb.__version__ != DUCKDB_VERSION:
            sys.exit(f"this test needs: pip install duckdb=={DUCKDB_VERSION}")
        self.database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.database.execute(f"CALL dbgen(sf = {SCALE_FACTOR})")
        texts = self.database.execute("FROM tpch_queries()").fetchall()
        self.queries: dict[int, str] = {n: as_written(n, text) for n, text in texts}

    def select(self, sql: str) -> list[Json]:
        cursor = self.database.execute(sql)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, map(as_json, row), strict=True)) for row in cursor.fetchall()]

    def schema(self) -> str:
        statements = []
        for table, key in KEYS.items():
            columns = self.select(f"DESCRIBE {table}")
            parts = [f"{column['column_name']} {column['column_type']}" for column in columns]
            parts.append(f"PRIMARY KEY ({', '.join(key)})")
            statements.append(f"CREATE TABLE {table} (\n  " + ",\n  ".join(parts) + "\n);\n")
        return "".join(statements)

    def rows(self, table: str) -> list[Json]:
        return self.select(f"FROM {table} ORDER BY {', '.join(KEYS[table])}")

    def answer(self, number: int) -> Answer:
        text = self.queries[number]
        limit = re.search(r"\bLIMIT (\d+)$", text)
        text = text[: limit.start()] if limit else text
        rows = self.select(text)
        names = [column[0] for column in self.database.description]
        keys = text.split("ORDER BY")[1].split(",") if "ORDER BY" in text else []
        return Answer(
            [by_position(list(row.values())) for row in rows],
            [str(names.index(key.split()[0]) + 1) for key in keys],
            min(int(limit[1]), len(rows)) if limit else len(rows),
        )

    def change(self, seed: int) -> list[Json]:
        """Change the tables, and return the changes."""
        for table in KEYS:
            self.database.execute(f"CREATE TABLE old_{table} AS FROM {table}")
        self.database.execute(f"CREATE MACRO pick(key, n) AS hash(key * 7919 + {seed}) % n = 0")
        self.database.execute(CHANGES)
        changes = []
        for table, key in KEYS.items():
            columns = ", ".join(key)
            gone = f"SELECT {columns} FROM old_{table} EXCEPT SELECT {columns} FROM {table}"
            for op, sql in ("delete", gone), ("upsert", f"FROM {table} EXCEPT FROM old_{table}"):
                docs = self.select(f"{sql} ORDER BY {columns}")
                changes += [{"op": op, "table": table, "doc": doc} for doc in docs]
        return changes
