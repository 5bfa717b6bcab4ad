"""The shop views in DuckDB: apply a batch, run the query again, and write the difference."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb
from contract import batches, parse_arguments, report


class View(NamedTuple):
    key: str
    tables: dict[str, list[str]]  # The columns that the query reads, besides `id`.
    query: str


TYPES = {
    "id": "BIGINT",
    "customer_id": "BIGINT",
    "total_cents": "BIGINT",
    "status": "VARCHAR",
    "name": "VARCHAR",
    "region": "VARCHAR",
    "category": "VARCHAR",
    "items": "STRUCT(product_id BIGINT, qty BIGINT)[]",
}

VIEWS = {
    "paid_orders": View(
        "id",
        {"orders": ["customer_id", "total_cents", "status"]},
        "SELECT id, customer_id, total_cents FROM orders WHERE status = 'paid'",
    ),
    "order_details": View(
        "id",
        {"orders": ["customer_id", "total_cents"], "customers": ["name", "region"]},
        """SELECT o.id, name, region, total_cents
           FROM orders o JOIN customers c ON o.customer_id = c.id""",
    ),
    "region_revenue": View(
        "region",
        {"orders": ["customer_id", "total_cents", "status"], "customers": ["region"]},
        """SELECT region, count(*) AS orders, sum(total_cents)::BIGINT AS revenue_cents,
                  max(total_cents) AS max_cents
           FROM orders o JOIN customers c ON o.customer_id = c.id
           WHERE status <> 'cancelled' GROUP BY region""",
    ),
    "category_units": View(
        "category",
        {"orders": ["items"], "products": ["category"]},
        """SELECT category, sum(qty)::BIGINT AS units
           FROM (SELECT unnest(items, recursive := true) FROM orders)
           JOIN products ON product_id = id GROUP BY category""",
    ),
}


def declare(columns: list[str]) -> str:
    return ", ".join(f"{column} {TYPES[column]}" for column in dict.fromkeys(["id", *columns]))


def create_sql(view: View) -> str:
    # No primary keys: keeping their indexes costs more than a scan for each batch.
    tables = [f"CREATE TABLE {name} ({declare(columns)});" for name, columns in view.tables.items()]
    return f"{' '.join(tables)} CREATE TABLE shown AS {view.query}"


def parse_sql(view: View, batch: Path) -> str:
    """Reads the last change to each document, and only the fields that the view needs."""
    fields = declare([column for columns in view.tables.values() for column in columns])
    return f"""
        CREATE OR REPLACE TABLE batch AS
        SELECT "table", op, unnest(doc) FROM read_ndjson('{batch}',
            columns = {{op: 'VARCHAR', "table": 'VARCHAR', doc: 'STRUCT({fields})'}});
        DELETE FROM batch WHERE rowid NOT IN (SELECT max(rowid) FROM batch GROUP BY "table", id)"""


def apply_sql(table: str, columns: list[str]) -> str:
    changes = f"""FROM batch WHERE "table" = '{table}'"""
    return f"""
        DELETE FROM {table} WHERE id IN (SELECT id {changes});
        INSERT INTO {table} SELECT id, {", ".join(columns)} {changes} AND op <> 'delete'"""


def refresh_sql(name: str, step: int, deltas: Path) -> str:
    key, _, query = VIEWS[name]
    return f"""
        CREATE TABLE fresh AS {query};
        COPY (
            SELECT {step} AS step, '{name}' AS view,
                   if(fresh.{key} IS NULL, 'delete', 'upsert') AS op, [{key}] AS key,
                   CASE WHEN fresh.{key} IS NULL THEN shown ELSE fresh END AS doc
            FROM fresh FULL JOIN shown USING ({key}) WHERE fresh IS DISTINCT FROM shown
        ) TO '{deltas}' (FORMAT json);
        DROP TABLE shown;
        ALTER TABLE fresh RENAME TO shown"""


def main() -> None:
    args = parse_arguments(__doc__, VIEWS)
    view = VIEWS[args.view]
    db = duckdb.connect(config={"threads": args.workers, "autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    db.execute(create_sql(view))
    parse_seconds = 0.0
    # Batches and deltas pass through files, so that DuckDB's own JSON code does the work.
    with tempfile.TemporaryDirectory() as folder:
        batch, deltas = Path(folder, "batch.jsonl"), Path(folder, "deltas.jsonl")
        for step, lines in enumerate(batches(args.changes, args.batch), start=1):
            batch.write_bytes(b"".join(lines))
            start = time.perf_counter()
            db.execute(parse_sql(view, batch))
            parse_seconds += time.perf_counter() - start
            for table, columns in view.tables.items():
                db.execute(apply_sql(table, columns))
            db.execute(refresh_sql(args.view, step, deltas))
            with deltas.open("rb") as written:
                shutil.copyfileobj(written, sys.stdout.buffer)
    report(parse_seconds=parse_seconds)


if __name__ == "__main__":
    main()
