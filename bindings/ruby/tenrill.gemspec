# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = "tenrill"
  spec.version = File.read(File.expand_path("../../Cargo.toml", __dir__))[/^version = "(.+)"$/, 1]
  spec.summary = "Builds, trains, saves and runs TensorFlow graphs on Tenrill's CPU engine"
  spec.authors = ["The Tenrill authors"]
  spec.license = "Apache-2.0"
  spec.platform = Gem::Platform::CURRENT
  spec.required_ruby_version = ">= 3.1"
  spec.metadata["rubygems_mfa_required"] = "true"
  # `make dist` builds in a folder that has these, with the native library among them.
  spec.files = Dir["lib/**/*.{rb,so}", "sig/*.rbs", "LICENSE", "README.md"]
  spec.add_dependency "ffi", "~> 1.15"
end
