"""Random queries that go by time: tests of the clock, windows and as-of joins."""

from random import Random

from expressions import Scope, Term
from queries import Queries
from sources import Query, Source

# PostgreSQL reads the step's clock from a table, and has the windows as functions of our own.
TIME_SETUP = [
    "CREATE TEMPORARY TABLE clock (at timestamp)",
    "CREATE FUNCTION pg_temp.hop(t timestamp, slide interval, size interval) "
    "RETURNS TABLE (window_start timestamp, window_end timestamp) LANGUAGE sql AS "
    "'SELECT s, s + size "
    "FROM generate_series(date_bin(slide, t, ''1970-01-01''), t - size, -slide) s "
    "WHERE t < s + size'",
    "CREATE FUNCTION pg_temp.tumble(t timestamp, size interval) "
    "RETURNS TABLE (window_start timestamp, window_end timestamp) LANGUAGE sql AS "
    "'SELECT * FROM pg_temp.hop(t, size, size)'",
]
IN_POSTGRES = {
    "now()": "(SELECT at FROM clock)",
    "current_date": "(SELECT at::date FROM clock)",
    "hop(": "pg_temp.hop(",
    "tumble(": "pg_temp.tumble(",
}

LENGTH = "interval '$(20 minutes|9 hours|1 day|31 days|1 month|2 years)'"
OP = "$(<|<=|>|>|>=|=|<>)"
CLOCK_TESTS = [
    f"AT {OP} now() - {LENGTH}",
    f"now() $(+|-) {LENGTH} {OP} AT",
    f"AT + {LENGTH} {OP} now()",
    f"now() - AT::timestamp {OP} {LENGTH}",
    f"now() - AT::timestamp {OP} '$(20 minutes|1 day)'",
    f"AT {OP} date_trunc('$(hour|day|month|year)', now())",
    f"AT::date {OP} current_date - $(0|1|31)",
    f"AT $(|NOT )BETWEEN now() - {LENGTH} AND now()",
    f"extract(epoch FROM AT) {OP} extract(epoch FROM now()) - $(1200|86400)",
]
WINDOWS = [
    "tumble(AT, interval '$(20 minutes|7 hours|1 day)')",
    "hop(AT, interval '$(20 minutes|25 minutes|1 hour)', interval '$(1 hour|70 minutes)')",
]


def for_postgres(sql: str) -> str:
    for ours, theirs in IN_POSTGRES.items():
        sql = sql.replace(ours, theirs)
    return sql


def time_of(rows: Source) -> str:
    return next(term.sql for term in rows.terms if term.kind in ("ts", "date"))


def key_of(rows: Source) -> str:
    return next(term.sql for term in rows.terms if term.sql.endswith(".k"))


class Times(Queries):
    def clock_test(self, at: str, terms: list[Term]) -> str:
        test = self.choose(self.random.choice(CLOCK_TESTS)).replace("AT", at)
        if self.chance(0.6):
            return test
        other = self.condition(Scope(terms, subqueries=False))
        if self.chance(0.4):
            other = self.clock_test(at, terms)
        return f"{self.choose('$(||NOT )')}(({test}) {self.choose('$(AND|OR)')} ({other}))"

    def recent(self, rows: Source) -> str:
        return self.clock_test(time_of(rows), rows.terms)

    def as_of(self, left: Source, right: Source) -> str:
        op, order = self.random.choice([("<=", " DESC"), ("<", " DESC"), (">=", ""), (">", "")])
        tests = [f"{time_of(right)} {op} {time_of(left)}"]
        if self.chance(0.7):
            tests.append(f"{key_of(right)} = {key_of(left)}")
        if self.chance(0.3):
            tests.append(self.condition(Scope(right.terms + left.terms, subqueries=False)))
        if self.chance(0.2):
            tests.append(self.recent(right))
        return (
            f"(SELECT {key_of(right)} AS k FROM {right.sql} WHERE ({') AND ('.join(tests)}) "
            f"ORDER BY {time_of(right)}{order}, 1 LIMIT 1)"
        )

    def timed_query(self) -> Query:
        a, b = self.some_table(), self.some_table()
        ka, kb, on = key_of(a), key_of(b), f"{key_of(a)} = {key_of(b)}"
        pairs = f"SELECT {ka} AS x, {kb} AS y FROM {a.sql}"
        counts = f"SELECT {ka} AS x, count(*) AS y FROM {a.sql}"
        outer, negation = self.choose("$(|LEFT |RIGHT |FULL )"), self.choose("$(|NOT )")
        window = self.choose(self.random.choice(WINDOWS)).replace("AT", time_of(a))
        closed = self.random.choice(["", "WHERE window_end <= now()"])
        shapes = [
            f"{counts} WHERE {self.recent(a)} GROUP BY 1",
            f"{counts} GROUP BY 1 HAVING {self.clock_test(f'max({time_of(a)})', [])}",
            f"{pairs} {outer}JOIN {b.sql} ON {on} WHERE {self.recent(a)}",
            f"{pairs} JOIN {b.sql} ON {on} AND ({self.recent(a)} OR {self.recent(b)})",
            f"{pairs} {self.choose('$(|LEFT )')}JOIN {b.sql} ON {on} AND {self.recent(b)}",
            f"{counts} WHERE {negation}EXISTS (SELECT 1 FROM {b.sql} WHERE {on} "
            f"AND {self.recent(b)}) GROUP BY 1",
            f"{counts} WHERE {ka} {negation}IN (SELECT {kb} FROM {b.sql} WHERE {self.recent(b)}) "
            "GROUP BY 1",
            f"SELECT {ka} AS x, (SELECT count(*) FROM {b.sql} WHERE {on} AND {self.recent(b)}) "
            f"AS y FROM {a.sql}",
            f"SELECT {ka} AS x, {self.as_of(a, b)} AS y FROM {a.sql}",
            f"SELECT {ka} AS x, r.k AS y FROM {a.sql} {self.choose('$(|LEFT )')}JOIN LATERAL "
            f"{self.as_of(a, b)} r ON true",
            f"SELECT window_start AS x, count(*) AS y FROM {a.sql}, {window} {closed} GROUP BY 1",
        ]
        sql = self.random.choice(shapes)
        return Query(sql, {"x": "ts" if "window_start" in sql else "int", "y": "int"})


def some_timed_query(random: Random) -> Query:
    return Times(random).timed_query()
