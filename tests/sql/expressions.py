"""Random expressions of a given type: scalars, aggregates and window functions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

from streams import SQL_TYPES
from templates import COMPARE, FOR_ANY, FOR_SORTABLE, LITERALS, SORTABLE, TEMPLATES

CHOICE = re.compile(r"\$\(([^()]*)\)")
HOLE = re.compile(r"\$([A-Za-z]+)(\d?)")
SPREAD = "$(stddev|stddev_pop|stddev_samp|variance|var_pop|var_samp)"


@dataclass(frozen=True)
class Term:
    """A column, or an expression that stands for one, such as a group's key."""

    sql: str
    kind: str
    qualified: str | None = None  # its name within a subquery, if it can be used there
    stored: bool = False  # a table's own column, so an integer has 32 bits


@dataclass(frozen=True)
class Scope:
    terms: list[Term]
    outer: list[Term] = field(default_factory=list)
    subqueries: bool = True

    def for_subquery(self) -> list[Term]:
        return [replace(t, sql=t.qualified) for t in self.terms if t.qualified] + self.outer

    def sortable(self) -> list[Term]:
        return [term for term in self.terms if term.kind in SORTABLE]


class Expressions(ABC):
    def __init__(self, random: Random) -> None:
        self.random = random
        self.budget = random.choice([0, 1, 1, 2, 2, 3, 4])  # for further SELECTs

    @abstractmethod
    def subquery(self, kind: str, scope: Scope) -> str:
        """An expression that holds a subquery."""

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose(self, template: str) -> str:
        def pick(found: re.Match[str]) -> str:
            options: list[str] = found[1].split("|")
            return self.random.choice(options)

        return CHOICE.sub(pick, template)

    def some(self, terms: Sequence[Term], least: int, most: int) -> list[Term]:
        return self.random.sample(terms, min(len(terms), self.random.randint(least, most)))

    def some_kind(self, scope: Scope, among: Sequence[str]) -> str:
        """A type, most often one that the scope has."""
        present = [term.kind for term in scope.terms if term.kind in among]
        if present and self.chance(0.8):
            among = present
        return self.random.choice(among)

    def literal(self, kind: str) -> str:
        if self.chance(0.06):
            return f"CAST(NULL AS {SQL_TYPES[kind]})"
        return self.choose(self.random.choice(LITERALS[kind]))

    def leaf(self, kind: str, scope: Scope, literals: float = 0.15) -> str:
        local = [term for term in scope.terms if term.kind == kind]
        outer = [term for term in scope.outer if term.kind == kind]
        terms = outer if outer and self.chance(0.2 if local else 0.7) else local
        if not terms or self.chance(literals):
            return self.literal(kind)
        return self.random.choice(terms).sql

    def expression(self, kind: str, scope: Scope, depth: int) -> str:
        if depth <= 0:
            return self.leaf(kind, scope)
        if scope.subqueries and self.budget > 0 and kind in SORTABLE + ["ints", "texts"]:
            if self.chance({"bool": 0.3, "ints": 0.6, "texts": 0.6}.get(kind, 0.15)):
                return self.subquery(kind, scope)
        general = FOR_ANY + FOR_SORTABLE if kind in SORTABLE else FOR_ANY
        if not TEMPLATES[kind] or self.chance(0.08 if kind == "bool" else 0.25):
            return self.fill(self.random.choice(general), kind, scope, depth - 1)
        # Prefer templates whose operands can be columns.
        present = {term.kind for term in scope.terms} | {"T", "small", "bool"}
        for _ in range(4):
            template = self.choose(self.random.choice(TEMPLATES[kind]))
            if all(name in present for name, _ in HOLE.findall(template)):
                break
        return self.fill(template, kind, scope, depth - 1)

    def fill(self, template: str, kind: str, scope: Scope, depth: int) -> str:
        kinds = {"S": kind, "T": self.some_kind(scope, SORTABLE), "small": "int"}
        named: dict[str, str] = {}
        used: set[str] = set()

        def plug(hole: re.Match[str]) -> str:
            if hole[0] in named:
                return named[hole[0]]
            wanted = kinds.get(hole[1], hole[1])
            sql = self.operand(wanted, scope, depth, is_test=hole[1] == "bool")
            if sql in used:
                sql = self.literal(wanted)
            used.add(sql)
            if hole[1] == "small" and not (sql.isdigit() or self.is_stored(sql, scope)):
                sql = f"CAST({sql} % 5 AS integer)"
            if hole[2]:
                named[hole[0]] = sql
            return sql

        return HOLE.sub(plug, self.choose(template))

    def operand(self, kind: str, scope: Scope, depth: int, is_test: bool) -> str:
        """A test is seldom left to be a constant."""
        if is_test and self.chance(0.7):
            if depth > 0:
                return self.expression(kind, scope, depth)
            return self.fill(f"($T {COMPARE} $T)", kind, scope, 0)
        return self.expression(kind, scope, self.random.randint(0, depth))

    def is_stored(self, sql: str, scope: Scope) -> bool:
        return any(term.stored and term.sql == sql for term in scope.terms)

    def value(self, kind: str, scope: Scope) -> str:
        """Often a plain column. Never a literal without a type."""
        if any(term.kind == kind for term in scope.terms) and self.chance(0.6):
            sql = self.leaf(kind, scope, literals=0)
        else:
            sql = self.expression(kind, scope, self.random.choice([1, 1, 2]))
        return f"CAST({sql} AS text)" if re.fullmatch("'[^']*'", sql) else sql

    def condition(self, scope: Scope) -> str:
        return self.expression("bool", scope, self.random.choice([1, 1, 2]))

    def ordering(self, keys: Sequence[str]) -> str:
        return "ORDER BY " + ", ".join(
            key + self.choose("$(|| ASC| DESC| DESC)$(||| NULLS FIRST| NULLS LAST)") for key in keys
        )

    def filter_clause(self, scope: Scope) -> str:
        if not self.chance(0.2):
            return ""
        # Even a window function's filter cannot hold an aggregate.
        columns = replace(scope, terms=[term for term in scope.terms if term.qualified])
        return f" FILTER (WHERE {self.condition(columns)})"

    def reduction(self, kind: str, scope: Scope, distinct: bool) -> str | None:
        """An aggregate that ignores the order of its rows, if the type has one."""
        extreme = f"$(min|max) {kind}"
        choices = {
            "int": ["count *", "count *", "count T", "sum int", "sum int", extreme],
            "num": ["sum num", extreme],
            "wide": ["avg $(int|num)", f"{SPREAD} $(int|num)"] * 2 + ["sum wide", extreme],
            "dbl": ["sum dbl", extreme],
            "approx": ["avg dbl", f"{SPREAD} dbl"],
            "bool": ["$(bool_and|bool_or) bool"],
        }.get(kind, [extreme] if kind in SORTABLE else [])
        if not choices:
            return None
        name, of = self.choose(self.random.choice(choices)).split()
        if of == "*":
            return f"count(*){self.filter_clause(scope)}"
        operand = self.value(self.some_kind(scope, SORTABLE) if of == "T" else of, scope)
        if name == "sum" and of == "int" and not self.is_stored(operand, scope):
            operand = f"CAST({operand} AS integer)"  # a sum of bigints would be a numeric
        return f"{name}({'DISTINCT ' * distinct}{operand}){self.filter_clause(scope)}"

    def aggregate(self, kind: str, rows: Scope) -> str | None:
        # An aggregate of outer columns alone would belong to the outer query.
        scope = Scope(rows.terms, subqueries=self.chance(0.2))
        distinct = self.chance(0.25)
        if kind not in ("ints", "texts", "json") and (kind != "text" or self.chance(0.4)):
            return self.reduction(kind, scope, distinct)
        scope = Scope(rows.terms, subqueries=False)
        of = self.some_kind(scope, SORTABLE) if kind == "json" else kind.removesuffix("s")
        if kind == "json" and of == "span":
            of = "int"  # equal intervals would be unequal JSON strings
        operand = self.value(of, scope)
        if kind == "ints" and not self.is_stored(operand, scope):
            operand = f"CAST({operand} AS integer)"
        if kind == "text":
            call = f"string_agg({'DISTINCT ' * distinct}{operand}, " + self.choose("'$(,||; )'")
        elif kind == "json" and self.chance(0.4):
            distinct = False
            call = f"jsonb_object_agg(COALESCE({self.value('text', scope)}, '?'), {operand}"
        else:
            name = "jsonb_agg" if kind == "json" else "array_agg"
            call = f"{name}({'DISTINCT ' * distinct}{operand}"
        keys = [] if distinct else [term.sql for term in self.some(scope.sortable(), 0, 2)]
        return f"{call} {self.ordering([*keys, operand])}){self.filter_clause(scope)}"

    def window(self, terms: list[Term], total: bool, ordered: bool = True) -> str:
        """PARTITION BY and ORDER BY. Rows that tie in a total one agree in all the terms."""
        names = [term.sql for term in self.random.sample(terms, len(terms))]
        cut = min(self.random.choice([0, 0, 0, 1, 1, 1, 2]), len(names) - 1)
        parts = ["PARTITION BY " + ", ".join(names[:cut])] if cut else []
        if ordered:
            parts.append(self.ordering(names[cut:] if total else names[cut : cut + 1]))
        return " ".join(parts)

    def rows_frame(self) -> str:
        bounds = ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"]
        bounds += ["1 FOLLOWING", "2 FOLLOWING", "UNBOUNDED FOLLOWING"]
        start = self.random.choice([0, 0, 1, 2, 2, 3, 4])
        end = self.random.randint(max(start, 2), 6)
        return f"ROWS BETWEEN {bounds[start]} AND {bounds[end]}"

    def ranking(self, terms: list[Term], total: str) -> str:
        if self.chance(0.45):
            return f"row_number() OVER ({total})"
        return f"{self.choose('$(rank|dense_rank)')}() OVER ({self.window(terms, False)})"

    def window_call(self, kind: str, terms: list[Term], total: str) -> str:
        """Calls that tell tied rows apart share the window `total`, so that they agree."""
        scope = Scope(terms, subqueries=False)
        if kind == "int" and self.chance(0.5):
            return self.ranking(terms, total)
        if self.chance(0.55) and (call := self.reduction(kind, scope, distinct=False)):
            if self.chance(0.35):
                return f"{call} OVER ({total} {self.rows_frame()})"
            return f"{call} OVER ({self.window(terms, False, ordered=self.chance(0.55))})"
        operand = self.value(kind, scope)
        if self.chance(0.6):
            default = self.leaf(kind, scope, literals=0.7)
            more = self.random.choice(["", "", ", 2", ", 0", f", 1, {default}", f", 2, {default}"])
            return f"{self.choose('$(lag|lead)')}({operand}{more}) OVER ({total})"
        frame = f" {self.rows_frame()}" if self.chance(0.5) else ""
        return f"{self.choose('$(first|last)')}_value({operand}) OVER ({total}{frame})"
