//! Types that a circuit can hold.

use dbsp::{OrdIndexedZSet, OrdZSet, RootCircuit, Stream};
use feldera_macros::IsNone;
use rkyv::{
    Fallible,
    ser::Serializer,
    string::{ArchivedString, StringResolver},
};
use size_of::{Context, SizeOf};
use smol_str::SmolStr;

pub type Bag<Row> = Stream<RootCircuit, OrdZSet<Row>>;
pub type Indexed<Key, Row> = Stream<RootCircuit, OrdIndexedZSet<Key, Row>>;

/// Declares a type that can be parsed from JSON and held in a circuit.
/// Batches are sorted by its fields in order, so those that tell rows apart go first.
#[rustfmt::skip]
macro_rules! row {
    ($item:item) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(feldera_macros::IsNone, size_of::SizeOf, serde::Deserialize)]
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[archive_attr(derive(PartialEq, Eq, PartialOrd, Ord))]
        $item
    };
}
pub(crate) use row;

/// A string whose clone never allocates: a short one is inline and a long one is shared.
/// Operators and background merges clone rows often.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IsNone)]
// In JSON it is a plain string.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Text(SmolStr);

impl Text {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl SizeOf for Text {
    fn size_of_children(&self, context: &mut Context) {
        if self.0.is_heap_allocated() {
            context.add(self.0.len());
        }
    }
}

// dbsp requires that every row can be archived, even when its storage is off.
impl rkyv::Archive for Text {
    type Archived = ArchivedString;
    type Resolver = StringResolver;

    unsafe fn resolve(&self, position: usize, resolver: StringResolver, out: *mut ArchivedString) {
        // SAFETY: the caller makes the same promises about the same arguments.
        unsafe { ArchivedString::resolve_from_str(&self.0, position, resolver, out) }
    }
}

impl<S: Serializer + ?Sized> rkyv::Serialize<S> for Text {
    fn serialize(&self, serializer: &mut S) -> Result<StringResolver, S::Error> {
        ArchivedString::serialize_from_str(&self.0, serializer)
    }
}

impl<D: Fallible + ?Sized> rkyv::Deserialize<Text, D> for ArchivedString {
    fn deserialize(&self, _: &mut D) -> Result<Text, D::Error> {
        Ok(Text(self.as_str().into()))
    }
}
