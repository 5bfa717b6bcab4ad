//! From lines of JSON to a circuit's inputs.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result};
use dbsp::{DBData, RootCircuit, operator::Update, utils::Tup2};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::rows::{Bag, Indexed, Text};

/// The text of one step.
pub struct Lines {
    bytes: Vec<u8>,
    count: usize,
}

/// Cuts a file into steps of `batch` lines; the last may have fewer.
pub fn read(path: &Path, batch: usize) -> Result<impl Iterator<Item = Result<Lines>> + use<>> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    // What is read past a step's end is copied, so small steps get small reads.
    let read_size = batch.saturating_mul(32).clamp(4 << 10, 256 << 10);
    let mut ahead = Vec::new();
    let mut next = move || {
        let mut bytes = std::mem::take(&mut ahead);
        let (mut count, mut scanned) = (0, 0);
        loop {
            for newline in memchr::memchr_iter(b'\n', &bytes[scanned..]) {
                count += 1;
                if count == batch {
                    let end = scanned + newline + 1;
                    ahead.reserve(end + 2 * read_size);
                    ahead.extend_from_slice(&bytes[end..]);
                    bytes.truncate(end);
                    return Ok(Some(Lines { bytes, count }));
                }
            }
            scanned = bytes.len();
            if (&file).take(read_size as u64).read_to_end(&mut bytes)? == 0 {
                count += usize::from(bytes.last().is_some_and(|&last| last != b'\n'));
                return Ok((count > 0).then_some(Lines { bytes, count }));
            }
        }
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Insert,
    Upsert,
    Delete,
}

/// The tables that a view reads: one, or a pair.
pub trait Tables: Send + Sync + Sized + 'static {
    /// One step's changes, typed and not yet in the circuit.
    type Changes: Default + Send;

    /// Adds a change to `changes`, or skips it if `table` is not one of these.
    fn decode<'de, D: Deserializer<'de>>(
        &self,
        table: &str,
        op: Op,
        doc: D,
        changes: &mut Self::Changes,
    ) -> Result<(), D::Error>;

    /// Hands the changes to the circuit's next transaction.
    fn feed(&self, changes: Self::Changes);

    fn parse(&self, lines: &Lines) -> Result<Self::Changes> {
        // One check of the whole text is faster than one for each string.
        let mut json = serde_json::Deserializer::from_str(str::from_utf8(&lines.bytes)?);
        let mut changes = Self::Changes::default();
        for _ in 0..lines.count {
            json.deserialize_map(Line(self, &mut changes))?;
        }
        json.end()?;
        Ok(changes)
    }
}

/// A table whose documents are parsed as `Doc` and enter the circuit as `Change`.
pub struct Table<Doc, Change> {
    name: &'static str,
    put: Box<dyn Fn(Doc) -> Change + Send + Sync>,
    /// Set for a table that is keyed by `id`.
    delete: Option<fn(i64) -> Change>,
    append: Box<dyn Fn(Vec<Change>) + Send + Sync>,
}

/// A table keyed by `id`. `split` gives a document's id and the fields to keep.
pub fn keyed_table<Doc: DeserializeOwned + 'static, Row: DBData>(
    circuit: &RootCircuit,
    name: &'static str,
    split: fn(Doc) -> (i64, Row),
) -> (Indexed<i64, Row>, Table<Doc, impl Send + use<Doc, Row>>) {
    let (stream, handle) = circuit.add_input_map::<i64, Row, (), _>(|_, _| {});
    let table = Table {
        name,
        put: Box::new(move |doc| {
            let (id, row) = split(doc);
            Tup2(id, Update::Insert(row))
        }),
        delete: Some(|id| Tup2(id, Update::Delete)),
        append: Box::new(move |mut changes| handle.clone().append(&mut changes)),
    };
    (stream, table)
}

/// An insert-only table.
pub fn bag_table<Row: DBData + DeserializeOwned>(
    circuit: &RootCircuit,
    name: &'static str,
) -> (Bag<Row>, Table<Row, impl Send + use<Row>>) {
    let (stream, handle) = circuit.add_input_zset();
    let table = Table {
        name,
        put: Box::new(|row| Tup2(row, 1)),
        delete: None,
        append: Box::new(move |mut changes| handle.append(&mut changes)),
    };
    (stream, table)
}

