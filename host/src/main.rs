//! The `baton` command.

fn main() -> std::process::ExitCode {
    baton_host::cli::main()
}
