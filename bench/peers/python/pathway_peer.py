"""The shop views in Pathway, fed by a connector that commits after each batch."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from contract import batches, parse_arguments, report

# Pathway reports home only when it has a licence key or a monitoring server. It reads both from
# the environment when it is imported.
for setting in [name for name in os.environ if name.startswith("PATHWAY_")]:
    del os.environ[setting]

import pathway as pw  # noqa: E402

Doc = dict[str, Any]

COLUMNS: dict[str, tuple[Any, Any]] = {  # name: (type, value in the rows of other tables)
    "customer_id": (int, 0),
    "total_cents": (int, 0),
    "status": (str, ""),
    "name": (str, ""),
    "region": (str, ""),
    "category": (str, ""),
    "items": (list[tuple[int, int]], []),
}


def paid_orders(orders: pw.Table) -> pw.Table:
    paid = orders.filter(pw.this.status == "paid")
    return paid.select(pw.this.key, pw.this.customer_id, pw.this.total_cents)


def order_details(orders: pw.Table, customers: pw.Table) -> pw.Table:
    joined = orders.join(customers, pw.left.customer_id == pw.right.key)
    return joined.select(pw.left.key, pw.right.name, pw.right.region, pw.left.total_cents)


def region_revenue(orders: pw.Table, customers: pw.Table) -> pw.Table:
    kept = orders.filter(pw.this.status != "cancelled")
    joined = kept.join(customers, pw.left.customer_id == pw.right.key)
    rows = joined.select(key=pw.right.region, cents=pw.left.total_cents)
    return rows.groupby(pw.this.key).reduce(
        pw.this.key,
        orders=pw.reducers.count(),
        revenue_cents=pw.reducers.sum(pw.this.cents),
        max_cents=pw.reducers.max(pw.this.cents),
    )


def category_units(orders: pw.Table, products: pw.Table) -> pw.Table:
    lines = orders.flatten(pw.this["items"]).select(
        product_id=pw.this["items"][0], qty=pw.this["items"][1]
    )
    sold = lines.groupby(pw.this.product_id).reduce(
        pw.this.product_id, units=pw.reducers.sum(pw.this.qty)
    )
    joined = sold.join(products, pw.left.product_id == pw.right.key)
    rows = joined.select(pw.left.units, key=pw.right.category)
    return rows.groupby(pw.this.key).reduce(pw.this.key, units=pw.reducers.sum(pw.this.units))


class View(NamedTuple):
    """Pathway reserves the name `id`, so the key of each table and view is its column `key`."""

    key: str
    tables: dict[str, list[str]]  # The columns that the query reads, besides the key.
    query: Callable[..., pw.Table]


VIEWS = {
    "paid_orders": View("id", {"orders": ["customer_id", "total_cents", "status"]}, paid_orders),
    "order_details": View(
        "id",
        {"orders": ["customer_id", "total_cents"], "customers": ["name", "region"]},
        order_details,
    ),
    "region_revenue": View(
        "region",
        {"orders": ["customer_id", "total_cents", "status"], "customers": ["region"]},
        region_revenue,
    ),
    "category_units": View(
        "category", {"orders": ["items"], "products": ["category"]}, category_units
    ),
}


class Changes(pw.io.python.ConnectorSubject):  # type: ignore[misc]
    """All tables share one connector, since two connectors cannot commit together."""

    def __init__(self, path: Path, batch: int, tables: dict[str, list[str]]) -> None:
        super().__init__(session_type="upsert")
        self.path, self.batch, self.tables = path, batch, tables

    def run(self) -> None:
        for lines in batches(self.path, self.batch):
            for change in map(orjson.loads, lines):
                table, doc = change["table"], change["doc"]
                if table not in self.tables:
                    continue
                if change["op"] == "delete":
                    self.delete(table=table, key=doc["id"])
                    continue
                row = {column: doc[column] for column in self.tables[table]}
                if "items" in row:
                    row["items"] = [(item["product_id"], item["qty"]) for item in row["items"]]
                self.next(table=table, key=doc["id"], **row)
            self.commit()


def read_tables(changes: Changes) -> dict[str, pw.Table]:
    schema = {
        "table": pw.column_definition(dtype=str, primary_key=True),
        "key": pw.column_definition(dtype=int, primary_key=True),
    }
    for columns in changes.tables.values():
        for column in columns:
            dtype, default = COLUMNS[column]
            schema[column] = pw.column_definition(dtype=dtype, default_value=default)
    # No `max_backlog_size`: a full backlog ends a step early.
    rows = pw.io.python.read(changes, schema=pw.schema_builder(schema), autocommit_duration_ms=None)
    return {
        table: rows.filter(pw.this.table == table)[["key", *columns]]
        for table, columns in changes.tables.items()
    }


class DeltaWriter:
    """Pairs the retractions and additions of a step by key."""

    def __init__(self, view: str) -> None:
        self.view, self.key_name = view, VIEWS[view].key
        self.step = 0
        self.removed: dict[Any, Doc] = {}
        self.added: dict[Any, Doc] = {}

    def on_change(self, key: object, row: Doc, time: int, is_addition: bool) -> None:
        (self.added if is_addition else self.removed)[row.pop("key")] = row

    def on_time_end(self, time: int) -> None:
        self.step += 1
        lines = [
            self.line("upsert", key, row)
            for key, row in self.added.items()
            if self.removed.pop(key, None) != row
        ]
        lines += [self.line("delete", key, row) for key, row in self.removed.items()]
        sys.stdout.buffer.write(b"".join(lines))
        self.added.clear()
        self.removed.clear()

    def line(self, op: str, key: Any, row: Doc) -> bytes:
        doc = {self.key_name: key, **row}
        delta = {"step": self.step, "view": self.view, "op": op, "key": [key], "doc": doc}
        return bytes(orjson.dumps(delta, option=orjson.OPT_APPEND_NEWLINE))


def main() -> None:
    args = parse_arguments(__doc__, VIEWS)
    os.environ["PATHWAY_THREADS"] = str(args.workers)
    view, writer = VIEWS[args.view], DeltaWriter(args.view)
    tables = read_tables(Changes(args.changes, args.batch, view.tables))
    pw.io.subscribe(
        view.query(**tables), on_change=writer.on_change, on_time_end=writer.on_time_end
    )
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)
    report(steps=writer.step)


if __name__ == "__main__":
    main()
