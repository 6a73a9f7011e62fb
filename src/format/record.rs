//! Records: values in bincode's standard encoding, one after another.

use std::sync::Arc;

use super::version::Version;
use crate::codec::squeeze::{squeeze, unsqueeze};
use crate::error::{Error, Result, error};
use crate::limits::MAX_RECORD_BYTES;

/// The bytes that are still to be read, and the version of the file that they are from.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub version: Version,
}

/// A type with a stored form. It is always written in the current version.
pub trait Record: Sized {
    fn write(&self, out: &mut Vec<u8>);

    fn read(cursor: &mut Cursor) -> Result<Self>;

    /// These two let bytes be copied in bulk.
    fn write_all(items: &[Self], out: &mut Vec<u8>) {
        for item in items {
            item.write(out);
        }
    }

    /// Memory grows with what is really there, not with what `count` claims.
    fn read_all(count: usize, cursor: &mut Cursor) -> Result<Vec<Self>> {
        (0..count).map(|_| Self::read(cursor)).collect()
    }
}

pub fn malformed() -> Error {
    error!(Archive, "a record is malformed")
}

pub fn to_bytes(record: &impl Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.write(&mut bytes);
    bytes
}

pub fn from_bytes<T: Record>(bytes: &[u8], version: Version) -> Result<T> {
    let mut cursor = Cursor { bytes, version };
    let record = T::read(&mut cursor)?;
    if cursor.is_at_end() {
        Ok(record)
    } else {
        Err(malformed())
    }
}

/// The record inside a zstd frame.
pub fn pack(record: &impl Record) -> Vec<u8> {
    squeeze(&to_bytes(record))
}

pub fn unpack<T: Record>(frame: &[u8], version: Version) -> Result<T> {
    from_bytes(&unsqueeze(frame, MAX_RECORD_BYTES)?, version)
}

/// Writes a record as `bytes`, behind its length.
pub fn write_nested(record: &impl Record, out: &mut Vec<u8>) {
    to_bytes(record).write(out);
}

impl<'a> Cursor<'a> {
    pub fn read<T: Record>(&mut self) -> Result<T> {
        T::read(self)
    }

    pub fn read_nested<T: Record>(&mut self) -> Result<T> {
        let length = self.read()?;
        from_bytes(self.take(length)?, self.version)
    }

    pub fn is_at_end(&self) -> bool {
        self.bytes.is_empty()
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.bytes.split_off(..length).ok_or_else(malformed)
    }
}

/// Stores a struct as the fields named, in the order named.
macro_rules! record {
    ($type:ty { $($field:ident),+ $(,)? $(; $($unstored:ident),+)? }) => {
        impl $crate::format::record::Record for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::format::record::Record::write(&self.$field, out);)+
            }

            fn read(cursor: &mut $crate::format::record::Cursor) -> $crate::Result<Self> {
                Ok(Self { $($field: cursor.read()?,)+ $($($unstored: Default::default()),+)? })
            }
        }
    };
}

/// Stores an enum as a tag, and then that variant's items. An unknown tag asks for a later nrf.
macro_rules! alternatives {
    ($type:ty, $what:literal, {
        $($tag:literal => $variant:ident $(($($item:ident),+))? $({ $($field:ident),+ })?),+ $(,)?
    }) => {
        impl $crate::format::record::Record for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($($item),+))? $({ $($field),+ })? => {
                        <u32 as $crate::format::record::Record>::write(&$tag, out);
                        $($($crate::format::record::Record::write($item, out);)+)?
                        $($($crate::format::record::Record::write($field, out);)+)?
                    })+
                }
            }

            fn read(cursor: &mut $crate::format::record::Cursor) -> $crate::Result<Self> {
                match cursor.read::<u32>()? {
                    $($tag => {
                        $($(let $item = cursor.read()?;)+)?
                        $($(let $field = cursor.read()?;)+)?
                        Ok(Self::$variant $(($($item),+))? $({ $($field),+ })?)
                    })+
                    tag => Err($crate::format::record::unknown($what, tag)),
                }
            }
        }
    };
}

pub(crate) use {alternatives, record};

pub fn unknown(what: &str, tag: u32) -> Error {
    Version::too_new(format_args!("{what} of kind {tag}"))
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Record for $type {
            fn write(&self, out: &mut Vec<u8>) {
                bincode::encode_into_std_write(self, out, bincode::config::standard())
                    .expect("writing to memory cannot fail");
            }

            fn read(cursor: &mut Cursor) -> Result<Self> {
                let parsed = bincode::decode_from_slice(cursor.bytes, bincode::config::standard());
                let (number, length) = parsed.map_err(|_| malformed())?;
                cursor.take(length)?;
                Ok(number)
            }
        }
    )+};
}

numbers!(bool, u32, u64, u128, usize, i64, f32, f64);

impl Record for u8 {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        Ok(cursor.take(1)?[0])
    }

    fn write_all(items: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(items);
    }

    fn read_all(count: usize, cursor: &mut Cursor) -> Result<Vec<Self>> {
        Ok(cursor.take(count)?.to_vec())
    }
}

pub fn write_list<T: Record>(items: &[T], out: &mut Vec<u8>) {
    items.len().write(out);
    T::write_all(items, out);
}

impl<T: Record> Record for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let count = cursor.read()?;
        T::read_all(count, cursor)
    }
}

impl<T: Record, const N: usize> Record for [T; N] {
    fn write(&self, out: &mut Vec<u8>) {
        T::write_all(self, out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        T::read_all(N, cursor)?.try_into().map_err(|_| malformed())
    }
}

impl Record for String {
    fn write(&self, out: &mut Vec<u8>) {
        write_list(self.as_bytes(), out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        Self::from_utf8(cursor.read()?).map_err(|_| malformed())
    }
}

impl<T: Record> Record for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        if let Some(value) = self {
            value.write(out);
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        let is_some: bool = cursor.read()?;
        is_some.then(|| cursor.read()).transpose()
    }
}

impl<A: Record, B: Record> Record for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(cursor: &mut Cursor) -> Result<Self> {
        Ok((cursor.read()?, cursor.read()?))
    }
}

macro_rules! pointers {
    ($($pointer:ident),+) => {$(
        impl<T: Record> Record for $pointer<T> {
            fn write(&self, out: &mut Vec<u8>) {
                T::write(self, out);
            }

            fn read(cursor: &mut Cursor) -> Result<Self> {
                cursor.read().map(Self::new)
            }
        }
    )+};
}

pointers!(Box, Arc);

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Sample {
        Plain,
        Listed(Vec<i64>),
    }

    alternatives!(Sample, "a sample", { 0 => Plain, 1 => Listed(items) });

    fn parse(bytes: &[u8]) -> Result<Sample, String> {
        from_bytes(bytes, Version::CURRENT).map_err(|cause| cause.to_string())
    }

    #[test]
    fn the_bytes_are_those_of_the_specification() {
        let sample = Sample::Listed(vec![-1, 200]);
        assert_eq!(to_bytes(&sample), [1, 2, 1, 251, 144, 1]);
        assert_eq!(parse(&to_bytes(&sample)), Ok(sample));
    }

    #[test]
    fn an_unknown_tag_is_told_from_a_malformed_record() {
        assert!(parse(&[2]).unwrap_err().ends_with("use a later nrf"));
        let endless_list = [1, 253, 255, 255, 255, 255, 255, 255, 255, 127];
        for bytes in [&[][..], &[0, 0], &[1, 3, 0], &endless_list] {
            assert_eq!(parse(bytes).unwrap_err(), "a record is malformed");
        }
    }
}
