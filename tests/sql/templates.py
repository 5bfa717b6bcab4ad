"""The shapes of random expressions, by the type of their result.

`$int` is an expression of that type, and `$T` one of a sortable type, the same throughout a
template. `$S` has the type of the result. With a digit, as in `$int1`, each use is the same
expression. `$(a|b)` is a choice. `$small` fits PostgreSQL's 32-bit parameters.
"""

# Repeats make a type likelier.
SORTABLE = ["int"] * 6 + ["text"] * 3 + ["num", "wide"] * 2 + ["dbl", "bool", "date", "ts", "span"]
EQUATABLE = [*SORTABLE, "obj", "objs", "ints", "texts"]
ANY_TYPE = [*EQUATABLE, "json"]

COMPARE = "$(=|<>|<|<=|>|>=|<=|>=|!=)"
DATE_FIELD = "$(year|quarter|month|week|day|dow|isodow|doy)"

LITERALS = {
    "int": ["$(0|1|1|2|2|3|5)", "$(1|2)", "$(1|2|3)", "(-$(1|2))"],
    "text": ["'$(a|a|b|ab|Ab||b a|é)'"],
    "bool": ["$(true|true|false)"],
    "num": ["$(0.5|1.0|1.50|2.5|0.10|2.00)"],
    "wide": ["$(0.125|1.0|1.5)"],
    "dbl": ["CAST($(0.5|1|2.25|-1.5) AS double precision)", "$(0.5|2.0)::float8"],
    "approx": ["0.1::float8"],
    "date": ["DATE '$(2026-01-31|2025-12-31|2026-02-01|2025-06-15)'"],
    "ts": ["TIMESTAMP '$(2026-01-31 09:00:00|2026-01-01 00:00:00|2026-01-31 00:00:00)'"],
    "span": ["INTERVAL '$(1 day|36 hours|20 minutes|-2 days|1 day 02:30:00)'"],
    "obj": ["""'$({}|{"k": 1}|{"k": 2, "s": "a", "l": [1]})'::jsonb"""],
    "objs": ["""'$([]|[{"k": 1}, {"k": 2, "s": "b"}])'::jsonb"""],
    "json": ["""'$([1, "a"]|{"a": true})'::jsonb"""],
    "ints": ["ARRAY[$(1|1, 2|3, 0, 3|2, NULL)]"],
    "texts": ["ARRAY[$('a'|'b', 'ab'|'a', NULL)]"],
}

FOR_ANY = [
    "CASE WHEN $bool THEN $S ELSE $S END",
    "CASE WHEN $bool THEN $S WHEN $bool THEN $S END",
    "CASE $T WHEN $T THEN $S WHEN $T THEN $S ELSE $S END",
    "COALESCE($S, $S)",
]
FOR_SORTABLE = ["NULLIF($S, $S)", "$(GREATEST|LEAST)($S, $S)", "COALESCE($S, NULL, $S)"]

