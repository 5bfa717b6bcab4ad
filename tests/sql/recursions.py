"""Random recursive queries. The tables' small integers make graphs with many cycles."""

from random import Random

from expressions import Scope, Term
from queries import Queries
from sources import Query, Source, columns_of


class Recursions(Queries):
    def pick(self, terms: list[Term], kind: str) -> str:
        found = [term.sql for term in terms if term.kind == kind]
        return self.random.choice(found) if found else self.literal(kind)

    def next_rows(self, last: Source) -> tuple[str, list[Term], list[str]]:
        """The FROM of a recursive term, what it offers, and the conditions of its WHERE."""
        sql, terms, tests = last.sql, last.terms, []
        for joined in range(self.random.choice([1, 1, 1, 2])):
            edges = self.some_table()
            on = f"{self.pick(terms, 'int')} = {self.pick(edges.terms, 'int')}"
            if self.chance(0.2):
                on += f" {self.choose('$(AND|AND|OR)')} {self.link(terms, edges.terms, 0.3)}"
            if joined == 0 and self.chance(0.3):
                sql = f"{edges.sql} {self.choose('$(|RIGHT )')}JOIN {sql} ON {on}"
            else:
                sql += f" {self.choose('$(|||LEFT )')}JOIN {edges.sql} ON {on}"
            terms = terms + edges.terms
        if self.chance(0.3):
            tests.append(self.condition(Scope(terms, subqueries=False)))
        if self.chance(0.25):
            other, negation = self.some_table(), self.choose("$(|NOT )")
            ours, theirs = self.pick(terms, "int"), self.pick(other.terms, "int")
            if self.chance(0.5):
                tests.append(
                    f"{negation}EXISTS (SELECT 1 FROM {other.sql} WHERE {ours} = {theirs})"
                )
            else:
                tests.append(f"{ours} {negation}IN (SELECT {theirs} FROM {other.sql})")
        return sql, terms, tests

    def recursion(self, name: str, outer: list[Term]) -> Query:
        """The definition. Columns only copy values, so a UNION settles; a UNION ALL is bounded."""
        kinds = self.random.choice(
            [["int"], ["int", "int"], ["int", "text"], ["int", "int", "bool"]]
        )
        columns = {self.name("c"): kind for kind in kinds}
        start, alias = self.some_table(), self.name("t")
        first = [self.pick(start.terms, kind) for kind in kinds]
        where = f" WHERE {self.link(start.terms, outer)}" if outer else ""
        if not outer and self.chance(0.6):
            where = f" WHERE {self.condition(Scope(start.terms, subqueries=False))}"
        sql, terms, tests = self.next_rows(Source(f"{name} {alias}", columns_of(alias, columns)))
        later = [self.pick(terms, kind) for kind in kinds]
        later[0] = self.pick(terms[len(kinds) :], "int")
        union, extra, shape = "UNION", self.name("c"), self.random.random()
        if shape < 0.25:
            union, columns[extra] = self.choose("UNION$(| ALL| ALL)"), "int"
            first.append("0")
            later.append(f"{alias}.{extra} + 1")
            tests.append(f"{alias}.{extra} < 2")
        elif shape < 0.4:
            union, columns[extra] = "UNION ALL", "ints"
            first.append(f"ARRAY[{first[0]}]")
            later.append(f"array_append({alias}.{extra}, {later[0]})")
            tests += [f"{later[0]} <> ALL ({alias}.{extra})", f"cardinality({alias}.{extra}) < 4"]
        elif self.chance(0.15):
            later[0] = f"DISTINCT {later[0]}"
        test = " AND ".join(tests or ["true"])
        return Query(
            f"{name}({', '.join(columns)}) AS (SELECT {', '.join(first)} FROM {start.sql}{where} "
            f"{union} SELECT {', '.join(later)} FROM {sql} WHERE {test})",
            columns,
        )

    def recursive_query(self) -> Query:
        name, shape = self.name("w"), self.random.random()
        if shape < 0.12:  # One recursion for each outer row.
            rows = self.some_table()
            count = (
                f"WITH RECURSIVE {self.recursion(name, rows.terms).sql} SELECT count(*) FROM {name}"
            )
            output, columns = self.output([self.pick(rows.terms, "int"), f"({count})"], ["int"] * 2)
            return Query(f"SELECT {output} FROM {rows.sql}", columns)
        self.ctes[name] = definition = self.recursion(name, [])
        body = Query(f"SELECT * FROM {name}", definition.columns)
        if shape > 0.55:
            self.unused += [name] * self.random.randint(1, 2)
            body = self.select([], self.some_kinds(), False)
        return Query(f"WITH RECURSIVE {definition.sql} {body.sql}", body.columns)


def some_recursion(random: Random) -> Query:
    return Recursions(random).recursive_query()
