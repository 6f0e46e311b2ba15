//! Typed indices, and the dense tables that they key. Each costs what a bare integer or a `Vec` does.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

use super::Value;

/// An index that has a type of its own.
pub(crate) trait Id: Copy + Ord {
    fn from_index(index: usize) -> Self;
    fn to_index(self) -> usize;
}

/// Declares an [`Id`] that wraps an integer. It prints as that integer.
macro_rules! id {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident($integer:ty);) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name($integer);

        impl $crate::model::ids::Id for $name {
            #[inline(always)]
            fn from_index(index: usize) -> Self {
                Self(index as $integer)
            }

            #[inline(always)]
            fn to_index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<$name> for u32 {
            #[inline(always)]
            fn from(id: $name) -> Self {
                id.0.into()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.0, f)
            }
        }
    };
}
pub(crate) use id;

impl Id for Value {
    #[inline(always)]
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline(always)]
    fn to_index(self) -> usize {
        self.index()
    }
}

/// The ids from `start` up to `end`, which is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct IdRange<I> {
    pub start: I,
    pub end: I,
}

impl<I: Id> IdRange<I> {
    #[inline(always)]
    pub fn new(start: I, end: I) -> Self {
        Self { start, end }
    }

    #[inline(always)]
    pub fn contains(&self, id: I) -> bool {
        self.start <= id && id < self.end
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}

impl<I: Id> Iterator for IdRange<I> {
    type Item = I;

    #[inline(always)]
    fn next(&mut self) -> Option<I> {
        let id = self.start;
        (id < self.end).then(|| {
            self.start = I::from_index(id.to_index() + 1);
            id
        })
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.end.to_index().saturating_sub(self.start.to_index());
        (count, Some(count))
    }
}

impl<I: Id> DoubleEndedIterator for IdRange<I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<I> {
        (self.start < self.end).then(|| {
            self.end = I::from_index(self.end.to_index() - 1);
            self.end
        })
    }
}

impl<I: Id> ExactSizeIterator for IdRange<I> {}

/// An item for each id from the first on. It derefs to its `Vec`, but only an `I` indexes it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Table<I, T> {
    items: Vec<T>,
    #[serde(skip)]
    key: PhantomData<I>,
}

impl<I: Id, T> Table<I, T> {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    #[inline]
    pub fn filled(item: T, count: usize) -> Self
    where
        T: Clone,
    {
        vec![item; count].into()
    }

    /// The id that the next item gets, which is one past the last.
    #[inline(always)]
    pub fn next_id(&self) -> I {
        I::from_index(self.items.len())
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    #[inline(always)]
    pub fn get(&self, id: I) -> Option<&T> {
        self.items.get(id.to_index())
    }

    #[inline(always)]
    pub fn ids(&self) -> IdRange<I> {
        IdRange::new(I::from_index(0), self.next_id())
    }

    /// Each item, with its id.
    #[inline(always)]
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator + Clone {
        self.items.iter().enumerate().map(|(index, item)| (I::from_index(index), item))
    }

    /// The id of the first item that passes a test.
    #[inline]
    pub fn find(&self, test: impl FnMut(&T) -> bool) -> Option<I> {
        self.items.iter().position(test).map(I::from_index)
    }
}

impl<I, T> From<Vec<T>> for Table<I, T> {
    #[inline(always)]
    fn from(items: Vec<T>) -> Self {
        Self { items, key: PhantomData }
    }
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    #[inline]
    fn from_iter<A: IntoIterator<Item = T>>(items: A) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I, T> Deref for Table<I, T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<I, T> DerefMut for Table<I, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        &self.items[id.to_index()]
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.to_index()]
    }
}

/// An item for each value in a span of the arena, such as the values of one body.
pub(crate) type SpanTable<T> = Spanned<Vec<T>>;

/// A [`SpanTable`], or a borrowed one.
#[derive(Clone, Default)]
pub(crate) struct Spanned<Items> {
    first: usize,
    items: Items,
}

impl<T> SpanTable<T> {
    #[inline]
    pub fn filled(item: T, span: IdRange<Value>) -> Self
    where
        T: Clone,
    {
        Self { first: span.start.index(), items: vec![item; span.len()] }
    }

    #[inline]
    pub fn from_fn(span: IdRange<Value>, item: impl FnMut(Value) -> T) -> Self {
        Self { first: span.start.index(), items: (span.start.0..span.end.0).map(Value).map(item).collect() }
    }
}

impl<T, Items: Deref<Target = [T]>> Spanned<Items> {
    #[inline(always)]
    pub fn span(&self) -> IdRange<Value> {
        IdRange::new(self.value_at(0), self.value_at(self.items.len()))
    }

    /// The value whose item lies at this position.
    #[inline(always)]
    pub fn value_at(&self, position: usize) -> Value {
        Value::from_index(self.first + position)
    }

    /// It is past the end for every value outside the span.
    #[inline(always)]
    fn position(&self, value: Value) -> usize {
        value.index().wrapping_sub(self.first)
    }

    /// Gives `None` for a value outside the span.
    #[inline(always)]
    pub fn get(&self, value: Value) -> Option<&T> {
        self.items.get(self.position(value))
    }
}

impl<T, Items: DerefMut<Target = [T]>> Spanned<Items> {
    #[inline(always)]
    pub fn get_mut(&mut self, value: Value) -> Option<&mut T> {
        let position = self.position(value);
        self.items.get_mut(position)
    }

    /// All items, by position.
    #[inline(always)]
    pub fn items(&mut self) -> &mut [T] {
        &mut self.items
    }

    /// The items of a part of the span.
    #[inline(always)]
    pub fn part(&mut self, part: IdRange<Value>) -> &mut [T] {
        let positions = self.position(part.start)..self.position(part.end);
        &mut self.items[positions]
    }

    /// The same table as a local, whose bounds a hot loop can keep in registers.
    #[inline(always)]
    pub fn borrowed(&mut self) -> Spanned<&mut [T]> {
        Spanned { first: self.first, items: &mut self.items }
    }
}

impl<T, Items: Deref<Target = [T]>> Index<Value> for Spanned<Items> {
    type Output = T;

    #[inline(always)]
    fn index(&self, value: Value) -> &T {
        &self.items[self.position(value)]
    }
}

impl<T, Items: DerefMut<Target = [T]>> IndexMut<Value> for Spanned<Items> {
    #[inline(always)]
    fn index_mut(&mut self, value: Value) -> &mut T {
        let position = self.position(value);
        &mut self.items[position]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_table_has_no_item_before_or_after_its_span() {
        let table = SpanTable::from_fn(IdRange::new(Value(7), Value(9)), |value| value.0 * 10);
        assert_eq!([6, 7, 8, 9].map(|index| table.get(Value(index)).copied()), [None, Some(70), Some(80), None]);
    }

    #[test]
    fn the_two_ends_of_a_range_meet() {
        let mut range = IdRange::new(Value(3), Value(6));
        let taken = [range.next(), range.next_back(), range.next(), range.next_back(), range.next()];
        assert_eq!(taken, [Some(Value(3)), Some(Value(5)), Some(Value(4)), None, None]);
        assert_eq!(IdRange::new(Value(6), Value(3)).len(), 0);
    }
}
