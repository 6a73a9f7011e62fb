//! The `nrf` command.

// The system's allocator returns large buffers to the kernel, which then has to clear them again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    nrf::cli::main(std::env::args_os(), None).into()
}
