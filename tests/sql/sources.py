"""Random FROM clauses."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from expressions import Expressions, Scope, Term
from streams import TABLES, Table
from templates import ANY_TYPE, SORTABLE

ELEMENTS = {"ints": "int", "texts": "text", "objs": "obj"}


@dataclass(frozen=True)
class Query:
    sql: str
    columns: dict[str, str]  # names and types


@dataclass(frozen=True)
class Source:
    sql: str
    terms: list[Term]
    table: Table | None = None  # if it is just that


def columns_of(alias: str, columns: dict[str, str], stored: bool = False) -> list[Term]:
    return [Term(f"{alias}.{c}", kind, f"{alias}.{c}", stored) for c, kind in columns.items()]


class Sources(Expressions):
    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.numbers = count(1)
        self.ctes: dict[str, Query] = {}
        self.unused: list[str] = []
        self.joins = 4  # left for the whole query, which keeps its cost down

    @abstractmethod
    def query(self, outer: list[Term], kinds: list[str], correlated: bool = False) -> Query:
        """A query with columns of these types, which may read the outer terms."""

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def some_kinds(self) -> list[str]:
        """Types for a derived table. The first is one that joins well."""
        among = ANY_TYPE if self.chance(0.25) else SORTABLE
        return ["int", *self.random.choices(among, k=self.random.randint(1, 3))]

    def link(self, left: list[Term], right: list[Term], equality: float = 0.75) -> str:
        """A comparison between two sides."""
        pairs = [(a, b) for a in left for b in right if a.kind == b.kind and a.kind in SORTABLE]
        if not pairs:
            return "true"
        a, b = self.random.sample(self.random.choice(pairs), 2)
        if not self.chance(equality):
            return f"{a.sql} {self.choose('$(<|<=|>|>=|<>|IS NOT DISTINCT FROM)')} {b.sql}"
        offset = " + 1" if a.kind == "int" and self.chance(0.1) else ""
        return f"{a.sql} = {b.sql}{offset}"

    def some_table(self) -> Source:
        alias, table = self.name("t"), self.random.choice(TABLES)
        return Source(f"{table.name} {alias}", columns_of(alias, table.columns, True), table)

    def values(self) -> Source:
        alias, kinds = self.name("t"), ["int", *self.random.choices(SORTABLE, k=2)]
        columns = {self.name("c"): kind for kind in kinds[: self.random.randint(1, 3)]}
        rows = ", ".join(
            "(" + ", ".join(map(self.literal, columns.values())) + ")"
            for _ in range(self.random.randint(1, 4))
        )
        sql = f"(VALUES {rows}) AS {alias}({', '.join(columns)})"
        return Source(sql, columns_of(alias, columns))

    def relation(self, outer: list[Term]) -> Source:
        if self.unused or (self.ctes and self.chance(0.4)):
            name = self.unused.pop() if self.unused else self.random.choice(list(self.ctes))
            alias = self.name("t")
            return Source(f"{name} {alias}", columns_of(alias, self.ctes[name].columns))
        if self.chance(0.06):
            return self.values()
        if self.budget > 0 and self.chance(0.25):
            self.budget -= 1
            alias, query = self.name("t"), self.query(outer, self.some_kinds())
            return Source(f"({query.sql}) AS {alias}", columns_of(alias, query.columns))
        return self.some_table()

    def expansion(self, array: Term) -> Source:
        alias, columns = self.name("t"), {self.name("c"): ELEMENTS[array.kind]}
        call = f"{'jsonb_array_elements' if array.kind == 'objs' else 'unnest'}({array.sql})"
        if self.chance(0.4):
            call += " WITH ORDINALITY"
            columns[self.name("c")] = "int"
        return Source(f"{call} AS {alias}({', '.join(columns)})", columns_of(alias, columns))

    def lateral(self, left: Source, outer: list[Term]) -> Source | None:
        arrays = [term for term in left.terms if term.kind in ELEMENTS]
        if arrays and self.chance(0.17):
            right = self.expansion(self.random.choice(arrays))
        elif self.budget > 0 and self.chance(0.22):
            self.budget -= 1
            alias, query = self.name("t"), self.query(left.terms + outer, self.some_kinds(), True)
            right = Source(f"({query.sql}) AS {alias}", columns_of(alias, query.columns))
        else:
            return None
        terms = left.terms + right.terms
        how = self.choose("$(CROSS|LEFT|LEFT|INNER)")
        on = self.condition(Scope(terms, outer)) if self.chance(0.25) else "true"
        sql = f"{left.sql} {how} JOIN LATERAL {right.sql}"
        return Source(sql if how == "CROSS" else f"{sql} ON {on}", terms)

    def join(self, left: Source, outer: list[Term]) -> Source:
        self.joins -= 1
        if lateral := self.lateral(left, outer):
            return lateral
        right = self.relation(outer)
        if self.joins > 0 and self.chance(0.15):
            nested = self.join(right, outer)
            right = Source(f"({nested.sql})", nested.terms)
        terms = left.terms + right.terms
        how = self.choose("$(||INNER |LEFT |LEFT |LEFT OUTER |RIGHT |FULL |FULL OUTER |CROSS )")
        sql = f"{left.sql} {how}JOIN {right.sql}"
        if how == "CROSS ":
            return Source(sql, terms)
        if left.table and right.table and self.chance(0.2):
            both = [c for c, kind in left.table.columns.items() if kind in SORTABLE]
            both = [c for c in both if c in right.table.columns]
            names = self.random.sample(both, self.random.choice([1, 1, 2]))
            return Source(f"{sql} USING ({', '.join(names)})", terms)
        # PostgreSQL wants an equality in a full join.
        full = how.startswith("FULL")
        on = self.link(left.terms, right.terms, 1 if full else 0.75)
        if self.chance(0.35):
            both_or_either = "AND" if full or self.chance(0.75) else "OR"
            on += f" {both_or_either} {self.condition(Scope(terms, outer, not full))}"
        elif self.chance(0.1):
            on += f" AND {self.link(left.terms, right.terms, 0.5)}"
        return Source(f"{sql} ON {on}", terms)

    def from_clause(self, outer: list[Term]) -> tuple[Source, list[str]]:
        """The clause, and the conditions that belong with it in WHERE."""
        source = first = self.relation(outer)
        while self.joins > 0 and self.chance(0.22 if outer else 0.42):
            source = self.join(source, outer)
        conditions = []
        while self.joins > 0 and self.chance(0.1):
            self.joins -= 1
            arrays = [term for term in source.terms if term.kind in ELEMENTS]
            if arrays and self.chance(0.3):
                right = self.expansion(self.random.choice(arrays))
                right = replace(right, sql=self.choose("$(|LATERAL )") + right.sql)
            else:
                right = self.relation(outer)
                conditions.append(self.link(source.terms, right.terms))
            source = Source(f"{source.sql}, {right.sql}", source.terms + right.terms)
        if source is first and self.chance(0.2):
            bare = [replace(term, sql=term.sql.split(".")[1]) for term in source.terms]
            source = replace(source, terms=bare)
        return source, conditions
