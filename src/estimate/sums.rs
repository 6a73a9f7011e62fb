//! What the samples add up to under one row's bounds.

use std::collections::BTreeMap;

use super::costs::Work;
use super::flow::FlowSums;
use crate::codec::Errors;

#[derive(Clone, Copy, Default)]
pub struct FieldSums {
    pub bytes: f64,
    /// Scaled up to the whole field.
    pub errors: Errors,
    pub is_float: bool,
}

#[derive(Clone, Default)]
pub struct Sums {
    /// By name.
    pub fields: BTreeMap<String, FieldSums>,
    pub flow: Option<FlowSums>,
    pub work: Work,
}

impl Sums {
    pub fn add_field(&mut self, name: &str, other: FieldSums) {
        let own = self.fields.entry(name.into()).or_default();
        own.bytes += other.bytes;
        own.errors = own.errors.joined(other.errors);
        own.is_float |= other.is_float;
    }

    pub fn add(&mut self, other: Self) {
        for (name, field) in other.fields {
            self.add_field(&name, field);
        }
        if let Some(flow) = other.flow {
            self.flow.get_or_insert_default().add(&flow);
        }
        self.work.add(other.work);
    }
}

/// The errors of a sample, for a whole that is `scale` times as large.
pub fn scaled(errors: Errors, scale: f64) -> Errors {
    Errors {
        squares: errors.squares * scale,
        signal: errors.signal * scale,
        count: (errors.count as f64 * scale) as u64,
        ..errors
    }
}