/// An insert-only table that arrives indexed by `split`, which saves sorting it twice.
pub fn indexed_table<Doc: DeserializeOwned + 'static, Key: DBData, Row: DBData>(
    circuit: &RootCircuit,
    name: &'static str,
    split: fn(Doc) -> (Key, Row),
) -> (
    Indexed<Key, Row>,
    Table<Doc, impl Send + use<Doc, Key, Row>>,
) {
    let (stream, handle) = circuit.add_input_indexed_zset();
    let table = Table {
        name,
        put: Box::new(move |doc| {
            let (key, row) = split(doc);
            Tup2(key, Tup2(row, 1))
        }),
        delete: None,
        append: Box::new(move |mut changes| handle.append(&mut changes)),
    };
    (stream, table)
}

impl<Doc: DeserializeOwned + 'static, Change: Send + 'static> Tables for Table<Doc, Change> {
    type Changes = Vec<Change>;

    fn decode<'de, D: Deserializer<'de>>(
        &self,
        table: &str,
        op: Op,
        doc: D,
        changes: &mut Vec<Change>,
    ) -> Result<(), D::Error> {
        #[derive(Deserialize)]
        struct Key {
            id: i64,
        }
        if table != self.name {
            return IgnoredAny::deserialize(doc).map(drop);
        }
        changes.push(match (op, self.delete) {
            (Op::Insert, _) | (Op::Upsert, Some(_)) => (self.put)(Doc::deserialize(doc)?),
            (Op::Delete, Some(delete)) => delete(Key::deserialize(doc)?.id),
            (_, None) => return Err(Error::custom(format!("{table} takes only inserts"))),
        });
        Ok(())
    }

    fn feed(&self, changes: Vec<Change>) {
        if !changes.is_empty() {
            (self.append)(changes);
        }
    }
}

impl<Doc, Change, Other> Tables for (Table<Doc, Change>, Other)
where
    Doc: DeserializeOwned + 'static,
    Change: Send + 'static,
    Other: Tables,
{
    type Changes = (Vec<Change>, Other::Changes);

    fn decode<'de, D: Deserializer<'de>>(
        &self,
        table: &str,
        op: Op,
        doc: D,
        changes: &mut Self::Changes,
    ) -> Result<(), D::Error> {
        if table == self.0.name {
            self.0.decode(table, op, doc, &mut changes.0)
        } else {
            self.1.decode(table, op, doc, &mut changes.1)
        }
    }

    fn feed(&self, changes: Self::Changes) {
        self.0.feed(changes.0);
        self.1.feed(changes.1);
    }
}

/// Parses `{"op","table","doc"}`, in any order. When `doc` comes last it is read only once.
struct Line<'a, T: Tables>(&'a T, &'a mut T::Changes);

impl<'de, T: Tables> Visitor<'de> for Line<'_, T> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a change")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "lowercase")]
        enum Field {
            Op,
            Table,
            Doc,
        }
        let Line(tables, changes) = self;
        let (mut op, mut table) = (None, None::<Text>);
        let (mut early_doc, mut decoded) = (None::<&RawValue>, false);
        while let Some(field) = map.next_key()? {
            match (field, &table, op) {
                (Field::Op, ..) => op = Some(map.next_value()?),
                (Field::Table, ..) => table = Some(map.next_value()?),
                (Field::Doc, Some(table), Some(op)) => {
                    map.next_value_seed(Decode(tables, table.as_str(), op, changes))?;
                    decoded = true;
                }
                (Field::Doc, ..) => early_doc = Some(map.next_value()?),
            }
        }
        match (table, op, early_doc) {
            _ if decoded => Ok(()),
            (Some(table), Some(op), Some(doc)) => tables
                .decode(table.as_str(), op, doc, changes)
                .map_err(Error::custom),
            _ => Err(Error::custom("a change needs op, table and doc")),
        }
    }
}

/// A call of `Tables::decode` that waits for its document.
struct Decode<'a, T: Tables>(&'a T, &'a str, Op, &'a mut T::Changes);

impl<'de, T: Tables> DeserializeSeed<'de> for Decode<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, doc: D) -> Result<(), D::Error> {
        let Decode(tables, table, op, changes) = self;
        tables.decode(table, op, doc, changes)
    }
}
