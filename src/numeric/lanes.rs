//! Sixteen independent `f32` computations, written as one.

use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Neg, Sub};

use super::elementary;

pub const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
    pub const ONE: Self = Self([1.0; LANES]);

    /// Like `array::from_fn`, which the compiler does not always inline.
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        super::simd::keep_loop_scalar();
        let mut out = Self::ZERO;
        for (lane, place) in out.0.iter_mut().enumerate() {
            *place = value(lane);
        }
        out
    }

    #[inline(always)]
    pub fn map(self, f: impl Fn(f32) -> f32) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| f(self.0[lane]),
        )
    }

    #[inline(always)]
    pub fn zip(self, other: impl Into<Self>, f: impl Fn(f32, f32) -> f32) -> Self {
        let other = other.into();
        Self::from_fn(
            #[inline(always)]
            |lane| f(self.0[lane], other.0[lane]),
        )
    }

    /// `self + a × b`, rounded once.
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: impl Into<Self>) -> Self {
        let b = b.into();
        Self::from_fn(
            #[inline(always)]
            |lane| a.0[lane].mul_add(b.0[lane], self.0[lane]),
        )
    }

    /// `floor` where `self` is NaN.
    #[inline(always)]
    pub fn at_least(self, floor: impl Into<Self>) -> Self {
        self.zip(floor, elementary::at_least)
    }

    /// `ceiling` where `self` is NaN.
    #[inline(always)]
    pub fn at_most(self, ceiling: impl Into<Self>) -> Self {
        self.zip(ceiling, elementary::at_most)
    }

    /// Clamps to ±`limit`. NaN becomes −`limit`, so the result is always a number.
    #[inline(always)]
    pub fn within(self, limit: impl Into<Self>) -> Self {
        let limit = limit.into();
        self.at_least(-limit).at_most(limit)
    }

    /// False if any is NaN.
    #[inline(always)]
    pub fn are_all_under(self, limit: f32) -> bool {
        let mut under = 0;
        for value in self.0 {
            under += u32::from(value < limit);
        }
        under == LANES as u32
    }

    /// Writes the first `columns.len()` columns of `rows`.
    #[inline(always)]
    pub fn transpose(rows: &[Self; LANES], columns: &mut [Self]) {
        #[cfg(target_arch = "x86_64")]
        if let Ok(columns) = <&mut [Self; LANES]>::try_from(&mut *columns)
            && let Some(simd) = super::simd::avx2()
        {
            return super::simd::transpose(simd, rows, columns);
        }
        for (index, column) in columns.iter_mut().enumerate() {
            *column = Self::from_fn(
                #[inline(always)]
                |lane| rows[lane][index],
            );
        }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.map(f32::abs)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.map(f32::sqrt)
    }
}

impl From<f32> for Lanes {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([value; LANES])
    }
}

macro_rules! operator {
    ($name:ident, $method:ident) => {
        impl<T: Into<Lanes>> $name<T> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip(other, <f32 as $name>::$method)
            }
        }
    };
}
operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);
operator!(Div, div);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.map(f32::neg)
    }
}

impl Index<usize> for Lanes {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl IndexMut<usize> for Lanes {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut f32 {
        &mut self.0[lane]
    }
}
