"""Random queries, each of which has one right answer."""

from dataclasses import dataclass, field
from random import Random

from expressions import Scope, Term
from sources import Query, Sources, columns_of
from streams import TABLES
from templates import ANY_TYPE, EQUATABLE, SORTABLE


@dataclass
class Select:
    """A SELECT being built."""

    scope: Scope  # what its output may read
    clauses: str  # from FROM to HAVING
    items: list[str] = field(default_factory=list)


class Queries(Sources):
    def rows(self, outer: list[Term], correlated: bool) -> Select:
        source, conditions = self.from_clause(outer)
        scope = Scope(source.terms, outer)
        if correlated:
            conditions.append(self.link(source.terms, outer))
            if self.chance(0.15):
                conditions.append(self.link(source.terms, outer, 0.4))
        if self.budget > 0 and self.chance(0.25):
            conditions.append(self.subquery("bool", scope))
        elif self.chance(0.2 if conditions else 0.4):
            conditions.append(self.condition(scope))
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return Select(scope, f"FROM {source.sql}{where}")

    def group_keys(self, rows: Scope) -> list[Term]:
        keys = self.some([term for term in rows.terms if term.kind in EQUATABLE], 1, 2)
        if self.chance(0.3):
            kind = self.some_kind(rows, SORTABLE)
            sql = self.expression(kind, Scope(rows.terms, subqueries=False), 1)
            if any(term.qualified and term.qualified in sql for term in rows.terms):
                keys[0] = Term(sql, kind)
        return list({key.sql: key for key in keys}.values())

    def group(self, select: Select, kinds: list[str], keyed: bool) -> None:
        rows = select.scope
        keys = self.group_keys(rows) if keyed else []
        groups = Scope(list(keys), rows.outer)
        counted = Term("count(*)", "int")
        waiting = list(keys)
        for kind in kinds:
            key = next((key for key in waiting if key.kind == kind), None)
            if key and self.chance(0.85):
                waiting.remove(key)
                select.items.append(key.sql)
                continue
            call = self.aggregate(kind, rows)
            groups.terms.append(Term(call, kind) if call else counted)
            select.items.append(call if call and self.chance(0.8) else self.value(kind, groups))
        if keys:
            select.clauses += " GROUP BY " + ", ".join(key.sql for key in keys)
        if self.chance(0.25 if keys else 0.08):
            kind = self.some_kind(rows, SORTABLE)
            tested = [Term(self.aggregate(kind, rows) or "", kind), counted, *keys]
            select.clauses += f" HAVING {self.condition(Scope(tested, rows.outer))}"
        select.scope = Scope([*groups.terms, counted], rows.outer)

    def group_by_position(self, select: Select, kinds: list[str]) -> None:
        """The first columns are the keys, so the view has a key too."""
        rows = select.scope
        plain = Scope(rows.terms, subqueries=False)
        leading = self.random.randint(1, max(1, len(kinds) - 1))
        positions = []
        for position, kind in enumerate(kinds, start=1):
            if position <= leading and kind in EQUATABLE:
                select.items.append(self.value(kind, plain))
                positions.append(str(position))
            else:
                select.items.append(self.aggregate(kind, rows) or self.literal(kind))
        if positions:
            select.clauses += " GROUP BY " + ", ".join(positions)
        if self.chance(0.2):
            select.clauses += self.choose(" HAVING count(*) $(>|=|<=) $(1|2)")
        select.scope = Scope([Term("count(*)", "int")], rows.outer)

    def narrow(self, select: Select, kinds: list[str]) -> list[Term]:
        """Let the output read only a few terms, so that a window can order by all of them."""
        sortable = select.scope.sortable()
        terms = self.some(sortable, 1, 2)
        for kind in kinds:
            terms += self.some([term for term in sortable if term.kind == kind], 1, 1)
        terms = list({term.sql: term for term in terms}.values())
        select.scope = Scope(terms, select.scope.outer)
        return terms

    def add_windows(self, select: Select, kinds: list[str]) -> None:
        terms = self.narrow(select, kinds)
        total = self.window(terms, total=True)
        certain = self.random.randrange(len(kinds))
        select.items = [
            self.window_call(kind, terms, total)
            if position == certain or self.chance(0.3)
            else self.value(kind, select.scope)
            for position, kind in enumerate(kinds)
        ]

    def output(self, items: list[str], kinds: list[str]) -> tuple[str, dict[str, str]]:
        columns = {self.name("c"): kind for kind in kinds}
        return ", ".join(f"{i} AS {c}" for i, c in zip(items, columns, strict=True)), columns

    def all_columns(self, columns: dict[str, str]) -> list[str]:
        keys = [str(n) if self.chance(0.3) else name for n, name in enumerate(columns, start=1)]
        return self.random.sample(keys, len(keys))

    def limit(self, keys: list[str]) -> str:
        """ORDER BY and a limit. Rows that tie in all the keys must be equal."""
        if self.chance(0.2):
            some = keys[: self.random.randint(1, len(keys))]
            return f" {self.ordering(some)} " + self.choose("FETCH FIRST $(1|2|3) ROWS WITH TIES")
        forms = ["LIMIT $(1|1|2|3|5)"] * 4 + ["LIMIT $(0|1|2|3|4) OFFSET $(0|1|2)", "OFFSET $(1|2)"]
        forms += ["$(|OFFSET 1 ROW )FETCH FIRST $(ROW|2 ROWS) ONLY", "LIMIT 2 OFFSET 1"]
        return f" {self.ordering(keys)} {self.choose(self.random.choice(forms))}"

    def select(self, outer: list[Term], kinds: list[str], correlated: bool) -> Query:
        select = self.rows(outer, correlated)
        shape = self.random.random()
        if shape < 0.1:
            self.group_by_position(select, kinds)
        elif shape < 0.36:
            self.group(select, kinds, keyed=shape < 0.28)
        if (shape > 0.82 or 0.1 < shape < 0.13) and select.scope.sortable():
            self.add_windows(select, kinds)
        items = select.items or [self.value(kind, select.scope) for kind in kinds]
        output, columns = self.output(items, kinds)
        distinct = tail = ""
        sortable = all(kind in SORTABLE for kind in kinds)
        keys, hidden = self.all_columns(columns), [t.sql for t in select.scope.sortable()]
        self.random.shuffle(hidden)
        if all(kind in EQUATABLE for kind in kinds) and self.chance(0.12):
            distinct, hidden = "DISTINCT ", []
        if sortable and not distinct and hidden and self.chance(0.1):
            on = hidden[: self.random.randint(1, 2)] if self.chance(0.7) else list(columns)[:1]
            distinct = f"DISTINCT ON ({', '.join(on)}) "
            tail = f" {self.ordering(on + hidden[2:3] + keys)}" + self.choose("$(||| LIMIT 2)")
        elif sortable and self.chance(0.3 if correlated else 0.18):
            tail = self.limit(hidden[: self.random.randint(0, 1)] + keys)
        elif sortable and self.chance(0.04):
            tail = f" {self.ordering(keys[:1])}"
        return Query(f"SELECT {distinct}{output} {select.clauses}{tail}", columns)

    def top_ranks(self, outer: list[Term], kinds: list[str], correlated: bool) -> Query:
        """A ranking, filtered from outside."""
        select = self.rows(outer, correlated)
        if not (terms := self.narrow(select, kinds)):
            return self.select(outer, kinds, correlated)
        items = [self.value(kind, select.scope) for kind in kinds]
        items.append(self.ranking(terms, self.window(terms, total=True)))
        inner, columns = self.output(items, [*kinds, "int"])
        alias = self.name("t")
        *shown, rank = columns_of(alias, columns)
        items = [rank.sql if t.kind == "int" and self.chance(0.25) else t.sql for t in shown]
        output, columns = self.output(items, kinds)
        test = rank.sql + self.choose(" $(<= 1|<= 2|<= 3|< 2|< 3|= 1|= 1|= 2)")
        if self.chance(0.15):
            test += f" AND {self.condition(Scope(shown, outer))}"
        sql = f"SELECT {output} FROM (SELECT {inner} {select.clauses}) AS {alias} WHERE {test}"
        return Query(sql, columns)

    def part_of(self, query: Query, outer: list[Term]) -> Query:
        """Some of a query's rows. Unrelated queries seldom have any in common."""
        alias = self.name("t")
        terms = columns_of(alias, query.columns)
        output, columns = self.output([t.sql for t in terms], [t.kind for t in terms])
        sql = f"SELECT {self.choose('$(||DISTINCT )')}{output} FROM ({query.sql}) AS {alias}"
        if self.chance(0.5):
            return Query(sql + self.limit(self.all_columns(columns)), columns)
        return Query(f"{sql} WHERE {self.condition(Scope(terms, outer))}", columns)

    def set_operation(self, outer: list[Term], kinds: list[str], correlated: bool) -> Query:
        parts = [self.query(outer, kinds, correlated) for _ in range(2 + self.chance(0.2))]
        if all(kind in SORTABLE for kind in kinds) and self.chance(0.5):
            parts[1] = self.part_of(parts[0], outer)
            if self.chance(0.3):
                parts.reverse()
        sql = ""
        for part in parts:
            if sql and all(kind in EQUATABLE for kind in kinds):
                sql += self.choose(" $(UNION|INTERSECT|EXCEPT)$(| ALL) ")
            elif sql:
                sql += " UNION ALL "
            words = ("WITH", "ORDER BY", "UNION", "INTERSECT", "EXCEPT")
            sql += f"({part.sql})" if any(word in part.sql for word in words) else part.sql
        if all(kind in SORTABLE for kind in kinds) and self.chance(0.15):
            sql += self.limit(self.all_columns(parts[0].columns))
        return Query(sql, parts[0].columns)

    def with_cte(self, outer: list[Term], kinds: list[str], correlated: bool) -> Query:
        name, cte = self.name("w"), self.query([], self.some_kinds())
        self.ctes[name] = cte
        self.unused += [name] * self.random.randint(1, 2)
        both = self.chance(0.2)
        body = (self.set_operation if both else self.select)(outer, kinds, correlated)
        del self.ctes[name]
        self.unused = [other for other in self.unused if other != name]
        return Query(f"WITH {name} AS ({cte.sql}) {body.sql}", body.columns)

    def query(self, outer: list[Term], kinds: list[str], correlated: bool = False) -> Query:
        shape = self.random.random()
        if self.budget <= 0 or shape > (0.2 if outer else 0.34):
            return self.select(outer, kinds, correlated)
        self.budget -= 1
        form = self.random.choice([self.set_operation] * 2 + [self.with_cte, self.top_ranks])
        return form(outer, kinds, correlated)

    def single_column(self, kind: str, outer: list[Term], correlated: bool, tail: str) -> str:
        """A query of one column in its own order, and then `tail`."""
        if self.chance(0.25):
            query, alias = self.query(outer, [kind], correlated), self.name("t")
            item, clauses = f"{alias}.{next(iter(query.columns))}", f"FROM ({query.sql}) {alias}"
        else:
            select = self.rows(outer, correlated)
            item, clauses = self.value(kind, select.scope), select.clauses
        return f"SELECT {item} AS {self.name('c')} {clauses} {self.ordering(['1'])}{tail}"

    def test(self, scope: Scope, correlated: bool) -> str:
        outer, shape = scope.for_subquery(), self.random.random()
        negation = self.choose("$(|NOT )")
        if shape < 0.2:
            clauses = self.rows(outer, bool(outer)).clauses
            return f"({negation}EXISTS (SELECT {self.choose('$(1|*)')} {clauses}))"
        if shape < 0.3:
            return f"({negation}EXISTS ({self.query(outer, ['int'], correlated).sql}))"
        kinds = [self.some_kind(scope, SORTABLE) for _ in range(1 + (shape < 0.42))]
        left = ", ".join(self.value(kind, scope) for kind in kinds)
        compare = self.choose("$(=|<>|<|<=|>|>=)")
        if shape > 0.85:
            return f"({left} {compare} {self.scalar(kinds[0], outer, correlated)})"
        query = self.query(outer, kinds, correlated and self.chance(0.6)).sql
        if shape < 0.68:
            return f"({f'({left})' if len(kinds) > 1 else left} {negation}IN ({query}))"
        return f"({left} {compare} {self.choose('$(ANY|ALL|SOME|ALL)')} ({query}))"

    def scalar(self, kind: str, outer: list[Term], correlated: bool) -> str:
        if self.chance(0.35):
            tail = self.choose(" LIMIT 1$(||| OFFSET 1)")
            return f"({self.single_column(kind, outer, correlated, tail)})"
        numbers = [term for term in outer if term.kind == "int"]
        if numbers and self.chance(0.2):  # at most one row, by its key
            alias = self.name("t")
            table = self.random.choice([table for table in TABLES if table.key == ("id",)])
            item = self.value(kind, Scope(columns_of(alias, table.columns, True), outer))
            where = f"{alias}.id = {self.random.choice(numbers).sql}"
            return f"(SELECT {item} AS {self.name('c')} FROM {table.name} {alias} WHERE {where})"
        select = self.rows(outer, correlated)
        call = self.aggregate(kind, select.scope)
        return f"(SELECT {call} AS {self.name('c')} {select.clauses})"

    def subquery(self, kind: str, scope: Scope) -> str:
        self.budget -= 1
        outer = scope.for_subquery()
        correlated = bool(outer) and self.chance(0.7)
        if kind == "bool":
            return self.test(scope, correlated)
        if kind in ("ints", "texts"):
            tail = self.choose("$(|| LIMIT 2)")
            return f"ARRAY({self.single_column(kind[:-1], outer, correlated, tail)})"
        return self.scalar(kind, outer, correlated)


def some_query(random: Random) -> Query:
    unsortable = [*ANY_TYPE, *["approx", "json", "ints", "texts"] * 3]
    # Few columns of plain types give the most ties and duplicates.
    among = random.choice([unsortable, SORTABLE, ["int", "int", "text"]])
    width = random.choice([1, 2, 2, 3, 4])
    return Queries(random).query([], random.choices(among, k=width))