TEMPLATES: dict[str, list[str]] = {
    "int": [
        "($int $(+|-) $int)",
        "($int $(+|-|*) $int)",
        "($int $(+|-) $int * $int)",
        "(- $int)",
        "($int $(/|%) $(2|3))",
        "($int $(/|%) NULLIF($int, 0))",
        "CASE WHEN $int1 <> 0 THEN $int / $int1 ELSE $int END",
        "CASE WHEN $int1 = 0 THEN NULL ELSE mod($int, $int1) END",
        "abs($int)",
        "$(length|char_length|octet_length)($text)",
        "strpos($text, $text)",
        "position($text IN $text)",
        "CAST($($num|$dbl|$bool) AS integer)",
        "($date - $date)",
        "($obj ->> 'k')::integer",
        "CAST($obj #>> '$({o,k}|{l,0}|{l,-1})' AS integer)",
        "($objs -> $(0|1|-1) ->> 'k')::int",
        "jsonb_array_length($objs)",
        "cardinality($($ints|$texts))",
    ],
    "text": [
        "($text || $text)",
        "($text || CAST($($int|$bool|$date|$ts) AS text))",
        "$(upper|lower|trim|ltrim|rtrim|reverse|initcap)($text)",
        "$(left|right|substr)($text, $small)",
        "substring($text FROM $small FOR $(0|1|2))",
        "replace($text, $text, $text)",
        "concat($text, $($int|$text))",
        "concat_ws('-', $text, $int, $text)",
        "split_part($text, '$(a| )', $(1|2))",
        "$(lpad|rpad)($text, $(1|3), '*')",
        "repeat($text, 2)",
        "CAST($int AS text)",
        "round($num, $(0|1|2))::text",
        "($obj ->> '$(s|s|k|none)')",
        "($objs #>> '{0,s}')",
    ],
    "bool": [
        *[f"($T {COMPARE} $T)"] * 6,
        f"($($int|$num|$dbl) {COMPARE} $($int|$num|$dbl))",
        f"($date {COMPARE} $ts)",
        "($bool AND $bool)",
        "($bool OR $bool)",
        "($bool OR $bool AND NOT $bool)",
        "(NOT $bool)",
        "($T IS $(|NOT |NOT )NULL)",
        "($($obj|$ints|$T) IS $(|NOT )NULL)",
        "($bool IS $(|NOT )$(TRUE|FALSE|UNKNOWN))",
        "($T IS $(|NOT )DISTINCT FROM $T)",
        "($T $(|NOT )BETWEEN $T AND $T)",
        "($T $(|NOT )IN ($T, $T$(|, $T|, NULL)))",
        "($int $(|NOT )IN ($(0, 1|1, 2, 3|2)))",
        "($text $(|NOT )$(LIKE|ILIKE) '$(a%|%b%|_|%a|A_|%\\%|%)')",
        "($text $(~|~*|!~) '$(^a|b$|[ab]+|^.?$|a.*b)')",
        """($obj @> '$({}|{"k": 1}|{"s": "a"}|{"l": [1]}|{"o": {}})'::jsonb)""",
        """($objs @> '$([]|[{}]|[{"k": 1}])'::jsonb)""",
        "($int $(= ANY|<> ALL|< ANY) ($ints))",
        "($text = ANY ($texts))",
    ],
    "num": [
        "($num $(+|-) $($num|$int))",
        "($int $(+|-|*) $num)",
        "(- $num)",
        "$(abs|ceil|floor|round|trunc|sign)($num)",
        "$(round|trunc)($($num|$wide), $(0|1|2))",
        "($num % $(2|0.75))",
        "CAST($int AS numeric)",
        "CAST($($int|$wide|$dbl) AS numeric(14,$(1|2)))",
        "COALESCE($num, $int)",
        f"extract({DATE_FIELD} FROM $($date|$ts))",
        "extract($(hour|minute|second) FROM $ts)",
    ],
    "wide": [
        "($num / NULLIF($($num|$int), 0))",
        "CASE WHEN $num1 <> 0 THEN $($num|$int) / $num1 END",
        "($int / $(2.0|3.0|0.7))",
        "($num * $num)",
        "($wide $(+|-) $($wide|$num|$int))",
        "extract(epoch FROM $($span|$ts))",
    ],
    "dbl": [
        "($dbl $(+|-|*) $($dbl|$int))",
        "($int $(+|-) $dbl)",
        "($dbl / $(2|4))",
        "$(abs|ceil|floor|round|trunc|sign)($dbl)",
        "CAST($int AS double precision)",
    ],
    "approx": [
        "($($dbl|$int|$num) / NULLIF($dbl, 0))",
        "($dbl * $($num|$wide))",
        "sqrt(abs($dbl))",
        "ln(abs($dbl) + 1)",
        "power($dbl, 2)",
        "CAST($($num|$wide) AS double precision)",
    ],
    "date": ["($date $(+|-) $small)", "CAST($ts AS date)"],
    "ts": [
        "($($ts|$date) $(+|-) $span)",
        "($($ts|$date) $(+|-) INTERVAL '$(1 month|1 year|1 month 1 day)')",
        "date_trunc('$(year|quarter|month|week|day|hour|minute)', $ts)",
        "date_bin(INTERVAL '$(15 minutes|1 hour|7 days)', $ts, TIMESTAMP '2001-01-01 00:00:00')",
        "CAST($date AS timestamp)",
    ],
    "span": ["($ts - $ts)", "($span $(+|-) $span)", "($span * $small)"],
    "obj": ["($objs -> $(0|1|-1))", "($obj -> 'o')", "($objs #> '{0,o}')"],
    "objs": [],
    "json": [
        "jsonb_build_object('a', $T, 'b', $($int|$text|$obj|$ints))",
        "jsonb_build_object('x', $($T|$json))",
        "($obj -> '$(k|s|l|none)')",
        "($obj #> '$({o,k}|{l,0}|{l})')",
    ],
    "ints": ["ARRAY[$small, $small]"],
    "texts": ["ARRAY[$text, $text]"],
}
