//! The choice of device, and the entry to training.

use super::{Plan, Samples};
use crate::error::{Result, ensure};
use crate::net::Network;

/// Where to train.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU when the job is big enough to gain from it, and otherwise the CPU.
    #[default]
    Auto,
    /// Any adapter that wgpu finds, even a software one.
    Gpu,
    Cpu,
}

/// Called now and then with the iterations done, and the mean loss since the last call.
pub type LossObserver<'a> = &'a (dyn Fn(usize, f32) + Sync);

#[derive(Clone)]
pub struct Trainer {
    #[cfg(feature = "train")]
    device: burn::tensor::Device,
    name: String,
}

#[cfg(feature = "train")]
const CPU: &str = "CPU";

/// Linux shows a GPU under `/dev`. Asking its drivers when there is none is slow, and noisy.
#[cfg(feature = "train")]
fn may_have_gpu() -> bool {
    !cfg!(target_os = "linux")
        || ["/dev/dri", "/dev/nvidiactl", "/dev/dxg"].iter().any(|path| std::path::Path::new(path).exists())
}

impl Trainer {
    /// `is_big` says whether the job would repay starting a GPU and compiling its shaders.
    #[cfg(feature = "train")]
    pub fn new(choice: DeviceChoice, is_big: bool) -> Result<Self> {
        use burn::tensor::Device;
        static ADAPTER: std::sync::OnceLock<Result<Device, String>> = std::sync::OnceLock::new();
        let cpu = Self { device: Device::flex(), name: CPU.into() };
        if choice == DeviceChoice::Cpu || (choice == DeviceChoice::Auto && !(is_big && may_have_gpu())) {
            return Ok(cpu);
        }
        let adapter =
            ADAPTER.get_or_init(|| Device::wgpu_options().init().map_err(|cause| cause.to_string().replace('\n', " ")));
        let identity = adapter.as_ref().ok().and_then(Device::identity);
        let is_real = identity.as_ref().is_some_and(|identity| identity.physical.is_some());
        if choice == DeviceChoice::Auto && !is_real {
            return Ok(cpu);
        }
        let device = adapter
            .clone()
            .map_err(|cause| crate::error::error!(Training, "no GPU adapter was found ({cause}); use --device cpu"))?;
        let name = format!(
            "{} {}",
            if is_real { "GPU" } else { "software adapter" },
            identity.map(|identity| identity.name).unwrap_or_default()
        );
        Ok(Self { device, name })
    }

    #[cfg(not(feature = "train"))]
    pub fn new(choice: DeviceChoice, _is_big: bool) -> Result<Self> {
        ensure!(choice != DeviceChoice::Gpu, Training, "this build cannot train, so it cannot use a GPU");
        Ok(Self { name: "nothing, since this build cannot train".into() })
    }

    pub fn device_name(&self) -> &str {
        &self.name
    }

    pub fn is_gpu(&self) -> bool {
        self.name.starts_with("GPU")
    }

    /// Fails if training diverges, and then leaves the network as it was.
    #[cfg_attr(not(feature = "train"), allow(unused_variables))]
    pub fn fit(&self, network: &mut Network, samples: &Samples, plan: &Plan, observer: LossObserver) -> Result<()> {
        ensure!(
            plan.batch > 0 && plan.learning_rate > 0.0,
            Usage,
            "the batch size and the learning rate must be above zero"
        );
        #[cfg(feature = "train")]
        if samples.rows() > 0 {
            let descent = super::descent::Descent { device: &self.device, is_cpu: self.name == CPU, plan, observer };
            *network = descent.fit(network, samples)?;
        }
        Ok(())
    }
}
