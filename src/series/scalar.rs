//! The types of value that arrays hold.

use serde::Serialize;

/// The type of an array's values, by VTK's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub enum Scalar {
    /// `i8`.
    Int8,
    /// `u8`.
    UInt8,
    /// `i16`.
    Int16,
    /// `u16`.
    UInt16,
    /// `i32`.
    Int32,
    /// `u32`.
    UInt32,
    /// `i64`.
    Int64,
    /// `u64`.
    UInt64,
    /// `f32`.
    Float32,
    /// `f64`.
    Float64,
    /// One byte per value, 0 or 1.
    Bit,
    /// The bytes of strings, each followed by a zero.
    String,
}

/// Runs `$body` with `$T` standing for the Rust type behind a [`Scalar`].
macro_rules! with_element {
    ($scalar:expr, $T:ident => $body:expr) => {
        with_element!($scalar, $T => $body; Int8 i8, UInt8 u8, Int16 i16, UInt16 u16, Int32 i32,
            UInt32 u32, Int64 i64, UInt64 u64, Float32 f32, Float64 f64, Bit u8, String u8)
    };
    ($scalar:expr, $T:ident => $body:expr; $($name:ident $type:ty),+) => {
        match $scalar {
            $(Scalar::$name => {
                type $T = $type;
                $body
            })+
        }
    };
}

pub(super) use with_element;

impl Scalar {
    /// Every type.
    pub const ALL: [Self; 12] = [
        Self::Int8,
        Self::UInt8,
        Self::Int16,
        Self::UInt16,
        Self::Int32,
        Self::UInt32,
        Self::Int64,
        Self::UInt64,
        Self::Float32,
        Self::Float64,
        Self::Bit,
        Self::String,
    ];

    /// Bytes per value.
    pub fn size(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    /// Whether it is `Float32` or `Float64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// A Rust number that an [`Array`](crate::Array) can hold.
pub trait Element: bytemuck::Pod {
    /// Its type in an array.
    const SCALAR: Scalar;
}

macro_rules! elements {
    ($($type:ty => $name:ident),+) => {
        $(impl Element for $type {
            const SCALAR: Scalar = Scalar::$name;
        })+
    };
}

elements!(
    i8 => Int8, u8 => UInt8, i16 => Int16, u16 => UInt16, i32 => Int32, u32 => UInt32,
    i64 => Int64, u64 => UInt64, f32 => Float32, f64 => Float64
);
