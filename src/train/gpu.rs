//! Trains on a GPU, and turns every way in which one fails into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::OnceLock;

use burn::tensor::{Device, Tensor};

use super::batches::Batches;
use super::descent::Descent;
use super::gradient::Backpropagation;
use super::tensors::{Constants, failure, upload_matrix};
use super::{LossObserver, Plan, Samples};
use crate::error::{Result, ensure};
use crate::net::Network;

/// How far a GPU's gradient may be from the CPU's, as a share of its length. Rounding is far less.
const GRADIENT_TOLERANCE: f64 = 0.1;

#[derive(Clone)]
pub struct Gpu {
    device: Device,
    /// Not a software adapter.
    pub is_real: bool,
    pub name: String,
}

/// burn panics on errors of the device, except in the few calls that have a `try_` form.
fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(failure(message.unwrap_or("its driver gave up")))
    })
}

impl Gpu {
    /// Linux shows a GPU under `/dev`. Asking its drivers when there is none is slow, and noisy.
    pub fn may_exist() -> bool {
        !cfg!(target_os = "linux")
            || ["/dev/dri", "/dev/nvidiactl", "/dev/dxg"]
                .iter()
                .any(|path| Path::new(path).exists())
    }

    pub fn find() -> Result<Self> {
        static FOUND: OnceLock<Result<Gpu>> = OnceLock::new();
        let find = || {
            let device = Device::wgpu_options().init().map_err(failure)?;
            let identity = device.identity();
            let is_real = identity
                .as_ref()
                .is_some_and(|identity| identity.physical.is_some());
            let kind = if is_real { "GPU" } else { "software adapter" };
            Ok(Self {
                device,
                is_real,
                name: format!(
                    "{kind} {}",
                    identity.map(|identity| identity.name).unwrap_or_default()
                ),
            })
        };
        FOUND.get_or_init(|| without_panic(find)).clone()
    }

    /// Its errors are of the kind `Device`, unless training itself diverged.
    pub fn fit(
        &self,
        network: &Network,
        samples: &Samples,
        plan: &Plan,
        observer: LossObserver,
    ) -> Result<Network> {
        without_panic(|| {
            self.ensure_true_gradient(network, samples, plan)?;
            Descent {
                device: &self.device,
                is_cpu: false,
                plan,
                observer,
            }
            .fit(network, samples)
        })
    }

    /// A driver can give wrong sums without any error, which would show only as a poor network.
    fn ensure_true_gradient(
        &self,
        network: &Network,
        samples: &Samples,
        plan: &Plan,
    ) -> Result<()> {
        // Layers that start at zero would hide the gradients before them.
        let mut network = network.clone();
        for (at, weight) in network
            .matrices
            .iter_mut()
            .flat_map(|matrix| &mut matrix.values)
            .enumerate()
        {
            *weight += 1e-3 * (at as f32).sin();
        }
        let values = samples
            .values
            .len()
            .min(plan.batch.saturating_mul(samples.width));
        let batch = Samples {
            width: samples.width,
            values: samples.values[..values].into(),
        };
        let ours = gradient(&network, &batch, plan, &self.device, false)?;
        let true_one = gradient(&network, &batch, plan, &Device::flex(), true)?;
        let length = |values: &mut dyn Iterator<Item = f32>| {
            values.map(|x| f64::from(x).powi(2)).sum::<f64>().sqrt()
        };
        for (ours, true_one) in ours.iter().zip(&true_one) {
            let allowed = GRADIENT_TOLERANCE * length(&mut true_one.iter().copied()) + 1e-6;
            let distance = length(&mut ours.iter().zip(true_one).map(|(a, b)| a - b));
            ensure!(
                distance <= allowed || !allowed.is_finite(),
                Device,
                "its gradients are not those that the CPU finds"
            );
        }
        Ok(())
    }
}

/// The gradient of each matrix, on all of `batch`.
fn gradient(
    network: &Network,
    batch: &Samples,
    plan: &Plan,
    device: &Device,
    is_cpu: bool,
) -> Result<Vec<Vec<f32>>> {
    let architecture = &network.architecture;
    let matrices: Vec<_> = network
        .matrices
        .iter()
        .map(|matrix| upload_matrix(matrix, device))
        .collect();
    let batch =
        Batches::new(batch, architecture.inputs, &device.clone().autodiff()).next(plan.batch);
    let mut pass = Backpropagation {
        architecture,
        loss: plan.loss,
        is_cpu,
        constants: Constants::default(),
    };
    let download = |gradient: Tensor<2>| gradient.try_into_vec_as::<f32>().map_err(failure);
    pass.run(&matrices, batch, 1.0)
        .1
        .into_iter()
        .map(download)
        .collect()
}
