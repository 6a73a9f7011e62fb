//! The choice of device, and the entry to training.

#[cfg(feature = "train")]
use std::sync::OnceLock;

use super::{Plan, Samples};
#[cfg(feature = "train")]
use super::{descent::Descent, gpu::Gpu};
use crate::choice::choice;
#[cfg(feature = "train")]
use crate::error::{ErrorKind, error};
use crate::error::{Result, ensure};
use crate::net::Network;

choice! {
    /// Where to train.
    pub enum DeviceChoice {
        /// A real GPU when the job is big enough to gain from it, and otherwise, or if that
        /// fails, the CPU.
        Auto = "auto",
        /// Any adapter that wgpu finds, even a software one.
        Gpu = "gpu",
        /// The CPU alone.
        Cpu = "cpu",
    }
    default = Auto
}

/// Called now and then with the iterations done, and the mean loss since the last call. An
/// error from it stops the training.
pub type LossObserver<'a> = &'a (dyn Fn(usize, f32) -> Result<()> + Sync);

#[cfg(feature = "train")]
pub struct Trainer {
    gpu: Option<Gpu>,
    choice: DeviceChoice,
    /// Why the GPU was given up for the CPU, once it has been.
    gpu_failure: OnceLock<String>,
}

#[cfg(feature = "train")]
impl Trainer {
    /// `is_big` says whether the job would repay starting a GPU and compiling its shaders.
    pub fn new(choice: DeviceChoice, is_big: bool) -> Result<Self> {
        let no_adapter = |cause| {
            error!(
                Training,
                "no GPU adapter was found ({cause}); use --device cpu"
            )
        };
        let gpu = match choice {
            DeviceChoice::Gpu => Some(Gpu::find().map_err(no_adapter)?),
            DeviceChoice::Auto if is_big && Gpu::may_exist() => {
                Gpu::find().ok().filter(|gpu| gpu.is_real)
            }
            DeviceChoice::Auto | DeviceChoice::Cpu => None,
        };
        Ok(Self {
            gpu,
            choice,
            gpu_failure: OnceLock::new(),
        })
    }

    fn working_gpu(&self) -> Option<&Gpu> {
        self.gpu
            .as_ref()
            .filter(|_| self.gpu_failure.get().is_none())
    }

    pub fn device_name(&self) -> String {
        match (&self.gpu, self.gpu_failure.get()) {
            (_, Some(failure)) => format!("CPU, after {failure}"),
            (Some(gpu), None) => gpu.name.clone(),
            (None, None) => "CPU".into(),
        }
    }

    pub fn is_gpu(&self) -> bool {
        self.working_gpu().is_some_and(|gpu| gpu.is_real)
    }

    fn trained(
        &self,
        network: &Network,
        samples: &Samples,
        plan: &Plan,
        observer: LossObserver,
    ) -> Result<Network> {
        if let Some(gpu) = self.working_gpu() {
            let failure = match gpu.fit(network, samples, plan, observer) {
                Err(cause) if cause.kind() == ErrorKind::Device => {
                    format!("the {} failed: {cause}", gpu.name)
                }
                result => return result,
            };
            ensure!(
                self.choice == DeviceChoice::Auto,
                Device,
                "{failure}; use --device cpu"
            );
            self.gpu_failure.get_or_init(|| failure);
        }
        Descent {
            device: &burn::tensor::Device::flex(),
            is_cpu: true,
            plan,
            observer,
        }
        .fit(network, samples)
    }
}

#[cfg(not(feature = "train"))]
pub struct Trainer;

#[cfg(not(feature = "train"))]
impl Trainer {
    pub fn new(choice: DeviceChoice, _is_big: bool) -> Result<Self> {
        ensure!(
            choice != DeviceChoice::Gpu,
            Training,
            "this build cannot train, so it cannot use a GPU"
        );
        Ok(Self)
    }

    pub fn device_name(&self) -> String {
        "nothing, since this build cannot train".into()
    }

    pub fn is_gpu(&self) -> bool {
        false
    }

    fn trained(
        &self,
        network: &Network,
        _: &Samples,
        _: &Plan,
        _: LossObserver,
    ) -> Result<Network> {
        Ok(network.clone())
    }
}

impl Trainer {
    /// Fails if training diverges, or a GPU that was asked for fails. The network is then as it was.
    pub fn fit(
        &self,
        network: &mut Network,
        samples: &Samples,
        plan: &Plan,
        observer: LossObserver,
    ) -> Result<()> {
        ensure!(
            plan.batch > 0 && plan.learning_rate > 0.0,
            Usage,
            "the batch size and the learning rate must be above zero"
        );
        if samples.rows() > 0 {
            *network = self.trained(network, samples, plan, observer)?;
        }
        Ok(())
    }
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use super::*;
    use crate::net::{Activation, Architecture};
    use crate::train::Loss;

    #[test]
    fn a_gpu_that_fails_is_an_error_if_asked_for_and_else_gives_way_to_the_cpu() {
        let gpu = match Gpu::find() {
            Err(_) if std::env::var_os("CI").is_none() => return,
            found => found.unwrap(),
        };
        let samples = Samples {
            width: 3,
            values: (0..300).map(|at| (at as f32).sin()).collect(),
        };
        let untrained =
            Network::random(Architecture::perceptron(Activation::Tanh, 2, &[7], 1), 1).unwrap();
        for choice in [DeviceChoice::Gpu, DeviceChoice::Auto] {
            // The first report of the loss stands in for a driver that panics in the middle of the work.
            let reports = std::sync::atomic::AtomicUsize::new(0);
            let observer = |_, _| {
                assert!(
                    reports.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 0,
                    "device lost"
                );
                Ok(())
            };
            let trainer = Trainer {
                gpu: Some(gpu.clone()),
                choice,
                gpu_failure: OnceLock::new(),
            };
            let mut network = untrained.clone();
            let result = trainer.fit(
                &mut network,
                &samples,
                &Plan::new(Loss::MeanSquared, 5, 50, 0.01),
                &observer,
            );
            if choice == DeviceChoice::Gpu {
                assert!(
                    result
                        .unwrap_err()
                        .to_string()
                        .ends_with("failed: device lost; use --device cpu")
                );
                assert_eq!(network, untrained);
            } else {
                assert!(result.is_ok() && network != untrained);
                assert!(trainer.device_name().starts_with("CPU, after the"));
            }
        }
    }
}
