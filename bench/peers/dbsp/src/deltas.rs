//! From a circuit's output to lines of JSON.

use dbsp::{
    DBData, IndexedZSet, OrdIndexedZSet, OrdZSet, OutputHandle, ZWeight,
    dynamic::DowncastTrait,
    trace::{BatchReader as _, Cursor},
    typed_batch::{BatchReader, SpineSnapshot},
    utils::Tup2,
};
use serde::Serialize;

use crate::rows::{Bag, Indexed, Text};

pub trait View: Send + Sync + 'static {
    /// The net change of one step.
    type Deltas: Send;

    /// Takes the output of the last transaction.
    fn take(&self) -> Self::Deltas;

    /// Appends a line for each delta. `head` is the text of a line up to its op.
    fn encode(&self, deltas: &Self::Deltas, head: &str, out: &mut Vec<u8>);
}

/// A view with no key: a line for each copy of a row that comes or goes.
pub fn bag_view<Row: DBData>(rows: &Bag<Row>, fields: fn(&mut Doc, &Row)) -> impl View + use<Row> {
    Output::<OrdZSet<Row>> {
        handle: rows.accumulate_output(),
        key: None,
        fields: Box::new(move |doc, row, ()| fields(doc, row)),
    }
}

/// A view with one row for each key: a line for each key that changed.
pub fn keyed_view<K: Key, Row: DBData>(
    rows: &Indexed<K, Row>,
    fields: fn(&mut Doc, &K, &Row),
) -> impl View + use<K, Row> {
    Output::<OrdIndexedZSet<K, Row>> {
        handle: rows.accumulate_output(),
        key: Some(|out, key: &K| write_json(out, key.as_array())),
        fields: Box::new(fields),
    }
}

pub trait Key: DBData + Serialize {
    fn as_array(&self) -> impl Serialize {
        [self]
    }
}

impl Key for i64 {}
impl Key for Text {}
impl Key for Tup2<i64, i64> {
    fn as_array(&self) -> impl Serialize {
        self
    }
}

/// Writes the fields of a document, each with a comma after it.
pub struct Doc<'a>(&'a mut Vec<u8>);

impl Doc<'_> {
    /// `name` must need no escapes.
    pub fn field(&mut self, name: &str, value: impl Serialize) -> &mut Self {
        self.name(name);
        write_json(self.0, value);
        self.0.push(b',');
        self
    }

    /// Writes a decimal with three places.
    pub fn thousandths(&mut self, name: &str, value: i64) -> &mut Self {
        self.name(name);
        if value < 0 {
            self.0.push(b'-');
        }
        let size = value.unsigned_abs();
        write_json(self.0, size / 1000);
        let digit = |place| b'0' + (size / place % 10) as u8;
        self.0.extend([b'.', digit(100), digit(10), digit(1), b',']);
        self
    }

    fn name(&mut self, name: &str) {
        self.0.push(b'"');
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b"\":");
    }
}

fn write_json(out: &mut Vec<u8>, value: impl Serialize) {
    serde_json::to_writer(out, &value).expect("numbers and strings always fit in a vector");
}

type WriteKey<K> = fn(&mut Vec<u8>, &K);
type WriteFields<K, Row> = Box<dyn Fn(&mut Doc, &K, &Row) + Send + Sync>;

struct Output<B: IndexedZSet> {
    handle: OutputHandle<SpineSnapshot<B>>,
    key: Option<WriteKey<B::Key>>,
    fields: WriteFields<B::Key, B::Val>,
}

impl<B: IndexedZSet> Output<B> {
    fn write_line(&self, head: &str, op: &str, key: &B::DynK, row: &B::DynV, out: &mut Vec<u8>) {
        // SAFETY: these are the types that a batch `B` has erased.
        let (key, row) = unsafe { (key.downcast::<B::Key>(), row.downcast::<B::Val>()) };
        out.extend_from_slice(head.as_bytes());
        out.extend_from_slice(op.as_bytes());
        out.push(b'"');
        if let Some(write_key) = self.key {
            out.extend_from_slice(br#","key":"#);
            write_key(out, key);
        }
        out.extend_from_slice(br#","doc":{"#);
        (self.fields)(&mut Doc(out), key, row);
        out.pop(); // The last field's comma.
        out.extend_from_slice(b"}}\n");
    }
}

impl<B: IndexedZSet + Send> View for Output<B> {
    type Deltas = SpineSnapshot<B>;

    fn take(&self) -> Self::Deltas {
        SpineSnapshot::<B>::concat(&self.handle.take_from_all())
    }

    fn encode(&self, deltas: &Self::Deltas, head: &str, out: &mut Vec<u8>) {
        // The cursor merges the workers' batches in place, and skips rows that cancel.
        let mut cursor = deltas.inner().cursor();
        while cursor.key_valid() {
            if self.key.is_some() {
                // The key has an old row, a new row, or both. A new row hides the old.
                while cursor.val_valid() && **cursor.weight() < 0 {
                    cursor.step_val();
                }
                let op = if cursor.val_valid() {
                    "upsert"
                } else {
                    cursor.rewind_vals();
                    "delete"
                };
                self.write_line(head, op, cursor.key(), cursor.val(), out);
            } else {
                while cursor.val_valid() {
                    let weight: ZWeight = **cursor.weight();
                    let op = if weight > 0 { "insert" } else { "delete" };
                    for _ in 0..weight.abs() {
                        self.write_line(head, op, cursor.key(), cursor.val(), out);
                    }
                    cursor.step_val();
                }
            }
            cursor.step_key();
        }
    }
}
