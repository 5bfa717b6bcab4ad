-- Constant expressions, one a line. Freshet and PostgreSQL 15 must give the same answer for each,
-- or both reject it.
-- Arithmetic
1 + 2
9223372036854775807 + 1
-9223372036854775807 - 2
1.50 + 2.125
1 - 0.10
0.1::float8 + 0.2
-(1.50 + 0)
+(2 - 3)
-(0::float8)
1 + NULL::int
1 + true
'5'::text + '6'::text
'5'::text * 2
1.50 * 2.0
4294967296 * 4294967296
1e308::float8 * 10
1e-300::float8 * 1e-300::float8
7 / 2
-7 / 2
1 / 0
1.0 / 0
1::float8 / 0
(-9223372036854775807 - 1) / -1
(-9223372036854775807 - 1) % -1
1.0 / 3
2 / 3.0
-2 / 3.0
10.0 / 4
100000.0 / 3
0.0001 / 7
0.0 / 5
3.0 / 3
12345678901234567890.12 / 0.007
1 / 123456789012.0
1.0000000000000000000000001 / 3.00000000000000000001
1::float8 / 3
7 % 3
-7 % 3
7.50 % 2
mod(-7.5, 2.25)
mod(1, 0)
div(7.9, 2)
div(-7, 2)
div(1, 0)
2 ^ 10
2 ^ -1
1.5 ^ 2
2.0 ^ -3
0.0 ^ 0
0 ^ -1
power(1.05, 30)
pow(2::float8, 0.5)
power(-8::float8, 0.5)
10 ^ 400
-- Numbers
abs(-5)
abs(-5.50)
abs(-5.5::float8)
abs(-9223372036854775807 - 1)
ceil(1.01)
ceil(-1.9)
ceiling(-0.5::float8)
floor(-1.01)
floor(5) / 2
round(2.5)
round(-2.5)
round(2.5::float8)
round(5, 2)
round(1.005, 2)
round(1250.5, -2)
round(1.5, -100)
round(1.5, 5)
trunc(-1.99)
trunc(1.999, 2)
trunc(1999, -3)
trunc(-1.9::float8)
sign(-0.50)
sign(0)
sqrt(2)
sqrt(2.0)
sqrt(0.0)
sqrt(0.00002)
sqrt(123456789012.5)
sqrt(-1)
cbrt(27)
exp(1)
exp(1000)
exp(-1000)
ln(2)
ln(0)
log(1000)
log10(2)
log(2, 8)::int
log(1, 8)
pi()
degrees(1)
radians(180)
sin(1)
cos(1)
tan(1)
asin(0.5)
asin(2)
acos(0.5)
atan(1)
atan2(1, -1)
gcd(12, -18)
gcd(0, 0)
gcd(1.5, 0.25)
gcd(-9223372036854775807 - 1, 0)
width_bucket(5.35, 0.024, 10.06, 5)
width_bucket(-1, 0, 10, 5)
width_bucket(10, 0, 10, 5)
width_bucket(2, 10, 0, 5)
width_bucket(0.3, 0, 0.9, 3)
width_bucket(1, 1, 1, 5)
width_bucket(1, 0, 2, 0)
-- Text
'a' || 'b'
'a'::text || 1.50
'a'::text || true
'a' || NULL::text
1 || 2
'at '::text || timestamp '2026-01-31 09:00:00.5'
length('héllo')
length(5)
char_length('')
character_length('日本')
octet_length('héllo')
lower('ÀB')
upper('straße é')
initcap('hELLO wORLD-o''neil 1st éa_b')
substring('héllo' from 2 for 3)
substring('hello', -1, 3)
substring('hello', 9)
substring('hello', 2, -1)
substr('hello', 0)
substr('hello', 2, 2147483647)
substring('foobar' from 'o.b')
substring('foobar' from 'o(.)b')
substring('foobar' from 'x')
substring('foo' from 'f(x)?')
position('l' in 'héllo')
strpos('a', '')
strpos('a', 'b')
btrim('  a b  ')
trim(both 'xé' from 'éxaxé')
ltrim('xxa', 'x')
rtrim('aèé', 'é')
left('héllo', 2)
left('hello', -2)
left('hello', -9)
right('hello', 2)
right('hello', -2)
right('hello', 9)
right('hello', 0)
lpad('5', 3, '0')
lpad('hello', 2)
lpad('a', 6, 'éy')
rpad('a', 3)
rpad('a', 3, '')
rpad('a', -1)
lpad('a', 2000000000)
repeat('ab', 3)
repeat('ab', -1)
repeat('ab', 2000000000)
replace('aaa', 'aa', 'bcd')
replace('abc', '', 'x')
reverse('héllo')
translate('12345', '143', 'é')
overlay('Txxxxas' placing 'hom' from 2 for 4)
overlay('abcdef' placing 'X' from 3)
overlay('abcdef' placing 'X' from 3 for -1)
overlay('a' placing 'X' from 0)
split_part('a,b,c', ',', 2)
split_part('a,b,c', ',', -1)
split_part('a,b', ',', 5)
split_part('a,b', '', 1)
split_part('a', ',', 0)
starts_with('abc', 'ab')
concat('a', NULL, 1.0, true)
concat('ids: ', ARRAY[1, 2], '"x"'::jsonb, 'true'::jsonb, NULL::int[])
concat_ws('-', ARRAY['a b'], '[1]'::jsonb)
format('%s', ARRAY['a', 'b'])
date '2024-01-31' + '1'
concat_ws('-', NULL, 'a', '', NULL, 2)
concat_ws(NULL, 'a')
ascii('é')
ascii('')
chr(8364)
chr(0)
chr(55296)
md5('abc')
format('%s is 100%% %s%s', 'a', true, NULL)
format('%s %s', 1)
format('%')
string_to_array('a,,b c', ',')
string_to_array('', ',')
string_to_array('hé', NULL)
string_to_array('ab', '')
string_to_array('a,x', ',', 'x')
-- Patterns
'abc' LIKE 'a%'
'héllo' LIKE 'h_llo'
'abc' LIKE '_'
'' LIKE '%%'
'a%' LIKE 'a\%'
'ab' LIKE 'a\%'
'ab' LIKE 'a\'
'a' LIKE 'a\'
'abcabd' LIKE '%ab_'
'ÉA' ILIKE 'éa'
'a' NOT LIKE 'A'
'a' NOT ILIKE 'A'
repeat('a', 200) LIKE '%a%a%a%a%a%a%a%b'
'a_' LIKE 'a#_' ESCAPE '#'
'a\' LIKE 'a\' ESCAPE ''
'a' LIKE 'a' ESCAPE 'xy'
like_escape('a\##\', '#')
'abc' SIMILAR TO '%(b|d)%'
'abc' SIMILAR TO 'a'
'a.c' SIMILAR TO 'a.c'
'abc' NOT SIMILAR TO 'a.c'
'a1' SIMILAR TO '[a-z_][[:digit:]%]+'
'a%' SIMILAR TO 'a#%' ESCAPE '#'
similar_to_escape('(a|b)_%$')
'abc' ~ '^a.c$'
E'a\nb' ~ 'a.b'
E'a\n' ~ 'a$'
'ABC' ~* 'b'
'abc' !~ 'B'
'abc' !~* 'B'
'é' ~ '^\w$'
'é' ~ '^[[:alpha:]]$'
'a b' ~ '^\S\s\S\Z'
'a]' ~ '^[]a]+$'
'a' ~ '('
'a' ~ '\q'
'A' ~ '(?i)a'
'abc' ~ 'a.*?c'
regexp_like('ABC', 'b', 'i')
regexp_like('a', 'a', 'g')
regexp_replace('banana', 'a', 'X')
regexp_replace('bAnana', 'a', 'X', 'gi')
regexp_replace('john smith', '(\w+) (\w+)', '\2, \1 (\&) \\ \3\x')
regexp_replace('abé', 'b*', 'X', 'g')
regexp_replace('abcd', 'a|ab|abc', 'X')
regexp_replace('aaa', '^a', 'X', 'g')
regexp_replace('', '', 'X')
regexp_match('foo12', '([a-z]+)(x)?(\d+)')
regexp_match('foo', 'o+')
regexp_match('foo', 'x')
regexp_match('', '(a*)')
regexp_split_to_array(' a  b ', '\s+')
regexp_split_to_array('hé y', '\s*')
regexp_split_to_array('', ',')
regexp_split_to_array('aXb', 'x', 'i')
-- Times
date '2026-01-31' + 30
1 + date '2024-02-28'
date '2026-03-01' - 1
date '2026-03-01' - date '2025-03-01'
date '2026-01-31' + interval '1 month'
date '2026-01-31' + date '2026-01-31'
timestamp '2024-02-29 10:00' - interval '1 year 1 day 11 hours'
interval '1 day' + timestamp '1969-12-31 23:59:59.5'
timestamp '2026-01-01' - timestamp '2026-03-01 01:30'
timestamp '2026-01-01' + '90 minutes'
timestamp '2026-01-02 03:00' - '2026-01-01'
date '2026-01-02' - '2026-01-01'
timestamp '2026-01-01' + 1
interval '1 day' - interval '1 mon 1 hour'
-interval '1 mon -2 days 03:00'
interval '1 mon 1 day 1 hour' * 1.5
0.3 * interval '-7 mons 5 days'
interval '1 year 1 day' / 7
interval '1 day' / 0
interval '1 day' * 1e30
interval '2147483647 days' + interval '1 day'
date_trunc('hour', timestamp '1969-12-31 23:45:10')
date_trunc('milliseconds', timestamp '2026-05-17 13:45:10.123456')
date_trunc('week', timestamp '2027-01-03 13:45')
date_trunc('MONTH', timestamp '2026-05-17 13:45')
date_trunc('quarter', date '2026-05-17')::timestamp
date_trunc('decade', timestamp '2026-05-17')
date_trunc('century', timestamp '2000-05-17')
date_trunc('millennium', timestamp '2026-05-17')
date_trunc('hour', interval '2 days -03:40')
date_trunc('quarter', interval '17 mons 3 days')
date_trunc('week', interval '9 days')
date_trunc('fortnight', timestamp '2026-05-17')
date_bin('15 minutes', timestamp '2026-05-17 13:44', timestamp '2001-01-01')
date_bin('7 days', timestamp '1999-05-17 13:44', timestamp '2001-01-01')
date_bin('1 month', timestamp '2026-05-17', timestamp '2001-01-01')
date_bin('0 s', timestamp '2026-05-17', timestamp '2001-01-01')
extract(year from date '2026-12-31')
extract(quarter from date '2026-12-31')
extract(month from date '2026-12-31')
extract(day from date '2026-12-31')
extract(week from date '2027-01-03')
extract(isoyear from date '2027-01-03')
extract(dow from date '2027-01-03')
extract(isodow from date '2027-01-03')
extract(doy from date '2024-12-31')
extract(century from date '2000-12-31')
extract(decade from date '2026-12-31')
extract(millennium from date '2001-01-01')
extract(epoch from date '2026-01-01')
extract(hour from date '2026-01-01')
extract(epoch from timestamp '1969-01-01 00:00:00.25')
extract(second from timestamp '2026-01-01 10:20:30.5')
extract(milliseconds from timestamp '2026-01-01 10:20:30.5')
extract(microseconds from timestamp '2026-01-01 10:20:30.5')
extract(minute from timestamp '1960-01-01 10:20:30')
extract(epoch from interval '-1 year -2 mons 3 days 4 s')
extract(hour from interval '100 hours')
extract(month from interval '-14 mons')
extract(quarter from interval '-14 mons')
extract(year from interval '26 mons')
extract(dow from interval '1 day')
date_part('hour', date '2026-01-01')
date_part('epoch', timestamp '2026-01-01 00:00:00.123')
date_part('second', interval '-90.5 s')
make_date(2024, 2, 29)
make_date(2026, 2, 29)
make_date(0, 1, 1)
make_timestamp(2026, 1, 31, 9, 5, 7.25)
make_timestamp(2026, 1, 31, 24, 0, 0)
make_timestamp(2026, 1, 31, 9, 60, 0)
make_interval()
make_interval(1, 2, 3, 4, 5, 6, 7.5)
to_timestamp(1767225600.123456)::timestamp
to_timestamp(-0.5)::timestamp
to_timestamp(1e30)
to_char(timestamp '2026-03-01 00:05:07.012345', 'YYYY-MM-DD"T"HH24:MI:SS.USZ')
to_char(timestamp '2026-03-01 00:05:07.012345', 'yy/mm/dd hh12 HH am PM MS FMMS SSSS')
to_char(timestamp '2026-03-01 15:05', 'Day, DY dy FMDD FMMonth MONTH mon FMHH12')
to_char(timestamp '2027-01-03', 'IYYY-IW-ID IDDD DDD D Q WW')
to_char(timestamp '2027-01-03', '')
age(timestamp '2026-03-01', timestamp '2024-01-31 12:00')
age(timestamp '2001-02-10', timestamp '2026-06-03 01:00')
timezone('UTC', timestamptz '2026-01-01 10:00+02')
timezone('Nowhere/Land', timestamptz '2026-01-01')
-- JSON
'{"a": {"b": 1.50}}'::jsonb -> 'a'
'{"a": {"b": 1.50}}'::jsonb -> 'a' ->> 'b'
'{"a": 1}'::jsonb -> 'x'
'{"a": 1}'::jsonb -> 0
'[1, 2]'::jsonb -> -1
'[1, 2]'::jsonb -> 2
'[1, 2]'::jsonb -> '0'
'7'::jsonb -> 0
'{"a": null}'::jsonb ->> 'a'
'[{"bb": "x\n\u0001", "c": [true, null]}]'::jsonb ->> 0
'{"a": [1, {"b": 2}]}'::jsonb #> '{a,1}'
'{"a": [1, {"b": "x"}]}'::jsonb #>> '{a,-1,b}'
'{"a": 1}'::jsonb #> '{}'
'{"a": 1}'::jsonb #> '{a,0}'
jsonb_extract_path('{"a": [5]}'::jsonb, 'a', '0')
jsonb_extract_path_text('{"a": [5]}'::jsonb, 'a', 'x')
'{"a": [1, 2], "b": 3}'::jsonb @> '{"a": [2.0]}'::jsonb
'{"a": [1]}'::jsonb @> '{"a": 1}'::jsonb
'[1, 2]'::jsonb @> '1'::jsonb
'[[1]]'::jsonb @> '[1]'::jsonb
'{}'::jsonb <@ '{"a": 1}'::jsonb
'[]'::jsonb <@ '{}'::jsonb
'{"a": null}'::jsonb ? 'a'
'["a", 1]'::jsonb ? '1'
'"a"'::jsonb ? 'a'
'{"a": 1}'::jsonb ?| ARRAY['x', 'a']
'{"a": 1}'::jsonb ?& ARRAY['x', 'a']
'{"a": 1}'::jsonb ?& ARRAY['a', NULL]
'{"a": 1, "b": 2}'::jsonb || '{"a": 3, "c": 4}'::jsonb
'[1]'::jsonb || '{"a": 1}'::jsonb
'{"a": 1, "b": 2}'::jsonb - 'a'
'{"a": 1, "b": 2}'::jsonb - ARRAY['a', 'b']
'["a", 1, "a"]'::jsonb - 'a'
'[1, 2, 3]'::jsonb - -1
'{"a": 1}'::jsonb - 0
jsonb_build_object('bb', 1, 'a', NULL, 3, true, 'bb', 2)
jsonb_build_object()
jsonb_build_object('a')
jsonb_build_object(NULL, 1)
jsonb_build_array(1e20::float8, 1e-7::float8, 'a', NULL, timestamp '2026-01-31 09:00', date '2026-01-31', interval '1 day')
to_jsonb(ARRAY[1, 2])
jsonb_typeof('1.5'::jsonb)
jsonb_typeof('[]'::jsonb)
jsonb_typeof('"a"'::jsonb)
jsonb_array_length('[1, [2, 3]]'::jsonb)
jsonb_array_length('{}'::jsonb)
jsonb_strip_nulls('{"a": null, "b": [null, {"c": null}]}'::jsonb)
jsonb_set('{"a": [1, 2]}'::jsonb, '{a,0}', '9'::jsonb)
jsonb_set('{"a": [1, 2]}'::jsonb, '{a,-9}', '9'::jsonb)
jsonb_set('{"a": 1}'::jsonb, '{b}', '9'::jsonb)
jsonb_set('{"a": 1}'::jsonb, '{b}', '9'::jsonb, false)
jsonb_set('{"a": 1}'::jsonb, '{b,c}', '9'::jsonb)
jsonb_set('{"a": 1}'::jsonb, '{a,c}', '9'::jsonb)
jsonb_set('[1]'::jsonb, '{x}', '9'::jsonb)
jsonb_set('1'::jsonb, '{a}', '9'::jsonb)
jsonb_set('{"a": 1, "b": 2}', '{a}', 'null')
jsonb_set('{"a": 1}', '{b}', 'null'::jsonb, false)
jsonb_set('{"a": 1}', '{a}', NULL)
jsonb_set_lax('{"a": 1}', '{a}', NULL)
jsonb_set_lax(NULL, '{a}', '1')
jsonb_build_object('d', date '2024-01-31') @> '{"d": "2024-01-31"}'
jsonb_build_object('d', date '2024-01-31') @> '{"d": "2024-01-30"}'
'{"t": "2024-01-31T10:30:00"}' @> jsonb_build_object('t', timestamp '2024-01-31 10:30')
jsonb_build_array(date '2024-01-31') ? '2024-01-31'
jsonb_build_array(timestamptz '2024-01-31 10:30Z') ? '2024-01-31T10:30:00+00:00'
jsonb_build_array(interval '5 seconds') ? '5'
jsonb_build_array(date '2024-01-31') - '2024-01-31'
concat(to_jsonb(date '2024-01-31'))
to_jsonb(timestamp '2024-01-31 10:30')::text
-- Functions that give rows
ARRAY(SELECT jsonb_array_elements_text('[1.0, "a b", null, [1, 2]]'::jsonb))
ARRAY(SELECT jsonb_object_keys('{"bb": 1, "c": 2, "a": 3}'::jsonb))
ARRAY(SELECT jsonb_object_keys('[]'::jsonb))
ARRAY(SELECT generate_series(1, 3))
ARRAY(SELECT generate_series(3, 1))
ARRAY(SELECT generate_series(5, 1, -2))
ARRAY(SELECT generate_series(1, 2, 0))
ARRAY(SELECT generate_series(1, 2, 0.25))
ARRAY(SELECT generate_series(9223372036854775806, 9223372036854775807))
ARRAY(SELECT generate_series(timestamp '2026-01-31', timestamp '2026-04-01', interval '1 month'))
-- Arrays
array_length(ARRAY[1, 2], 1)
array_length(ARRAY[1, 2], 2)
array_length('{}'::text[], 1)
cardinality('{}'::text[])
array_append(ARRAY[1], NULL)
array_append(ARRAY[1, 2], '5')
array_append('{1,2}', 3)
array_append('{a}', '3')
array_prepend('5', ARRAY[1, 2])
array_prepend(0, '{1,2}')
array_position(ARRAY[1, 2, 3], '3')
array_remove(array_append(ARRAY[1, 2], 3), '3')
array_remove(ARRAY[date '2024-01-31'], '2024-01-31')
array_remove(ARRAY[1], 'x')
array_position(array_cat(ARRAY[NULL, 3], ARRAY[4]), '3')
array_append(array_cat('{}'::int[], '{}'::int[]), '3')
array_cat('{1}', ARRAY[2])
(array_append(ARRAY[1.5], 1))[2] / 2
(array_append(ARRAY[1], 2.5))[1] / 2
(array_prepend(1, ARRAY[1.5]))[1] / 2
(array_cat(ARRAY[1.5], ARRAY[1]))[2] / 2
(ARRAY[1.5] || 1)[2] / 2
(1 || ARRAY[1.5])[1] / 2
(ARRAY[1] || ARRAY[1.5::float8])[1] / 2
(coalesce(ARRAY[1], ARRAY[1.5]))[1] / 2
(CASE WHEN true THEN ARRAY[date '2024-01-31'] ELSE ARRAY[timestamp '2024-01-31 10:00'] END)[1]::text
ARRAY['a'] || 1
(array_cat(ARRAY[1], NULL) || NULL::numeric[])[1] / 2
array_append(NULL::int[], 1)
array_prepend(0, ARRAY[1])
array_cat(ARRAY[1], NULL)
array_cat(NULL::int[], NULL)
ARRAY[1] || ARRAY[2]
ARRAY[1] || 2
0 || ARRAY[1]
array_remove(ARRAY[1, NULL, 1], 1)
array_remove(ARRAY[1, NULL], NULL)
array_position(ARRAY['a', NULL], NULL)
array_position(ARRAY[1, 2, 1], 1, 2)
array_position(ARRAY[1], 2)
array_to_string(ARRAY[true, NULL, false], ', ')
array_to_string(ARRAY[1, NULL], ',', '*')
ARRAY[1, 2] && ARRAY[2]
ARRAY[1, NULL] && ARRAY[2, NULL]
ARRAY[1, 2] @> ARRAY[2, 2]
(ARRAY[5, 6])[2]
(ARRAY[5, 6])[0]
-- Casts
2.5::int
(-2.5)::int
2.5::float8::int
' +12 '::text::int
'1.0'::text::int
''::text::int
true::int
32768::int2
2147483648::int
9223372036854775807::float8::int8
'9223372036854775808'::text::int8
' 1.5e3 '::text::float8
'1e400'::text::float8
'1x'::text::float8
1e15::float8::text
123456789012345::float8::text
0.0001::float8::text
0.00001234::float8::text
(1::float8 / 3)::numeric
1e20::float8::numeric
' 1.50 '::text::numeric
'1e-3'::text::numeric
'x'::text::numeric
1.005::numeric(5, 2)
5::numeric(5, 2)
999.995::numeric(5, 2)
12.5::numeric(3)
1250::numeric(2, -2)
0.001::numeric(1, 3)
0.01::numeric(1, 3)
true::text
'héllo'::varchar(2)
12345::varchar(3)
' YES '::text::bool
'of'::text::bool
'o'::text::bool
''::text::bool
2::bool
'2026-01-31T23:00:00-05:00'::date
' 2026-01-05 '::date
'2026-02-30'::date
timestamp '1969-12-31 23:00'::date
date '0001-01-01'::timestamp
'2026-01-31T09:00:00+02'::timestamp
'2026-01-31 09:00:00.1234567'::timestamp
'2026-01-31 25:00'::timestamp
'2026-01-31 09:00:00+02'::timestamptz::timestamp
'2026-01-31 09:00 -0530'::timestamptz::timestamp
'2026-01-31 09:00:00.5 UTC'::timestamptz::timestamp
'2026-01-31 09:00+2'::timestamptz::timestamp
'2026-01-31T09:00:00Z'::timestamptz::timestamp
interval '1.5 hours'
interval '1.5 days'
interval '1.55 months'
interval '1.3 years'
interval '-1.5 weeks'
interval '2h30m'
interval '1 day 2 hours ago'
interval '@ 3 mins'
interval '90'
interval '1 02:03:04.5'
interval '-1:30'
interval '-1 day +2 hours'
interval '0.0000017 s'
interval '250ms'
interval 'P1Y2M3DT4H5M6.5S'
interval '0'
interval '1 fortnight'
interval ''
'{"b": 1e2, "a": 1, "a": [0.10]}'::jsonb
'{a}'::jsonb
'1 2'::jsonb
'{1, "a b" ,NULL,"NULL","", x y ,"q\"\\"}'::text[]
'{a,}'::text[]
'{"a}'::text[]
'a'::text[]
