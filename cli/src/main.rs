fn main() -> std::process::ExitCode {
    tenrill_cli::main()
}
